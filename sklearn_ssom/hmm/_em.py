"""The one loop of expectation-maximisation, for flat and hierarchical models alike."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._parameters import BOOLEAN, integer, number
from ._model import Model

EM_RULES = {
    "final_state": BOOLEAN,
    "n_iter": integer(1),
    "tol": number(0),
    "n_init": integer(1, 10_000),
    "transition_prior": number(0),
    "emission_prior": number(0),
    "warm_start": BOOLEAN,
}

# Takes a model and the number of the iteration. Gives a better model, and the log-likelihood of the
# one that it took.
Step = Callable[[Any, int], tuple[Any, Any]]


class Fit(NamedTuple):
    model: Any
    history: list[Any]  # the log-likelihood before each iteration
    converged: bool

    def warn_unless_converged(self) -> None:
        if not self.converged:
            warnings.warn(
                f"EM did not converge in n_iter={len(self.history)} iterations; raise n_iter or "
                "tol. The model is usable, and history_ shows how much it was still gaining.",
                ConvergenceWarning,
                stacklevel=5,
            )


def run_em(model: Any, step: Step, iterations: Iterable[int], tolerance: float) -> Fit:
    """Iterate until the log-likelihood changes by less than ``tolerance``."""
    history: list[Any] = []
    for iteration in iterations:
        model, total = step(model, iteration)
        history.append(total)
        if len(history) > 1 and np.all(abs(total - history[-2]) < tolerance):
            return Fit(model, history, True)
    return Fit(model, history, False)


def run_each(models: Model, step: Step, n_steps: int, tolerance: float) -> tuple[Model, np.ndarray]:
    """Train a stack, whose models rest as they converge. Also return their log-likelihoods."""
    trained, reached = models.table.copy(), np.full(len(models), -np.inf)
    moving = np.arange(len(models))

    def step_the_moving(models: Model, iteration: int) -> tuple[Model, np.ndarray]:
        nonlocal moving
        if len(moving):
            models, totals = step(models, iteration)
            gaining = totals - reached[moving] >= tolerance
            reached[moving] = totals
            if not gaining.all():
                trained[moving[~gaining]] = models.table[~gaining]
                moving, models = moving[gaining], models[gaining]
        return models, reached.copy()

    last = run_em(models, step_the_moving, range(n_steps), tolerance).model
    trained[moving] = last.table
    return models.holding(trained), reached
