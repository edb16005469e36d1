"""Flattening the containers that users hold sequences in, before any alphabet applies."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Set, Sized
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.counting import count_codes
from .frames import as_array, as_frame, column_names, has_time_index
from .layout import expand_ranges, starts_of


class SequenceSet:
    """One sample that consists of several sequences from the same source.

    Parameters
    ----------
    sequences : iterable
        Strings, or lists or arrays of tokens. Each starts afresh, and their order is irrelevant.

    Examples
    --------
    >>> X = [SequenceSet(["ACCB", "BCC"]), SequenceSet(["AAB", "AB", "A"])]
    """

    # It is iterable but cannot be indexed, so NumPy and pandas keep it as a single item.
    def __init__(self, sequences: Iterable[Any]) -> None:
        if isinstance(sequences, str | bytes):
            raise TypeError(f"SequenceSet takes a list of sequences; write [{sequences[:20]!r}].")
        self.sequences = list(sequences)

    def __len__(self) -> int:
        return len(self.sequences)

    def __iter__(self) -> Any:
        return iter(self.sequences)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SequenceSet) and [*map(list, self)] == [*map(list, other)]

    def __repr__(self) -> str:
        more = f" and {len(self) - 3} more" if len(self) > 3 else ""
        return f"SequenceSet({self.sequences[:3]!r}{more})"


class SequencesByCase(dict[Any, list[Any]]):
    """A dict whose values are known to be samples; any other could as well hold columns."""

    def __missing__(self, case: Any) -> Any:
        raise KeyError(
            f"{case!r} is not a case. To index by position, as train_test_split and "
            "cross_val_score do, pass list(X.values())."
        )


@dataclass(frozen=True, eq=False)
class Tokens:
    """All tokens of all samples, as codes into a list of values, which may hold unused ones."""

    codes: np.ndarray  # uint8, uint16, int32 or int64
    values: list[Any]
    string_starts: np.ndarray
    sample_starts: np.ndarray
    is_set: np.ndarray
    table_width: int | None  # set if X was a table with a row for each sequence
    is_mapped: bool = False  # whether that table is a memory map
    channels: tuple[Any, ...] = ()  # the names of several; each has a string of each sample
    value_channels: tuple[int, ...] = ()  # then also the channel of each value
    texts: list[str] = field(default_factory=list)  # the strings, if all were given as text
    column_names: tuple[str, ...] = ()  # of a table, if they are all text
    is_timed: bool = False  # whether X labels its rows by time

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """How often each value occurs."""
        return count_codes(self.codes, len(self.values))

    def channel(self, index: int) -> "Tokens":
        """One of several channels, with the same values."""
        own = slice(index, None, len(self.channels))
        lengths = np.diff(self.string_starts)[own]
        codes = self.codes[expand_ranges(self.string_starts[:-1][own], lengths)]
        layout = starts_of(lengths), np.arange(len(lengths) + 1), self.is_set
        return Tokens(codes, self.values, *layout, None)

    def first_sample_with(self, code: int) -> int:
        string = np.searchsorted(self.string_starts, np.argmax(self.codes == code), side="right")
        return int(np.searchsorted(self.sample_starts, string - 1, side="right") - 1)


def is_blank(value: Any) -> bool:
    """Whether a value is None, NaN, the empty string, or pandas' NA or NaT."""
    if isinstance(value, str | bytes):
        return not value
    if isinstance(value, Real):
        return bool(value != value)
    return value is None or type(value).__name__ in {"NAType", "NaTType", "MaskedConstant"}


def tokenize(X: Any) -> Tokens:
    """Flatten ``X``, of which each item is one sample."""
    samples = as_samples(X)
    is_set, is_timed = np.zeros(len(samples), dtype=bool), has_time_index(X)
    sample_starts = np.arange(len(samples) + 1)
    if isinstance(samples, np.ndarray):
        width, coded = samples.shape[1], _code_array(samples.ravel())
        layout = sample_starts * width, sample_starts, is_set
        is_mapped, names = isinstance(X, np.memmap), column_names(X)
        return Tokens(*coded, *layout, width, is_mapped, column_names=names, is_timed=is_timed)

    strings, kinds = samples, set(map(type, samples))
    if not kinds <= {str, list, tuple} and any(map(_has_channels, samples)):
        return _tokenize_channels(samples)
    if kinds != {str} and not (kinds == {np.ndarray} and all(map(_is_flat_array, samples))):
        try:
            if kinds <= {list, tuple}:
                return Tokens(*_code_tokens(samples), _starts(samples), sample_starts, is_set, None)
        except TypeError:
            pass  # some item is unhashable: these are sets, or the error is found below
        groups = [strings_of(sample, index) for index, sample in enumerate(samples)]
        is_set = np.array([is_group for _, is_group in groups])
        sample_starts = _starts([group for group, _ in groups])
        strings = [string for group, _ in groups for string in group]
        kinds = {type(string) for string in strings if len(string)}

    filled = strings if all(map(len, strings)) else [string for string in strings if len(string)]
    if kinds == {str}:
        coded = _code_text("".join(filled))
    elif kinds == {np.ndarray} and _share_a_kind(filled):
        coded = _code_array(np.concatenate(filled))
    else:
        coded = _code_tokens(filled)
    layout, texts = (_starts(strings), sample_starts, is_set), filled if kinds == {str} else []
    return Tokens(*coded, *layout, None, texts=texts, is_timed=is_timed)


