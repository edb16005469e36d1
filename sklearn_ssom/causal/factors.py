"""The factors of a regime's density, each estimated from weighted samples.

A factor is a ratio to the density of independent features. Its gain is the weighted sum of its
logarithm, with each sample left out of a table's estimate, so one that fits noise gains nothing.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from .._kernels import dependence
from .ranks import MISSING, N_BINS

# Pairs use cells of two bins; the cell after the last is a gap.
N_CELLS = N_BINS // 2
# Kernel widths to choose from, as shares of a feature's ranks.
MARGINAL_WIDTHS = (0.012, 0.035, 0.1)
PAIR_WIDTHS = (0.012, 0.022, 0.035, 0.06, 0.1, 0.17)
# No factor rules a sample out: each keeps this share of the independent density.
FLOOR = 0.003
# Smoothing blurs a ridge, and a blurred regime drags in its neighbours' samples. A power undoes it.
SHARPNESS = 1.3

# The features and the table of each factor, as plain values that can be saved.
Density = list[tuple[tuple[int, ...], Any]]


class Factor(NamedTuple):
    features: tuple[int, ...]
    gain: float
    left_out: np.ndarray  # the logarithm at each training sample
    table: Any  # what `log_factor` needs
    weight: float = 0.0  # of a pair: that of the samples in which both features are known


@functools.cache
def _kernels(n_bins: int, widths: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Gaussians that reflect at both ends and average 1, and their diagonals."""
    a = (np.arange(n_bins)[:, None] + 0.5) / n_bins
    gaps = np.array([a - a.T, a + a.T, 2 - a - a.T])
    kernels = np.exp(-0.5 * (gaps / np.reshape(widths, (-1, 1, 1, 1))) ** 2).sum(axis=1)
    kernels[kernels < 1e-6] = 0  # Subnormal products are slow.
    kernels = (kernels / kernels.mean(axis=(1, 2), keepdims=True)).astype(np.float32)
    return kernels, np.diagonal(kernels, axis1=1, axis2=2).copy()


def _floored_log(ratios: np.ndarray) -> np.ndarray:
    return np.log(FLOOR + (1 - FLOOR) * ratios)


class Marginals:
    """Where along each feature a regime's samples lie, compared with all samples."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes
        self.kernels, self.own = _kernels(N_BINS, MARGINAL_WIDTHS)
        counts = dependence.weighted_counts(codes, np.ones(codes.shape[1], np.float32))
        self.counts = counts[:, :N_BINS, 0].astype(np.float32)
        self.totals = self.counts @ self.kernels + 1  # (widths, features, bins)

    def fit(self, weights: np.ndarray, sums: np.ndarray, least_gains: np.ndarray) -> list[Factor]:
        """The factors that gain enough, given each bin's sums of weights and squared weights."""
        held, squares = np.ascontiguousarray(sums.transpose(2, 0, 1), dtype=np.float32)
        shares = (held.sum(axis=1, keepdims=True) + 1e-6) / (
            self.counts.sum(axis=1)[:, None] + 1e-6
        )
        near = held @ self.kernels
        own = self.own[:, None]
        others = shares * np.maximum(self.totals - own, 1)
        # The width is chosen bin by bin, leaving out a typical weight in place of each sample's.
        typical = squares / (held + 1e-12)
        ratios = (np.maximum(near - typical * own, 0) + shares) / others
        gains = np.einsum("hjb,jb->hj", _floored_log(ratios), held)
        factors = []
        for j in np.flatnonzero(gains.max(axis=0) > least_gains).tolist():
            h, bins = gains[:, j].argmax(), self.codes[j]
            rest = near[h, j].take(bins, mode="clip") - weights * self.own[h].take(
                bins, mode="clip"
            )
            left_out = _floored_log(
                (np.maximum(rest, 0) + shares[j]) / others[h, j].take(bins, mode="clip")
            )
            left_out[bins == MISSING] = 0
            table = np.zeros(N_BINS + 1, np.float32)
            table[:-1] = _floored_log((near[h, j] + shares[j]) / (shares[j] * self.totals[h, j]))
            factors.append(Factor((j,), float(gains[h, j]), left_out, table))
        return factors


