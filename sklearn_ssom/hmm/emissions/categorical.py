"""Symbols that depend on the state alone, and what all tables of symbols share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._formats.values import saved_as
from ..._input.sequences import Sequences
from .._chain import LEAST_COUNT, join, random_moves
from .family import Family, Observations, Steps

# The least probability in a model that runs in float32 lanes.
FLOOR = 1e-10


@dataclass(frozen=True, eq=False)
class Coded(Observations):
    """``cells`` names the statistic of each step. ``steps`` may name further rows."""

    cells: Steps


class Symbolic(Family):
    """A family of symbols."""

    @abstractmethod
    def symbol_shares(self, emissions: np.ndarray) -> np.ndarray:
        """How often each state emits each symbol, as (..., n_symbols, n_states)."""

    @abstractmethod
    def widened(self, background: np.ndarray, channels: np.ndarray) -> tuple[Any, np.ndarray]:
        """The family for an alphabet that has grown, and the new rows of the old statistics."""


class Tabular(Symbolic):
    """Steps share rows of probabilities, the first rows of ``emissions``, one for each statistic.

    Many such models can run at once, in SIMD lanes.
    """

    @property
    def n_parameters(self) -> int:
        """Rows in a table of parameters."""
        return self.n_statistics

    def rows(self, emissions: np.ndarray, observations: Any) -> np.ndarray:
        """For any number of models, the rows that ``observations.steps`` names."""
        return emissions[..., : self.n_statistics, :]

    def fill_logs(self, emissions: np.ndarray, observations: Coded, logs: np.ndarray) -> None:
        with np.errstate(divide="ignore"):
            np.log(self.rows(emissions, observations)).take(observations.steps.codes, 0, out=logs)

    def statistics(
        self, emissions: np.ndarray, observations: Coded, posteriors: np.ndarray
    ) -> np.ndarray:
        codes, size = observations.cells.codes, self.n_statistics
        return np.column_stack([np.bincount(codes, column, size) for column in posteriors.T])

    def sample_statistics(
        self, emissions: np.ndarray, observations: Coded, posteriors: np.ndarray
    ) -> Any:
        cells, n = observations.cells, posteriors.shape[1]
        columns = (cells.codes[:, None] * n + np.arange(n)).ravel()
        entries = posteriors.ravel().astype(np.float32), columns, cells.bounds * n
        rows = sparse.csr_matrix(entries, (len(cells), self.n_statistics * n))
        rows.sum_duplicates()
        return rows

    def coefficients(self, emissions: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(emissions[..., : self.n_statistics, :], FLOOR, dtype=np.float32))


@saved_as("categorical")
@dataclass(frozen=True, eq=False)
class Categorical(Tabular):
    """A row of probabilities for each symbol, and a last row of ones for a missing symbol."""

    background: np.ndarray  # the frequency of each symbol
    pseudo_count: float  # for each state, shared among the symbols by their frequency

    order, can_overshoot = 0, True

    @staticmethod
    def table(emissionprob: np.ndarray) -> np.ndarray:
        """The parameters, from probabilities of shape (..., n_states, n_symbols)."""
        *models, n_states, n_symbols = np.shape(emissionprob)
        emissions = np.ones((*models, n_symbols + 1, n_states))
        emissions[..., :-1, :] = np.swapaxes(emissionprob, -1, -2)
        return emissions

    @property
    def n_statistics(self) -> int:
        return len(self.background) + 1

    def read(self, samples: Sequences) -> Coded:
        steps = Steps.coded(samples, samples.symbols, samples.n_symbols + 1)
        return Coded(steps, samples.weights, steps)

    def prior(self, n_states: int) -> np.ndarray:
        counts = np.append(self.pseudo_count * self.background, 0) + LEAST_COUNT
        return np.tile(counts[:, None], n_states)

    def keeping_zeros(self, prior: np.ndarray, emissions: np.ndarray) -> np.ndarray:
        return prior * (emissions > 0)

    def estimate(self, statistics: np.ndarray) -> np.ndarray:
        known = statistics[..., :-1, :]
        known /= np.einsum("...vs->...s", known)[..., None, :]
        statistics[..., -1, :] = 1
        return statistics

    def random_starts(
        self, observations: Any, n_models: int, n_states: int, rng: np.random.Generator
    ) -> np.ndarray:
        moves = random_moves(n_models, n_states, rng)
        tilts = rng.gamma(0.7, size=(n_models, n_states, len(self.background))) + 0.02
        return join(*moves, self.table(self.background * tilts))

    def as_samples(self, emitted: np.ndarray, lengths: np.ndarray) -> Sequences:
        return Sequences.of_strings(emitted, lengths, len(self.background))

    def draw(
        self, emissions: np.ndarray, path: np.ndarray, starts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        codes = np.empty_like(path)
        for state, row in enumerate(emissions[:-1].T):
            here = path == state
            codes[here] = rng.choice(len(row), size=here.sum(), p=row / row.sum())
        return codes

    def bearing(self, emissions: np.ndarray) -> np.ndarray:
        return self.background

    def count_parameters(self, emissions: np.ndarray) -> float:
        return float(np.count_nonzero(emissions[:-1]) - emissions.shape[1])

    def symbol_shares(self, emissions: np.ndarray) -> np.ndarray:
        return emissions[..., :-1, :]

    def predict(self, emissions: np.ndarray, sequences: Sequences, states: np.ndarray) -> Any:
        return states @ emissions[:-1].T

    def widened(self, background: np.ndarray, channels: np.ndarray) -> tuple[Any, np.ndarray]:
        places = np.append(np.arange(len(self.background)), len(background))
        return Categorical(background, self.pseudo_count), places
