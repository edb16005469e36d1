"""What an emission family supplies. Everything else about an HMM is written once."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ..._input.layout import Layout
from ..._kernels import simd


@dataclass(frozen=True, eq=False)
class Steps(Layout):
    """Steps that each name a row of emission likelihoods."""

    codes: np.ndarray  # int32
    n_codes: int

    @classmethod
    def coded(cls, layout: Layout, codes: np.ndarray, n_codes: int) -> Self:
        return cls(layout.string_starts, layout.sample_starts, codes, n_codes)

    @classmethod
    def numbered(cls, layout: Layout) -> Self:
        """Steps with a row each."""
        return cls.coded(layout, np.arange(layout.n_steps, dtype=np.int32), layout.n_steps)


@dataclass(frozen=True, eq=False)
class Observations:
    """Samples as one family reads them."""

    steps: Steps
    weights: np.ndarray


class Family(ABC):
    """A kind of emission, with what it has learnt of the data: its contexts, units and prior.

    Parameters (``emissions``) and additive ``statistics`` are tables with a column for each state.
    Where it says so, leading axes count models.
    """

    # How many earlier steps an emission depends on.
    order: int
    # Whether Baum-Welch may step further than its estimate, by raising ratios to a power.
    can_overshoot: ClassVar[bool] = False

    @property
    @abstractmethod
    def n_statistics(self) -> int:
        """Rows in a table of statistics."""

    @abstractmethod
    def read(self, samples: Any) -> Observations:
        """Work out each step's context or lags."""

    @abstractmethod
    def fill_logs(self, emissions: np.ndarray, observations: Any, logs: np.ndarray) -> None:
        """Write the log-likelihood of each step (rows) in each state."""

    def ratios(self, emissions: np.ndarray, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each step's likelihoods over its largest, and the logarithm of that."""
        logs = np.empty((observations.steps.n_steps, emissions.shape[1]))
        self.fill_logs(emissions, observations, logs)
        return as_ratios(logs)

    @abstractmethod
    def statistics(
        self, emissions: np.ndarray, observations: Any, posteriors: np.ndarray
    ) -> np.ndarray:
        """The statistics of all steps, given each step's weight in each state."""

    @abstractmethod
    def sample_statistics(
        self, emissions: np.ndarray, observations: Any, posteriors: np.ndarray
    ) -> Any:
        """Each sample's statistics as a flat row, of a dense or a CSR matrix."""

    def prior(self, n_states: int) -> np.ndarray:
        """Statistics to add before an estimate, unless ``estimate`` holds the prior itself."""
        return np.zeros((self.n_statistics, n_states))

    def share_of(self, statistics: np.ndarray) -> np.ndarray:
        """The part of the whole data's statistics that a model of some of it should borrow."""
        return 0 * statistics

    def keeping_zeros(self, prior: np.ndarray, emissions: np.ndarray) -> np.ndarray:
        """The prior under which what is impossible stays so."""
        return prior

    @abstractmethod
    def estimate(self, statistics: np.ndarray) -> np.ndarray:
        """The parameters of any number of models. ``statistics`` may be overwritten."""

    @abstractmethod
    def coefficients(self, emissions: np.ndarray) -> np.ndarray:
        """For any number of models: times statistics, they add up to the log-likelihood."""

    @abstractmethod
    def random_starts(
        self, observations: Any, n_models: int, n_states: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Varied tables of counts, of the chain and then the emissions, to estimate models from."""

    def for_search(self, samples: Any) -> "Family":
        """A family that is small enough to try many starts on these samples."""
        return self

    def draw_like(
        self, emissions: np.ndarray, path: np.ndarray, samples: Any, rng: np.random.Generator
    ) -> Any:
        """Draws along a path that copy what no state explains of the samples, such as gaps."""
        steps = samples.steps
        emitted = self.draw(emissions, path, steps.string_starts, rng)
        return self.as_samples(emitted, steps.string_lengths).with_gaps_of(samples)

    @abstractmethod
    def draw(
        self, emissions: np.ndarray, path: np.ndarray, starts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """What is emitted at each step of strings of states, which begin at ``starts``."""

    @abstractmethod
    def as_samples(self, emitted: np.ndarray, lengths: np.ndarray) -> Any:
        """What ``draw`` gave, as samples of one string each."""

    @abstractmethod
    def predict(self, emissions: np.ndarray, samples: Any, states: np.ndarray) -> np.ndarray:
        """What is expected after each sample, given the chances of the next state."""

    def bearing(self, emissions: np.ndarray) -> np.ndarray:
        """For each parameter of a state, the share of that state's steps that bear on it.

        It is vast where no prior holds a parameter until the data do.
        """
        return np.full(round(self.count_parameters(emissions) / emissions.shape[1]), 1e6)

    @abstractmethod
    def count_parameters(self, emissions: np.ndarray) -> float:
        """Number of free parameters."""


def take_out_tops(logs: np.ndarray) -> np.ndarray:
    """Subtract each row's largest value in place, and return those."""
    tops = functools.reduce(np.maximum, logs.T) + 0
    logs -= np.where(tops > -np.inf, tops, 0)[:, None]
    return tops


def as_ratios(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn rows of logarithms, in place, into floored ratios to their largest. Return both."""
    tops = take_out_tops(logs)
    return np.exp(np.maximum(logs, np.log(simd.LEAST_RATIO), out=logs), out=logs), tops
