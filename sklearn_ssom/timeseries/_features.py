"""What each frame learns from the frames around it."""

import numpy as np

from .._input.series import PackedSeries


def with_context(
    series: PackedSeries, steps: np.ndarray, stretches: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    """Each frame less ``offset``, then its changes to the frames some steps after and before.

    ``stretches`` multiplies the steps, series by series.
    """
    own_steps = np.outer(steps, stretches).round().astype(np.int64).clip(1)
    by_frame = np.repeat(own_steps, series.lengths, axis=1)
    others = _shifted(series, [shift for step in by_frame for shift in (step, -step)])
    columns = [series.frames - offset, *(other - series.frames for other in others)]
    return np.ascontiguousarray(np.hstack(columns))


def coarsened(series: PackedSeries, stride: int) -> PackedSeries:
    """The mean of each run of ``stride`` frames; a series' last run may be shorter."""
    if stride == 1:
        return series
    places = np.arange(len(series.frames)) - np.repeat(series.starts, series.lengths)
    firsts = np.flatnonzero(places % stride == 0)
    sums = np.add.reduceat(series.frames, firsts)
    sizes = np.diff(firsts, append=len(places))
    return PackedSeries(sums / sizes[:, None], -(-series.lengths // stride))


def refined_path(path: np.ndarray, stride: int, length: int) -> np.ndarray:
    """The (frame, state) path of a coarsened series, on its ``length`` original timesteps."""
    frames, states = np.repeat(path, stride, axis=0).T
    places = np.arange(len(frames)) - np.searchsorted(frames, frames)
    timesteps = frames * stride + places * stride // np.bincount(frames)[frames]
    return np.unique(np.column_stack([np.minimum(timesteps, length - 1), states]), axis=0)


def running_medians(series: PackedSeries) -> np.ndarray:
    """The median of each frame and its two neighbours."""
    before, after = _shifted(series, [-1, 1])
    return series.frames.clip(np.minimum(before, after), np.maximum(before, after))


def without_strays(series: PackedSeries, low: np.ndarray, high: np.ndarray) -> PackedSeries:
    """Replace each value outside its channel's range by the median of the five nearest in time."""
    rows, channels = np.nonzero((series.frames < low) | (series.frames > high))
    owners = np.searchsorted(series.starts, rows, "right") - 1
    first = series.starts[owners]
    last = first + series.lengths[owners] - 1
    windows = (rows.clip(first + 2, last - 2) + np.arange(-2, 3)[:, None]).clip(first, last)
    frames = series.frames.copy()
    frames[rows, channels] = np.sort(frames[windows, channels], axis=0)[2]
    return PackedSeries(frames, series.lengths)


def _shifted(series: PackedSeries, shifts: list[int | np.ndarray]) -> list[np.ndarray]:
    """For each shift, the frame that far from each frame, stopping at the ends of its series."""
    rows = np.arange(len(series.frames))
    first = np.repeat(series.starts, series.lengths)
    last = first + np.repeat(series.lengths - 1, series.lengths)
    return [series.frames[np.clip(rows + shift, first, last)] for shift in shifts]