def fit_pair(codes: np.ndarray, pair: tuple[int, int], weights: np.ndarray) -> Factor:
    """How much more often two features' values meet than they would by chance."""
    kernels, own = _kernels(N_CELLS, PAIR_WIDTHS)
    first, second = codes[pair[0]] >> 1, codes[pair[1]] >> 1
    size = N_CELLS + 1
    counts = np.bincount(first.astype(np.intp) * size + second, weights, size * size)
    counts = counts.reshape(size, size)[:-1, :-1].astype(np.float32)
    joint = kernels @ counts @ kernels
    rows, columns = joint.sum(axis=2) / N_CELLS, joint.sum(axis=1) / N_CELLS
    total = float(counts.sum()) + 1e-6
    ratios = dependence.left_out_ratios(first, second, weights, joint, rows, columns, own, total)
    gains = _floored_log(ratios) @ weights
    h = gains.argmax()

    # A sharpened table may do better from the next width up.
    near = slice(h, h + 2)
    joint, rows, columns = joint[near], rows[near, :, None], columns[near, None]
    sharp = ((joint + 1) / (rows * columns / total + 1)) ** SHARPNESS
    down, across = _balance(sharp, rows, columns)
    scales = down[:, :, 0].take(first, 1, mode="clip") * across[:, 0].take(second, 1, mode="clip")
    left_out = _floored_log(ratios[near] ** SHARPNESS * scales)
    left_out[:, np.maximum(first, second) == N_CELLS] = 0
    best = (left_out @ weights).argmax()
    table = np.zeros((size, size), np.float32)
    table[:-1, :-1] = _floored_log(sharp[best] * down[best] * across[best])
    return Factor(pair, float(gains[h]), left_out[best], table, total)


def _balance(
    tables: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scales for rows and columns with which a table leaves each feature's own counts alone."""
    rows, columns = rows + 1e-6, columns + 1e-6
    total = rows.sum(axis=1, keepdims=True)
    across = np.ones_like(columns)
    for _ in range(2):
        down = total / (tables @ (across * columns).swapaxes(1, 2))
        across = total / ((down * rows).swapaxes(1, 2) @ tables)
    return down, across


def fit_block(
    codes: np.ndarray, features: tuple[int, ...], weights: np.ndarray, levels: np.ndarray
) -> Factor:
    """A Gaussian copula on three or more features, for what pairs miss, such as a sum."""
    scores = np.zeros((len(features), N_BINS + 1))
    scores[:, :-1] = ndtri(np.clip(levels[list(features)], 0.002, 0.998))
    bins = codes[list(features)]
    z = np.take_along_axis(scores, bins, axis=1)
    total = weights.sum()
    moments = (z * weights) @ z.T / total
    spreads = np.sqrt(np.diag(moments)) + 1e-6
    correlations = 0.99 * moments / np.outer(spreads, spreads)
    np.fill_diagonal(correlations, 1)
    table = (scores / spreads[:, None], np.linalg.inv(correlations))
    # Unlike a table, it has too few parameters to need each sample left out.
    logs = log_factor(features, table, codes).astype(np.float32)
    return Factor(features, float(logs @ weights), logs, table)


def log_density(density: Density, codes: np.ndarray) -> np.ndarray:
    """The logarithm of a regime's product of factors, at each sample."""
    return sum((log_factor(*factor, codes) for factor in density), np.zeros(codes.shape[1]))


def log_factor(features: tuple[int, ...], table: Any, codes: np.ndarray) -> np.ndarray:
    """The logarithm of a factor at each sample; 0 where one of its features is missing."""
    bins = codes[list(features)]
    if len(features) == 1:
        return table[bins[0]]
    if len(features) == 2:
        return table[bins[0] >> 1, bins[1] >> 1]
    scores, precision = table
    z = np.take_along_axis(scores, bins, axis=1)
    logs = 0.5 * (np.linalg.slogdet(precision)[1] - np.einsum("ja,ja->a", precision @ z - z, z))
    return np.where((bins == MISSING).any(axis=0), 0, _floored_log(np.exp(np.clip(logs, -30, 500))))
