"""What the estimators of one HMM share, whatever their states emit."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._input.layout import Samples
from .._input.states import read_states
from .._kernels import simd
from .._parameters import AUTO, Rule, integer, one_of
from . import _engine
from ._attributes import ChainAttributes
from ._em import EM_RULES, Fit
from ._fitting import Recipe
from ._model import Model
from ._sampling import draw_as_asked
from .emissions.family import Family
from .emissions.known_states import KnownStates, Labelled

ORDER = integer(0, 32) | AUTO

HMM_RULES = EM_RULES | {
    "n_states": integer(1, simd.MAX_STATES) | AUTO,
    "order": ORDER,
    "topology": one_of("ergodic", "left-to-right")
    | Rule("a square mask", lambda value: isinstance(value, list | tuple | np.ndarray)),
}


class BaseHMM(ChainAttributes, ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    parameters_: Model
    order: int | str
    final_state: bool
    n_jobs: int | None
    random_state: Any

    def _recipe(self, make_family: Callable[[Any, int], Family], tolerance: float) -> Recipe:
        names = [field.name for field in dataclasses.fields(Recipe)][2:]
        return Recipe(make_family, tolerance, **{name: getattr(self, name) for name in names})

    def _fit_afresh(self, recipe: Recipe, samples: Samples, n_states: Any, states: Any) -> Fit:
        if states is None:
            return recipe.fit(samples, n_states, self.order)
        limit = simd.MAX_STATES if n_states == "auto" else n_states
        labelled = Labelled.of(samples, read_states(states, samples.steps, limit))
        make_inner = recipe.make_family
        recipe = dataclasses.replace(
            recipe, make_family=lambda part, order: KnownStates(make_inner(part.observed, order))
        )
        if n_states == "auto" and labelled.states.min() >= 0:
            n_states = int(labelled.states.max()) + 1
        fit = recipe.fit(labelled, n_states, self.order, max(1, int(labelled.states.max()) + 1))
        return _unlabelled(fit)

    def _fit_onward(
        self, recipe: Recipe, model: Model, samples: Samples, states: Any, hold: Any = None
    ) -> Fit:
        if self.final_state != model.final_state:
            raise ValueError("final_state cannot change when fit goes on from a model.")
        if self.order not in ("auto", model.family.order):
            raise ValueError("order cannot change when fit goes on from a model.")
        if states is None:
            return recipe.resume(model, samples, hold)
        labelled = Labelled.of(samples, read_states(states, samples.steps, model.n_states))
        model = dataclasses.replace(model, family=KnownStates(model.family))
        return _unlabelled(recipe.resume(model, labelled, hold))

    def _keep(self, fit: Fit) -> None:
        self.parameters_ = fit.model
        self.history_, self.converged_ = np.array(fit.history), fit.converged
        self.n_iter_ = len(fit.history)
        fit.warn_unless_converged()

    @property
    def n_states_(self) -> int:
        return len(self.startprob_)

    @property
    def state_durations_(self) -> np.ndarray:
        """Mean number of steps for which each state lasts; infinite if it is never left."""
        with np.errstate(divide="ignore"):
            return 1 / (1 - np.diag(self.transmat_))

    @property
    def _n_features_out(self) -> int:
        return self.n_states_

    def _log_likelihoods(self, samples: Samples) -> np.ndarray:
        parts = _engine.map_chunks(_engine.log_likelihoods, self.parameters_, samples, self.n_jobs)
        return np.concatenate(list(parts))

    def _infer(self, job: Callable[..., Any], samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        """Run a job that reads states off samples, which must all be possible."""
        _engine.require_trellis(samples, self.n_states_)
        parts = list(_engine.map_chunks(job, self.parameters_, samples, self.n_jobs))
        totals, values = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        require_possible(totals)
        return totals, values

    def _decode(self, samples: Samples, algorithm: str) -> tuple[np.ndarray, np.ndarray]:
        one_of("viterbi", "posterior", "map").check("algorithm", algorithm)
        if algorithm == "viterbi":
            return self._infer(_engine.best_paths, samples)
        totals, probabilities = self._infer(_engine.posteriors, samples)
        return totals, probabilities.argmax(axis=1)

    def _penalized(self, log_likelihoods: np.ndarray, penalty: float) -> float:
        return float(penalty * self.parameters_.count_parameters() - 2 * log_likelihoods.sum())

    def _draw(self, n_samples: int, length: int | None, random_state: Any) -> tuple[Any, Any]:
        check_is_fitted(self)
        seed = self.random_state if random_state is None else random_state
        return draw_as_asked(self.parameters_, n_samples, length, seed)


def _unlabelled(fit: Fit) -> Fit:
    return fit._replace(model=dataclasses.replace(fit.model, family=fit.model.family.inner))


def require_possible(log_likelihoods: np.ndarray) -> None:
    if log_likelihoods.min() == -np.inf:
        raise ValueError(
            f"The model cannot produce X[{log_likelihoods.argmin()}], so it has no states to "
            "report; score_samples gives -inf for each such sample."
        )
