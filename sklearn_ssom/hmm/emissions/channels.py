"""Several streams of symbols, which are independent given the state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._formats.values import saved_as
from ..._input.layout import starts_of
from ..._input.sequences import Sequences
from .._chain import split
from .categorical import Categorical, Symbolic, Tabular
from .contextual import Contextual
from .family import Observations, Steps


@dataclass(frozen=True, eq=False)
class Streams(Observations):
    parts: list[Observations]


@saved_as("channels")
@dataclass(frozen=True, eq=False)
class Channels(Symbolic):
    """A family for each channel. Their parameters, and their statistics, follow one another."""

    families: list[Tabular]
    symbol_channels: np.ndarray

    @property
    def order(self) -> int:  # type: ignore[override]
        return self.families[0].order

    @property
    def n_statistics(self) -> int:
        return sum(family.n_statistics for family in self.families)

    def _symbols(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.symbol_channels == k) for k in range(len(self.families))]

    def _streams(self, samples: Sequences) -> list[Sequences]:
        return [samples.channel(index, own) for index, own in enumerate(self._symbols())]

    def _each(self, table: np.ndarray, size: str = "n_parameters") -> Iterator[tuple[Any, Any]]:
        bounds = np.cumsum([getattr(family, size) for family in self.families])
        return zip(self.families, np.split(table, bounds[:-1], axis=-2), strict=True)

    def table(self, emissionprob: np.ndarray) -> np.ndarray:
        """The parameters at order 0, from probabilities of shape (..., n_states, n_symbols)."""
        parts = [Categorical.table(emissionprob[..., own]) for own in self._symbols()]
        return np.concatenate(parts, axis=-2)

    def read(self, samples: Sequences) -> Streams:
        streams = zip(self.families, self._streams(samples), strict=True)
        parts = [family.read(stream) for family, stream in streams]
        return Streams(Steps.numbered(samples.steps), samples.weights, parts)  # type: ignore

    def fill_logs(self, emissions: np.ndarray, observations: Streams, logs: np.ndarray) -> None:
        logs.fill(0)
        channel = np.empty_like(logs)
        for (family, own), part in zip(self._each(emissions), observations.parts, strict=True):
            family.fill_logs(own, part, channel)
            logs += channel

    def statistics(
        self, emissions: np.ndarray, observations: Streams, posteriors: np.ndarray
    ) -> np.ndarray:
        parts = zip(self.families, observations.parts, strict=True)
        return np.vstack([f.statistics(emissions, part, posteriors) for f, part in parts])  # type: ignore

    def sample_statistics(
        self, emissions: np.ndarray, observations: Streams, posteriors: np.ndarray
    ) -> Any:
        parts: Any = zip(self.families, observations.parts, strict=True)
        rows = [family.sample_statistics(emissions, part, posteriors) for family, part in parts]
        return sparse.hstack(rows, format="csr")

    def prior(self, n_states: int) -> np.ndarray:
        return np.vstack([family.prior(n_states) for family in self.families])

    def estimate(self, statistics: np.ndarray) -> np.ndarray:
        parts = self._each(statistics, "n_statistics")
        return np.concatenate([family.estimate(own) for family, own in parts], axis=-2)

    def coefficients(self, emissions: np.ndarray) -> np.ndarray:
        return np.concatenate([f.coefficients(own) for f, own in self._each(emissions)], axis=-2)

    def random_starts(
        self, observations: Streams, n_models: int, n_states: int, rng: np.random.Generator
    ) -> np.ndarray:
        parts = zip(self.families, observations.parts, strict=True)
        first, *others = (f.random_starts(part, n_models, n_states, rng) for f, part in parts)
        return np.concatenate([first, *(split(table).emissions for table in others)], axis=-2)

    def for_search(self, samples: Sequences) -> "Channels":
        streams = zip(self.families, self._streams(samples), strict=True)
        smaller: Any = [family.for_search(stream) for family, stream in streams]
        return self if smaller == self.families else Channels(smaller, self.symbol_channels)

    def as_samples(self, emitted: np.ndarray, lengths: np.ndarray) -> Sequences:
        symbols = np.concatenate([part.T.ravel() for part in np.split(emitted, np.cumsum(lengths))])
        n = len(self.families)
        return Sequences.of_strings(symbols, np.repeat(lengths, n), len(self.symbol_channels), n)

    def draw(
        self, emissions: np.ndarray, path: np.ndarray, starts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        codes = (family.draw(own, path, starts, rng) for family, own in self._each(emissions))
        return np.column_stack([own[c] for own, c in zip(self._symbols(), codes, strict=True)])

    def count_parameters(self, emissions: np.ndarray) -> float:
        return sum(family.count_parameters(own) for family, own in self._each(emissions))

    def _in_alphabet_order(self, parts: list[np.ndarray], axis: int) -> np.ndarray:
        return np.concatenate(parts, axis).take(np.argsort(np.concatenate(self._symbols())), axis)

    def symbol_shares(self, emissions: np.ndarray) -> np.ndarray:
        parts = [family.symbol_shares(own) for family, own in self._each(emissions)]
        return self._in_alphabet_order(parts, -2)

    def predict(self, emissions: np.ndarray, sequences: Sequences, states: np.ndarray) -> Any:
        streams = zip(self._each(emissions), self._streams(sequences), strict=True)
        parts = [family.predict(own, stream, states) for (family, own), stream in streams]
        return self._in_alphabet_order(parts, 1)

    def widened(self, background: np.ndarray, channels: np.ndarray) -> tuple[Any, np.ndarray]:
        parts = [
            family.widened(_within(background, channels == index), channels)
            for index, family in enumerate(self.families)
        ]
        families = [family for family, _ in parts]
        firsts = starts_of(np.array([family.n_statistics for family in families]))
        places = [first + own for first, (_, own) in zip(firsts, parts, strict=False)]
        return Channels(families, channels), np.concatenate(places)


def _within(background: np.ndarray, own: np.ndarray) -> np.ndarray:
    return background[own] / background[own].sum()


def plain_family(background: np.ndarray, channels: np.ndarray, pseudo_count: float) -> Any:
    """The family of order 0, for an alphabet with these frequencies and channels."""
    families: list[Tabular] = [
        Categorical(_within(background, channels == index), pseudo_count)
        for index in range(channels.max() + 1)
    ]
    return Channels(families, channels) if len(families) > 1 else families[0]


def contextual_family(
    sequences: Sequences, channels: np.ndarray, order: int, budget: float = np.inf
) -> Symbolic:
    """The family in which each channel's symbols follow from its own earlier ones."""
    if sequences.n_channels == 1:
        return Contextual.learn(sequences, order, budget)
    streams = (
        sequences.channel(index, np.flatnonzero(channels == index))
        for index in range(sequences.n_channels)
    )
    return Channels([Contextual.learn(stream, order, budget) for stream in streams], channels)
