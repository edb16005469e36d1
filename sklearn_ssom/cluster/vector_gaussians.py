"""Gaussian clusters of the samples, worked out from what each node won."""

import copy
import math
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

MAX_AXES = 32
N_STARTS = 3
# The share of the variance along each axis that keeps every covariance invertible.
RIDGE = 1e-6
# Each cluster's covariance is drawn toward the spread within nodes by this many samples.
PRIOR_SAMPLES = 2.0


class NodeCloud:
    """Samples summarised as a cloud at each node: a mean, a count and a variance per feature.

    Covariances are full along the leading axes of the means, and round along the others. Along
    the axes all clouds share one ``shape``, a covariance relative to their variance, and no
    covariance is less than ``rounding``.
    """

    def __init__(self, means: np.ndarray, counts: np.ndarray, variances: np.ndarray) -> None:
        self.counts, self.n_samples, self.n_features = counts, counts.sum(), means.shape[1]
        self.centre = counts @ means / self.n_samples
        centred = means - self.centre
        if self.n_features > MAX_AXES:
            weighted, n_axes = centred * np.sqrt(counts)[:, None], min(MAX_AXES, len(means))
            self.axes = randomized_svd(weighted, n_axes, n_iter=2, random_state=0)[2]
        else:
            self.axes = np.eye(self.n_features)
        self.points, self.n_axes = centred @ self.axes.T, len(self.axes)
        self.n_rest = self.n_features - self.n_axes
        rest = np.square(centred - self.points @ self.axes).sum(axis=1)
        self.variances = variances
        self.rest_variances = variances + rest / max(self.n_rest, 1)
        self.shape, self.rounding = np.eye(self.n_axes), np.zeros((self.n_axes,) * 2)
        self.spreads = counts @ np.square(self.points) / self.n_samples
        self.spreads += 1e-12 * self.spreads.max() + 1e-100
        self.prior = max(counts @ variances / self.n_samples, 1e-9 * self.spreads.max())

    def measure_shape(self, offsets: np.ndarray) -> None:
        """Set ``shape`` from some samples' offsets from the means of their nodes."""
        along = offsets @ self.axes.T
        if (total := np.square(offsets).sum() / self.n_features) > 0:
            self.shape = along.T @ along / total

    def measure_rounding(self, rows: np.ndarray) -> None:
        """Set ``rounding`` from each column's least step, or a Gaussian could sit on one value."""
        steps = np.diff(np.sort(rows, axis=0).astype(float), axis=0)
        least = steps.min(axis=0, where=steps > 0, initial=np.inf)
        self.rounding = self.axes * np.where(least < np.inf, least, 0) ** 2 / 12 @ self.axes.T

    def place(self, rows: np.ndarray) -> np.ndarray:
        """Complete rows, on the axes."""
        return (rows - self.centre) @ self.axes.T

    def reweighted(self, counts: np.ndarray) -> Self:
        other = copy.copy(self)
        other.counts, other.n_samples = counts, counts.sum()
        return other

    def kmeans_starts(self, count: int, seed: int) -> list[np.ndarray]:
        if not 1 < count < len(np.unique(self.points, axis=0)):
            return []
        models = (KMeans(count, random_state=seed + trial) for trial in range(N_STARTS))
        return [model.fit_predict(self.points, sample_weight=self.counts) for model in models]

    def gaussians(self, labels: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each cluster's size, and its centre and covariance on the leading axes."""
        return self._estimate(_memberships(labels))[:3]

    def fit_of(self, labels: np.ndarray) -> float:
        """The log-likelihood, up to a constant, of the mixture of these clusters' Gaussians."""
        return float(self.counts @ logsumexp(self._log_joint(_memberships(labels)), axis=1))

    def best_mixture(self, *starts: np.ndarray) -> np.ndarray:
        """The likeliest clusters that EM reaches from any of the starts."""
        return max(map(self._refine, starts), key=lambda result: result[1])[0]

    def telling_share(self, labels: np.ndarray, points: np.ndarray, nodes: np.ndarray) -> float:
        """Among rows and draws from their clusters, how often the nearest is of the same kind."""
        _, centres, covariances = self.gaussians(labels)
        noise = np.random.default_rng(0).standard_normal(points.shape)
        factors, own = np.linalg.cholesky(covariances), labels[nodes]
        both = np.vstack([points, centres[own] + np.einsum("nij,nj->ni", factors[own], noise)])
        search = NearestNeighbors(n_neighbors=min(3, len(both) - 1), algorithm="brute")
        is_real = np.arange(len(both)) < len(points)
        return float((is_real[search.fit(both).kneighbors()[1]] == is_real[:, None]).mean())

    def overlap(self, labels: np.ndarray) -> float:
        """The mean chance that a sample came from another Gaussian than its likeliest."""
        chances = softmax(self._log_joint(_memberships(labels)), axis=1)
        return float(1 - self.counts @ chances.max(axis=1) / self.n_samples)

    def bic(self, labels: np.ndarray) -> float:
        """BIC of the labelled samples, under the best kind of covariance; lower is better."""
        sizes, _, covariances, rest = self._estimate(_memberships(labels))
        # Drawn toward the spread of all clusters, a few close samples cannot pass for a cluster.
        shares, extra = sizes / self.n_samples, PRIOR_SAMPLES / (sizes + PRIOR_SAMPLES)
        covariances += extra[:, None, None] * np.tensordot(shares, covariances, 1)
        rest += extra * (shares @ rest)
        variances, rest_volumes = np.einsum("kii->ki", covariances), self.n_rest * np.log(rest)
        traces = variances.sum(axis=1) + self.n_rest * rest
        n_full = self.n_axes * (self.n_axes + 1) / 2
        families = [
            (self.n_features * np.log(traces / self.n_features), 1),
            (np.log(variances).sum(axis=1) + rest_volumes, self.n_axes + bool(self.n_rest)),
            (np.linalg.slogdet(covariances)[1] + rest_volumes, n_full + bool(self.n_rest)),
        ]
        base = self.n_features * math.log(2 * math.pi * math.e) - 2 * np.log(shares)
        return min(
            sizes @ (base + log_volumes)
            + (len(sizes) * (1 + self.n_features + n_shape) - 1) * math.log(self.n_samples)
            for log_volumes, n_shape in families
        )

    def _refine(self, labels: np.ndarray) -> tuple[np.ndarray, float]:
        """Move nodes between clusters by EM, never emptying one. Also return the log-likelihood."""
        memberships, best = _memberships(labels), -np.inf
        for _ in range(60):
            scores = self._log_joint(memberships)
            memberships, moved = softmax(scores, axis=1), scores.argmax(axis=1)
            if len(np.unique(moved)) < scores.shape[1]:
                break
            fit = self.counts @ (scores.max(axis=1) - np.log(memberships.max(axis=1)))
            labels, gain, best = moved, fit - best, fit
            if abs(gain) < 1e-3 * self.n_samples:
                break
        return labels, best

    def _estimate(self, memberships: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each cluster's size, centre, covariance on the leading axes and variance on the rest."""
        weights = memberships.T * self.counts
        sizes = weights.sum(axis=1)
        centres = weights @ self.points / sizes[:, None]
        scatters = np.empty((len(sizes), self.n_axes, self.n_axes))
        for cluster, (shares, centre) in enumerate(zip(weights, centres, strict=True)):
            offsets = self.points[shares > 0] - centre
            scatters[cluster] = offsets.T * shares[shares > 0] @ offsets
        prior, totals = PRIOR_SAMPLES * self.prior, sizes + PRIOR_SAMPLES
        scatters += (weights @ self.variances + prior)[:, None, None] * self.shape
        scatters += totals[:, None, None] * (RIDGE * np.diag(self.spreads) + self.rounding)
        rest = (weights @ self.rest_variances + prior) / totals
        return sizes, centres, scatters / totals[:, None, None], rest

    def _log_joint(self, memberships: np.ndarray) -> np.ndarray:
        """Mean log-probability of each node's samples with each cluster, up to a constant."""
        sizes, centres, covariances, rest = self._estimate(memberships)
        precisions, offsets = np.linalg.inv(covariances), self.points - centres[:, None]
        costs = np.einsum("kni,kni->nk", offsets @ precisions, offsets)
        costs += np.outer(self.variances, (precisions * self.shape).sum(axis=(1, 2)))
        costs += self.n_rest * (self.rest_variances[:, None] / rest + np.log(rest))
        return np.log(sizes) - 0.5 * (costs + np.linalg.slogdet(covariances)[1])


def _memberships(labels: np.ndarray) -> np.ndarray:
    return np.eye(labels.max() + 1)[labels]
