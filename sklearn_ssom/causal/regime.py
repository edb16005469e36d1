"""One regime: a forest of dependent pairs, fitted to weighted samples."""

import math
from typing import NamedTuple

import numpy as np

from .._kernels import dependence
from .factors import Density, Factor, Marginals, fit_block, fit_pair
from .ranks import N_BINS
from .screening import dependent_pairs

# A regime needs the weight of this many samples.
MIN_WEIGHT = 20


class Regime(NamedTuple):
    pairs: list[Factor]  # the forest
    factors: list[Factor]  # those that make up the density
    left_out: np.ndarray  # log-density of each training sample
    weight: float
    cost: float  # what its size takes from the score
    trees: np.ndarray  # per feature: a label that it shares with those that pairs connect it to

    @property
    def mask(self) -> frozenset[int]:
        return frozenset(feature for pair in self.pairs for feature in pair.features)

    @property
    def density(self) -> Density:
        return [(factor.features, factor.table) for factor in self.factors]


class RegimeFitter:
    """Fits regimes to one table of codes, shaped (n_features, n_samples)."""

    def __init__(self, codes: np.ndarray, alpha: float) -> None:
        self.codes, self.alpha = codes, alpha
        self.marginals = Marginals(codes)
        # The log-likelihood that a factor must gain.
        self.price = math.log(codes.shape[1])

    def fit(self, weights: np.ndarray, banned: np.ndarray | None = None) -> Regime:
        """Fit a regime that holds no pair (i, j) for which ``banned[i, j]`` is set."""
        sums = dependence.weighted_counts(self.codes, weights)[:, :N_BINS]
        held = sums[..., 0]
        levels = (held.cumsum(axis=1) - held / 2) / (held.sum(axis=1, keepdims=True) + 1e-12)

        trees = np.arange(len(self.codes))
        pairs = []
        for i, j in dependent_pairs(self.codes, weights, held, levels, self.alpha):
            if trees[i] != trees[j] and (banned is None or not banned[i, j]):
                pair = fit_pair(self.codes, (i, j), weights)
                # Two rare values can meet twice by chance, so no two samples may carry a pair.
                if pair.gain - 2 * (pair.left_out * weights).max() > self.price:
                    pairs.append(pair)
                    trees[trees == trees[j]] = trees[i]

        # A marginal does not enter the mask, so a feature can choose a regime and stay out of it.
        sizes = np.bincount(trees)
        factors = self.marginals.fit(weights, sums, np.where(sizes[trees] == 1, self.price, 0))
        cost = sum(min(factor.gain, self.price) for factor in factors) + self.price * len(pairs)
        for tree in np.flatnonzero(sizes > 1):
            parts = [pair for pair in pairs if trees[pair.features[0]] == tree]
            if len(parts) > 1:
                members = tuple(np.flatnonzero(trees == tree).tolist())
                block = fit_block(self.codes, members, weights, levels)
                if block.gain > sum(pair.gain for pair in parts):
                    parts = [block]
            factors += parts
        left_out = sum((factor.left_out for factor in factors), np.zeros_like(weights))
        return Regime(pairs, factors, left_out, float(weights.sum()), cost, trees)
