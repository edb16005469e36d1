"""Joining clusters that only tile one skewed cloud or curved shape.

A distribution with one peak has its mean within sqrt(3) standard deviations of that peak. Two
clusters whose means lie no farther than that from their border need have no dip between them.
"""

import functools
import math
from collections.abc import Iterable

import numpy as np

from .vector_gaussians import NodeCloud

TOUCHING = math.sqrt(3)
# Even tiles lie right at that bound, so they get this margin, over the root of their rows. Groups
# that overlap would pass with it too, so it holds only for a chain of this many, whose
# gaps also keep within it on average, where chance shrinks with the root of their number.
MARGIN, CHAIN = 2.5, 3
# A sparse cluster is no bridge between two that are this many times as dense.
VALLEY = 4


def without_tiles(
    cloud: NodeCloud, labels: np.ndarray, redraws: Iterable[np.ndarray]
) -> tuple[np.ndarray, Iterable[np.ndarray]]:
    """The clusters with their tiles joined and, if there were any, the redraws likewise."""
    joined = _join_tiles(cloud, labels)
    if joined.max() + 1 == len(np.unique(labels)):
        return labels, redraws
    return joined, map(functools.partial(_join_tiles, cloud), redraws)


def _join_tiles(cloud: NodeCloud, labels: np.ndarray) -> np.ndarray:
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, centres, covariances = cloud.gaussians(labels)
    heights = np.log(sizes) - np.linalg.slogdet(covariances)[1] / 2
    margins = MARGIN / np.sqrt(np.minimum.outer(sizes, sizes))
    gaps = _separations(centres, covariances, TOUCHING + margins) - TOUCHING
    chains, sure = _peaks(heights, gaps < margins), _peaks(heights, gaps < 0)
    ones, others = np.nonzero((gaps < margins) & (chains[:, None] == chains))
    excess = np.bincount(chains[ones], (gaps / margins)[ones, others], len(sizes))
    is_even = excess < np.sqrt(np.bincount(chains[ones], minlength=len(sizes)))
    is_chain = is_even & (np.bincount(chains, minlength=len(sizes)) >= CHAIN)
    groups = np.where(is_chain[chains], chains, len(sizes) + sure)
    return np.unique(groups, return_inverse=True)[1][labels]


def _separations(centres: np.ndarray, covariances: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """For each pair, the distance between its means over the sum of its standard deviations.

    It is taken on Fisher's axis, unless the line between the means already shows it past its limit.
    """
    separations = np.full(limits.shape, np.inf)
    for one, covariance in enumerate(covariances):
        offsets, others = centres[:one] - centres[one], covariances[:one]
        near = np.flatnonzero(_along(offsets, offsets, covariance, others) < limits[one, :one])
        offsets, others = offsets[near], others[near]
        axes = np.linalg.solve(covariance + others, offsets[..., None])[..., 0]
        separations[one, near] = _along(axes, offsets, covariance, others)
    return separations


def _along(
    axes: np.ndarray, offsets: np.ndarray, covariance: np.ndarray, others: np.ndarray
) -> np.ndarray:
    spreads = sum(
        np.sqrt((axes[:, None] @ one @ axes[..., None]).ravel()) for one in (covariance, others)
    )
    return (axes * offsets).sum(axis=1) / np.maximum(spreads, np.finfo(float).tiny)


def _peaks(heights: np.ndarray, touching: np.ndarray) -> np.ndarray:
    """For each cluster, the densest that it reaches without a deep valley. Heights are logs."""
    pairs, peaks = np.argwhere(touching), np.arange(len(heights))
    for pair in pairs[np.argsort(-heights[pairs].min(axis=1), kind="stable")]:
        lower, higher = sorted(peaks[pair], key=lambda peak: heights[peak])
        if heights[lower] - heights[pair].min() < math.log(VALLEY):
            peaks[peaks == lower] = higher
    return peaks
