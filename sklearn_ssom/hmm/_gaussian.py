"""The hidden Markov model over frames of numbers."""

import dataclasses
import functools
import operator
from numbers import Real
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import atomic
from .._input.recordings import Recordings
from .._input.rows import Given, read_recordings
from .._input.spikes import without_spikes
from .._input.states import read_states
from .._input.weights import read_weights, weigh
from .._kernels import simd
from .._parameters import AUTO, NONE, Rule, integer, number, one_of
from . import _engine
from ._attributes import GaussianAttributes
from ._base import HMM_RULES, BaseHMM
from ._chain import checked_moves, split
from ._fitting import Recipe
from ._model import Model
from .emissions.gaussian import COVARIANCE_TYPE, Gaussian
from .emissions.units import Units

# The letters by which hmmlearn names the parameters.
ATTRIBUTES = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "covars_"}
LETTERS = Rule('letters from "stmc"', lambda v: isinstance(v, str) and set(v) <= set(ATTRIBUTES))
TOLERANCE_PER_STEP = 1e-6


class GaussianHMM(GaussianAttributes, BaseHMM):
    """A hidden Markov model of numeric recordings.

    A 1-D or 2-D array, a Series or a DataFrame is one recording with a row for each step, and gets
    an answer for each row. A list or a 3-D array is several recordings. NaN marks a gap.

    Parameters
    ----------
    n_states : int or "auto", default=4
        Number of states, at most 256. "auto" tries 1 to 32 and keeps the best by BIC.
    covariance_type : {"full", "diag", "tied", "spherical"}, default="full"
    order : int or "auto", default=0
        Each state's mean follows linearly from this many earlier frames. "auto" takes the order,
        up to 8, that best predicts held-out steps.
    final_state, topology, n_iter, n_init, transition_prior, warm_start
        As in :class:`DiscreteHMM`.
    tol : float or "auto", default="auto"
        Stop once an iteration gains less than this in total log-likelihood, as in hmmlearn.
        "auto" is 1e-6 for each step.
    emission_prior : float, default=1
        Each state's covariance starts from this many frames of the data's step-to-step noise.
    n_jobs, random_state, verbose
        As in :class:`DiscreteHMM`.
    n_components : int, default=None
        hmmlearn's name for ``n_states``, which it replaces.
    algorithm : {"viterbi", "posterior", "map"}, default="viterbi"
        How ``predict`` decodes. "map" is hmmlearn's name for "posterior".
    params, init_params : str, default="stmc"
        Which of the starts, transitions, means and covariances are learnt, and which get fresh
        starting values. The others start from the attributes that you have set.
    min_covar : float, default=0
        A least variance, in the data's units, besides the floor that follows their scale.
    implementation : {"scaling", "log"}, default="scaling"
        Taken for hmmlearn's sake; the arithmetic is chosen for each model and never underflows.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_states,)
    transmat_ : ndarray of shape (n_states, n_states)
    endprob_ : ndarray of shape (n_states,) or None
    means_ : ndarray of shape (n_states, n_channels)
        The mean of each state's frames.
    covars_ : ndarray of shape (n_states, n_channels, n_channels)
        With an order, of what the earlier frames leave unexplained.
    coefs_ : ndarray of shape (n_states, order, n_channels, n_channels)
    intercepts_ : ndarray of shape (n_states, n_channels)
        With an order, frame t in state s has the mean ``intercepts_[s]`` plus the sum of
        ``coefs_[s, k] @ x[t - 1 - k]``.
    n_states_, order_, n_iter_ : int
    n_spikes_ : int
        Rare, brief values far outside their channel's range, which ``fit`` took for gaps.
    converged_ : bool
    history_ : ndarray of shape (n_iterations,)
        Training log-likelihood before each iteration.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ssom import GaussianHMM
    >>> returns = np.random.default_rng(0).normal(0, np.repeat([0.01, 0.05, 0.01], 200))
    >>> GaussianHMM(2, random_state=0).fit(returns).predict(returns)[[100, 300, 500]].tolist()
    [0, 1, 0]
    """

    _rules: ClassVar = HMM_RULES | {
        "covariance_type": COVARIANCE_TYPE,
        "tol": AUTO | Rule("a number", lambda value: isinstance(value, Real) and value == value),
        "n_components": NONE | integer(1, simd.MAX_STATES),
        "algorithm": one_of("viterbi", "posterior", "map"),
        "params": LETTERS,
        "init_params": LETTERS,
        "min_covar": number(0),
        "implementation": one_of("scaling", "log"),
    }

    def __init__(
        self,
        n_states: int | str = 4,
        covariance_type: str = "full",
        *,
        order: int | str = 0,
        final_state: bool = False,
        topology: Any = "ergodic",
        n_iter: int = 200,
        tol: float | str = "auto",
        n_init: int = 8,
        transition_prior: float = 0.01,
        emission_prior: float = 1.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        n_components: int | None = None,
        algorithm: str = "viterbi",
        params: str = "stmc",
        init_params: str = "stmc",
        min_covar: float = 0.0,
        implementation: str = "scaling",
    ) -> None:
        self.n_states = n_states
        self.covariance_type = covariance_type
        self.order = order
        self.final_state = final_state
        self.topology = topology
        self.n_iter = n_iter
        self.tol = tol
        self.n_init = n_init
        self.transition_prior = transition_prior
        self.emission_prior = emission_prior
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.n_components = n_components
        self.algorithm = algorithm
        self.params = params
        self.init_params = init_params
        self.min_covar = min_covar
        self.implementation = implementation

    @property
    def n_components(self) -> Any:
        """The number of states that is asked for, by either name."""
        given = vars(self)["n_components"]
        return self.n_states if given is None else given

    @n_components.setter
    def n_components(self, value: int | None) -> None:
        self.__dict__["n_components"] = value

    @property
    def n_features(self) -> int:
        """hmmlearn's name for ``n_features_in_``."""
        return self.n_features_in_

    @n_features.setter
    def n_features(self, value: int) -> None:
        self.n_features_in_ = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, as they were given."""
        return super().get_params(deep) | {"n_components": vars(self)["n_components"]}

    @classmethod
    def from_parameters(
        cls, startprob: Any, transmat: Any, means: Any, covars: Any, endprob: Any = None
    ) -> Self:
        """Return a ready model with these parameters.

        ``means`` has a row for each state. ``covars`` has a matrix, a row of variances, or one
        variance for each, which sets ``covariance_type``.
        """
        chain = checked_moves(startprob, transmat, endprob)
        kind = {1: "spherical", 2: "diag"}.get(np.ndim(covars), "full")
        model = cls(len(chain[0]), kind, final_state=endprob is not None)
        model._check_parameters()
        model.startprob_, model.transmat_, model.endprob_ = chain
        model.means_ = np.array(means, dtype=float)[:, None] if np.ndim(means) == 1 else means
        model.covars_ = covars
        model.means_, model.covars_ = map(np.array, model._means_and_covariances())
        model.order_, model.n_features_in_ = 0, model.means_.shape[1]
        return model

    @property
    def _resumes(self) -> bool:
        return self.warm_start or set(self.init_params) != set(ATTRIBUTES)

    @atomic
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        states: Any = None,
        lengths: Any = None,
    ) -> Self:
        """Learn the parameters by Baum-Welch. A recording's weight acts as a number of copies.

        ``states`` gives the state of each step, or -1. ``lengths`` cuts one table into several
        recordings; as in hmmlearn, it may also come second.
        """
        given = read_recordings(self, X, _lengths(X, y, lengths), reset=True)
        states, n_states = given.cut_like_the_steps(states), self.n_components
        fresh = "" if self.warm_start else self.init_params
        kept = [n for k, n in ATTRIBUTES.items() if k not in fresh and hasattr(self, n)]
        samples = self._despiked(weigh(given.recordings, sample_weight), states, kept)
        units = Units.survey(samples, self.covariance_type == "spherical")
        floor = np.maximum(units.floor, self.min_covar / units.scale**2)
        units = dataclasses.replace(units, floor=floor)
        family = functools.partial(Gaussian, units, self.covariance_type, self.emission_prior)
        per_step = TOLERANCE_PER_STEP * (samples.weights @ samples.n_known)
        tolerance = per_step if isinstance(self.tol, str) else self.tol
        recipe = self._recipe(lambda _, order: family(order), tolerance)

        if kept or set(self.params) != set(ATTRIBUTES):
            if len(kept) < len(ATTRIBUTES):
                self._complete(kept, recipe, samples, n_states)
            own = family(getattr(self, "order_", 0))
            start = self._in_units_of(own)
            hold = functools.partial(_hold, set(ATTRIBUTES) - set(self.params), own)
            fit = self._fit_onward(recipe, start, samples, states, hold)
        else:
            fit = self._fit_afresh(recipe, samples, n_states, states)
            if states is None and isinstance(self.topology, str) and self.topology == "ergodic":
                fit = fit._replace(model=in_stable_order(fit.model))
        self._keep(fit)
        return self

    def _despiked(self, recordings: Recordings, states: Any, kept: list[str]) -> Recordings:
        """A value is no spike if its state is known, or the user has set a mean near it."""
        is_vouched = np.zeros(recordings.n_steps, dtype=bool)
        if states is not None:
            is_vouched = read_states(states, recordings, simd.MAX_STATES) >= 0
        samples = without_spikes(recordings, is_vouched)
        if samples is not recordings and "means_" in kept:
            low, high = np.min(self.means_, axis=0), np.max(self.means_, axis=0)
            is_vouched |= (abs(2 * recordings.frames - low - high) < 2 * (high - low)).all(axis=1)
            samples = without_spikes(recordings, is_vouched)
        self.n_spikes_ = 0
        if samples is not recordings:
            self.n_spikes_ = int(np.isnan(samples.frames).sum() - np.isnan(recordings.frames).sum())
        return samples

    def _complete(
        self, kept: list[str], recipe: Recipe, samples: Recordings, n_states: Any
    ) -> None:
        """Give starting values to the attributes that are not kept."""
        if isinstance(n_states, str) or isinstance(self.order, str):
            raise ValueError('With params or init_params, n_states and order cannot be "auto".')
        given = {name: getattr(self, name) for name in kept}
        trainer = recipe.trainer(recipe.make_family(samples, self.order), n_states)
        # A search would number its states without regard to what is given.
        self.parameters_ = dataclasses.replace(recipe, n_init=1).start(trainer, samples)
        if "means_" in given:
            self.covars_[...] = self.covars_.mean(axis=0)
            self.transmat_[...] = self.transmat_.sum(axis=1, keepdims=True) / n_states
            self.startprob_[...] = 1 / n_states
        self.__dict__.update(given)

    def _read(self, X: Any, lengths: Any) -> Given:
        check_is_fitted(self, list(ATTRIBUTES.values()))
        return read_recordings(self, X, lengths, reset=False)

    def score_samples(self, X: Any, lengths: Any = None) -> np.ndarray:
        """Return each recording's log-likelihood."""
        return self._log_likelihoods(self._read(X, lengths).recordings)

    def _fair_log_likelihoods(self, X: Any, lengths: Any) -> tuple[np.ndarray, Recordings]:
        """If ``fit`` left out spikes, so does this: one of them would decide between models."""
        recordings = self._read(X, lengths).recordings
        recordings = without_spikes(recordings) if getattr(self, "n_spikes_", 0) else recordings
        return self._log_likelihoods(recordings), recordings

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, lengths: Any = None) -> float:
        """Return the total log-likelihood, as hmmlearn does, with each recording's weighted.

        If ``fit`` left out spikes, so do ``score``, ``aic`` and ``bic``.
        """
        totals = self._fair_log_likelihoods(X, _lengths(X, y, lengths))[0]
        weights = 1.0 if sample_weight is None else read_weights(sample_weight, len(totals))
        return float((weights * totals).sum())

    def decode(self, X: Any, lengths: Any = None, algorithm: str | None = None) -> tuple[Any, Any]:
        """Return a log-probability and a path: for one table, or else for each recording.

        "viterbi" gives the likeliest path, and its probability jointly with the recording.
        "posterior" gives the likeliest state at each step, and the recording's log-likelihood.
        """
        if isinstance(lengths, str):  # called as DiscreteHMM.decode is
            lengths, algorithm = None, lengths
        given = self._read(X, lengths)
        totals, states = self._decode(given.recordings, algorithm or self.algorithm)
        return float(totals.sum()) if given.is_one_table else totals, given.answer(states)

    def predict(self, X: Any, lengths: Any = None) -> Any:
        """Return the state at each step: a Series for pandas input, and a list for a list."""
        return self.decode(X, lengths)[1]

    def predict_proba(self, X: Any, lengths: Any = None) -> Any:
        """Return the probability of each state at each step, in the form of ``predict``."""
        given = self._read(X, lengths)
        return given.answer(self._infer(_engine.posteriors, given.recordings)[1])

    def transform(self, X: Any) -> np.ndarray:
        """Return the share of each state in each row of one table, or in each of several."""
        given = self._read(X, None)
        job = _engine.posteriors if given.is_one_table else _engine.occupancy
        return self._infer(job, given.recordings)[1]

    def predict_next(self, X: Any, lengths: Any = None) -> np.ndarray:
        """Return the expected frame after each recording, as (n_recordings, n_channels)."""
        recordings, model = self._read(X, lengths).recordings, self.parameters_
        states = self._infer(_engine.next_states, recordings)[1]
        states /= np.maximum(states.sum(axis=1, keepdims=True), 1e-300)
        return model.family.predict(model.emissions, recordings, states)

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Return Akaike's information criterion on ``X``; lower is better."""
        return self._penalized(self._fair_log_likelihoods(X, lengths)[0], 2.0)

    def bic(self, X: Any, lengths: Any = None) -> float:
        """Return the Bayesian information criterion, with each observed frame as a data point."""
        totals, recordings = self._fair_log_likelihoods(X, lengths)
        return self._penalized(totals, np.log(max(recordings.n_known.sum(), 1)))

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[Any, Any]:
        """Return random frames and their states.

        With ``length`` or a final state, these are lists for ``n_samples`` recordings. Otherwise,
        as in hmmlearn, they are one recording of ``n_samples`` steps.
        """
        if length is not None or getattr(self, "endprob_", None) is not None:
            return self._draw(n_samples, length, random_state)
        integer(0).check("n_samples", n_samples)
        (frames,), (path,) = self._draw(1, n_samples, random_state)
        return frames, path

    def get_stationary_distribution(self) -> np.ndarray:
        """Return the share of time that the process spends in each state in the long run."""
        model = self.parameters_
        moves = model.transitions + np.outer(model.end * model.final_state, model.start)
        lazy = (moves + np.eye(len(moves))) / 2  # so that a cycle settles too
        for _ in range(60):
            lazy = lazy @ lazy
            lazy /= lazy.sum(axis=1, keepdims=True)
        return model.start @ lazy

    @property
    def monitor_(self) -> SimpleNamespace:
        """``converged_``, ``n_iter_`` and ``history_``, where hmmlearn keeps them."""
        history = self.history_.tolist()
        return SimpleNamespace(converged=self.converged_, iter=self.n_iter_, history=history)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags


