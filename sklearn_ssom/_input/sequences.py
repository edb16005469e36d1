"""Symbol sequences in the packed form that kernels read."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._kernels.counting import count_codes, recode
from .layout import Layout, Samples, expand_ranges, starts_of
from .positions import Positions


@dataclass(frozen=True, eq=False)
class Sequences(Samples):
    """Samples of symbols, each given by its index in the alphabet.

    The code ``n_symbols`` stands for a symbol that is missing or outside the alphabet; either way
    it says nothing about the state. With several channels, each has a string of its own, side by
    side, and a part of the alphabet.
    """

    symbols: np.ndarray  # int32
    n_symbols: int
    n_unseen: np.ndarray  # per sample: observed symbols outside the alphabet
    is_set: np.ndarray  # per sample: given as a set of strings
    n_channels: int = 1
    # Set where the strings as given hold more than their steps and padding. Few callers ask.
    locate: Callable[[], Positions] | None = None

    @classmethod
    def of_strings(
        cls, symbols: np.ndarray, lengths: np.ndarray, n_symbols: int, n_channels: int = 1
    ) -> Self:
        """Samples of one string for each channel, from symbols that are already coded."""
        starts = starts_of(lengths)
        samples = np.arange(0, len(starts), n_channels)
        none = np.zeros(len(samples) - 1, dtype=np.int64)
        n_known = np.diff(starts_of(symbols < n_symbols)[starts[samples]])
        symbols = symbols.astype(np.int32, copy=False)
        return cls(
            starts, samples, none + 1.0, n_known, symbols, n_symbols, none, none > 0, n_channels
        )

    @cached_property
    def steps(self) -> Layout:
        n = self.n_channels
        starts = self.string_starts[::n] // n if n > 1 else self.string_starts
        return Layout(starts, self.sample_starts // n if n > 1 else self.sample_starts)

    @property
    def n_observed(self) -> np.ndarray:
        return self.n_known + self.n_unseen

    def symbol_counts(self) -> np.ndarray:
        """The weight of each symbol's occurrences and, last, of the steps where none is known."""
        if (self.weights == 1).all():
            return count_codes(self.symbols, self.n_symbols + 1).astype(float)
        return np.bincount(self.symbols, np.repeat(self.weights, self.lengths), self.n_symbols + 1)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        steps, string_starts, sample_starts = self.select(rows)
        return dataclasses.replace(
            self,
            string_starts=string_starts,
            sample_starts=sample_starts,
            symbols=self.symbols[steps],
            weights=self.weights[rows],
            n_known=self.n_known[rows],
            n_unseen=self.n_unseen[rows],
            is_set=self.is_set[rows],
            locate=None,
        )

    def pieces(self, strings: np.ndarray, offsets: np.ndarray, lengths: np.ndarray) -> Self:
        n = self.n_channels
        strings, lengths = (n * strings[:, None] + np.arange(n)).ravel(), np.repeat(lengths, n)
        places = expand_ranges(self.string_starts[strings] + np.repeat(offsets, n), lengths)
        return self.of_strings(self.symbols[places], lengths, self.n_symbols, n)

    def with_gaps_of(self, other: "Sequences") -> Self:
        symbols = np.where(other.symbols == self.n_symbols, other.symbols, self.symbols)
        return dataclasses.replace(self, symbols=symbols, n_known=other.n_known)

    def transformed(self, change: Callable[["Sequences"], "Sequences"]) -> "Sequences":
        """The sequences after a change that keeps their layout, and may be made block by block."""
        return change(self)

    def channel(self, index: int, own_symbols: np.ndarray) -> "Sequences":
        """One channel, coded by position among ``own_symbols``."""
        lookup = np.full(self.n_symbols + 1, len(own_symbols), np.int32)
        lookup[own_symbols] = np.arange(len(own_symbols))
        steps, firsts = self.steps, self.string_starts[index : -1 : self.n_channels]
        symbols = recode(self.symbols[expand_ranges(firsts, steps.string_lengths)], lookup)
        n_known = np.diff(starts_of(symbols < len(own_symbols))[steps.bounds])
        layout = steps.string_starts, steps.sample_starts, self.weights, n_known
        return Sequences(*layout, symbols, len(own_symbols), 0 * n_known, self.is_set)
