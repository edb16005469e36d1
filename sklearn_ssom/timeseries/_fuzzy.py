"""The fuzzy nearest-neighbour classifier: a few envelopes stand in for each class."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.cluster import KMeans

from .._base import make_generator
from .._input.series import CHANNEL_AXIS, PackedSeries
from .._kernels import simd
from .._parameters import Rule, integer, number, one_of
from .._work import even_chunks, require_memory, run_by_block
from ._classifier import SeriesClassifier, channel_spreads

MEMBERSHIPS_PER_TASK = 50_000_000


def _are_percentiles(value: Any) -> bool:
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    return is_pair and all(map(number(0, 100).accepts, value)) and value[0] <= value[1]


def _half_sample_mode(values: np.ndarray) -> np.ndarray:
    """Keep the narrowest half of each column until two values remain, and take their mean."""
    values = np.sort(values, axis=0)
    while len(values) > 2:
        half = len(values) // 2 + 1
        first = (values[half - 1 :] - values[: len(values) - half + 1]).argmin(axis=0)
        values = np.take_along_axis(values, first + np.arange(half)[:, None, None], axis=0)
    return values.mean(axis=0)


REPRESENTATIVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda values: values.mean(axis=0),
    "median": partial(np.median, axis=0),
    "mode": _half_sample_mode,
    "midrange": lambda values: (values.min(axis=0) + values.max(axis=0)) / 2,
}


class FuzzyEnvelopeClassifier(SeriesClassifier):
    """Classify series by how well they keep within a few envelopes of each class.

    A value's membership is 0 on an envelope's centre, rises towards its bounds, and is 1 outside
    them, however far: spikes do little harm. The class with the least mean membership wins. Series
    may be multivariate and have gaps; all are stretched to the median training length.

    The method is the subject of patent JP7804319B2 [1]_.

    Parameters
    ----------
    percentiles : pair of float, default=(10, 90)
        Where the ramps end if ``membership="plateau"`` (beta and Gamma in [1]_). With ``widening``,
        0 and 100 stand for the bounds, and 50 for the centre.
    representative : {"mean", "median", "mode", "midrange"}, default="mean"
        The centre of an envelope. The mode is the half-sample mode, which needs no bins.
    membership : {"linear", "plateau"}, default="linear"
        ``"linear"`` ramps from the centre to the bounds (the second function in [1]_).
        ``"plateau"`` ramps to the percentiles and is level from there (the first).
    alpha, delta : float, default=0.5
        The membership at the end of the ramp below the centre, and of the one above it.
    max_envelopes : int, default=16
        The most envelopes in a class, which is split by k-means. The published value is 1.
    widening : float, default=2.0
        How far the bounds lie from the centre, in standard deviations of the channel. With 0 they
        are the least and greatest of the envelope's series, as published; that favours large
        classes.
    channel_axis : {1, 2, -2, -1} or None, default=None
        The axis of ``X`` that holds the channels, counting the samples as axis 0, in a list too.
        None means the last, and refuses training data with more channels than timesteps.
    random_state : int, RandomState or None, default=None
        Seeds k-means.
    n_jobs : int or None, default=None
        The number of batches of series scored at once.

    Attributes
    ----------
    envelopes_ : ndarray of shape (n_envelopes, 5, n_timesteps, n_channels)
        Each envelope's five curves in the input's units: the lower bound, the end of the lower
        ramp, the centre, the end of the upper ramp, and the upper bound.
    envelope_classes_ : ndarray of shape (n_envelopes,)
        Each envelope's class, as an index into ``classes_``, in rising order.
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
    .. [1] Japanese patent JP7804319B2.

    Examples
    --------
    >>> X = [[0, 1, 2, 3], [0, 0, 1, 2, 3], [3, 2, 1, 0], [3, 2, 0]]
    >>> model = FuzzyEnvelopeClassifier().fit(X, ["up", "up", "down", "down"])
    >>> model.predict([[0, 1, 99, 3]]).tolist()
    ['up']
    """

    _sharpness_ = 40.0
    _rules: ClassVar[dict[str, Rule]] = {
        "percentiles": Rule("a rising pair of numbers from 0 to 100", _are_percentiles),
        "representative": one_of(*REPRESENTATIVES),
        "membership": one_of("linear", "plateau"),
        "alpha": number(0, 1),
        "delta": number(0, 1),
        "max_envelopes": integer(1),
        "widening": number(0, 1e6),
        "channel_axis": CHANNEL_AXIS,
    }

    def __init__(
        self,
        *,
        percentiles: tuple[float, float] = (10, 90),
        representative: str = "mean",
        membership: str = "linear",
        alpha: float = 0.5,
        delta: float = 0.5,
        max_envelopes: int = 16,
        widening: float = 2.0,
        channel_axis: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.percentiles = percentiles
        self.representative = representative
        self.membership = membership
        self.alpha = alpha
        self.delta = delta
        self.max_envelopes = max_envelopes
        self.widening = widening
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, series: PackedSeries, classes: np.ndarray) -> None:
        values = series.resampled(series.median_length)
        spreads = channel_spreads(series.frames)
        rng = make_generator(self.random_state)
        grain = max(1, np.bincount(classes).max() / self.max_envelopes)
        envelopes, owners = [], []
        for index in range(len(self.classes_)):
            own = values[classes == index]
            # A centre of few series is noisy, so every class also gets groups as large as any has.
            n_coarse = max(1, round(len(own) / grain))
            counts = sorted({n_coarse, self.max_envelopes - n_coarse} - {0})
            groups = (group for count in counts for group in _split(own, spreads, count, rng))
            for group in dict.fromkeys(groups):
                envelopes.append(self._envelope(own[list(group)], self.widening * spreads))
                owners.append(index)
        self.envelopes_, self.envelope_classes_ = np.array(envelopes), np.array(owners)

    def transform(self, X: Any) -> np.ndarray:
        """The fuzzy distance to each class: the mean membership in its nearest envelope.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            From 0, on an envelope's centre throughout, to 1, outside it throughout.
        """
        return -self._class_scores(self._read(X))

    def resample(self, X: Any) -> np.ndarray:
        """The series as the envelopes see them: gaps filled, and at the envelopes' length.

        Returns
        -------
        ndarray of shape (n_samples, n_timesteps, n_channels)
        """
        return self._read(X).resampled(self.envelopes_.shape[2]).copy()

    def nearest_envelopes(self, X: Any) -> np.ndarray:
        """Each class's nearest envelope to each series.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Indices into ``envelopes_``.
        """
        return self._nearest_envelopes(self._read(X))

    def memberships(self, X: Any) -> np.ndarray:
        """The membership of every value in each class's nearest envelope.

        High values show where a series departs from a class. The mean over the last two axes is
        :meth:`transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes, n_timesteps, n_channels)
            On the timesteps of :meth:`resample`.
        """
        series = self._read(X)
        nearest, ramps = self._nearest_envelopes(series), self._ramps()
        require_memory(8 * nearest.size * ramps.shape[1], "The memberships", "pass fewer series")
        memberships = np.empty((*nearest.shape, ramps.shape[1]))
        for envelope in np.unique(nearest):
            rows, columns = np.nonzero(nearest == envelope)
            found = self._memberships(ramps[envelope, None], False, series[rows])
            memberships[rows, columns] = found[:, 0]
        return memberships.reshape(*nearest.shape, *self.envelopes_.shape[2:])

    def _envelope(self, values: np.ndarray, margin: np.ndarray) -> np.ndarray:
        least, most = values.min(axis=0), values.max(axis=0)
        # Rounding can put the mean of equal values outside them.
        centre = REPRESENTATIVES[self.representative](values).clip(least, most)
        ends = self.percentiles if self.membership == "plateau" else (0, 100)
        if self.widening:
            least, low, high, most = (centre + (end / 50 - 1) * margin for end in (0, *ends, 100))
        else:
            low, high = np.percentile(values, ends, axis=0)
        return np.array([least, np.minimum(low, centre), centre, np.maximum(high, centre), most])

    def _ramps(self) -> np.ndarray:
        """The envelopes as the kernel takes them: the bounds, the centre and two slopes."""
        lower, low, centre, high, upper = self.envelopes_.reshape(
            len(self.envelopes_), 5, -1
        ).swapaxes(0, 1)
        tiny = np.finfo(np.float64).tiny
        below = self.alpha / np.maximum(centre - low, tiny)
        above = self.delta / np.maximum(high - centre, tiny)
        return np.stack([lower, centre, upper, below, above], axis=-1)

    def _memberships(self, ramps: np.ndarray, average: bool, series: PackedSeries) -> np.ndarray:
        values = series.resampled(self.envelopes_.shape[2]).reshape(len(series), -1)
        values = np.ascontiguousarray(values)
        return simd.envelope_memberships(values, ramps, self.alpha, self.delta, average)

    def _envelope_distances(self, series: PackedSeries) -> np.ndarray:
        ramps = self._ramps()
        chunks = even_chunks(len(series), MEMBERSHIPS_PER_TASK // ramps[..., 0].size)
        task = partial(self._memberships, ramps, True)
        return run_by_block(task, series, chunks, self.n_jobs)[:, :, 0]

    def _first_envelopes(self) -> np.ndarray:
        return np.searchsorted(self.envelope_classes_, np.arange(len(self.classes_)))

    def _nearest_envelopes(self, series: PackedSeries) -> np.ndarray:
        firsts = self._first_envelopes()
        by_class = np.split(self._envelope_distances(series), firsts[1:], axis=1)
        return firsts + np.column_stack([distances.argmin(axis=1) for distances in by_class])

    def _mismatch_cost(self) -> float:
        return 1.0

    def _class_scores(self, series: PackedSeries) -> np.ndarray:
        distances = self._envelope_distances(series)
        # Rounding lets sums that differ only in their order tie, as their probabilities do.
        return -np.minimum.reduceat(distances, self._first_envelopes(), axis=1).round(12)


def _split(
    values: np.ndarray, spreads: np.ndarray, max_groups: int, rng: np.random.Generator
) -> list[tuple[int, ...]]:
    """The members of each k-means group of a class."""
    rows = ((values - values[0]) / np.where(spreads > 0, spreads, 1)).reshape(len(values), -1)
    distinct: dict[bytes, int] = {}
    groups = np.array([distinct.setdefault(row.tobytes(), len(distinct)) for row in rows])
    if len(distinct) > max_groups:
        groups = KMeans(max_groups, n_init=1, random_state=rng.integers(2**31)).fit_predict(rows)
    return [tuple(np.flatnonzero(groups == group).tolist()) for group in np.unique(groups)]
