"""What the series classifiers share: reading input, and turning class scores into answers."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._base import Estimator, atomic
from .._input.series import PackedSeries, read_series
from .._work import one_blas_thread
from ._wild import without_wild_values

TINY_SPREAD = 2.0**-500  # below this, squares underflow
# A channel is too still below this share of the least spread that it had in a training series.
STILL_SHARE = 0.5


class SeriesClassifier(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, Estimator, ABC
):
    """A subclass fits, and scores each class; higher is a better match."""

    channel_axis: int | None
    _sharpness_: float  # turns scores into logits

    @abstractmethod
    def _class_scores(self, series: PackedSeries) -> np.ndarray: ...

    @abstractmethod
    def _mismatch_cost(self) -> float:
        """How far the score of a series that matches nowhere lies below a good one."""

    @abstractmethod
    def _fit(self, series: PackedSeries, classes: np.ndarray) -> None:
        """Learn from the series, given the index in ``classes_`` of each."""

    @atomic
    def fit(self, X: Any, y: Any) -> Self:
        """Learn each class from its series.

        Parameters
        ----------
        X : array-like or list of arrays
            Of shape (n_samples, n_timesteps) or (n_samples, n_timesteps, n_channels), or a list of
            series of any lengths. Trailing NaN is padding, and other NaN is interpolated, as is
            a value that lies far outside its channel's usual range.
        y : array-like of shape (n_samples,)
            The class of each series.

        Returns
        -------
        self
        """
        self._learn(*self._read_labelled(X, y))
        return self

    def _read_labelled(
        self, X: Any, y: Any, n_channels: int | None = None
    ) -> tuple[PackedSeries, np.ndarray]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        series = read_series(self, X, self.channel_axis, n_channels)
        y = column_or_1d(y, warn=True)
        if len(y) != len(series):
            raise ValueError(f"X has {len(series)} series, but y has {len(y)} labels.")
        if y.dtype == object:
            for index, label in enumerate(y):
                if not isinstance(label, str):
                    raise ValueError(
                        f"Unknown label type: y[{index}] is {label!r} in an object array. Drop the "
                        "series that have no label, and make the labels all strings or an "
                        "integer array."
                    )
        with np.errstate(invalid="ignore"):
            check_classification_targets(y)
        return series, y

    def _learn(self, series: PackedSeries, y: np.ndarray) -> None:
        self.classes_, classes = np.unique(y, return_inverse=True)
        self.n_channels_ = series.frames.shape[1]
        self._least_spreads_ = series_spreads(series).min(axis=0)
        with one_blas_thread:
            self._fit(without_wild_values(series, classes), classes)

    def _read(self, X: Any) -> PackedSeries:
        check_is_fitted(self)
        if isinstance(X, PackedSeries):  # a figure has read them, to pick one
            return X
        return read_series(self, X, self.channel_axis, self.n_channels_)

    def predict(self, X: Any) -> np.ndarray:
        """Give each series the class that matches best; a tie goes to the first.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        best = self._class_scores(self._read(X)).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A softmax of the class scores. The manual says how far each is calibrated.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        scores = self._class_scores(self._read(X))
        return softmax(self._sharpness_ * scores, axis=1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Score each class; higher is a better match.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, the second's score less the first's.
        """
        scores = self._class_scores(self._read(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def score_samples(self, X: Any) -> np.ndarray:
        """The score of the best class, which is low for a series of no known class.

        A flat line is near every class, so a series that moves far less than any in training
        is marked down.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        series = self._read(X)
        spreads, needed = series_spreads(series), STILL_SHARE * self._least_spreads_
        liveliness = np.divide(spreads, needed, out=np.ones_like(spreads), where=spreads < needed)
        stillness = 1 - liveliness.mean(axis=1)
        return self._class_scores(series).max(axis=1) - stillness * self._mismatch_cost()

    @property
    def _n_features_out(self) -> int:
        return len(self.classes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags


def series_spreads(series: PackedSeries) -> np.ndarray:
    """The mean absolute deviation within each series, as (n_series, n_channels)."""
    lengths = series.lengths[:, None]
    means = np.add.reduceat(series.frames, series.starts) / lengths
    deviations = np.abs(series.frames - np.repeat(means, series.lengths, axis=0))
    return np.add.reduceat(deviations, series.starts) / lengths


def channel_spreads(frames: np.ndarray) -> np.ndarray:
    """Each channel's standard deviation, which is exactly zero for a constant one."""
    shifted = frames - frames[0]
    spreads = shifted.std(axis=0)
    for channel in np.flatnonzero(spreads < TINY_SPREAD):
        spreads[channel] = (shifted[:, channel] / TINY_SPREAD).std() * TINY_SPREAD
    return spreads
