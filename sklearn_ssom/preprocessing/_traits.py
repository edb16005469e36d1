"""A few plain numbers for each channel of a series, by which people tell series apart."""

import numpy as np

from .._input.layout import expand_ranges
from .._input.recordings import Recordings

TRAITS = ("mean", "spread", "step size", "drift")


def trait_names(channels: list[str]) -> np.ndarray:
    return np.array([f"{trait} of {name}" for trait in TRAITS for name in channels], dtype=object)


def traits(recordings: Recordings) -> np.ndarray:
    """The mean, the deviation, the root mean square of the moves, and the rise of a fitted line."""
    frames, lengths = recordings.filled(), recordings.lengths

    def mean(values: np.ndarray) -> np.ndarray:
        return recordings.sum_by_sample(values) / lengths[:, None]

    offsets = frames - np.repeat(means := mean(frames), lengths, axis=0)
    moves = np.diff(frames, axis=0, prepend=frames[:1])
    moves[recordings.first_steps] = 0
    times = (expand_ranges(0 * lengths, lengths) + 0.5) / np.repeat(lengths, lengths) - 0.5
    sizes = np.sqrt(mean(offsets**2)), np.sqrt(mean(moves**2))
    return np.hstack([means, *sizes, 12 * mean(offsets * times[:, None])])
