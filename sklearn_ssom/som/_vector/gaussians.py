"""Gaussian clusters of the samples, worked out from what each node won."""

import math

import numpy as np
from scipy.special import softmax
from sklearn.utils.extmath import randomized_svd

MAX_AXES = 16
# Each cluster's covariance is drawn toward the spread within nodes by this many samples.
PRIOR_SAMPLES = 2.0


class NodeCloud:
    """Samples summarised as a round cloud at each node: a mean, a count and a variance per feature.

    Covariances are full along the leading axes of the means, and round along the others.
    """

    def __init__(self, means: np.ndarray, counts: np.ndarray, variances: np.ndarray) -> None:
        self.counts, self.n_samples, self.n_features = counts, counts.sum(), means.shape[1]
        self.points = means - counts @ means / self.n_samples
        rest = np.zeros(len(means))
        if self.n_features > MAX_AXES:
            weighted = self.points * np.sqrt(counts)[:, None]
            axes = randomized_svd(weighted, min(MAX_AXES, len(means)), n_iter=2, random_state=0)[2]
            leading = self.points @ axes.T
            rest = np.square(self.points - leading @ axes).sum(axis=1)
            self.points = leading
        self.n_axes = self.points.shape[1]
        self.n_rest = self.n_features - self.n_axes
        self.variances = variances
        self.rest_variances = variances + rest / max(self.n_rest, 1)
        total = counts @ np.square(self.points).mean(axis=1) / self.n_samples
        self.prior = max(counts @ self.rest_variances / self.n_samples, 1e-6 * total, 1e-100)

    def bic(self, labels: np.ndarray) -> float:
        """BIC of the samples with their labels, under round or full covariances; lower is better."""
        sizes, _, covariances, rest = self._estimate(_memberships(labels))
        volumes = np.linalg.slogdet(covariances)[1] + self.n_rest * np.log(rest)
        traces = np.trace(covariances, axis1=1, axis2=2) + self.n_rest * rest
        families = [
            (self.n_features * np.log(traces / self.n_features), 1),
            (volumes, self.n_axes * (self.n_axes + 1) / 2 + bool(self.n_rest)),
        ]
        base = self.n_features * math.log(2 * math.pi * math.e) - 2 * np.log(sizes / self.n_samples)
        return min(
            sizes @ (base + log_volumes)
            + (len(sizes) * (1 + self.n_axes + n_shape) - 1) * math.log(self.n_samples)
            for log_volumes, n_shape in families
        )

    def refine(self, labels: np.ndarray) -> tuple[np.ndarray, float]:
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
        offsets = self.points - centres[:, None]
        scatters = (offsets * weights[:, :, None]).transpose(0, 2, 1) @ offsets
        prior, totals = PRIOR_SAMPLES * self.prior, sizes + PRIOR_SAMPLES
        scatters += (weights @ self.variances + prior)[:, None, None] * np.eye(self.n_axes)
        rest = (weights @ self.rest_variances + prior) / totals
        return sizes, centres, scatters / totals[:, None, None], rest

    def _log_joint(self, memberships: np.ndarray) -> np.ndarray:
        """Mean log-probability of each node's samples with each cluster, up to a constant."""
        sizes, centres, covariances, rest = self._estimate(memberships)
        precisions, offsets = np.linalg.inv(covariances), self.points - centres[:, None]
        costs = np.einsum("kni,kni->nk", offsets @ precisions, offsets)
        costs += np.outer(self.variances, np.trace(precisions, axis1=1, axis2=2))
        costs += self.n_rest * (self.rest_variances[:, None] / rest + np.log(rest))
        return np.log(sizes) - 0.5 * (costs + np.linalg.slogdet(covariances)[1])


def _memberships(labels: np.ndarray) -> np.ndarray:
    return np.eye(labels.max() + 1)[labels]
