"""Training on sequences of which some states are known."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._input.layout import Samples, expand_ranges
from .._chain import count_moves, join, split
from .family import Family, Observations, Steps

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Labelled(Samples):
    """Samples with a state, or ``UNKNOWN``, for each step."""

    observed: Samples
    states: np.ndarray

    @classmethod
    def of(cls, observed: Samples, states: np.ndarray) -> Self:
        layout = observed.steps.string_starts, observed.steps.sample_starts
        return cls(*layout, observed.weights, observed.n_known, observed, states)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        observed = self.observed.with_weights(self.weights)[rows]
        return self.of(observed, self.states[self.select(rows)[0]])

    def with_gaps_of(self, other: "Labelled") -> Self:
        return self.of(self.observed.with_gaps_of(other.observed), self.states)

    def pieces(self, strings: np.ndarray, offsets: np.ndarray, lengths: np.ndarray) -> Self:
        places = expand_ranges(self.string_starts[strings] + offsets, lengths)
        return self.of(self.observed.pieces(strings, offsets, lengths), self.states[places])


@dataclass(frozen=True, eq=False)
class Told(Observations):
    inner: Observations
    states: np.ndarray


@dataclass(frozen=True, eq=False)
class KnownStates(Family):
    """Another family, in which a step whose state is known is impossible in any other."""

    inner: Family

    @property
    def n_statistics(self) -> int:
        return self.inner.n_statistics

    def read(self, samples: Labelled) -> Told:
        inner = self.inner.read(samples.observed)
        return Told(Steps.numbered(samples), samples.weights, inner, samples.states)

    def fill_logs(self, emissions: np.ndarray, observations: Told, logs: np.ndarray) -> None:
        self.inner.fill_logs(emissions, observations.inner, logs)
        states = observations.states[:, None]
        logs[(states != UNKNOWN) & (states != np.arange(logs.shape[1]))] = -np.inf

    def statistics(
        self, emissions: np.ndarray, observations: Told, posteriors: np.ndarray
    ) -> np.ndarray:
        return self.inner.statistics(emissions, observations.inner, posteriors)

    def sample_statistics(
        self, emissions: np.ndarray, observations: Told, posteriors: np.ndarray
    ) -> Any:
        return self.inner.sample_statistics(emissions, observations.inner, posteriors)

    def prior(self, n_states: int) -> np.ndarray:
        return self.inner.prior(n_states)

    def keeping_zeros(self, prior: np.ndarray, emissions: np.ndarray) -> np.ndarray:
        return self.inner.keeping_zeros(prior, emissions)

    def estimate(self, statistics: np.ndarray) -> np.ndarray:
        return self.inner.estimate(statistics)

    def coefficients(self, emissions: np.ndarray) -> np.ndarray:
        return self.inner.coefficients(emissions)

    def random_starts(
        self, observations: Told, n_models: int, n_states: int, rng: np.random.Generator
    ) -> np.ndarray:
        """In every other start, the states that are known anywhere are learnt from those steps."""
        starts = self.inner.random_starts(observations.inner, n_models, n_states, rng)
        told = 1.0 * (observations.states[:, None] == np.arange(n_states))
        guess = self.inner.estimate(split(starts[0]).emissions + self.prior(n_states))
        statistics = self.statistics(guess, observations, told)
        # The other steps count for one in all, so that nothing is impossible.
        statistics += self.statistics(guess, observations, np.full_like(told, 1 / len(told)))
        start, moves, end = count_moves(told, observations.steps)
        learnt = join(start + 1, moves + 1 + np.eye(n_states) * n_states, end + 1, statistics)
        is_told = told.any(axis=0)
        starts[::2, : n_states + 2] = learnt[: n_states + 2]
        split(starts[::2]).emissions[..., is_told] = statistics[:, is_told]
        return starts

    def for_search(self, samples: Labelled) -> Family:
        inner = self.inner.for_search(samples.observed)
        return self if inner is self.inner else dataclasses.replace(self, inner=inner)

    def as_samples(self, emitted: np.ndarray, lengths: np.ndarray) -> Any:
        return self.inner.as_samples(emitted, lengths)

    def draw(
        self, emissions: np.ndarray, path: np.ndarray, starts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return self.inner.draw(emissions, path, starts, rng)

    def predict(self, emissions: np.ndarray, samples: Labelled, states: np.ndarray) -> np.ndarray:
        return self.inner.predict(emissions, samples.observed, states)

    def count_parameters(self, emissions: np.ndarray) -> float:
        return self.inner.count_parameters(emissions)
