"""Symbol sequences in the packed form that kernels read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels.counting import count_codes


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Offsets of consecutive runs with these lengths, and the end of the last."""
    starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def expand_ranges(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices of several ranges, one after another."""
    starts = starts_of(lengths)
    return np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])


@dataclass(frozen=True, eq=False)
class Sequences:
    """Samples, each of which is a run of strings, each of which is a run of symbols.

    A symbol is its index in the alphabet. The code ``n_symbols`` stands for a symbol that is
    missing or outside the alphabet; either way it says nothing about the state.
    """

    symbols: np.ndarray  # int32
    string_starts: np.ndarray  # (n_strings + 1,) offsets into symbols
    sample_starts: np.ndarray  # (n_samples + 1,) offsets into strings
    n_symbols: int
    n_known: np.ndarray  # per sample: symbols in the alphabet
    n_unseen: np.ndarray  # per sample: observed symbols outside it
    is_set: np.ndarray  # per sample: given as a set of strings

    @classmethod
    def of_strings(cls, symbols: np.ndarray, lengths: np.ndarray, n_symbols: int) -> "Sequences":
        """Samples of one string each, from symbols that are already coded."""
        starts, none = starts_of(lengths), np.zeros(len(lengths), dtype=np.int64)
        n_known = np.diff(starts_of(symbols < n_symbols)[starts])
        symbols = symbols.astype(np.int32, copy=False)
        return cls(symbols, starts, np.arange(len(starts)), n_symbols, n_known, none, none > 0)

    def __len__(self) -> int:
        return len(self.sample_starts) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        """Number of steps in each sample, missing ones included."""
        return np.diff(self.string_starts[self.sample_starts])

    @property
    def n_observed(self) -> np.ndarray:
        return self.n_known + self.n_unseen

    @property
    def string_owners(self) -> np.ndarray:
        """The sample that each string belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.sample_starts))

    def symbol_counts(self) -> np.ndarray:
        """How often each symbol occurs and, last, how often none is known."""
        return count_codes(self.symbols, self.n_symbols + 1)

    def sum_by_sample(self, values: np.ndarray) -> np.ndarray:
        """Add up values, given for each step, over each sample."""
        sums = np.zeros((len(self), *values.shape[1:]))
        filled = np.flatnonzero(self.lengths)
        sums[filled] = np.add.reduceat(values, starts_of(self.lengths)[filled], dtype=float)
        return sums

    def __getitem__(self, rows: slice | np.ndarray) -> "Sequences":
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self))
            samples = self.sample_starts[first : stop + 1]
            strings = self.string_starts[samples[0] : samples[-1] + 1]
            symbols = self.symbols[strings[0] : strings[-1]]
            strings, samples = strings - strings[0], samples - samples[0]
        else:
            sizes = self.sample_starts[rows + 1] - self.sample_starts[rows]
            chosen = expand_ranges(self.sample_starts[rows], sizes)
            lengths = self.string_starts[chosen + 1] - self.string_starts[chosen]
            symbols = self.symbols[expand_ranges(self.string_starts[chosen], lengths)]
            strings, samples = starts_of(lengths), starts_of(sizes)
        per_sample = self.n_known[rows], self.n_unseen[rows], self.is_set[rows]
        return Sequences(symbols, strings, samples, self.n_symbols, *per_sample)

    def excerpt(
        self, priorities: np.ndarray, budget: int, max_length: int | None, rng: np.random.Generator
    ) -> tuple["Sequences", np.ndarray]:
        """About ``budget`` symbols in random pieces of strings, and the sample of each piece.

        Pieces are at most ``max_length`` long. Each is a sample of its own, drawn with a chance
        that follows the priority of the sample it came from.
        """
        owners = self.string_owners
        strings = np.flatnonzero(priorities[owners] > 0)
        firsts, stops = self.string_starts[strings], self.string_starts[strings + 1]
        step = max_length or max(1, self.string_starts[-1])
        n_pieces = -((firsts - stops) // step)
        parent = np.repeat(np.arange(len(strings)), n_pieces)
        firsts = firsts[parent] + step * expand_ranges(np.zeros_like(n_pieces), n_pieces)
        lengths = np.minimum(stops[parent] - firsts, step)
        owners = owners[strings[parent]]

        order = np.argsort(rng.exponential(size=len(owners)) / priorities[owners])
        chosen = order[: np.searchsorted(np.cumsum(lengths[order]), budget) + 1]
        symbols = self._pieces(owners[chosen], firsts[chosen], lengths[chosen])
        return Sequences.of_strings(symbols, lengths[chosen], self.n_symbols), owners[chosen]

    def _pieces(self, owners: np.ndarray, firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self.symbols[expand_ranges(firsts, lengths)]