def _has_channels(sample: Any) -> bool:
    shape: tuple[int, ...] = getattr(sample, "shape", ())
    return len(shape) == 2 and shape[1] > 1 and not _is_biopython(sample)


def _tokenize_channels(samples: list[Any]) -> Tokens:
    """Flatten samples that are tables of steps by channels. Each channel has its own codes."""
    first = next(filter(_has_channels, samples))
    names = _channel_names(first)
    tables = []
    for index, sample in enumerate(samples):
        if is_blank(sample) or (isinstance(sample, Sized) and not len(sample)):
            sample = np.empty((0, len(names)), dtype=bool)
        elif not _has_channels(sample) or _channel_names(sample) != names:
            raise ValueError(
                f"X[{index}] is not a table of steps by the channels {list(names)}, as other "
                "samples are; give every sample those columns, in that order."
            )
        if isinstance(sample, np.ma.MaskedArray):
            sample = np.where(np.ma.getmaskarray(sample), np.array(None), sample.data)
        tables.append(as_array(sample))
    filled = [table for table in tables if len(table)] or tables
    cells = np.concatenate(filled, dtype=None if _share_a_kind(filled) else object)
    lengths = np.array([len(table) for table in tables])
    starts = starts_of(np.repeat(lengths, len(names)))
    codes, values = np.empty(cells.size, np.int64), []
    owners: list[int] = []
    for channel, column in enumerate(cells.T):
        own_codes, own_values = _code_array(np.ascontiguousarray(column))
        places = expand_ranges(starts[channel : -1 : len(names)], lengths)
        codes[places] = own_codes.astype(np.int64) + len(owners)
        values += own_values
        owners += [channel] * len(own_values)
    layout = starts, np.arange(0, len(starts), len(names)), np.zeros(len(samples), dtype=bool)
    return Tokens(codes, values, *layout, None, False, names, tuple(owners))


def _channel_names(table: Any) -> tuple[Any, ...]:
    frame = None if isinstance(table, np.ndarray) else as_frame(table)
    return tuple(range(table.shape[1]) if frame is None else frame.columns)


def _starts(items: list[Any]) -> np.ndarray:
    return starts_of(np.fromiter(map(len, items), np.int64, len(items)))


def _is_flat_array(array: np.ndarray) -> bool:
    return array.ndim == 1 and array.dtype.kind != "O"


def _share_a_kind(arrays: list[np.ndarray]) -> bool:
    return len({dtype.kind for dtype in {array.dtype for array in arrays}}) == 1


def _is_biopython(value: Any) -> bool:
    return bool(_biopython_classes(value.__class__))


def _is_biopython_sequence(value: Any) -> bool:
    """Alignments and readers of records are not: they hold several."""
    return not _biopython_classes(value.__class__).isdisjoint({"Seq", "MutableSeq", "SeqRecord"})


@functools.lru_cache(maxsize=256)
def _biopython_classes(kind: Any) -> frozenset[str]:
    return frozenset(base.__name__ for base in kind.__mro__ if base.__module__.startswith("Bio."))


def _is_container(value: Any) -> bool:
    """Whether a value holds tokens and cannot be one. A tuple can be either."""
    if _is_biopython(value):
        return np.iterable(value) or _is_biopython_sequence(value)
    return isinstance(value, list | SequenceSet) or np.ndim(value) > 0


def as_samples(X: Any) -> list[Any] | np.ndarray:
    """A list of samples, or a 2-D array with a sequence in each row."""
    if sparse.issparse(X):
        raise TypeError("A sparse matrix cannot hold sequences; pass a list or a dense array.")
    if isinstance(X, str | bytes | SequenceSet) or _is_biopython_sequence(X):
        raise ValueError("X is a single sample, but must be a list of samples; pass [X].")
    if type(X).__name__.endswith("GroupBy"):
        raise ValueError("X is a GroupBy; pass the log to preprocessing.sequences_from_log.")
    if type(X).__name__ == "LazyFrame":
        raise ValueError("X is a LazyFrame, which holds no rows yet; pass X.collect().")
    if isinstance(X, SequencesByCase):
        X = X.values()
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    if hasattr(X, "__array__") and not _is_biopython(X):
        X = as_array(X)
    if isinstance(X, Mapping | Set) or not np.iterable(X):
        raise ValueError(
            f"X must be a list, array, Series or DataFrame of samples; got {type(X).__name__}."
        )
    if not isinstance(X, np.ndarray) or X.ndim != 2:
        samples = X.tolist() if isinstance(X, np.ndarray) and X.ndim == 1 else list(X)
    elif X.shape[1] == 1 and X.dtype.kind in "OUST" and not _holds_numbers(X[:, 0]):
        samples = X[:, 0].tolist()
    elif X.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    else:
        samples = X
    if len(samples) == 0:
        cure = " An iterator can be read only once; pass list(X)." * hasattr(X, "__next__")
        raise ValueError(f"X holds 0 samples; at least one is required.{cure}")
    return samples


