"""Dividing a regime whose rows follow two relations among the same features.

One table of a pair fits two relations as well as two tables do, so likelihood cannot find them.
Shape can: slices of one relation meet end to end, while two relations leave a gap, or cross.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtr, expit

from .ranks import MISSING, centred_ranks, rank_correlations
from .regime import MIN_WEIGHT, RegimeFitter

# A feature with more of its rows than this on one value would only be divided into its levels.
MAX_TIED = 0.25
# With fewer rows for each principal axis, some cut through pure noise shows a gap.
ROWS_PER_AXIS = 25
N_ROUNDS = 20
# The most rows in a gap, as a share of those in as wide a strip on its thinner side.
GAP_DEPTH = 0.25
# Crossing relations correlate this strongly. Opposite quarters of pure noise reach 0.75.
CROSSING = 0.85
# Their mean ranks are this close. Those of the two arms of a U are 0.5 apart.
CROSSING_OFFSET = 0.2


def divide(fitter: RegimeFitter, weights: np.ndarray) -> np.ndarray | None:
    """Weights, as (n_regimes, n_samples), with one regime divided in two, if any can be."""
    for index, whole in enumerate(weights):
        if parts := next(_divisions(fitter, whole), None):
            return np.vstack([weights[:index], *parts, weights[index + 1 :]])
    return None


def _divisions(fitter: RegimeFitter, weights: np.ndarray) -> Iterator[list[np.ndarray]]:
    """Ways to share out a regime's weights, so that linked features have a pair in both parts."""
    regime, counts = fitter.fit(weights), fitter.marginals.counts
    is_smooth = counts.max(axis=1) <= MAX_TIED * counts.sum(axis=1)
    for tree in np.unique(regime.trees[list(regime.mask)]):
        linked = regime.trees == tree
        codes = fitter.codes[linked & is_smooth]
        rows = np.flatnonzero((weights > 0.5) & ((codes != MISSING).sum(axis=0) > 1))
        for side in _cuts(codes[:, rows], fitter.alpha) if len(rows) >= 2 * ROWS_PER_AXIS else []:
            shares = np.full(len(weights), 0.5, np.float32)
            shares[rows] = side
            parts = [weights * shares, weights * (1 - shares)]
            if all(linked[list(fitter.fit(part).mask)].any() for part in parts):
                yield parts


def _cuts(codes: np.ndarray, alpha: float) -> Iterator[np.ndarray]:
    """The cuts of the rows whose sides leave a gap or cross."""
    # Ties are spread over their ranks, or there would be a gap between any two values.
    ranks = centred_ranks(codes, np.random.default_rng(0).random(codes.shape)).T
    axes = np.linalg.eigh(ranks.T @ ranks)[1][:, ::-1]
    points = ranks @ axes[:, : len(ranks) // ROWS_PER_AXIS]
    for start in (*(points.T > 0), np.abs(points[:, 0]) > np.abs(points[:, 1])):
        side = _two_gaussians(points, start)
        if min(side.sum(), (~side).sum()) < MIN_WEIGHT:
            continue
        inside, beside = _gap(points, side)
        # The strip must also be surely under half as full as the other, as that in a ring is not.
        has_gap = inside < GAP_DEPTH * beside and bdtr(inside, inside + beside, 1 / 3) < alpha
        if has_gap or _cross(codes, ranks, side):
            yield side


def _two_gaussians(points: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Improve a cut by expectation-maximisation of two Gaussians."""
    chances = side.astype(float)
    for _ in range(N_ROUNDS):
        chances = expit(_log_gaussian(points, chances) - _log_gaussian(points, 1 - chances))
    return chances > 0.5


def _log_gaussian(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = weights.sum() + 1e-9
    offsets = points - weights @ points / total
    covariance = (offsets.T * weights) @ offsets / total + 1e-4 * np.eye(points.shape[1])
    distances = np.einsum("ij,ij->i", offsets @ np.linalg.inv(covariance), offsets)
    return np.log(total) - (distances + np.linalg.slogdet(covariance)[1]) / 2


def _gap(points: np.ndarray, side: np.ndarray) -> tuple[int, int]:
    """The rows in the emptiest strip between two sides, and in the thinner side's fullest strip.

    Strips lie across Fisher's discriminant, and are a quarter as wide as the means are apart.
    """
    design = np.column_stack([points, np.ones(len(points))])
    places = design @ np.linalg.lstsq(design, side, rcond=None)[0]
    low, high = places[~side].mean(), places[side].mean()
    centres, ordered, reach = np.linspace(low, high, 17), np.sort(places), (high - low) / 8
    counts = ordered.searchsorted(centres + reach) - ordered.searchsorted(centres - reach)
    emptiest = counts.argmin()
    return counts[emptiest], min(counts[: emptiest + 1].max(), counts[emptiest:].max())


def _cross(codes: np.ndarray, ranks: np.ndarray, side: np.ndarray) -> bool:
    """Whether some pair rises on one side and falls on the other, over the same ranges."""
    shared = np.abs(ranks[side].mean(axis=0) - ranks[~side].mean(axis=0)) < CROSSING_OFFSET
    one, other = (rank_correlations(codes[shared][:, rows]) for rows in (side, ~side))
    return bool(((one * other < 0) & (np.minimum(abs(one), abs(other)) > CROSSING)).any())
