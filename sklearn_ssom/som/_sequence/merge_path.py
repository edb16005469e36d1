"""From the regions of a map to a mixture of HMMs for every number of clusters."""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from sklearn.metrics import pairwise_distances_argmin

from ..._input.sequences import Sequences
from ..._work import join_rows, run_tasks, weighted_chunks
from ...hmm._lanes import Scorer, log_sum_exp
from ...hmm._model import Model
from ...hmm._training import Trainer
from ...hmm.emissions.channels import plain_family
from .maps import HMMSphericalSOM
from .memory import lasting_memory

# Pseudo-counts for each move, and on average for each emission. Without them an HMM with states to
# spare learns its own members by heart.
TRANSITION_PRIOR, EMISSION_PRIOR = 2.0, 1.0
N_TRIAL_MERGES = 3
N_STARTS = 8
SEARCH_SYMBOLS, SEARCH_STEPS = 8000, 15
TRIAL_STEPS = 3
# Most steps of polishing for a newly merged model, and for one whose members have changed.
POLISH_STEPS, TOUCH_UP_STEPS = 8, 2
# Log-likelihood per sample that a step of polishing must gain.
POLISH_TOLERANCE = 0.01
# A model is refitted when this share of its members has changed.
STALE_SHARE = 0.12
# What each member pays for each nat of its model's lasting memory, and the symbols that measure it.
MEMORY_FINE, MEMORY_SYMBOLS = 25.0, 6000


class Mixture(NamedTuple):
    tables: np.ndarray  # (n_clusters, n_rows, n_states)
    weights: np.ndarray  # (n_clusters,)
    log_likelihoods: np.ndarray  # (n_samples, n_clusters)

    def log_joint(self) -> np.ndarray:
        return self.log_likelihoods + np.log(self.weights)

    def total(self, votes: np.ndarray) -> float:
        return float(votes @ log_sum_exp(self.log_joint()))

    def memberships(self) -> np.ndarray:
        log_joint = self.log_joint()
        return np.exp(np.maximum(log_joint - log_sum_exp(log_joint)[:, None], -30))


def sample_votes(lengths: np.ndarray) -> np.ndarray:
    """Each sample's weight in choosing merges and the count.

    Real groups are not exact HMMs, so a very long sample says less than its length suggests. At
    full weight, a few of them would keep their group split while larger groups are merged.
    """
    return np.sqrt(np.minimum(1, 1.5 * np.median(lengths) / lengths))


def cut_into_regions(
    som: HMMSphericalSOM, sequences: Sequences, winners: np.ndarray, n_regions: int
) -> np.ndarray:
    """Each sample's region. Nodes share a region if they charge the same samples alike."""
    hit, items = np.unique(winners, return_inverse=True)
    costs = som._reduce_costs(sequences[:300], np.asarray)
    profiles = (costs - costs.mean(axis=1, keepdims=True))[:, hit].T
    if len(hit) < n_regions:
        # The map is too coarse, so the samples' own costs tell them apart.
        costs = som._reduce_costs(sequences, np.asarray)
        profiles = costs - costs.mean(axis=1, keepdims=True)
        founders = np.unique(profiles[:2000], axis=0)
        items = pairwise_distances_argmin(profiles, founders)
        profiles = founders
    if len(profiles) <= n_regions:
        return np.unique(items, return_inverse=True)[1]
    regions = hierarchy.fcluster(hierarchy.ward(profiles), n_regions, "maxclust")
    return np.unique(regions[items], return_inverse=True)[1]


