"""From regions of the data to a mixture of HMMs for every number of clusters, by likelihood."""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .._input.layout import Samples
from .._input.strands import Strands
from .._work import join_rows, run_tasks, weighted_chunks
from ..hmm._lanes import log_sum_exp
from ..hmm._model import Model
from ..hmm._training import Trainer
from .memory import lasting_memory
from .models import Scorers, log_likelihoods

N_TRIAL_MERGES = 3
SEARCH_SYMBOLS, SEARCH_STEPS = 8000, 15
TRIAL_STEPS = 3
# Most steps of polishing for a newly merged model, and for one whose members have changed.
POLISH_STEPS, TOUCH_UP_STEPS = 8, 2
# Log-likelihood per sample that a step of polishing must gain.
POLISH_TOLERANCE = 0.01
# A model is refitted when this share of its members has changed.
STALE_SHARE = 0.04
# What each member pays for each nat of its model's lasting memory, and the symbols that measure it.
MEMORY_FINE, MEMORY_SYMBOLS = 25.0, 6000


class ScoredMixture(NamedTuple):
    models: list[Model]
    weights: np.ndarray  # (n_clusters,)
    log_likelihoods: np.ndarray  # (n_samples, n_clusters)

    def log_joint(self) -> np.ndarray:
        return self.log_likelihoods + np.log(self.weights)

    def total(self, votes: np.ndarray) -> float:
        return float(votes @ log_sum_exp(self.log_joint()))

    def memberships(self) -> np.ndarray:
        log_joint = self.log_joint()
        return np.exp(np.maximum(log_joint - log_sum_exp(log_joint)[:, None], -30))


def distinct_models(path: list[ScoredMixture]) -> tuple[list[Model], list[np.ndarray]]:
    """Each model once, and the positions of each level's."""
    models = {id(model): model for mixture in path for model in mixture.models}
    places = {key: place for place, key in enumerate(models)}
    return [*models.values()], [np.array([places[id(m)] for m in level.models]) for level in path]


def sample_votes(lengths: np.ndarray) -> np.ndarray:
    """Each sample's weight in choosing merges and the count.

    Real groups are not exact HMMs, so a very long sample says less than its length suggests. At
    full weight, a few of them would keep their group split while larger groups are merged.
    """
    return np.sqrt(np.minimum(1, 1.5 * np.median(lengths) / lengths))


