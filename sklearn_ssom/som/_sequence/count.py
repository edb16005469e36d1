"""Choosing the number of clusters on a merge path."""

import numpy as np
from scipy.optimize import isotonic_regression

from .merge_path import Mixture

# A parameter counts half once this many observations bear on it; before that the prior holds it.
HALF_COUNT = 200.0
PRICE_PER_PARAMETER = 0.5
PRICE_PER_CLUSTER = 3.0
# Above this dispersion, the groups are taken not to be exact HMMs.
OVERDISPERSED = 1.5
# A clear gap between the gains of real splits and those that follow.
ELBOW_RATIO = 3.0


def criterion(path: list[Mixture], lengths: np.ndarray, background: np.ndarray) -> np.ndarray:
    """A penalised negative log-likelihood for 1, 2, ... clusters; lower is better.

    Like AIC, it charges for each parameter that the data determine. Real groups vary more than an
    HMM does, so splitting them always gains something. For such data the price of a cluster rises
    into the gap where the gains fall to that background level.
    """
    penalties = np.array([_penalty(mixture, lengths, background) for mixture in path])
    totals = np.array([mixture.total() for mixture in path])
    values = penalties - totals
    best = int(values.argmin())
    finest = path[max(1, len(path) // 2) :]
    if (
        best == 0
        or np.median([_dispersion(mixture, lengths) for mixture in finest]) < OVERDISPERSED
    ):
        return values

    price = penalties[best] / (best + 1)
    gains = np.maximum(isotonic_regression(-np.diff(values), increasing=False).x, 0) + 2 * price
    gains = np.append(gains, gains[-1])[: best + 1]
    ratios = gains[:-1] / gains[1:]
    elbow = np.flatnonzero(ratios >= min(ELBOW_RATIO, ratios.max()))[-1]
    surcharge = np.sqrt(gains[elbow] * gains[elbow + 1]) - 2 * price
    return values + surcharge * np.arange(1, len(path) + 1)


def _penalty(mixture: Mixture, lengths: np.ndarray, background: np.ndarray) -> float:
    n_states = mixture.tables.shape[2]
    per_state = mixture.weights[:, None] * lengths.sum() / n_states
    counts = per_state * np.concatenate([np.full(n_states, 1 / n_states), background])
    n_parameters = n_states * (counts / (counts + HALF_COUNT)).sum()
    return PRICE_PER_PARAMETER * n_parameters + PRICE_PER_CLUSTER * len(counts)


def _dispersion(mixture: Mixture, lengths: np.ndarray) -> float:
    """The variance of members' log-likelihood ratios against the nearest rival, over twice their mean.

    It is about 1 if the members come from their cluster's HMM.
    """
    labels = mixture.log_joint().argmax(axis=1)
    total, n_members = 0.0, 0
    for cluster in np.flatnonzero(np.bincount(labels) >= 3):
        rows = labels == cluster
        own = mixture.log_likelihoods[rows, cluster]
        ratios = own[:, None] - np.delete(mixture.log_likelihoods[rows], cluster, axis=1)
        ratio = ratios[:, ratios.sum(axis=0).argmin()]
        if ratio.sum() > 0:
            residuals = ratio - lengths[rows] * ratio.sum() / lengths[rows].sum()
            total += len(ratio) * (residuals @ residuals) / (2 * ratio.sum())
            n_members += len(ratio)
    return total / max(n_members, 1)
