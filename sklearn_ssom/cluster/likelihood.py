"""Grouping by likelihood, for data that HMMs explain: the mixture at each count, and the count."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import entr, softmax

from .._formats.values import saved_as
from ..hmm._model import Model
from .grouping import match_clusters
from .merging import MergePath, ScoredMixture, distinct_models

N_FOLDS, REFIT_STEPS, REFIT_SIZE = 3, 3, 100_000
# Labels were found with every sample in view, so held-out likelihood still flatters a split. Each
# parameter pays a nat, as in AIC, and half of it once this many observations bear on it.
HALF_COUNT, PRICE_PER_CLUSTER = 300.0, 2.0
# Needless clusters overlap, so each nat of doubt in a label costs this much. At 1, as in the ICL
# criterion, weak sources merge.
DOUBT_PRICE = 0.5
SHARPNESSES = np.geomspace(1, 0.02, 12)


@saved_as("mixtures")
@dataclass(frozen=True, eq=False)
class Mixtures:
    """A mixture for 1, 2, ... clusters. A sample belongs to the model that is likeliest."""

    models: list[Model]
    members: list[np.ndarray]  # for each count: which models
    weights: list[np.ndarray]
    stabilities: list[np.ndarray]
    sharpness: np.ndarray  # for each count: the power of the posteriors that held-out fits bear out

    def level(self, n_clusters: int) -> tuple[list[Model], np.ndarray]:
        return [self.models[k] for k in self.members[n_clusters - 1]], self.weights[n_clusters - 1]

    def label_every_level(self, table: np.ndarray) -> np.ndarray:
        """From each sample's log-likelihood under each of ``models``."""
        levels = zip(self.members, self.weights, strict=True)
        labels = [(table[:, own] + np.log(weights)).argmax(axis=1) for own, weights in levels]
        return np.column_stack(labels).astype(np.uint8)

    @classmethod
    def of_path(
        cls, path: list[ScoredMixture], redraws: list[Any], evidence: np.ndarray, merger: MergePath
    ) -> Self:
        """Keep the levels, as far as each of their clusters can have a sample.

        For each level, ``redraws`` holds other labellings. ``evidence`` weighs the samples.
        """
        models, places = distinct_models(path)
        table = merger.log_likelihoods(models)
        members, weights, stabilities, sharpness = [], [], [], []
        for own, mixture, others in zip(places, path, redraws, strict=True):
            sizes = evidence @ mixture.memberships() + evidence.min()
            shares = _with_no_empty_cluster(table[:, own], sizes / sizes.sum())
            if shares is None:
                break
            joint = table[:, own] + np.log(shares)
            labels = joint.argmax(axis=1)
            order = np.argsort(-np.bincount(labels, evidence), kind="stable")
            matched = [match_clusters(labels, other, evidence) for other in others]
            kept = np.mean([m[1][o] == labels for m, o in zip(matched, others, strict=True)])
            members.append(own[order])
            weights.append(shares[order])
            stabilities.append(np.mean([overlaps for overlaps, _ in matched], axis=0)[order])
            sharpness.append(_sharpness(joint, kept))
        return cls(models, members, weights, stabilities, np.array(sharpness))


def _with_no_empty_cluster(table: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """Raise the weight of a model that wins no sample until it wins one, if that can be done."""
    logs = np.log(weights)
    for _ in range(3 * len(weights)):
        joint = table + logs
        labels = joint.argmax(axis=1)
        sizes = np.bincount(labels, minlength=len(logs))
        if sizes.all():
            return softmax(logs)
        margins = joint.max(axis=1) - joint[:, sizes.argmin()]
        logs[sizes.argmin()] += margins[sizes[labels] > 1].min(initial=50) + 0.01
        logs = np.maximum(logs - logs.max(), -600)
    return None


def _sharpness(joint: np.ndarray, kept: float) -> float:
    """The highest power at which posteriors are no surer than labels are of being kept."""
    sure = (softmax(power * joint, axis=1).max(axis=1).mean() for power in SHARPNESSES)
    return next((p for p, s in zip(SHARPNESSES, sure, strict=True) if s <= kept + 0.02), 0.02)


def held_out(path: list[ScoredMixture], merger: MergePath) -> Iterator[ScoredMixture]:
    """The same mixtures, with each sample scored by models that were refitted without it."""
    rows = np.arange(len(merger.samples))
    folds, changes = rows % N_FOLDS, {}
    for mixture in path:
        for model, members in zip(mixture.models, mixture.memberships().T, strict=True):
            if id(model) not in changes:
                refits = [
                    merger.refit(model, members * (folds != k), REFIT_STEPS, REFIT_SIZE)
                    for k in range(N_FOLDS)
                ]
                fits = merger.log_likelihoods([*refits, model])
                changes[id(model)] = fits[rows, folds] - fits[:, -1]
        change = np.column_stack([changes[id(model)] for model in mixture.models])
        yield mixture._replace(log_likelihoods=mixture.log_likelihoods + change)


def cross_validated(
    path: list[ScoredMixture], single: ScoredMixture, merger: MergePath
) -> tuple[list[ScoredMixture], np.ndarray]:
    """The held-out mixtures, from ``single`` on, and the criterion of every count.

    Holding out stops where all higher counts lose even without it. They keep its last toll.
    """
    fitted, held = criterion(path, merger), [single]
    values, later = list(criterion(held, merger)), held_out(path[1:], merger)
    while fitted[len(held) :].min(initial=np.inf) < min(values):
        held.append(next(later))
        values.extend(criterion(held[-1:], merger))
    toll = max(values[-1] - fitted[len(held) - 1], 0)
    return held, np.append(values, fitted[len(held) :] + toll)


def criterion(held: list[ScoredMixture], merger: MergePath) -> np.ndarray:
    """The held-out negative log-likelihood, plus prices for parameters and for doubtful labels."""
    values = []
    for mixture in held:
        parts = zip(mixture.models, mixture.weights * merger.n_steps, strict=True)
        doubt = merger.votes @ entr(mixture.memberships()).sum(axis=1)
        price = sum(price_of(*part) for part in parts) + DOUBT_PRICE * doubt
        values.append(price - mixture.total(merger.votes))
    return np.array(values)


def price_of(model: Model, n_steps: float) -> float:
    n = model.n_states
    counts = n_steps / n * np.append(np.full(n, 1 / n), model.family.bearing(model.emissions))
    return float(PRICE_PER_CLUSTER + n * (counts / (counts + HALF_COUNT)).sum())
