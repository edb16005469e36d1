"""A quick test of every pair of features for dependence of any smooth shape."""

import functools

import numpy as np
from scipy.special import chdtri

from .._kernels import dependence
from .._work import even_chunks
from .ranks import MISSING, N_BINS

# A pair is tested on the first 1, 2 and 4 cosines of each feature's ranks.
ORDERS = np.array([1, 2, 4])
_FREQUENCIES = (np.pi * np.arange(1, 5)).astype(np.float32)
_TERMS = np.array([np.maximum(*np.indices((4, 4))).ravel() < n for n in ORDERS], np.float32).T


def dependent_pairs(
    codes: np.ndarray, weights: np.ndarray, held: np.ndarray, levels: np.ndarray, alpha: float
) -> list[tuple[int, int]]:
    """The pairs that pass at the family-wise level ``alpha``, strongest first.

    ``held`` is the weight in each feature's bins, and ``levels`` their ranks under the weights.
    """
    n_features, n_samples = codes.shape
    basis, roots = _orthonormal_cosines(held, levels), np.sqrt(weights)
    products = np.zeros((4 * n_features, 4 * n_features), np.float32)
    for block in even_chunks(n_samples, 4096):
        terms = dependence.expand(np.ascontiguousarray(codes[:, block]), basis, roots[block])
        products += terms.T @ terms
    first, second = _all_pairs(n_features)
    squares = products.reshape(n_features, 4, n_features, 4)[first, :, second].reshape(-1, 16) ** 2
    totals = max(weights.sum(), 1)
    if codes.max() == MISSING:
        seen = (codes != MISSING) * roots
        totals = np.maximum(seen @ seen.T, 1)[first, second, None]
    statistics = squares @ _TERMS / totals
    passed = np.flatnonzero((statistics > _critical_values(len(first), alpha)).any(axis=1))
    passed = passed[np.argsort(-statistics[passed, -1], kind="stable")]
    return list(zip(first[passed].tolist(), second[passed].tolist(), strict=True))


@functools.lru_cache(maxsize=4)
def _all_pairs(n_features: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(n_features, 1)


@functools.lru_cache(maxsize=4)
def _critical_values(n_pairs: int, alpha: float) -> np.ndarray:
    return chdtri(ORDERS**2, alpha / (len(ORDERS) * max(n_pairs, 1)))


def _orthonormal_cosines(held: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Four functions of each feature's bin, uncorrelated even with ties, and 0 in a gap."""
    shares = (held / (held.sum(axis=1, keepdims=True) + 1e-12)).astype(np.float32)[:, None]
    waves = np.cos(levels.astype(np.float32)[:, None] * _FREQUENCIES[:, None])
    waves -= waves @ shares.transpose(0, 2, 1)
    covariances = (waves * shares) @ waves.transpose(0, 2, 1) + 1e-4 * np.eye(4)
    whiten = np.linalg.inv(np.linalg.cholesky(covariances)).astype(np.float32)
    basis = np.zeros((len(held), N_BINS + 1, 4), np.float32)
    basis[:, :-1] = (whiten @ waves).transpose(0, 2, 1)
    return basis
