"""Values that lie far outside their channel's range for a step or two."""

import dataclasses
from typing import Any

import numpy as np

from .recordings import Recordings

# Surveys look at this many evenly spread places, and medians at this many steps.
N_PLACES, WINDOW = 2000, 5
# Commoner than this, outlying values are a state.
MAX_SPIKE_SHARE = 0.03


def spread_places(n_places: int) -> np.ndarray:
    """Places by the golden ratio, which no period of the data keeps step with."""
    if n_places <= N_PLACES:
        return np.arange(n_places)
    return (np.arange(N_PLACES) * 0.6180339887498949 % 1 * n_places).astype(np.int64)


def _medians(frames: np.ndarray, steps: np.ndarray, channels: np.ndarray) -> np.ndarray:
    around = (steps[..., None] + np.arange(WINDOW) - WINDOW // 2) % len(frames)
    windows = frames[around, channels[..., None]]
    if not np.isnan(windows.sum()):
        return np.sort(windows)[..., WINDOW // 2]
    middle = (np.maximum((~np.isnan(windows)).sum(axis=-1, keepdims=True), 1) - 1) // 2
    return np.take_along_axis(np.sort(windows), middle, axis=-1)[..., 0]


def widened(low: Any, high: Any, reach: float) -> tuple[Any, Any]:
    """A range, widened each way by ``reach`` times itself. One of no width rules nothing out."""
    margin = np.where(high > low, reach * (high - low), np.inf)
    return low - margin, high + margin


def usual_range(frames: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The range of each channel's running median, ``widened`` by ``reach``.

    It is unbounded for a channel that often lies outside, or whose median never moves.
    """
    places = spread_places(len(frames))
    levels = np.sort(_medians(frames, places, np.arange(frames.shape[1])[:, None]))
    n_levels = (~np.isnan(levels)).sum(axis=1, keepdims=True)
    ends = np.hstack([n_levels // 1000, n_levels - 1 - n_levels // 1000])
    least, most = np.take_along_axis(levels, ends, axis=1).T
    low, high = widened(least, most, reach)
    is_rare = ((frames[places] < low) | (frames[places] > high)).mean(axis=0) <= MAX_SPIKE_SHARE
    return np.where(is_rare, low, -np.inf), np.where(is_rare, high, np.inf)


def without_spikes(recordings: Recordings, is_vouched: Any = False) -> Recordings:
    """Make gaps of spikes, each of which would take a state for itself, unless vouched for."""
    frames = recordings.frames
    low, high = usual_range(frames, 1.0)
    steps, channels = np.divmod(np.flatnonzero((frames < low) | (frames > high)), len(low))
    around = _medians(frames, steps, channels)
    is_lasting = (around < low[channels]) | (around > high[channels])
    is_spike = ~(is_lasting | np.broadcast_to(is_vouched, len(frames))[steps])
    if not is_spike.any():
        return recordings
    frames = frames.copy()
    frames[steps[is_spike], channels[is_spike]] = np.nan
    return dataclasses.replace(recordings, frames=frames, has_gaps=True)