def gaussian_hmm_of(model: Model) -> GaussianHMM:
    """A ready estimator around a model that another has fitted."""
    family: Any = model.family
    settings = {"order": family.order, "final_state": model.final_state}
    hmm = GaussianHMM(model.n_states, family.covariance_type, **settings)
    hmm.parameters_, hmm.n_features_in_ = in_stable_order(model), family.n_channels
    return hmm


def in_stable_order(model: Model) -> Model:
    """Number the states by the first channel whose means part them, or else from calm to wild."""
    _, covariances, means = model.family.unpack(model.emissions)  # type: ignore[attr-defined]
    deviations = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
    parting = np.flatnonzero(np.ptp(means, axis=0) > deviations.mean(axis=0))
    keys = means[:, parting[0]] if len(parting) else np.log(deviations).sum(axis=1)
    return model.renumbered(np.argsort(keys, kind="stable"))


def _lengths(X: Any, y: Any, lengths: Any) -> Any:
    """hmmlearn takes lengths where scikit-learn passes a target, which has an item for each row."""
    n_items = X.shape[0] if hasattr(X, "shape") else operator.length_hint(X, -1)
    is_target = np.asarray(y).ndim != 1 or n_items in (-1, len(np.asarray(y)))
    return lengths if is_target else y


def _hold(letters: set[str], family: Gaussian, old: Model, new: Model) -> Model:
    """Put back the parameters that are not to be learnt."""
    if not letters:
        return new
    before, after = split(old.table), split(new.table)
    if "s" in letters:
        after.start[...] = before.start
    if "t" in letters:
        after.transitions[...], after.end[...] = before.transitions, before.end
    was, now = family.unpack(before.emissions), family.unpack(after.emissions)
    if "m" in letters:
        shifts = now.weights[..., 0] - was.weights[..., 0]
        covariances = family.shaped(now.covariances + shifts[:, :, None] * shifts[:, None])
        now = was._replace(covariances=covariances)
    if "c" in letters:
        now = now._replace(covariances=was.covariances)
    after.emissions[...] = now.table()
    return new
