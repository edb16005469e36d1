"""SOINN-DP: templates whose states are densities, matched by dynamic programming."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.multiclass import unique_labels

from .._base import atomic, make_generator
from .._input.series import CHANNEL_AXIS, PackedSeries
from .._parameters import AUTO, BOOLEAN, NONE, POSITIVE, Rule, integer, number, one_of
from .._work import one_blas_thread, require_memory
from ._building import TemplateBuilder
from ._calibration import folds, sharpness_for
from ._classifier import SeriesClassifier, series_spreads
from ._encoding import FrameEncoder, frame_steps
from ._memory import Memory, joined, thinned
from ._patterns import N_SHARES
from ._scoring import Correction, TemplateModel, joint_scores
from ._template import Matcher, Template
from ._wild import without_wild_values
from .alignment import BAND, Alignment, check_lengths

MISMATCH_COST = 8.0  # for each feature, as the default max_cost


class SOINNDPClassifier(SeriesClassifier):
    """Classify series by warping them onto a few templates whose states are densities.

    Each class has at most ``max_templates`` templates, so prediction costs the same however many
    series were learnt. A state blends a Gaussian with the clusters that a SOINN finds among the
    frames aligned to it [1]_. Series may be multivariate, of unequal lengths, and have gaps.

    Parameters
    ----------
    alpha : float, default=0.45
        The weight of the SOINN clusters in a state's log density. Zero grows no networks, which
        is faster and about as accurate.
    segment_length : int or "auto", default=1
        The number of consecutive states whose frames each state learns from (L in [1]_).
        ``"auto"`` is the published rule: six times the features over the template's series.
    max_templates : int, default=9
        The most templates in a class: one for all its series, and the rest for groups of them.
    max_states : int or None, default=64
        If the median length is greater, runs of frames are averaged to bring it down to this.
        None gives every frame a state, as published, in time quadratic in the length.
    max_candidates : int or None, default=64
        The size of the sample of each class from which medoids are chosen. None takes the whole
        class, in quadratic time.
    n_refinements : int, default=2
        How often the series are aligned again, to the mean of the previous alignment.
    context : tuple of float, default=(0.015, 0.05, 0.15)
        Each frame also holds its changes to the frames this far ahead and behind, as shares of
        the median length.
    steps : {"symmetric", "asymmetric"}, default="symmetric"
        The recursion that scores a series: equation 15 of [1]_, or equation 17, in which each
        frame counts once and each state learns the chances of three steps. That ignores ``band``
        and ``step_penalty``.
    band : float or None, default=0.15
        How far a path may leave the diagonal, as a share of the length. Zero is the diagonal.
    step_penalty : float, default=0.3
        The cost, for each feature, of a step that is not diagonal.
    shrinkage : float or None, default=0.1
        The least weight that the covariance shared by all states has in each state's own; small
        templates get more. None also turns off whitening and the widening of clusters.
    max_cost : float or None, default=8.0
        The cap, for each feature, on the cost of one frame. Costs above half of it only approach
        it. It limits the harm of outliers.
    despike : bool, default=True
        Whether a one-frame peak far taller than any in training is replaced by its nearer
        neighbour's value, and a value outside ``value_range_`` by the median of five.
    correction : float, default=0.35
        The weight, for each feature, of a ridge classifier on the costs of each eighth of
        every template. With zero, a class's score is that of its best template alone, and
        ``pattern_weight`` is unused.
    pattern_weight : float, default=1.0
        The weight, for each feature, of a ridge classifier on how often short random patterns
        occur. It sees texture, and events that may come at any time.
    global_density : {"frames", "nodes"}, default="frames"
        Whether a state's Gaussian is fitted to its frames or, as published, to its SOINN nodes.
    max_kept : int, default=100
        The most series of each class that ``partial_fit`` keeps in the model, to learn from
        again. ``fit`` keeps none.
    channel_axis : {1, 2, -2, -1} or None, default=None
        The axis of ``X`` that holds the channels, counting the samples as axis 0, in a list too.
        None means the last, and refuses training data with more channels than timesteps.
    random_state : int, RandomState or None, default=None
        Draws the medoid candidates, the networks' inputs, the patterns and the calibration folds.
    n_jobs : int or None, default=None
        The number of classes fitted, or batches of series scored, at once.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    templates_ : list of Template
        The templates, sorted by class. The first of each class describes all its series.
    coef_, intercept_ : ndarray of shape (n_classes, 8 * n_templates) and (n_classes,)
        The correction, a linear function of those costs less their means over the templates.
        ``partial_fit`` after ``fit`` leaves it as it was, for the earlier classes and templates.
    stride_ : int
        The number of timesteps that are averaged into one frame.
    context_steps_ : ndarray
        ``context`` in timesteps.
    length_range_ : ndarray of shape (2,)
        The least and greatest training length. Outside it, the steps scale with a series' length.
    spike_heights_ : ndarray of shape (n_channels,)
        The height above which ``despike`` removes a peak.
    value_range_ : ndarray of shape (2, n_channels)
        The range of the training values, widened by a standard deviation on each side.
    offset_, scale_, whitener_ : ndarray
        The channels' means, the features' deviations, and the matrix that then whitens them.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_channels_ : int
        The number of channels.
    channel_names_in_ : ndarray of shape (n_channels,)
        Their names, if the series were DataFrames with several named columns.
    n_features_in_ : int
        The number of timesteps, if ``X`` was 2-D.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if ``X`` had any.

    References
    ----------
    .. [1] S. Okada and O. Hasegawa, "Learning and Recognition of Time-Series Data Based on
       Self-Organizing Incremental Neural Network", IEICE Transactions J91-D(4), 2008.

    Examples
    --------
    >>> X = [[0, 1, 2, 3], [0, 0, 1, 2, 3], [3, 2, 1, 0], [3, 2, 0]]
    >>> model = SOINNDPClassifier(random_state=0).fit(X, ["up", "up", "down", "down"])
    >>> model.predict([[0, 1, 1, 2, 2, 3]]).tolist()
    ['up']
    """

    templates_: list[Template]
    spike_heights_: np.ndarray
    value_range_: np.ndarray
    _memory_: Memory | None
    _n_seen_: int
    # After fit and then partial_fit: the model of each, in the features that fit chose.
    _parts_: list["SOINNDPClassifier"]
    _rules: ClassVar[dict[str, Rule]] = {
        "alpha": number(0, 1),
        "segment_length": AUTO | integer(1),
        "max_templates": integer(1),
        "max_states": NONE | integer(1),
        "max_candidates": NONE | integer(1),
        "n_refinements": integer(0),
        "context": Rule(
            "a tuple of numbers from 0 to 1",
            lambda value: isinstance(value, tuple | list) and all(map(number(0, 1).accepts, value)),
        ),
        "steps": one_of("symmetric", "asymmetric"),
        "band": BAND,
        "step_penalty": number(0, 1e6),
        "shrinkage": NONE | number(0, 1),
        "max_cost": NONE | POSITIVE,
        "despike": BOOLEAN,
        "correction": number(0, 1e6),
        "pattern_weight": number(0, 1e6),
        "global_density": one_of("frames", "nodes"),
        "max_kept": integer(1),
        "channel_axis": CHANNEL_AXIS,
    }

    def __init__(
        self,
        alpha: float = 0.45,
        *,
        segment_length: int | str = 1,
        max_templates: int = 9,
        max_states: int | None = 64,
        max_candidates: int | None = 64,
        n_refinements: int = 2,
        context: Sequence[float] = (0.015, 0.05, 0.15),
        steps: str = "symmetric",
        band: float | None = 0.15,
        step_penalty: float = 0.3,
        shrinkage: float | None = 0.1,
        max_cost: float | None = 8.0,
        despike: bool = True,
        correction: float = 0.35,
        pattern_weight: float = 1.0,
        global_density: str = "frames",
        max_kept: int = 100,
        channel_axis: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.segment_length = segment_length
        self.max_templates = max_templates
        self.max_states = max_states
        self.max_candidates = max_candidates
        self.n_refinements = n_refinements
        self.context = context
        self.steps = steps
        self.band = band
        self.step_penalty = step_penalty
        self.shrinkage = shrinkage
        self.max_cost = max_cost
        self.despike = despike
        self.correction = correction
        self.pattern_weight = pattern_weight
        self.global_density = global_density
        self.max_kept = max_kept
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from more series, of known classes or new ones.

        The model keeps up to ``max_kept`` of these series for each class, and learns from them
        again with every batch. What ``fit`` learnt stays as it is, beside them.

        Parameters
        ----------
        X : array-like or list of arrays
            Series, in any form that ``fit`` takes.
        y : array-like of shape (n_samples,)
            The class of each series.
        classes : None
            Ignored. A class enters ``classes_`` with its first series.

        Returns
        -------
        self
        """
        is_fitted = hasattr(self, "templates_")
        series, y = self._read_labelled(X, y, self.n_channels_ if is_fitted else None)
        places = np.arange(len(y)) + (self._n_seen_ if is_fitted else 0)
        memory = series.frames, series.lengths, y, places
        if is_fitted:
            unique_labels(self.classes_, y)  # refuses a mix of strings and numbers
            if self._memory_ is None:
                self._parts_ = [copy.copy(self)]
            else:
                memory = joined(self._memory_, memory)
        frames, lengths, y, places = memory
        if is_fitted and self._parts_:
            self._extend(self._parts_[0], PackedSeries(frames, lengths), y, places)
        else:
            self._learn(PackedSeries(frames, lengths), y)
            self.templates_ = _renumbered(self.templates_, places)
        self._memory_ = thinned(memory, self.max_kept)
        self._n_seen_ = int(places[-1]) + 1
        return self

    def _learn(self, series: PackedSeries, y: np.ndarray) -> None:
        self._memory_, self._parts_, self._n_seen_ = None, [], len(y)
        super()._learn(series, y)

    def _extend(
        self, earlier: "SOINNDPClassifier", series: PackedSeries, y: np.ndarray, places: np.ndarray
    ) -> None:
        """Model the series beside a model whose own are gone, so that their costs compare."""
        later: SOINNDPClassifier = copy.copy(earlier).set_params(**self.get_params())
        later.classes_, classes = np.unique(y, return_inverse=True)
        series, rng = without_wild_values(series, classes), make_generator(self.random_state)
        check_lengths(series)
        encoder = later._model().encoder.passing(series)
        with one_blas_thread:
            later._keep(self._train(series, classes, rng, self.verbose, encoder))
        later.templates_ = _renumbered(later.templates_, places)
        self._parts_ = [earlier, later]
        self.spike_heights_, self.value_range_ = later.spike_heights_, later.value_range_
        self._least_spreads_ = np.vstack([self._least_spreads_, series_spreads(series)]).min(axis=0)
        self.classes_ = np.union1d(earlier.classes_, later.classes_)
        templates = [
            replace(
                one, class_index=int(self.classes_.searchsorted(part.classes_[one.class_index]))
            )
            for part in self._parts_
            for one in part.templates_
        ]
        self.templates_ = sorted(templates, key=lambda one: one.class_index)

    def _fit(self, series: PackedSeries, classes: np.ndarray) -> None:
        check_lengths(series)
        rng = make_generator(self.random_state)
        self._keep(self._train(series, classes, rng, self.verbose))
        # A template flatters its own members, so confidence is judged on held-out series.
        scores, truths = [], []
        for training, held_out in folds(classes, rng):
            trial = self._train(series[training], classes[training], rng, verbose=0)
            scores.append(trial.scores(series[held_out]))
            truths.append(classes[held_out])
        self._sharpness_ = sharpness_for(np.vstack(scores), np.hstack(truths)) if scores else 1.0

    def _train(
        self,
        series: PackedSeries,
        classes: np.ndarray,
        rng: np.random.Generator,
        verbose: int,
        given: FrameEncoder | None = None,
    ) -> TemplateModel:
        """A model of the series, in features of their own or in those of a given encoder."""
        encoder = given or self._learn_encoder(series)
        matcher = self._matcher(encoder.n_features)
        builder = TemplateBuilder(
            matcher,
            self.segment_length,
            self.max_templates,
            self.max_candidates,
            self.n_refinements,
            self.steps,
            self.shrinkage,
            self.global_density,
            self.n_jobs,
            verbose,
        )
        encoder, templates = builder.build(encoder, series, classes, rng, given is None)
        model = TemplateModel(encoder, matcher, templates, Correction.none(templates), self.n_jobs)
        return model.corrected(series, classes, self.correction, self.pattern_weight, rng)

    def _learn_encoder(self, series: PackedSeries) -> FrameEncoder:
        steps, stride = frame_steps(series, self.context, self.max_states)
        n_features = self.n_channels_ * (1 + 2 * len(steps))
        n_templates = min(len(series), len(self.classes_) * self.max_templates)
        require_memory(
            (2 * n_templates + 40) * series.median_length // stride * n_features**2
            + 40 * len(series.frames) * n_features
            + 16 * len(series) * N_SHARES,
            f"A model with {n_features:,} features in each frame",
            "use fewer channels, context=(), or a smaller max_templates",
        )
        return FrameEncoder.learn(series, steps, stride, self.despike)

    def _matcher(self, n_features: int) -> Matcher:
        max_cost = math.inf if self.max_cost is None else self.max_cost * n_features
        return Matcher(self.band, self.step_penalty * n_features, self.alpha, max_cost)

    def _keep(self, model: TemplateModel) -> None:
        encoder, self.templates_ = model.encoder, model.templates
        self.context_steps_, self.stride_ = encoder.context_steps, encoder.stride
        self.length_range_, self.offset_ = encoder.length_range, encoder.offset
        self.scale_, self.whitener_ = encoder.scale, encoder.whitener
        self.spike_heights_, self.value_range_ = encoder.spike_heights, encoder.value_range
        self.coef_, self.intercept_, self._patterns_, self._pattern_coef_ = model.correction

    def _model(self) -> TemplateModel:
        """The fitted attributes as one value. If there are parts, only they can score."""
        steps = self.context_steps_, self.stride_, self.length_range_
        units = self.offset_, self.scale_, self.whitener_
        encoder = FrameEncoder(*steps, *units, self.despike, self.spike_heights_, self.value_range_)
        correction = Correction(self.coef_, self.intercept_, self._patterns_, self._pattern_coef_)
        matcher = self._matcher(encoder.n_features)
        return TemplateModel(encoder, matcher, self.templates_, correction, self.n_jobs)

    def _class_scores(self, series: PackedSeries) -> np.ndarray:
        if not self._parts_:
            return self._model().scores(series)
        models = map(SOINNDPClassifier._model, self._parts_)
        parts = [
            (replace(model, n_jobs=self.n_jobs), self.classes_.searchsorted(part.classes_))
            for model, part in zip(models, self._parts_, strict=True)
        ]
        return joint_scores(parts, series, len(self.classes_))

    def _mismatch_cost(self) -> float:
        return MISMATCH_COST * len(self.scale_)

    def transform(self, X: Any) -> np.ndarray:
        """Score each class: its best template's log density per step, plus the corrections.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._class_scores(self._read(X))

    def align(self, X: Any, y: Any = None) -> list[Alignment]:
        """Align each series to the best template of its class.

        Parameters
        ----------
        X : array-like or list of arrays
            Series, in any form that ``fit`` takes.
        y : array-like of shape (n_samples,), default=None
            The class whose templates each series may use. By default, the predicted class.

        Returns
        -------
        list of Alignment
            For each series, the ``path`` of (timestep, state) pairs, its ``cost``, and the
            ``template``'s index in ``templates_``.
        """
        series, model = self._read(X), self._model()
        costs = model.costs(series)
        if y is None:
            scores = self._class_scores(series) if self._parts_ else model.scores(series, costs)
            y = self.classes_[scores.argmax(axis=1)]
        y = np.asarray(y)
        if y.shape != (len(series),) or not np.isin(y, self.classes_).all():
            raise ValueError(f"y must hold one of classes_ for each of the {len(series)} series.")
        labels = self.classes_[[template.class_index for template in self.templates_]]
        costs = np.where(y[:, None] == labels, costs[:, :, -1], np.inf)
        return model.align(series, costs.argmin(axis=1))


def _renumbered(templates: list[Template], places: np.ndarray) -> list[Template]:
    """The templates, with each medoid given by its place in the stream."""
    return [replace(one, medoid=int(places[one.medoid])) for one in templates]
