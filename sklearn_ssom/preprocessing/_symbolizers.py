"""Numeric series to strings of symbols."""

import itertools
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base import atomic
from .._input.frames import as_objects
from .._input.layout import expand_ranges, starts_of
from .._input.series import PackedSeries, read_series
from .._input.tokens import SequenceSet
from .._parameters import BOOLEAN, integer, number
from ._column import SequenceColumnTransformer


class _Symbolizer(SequenceColumnTransformer, ABC):
    @abstractmethod
    def _learn(self, series: PackedSeries) -> None:
        """Set the thresholds."""

    @abstractmethod
    def _spell(self, series: PackedSeries) -> tuple[np.ndarray, np.ndarray]:
        """All letters as ASCII codes, and how many belong to each series."""

    def _read(self, X: Any, fitting: bool) -> tuple[PackedSeries, list[int] | None]:
        """The series and, if the samples are sets, their sizes."""
        sizes = None
        is_column = isinstance(X, list | tuple) or getattr(X, "shape", (0, 0))[1:] in ((), (1,))
        samples = X if isinstance(X, list | tuple) or not is_column else np.asarray(X).ravel()
        if is_column and len(samples) and all(isinstance(s, SequenceSet) for s in samples):
            sizes, X = list(map(len, samples)), list(itertools.chain.from_iterable(samples))
        series = read_series(self, X, channel_axis=2, n_channels=None if fitting else 1)
        if series.frames.shape[1] != 1:
            raise ValueError(
                f"X has {series.frames.shape[1]} channels; {type(self).__name__} takes one."
            )
        return series, sizes

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the thresholds from numeric series, one for each sample, or from sets of them."""
        self._learn(self._read(X, fitting=True)[0])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return a string for each series, or a ``SequenceSet`` for each set. Gaps are filled."""
        check_is_fitted(self)
        series, sizes = self._read(X, fitting=False)
        letters, lengths = self._spell(series)
        text = letters.astype(np.uint8).tobytes().decode("ascii")
        strings = _cut(text, lengths)
        return as_objects(strings if sizes is None else [*map(SequenceSet, _cut(strings, sizes))])


def _cut(items: Any, lengths: Any) -> list[Any]:
    return [items[first:stop] for first, stop in itertools.pairwise(starts_of(lengths).tolist())]


class TrendSymbolizer(_Symbolizer):
    """Code each move of a series as U (up), S (steady) or D (down).

    This follows Niina's (2016) coding of prices, which also repeats the letter of a steep move.
    Its thresholds are learnt here.

    Parameters
    ----------
    steady_share : float, default=1/3
        The share of training moves, the smallest, that count as steady.
    steep_share : float, default=0.2
        The share of training moves, the largest, that ``max_repeats`` lets repeat their letter.
    max_repeats : int, default=1
        Most letters for one move. 3 gives the thesis's coding, whose repeats look like regimes
        even in a random walk.
    relative : bool, default=False
        Measure moves as log-ratios, which suits prices at different levels.

    Attributes
    ----------
    steady_threshold_ : float
        A move of at most this size is S.
    steep_threshold_ : float
        A move gets one letter for each started multiple of this size.
    """

    _rules: ClassVar = {
        "steady_share": number(0, 1),
        "steep_share": number(0, 1),
        "max_repeats": integer(1, 100),
        "relative": BOOLEAN,
    }

    def __init__(
        self,
        steady_share: float = 1 / 3,
        *,
        steep_share: float = 0.2,
        max_repeats: int = 1,
        relative: bool = False,
    ) -> None:
        self.steady_share = steady_share
        self.steep_share = steep_share
        self.max_repeats = max_repeats
        self.relative = relative

    def _moves(self, series: PackedSeries) -> np.ndarray:
        values = series.frames[:, 0]
        if self.relative:
            if values.min() <= 0:
                raise ValueError(f"X holds {values.min()}; relative=True needs positive values.")
            values = np.log(values)
        return np.delete(np.diff(values), series.starts[1:] - 1)

    def _learn(self, series: PackedSeries) -> None:
        sizes = abs(self._moves(series))
        if not len(sizes):
            raise ValueError(
                "Every series of X has one value (n_features=1), so it has no moves. Each row is "
                "one series; cut a single long series into samples with cut_series."
            )
        # Each threshold lies beside a size, so that rounding cannot split equal moves. Tied moves
        # are all steady or all not, whichever comes nearer the share.
        steady, steep = np.quantile(sizes, [self.steady_share, 1 - self.steep_share]) * (1 + 1e-6)
        sides = steady * (1 - 2e-6), steady
        steady = min(sides, key=lambda side: abs(np.mean(sizes <= side) - self.steady_share))
        self.steady_threshold_ = float(steady) if self.steady_share else 0.0
        self.steep_threshold_ = float(steep or sizes.max() or np.inf)

    def _spell(self, series: PackedSeries) -> tuple[np.ndarray, np.ndarray]:
        moves = self._moves(series)
        directions = np.sign(moves).astype(int) * (abs(moves) > self.steady_threshold_)
        steps = np.clip(np.ceil(abs(moves) / self.steep_threshold_), 1, self.max_repeats)
        repeats = np.where(directions, steps, 1).astype(np.int64)
        letters = np.frombuffer(b"DSU", np.uint8)[directions + 1]
        lengths = np.diff(starts_of(repeats)[starts_of(series.lengths - 1)])
        return np.repeat(letters, repeats), lengths


