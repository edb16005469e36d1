"""Small stand-ins for large data: an importance sample, and the leading principal axes."""

import math
from typing import NamedTuple

import numpy as np

from ..._input.vectors import Vectors
from ..._work import Resident, even_chunks, join_rows
from .codebook import Codebook, check_spread
from .tally import Chunk, means_of, on_samples, sum_by_node

N_PIVOTS = 16
MAX_EXACT_WIDTH = 96
N_AXES = 32


class Axes(NamedTuple):
    """Principal axes, the leading one first."""

    centre: np.ndarray
    directions: np.ndarray  # (n_features, n_axes)
    variances: np.ndarray
    scatter: float  # The variances along all axes, kept or not, add up to this.

    def project(self, samples: Vectors) -> Vectors:
        """Coordinates along the axes, for dense rows without gaps."""
        centre: np.ndarray = self.centre.astype(samples.dtype)
        directions: np.ndarray = self.directions.astype(samples.dtype)
        blocks = even_chunks(len(samples), 2**17 // samples.n_features)
        parts = ((samples[rows].dense() - centre) @ directions for rows in blocks)
        return Vectors(join_rows(parts, len(samples)))


def pick_rows(data: Chunk, count: int, centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random rows by weight, as dense vectors with their gaps filled from ``centre``."""
    shares = data.weights / data.weights.sum()
    repeat = count > np.count_nonzero(shares)
    rows = data.samples[rng.choice(len(shares), count, replace=bool(repeat), p=shares)].dense()
    return np.where(np.isnan(rows), centre, rows)


def mean_of(data: Chunk, gaps: bool) -> np.ndarray:
    """The weighted mean of each feature, or 0 if it was never observed."""
    sums, weights = sum_by_node(data, np.zeros(len(data.samples), dtype=np.intp), 1, gaps)
    if not weights.any():
        raise ValueError(
            "X has nothing to learn from: every row with a weight is all NaN, or all zero under "
            "the cosine metric."
        )
    return means_of(sums[0], np.zeros(data.samples.n_features))


def importance(
    data: Chunk, centre: np.ndarray, rng: np.random.Generator, chunks: Resident
) -> np.ndarray:
    """Chances of being sampled, which favour rows that are far out or in a small group.

    A third goes by weight, a third by squared distance to a few random pivots, and a third evenly
    to the pivots' groups.
    """
    weights = data.weights
    pivots = Codebook(pick_rows(data, N_PIVOTS, centre, rng), centre)
    groups, errors = map(np.concatenate, zip(*on_samples(pivots.match, chunks), strict=True))
    errors[weights == 0] = 0
    check_spread(math.sqrt(errors.max()))
    group_weights = np.maximum(np.bincount(groups, weights), np.finfo(float).tiny)
    terms = weights, weights * errors, weights / group_weights[groups]
    chances = np.add.reduce([term / term.sum() for term in terms if term.any()])
    return chances / chances.sum()


def draw_sample(data: Chunk, chances: np.ndarray, size: int, rng: np.random.Generator) -> Chunk:
    """About ``size`` rows, reweighted so that their sums estimate those of all rows."""
    inclusion = np.minimum(1, size * chances)
    kept = np.flatnonzero(rng.random(len(chances)) < inclusion)
    return Chunk(data.samples[kept], data.weights[kept] / inclusion[kept])


def principal_axes(data: Chunk, centre: np.ndarray, rng: np.random.Generator) -> Axes:
    """All axes of narrow data, and the leading ones of wide data by subspace iteration."""
    samples, shares = data.samples, data.weights / data.weights.sum()
    if samples.is_sparse:
        values, gaps, blank = samples.split()
        rows, offset = values + gaps.multiply(centre).tocsr(), centre
        shares = np.where(blank, 0, shares)
        scatter = max(0, shares @ (rows.power(2).sum(axis=1) - 2 * rows @ centre + centre @ centre))
    else:
        rows, offset = samples.dense() - centre, np.zeros_like(centre)
        rows[np.isnan(rows)] = rows[shares == 0] = 0
        scatter = shares @ np.einsum("ij,ij->i", rows, rows)
    check_spread(math.sqrt(scatter))

    def covariance_times(basis: np.ndarray) -> np.ndarray:
        scores = (rows @ basis - offset @ basis) * shares[:, None]
        return rows.T @ scores - np.outer(offset, scores.sum(axis=0))

    if len(centre) > MAX_EXACT_WIDTH:
        basis = rng.standard_normal((len(centre), N_AXES))
        for _ in range(2):
            basis = np.linalg.qr(covariance_times(basis))[0]
        covariance = basis.T @ covariance_times(basis)
    elif samples.is_sparse:
        basis = np.eye(len(centre))
        covariance = covariance_times(basis)
    else:
        rows *= np.sqrt(shares)[:, None]
        basis, covariance = np.eye(len(centre)), rows.T @ rows
    variances, rotation = np.linalg.eigh(covariance)
    directions = basis @ rotation[:, ::-1]
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(variances))])
    return Axes(centre, directions, np.maximum(variances[::-1], 0), float(scatter))