class MergePath:
    """Gives each region an HMM, then merges, pair by pair, down to one."""

    def __init__(
        self,
        samples: Samples,
        trainer: Trainer,
        strands: Strands,
        n_starts: int,
        n_jobs: int | None,
    ) -> None:
        self.samples, self.trainer, self.strands = samples, trainer, strands
        self.n_starts, self.n_jobs = n_starts, n_jobs
        self.votes = sample_votes(samples.n_known) * samples.weights
        self.n_steps = samples.weights @ samples.steps.lengths
        self.blocks = [samples[rows] for rows in weighted_chunks(samples.lengths, 2**20)]

    def excerpt(self, model: Model, members: np.ndarray, budget: int) -> Samples:
        """Some of the members' steps, on the strand that suits the model."""
        weighted = self.samples.with_weights(members * self.samples.weights)
        pieces = self.trainer.excerpt(weighted, budget)
        return self.strands.likeliest(functools.partial(log_likelihoods, model), pieces)

    def refit(self, model: Model, members: np.ndarray, n_steps: int, budget: int) -> Model:
        """Train a model of any size or family further on the members, if there are any."""
        if not members.any():
            return model
        trainer = self.trainer.resized(model.n_states, model.family)
        return trainer.polish(model, self.excerpt(model, members, budget), n_steps, 0)

    def region_models(self, regions: np.ndarray) -> list[Model]:
        pieces = self.trainer.excerpt(self.samples, 2 * SEARCH_SYMBOLS)
        overall = self.trainer.best_start(pieces, self.n_starts, SEARCH_STEPS)
        return [self._fit([overall], 1.0 * (regions == k)) for k in range(regions.max() + 1)]

    def descend(self, regions: np.ndarray, models: list[Model]) -> Iterator[ScoredMixture]:
        """Yield the mixtures, finest first."""
        # The memberships that each model was last fitted to.
        fitted_to = np.eye(len(models))[regions]
        mixture = ScoredMixture(models, fitted_to.mean(axis=0), self.score(models, fitted_to.T))
        for _ in range(2):
            mixture = self._reassign(mixture, fitted_to)
        while True:
            mixture = self._reassign(mixture, fitted_to)
            yield mixture
            if len(mixture.models) == 1:
                return
            mixture, fitted_to = self._merge(mixture, fitted_to)

    def log_likelihoods(self, models: list[Model]) -> np.ndarray:
        parts = run_tasks(Scorers(models, self.strands), self.blocks, self.n_jobs)
        return join_rows(parts, len(self.samples))

    def score(self, models: list[Model], memberships: Iterable[np.ndarray]) -> np.ndarray:
        """Each sample's log-likelihood under each model, less a fine on one that holds several."""
        length = self.samples.string_lengths.mean()
        memories = [
            lasting_memory(model, self.excerpt(model, members, MEMORY_SYMBOLS), length)
            for model, members in zip(models, memberships, strict=True)
        ]
        return self.log_likelihoods(models) - MEMORY_FINE * np.array(memories)

    def _fit(self, parents: list[Model], members: np.ndarray) -> Model:
        """The best model of the members, from the parents and from fresh starts."""
        budget = int(np.clip(2 * parents[0].table.size, SEARCH_SYMBOLS, 3 * SEARCH_SYMBOLS))
        pieces = self.excerpt(parents[0], members, budget)
        n_fresh = self.n_starts - len(parents)
        fresh = [self.trainer.random_starts(pieces, n_fresh)] if n_fresh > 0 else []
        model = self.trainer.search(Model.stack([*parents, *fresh]), pieces, SEARCH_STEPS)
        return self.trainer.polish(model, self.excerpt(model, members, 6 * budget), TRIAL_STEPS, 0)

    def _polish(
        self, models: list[Model], memberships: np.ndarray, is_new: np.ndarray
    ) -> list[Model]:
        """Fit until each model's own error is small beside what tells samples apart."""
        length = self.samples.lengths.mean()
        budget = int(models[0].table.size * max(2 * length, 1000))
        jobs = [
            functools.partial(
                self.trainer.polish,
                model,
                self.excerpt(model, members, budget),
                POLISH_STEPS if new else TOUCH_UP_STEPS,
                POLISH_TOLERANCE / length,
            )
            for model, members, new in zip(models, memberships, is_new, strict=True)
        ]
        is_large = len(self.blocks) > 1 and len(jobs) > 2
        return list(run_tasks(operator.call, jobs, self.n_jobs if is_large else 1))

    def _reassign(self, mixture: ScoredMixture, fitted_to: np.ndarray) -> ScoredMixture:
        """One EM step of the mixture, for the models whose members have changed."""
        members, weights = mixture.memberships(), self.samples.weights
        sizes = weights @ members
        stale = np.flatnonzero(weights @ abs(members - fitted_to) > STALE_SHARE * sizes)
        models, fits = list(mixture.models), mixture.log_likelihoods.copy()
        if len(stale):
            is_new = fitted_to[:, stale].sum(axis=0) == 0
            polished = self._polish([models[k] for k in stale], members.T[stale], is_new)
            for index, model in zip(stale, polished, strict=True):
                models[index] = model
            fits[:, stale] = self.score(polished, members.T[stale])
            fitted_to[:, stale] = members[:, stale]
        return ScoredMixture(models, (sizes + 1) / (sizes + 1).sum(), fits)

    def _merge(
        self, mixture: ScoredMixture, fitted_to: np.ndarray
    ) -> tuple[ScoredMixture, np.ndarray]:
        """Really try the merges that look cheapest, and keep the one that loses least."""
        members, models = mixture.memberships(), mixture.models
        pairs = _cheapest_pairs(members * self.votes[:, None], mixture.log_likelihoods)
        unions = [members[:, pair].sum(axis=1) for pair in pairs]
        merged = [
            self._fit([models[k] for k in pair], union)
            for pair, union in zip(pairs, unions, strict=True)
        ]
        scores = self.score(merged, unions)
        trials = [
            ScoredMixture(
                [*(model for k, model in enumerate(models) if k not in pair), merged[trial]],
                np.append(np.delete(mixture.weights, pair), mixture.weights[pair].sum()),
                np.column_stack(
                    [np.delete(mixture.log_likelihoods, pair, axis=1), scores[:, trial]]
                ),
            )
            for trial, pair in enumerate(pairs)
        ]
        best = int(np.argmax([trial.total(self.votes) for trial in trials]))
        # The new model counts as stale, so that it is polished once more.
        return trials[best], np.pad(np.delete(fitted_to, pairs[best], axis=1), [(0, 0), (0, 1)])


def _cheapest_pairs(members: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """Ward's criterion, with the members' mean loss under the other model as squared distance."""
    sizes = members.sum(axis=0)
    means = members.T @ fits / sizes[:, None]
    losses = np.diag(means)[:, None] - means
    a, b = np.triu_indices(len(sizes), 1)
    costs = sizes[a] * sizes[b] / (sizes[a] + sizes[b]) * (losses[a, b] + losses[b, a])
    return np.column_stack([a, b])[np.argsort(costs, kind="stable")[:N_TRIAL_MERGES]]