class QuantileSymbolizer(_Symbolizer):
    """Code each value of a series as a letter, "a" for the lowest of equally full bins.

    With ``standardize=True`` and a ``segment_length`` it is SAX (Lin et al. 2003), except that the
    bins come from the training data instead of the normal distribution.

    Parameters
    ----------
    n_bins : int, default=4
        From 2 to 26. Tied values can leave fewer.
    segment_length : int, default=1
        Average this many consecutive values into one symbol.
    standardize : bool, default=False
        First give each series mean 0 and variance 1.

    Attributes
    ----------
    bin_edges_ : ndarray of shape (n_bins - 1,)
        A value that equals an edge falls in the bin below it.
    """

    _rules: ClassVar = {
        "n_bins": integer(2, 26),
        "segment_length": integer(1),
        "standardize": BOOLEAN,
    }

    def __init__(
        self, n_bins: int = 4, *, segment_length: int = 1, standardize: bool = False
    ) -> None:
        self.n_bins = n_bins
        self.segment_length = segment_length
        self.standardize = standardize

    def _segments(self, series: PackedSeries) -> tuple[np.ndarray, np.ndarray]:
        values, starts, lengths = series.frames[:, 0], series.starts, series.lengths
        if self.standardize:
            values = values - np.repeat(values[starts], lengths)  # a constant becomes exactly 0
            values -= np.repeat(np.add.reduceat(values, starts) / lengths, lengths)
            spreads = np.sqrt(np.add.reduceat(values**2, starts) / lengths)
            values /= np.repeat(np.where(spreads > 0, spreads, 1), lengths)
        counts = -(-lengths // self.segment_length)
        firsts = np.repeat(starts, counts) + self.segment_length * expand_ranges(0 * counts, counts)
        return np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values)), counts

    def _learn(self, series: PackedSeries) -> None:
        values = self._segments(series)[0]
        edges = np.quantile(values, np.arange(1, self.n_bins) / self.n_bins)
        # An edge at the maximum would divide nothing; it moves below that run of ties.
        lower = values[values < values.max()]
        self.bin_edges_ = np.unique(
            np.minimum(edges, (lower.max() + values.max()) / 2) if len(lower) else edges
        )

    def _spell(self, series: PackedSeries) -> tuple[np.ndarray, np.ndarray]:
        values, counts = self._segments(series)
        return ord("a") + np.searchsorted(self.bin_edges_, values), counts
