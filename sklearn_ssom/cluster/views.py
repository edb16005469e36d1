"""From counts, of n-grams or of numeric words, to short rows in which distance tells groups apart.

A row joins four views, each of length 1 before it is weighted:

* plain: the main directions of the weighted root counts;
* steady: the same, after damping whatever also differs between the two halves of a sample;
* regional: how well the counts fit each of a few dozen regions of the data;
* timing: which symbols fall in which part of the sample, if that matters in the data.
"""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.cluster import KMeans

from .._formats.values import saved_as
from .._sparse import members_of
from .evidence import FEW_SAMPLES
from .rows import product, row_sums, sparse_axes, unit, unit_roots

N_FIRST_AXES, N_AXES = 64, 16
MAX_COLUMNS = 30_000
N_REGIONS, SAMPLES_PER_REGION = 32, 6
PLAIN_WEIGHT = REGIONAL_WEIGHT = 0.5
# Timing gets its full weight once the place in a sample explains this share of a symbol's entropy.
FULL_TIMING = 0.1


class Counts(NamedTuple):
    """Sparse rows, one for each sample."""

    whole: Any
    timing: Any


@saved_as("projection")
@dataclass(frozen=True, eq=False)
class Projection:
    """Weighted root counts, about their mean, along some axes."""

    columns: np.ndarray
    factors: np.ndarray
    axes: np.ndarray
    offset: np.ndarray

    @classmethod
    def learn(cls, counts: Any, n_axes: int) -> Self:
        """Columns that two samples share, weighted by the root of their inverse frequency."""
        n_samples, holders = counts.shape[0], np.bincount(counts.indices, None, counts.shape[1])
        columns = np.sort(np.argsort(-holders, kind="stable")[:MAX_COLUMNS])
        columns = columns[holders[columns] > (n_samples >= FEW_SAMPLES)]
        factors = np.sqrt(1 + np.log((1 + n_samples) / (1 + holders[columns])), dtype=np.float32)
        roots = unit_roots(counts[:, columns], factors)
        axes = sparse_axes(roots, n_axes)
        return cls(columns, factors, axes, product(roots, axes).mean(axis=0))

    def turned(self, turn: np.ndarray) -> Self:
        turn = turn.astype(np.float32)
        return type(self)(self.columns, self.factors, self.axes @ turn, self.offset @ turn)

    def __call__(self, counts: Any) -> np.ndarray:
        return product(unit_roots(counts[:, self.columns], self.factors), self.axes) - self.offset


class Rows(NamedTuple):
    """The training samples' rows."""

    placed: np.ndarray  # as any sample gets them
    unbiased: np.ndarray  # as they would be if each sample were new to the regions
    unscaled: np.ndarray
    is_continuum: bool = False


@saved_as("views")
@dataclass(frozen=True, eq=False)
class Views:
    projection: Projection  # the steady axes, and then as many plain ones
    timing: Projection
    timing_weight: float
    region_logs: np.ndarray  # (n_columns, n_regions): smoothed log-frequencies
    temperature: float

    @classmethod
    def learn(cls, counts: Counts, halves: Any, timing_share: float) -> tuple[Self, Rows]:
        first = Projection.learn(counts.whole, N_FIRST_AXES)
        projection = first.turned(_steady_and_plain(first(counts.whole), *map(first, halves)))
        weight = float(np.clip(timing_share / FULL_TIMING, 0, 1))
        timing = Projection.learn(counts.timing[:, : None if weight > 0.1 else 0], N_AXES)
        linear = _linear_views(projection, timing, weight, counts)
        kept = counts.whole[:, projection.columns]
        logs, fits = _fit_regions(kept, _regions(linear))
        costs = _costs(fits, kept)
        temperature = float(np.median(costs[costs > 0]) / 2) if costs.any() else 1.0
        views = cls(projection, timing, weight, logs, temperature)
        unbiased = np.hstack([linear, views._regional(costs)])
        return views, Rows(views._with_regional(linear, kept), unbiased, views._unscaled(counts))

    def __call__(self, counts: Counts) -> np.ndarray:
        kept = counts.whole[:, self.projection.columns]
        linear = _linear_views(self.projection, self.timing, self.timing_weight, counts)
        return self._with_regional(linear, kept)

    def _with_regional(self, linear: np.ndarray, kept: Any) -> np.ndarray:
        return np.hstack([linear, self._regional(_costs(product(kept, self.region_logs), kept))])

    @property
    def sees_timing(self) -> bool:
        return len(self.timing.columns) > 0

    def _unscaled(self, counts: Counts) -> np.ndarray:
        """The steady and timing views with each row's own length, which keeps a cloud's middle."""
        steady, timing = np.hsplit(self.projection(counts.whole), 2)[0], self.timing(counts.timing)
        sizes = [max(float(np.linalg.norm(view)), 1e-30) for view in (steady, timing)]
        return np.hstack([steady / sizes[0], timing * (self.timing_weight / sizes[1])])

    def _regional(self, costs: np.ndarray) -> np.ndarray:
        nearness = np.exp(-np.minimum(costs / self.temperature, 30), dtype=np.float32)
        return REGIONAL_WEIGHT * unit(nearness - nearness.mean(axis=1, keepdims=True))


def _steady_and_plain(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    changes = (first - second).astype(float)
    changes -= changes.mean(axis=0)
    within, turn = np.linalg.eigh(changes.T @ changes)
    # A weaker ridge blows up directions that a few near-copies share.
    whitening = turn / np.sqrt(within + within.sum() / max(len(within), 1) + 1e-6)
    white = rows @ whitening
    steady = whitening @ np.linalg.eigh(white.T @ white)[1][:, ::-1][:, :N_AXES]
    steady /= abs(steady).max(initial=1e-30)
    return np.hstack([steady, np.eye(*steady.shape)])


def _linear_views(
    projection: Projection, timing: Projection, timing_weight: float, counts: Counts
) -> np.ndarray:
    steady, plain = map(unit, np.hsplit(projection(counts.whole), 2))
    return np.hstack([steady, PLAIN_WEIGHT * plain, timing_weight * unit(timing(counts.timing))])


def _regions(rows: np.ndarray) -> np.ndarray:
    if not rows.size or len(rows) < 2:
        return np.zeros(len(rows), dtype=np.int64)
    count = int(np.clip(len(rows) // SAMPLES_PER_REGION, 2, N_REGIONS))
    with warnings.catch_warnings(action="ignore"):  # fewer distinct rows than regions
        labels = KMeans(count, max_iter=20, random_state=0).fit_predict(rows)
    return np.unique(labels, return_inverse=True)[1]


def _fit_regions(counts: Any, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each region's log-frequencies, and each sample's fit to them without its own counts."""
    sums, lengths = (members_of(regions) @ counts).toarray(), row_sums(counts)
    prior = counts.shape[1] * sums.sum(axis=0) / max(sums.sum(), 1)
    totals = sums.sum(axis=1) + max(counts.shape[1], 1)
    logs = np.log((sums + prior) / totals[:, None]).T.astype(np.float32)
    fits, owners = product(counts, logs), np.repeat(np.arange(len(regions)), np.diff(counts.indptr))
    others = np.maximum(sums[regions[owners], counts.indices] - counts.data, 0)
    own = np.bincount(owners, counts.data * np.log(others + prior[counts.indices]), len(regions))
    fits[np.arange(len(regions)), regions] = own - lengths * np.log(totals[regions] - lengths)
    return logs, fits


def _costs(fits: np.ndarray, counts: Any) -> np.ndarray:
    return (fits.max(axis=1, keepdims=True) - fits) / np.maximum(row_sums(counts), 1)[:, None]
