"""Splitting a class into groups of similar series, and aligning each group to its medoid."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._input.series import PackedSeries
from .alignment import warp

SERIES_PER_GROUP = 3
MAX_SWAPS = 10


@dataclass(frozen=True)
class Group:
    """Series aligned to one medoid, each frame of which is a state."""

    medoid: int
    members: np.ndarray
    rows: np.ndarray  # the frames on all paths, sorted by state
    bounds: np.ndarray  # state j holds rows[bounds[j]:bounds[j + 1]]

    @property
    def n_series(self) -> int:
        return len(self.members)

    def pools(self, segment_length: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each state's pool starts and stops in ``rows``, when it spans several states."""
        n_states = len(self.bounds) - 1
        ends = np.minimum(np.arange(n_states) + min(segment_length, n_states), n_states)
        return self.bounds[:-1], self.bounds[ends]


def find_groups(
    series: PackedSeries,
    max_groups: int,
    max_candidates: int | None,
    band: float | None,
    n_refinements: int,
    rng: np.random.Generator,
) -> list[Group]:
    """The whole class as one group, and then its parts by k-medoids.

    Medoids come from a sample of the class, which keeps the work linear in its size.
    """
    candidates = np.sort(rng.permutation(len(series))[:max_candidates])
    distances = _pairwise_distances(series[candidates], band)
    everyone = np.arange(len(series))
    align = partial(_aligned, series, band=band, n_refinements=n_refinements)
    groups = [align(everyone, candidates[distances.sum(axis=1).argmin()])]
    n_parts = min(max_groups - 1, len(candidates) // SERIES_PER_GROUP)
    if n_parts < 2:
        return groups

    chosen = _k_medoids(distances, n_parts)
    medoids = candidates[chosen]
    if len(candidates) == len(series):
        nearest = distances[chosen].argmin(axis=0)
    else:
        nearest = np.hstack(
            [warp(series, _frames(series, one), band)[0] for one in medoids]
        ).argmin(1)
    return groups + [align(everyone[nearest == part], medoids[part]) for part in np.unique(nearest)]


def _frames(series: PackedSeries, index: int) -> np.ndarray:
    return series[index : index + 1].frames


def _pairwise_distances(series: PackedSeries, band: float | None) -> np.ndarray:
    distances = np.zeros((len(series), len(series)))
    for index in range(1, len(series)):
        distances[index, :index] = warp(series[:index], _frames(series, index), band)[0][:, 0]
    return distances + distances.T


def _k_medoids(distances: np.ndarray, n_medoids: int) -> np.ndarray:
    """Add the medoid that helps most, one at a time; then move each to its group's centre."""
    chosen, nearest = [], np.full(len(distances), np.inf)
    for _ in range(n_medoids):
        chosen.append(np.minimum(distances, nearest).sum(axis=1).argmin())
        nearest = np.minimum(nearest, distances[chosen[-1]])
    medoids = np.unique(chosen)
    for _ in range(MAX_SWAPS):
        owners = distances[medoids].argmin(axis=0)
        belongs = owners[:, None] == np.unique(owners)
        centres = np.unique(np.where(belongs, distances @ belongs, np.inf).argmin(axis=0))
        if np.array_equal(centres, medoids):
            break
        medoids = centres
    return medoids


def _aligned(
    series: PackedSeries, members: np.ndarray, medoid: int, band: float | None, n_refinements: int
) -> Group:
    """Align the members to the medoid, and then again to the mean of each state."""
    states, own = _frames(series, medoid), series[members]
    for _ in range(1 + n_refinements):
        path = warp(own, states, band, trace=True)[1]
        # Sixteen bits hold any state, and let NumPy use a radix sort.
        rows = path[np.argsort(path[:, 1].astype(np.int16), kind="stable"), 0]
        bounds = np.append(0, np.cumsum(np.bincount(path[:, 1])))
        sums = np.add.reduceat(own.frames[rows], bounds[:-1], dtype=np.float64)
        states = (sums / np.diff(bounds)[:, None]).astype(np.float32)
    return Group(int(medoid), members, series.rows_of(members)[rows], bounds)
