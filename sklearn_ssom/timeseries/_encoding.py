"""From a series to the frames that templates are matched to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._input.series import PackedSeries
from ._classifier import channel_spreads
from ._features import coarsened, running_medians, with_context, without_strays

SPIKE_MARGIN = 2  # standard deviations above the tallest peak in training
MAX_STANDARD_SCORE = 1e6  # keeps costs finite in single precision


def frame_steps(
    series: PackedSeries, context: Sequence[float], max_states: int | None
) -> tuple[np.ndarray, int]:
    """``context`` in timesteps, and the number of timesteps that make one frame."""
    length = series.median_length
    steps = sorted({max(1, round(share * length)) for share in context})
    return np.array(steps, np.int64), math.ceil(length / (max_states or length))


@dataclass(frozen=True, eq=False)
class FrameEncoder:
    """The fields are those that ``SOINNDPClassifier`` documents."""

    context_steps: np.ndarray
    stride: int
    length_range: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    whitener: np.ndarray
    despike: bool
    spike_heights: np.ndarray
    value_range: np.ndarray

    @classmethod
    def learn(cls, series: PackedSeries, steps: np.ndarray, stride: int, despike: bool) -> Self:
        """All but the whitener, which needs the alignments, and is left at the identity."""
        length_range = np.array([series.lengths.min(), series.lengths.max()])
        offset = series.frames.mean(axis=0)
        raw = _raw_features(series, steps, stride, np.ones(len(series)), offset)
        spreads = channel_spreads(raw.frames)
        scale, whitener = np.where(spreads > 0, spreads, 1.0), np.eye(len(spreads))
        return cls(steps, stride, length_range, offset, scale, whitener, despike, *_limits(series))

    @property
    def n_features(self) -> int:
        return len(self.scale)

    def passing(self, series: PackedSeries) -> Self:
        """The same, but ``despike`` also lets pass all that is in these series."""
        heights, ends = _limits(series)
        return replace(
            self,
            spike_heights=np.maximum(heights, self.spike_heights),
            value_range=np.sort(np.vstack([ends, self.value_range]), axis=0)[[0, -1]],
        )

    def stretches(self, series: PackedSeries) -> np.ndarray:
        """A series outside the range of training lengths is taken to be sampled at another rate."""
        return series.lengths / series.lengths.clip(*self.length_range)

    def features(self, series: PackedSeries) -> PackedSeries:
        stretches = self.stretches(series)
        raw = _raw_features(series, self.context_steps, self.stride, stretches, self.offset)
        return PackedSeries(_scaled(raw.frames, self.scale), raw.lengths)

    def standardised(self, series: PackedSeries) -> PackedSeries:
        """The channels alone, at every timestep."""
        values = self._despiked(series).frames - self.offset
        return PackedSeries(_scaled(values, self.scale[: len(self.offset)]), series.lengths)

    def whitened(self, series: PackedSeries) -> PackedSeries:
        features = self.features(self._despiked(series))
        frames = features.frames @ self.whitener.T
        return PackedSeries(frames.astype(np.float32), features.lengths)

    def _despiked(self, series: PackedSeries) -> PackedSeries:
        if not self.despike:
            return series
        series = without_strays(series, *self.value_range)
        medians = running_medians(series)
        is_spike = np.abs(series.frames - medians) > self.spike_heights
        return PackedSeries(np.where(is_spike, medians, series.frames), series.lengths)


def _raw_features(
    series: PackedSeries, steps: np.ndarray, stride: int, stretches: np.ndarray, offset: np.ndarray
) -> PackedSeries:
    frames = with_context(series, steps, stretches, offset)
    return coarsened(PackedSeries(frames, series.lengths), stride)


def _scaled(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    limits = MAX_STANDARD_SCORE * scale
    return values.clip(-limits, limits) / scale


def _limits(series: PackedSeries) -> tuple[np.ndarray, np.ndarray]:
    """The spike heights and the value range that let all of these series pass."""
    tallest = np.abs(series.frames - running_medians(series)).max(axis=0)
    spread = channel_spreads(series.frames)
    ends = np.array([series.frames.min(0) - spread, series.frames.max(0) + spread])
    return tallest + SPIKE_MARGIN * spread, ends
