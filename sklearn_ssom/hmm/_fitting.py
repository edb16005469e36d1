"""Fitting one model from nothing: its order, its number of states, its start, and Baum-Welch."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base import make_generator
from .._input.layout import Samples
from .._work import progress, require_memory
from . import _engine
from ._chain import allowed_moves
from ._em import Fit
from ._model import Model
from ._training import Trainer
from .emissions.family import Family

AUTO_STATE_COUNTS = (*range(1, 11), 12, 14, 16, 20, 24, 28, 32)
MAX_AUTO_ORDER = 8
SEARCH_STEPS = 60
# Orders are compared on at most this many steps, after this many iterations.
TRIAL_SIZE, TRIAL_STEPS = 500_000, 20
# A higher order must predict each held-out step this much better, in nats.
ORDER_GAIN = 1e-3
N_FOLDS = 5


@dataclass(frozen=True)
class Recipe:
    """How to fit. The fields are the estimators' parameters, but for the first two."""

    make_family: Callable[[Any, int], Family]  # from samples and an order
    tolerance: float  # of the total log-likelihood
    final_state: bool = False
    topology: Any = "ergodic"
    n_iter: int = 200
    n_init: int = 8
    transition_prior: float = 0.01
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool = False

    def trainer(self, family: Family, n_states: int) -> Trainer:
        allowed = allowed_moves(self.topology, n_states, self.final_state)
        rng = make_generator(self.random_state)
        return Trainer.of(family, allowed, self.transition_prior, self.final_state, rng)

    def start(self, trainer: Trainer, samples: Samples) -> Model:
        n_cells = trainer.prior.size * (1 + self.n_init * (trainer.family.can_overshoot))
        require_memory(40.0 * n_cells, "The model", "lower n_states, order or n_init")
        pieces = trainer.excerpt(samples, int(np.clip(samples.steps.n_steps // 8, 10_000, 30_000)))
        return trainer.best_start(pieces, self.n_init, min(self.n_iter, SEARCH_STEPS))

    def converge(self, trainer: Trainer, model: Model, samples: Samples, hold: Any = None) -> Fit:
        steps = progress(range(self.n_iter), f"Baum-Welch, {model.n_states} states", self.verbose)
        return trainer.converge(model, samples, steps, self.tolerance, self.n_jobs, hold)

    def resume(self, model: Model, samples: Samples, hold: Any = None) -> Fit:
        """Go on from a model, whose zeros stay zero."""
        free = dataclasses.replace(self, topology="ergodic").trainer(model.family, model.n_states)
        return self.converge(free.keeping_zeros(model), model, samples, hold)

    def fit_family(self, family: Family, n_states: int, samples: Samples) -> Fit:
        trainer = self.trainer(family, n_states)
        return self.converge(trainer, self.start(trainer, samples), samples)

    def fit(self, samples: Samples, n_states: Any, order: Any, least_states: int = 1) -> Fit:
        """Either size may be "auto"."""
        if n_states == "auto" and not isinstance(self.topology, str):
            n_states = len(self.topology)
        if order == "auto":
            order = self.best_order(
                samples, max(4, least_states) if n_states == "auto" else n_states
            )
        family = self.make_family(samples, order)
        if n_states != "auto":
            return self.fit_family(family, n_states, samples)
        # Add states until three sizes in a row fail to lower the BIC.
        fits, criteria = [], []
        penalty = np.log(max(samples.weights @ samples.n_known, 2))
        for size in [least_states, *(n for n in AUTO_STATE_COUNTS if n > least_states)]:
            fits.append(fit := self.fit_family(family, size, samples))
            criteria.append(penalty * fit.model.count_parameters() - 2 * fit.history[-1])
            if len(fits) - np.argmin(criteria) > 3:
                break
        return fits[np.argmin(criteria)]

    def best_order(
        self, samples: Samples, n_states: int, highest: int = MAX_AUTO_ORDER, size: int = TRIAL_SIZE
    ) -> int:
        """Raise the order until two in a row fail to predict held-out strings better."""
        size = min(samples.steps.n_steps, size)
        pieces = samples.excerpt(size, max(size // (4 * N_FOLDS), 20), make_generator(0))
        folds = np.arange(len(pieces)) % N_FOLDS
        # The less data there is, the more folds it takes, and can afford.
        splits = [
            (pieces[np.flatnonzero(folds != fold)], pieces[np.flatnonzero(folds == fold)])
            for fold in range(min(N_FOLDS, len(pieces), 1 + 30_000 // size))
        ]
        if not all(training.is_evidence.any() for training, _ in splits):
            return 0
        trial = dataclasses.replace(
            self, n_iter=min(self.n_iter, TRIAL_STEPS), n_jobs=None, verbose=False
        )
        gain = ORDER_GAIN * sum(held_out.weights @ held_out.n_known for _, held_out in splits)
        best, reached = 0, -np.inf
        for order in range(highest + 1):
            total = sum(_held_out(trial, *split, n_states, order) for split in splits)
            if total > reached + gain:
                best, reached = order, total
            elif order > best + 1:
                break
        return best


def _held_out(
    recipe: Recipe, training: Samples, held_out: Samples, n_states: int, order: int
) -> float:
    model = recipe.fit_family(recipe.make_family(training, order), n_states, training).model
    totals = _engine.log_likelihoods(model, model.family.read(held_out))
    return float(held_out.weights @ totals)