class MergePath:
    """Gives each region an HMM, then merges, pair by pair, down to one."""

    def __init__(
        self,
        sequences: Sequences,
        n_states: int,
        background: np.ndarray,
        channels: np.ndarray,
        final_state: bool,
        n_jobs: int | None,
        rng: np.random.Generator,
    ) -> None:
        family = plain_family(background, channels, EMISSION_PRIOR * len(background))
        self.trainer = Trainer.ergodic(family, n_states, TRANSITION_PRIOR, final_state, rng)
        self.sequences, self.n_jobs = sequences, n_jobs
        self.votes = sample_votes(sequences.n_known)
        self.blocks = [sequences[rows] for rows in weighted_chunks(sequences.lengths, 2**20)]

    def _model(self, table: np.ndarray) -> Model:
        return Model(table, self.trainer.family, self.trainer.final_state)

    def _excerpt(self, members: np.ndarray, budget: int) -> Sequences:
        return self.trainer.excerpt(self.sequences.with_weights(members), budget)

    def descend(self, regions: np.ndarray, parents: np.ndarray) -> Iterator[Mixture]:
        """Yield the mixtures, finest first. ``parents`` holds a model from each region."""
        # The memberships that each model was last fitted to.
        fitted_to = np.eye(len(parents))[regions]
        tables = np.array(
            [self._fit(parents[[k]], members) for k, members in enumerate(fitted_to.T)]
        )
        mixture = Mixture(tables, fitted_to.mean(axis=0), self._score(tables, fitted_to.T))
        for _ in range(2):
            mixture = self._reassign(mixture, fitted_to)
        while True:
            mixture = self._reassign(mixture, fitted_to)
            yield mixture
            if len(mixture.tables) == 1:
                return
            mixture, fitted_to = self._merge(mixture, fitted_to)

    def _score(self, tables: np.ndarray, memberships: Iterable[np.ndarray]) -> np.ndarray:
        """Each sample's log-likelihood under each model, less a fine on one that holds several."""
        length = np.diff(self.sequences.string_starts).mean()
        excerpts = (self._excerpt(m, MEMORY_SYMBOLS) for m in memberships)
        memories = [
            lasting_memory(self._model(table), excerpt, length)
            for table, excerpt in zip(tables, excerpts, strict=True)
        ]
        parts = run_tasks(Scorer(self._model(tables)), self.blocks, self.n_jobs)
        return join_rows(parts, len(self.sequences)) - MEMORY_FINE * np.array(memories)

    def _fit(self, parents: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The best model of the members, from the parents and from fresh starts."""
        starts = np.concatenate(
            [
                parents,
                self.trainer.random_starts(self.sequences[:50], N_STARTS - len(parents)).table,
            ]
        )
        budget = int(np.clip(2 * parents[0].size, SEARCH_SYMBOLS, 3 * SEARCH_SYMBOLS))
        excerpt = self._excerpt(members, budget)
        table = self.trainer.search(self._model(starts), excerpt, SEARCH_STEPS)
        excerpt = self._excerpt(members, 6 * budget)
        return self.trainer.polish(table, excerpt, TRIAL_STEPS, 0).table

    def _polish(
        self, tables: np.ndarray, memberships: np.ndarray, is_new: np.ndarray
    ) -> list[np.ndarray]:
        """Fit until each model's own error is small beside what tells samples apart."""
        length = self.sequences.lengths.mean()
        budget = int(tables[0].size * max(2 * length, 1000))
        jobs = [
            functools.partial(
                self.trainer.polish,
                self._model(table),
                self._excerpt(members, budget),
                POLISH_STEPS if new else TOUCH_UP_STEPS,
                POLISH_TOLERANCE / length,
            )
            for table, members, new in zip(tables, memberships, is_new, strict=True)
        ]
        is_large = len(self.blocks) > 1 and len(jobs) > 2
        return [m.table for m in run_tasks(operator.call, jobs, self.n_jobs if is_large else 1)]

    def _reassign(self, mixture: Mixture, fitted_to: np.ndarray) -> Mixture:
        """One EM step of the mixture, for the models whose members have changed."""
        members = mixture.memberships()
        sizes = members.sum(axis=0)
        stale = np.flatnonzero(abs(members - fitted_to).sum(axis=0) > STALE_SHARE * sizes)
        tables, log_likelihoods = mixture.tables.copy(), mixture.log_likelihoods.copy()
        if len(stale):
            is_new = fitted_to[:, stale].sum(axis=0) == 0
            tables[stale] = self._polish(tables[stale], members.T[stale], is_new)
            log_likelihoods[:, stale] = self._score(tables[stale], members.T[stale])
            fitted_to[:, stale] = members[:, stale]
        return Mixture(tables, (sizes + 1) / (sizes + 1).sum(), log_likelihoods)

    def _merge(self, mixture: Mixture, fitted_to: np.ndarray) -> tuple[Mixture, np.ndarray]:
        """Really try the merges that look cheapest, and keep the one that loses least."""
        members = mixture.memberships()
        pairs = _cheapest_pairs(members * self.votes[:, None], mixture.log_likelihoods)
        unions = [members[:, pair].sum(axis=1) for pair in pairs]
        merged = np.array(
            [
                self._fit(mixture.tables[pair], union)
                for pair, union in zip(pairs, unions, strict=True)
            ]
        )
        scores = self._score(merged, unions)
        trials = [
            Mixture(
                np.concatenate([np.delete(mixture.tables, pair, axis=0), merged[[trial]]]),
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


def _cheapest_pairs(members: np.ndarray, log_likelihoods: np.ndarray) -> np.ndarray:
    """Ward's criterion, with the members' mean loss under the other model as squared distance."""
    sizes = members.sum(axis=0)
    means = members.T @ log_likelihoods / sizes[:, None]
    losses = np.diag(means)[:, None] - means
    a, b = np.triu_indices(len(sizes), 1)
    costs = sizes[a] * sizes[b] / (sizes[a] + sizes[b]) * (losses[a, b] + losses[b, a])
    return np.column_stack([a, b])[np.argsort(costs, kind="stable")[:N_TRIAL_MERGES]]
