"""What a Gaussian model must know of its data to be right at any scale: its units and floors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._formats.values import saved_as
from ..._input.recordings import Recordings
from ..._input.spikes import N_PLACES, spread_places

# No variance is below this share of the noise's, or else a state collapses on copied channels.
LEAST_VARIANCE = 1e-4
# The lower quartile of the distance between two standard normal values.
QUARTILE_OF_STEPS = 0.4506


@saved_as("units")
@dataclass(frozen=True, eq=False)
class Units:
    """The scale is that of the noise from step to step, since states may lie far apart."""

    centre: np.ndarray
    scale: np.ndarray
    # The rest is in standard units.
    spread: np.ndarray  # each channel's deviation
    noise: np.ndarray  # the covariance of the noise
    floor: np.ndarray  # each channel's least variance

    @classmethod
    def of_scale(cls, centre: np.ndarray, scale: np.ndarray) -> Self:
        ones = np.ones(len(centre))
        return cls(centre, scale, ones, np.diag(ones), LEAST_VARIANCE * ones)

    @classmethod
    def survey(cls, recordings: Recordings, is_round: bool = False) -> Self:
        """Measure the recordings. With ``is_round``, all channels share a scale."""
        frames = recordings.frames
        stride = max(1, len(frames) // N_PLACES)
        centre, deviation, scale, resolution = np.array(
            [_measure(channel, recordings.has_gaps) for channel in frames.T]
        ).T
        if is_round:
            scale = np.full_like(scale, scale[deviation > 0].min(initial=scale.max()))
        moves = np.nan_to_num(frames[1::stride] - frames[:-1:stride]) / scale
        moves = np.clip(moves, -3, 3)
        products = moves.T @ moves
        sizes = np.sqrt(np.maximum(np.diag(products), 1e-300))
        # Rounding alone leaves a twelfth of the squared resolution.
        floor = np.maximum(LEAST_VARIANCE, (resolution / scale) ** 2 / 12)
        spread = np.maximum(deviation / scale, np.sqrt(floor))
        return cls(centre, scale, spread, products / np.outer(sizes, sizes), floor)

    def standardize(self, frames: np.ndarray) -> np.ndarray:
        return (frames - self.centre) / self.scale

    def log_density(self, frames: np.ndarray) -> np.ndarray:
        """Of each frame's observed values, under one diagonal Gaussian for all the data."""
        squares = (self.standardize(frames) / self.spread) ** 2
        logs = squares / 2 + np.log(np.sqrt(2 * np.pi) * self.scale * self.spread)
        return -np.nansum(logs, axis=1)


def _measure(channel: np.ndarray, has_gaps: bool) -> tuple[float, float, float, float]:
    """The median, the deviation, the deviation of the noise, and the least gap between values."""
    values = channel[~np.isnan(channel)] if has_gaps else channel
    if not len(values):
        return 0.0, 0.0, 1.0, 0.0
    places = spread_places(len(values) - 1)
    ordered = np.sort(values[places] if len(places) else values)
    centre, moves = ordered[len(ordered) // 2], abs(values[places + 1] - values[places])
    if not moves.any():  # it may still change now and then
        moves, ordered = abs(np.diff(values)), np.unique(values)
    # Smaller moves are float64's rounding.
    moves = np.sort(moves[moves > 1e-14 * abs(centre)])
    if not len(moves):
        return centre, 0.0, max(abs(centre) * 1e-6, 1e-100) if centre else 1.0, 0.0
    scale, gaps = moves[len(moves) // 4] / QUARTILE_OF_STEPS, np.diff(ordered)
    deviation = scale * np.std((ordered - centre) / scale)
    return centre, deviation, scale, gaps[gaps > 0].min(initial=moves[0])
