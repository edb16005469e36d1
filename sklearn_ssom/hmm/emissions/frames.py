"""Recordings as the Gaussian family reads them: each frame beside those before it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._input.layout import expand_ranges
from ..._input.recordings import Recordings
from .family import Observations


class Gaps(NamedTuple):
    """The steps that miss some number of their channels."""

    steps: np.ndarray
    patterns: np.ndarray  # (n_patterns, that number): which channels
    kinds: np.ndarray  # the pattern of each step


@dataclass(frozen=True, eq=False)
class Frames(Observations):
    columns: np.ndarray  # the earlier frames, the latest first, and then the frame; no NaN
    stateless: np.ndarray  # steps that say nothing of the state: blank, or with too few before
    stateless_frames: np.ndarray
    gaps: list[Gaps]


def lay_out_frames(
    recordings: Recordings, order: int, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Gaps]]:
    """The fields of ``Frames``. As an earlier frame, a gap holds the last value that was seen."""
    frames, gaps = recordings.frames, []
    stateless = expand_ranges(recordings.bounds[:-1], np.minimum(recordings.lengths, order))
    if recordings.has_gaps:
        missing = np.isnan(frames)
        n_missing = missing.sum(axis=1)
        stateless = np.union1d(stateless, np.flatnonzero(n_missing == frames.shape[1]))
        n_missing[stateless] = 0
        gaps = [_group(missing, np.flatnonzero(n_missing == n)) for n in np.unique(n_missing) if n]
        frames = _carried_forward(recordings, centre)
    columns = frames
    if order:
        columns = np.hstack([*(np.roll(frames, lag + 1, axis=0) for lag in range(order)), frames])
    return columns, stateless, recordings.frames[stateless], gaps


def _group(missing: np.ndarray, steps: np.ndarray) -> Gaps:
    bits = np.packbits(missing[steps], axis=1)
    keys = bits.view(f"V{bits.shape[1]}").ravel()
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return Gaps(steps, missing[steps[firsts]].nonzero()[1].reshape(len(firsts), -1), kinds)


def _carried_forward(recordings: Recordings, centre: np.ndarray) -> np.ndarray:
    """The frames, with each gap holding the last value that was seen, or else the centre."""
    missing = np.isnan(recordings.frames)
    sources = np.where(missing, 0, np.arange(len(missing))[:, None])
    sources[recordings.first_steps] = recordings.first_steps[:, None]
    filled = np.take_along_axis(recordings.frames, np.maximum.accumulate(sources), axis=0)
    return np.where(np.isnan(filled), centre, filled)
