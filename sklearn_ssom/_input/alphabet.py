"""From tokens to symbols: learning an alphabet, and coding sequences in it."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._kernels.counting import recode
from .layout import starts_of
from .sequences import Sequences
from .tokens import Tokens, is_blank

MAX_SYMBOLS = 1_000_000
AMBIGUITY_CODES = frozenset("NRYKMSWBDHVX?")
GAPS = frozenset("-.~ \t\r\n")
NEARLY_ALL = 0.9
# Real DNA holds less than this share of stray letters, or else one or two.
STRAY_SHARE, FEW_STRAYS = 0.01, 2


def as_symbol(value: Any) -> Any:
    """The plain Python form of a token, in which 1 and 1.0 are the same."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, Real) and not isinstance(value, Integral) and float(value).is_integer():
        return int(float(value))
    return value


def as_alphabet(symbols: Iterable[Any]) -> np.ndarray:
    """An array of symbols: of integers where they all are, and of objects otherwise."""
    symbols = [as_symbol(symbol) for symbol in symbols]
    if len(symbols) > MAX_SYMBOLS:
        raise ValueError(f"X has {len(symbols):,} different symbols; the limit is {MAX_SYMBOLS:,}.")
    if not symbols or len(set(symbols)) < len(symbols) or any(map(is_blank, symbols)):
        raise ValueError("alphabet must list each symbol once, and hold no None, NaN or ''.")
    if all(type(symbol) is int and abs(symbol) < 2**63 for symbol in symbols):
        return np.array(symbols, dtype=np.int64)
    return np.fromiter(symbols, dtype=object, count=len(symbols))


def sort_symbols(symbols: Iterable[Any]) -> list[Any]:
    """Numbers by value, then text, then tuples item by item, then the rest by printed form."""
    return sorted(set(symbols), key=_sort_key)


def _sort_key(symbol: Any) -> tuple[int, Any]:
    if isinstance(symbol, Real | str):
        return isinstance(symbol, str), symbol
    return (2, [*map(_sort_key, symbol)]) if type(symbol) is tuple else (3, repr(symbol))


def observed_symbols(tokens: Tokens, missing_values: Any) -> dict[int, Any]:
    """The symbol of each code that occurs and is not missing."""
    several = isinstance(missing_values, list | tuple | set | frozenset | np.ndarray)
    missing = set(map(as_symbol, missing_values if several else [missing_values]))
    symbols = {}
    for code in np.flatnonzero(tokens.counts).tolist():
        symbol = as_symbol(tokens.values[code])
        if is_blank(symbol) or symbol in missing:
            continue
        if isinstance(symbol, float | complex):
            kind = "infinity" if abs(symbol) == math.inf else "fractional numbers"
            cure = " Or drop the columns that are not steps." * bool(tokens.table_width)
            raise ValueError(
                f"X[{tokens.first_sample_with(code)}] holds {kind} ({symbol!r}); convert series to "
                f"symbols first, for example with TrendSymbolizer or QuantileSymbolizer.{cure}"
            )
        symbols[code] = symbol
    return symbols


def fold_nucleotides(symbols: dict[int, Any]) -> tuple[dict[int, Any], list[int]]:
    """Fold case and U to T, and leave out ambiguity codes. Also return the codes of gaps."""
    upper = {code: s.upper() if isinstance(s, str) else s for code, s in symbols.items()}
    bases = {
        code: "T" if symbol == "U" else symbol
        for code, symbol in upper.items()
        if symbol not in AMBIGUITY_CODES and symbol not in GAPS
    }
    return bases, [code for code, symbol in upper.items() if symbol in GAPS]


def looks_like_nucleotides(tokens: Tokens, symbols: dict[int, Any]) -> bool:
    """Whether the four bases make up nearly all but N and gaps, and foreign letters are few."""
    kinds, n_bases, n_telling = count_bases(tokens, symbols)
    if kinds < 4 or n_bases < NEARLY_ALL * n_telling:
        return False
    return are_strays(tokens, foreign_letters(symbols))


def foreign_letters(symbols: dict[int, Any]) -> list[int]:
    """The codes of the letters, words and numbers that are no base or ambiguity code."""
    kept, _ = fold_nucleotides(symbols)
    return [c for c, s in kept.items() if s not in {"A", "C", "G", "T"} and str(s).isalnum()]


def are_strays(tokens: Tokens, codes: list[int]) -> bool:
    return bool(tokens.counts[codes].sum() <= max(STRAY_SHARE * len(tokens.codes), FEW_STRAYS))


def count_bases(tokens: Tokens, symbols: dict[int, Any]) -> tuple[int, int, int]:
    """How many of the four bases occur, how often, and how many symbols are not N or gaps."""
    folded, gaps = fold_nucleotides(symbols)
    bases = {code: base for code, base in folded.items() if base in {"A", "C", "G", "T"}}
    telling = [code for code in symbols if code not in gaps and symbols[code] not in {"N", "n"}]
    n_bases, n_telling = tokens.counts[list(bases)].sum(), tokens.counts[telling].sum()
    return len(set(bases.values())), int(n_bases), int(n_telling)


def encode(
    tokens: Tokens, symbols: dict[int, Any], gaps: list[int], alphabet: np.ndarray
) -> Sequences:
    """Code the tokens in the alphabet, with gaps and trailing missing values dropped."""
    missing, unseen, gap = len(alphabet) + np.arange(3)
    index = {symbol: position for position, symbol in enumerate(alphabet.tolist())}
    lookup = np.full(len(tokens.values), missing, dtype=np.int32)
    lookup[list(symbols)] = [index.get(symbol, unseen) for symbol in symbols.values()]
    lookup[gaps] = gap
    coded = recode(tokens.codes, lookup)

    n_channels = len(tokens.channels) or 1
    starts, present = tokens.string_starts, set(lookup[tokens.counts > 0].tolist())
    if gap in present:
        coded, starts = _drop(coded, starts, np.flatnonzero(coded == gap))
    if missing in present:
        padding = _trailing(np.flatnonzero(coded == missing), starts, n_channels)
        coded, starts = _drop(coded, starts, padding)

    bounds = starts[tokens.sample_starts]
    n_known, n_unseen = np.diff(bounds), np.zeros(len(bounds) - 1, dtype=np.int64)
    if present & {missing, unseen}:
        unknown = np.flatnonzero(coded >= missing)
        n_known -= np.diff(np.searchsorted(unknown, bounds))
        n_unseen = np.diff(starts_of(coded[unknown] == unseen)[np.searchsorted(unknown, bounds)])
        coded[unknown] = missing
    layout = starts, tokens.sample_starts, np.ones(len(n_known)), n_known
    return Sequences(*layout, coded, len(alphabet), n_unseen, tokens.is_set, n_channels)


def _trailing(positions: np.ndarray, starts: np.ndarray, n_channels: int) -> np.ndarray:
    """Those of the sorted positions that run on to the end of their string, in every channel."""
    strings = np.searchsorted(starts, positions, side="right") - 1
    n_left = starts[strings + 1] - positions
    is_last = n_left == np.searchsorted(positions, starts[strings + 1]) - np.arange(len(positions))
    runs = np.bincount(strings[is_last], minlength=len(starts) - 1)
    return positions[n_left <= runs.reshape(-1, n_channels).min(axis=1)[strings // n_channels]]


def _drop(
    coded: np.ndarray, starts: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if not len(positions):
        return coded, starts
    return np.delete(coded, positions), starts - np.searchsorted(positions, starts)