def _holds_numbers(column: np.ndarray) -> bool:
    return isinstance(next(itertools.filterfalse(is_blank, column), None), Real)


def strings_of(sample: Any, index: int) -> tuple[list[Any], bool]:
    """The strings of a sample, and whether it is a set."""
    if _has_channels(sample):
        raise ValueError(
            f"X[{index}] is a table of steps by channels, and one channel is expected; select a "
            "column, or wrap its rows in a SequenceSet."
        )
    if not isinstance(sample, SequenceSet):
        sample = as_string(sample, index)
        if isinstance(sample, str) or (isinstance(sample, np.ndarray) and _is_flat_array(sample)):
            return [sample], False
        first = next(itertools.filterfalse(is_blank, sample), None)
        if isinstance(first, tuple) or not _is_container(first):
            return [_hashable(sample, index)], False
    return [_hashable(as_string(string, index), index) for string in sample], True


def as_string(value: Any, index: int) -> Any:
    """A str, list, tuple or array for one sequence."""
    if isinstance(value, str):
        return str.__str__(value)  # a subclass may print as something else
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode("latin-1")
    if _is_biopython_sequence(value):
        return as_string(value.seq if hasattr(value, "seq") else bytes(value), index)
    if hasattr(value, "as_py"):  # an item of an Arrow array
        return as_string(value.as_py(), index)
    if is_blank(value):
        return ""
    if isinstance(value, Mapping | Set):
        raise ValueError(
            f"X[{index}] holds a {type(value).__name__}, which is not a sequence; pass a list, or "
            "a SequenceSet for several sequences from one source."
        )
    if not np.iterable(value):
        raise ValueError(
            f"X[{index}] holds {value!r:.60} where a sequence is expected. Reshape your data so "
            "that each item of X is a whole sequence; for a single sequence, pass [X]."
        )
    if _is_biopython(value):  # an alignment or a reader, whose items are sequences
        return [list(item) if isinstance(item, str) else item for item in value]
    if hasattr(value, "__array__") and not isinstance(value, np.ma.MaskedArray):
        array = as_array(value)
        return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array
    return list(value)


def _hashable(string: Any, index: int) -> Any:
    if isinstance(string, str) or (isinstance(string, np.ndarray) and _is_flat_array(string)):
        return string
    try:
        hash(tuple(string))
    except TypeError as error:
        raise TypeError(
            f"X[{index}] holds an item that cannot be a symbol ({error}); each symbol in the "
            "argument must be a string, a number or another hashable value."
        ) from None
    return string


def _code_text(text: str) -> tuple[np.ndarray, list[Any]]:
    if text.isascii():
        return np.frombuffer(text.encode("ascii"), np.uint8), list(map(chr, range(128)))
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    used = np.zeros(points.max() + 1, dtype=bool)
    used[points] = True
    return (np.cumsum(used, dtype=np.int32) - 1)[points], list(map(chr, np.flatnonzero(used)))


def _code_array(array: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported; X must hold symbols.")
    if array.dtype.kind == "M":  # finer times would turn into integers
        array = array.astype("datetime64[us]")
    if array.dtype.kind in "OT":
        try:
            return _code_tokens([array.tolist()])
        except TypeError as error:
            raise TypeError(
                f"A cell of X cannot be a symbol ({error}). Select the one column that holds the "
                "sequences; otherwise each argument must be a string or a number."
            ) from None
    if array.dtype.kind in "iuS" and array.itemsize <= 2 and len(array) > 256**array.itemsize * 8:
        # The bits themselves are the codes, so nothing is copied.
        bits = np.dtype(f"u{array.itemsize}")
        values = np.arange(256**array.itemsize, dtype=bits).view(array.dtype)
        return np.ascontiguousarray(array).view(bits), values.tolist()
    if array.dtype.kind in "iu" and len(array):
        low, high = int(array.min()), int(array.max())
        if low >= 0 and high < max(256, min(len(array), 2**16)):
            codes = (
                array if array.dtype in (np.uint8, np.int32, np.int64) else array.astype(np.int32)
            )
            return np.ascontiguousarray(codes), list(range(high + 1))
        if high - low < min(len(array), 2**16) and high < 2**63:
            codes = np.subtract(array, low, dtype=np.int64, casting="unsafe")
            return codes, list(range(low, high + 1))
    values = np.unique(array)
    return np.searchsorted(values, array), values.tolist()


def _code_tokens(strings: list[Any]) -> tuple[np.ndarray, list[Any]]:
    flat = list(itertools.chain.from_iterable(strings))
    index = {token: code for code, token in enumerate(dict.fromkeys(flat))}
    if any(_biopython_classes(kind) for kind in set(map(type, index))):
        raise TypeError("Biopython sequences are not tokens")
    return np.fromiter(map(index.__getitem__, flat), np.int32, len(flat)), list(index)
