"""A fitted way of reading numeric series for HMMs: the twin of ``Encoder``."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._formats.values import saved_as
from .._parameters import BOOLEAN
from .recordings import Recordings
from .series import CHANNEL_AXIS, channel_names, read_series
from .spikes import usual_range

SERIES_RULES = {"channel_axis": CHANNEL_AXIS, "ignore_level": BOOLEAN}
# Values are clipped this many usual ranges beyond that range, so that no spike decides a group.
REACH = 2.0


@saved_as("series reader")
@dataclass(frozen=True, eq=False)
class SeriesReader:
    owner: str  # the estimator that messages name
    seen: dict[str, Any]  # what scikit-learn records of the columns
    channel_axis: int | None
    ignore_level: bool
    limits: np.ndarray  # (2, n_channels)

    @classmethod
    def learn(
        cls, estimator: Any, X: Any, channel_axis: Any, ignore_level: bool
    ) -> tuple[Self, Recordings]:
        """Also read ``X``."""
        holder = _holder(type(estimator).__name__, {})
        recordings = _recordings(read_series(holder, X, channel_axis, fill=False), ignore_level)
        limits = np.array(usual_range(recordings.frames, REACH))
        reader = cls(type(estimator).__name__, vars(holder), channel_axis, ignore_level, limits)
        return reader, reader._clipped(recordings)

    @property
    def channel_names(self) -> list[str]:
        return channel_names(self.seen.get("channel_names_in_", ()), self.limits.shape[1])

    def read(self, X: Any, in_blocks: bool = False) -> Recordings:
        holder = _holder(self.owner, self.seen)
        series = read_series(holder, X, self.channel_axis, self.limits.shape[1], fill=False)
        return self._clipped(_recordings(series, self.ignore_level))

    def _clipped(self, recordings: Recordings) -> Recordings:
        frames = np.clip(recordings.frames, *self.limits)
        return dataclasses.replace(recordings, frames=frames)


def _holder(name: str, seen: dict[str, Any]) -> BaseEstimator:
    """scikit-learn records and checks columns on an estimator, which its messages name."""
    return type(name, (BaseEstimator,), dict(seen))()


def _recordings(series: Any, ignore_level: bool) -> Recordings:
    frames, starts, lengths = series.frames, series.starts, series.lengths
    is_known = ~np.isnan(frames)
    if ignore_level:
        # Less its least value first, a constant channel is exactly 0.
        frames = frames - np.repeat(np.fmin.reduceat(frames, starts), lengths, axis=0)
        sums = np.add.reduceat(np.where(is_known, frames, 0), starts)
        frames -= np.repeat(sums / np.add.reduceat(is_known, starts, dtype=int), lengths, axis=0)
    return Recordings.of_frames(frames, lengths, not is_known.all())
