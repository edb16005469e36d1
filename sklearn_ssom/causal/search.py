"""Finding the regimes: split one at a time, and keep what raises the penalised likelihood."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._work import progress
from .division import divide
from .factors import Factor, log_density
from .ranks import rank_correlations
from .regime import MIN_WEIGHT, Regime, RegimeFitter

# The search sees at most this many rows. All rows then refit what it found.
SEARCH_ROWS = 3000
# A regime must gain the price of this many factors.
REGIME_PRICE = 5
# The gain per sample of a feature that a regime confines to well under half of its ranks.
PINNED_GAIN = 0.75
# Regimes with one mask may share this much of their rows, and some correlation must differ by this.
MAX_OVERLAP = 0.2
MIN_CONTRAST = 0.4

N_SPLIT_PAIRS = 4
# Times that the search may set linked features aside, and start again on the others.
N_RESTARTS = 3
FULL_ROUNDS = 25
TOLERANCE = 0.3


class Mixture(NamedTuple):
    regimes: list[Regime]
    weights: np.ndarray  # the posterior, as (n_regimes, n_samples)
    score: float


def find_regimes(
    codes: np.ndarray, max_regimes: int, alpha: float, verbose: Any, n_restarts: int = N_RESTARTS
) -> list[Regime]:
    """The regimes of a table of codes, shaped (n_features, n_samples)."""
    n_samples = codes.shape[1]
    # A fixed seed: the filters follow from the data alone.
    rows = np.sort(np.random.default_rng(0).permutation(n_samples)[:SEARCH_ROWS])
    fitter = RegimeFitter(codes.take(rows, axis=1), alpha)
    best = _refine(fitter, np.ones((1, len(rows)), np.float32), 1)
    common = _crowding_features(best.regimes[0])
    for _ in progress(range(1, max_regimes), "regimes", verbose):
        if (larger := _grow(fitter, best)) is None:
            break
        best = larger
    is_common = all(regime.mask.issuperset(np.flatnonzero(common)) for regime in best.regimes)
    if common.any() and is_common and n_restarts and len(best.regimes) < max_regimes:
        # A constant feature is as good as absent, and keeps the others' numbers.
        rest = find_regimes(codes * ~common[:, None], max_regimes, alpha, verbose, n_restarts - 1)
        if len(rest) > 1:
            fitter = RegimeFitter(codes * common[:, None], alpha)
            shared = fitter.fit(np.ones(n_samples, np.float32))
            return [
                own._replace(pairs=own.pairs + shared.pairs, factors=own.factors + shared.factors)
                for own in rest
            ]
    if n_samples > len(rows):
        best = _refit(RegimeFitter(codes, alpha), best.regimes)
    return best.regimes


def _split_pairs(regime: Regime) -> list[Factor]:
    return sorted(regime.pairs, key=lambda pair: -pair.gain)[:N_SPLIT_PAIRS]


def _crowding_features(regime: Regime) -> np.ndarray:
    """Marks the features whose pairs may hide regimes among the other pairs.

    Pairs that hold in every row use up the trials, and each new regime would pay for them again.
    """
    sizes = np.bincount(regime.trees)[regime.trees]
    tried = [regime.trees[pair.features[0]] for pair in _split_pairs(regime)]
    crowding = np.isin(regime.trees, tried)
    return crowding & (sizes[~crowding] > 1).any()


def _grow(fitter: RegimeFitter, mixture: Mixture) -> Mixture | None:
    """One more regime: one with a new mask, or else across a gap, or else with new correlations.

    Slices of one relation always fit a little better than the whole, and tell nothing new.
    """
    trial = max(_trials(fitter, mixture), key=lambda trial: trial.score, default=None)
    larger = trial and _refine(fitter, trial.weights, FULL_ROUNDS)
    if larger and larger.score <= mixture.score + REGIME_PRICE * fitter.price:
        larger = None
    if larger and len(_repeats(larger)) <= len(_repeats(mixture)):
        return larger
    if (weights := divide(fitter, mixture.weights)) is not None:
        return _refine(fitter, weights, 1)
    if larger and _count_slices(fitter.codes, larger) <= _count_slices(fitter.codes, mixture):
        return larger
    return None


def _count_slices(codes: np.ndarray, mixture: Mixture) -> int:
    return sum(
        not _differ(codes[sorted(mixture.regimes[whole].mask)], *mixture.weights[[part, whole]])
        for part, whole in _repeats(mixture)
    )


def _repeats(mixture: Mixture) -> list[tuple[int, int]]:
    pairs = itertools.permutations(enumerate(mixture.regimes), 2)
    return [(i, j) for (i, part), (j, whole) in pairs if _repeats_mask(part, whole)]


def _differ(codes: np.ndarray, one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two regimes, given by their weights, hold rows and relations of their own."""
    if one @ other * (1 / one.sum() + 1 / other.sum()) > MAX_OVERLAP:
        return False
    contrasts = rank_correlations(codes[:, one > 0.5]) - rank_correlations(codes[:, other > 0.5])
    return bool((np.abs(np.triu(contrasts, 1)) > MIN_CONTRAST).any())


