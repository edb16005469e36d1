"""Numeric series as figures show them."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from .._input.series import PackedSeries, given_channel_names, read_series
from ._models import flat_steps, known_channels
from ._tokens import spread_by_weight


class ShownSeries(NamedTuple):
    series: PackedSeries
    channels: list[str]

    def examples(self, weights: np.ndarray, n_examples: int) -> np.ndarray:
        """Some of the series, spread evenly over their weight."""
        rows = np.flatnonzero(weights)
        if len(rows) <= n_examples:
            return rows
        return np.unique(spread_by_weight(weights, n_examples))

    def values(self, row: int, channel: int) -> np.ndarray:
        start = self.series.starts[row]
        return self.series.frames[start : start + self.series.lengths[row], channel]

    def mean(self, weights: np.ndarray, channel: int) -> np.ndarray:
        """At each step, the weighted mean of the series that last so long."""
        rows = np.flatnonzero(weights)
        members = self.series[rows]
        steps = np.arange(len(members.frames)) - np.repeat(members.starts, members.lengths)
        shares = np.repeat(weights[rows], members.lengths)
        return np.bincount(steps, shares * members.frames[:, channel]) / np.bincount(steps, shares)


def read_shown_series(estimator: Any, X: Any) -> ShownSeries:
    """``X``, in the user's own units, laid out as the first step of ``estimator`` expects."""
    first = flat_steps(estimator)[0]
    # The reader leaves the names of the channels on the estimator that it is given.
    reader = BaseEstimator()
    series = read_series(reader, X, getattr(first, "channel_axis", None) or 2)
    named = reader if len(given_channel_names(reader)) else first
    return ShownSeries(series, known_channels(named, series.frames.shape[1]))
