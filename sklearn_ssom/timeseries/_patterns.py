"""How often short random patterns occur in a series, wherever they fall.

Templates see when things happen, and these see texture. The feature is that of ROCKET (Dempster,
Petitjean and Webb, 2020): the share of steps at which a dilated filter passes a threshold.
"""

import numpy as np

from .._input.series import PackedSeries

TAPS = np.arange(-4, 5)
N_DILATIONS = 10
N_FILTERS = 80  # for each dilation
N_PARTS = 3
# A longer series is sampled at evenly spaced steps.
MAX_STEPS = 512  # a part's count must fit in a byte
N_SHARES = N_DILATIONS * N_FILTERS * (N_PARTS + 1)
# Keeps rounding from deciding whether a flat stretch passes its own response.
MARGIN = 1e-4

# The dilations and, for each, weights as (taps times channels, filters) and their thresholds.
Patterns = tuple[np.ndarray, np.ndarray, np.ndarray]


def draw_patterns(series: PackedSeries, rng: np.random.Generator) -> Patterns:
    """Random filters, each with its response at a random training frame as its threshold."""
    n_channels, shape = series.frames.shape[1], (N_DILATIONS, N_FILTERS)
    widest = max(1, (series.median_length - 1) / (len(TAPS) - 1))
    dilations = np.geomspace(1, widest, N_DILATIONS).astype(np.int64)

    # A filter weighs a third of its taps against the rest, and adds up a few channels.
    taps = (rng.random((*shape, len(TAPS), n_channels)).argsort(axis=2) < 3) - 1 / 3
    n_used = (1 + min(n_channels, len(TAPS))) ** rng.random((*shape, 1, 1)) // 1
    weights = taps * (rng.random((*shape, 1, n_channels)).argsort(axis=3) < n_used)

    owners = rng.integers(len(series), size=(*shape, 1))
    lengths = series.lengths[owners]
    steps = (rng.integers(lengths) + dilations[:, None, None] * TAPS).clip(0, lengths - 1)
    responses = (series.frames[series.starts[owners] + steps] * weights).sum(axis=(2, 3))
    weights = np.ascontiguousarray(weights.reshape(*shape, -1).swapaxes(1, 2), np.float32)
    return dilations, weights, (responses + MARGIN).astype(np.float32)


def pattern_shares(series: PackedSeries, patterns: Patterns, stretches: np.ndarray) -> np.ndarray:
    """The share of each part of each series, and of the whole, that passes each threshold.

    ``stretches`` multiplies the dilations, series by series. The result is (n_series, N_SHARES).
    """
    dilations, weights, thresholds = patterns
    shares = np.empty((len(series), N_PARTS + 1, *thresholds.shape), np.float32)
    all_frames = np.split(series.frames.astype(np.float32), series.starts[1:])
    for own, frames, stretch in zip(shares, all_frames, stretches, strict=True):
        offsets = (stretch * dilations[:, None, None] * TAPS).round().astype(np.intp)
        all_steps = np.linspace(0, len(frames) - 1, min(len(frames), MAX_STEPS)).round()
        for part, steps in enumerate(np.array_split(all_steps.astype(np.intp), N_PARTS)):
            windows = frames.take(steps[:, None] + offsets, axis=0, mode="clip")
            responses = windows.reshape(len(weights), len(steps), weights.shape[1]) @ weights
            passed = (responses > thresholds[:, None]).view(np.uint8)
            own[part] = passed.sum(axis=1, dtype=np.uint8) / max(len(steps), 1)
        own[-1] = own[:-1].mean(axis=0)
    return shares.reshape(len(series), -1)
