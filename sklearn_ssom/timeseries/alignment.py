"""Symmetric dynamic time warping inside a band."""

from typing import Any, NamedTuple

import numpy as np

from .._input.series import PackedSeries, read_pair
from .._kernels import simd
from .._parameters import NONE, number
from .._work import weighted_chunks

BAND = NONE | number(0, 1)
MAX_LENGTH = 10_000
CELLS_PER_CALL = 1e8  # times features; well under a second


class Alignment(NamedTuple):
    """A warping path between a series and a template.

    Attributes
    ----------
    path : ndarray of shape (n_steps, 2)
        The timestep of the series and that of the template at each step, from first to last.
    cost : float
        The path's cost divided by the two lengths together.
    template : int or None
        The template's index in a classifier's ``templates_``.
    """

    path: np.ndarray
    cost: float
    template: int | None = None


def align(series: Any, template: Any, band: float | None = None) -> Alignment:
    """Align two series by symmetric dynamic time warping.

    A pair of frames costs their Euclidean distance, which counts twice on a diagonal step.

    Parameters
    ----------
    series, template : array-like of shape (n_timesteps,) or (n_timesteps, n_channels)
        Their lengths may differ. Trailing NaN is padding, and other NaN is interpolated.
    band : float or None, default=None
        How far the path may leave the diagonal, as a share of the length. Zero is the diagonal.

    Returns
    -------
    Alignment

    Examples
    --------
    >>> align([0, 0, 1, 2], [0, 1, 2]).path.tolist()
    [[0, 0], [1, 0], [2, 1], [3, 2]]
    """
    BAND.check("band", band)
    pair = read_pair(series, template)
    check_lengths(pair)
    # The kernel works in single precision.
    frames = pair.frames - pair.frames[0]
    scale = np.abs(frames).max() or 1.0
    pair = PackedSeries((frames / scale).astype(np.float32), pair.lengths)
    costs, path = warp(pair[:1], pair[1:].frames, band, trace=True)
    return Alignment(path, float(costs.item() * scale))


def check_lengths(series: PackedSeries) -> None:
    longest = series.lengths.argmax()
    if series.lengths[longest] > MAX_LENGTH:
        raise ValueError(
            f"X[{longest}] has {series.lengths[longest]:,} timesteps, and warping takes at most "
            f"{MAX_LENGTH:,} because its cost is quadratic; downsample or split the series."
        )


def warp(
    series: PackedSeries,
    states: np.ndarray,
    band: float | None,
    trace: bool = False,
    n_stages: int = 1,
    **model: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """Each series' costs against a chain of states and, if traced, all (frame row, state) pairs.

    The costs are (n_series, n_stages), for ever longer beginnings of the chain. ``model`` holds the
    kernel's arguments for states that are densities rather than points.
    """
    starts, lengths = series.starts, series.lengths
    rules = states, 1.0 if band is None else band, trace, n_stages
    if len(series.frames) * states.size <= CELLS_PER_CALL:
        return simd.warp(series.frames, starts, lengths, *rules, **model)
    results = [
        simd.warp(series.frames, starts[chunk], lengths[chunk], *rules, **model)
        for chunk in weighted_chunks(lengths * states.size, CELLS_PER_CALL)
    ]
    costs, paths = zip(*results, strict=True)
    return np.concatenate(costs), np.concatenate(paths)
