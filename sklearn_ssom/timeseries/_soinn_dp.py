"""SOINN-DP: templates whose states are densities, matched by dynamic programming."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.utils.multiclass import unique_labels

from .._base import atomic, make_generator
from .._input.series import CHANNEL_AXIS, PackedSeries
from .._kernels import networks
from .._parameters import AUTO, BOOLEAN, NONE, POSITIVE, Rule, integer, number, one_of
from .._work import one_blas_thread, progress, require_memory, run_tasks, weighted_chunks
from ._calibration import folds, sharpness_for
from ._classifier import SeriesClassifier, channel_spreads, series_spreads
from ._features import coarsened, refined_path, running_medians, with_context, without_strays
from ._groups import Group, find_groups
from ._memory import Memory, joined, thinned
from ._patterns import N_SHARES, draw_patterns, pattern_shares
from ._template import N_STAGES, Matcher, StateNetworks, Template, factorise
from ._wild import without_wild_values
from .alignment import BAND, Alignment, check_lengths

PRIOR_SERIES = 10  # the shared covariance counts as this many series
SHARED_VARIANCE_FLOOR = 3e-3
UNKNOWN_VARIANCE = 0.02
SPIKE_MARGIN = 2  # standard deviations above the tallest peak in training
MIN_CLUSTER_WIDTH = 0.7
MAX_STANDARD_SCORE = 1e6  # keeps costs finite in single precision
RIDGE_PENALTIES = np.geomspace(80, 8000, 5)  # high, since templates flatter their own members
PATTERN_PENALTY = 0.1 * N_SHARES
MISMATCH_COST = 8.0  # for each feature, as the default max_cost
MIN_SHARE_SPREAD = 1e-3
MIN_PARALLEL_FRAMES = 10_000
WORK_PER_TASK = 2e8  # frames times states times features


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
            self._renumber_medoids(places)
        self._memory_ = thinned(memory, self.max_kept)
        self._n_seen_ = int(places[-1]) + 1
        return self

    def _learn(self, series: PackedSeries, y: np.ndarray) -> None:
        self._memory_, self._parts_, self._n_seen_ = None, [], len(y)
        super()._learn(series, y)

    def _renumber_medoids(self, places: np.ndarray) -> None:
        self.templates_ = [replace(t, medoid=int(places[t.medoid])) for t in self.templates_]

    def _extend(
        self, earlier: "SOINNDPClassifier", series: PackedSeries, y: np.ndarray, places: np.ndarray
    ) -> None:
        """Model the series beside a model whose own are gone, so that their costs compare."""
        later = copy.copy(earlier).set_params(**self.get_params())
        later.classes_, classes = np.unique(y, return_inverse=True)
        series, rng = without_wild_values(series, classes), make_generator(self.random_state)
        check_lengths(series)
        later._fit_limits(series, earlier)
        with one_blas_thread:
            later._fit_classes(series, classes, rng, earlier.whitener_)
        later._renumber_medoids(places)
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
        self._fit_scores(series, classes, rng)
        # A template flatters its own members, so confidence is judged on held-out series.
        trial, scores, truths = copy.copy(self).set_params(verbose=0), [], []
        for training, held_out in folds(classes, rng):
            trial._fit_scores(series[training], classes[training], rng)
            scores.append(trial._class_scores(series[held_out]))
            truths.append(classes[held_out])
        self._sharpness_ = sharpness_for(np.vstack(scores), np.hstack(truths)) if scores else 1.0

    def _fit_scores(
        self, series: PackedSeries, classes: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._fit_features(series)
        self._fit_limits(series)
        self._fit_classes(series, classes, rng)

    def _fit_classes(
        self,
        series: PackedSeries,
        classes: np.ndarray,
        rng: np.random.Generator,
        whitener: np.ndarray | None = None,
    ) -> None:
        members = [np.flatnonzero(classes == index) for index in range(len(self.classes_))]
        rngs = rng.spawn(2 * len(members))
        n_jobs = self.n_jobs if len(series.frames) > MIN_PARALLEL_FRAMES else 1

        tasks = [(series[own], rng) for own, rng in zip(members, rngs[::2], strict=True)]
        found = run_tasks(self._align_class, tasks, n_jobs)
        groups, scatters = zip(*self._track(found, "Aligning"), strict=True)
        self.whitener_ = self._whitener(groups, scatters) if whitener is None else whitener

        builds = [
            (index, members[index], tasks[index][0], groups[index], rng)
            for index, rng in enumerate(rngs[1::2])
        ]
        built = self._track(run_tasks(self._build_class, builds, n_jobs), "Modelling")
        self.templates_ = [one for templates in built for one in templates]
        self._fit_corrections(series, classes, rng)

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
        return self._align(self._read(X), y)

    def _align(self, series: PackedSeries, y: Any) -> list[Alignment]:
        costs = self._template_costs(series)
        y = self.classes_[self._class_scores(series).argmax(axis=1)] if y is None else np.asarray(y)
        if y.shape != (len(series),) or not np.isin(y, self.classes_).all():
            raise ValueError(f"y must hold one of classes_ for each of the {len(series)} series.")
        labels = self.classes_[[template.class_index for template in self.templates_]]
        costs = np.where(y[:, None] == labels, costs[:, :, -1], np.inf)
        matcher, alignments = self._matcher(), []
        for index, best in enumerate(costs.argmin(axis=1).tolist()):
            whitened = self._whitened(series[index : index + 1])
            cost, path = matcher.match(whitened, self.templates_[best], trace=True)
            path = refined_path(path, self.stride_, series.lengths[index])
            alignments.append(Alignment(path, float(cost[0, -1]), best))
        return alignments

    def _track(self, results: Any, description: str) -> list[Any]:
        return [next(results) for _ in progress(self.classes_, description, self.verbose)]

    def _fit_features(self, series: PackedSeries) -> None:
        steps = sorted({max(1, round(share * series.median_length)) for share in self.context})
        self.context_steps_ = np.array(steps, np.int64)
        self.length_range_ = np.array([series.lengths.min(), series.lengths.max()])
        self.stride_ = math.ceil(series.median_length / (self.max_states or series.median_length))
        n_features = self.n_channels_ * (1 + 2 * len(steps))
        n_templates = min(len(series), len(self.classes_) * self.max_templates)
        require_memory(
            (2 * n_templates + 40) * series.median_length // self.stride_ * n_features**2
            + 40 * len(series.frames) * n_features
            + 16 * len(series) * N_SHARES,
            f"A model with {n_features:,} features in each frame",
            "use fewer channels, context=(), or a smaller max_templates",
        )
        self.offset_ = series.frames.mean(axis=0)
        spreads = channel_spreads(self._raw_features(series).frames)
        self.scale_ = np.where(spreads > 0, spreads, 1.0)

    def _fit_limits(self, series: PackedSeries, earlier: "SOINNDPClassifier | None" = None) -> None:
        """What ``despike`` lets pass: all that is in these series, or that ``earlier`` passes."""
        tallest = np.abs(series.frames - running_medians(series)).max(axis=0)
        spread = channel_spreads(series.frames)
        heights = tallest + SPIKE_MARGIN * spread
        ends = np.array([series.frames.min(0) - spread, series.frames.max(0) + spread])
        if earlier is not None:
            heights = np.maximum(heights, earlier.spike_heights_)
            ends = np.sort(np.vstack([ends, earlier.value_range_]), axis=0)[[0, -1]]
        self.spike_heights_, self.value_range_ = heights, ends

    def _stretches(self, series: PackedSeries) -> np.ndarray:
        """A series outside the range of training lengths is taken to be sampled at another rate."""
        return series.lengths / series.lengths.clip(*self.length_range_)

    def _raw_features(self, series: PackedSeries) -> PackedSeries:
        frames = with_context(series, self.context_steps_, self._stretches(series), self.offset_)
        return coarsened(PackedSeries(frames, series.lengths), self.stride_)

    def _features(self, series: PackedSeries) -> PackedSeries:
        features, limits = self._raw_features(series), MAX_STANDARD_SCORE * self.scale_
        return PackedSeries(features.frames.clip(-limits, limits) / self.scale_, features.lengths)

    def _despiked(self, series: PackedSeries) -> PackedSeries:
        if not self.despike:
            return series
        series = without_strays(series, *self.value_range_)
        medians = running_medians(series)
        is_spike = np.abs(series.frames - medians) > self.spike_heights_
        return PackedSeries(np.where(is_spike, medians, series.frames), series.lengths)

    def _standardised(self, series: PackedSeries) -> PackedSeries:
        values, scale = (
            self._despiked(series).frames - self.offset_,
            self.scale_[: self.n_channels_],
        )
        limits = MAX_STANDARD_SCORE * scale
        return PackedSeries(values.clip(-limits, limits) / scale, series.lengths)

    def _whitened(self, series: PackedSeries) -> PackedSeries:
        features = self._features(self._despiked(series))
        frames = features.frames @ self.whitener_.T
        return PackedSeries(frames.astype(np.float32), features.lengths)

    def _pools(self, group: Group) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.segment_length, str):
            return group.pools(math.ceil(6 * len(self.scale_) / group.n_series))
        return group.pools(self.segment_length)

    def _align_class(
        self, task: tuple[PackedSeries, np.random.Generator]
    ) -> tuple[list[Group], np.ndarray]:
        """A class's groups, and the sum over them of size times mean covariance."""
        series, rng = task
        features = self._features(series)
        packed = PackedSeries(features.frames.astype(np.float32), features.lengths)
        groups = find_groups(
            packed, self.max_templates, self.max_candidates, self.band, self.n_refinements, rng
        )
        scatter = np.zeros((len(self.scale_),) * 2)
        for group in groups:
            covariances = networks.pool_moments(features.frames, group.rows, *self._pools(group))[1]
            scatter += group.n_series * covariances.mean(axis=0)
        return groups, scatter

    def _whitener(
        self, groups: Sequence[list[Group]], scatters: Sequence[np.ndarray]
    ) -> np.ndarray:
        """The matrix that makes the covariance shared by all states the identity."""
        identity = np.eye(len(self.scale_))
        if self.shrinkage is None:
            return identity
        shared = sum(scatters) / sum(group.n_series for own in groups for group in own)
        # With about one series in each class, nothing shows how much a class varies.
        n_repeats = sum(own[0].n_series - 1 for own in groups)
        floor = SHARED_VARIANCE_FLOOR + UNKNOWN_VARIANCE / (1 + n_repeats) ** 2
        return np.linalg.inv(np.linalg.cholesky(shared + floor * identity))

    def _build_class(
        self, task: tuple[int, np.ndarray, PackedSeries, list[Group], np.random.Generator]
    ) -> list[Template]:
        class_index, members, series, groups, rng = task
        frames = self._features(series).frames @ self.whitener_.T
        values = coarsened(series, self.stride_).frames - self.offset_
        templates = []
        for group in groups:
            mean, covariance = networks.pool_moments(values, group.rows, *group.pools(1))
            spread = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
            summary = int(members[group.medoid]), group.n_series, mean + self.offset_, spread
            templates.append(Template(class_index, *summary, *self._densities(frames, group, rng)))
            if self.steps == "asymmetric":
                own = self._whitened(series[group.members])
                templates[-1] = self._matcher().with_step_costs(own, templates[-1])
        return templates

    def _densities(
        self, frames: np.ndarray, group: Group, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The means, factors, constants, clusters and cluster bounds of a template."""
        pools = self._pools(group)
        clusters, bounds = np.empty((0, 0), np.float32), np.empty(0, np.int64)
        if self.alpha > 0 or self.global_density == "nodes":
            grown = StateNetworks.grow(frames, group.rows, *pools, rng)
            clusters, bounds = grown.mixtures(None if self.shrinkage is None else MIN_CLUSTER_WIDTH)
        if self.global_density == "nodes":
            means, covariances = grown.moments()
        else:
            means, covariances = networks.pool_moments(frames, group.rows, *pools)
        if self.shrinkage is not None:
            trust = (1 - self.shrinkage) * group.n_series / (group.n_series + PRIOR_SERIES)
            covariances = trust * covariances + (1 - trust) * np.eye(frames.shape[1])
        return means.astype(np.float32), *factorise(covariances), clusters, bounds

    def _fit_corrections(
        self, series: PackedSeries, classes: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Learn what the costs of all templates, and the patterns, say about the class."""
        n_classes, n_features = len(self.classes_), len(self.scale_)
        self.coef_ = np.zeros((n_classes, len(self.templates_) * N_STAGES))
        self.intercept_ = np.zeros(n_classes)
        self._patterns_: Any = None
        self._pattern_coef_ = np.empty((n_classes, 0))
        if self.correction == 0 or n_classes == 1:
            return
        targets = np.where(classes[:, None] == np.arange(n_classes), 1.0, -1.0)
        balance = len(classes) / n_classes / np.bincount(classes)[classes]
        costs = _stage_costs(self._template_costs(series))
        ridge = RidgeCV(RIDGE_PENALTIES).fit(costs, targets, balance)
        weight = self.correction * n_features
        self.coef_, self.intercept_ = weight * ridge.coef_, weight * ridge.intercept_
        if self.pattern_weight > 0:
            self._patterns_ = draw_patterns(self._standardised(series), rng)
            shares = self._pattern_shares(series)
            spreads = shares.std(axis=0) + MIN_SHARE_SPREAD
            ridge = Ridge(PATTERN_PENALTY).fit(shares / spreads, targets, balance)
            weight = self.pattern_weight * n_features
            self._pattern_coef_ = weight * ridge.coef_ / spreads
            self.intercept_ += weight * ridge.intercept_

    def _matcher(self) -> Matcher:
        n_features = len(self.scale_)
        max_cost = math.inf if self.max_cost is None else self.max_cost * n_features
        return Matcher(self.band, self.step_penalty * n_features, self.alpha, max_cost)

    def _template_costs(self, series: PackedSeries) -> np.ndarray:
        """(n_series, n_templates, N_STAGES); the last stage is the whole template."""
        check_lengths(series)
        size = sum(template.means.size for template in self.templates_) // self.stride_
        return self._in_chunks(self._chunk_costs, series, size)

    def _pattern_shares(self, series: PackedSeries) -> np.ndarray:
        return self._in_chunks(self._chunk_shares, series, N_SHARES)

    def _in_chunks(self, task: Any, series: PackedSeries, work_per_frame: int) -> np.ndarray:
        chunks = weighted_chunks(series.lengths * work_per_frame, WORK_PER_TASK)
        results = run_tasks(task, [series[chunk] for chunk in chunks], self.n_jobs)
        return np.concatenate(list(results))

    def _chunk_shares(self, series: PackedSeries) -> np.ndarray:
        return pattern_shares(self._standardised(series), self._patterns_, self._stretches(series))

    def _chunk_costs(self, series: PackedSeries) -> np.ndarray:
        match = partial(self._matcher().match, self._whitened(series))
        return np.stack([match(template)[0] for template in self.templates_], axis=1)

    def _class_scores(self, series: PackedSeries) -> np.ndarray:
        if not self._parts_:
            return np.add(*self._matches_and_corrections(series))
        best = np.full((len(series), len(self.classes_)), -np.inf)
        totals, sizes = np.zeros_like(best), np.zeros(len(self.classes_))
        for part in self._parts_:
            part = copy.copy(part).set_params(n_jobs=self.n_jobs)
            matches, corrections = part._matches_and_corrections(series)
            own = self.classes_.searchsorted(part.classes_)
            own_sizes = np.array([part.templates_[first].n_series for first in part._firsts()])
            best[:, own] = np.maximum(best[:, own], matches)
            # A part ranks only its own classes, so its favourite meets the others on level terms.
            totals[:, own] += own_sizes * (corrections - corrections.max(axis=1, keepdims=True))
            sizes[own] += own_sizes
        return best + totals / sizes

    def _mismatch_cost(self) -> float:
        return MISMATCH_COST * len(self.scale_)

    def _firsts(self) -> np.ndarray:
        """The index of each class's first template."""
        owners = [template.class_index for template in self.templates_]
        return np.searchsorted(owners, np.arange(len(self.classes_)))

    def _matches_and_corrections(self, series: PackedSeries) -> tuple[np.ndarray, np.ndarray]:
        costs = self._template_costs(series)
        corrections = _stage_costs(costs) @ self.coef_.T + self.intercept_
        if self._patterns_ is not None:
            corrections += np.einsum(
                "sp,cp->sc", self._pattern_shares(series), self._pattern_coef_, dtype=float
            )
        return -np.minimum.reduceat(costs[:, :, -1], self._firsts(), axis=1), corrections


def _stage_costs(costs: np.ndarray) -> np.ndarray:
    """The cost of each stage of each template, less that stage's mean over the templates.

    Noise raises a series' cost under every template; only the differences tell its class.
    """
    by_stage = np.diff(costs * np.arange(1, N_STAGES + 1), prepend=0)
    return (by_stage - by_stage.mean(axis=1, keepdims=True)).reshape(len(costs), -1)
