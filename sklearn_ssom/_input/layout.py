"""How steps make up strings, and strings samples: the layout that every kind of sequence shares."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np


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
class Layout:
    """Samples, each of which is a run of strings, each of which is a run of steps."""

    string_starts: np.ndarray  # (n_strings + 1,) offsets into the steps
    sample_starts: np.ndarray  # (n_samples + 1,) offsets into the strings

    def __len__(self) -> int:
        return len(self.sample_starts) - 1

    @property
    def n_steps(self) -> int:
        return int(self.string_starts[-1])

    @cached_property
    def bounds(self) -> np.ndarray:
        """The first step of each sample, and the end of the last."""
        return self.string_starts[self.sample_starts]

    @cached_property
    def lengths(self) -> np.ndarray:
        """Number of steps in each sample, missing ones included."""
        return np.diff(self.bounds)

    @property
    def string_lengths(self) -> np.ndarray:
        return np.diff(self.string_starts)

    @property
    def string_owners(self) -> np.ndarray:
        """The sample that each string belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.sample_starts))

    @property
    def first_steps(self) -> np.ndarray:
        """The first step of each string that has one."""
        return self.string_starts[:-1][self.string_lengths > 0]

    def sum_by_sample(self, values: np.ndarray) -> np.ndarray:
        """Add up values, given for each step, over each sample."""
        sums = np.zeros((len(self), *values.shape[1:]))
        filled = np.flatnonzero(self.lengths)
        sums[filled] = np.add.reduceat(values, self.bounds[filled], dtype=float)
        return sums

    def select(self, rows: slice | np.ndarray) -> tuple[slice | np.ndarray, np.ndarray, np.ndarray]:
        """The steps of some samples, with their own string starts and sample starts."""
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self))
            samples = self.sample_starts[first : stop + 1]
            strings = self.string_starts[samples[0] : samples[-1] + 1]
            return slice(strings[0], strings[-1]), strings - strings[0], samples - samples[0]
        sizes = self.sample_starts[rows + 1] - self.sample_starts[rows]
        chosen = expand_ranges(self.sample_starts[rows], sizes)
        lengths = self.string_starts[chosen + 1] - self.string_starts[chosen]
        steps = expand_ranges(self.string_starts[chosen], lengths)
        return steps, starts_of(lengths), starts_of(sizes)


@dataclass(frozen=True, eq=False)
class Samples(Layout, ABC):
    """Observed sequences of any kind. Their weights go wherever they go."""

    weights: np.ndarray
    n_known: np.ndarray  # per sample: how much of it a model can read, in symbols or frames

    @property
    def steps(self) -> Layout:
        """The layout of the hidden process's steps."""
        return self

    @abstractmethod
    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        """Some of the samples."""

    @abstractmethod
    def pieces(self, strings: np.ndarray, offsets: np.ndarray, lengths: np.ndarray) -> Self:
        """Runs of steps within these strings of ``steps``, as samples of weight 1."""

    @abstractmethod
    def with_gaps_of(self, other: Any) -> Self:
        """These samples, with gaps wherever others of the same layout have them."""

    def with_weights(self, weights: np.ndarray) -> Self:
        weighted = copy.copy(self)
        vars(weighted)["weights"] = np.ascontiguousarray(weights, dtype=float)
        return weighted

    @property
    def n_observed(self) -> np.ndarray:
        """Per sample: ``n_known``, and what is observed but new to the model."""
        return self.n_known

    @property
    def is_evidence(self) -> np.ndarray:
        """Whether each sample has anything to teach."""
        return (self.n_known > 0) & (self.weights > 0)

    def excerpt(self, budget: int, max_length: int | None, rng: np.random.Generator) -> Self:
        """About ``budget`` steps in random pieces of strings, each with its sample's weight."""
        steps, owners = self.steps, self.steps.string_owners
        strings = np.flatnonzero(self.is_evidence[owners])
        stride, lengths = max_length or max(1, steps.n_steps), steps.string_lengths
        n_pieces = -(-lengths[strings] // stride)
        offsets = stride * expand_ranges(np.zeros_like(n_pieces), n_pieces)
        strings = np.repeat(strings, n_pieces)
        lengths = np.minimum(lengths[strings] - offsets, stride)

        order = np.argsort(rng.exponential(size=len(strings)))
        chosen = order[: np.searchsorted(np.cumsum(lengths[order]), budget) + 1]
        pieces = self.pieces(strings[chosen], offsets[chosen], lengths[chosen])
        return pieces.with_weights(self.weights[owners[strings[chosen]]])