def _repeats_mask(part: Regime, whole: Regime) -> bool:
    """Whether one regime repeats another's mask, but for features that hardly vary within it."""
    pinned = {
        factor.features[0]
        for factor in part.factors
        if part.pairs and len(factor.features) == 1 and factor.gain > PINNED_GAIN * part.weight
    }
    return part.mask <= whole.mask <= part.mask | pinned


def _trials(fitter: RegimeFitter, mixture: Mixture) -> Iterator[Mixture]:
    """Each split of each regime after one round, with the other regimes held still."""
    for index, (regime, weights) in enumerate(zip(mixture.regimes, mixture.weights, strict=True)):
        held = {other: still for other, still in enumerate(mixture.regimes) if other != index}
        pairs = _split_pairs(regime)
        features = dict.fromkeys(feature for pair in pairs for feature in pair.features)
        on_ridge = (pair.left_out > 0 for pair in pairs)
        low = (bins <= np.average(bins, weights=weights) for bins in fitter.codes[list(features)])
        for side in itertools.chain(on_ridge, low):
            part = weights * np.where(side, 0.9, 0.1).astype(np.float32)
            start = np.vstack([mixture.weights, weights - part])
            start[index] = part
            yield _refine(fitter, start, 1, held=held)


def _refit(fitter: RegimeFitter, regimes: list[Regime]) -> Mixture:
    """Fit known regimes to more rows, which may reveal fainter pairs."""
    n_features = len(fitter.codes)
    banned = np.zeros((len(regimes), n_features, n_features), dtype=bool)
    if len(regimes) > 1:
        # Among many rows, the few that leak between regimes would make a pair. They can do so only
        # between features that tell the regimes apart, so there the search's verdict stands.
        used = list({j for regime in regimes for part in regime.factors for j in part.features})
        for bans, regime in zip(banned, regimes, strict=True):
            bans[np.ix_(used, used)] = True
            for pair in regime.pairs:
                bans[pair.features] = False
    logs = [np.log(regime.weight) + log_density(regime.density, fitter.codes) for regime in regimes]
    return _refine(fitter, _posterior(np.array(logs))[0], 1, banned=banned)


def _refine(
    fitter: RegimeFitter,
    weights: np.ndarray,
    n_rounds: int,
    held: dict[int, Regime] | None = None,
    banned: np.ndarray | None = None,
) -> Mixture:
    """Expectation-maximisation, in which each regime chooses its pairs anew in every round."""
    score = -np.inf
    for _ in range(n_rounds):
        regimes = [
            (held or {}).get(index) or fitter.fit(row, None if banned is None else banned[index])
            for index, row in enumerate(weights)
        ]
        log_shares = np.log(weights.mean(axis=1, keepdims=True))
        weights, logs = _posterior(log_shares + np.array([regime.left_out for regime in regimes]))
        previous, score = score, logs.sum(dtype=float) - sum(regime.cost for regime in regimes)
        if len(weights) > 1 and weights.sum(axis=1).min() < MIN_WEIGHT:
            return Mixture(regimes, weights, -np.inf)
        if len(weights) == 1 or abs(score - previous) < TOLERANCE:
            break
    return Mixture(regimes, weights, score)


def _posterior(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each regime's share of each sample, never quite 0, and each sample's log-density."""
    peak = logs.max(axis=0)
    odds = np.exp(np.maximum(logs - peak, -14))
    total = odds.sum(axis=0)
    return (odds / total).astype(np.float32), peak + np.log(total)
