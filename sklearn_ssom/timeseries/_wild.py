"""Wild training values, such as -9999 for "no reading", which would set every scale."""

import numpy as np

from .._input.series import PackedSeries
from .._input.spikes import widened

# A value is wild this many widths outside its channel's usual range.
MAX_WIDTHS = 10


def without_wild_values(series: PackedSeries, classes: np.ndarray) -> PackedSeries:
    """The series, with wild values interpolated as gaps are."""
    frames = series.frames.copy()
    by_class = np.split(np.argsort(classes), np.cumsum(np.bincount(classes))[:-1])
    for values in frames.T:
        low, high = widened(*_range_of_classes(values, series.starts, by_class), MAX_WIDTHS)
        is_wild = (values < low) | (values > high)
        wild, tame = np.flatnonzero(is_wild), np.flatnonzero(~is_wild)
        values[wild] = np.interp(wild, tame, values[tame])
    return PackedSeries(frames, series.lengths)


def _range_of_classes(
    values: np.ndarray, starts: np.ndarray, by_class: list[np.ndarray]
) -> tuple[float, float]:
    """The range that most series of some class reach, so that a class's own peaks lie within it.

    The least and greatest value are left out, since a sentinel may stand in every series.
    """
    is_inner = (values.min() < values) & (values < values.max())
    if not is_inner.any():
        return 0, 0
    inner = np.where(is_inner, values, np.median(values[is_inner]))
    lows, highs = np.minimum.reduceat(inner, starts), np.maximum.reduceat(inner, starts)
    return (
        min(np.median(lows[own]) for own in by_class),
        max(np.median(highs[own]) for own in by_class),
    )
