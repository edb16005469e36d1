"""Choosing the number of clusters on a merge path."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import entr

from .merge_path import Mixture, sample_votes

# A parameter counts half once this many observations bear on it; before that the prior holds it.
HALF_COUNT = 100.0
# The price of a parameter is this many times what one gains in needless splits, within bounds.
NOISE_MARGIN, LOWEST_PRICE, AIC_PRICE = 2.0, 0.3, 1.0
N_NEEDLESS_SPLITS = 7
N_EARLY_SPLITS = 3
PRICE_PER_CLUSTER = 2.0
ENTROPY_WEIGHT = 0.4
# Above this dispersion, the groups are taken not to be exact HMMs.
OVERDISPERSED = 1.5
# How far the gains must fall for a gap. None lies below a share of the first split's gain.
ELBOW_RATIO, NEGLIGIBLE_SHARE = 2.5, 0.02


def criterion(path: list[Mixture], lengths: np.ndarray, background: np.ndarray) -> np.ndarray:
    """A penalised negative log-likelihood for 1, 2, ... clusters; lower is better.

    It charges for each parameter that the data determine. AIC's price merges too far, so the price
    is read off the path itself, from the splits just beyond AIC's choice.
    """
    votes = sample_votes(lengths)
    losses = PRICE_PER_CLUSTER * np.arange(len(path)) - [mixture.total(votes) for mixture in path]
    sizes = np.array([_effective_parameters(mixture, lengths, background) for mixture in path])
    strict = losses + AIC_PRICE * sizes

    # Several imperfect fits of one source gain a little too, but cannot tell its samples apart.
    early = int(strict[: N_EARLY_SPLITS + 1].argmin())
    strict[0] -= sizes[0] / 2 + ENTROPY_WEIGHT * entr(path[early].memberships()).sum()
    if strict[0] <= strict[early]:
        # If the first splits find nothing, later ones gain only by learning samples by heart.
        return np.append(strict[0], np.maximum(strict[1:], strict[early]))

    needless = slice(int(strict.argmin()), None)
    gains = PRICE_PER_CLUSTER - np.diff(losses[needless])[:N_NEEDLESS_SPLITS]
    added = np.diff(sizes[needless])[:N_NEEDLESS_SPLITS]
    noise = np.median(gains) / max(added.mean(), 1e-3) if len(gains) else AIC_PRICE
    values = losses + np.clip(NOISE_MARGIN * noise, LOWEST_PRICE, AIC_PRICE) * sizes
    best, finer = int(values.argmin()), path[len(path) // 2 :]
    if best and np.median([_dispersion(mixture, lengths) for mixture in finer]) > OVERDISPERSED:
        price = sizes[best] / (best + 1) + PRICE_PER_CLUSTER
        return values + _elbow_surcharge(-np.diff(values), best, price) * np.arange(len(path))
    return values


def _elbow_surcharge(gains: np.ndarray, n_gains: int, price: float) -> float:
    """An extra price per cluster that lies in the last clear gap between the gains of splits.

    Real groups vary more than an HMM does, so splitting them always gains something.
    """
    gains = np.maximum(isotonic_regression(gains, increasing=False).x, 0)
    gains = np.append(gains, [gains[-1]] * 3)
    negligible = max(price, NEGLIGIBLE_SHARE * gains[0])
    following = np.convolve(gains[1:], np.ones(3) / 3, mode="valid")[:n_gains]
    ratios = (gains[:n_gains] + negligible) / (following + negligible)
    elbow = np.flatnonzero(ratios >= min(ELBOW_RATIO, ratios.max()))[-1]
    return float(gains[elbow] + gains[elbow + 1]) / 2


def _effective_parameters(mixture: Mixture, lengths: np.ndarray, background: np.ndarray) -> float:
    n_states = mixture.tables.shape[2]
    per_state = mixture.weights[:, None] * lengths.sum() / n_states
    counts = per_state * np.concatenate([np.full(n_states, 1 / n_states), background])
    return float(n_states * (counts / (counts + HALF_COUNT)).sum())


def _dispersion(mixture: Mixture, lengths: np.ndarray) -> float:
    """The variance over twice the mean of members' log-likelihood ratios to the nearest rival.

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
