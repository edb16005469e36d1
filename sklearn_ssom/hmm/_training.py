"""Baum-Welch's steps: for several starts at once, for one model, and for chunks on workers."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._input.layout import Samples
from .._work import Resident
from . import _engine, _lanes
from ._chain import LEAST_COUNT, count_moves, join, split
from ._em import Fit, run_each, run_em
from ._model import Model
from .emissions.categorical import FLOOR
from .emissions.family import Family

# Each step goes this many times as far as Baum-Welch's own, which creeps; below 2 it is stable.
OVERSHOOT = 1.7
# An excerpt cuts long strings so that it has this many pieces, of a length within these bounds.
N_PIECES, PIECE_LENGTH = 50, (100, 500)
# In a search, a start rests once it gains less than this for each step of the data.
SEARCH_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Trainer:
    """Fits models of one shape under one prior. Moves whose prior is zero stay impossible."""

    family: Family
    prior: np.ndarray  # a table of pseudo-counts
    final_state: bool
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        family: Family,
        allowed: np.ndarray,
        pseudo_count: float,
        final_state: bool,
        rng: np.random.Generator,
    ) -> Self:
        """For a chain with ones where moves are ``allowed``, each with a pseudo-count."""
        moves = (allowed > 0) * (pseudo_count + LEAST_COUNT)
        return cls(family, np.vstack([moves, family.prior(allowed.shape[1])]), final_state, rng)

    @classmethod
    def ergodic(
        cls,
        family: Family,
        n_states: int,
        pseudo_count: float,
        final_state: bool,
        rng: np.random.Generator,
    ) -> Self:
        return cls.of(family, np.ones((n_states + 2, n_states)), pseudo_count, final_state, rng)

    @property
    def n_states(self) -> int:
        return self.prior.shape[1]

    @property
    def _moves(self) -> np.ndarray:
        return self.prior[: self.n_states + 2]

    def resized(self, n_states: int, family: Any = None) -> "Trainer":
        """An ergodic trainer with the same pseudo-count, for another size or family."""
        pseudo_count, family = float(self._moves.max()), family or self.family
        return self.ergodic(family, n_states, pseudo_count, self.final_state, self.rng)

    def estimate(self, counts: np.ndarray) -> Model:
        """The M-step, for one model or a stack. The counts are overwritten."""
        counts[..., : self.n_states + 2, :] *= self._moves > 0
        counts += self.prior
        return Model.estimated(counts, self.family, self.final_state)

    def random_starts(self, samples: Samples, n_models: int) -> Model:
        observations = self.family.read(samples)
        counts = self.family.random_starts(observations, n_models, self.n_states, self.rng)
        # A strong prior would make them all alike.
        weak = dataclasses.replace(self, prior=np.minimum(self.prior, 1e-9))
        return weak.estimate(counts)

    def excerpt(self, samples: Samples, budget: int) -> Samples:
        """About ``budget`` steps that stand for the samples, but for the very lightest."""
        # Where a string starts and ends matters to a model with a final state or a set order.
        whole = self.final_state or not self._moves.all()
        length = 50_000 if whole else int(np.clip(budget // N_PIECES, *PIECE_LENGTH))
        weights = samples.weights * (samples.n_known > 0)
        weights = np.where(weights > 0.01 * weights.max(), weights, 0)
        return samples.with_weights(weights).excerpt(budget, length, self.rng)

    def best_start(self, samples: Samples, n_starts: int, n_steps: int) -> Model:
        """The best of some random starts, after a few steps on the samples."""
        if n_starts == 1 or self.n_states == 1:
            return self.random_starts(samples, 1)[0]
        family = self.family.for_search(samples)
        prior = np.vstack([self._moves, family.prior(self.n_states)])
        searcher = dataclasses.replace(self, family=family, prior=prior)
        model = searcher.search(searcher.random_starts(samples, n_starts), samples, n_steps)
        return model if family is self.family else self.adopt(model, samples)

    def adopt(self, model: Model, samples: Samples) -> Model:
        """A model of this family, whose states are those that another finds in the samples."""
        shares = _engine.posteriors(model, model.family.read(samples))[1]
        observations = self.family.read(samples)
        moves = count_moves(shares, observations.steps)
        shares *= np.repeat(samples.weights, observations.steps.lengths)[:, None]
        counts = join(*moves, self.family.statistics(model.emissions, observations, shares))
        adopted = self.estimate(counts)
        adopted.chain[...] = model.chain
        return adopted

    def search(self, starts: Model, samples: Samples, n_steps: int) -> Model:
        """Train all the starts side by side, and return the best."""
        observations = self.family.read(samples)

        def step(models: Model, iteration: int) -> tuple[Model, np.ndarray]:
            counts, totals = _lanes.expected_counts(models, observations)
            return self._advance(models, counts, 0 < iteration < n_steps - 1), totals

        tolerance = SEARCH_TOLERANCE * (samples.weights @ samples.n_known)
        models, totals = run_each(starts, step, n_steps, tolerance)
        return models.holding(np.array(models.table[totals.argmax()], dtype=float, order="C"))

    def polish(self, model: Model, samples: Samples, n_steps: int, tolerance: float) -> Model:
        """Train one model further, until a step gains less than ``tolerance`` for each symbol."""
        observations = self.family.read(samples)

        def step(model: Model, iteration: int) -> tuple[Model, float]:
            counts, totals = _engine.expected_counts(model, observations)
            return self._advance(model, counts, iteration < n_steps - 1), samples.weights @ totals

        enough = tolerance * (samples.weights @ samples.n_known)
        return run_em(model, step, range(n_steps), enough).model

    def _advance(self, models: Model, counts: np.ndarray, overshoot: bool) -> Model:
        estimate = self.estimate(counts)
        if not (overshoot and self.family.can_overshoot):
            return estimate
        table = estimate.table
        table *= np.clip(table / np.maximum(models.table, FLOOR), 0.25, 4) ** (OVERSHOOT - 1)
        return Model.estimated(table, self.family, self.final_state)

    def converge(
        self,
        model: Model,
        samples: Samples,
        iterations: Iterable[int],
        tolerance: float,
        n_jobs: int | None,
        hold: Callable[[Model, Model], Model] | None = None,
    ) -> Fit:
        """Plain Baum-Welch on all the samples. ``hold`` may put back what is not to be learnt."""
        _engine.require_trellis(samples, self.n_states)
        places = _engine.chunks_for(model, samples)
        blocks = Resident([self.family.read(samples[rows]) for rows in places], n_jobs)

        def step(model: Model, iteration: int) -> tuple[Model, float]:
            counts, parts = np.zeros_like(self.prior), []
            for own, totals in blocks.map(functools.partial(_engine.expected_counts, model)):
                counts += own
                parts.append(totals)
            totals = np.concatenate(parts)
            possible = totals > -np.inf
            if not (possible & samples.is_evidence).any():
                raise ValueError("The model cannot produce any sample of X; check its zeros.")
            estimate = self.estimate(counts)
            total = float(samples.weights[possible] @ totals[possible])
            return estimate if hold is None else hold(model, estimate), total

        return run_em(model, step, iterations, tolerance)

    def keeping_zeros(self, model: Model) -> Self:
        """A trainer under which whatever is impossible in the model stays so."""
        prior = self.prior.copy()
        prior[: self.n_states + 2] *= model.chain > 0
        emissions = split(prior).emissions
        emissions[...] = self.family.keeping_zeros(emissions, model.emissions)
        return dataclasses.replace(self, prior=prior)
