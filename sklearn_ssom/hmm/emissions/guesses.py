"""First guesses at the states of numeric frames, for EM to start from."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.vq import vq
from scipy.ndimage import uniform_filter1d

from ..._input.layout import Layout, expand_ranges
from ..._kmeans import lloyd_steps

N_POINTS, N_LLOYD_STEPS = 2000, 5
SMOOTHING = 15


def guess_states(
    frames: np.ndarray, layout: Layout, n_guesses: int, n_states: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Label the frames by k-means on their values, their local level, or how much they move.

    States are numbered by when in their strings they occur, which suits a left-to-right model.
    """
    lengths = layout.string_lengths
    times = expand_ranges(0 * lengths, lengths) / np.repeat(lengths, lengths)
    for guess in range(n_guesses):
        view = _VIEWS[guess % len(_VIEWS)](frames)
        labels = _nearest(view, _k_means(view, n_states, rng))
        sizes = np.maximum(np.bincount(labels, minlength=n_states), 1)
        yield np.argsort(np.argsort(np.bincount(labels, times, n_states) / sizes))[labels]


def _smoothed(frames: np.ndarray) -> np.ndarray:
    return uniform_filter1d(frames, SMOOTHING, axis=0)


def _by_deviation(frames: np.ndarray) -> np.ndarray:
    return frames / np.maximum(frames.std(axis=0), 1e-10)


def _movement(frames: np.ndarray) -> np.ndarray:
    """The local size of the values and of their changes, which tells dynamics apart."""
    sizes = np.hstack([frames, np.diff(frames, axis=0, prepend=frames[:1])])
    return np.log(abs(_smoothed(abs(sizes))) + 0.01)


_VIEWS = (np.asarray, _movement, _by_deviation, _smoothed)


def _k_means(points: np.ndarray, n_centres: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ and a few of Lloyd's steps."""
    points = points[rng.integers(len(points), size=N_POINTS)]
    norms = np.einsum("ij,ij->i", points, points)
    chosen, costs = [0], np.square(points - points[0]).sum(axis=1)
    for _ in range(1, n_centres):
        totals = np.cumsum(costs)
        trials = np.searchsorted(totals, rng.random(4) * totals[-1])
        squares = np.maximum(norms[trials, None] - 2 * points[trials] @ points.T + norms, 0)
        best = np.minimum(costs, squares).sum(axis=1).argmin()
        chosen.append(trials[best])
        costs = np.minimum(costs, squares[best])
    return lloyd_steps(points, points[chosen], _members, N_LLOYD_STEPS)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return vq(points, centres, check_finite=False)[0]


def _members(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.eye(len(centres))[_nearest(points, centres)].T
