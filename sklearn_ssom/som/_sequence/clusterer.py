"""Groups of sequences, each with its own hidden Markov model."""

import copy
import functools
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..._base import atomic, make_generator
from ..._input.sequences import Sequences
from ..._parameters import AUTO, NONE, Rule, integer
from ..._work import (
    Blocks,
    join_rows,
    on_threads,
    one_blas_thread,
    progress,
    run_tasks,
    weighted_chunks,
)
from ...hmm._discrete import discrete_hmm_of
from ...hmm._lanes import Scorer, log_sum_exp
from ...hmm._scoring import gain_over_unigrams, per_step, symbol_frequencies
from ...preprocessing._frequencies import FrequencyVectorizer, fit_vectorizer, vectorize
from .._map import reduce_block
from .._wrapper import MapWrapper
from .copies import independent_rows
from .count import criterion
from .frequency_map import FrequencyHMMSphericalSOM
from .maps import HMMSphericalSOM
from .merge_path import MergePath, Mixture, cut_into_regions
from .partition import Partition
from .summary import ClusterSummary, distinctive_ngrams, typical_members
from .territories import cluster_support

MAX_CLUSTERS = 200
AUTO_REGIONS = (24, 48, 96)
SYMBOLS_PER_REGION = 50
# The path is built on a random part of large data: this many symbols, within these sample counts.
PATH_SYMBOLS, PATH_SAMPLES = 1_500_000, (1000, 20_000)


class SequenceClusterer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, MapWrapper
):
    """Group sequences by the hidden Markov model behind them.

    A map lays the samples out and is cut into many regions. Each region gets an HMM, and regions
    are merged pair by pair. Every step of that path is kept, so :meth:`cut` needs no refit.

    Parameters
    ----------
    som : HMMSphericalSOM or FrequencyHMMSphericalSOM, default=None
        The map; None is ``FrequencyHMMSphericalSOM()``. Its ``n_states`` also sizes the clusters'
        HMMs. ``set_params(som__n_nodes=42)`` works with None too.
    n_clusters : int or "auto", default="auto"
        "auto" takes the count with the lowest ``criterion_``.
    max_clusters : int or "auto", default="auto"
        Where the path starts; at most 200. "auto" is 24, or twice ``n_clusters`` if that is more,
        and doubles up to 96 while the best count lies near it. Tiny data get fewer.
    final_state : bool, default=False
        Whether the HMMs also model where sequences end.
    alphabet, missing_values
        As in :class:`DiscreteHMM`.
    n_jobs : int, default=None
        Number of joblib workers. It never changes the result.
    random_state : int or RandomState, default=None
    verbose : bool, default=False
        Show progress bars. Like the five parameters above it, this reaches the map when set.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Cluster 0 is the largest.
    n_clusters_ : int
    models_ : list of DiscreteHMM
    weights_ : ndarray of shape (n_clusters,)
        Each cluster's share of the mixture.
    som_ : the fitted map
        With the batch algorithm, it is retrained so that each cluster has a territory.
    node_labels_ : ndarray of shape (n_nodes,)
        The commonest cluster at or near each node.
    criterion_ : ndarray
        Entry k - 1 is the penalised negative log-likelihood of k clusters; lower is better.
    alphabet_ : ndarray of shape (n_symbols,)
    """

    _default_map = FrequencyHMMSphericalSOM
    _shared: ClassVar = MapWrapper._shared | {
        "final_state": False,
        "alphabet": "auto",
        "missing_values": None,
    }
    _rules: ClassVar = {
        "som": NONE | Rule("a map of sequences", lambda som: isinstance(som, HMMSphericalSOM)),
        "n_clusters": integer(1, MAX_CLUSTERS) | AUTO,
        "max_clusters": integer(1, MAX_CLUSTERS) | AUTO,
    }
    som_: HMMSphericalSOM

    def __init__(
        self,
        som: Any = None,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int | str = "auto",
        final_state: bool = False,
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.som = som
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.final_state = final_state
        self.alphabet = alphabet
        self.missing_values = missing_values
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the groups among sequences, or among sets of them."""
        self.som_ = som = self._new_map()
        X = list(X) if hasattr(X, "__next__") else X
        sequences = som.set_params(strands="given").fit(X)._read(X)
        sizes = self._path_sizes(sequences)
        partition = som._partition(sequences, np.random.default_rng(0))

        rng = make_generator(som.random_state)
        n_kept = int(np.clip(PATH_SYMBOLS / sequences.lengths.mean(), *PATH_SAMPLES))
        rows = rng.permutation(np.flatnonzero(sequences.n_known))[:n_kept]
        rows = rows[independent_rows(sequences[rows], symbol_frequencies(som._unigram_counts_))]
        with one_blas_thread, on_threads(som.n_jobs):
            for n_regions in sizes:
                path = self._build_path(sequences[rows], som.labels_[rows], n_regions, rng)
                if len(path) < n_regions or self.criterion_.argmin() < 0.7 * n_regions:
                    break
        self._keep_path(path, partition)

        count = self.criterion_.argmin() + 1 if self.n_clusters == "auto" else self.n_clusters
        if int(count) > len(path):
            message = f"X has only {len(path)} distinct kinds of sample; n_clusters is {count}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._select(min(int(count), len(path)))
        return self

    def _path_sizes(self, sequences: Sequences) -> list[int]:
        """The numbers of regions to try, in turn."""
        n_samples = int(np.count_nonzero(sequences.n_known))
        wanted = 1 if isinstance(self.n_clusters, str) else self.n_clusters
        if wanted > n_samples:
            raise ValueError(
                f"n_clusters={wanted} is more than the n_samples={n_samples} that hold symbols."
            )
        if not isinstance(self.max_clusters, str):
            if wanted > self.max_clusters:
                raise ValueError(
                    f"n_clusters={wanted} is more than max_clusters={self.max_clusters}."
                )
            return [min(self.max_clusters, n_samples)]
        supported = max(8, int(sequences.n_known.sum()) // SYMBOLS_PER_REGION)
        sizes = AUTO_REGIONS if self.n_clusters == "auto" else AUTO_REGIONS[:1]
        least = min(2 * wanted, MAX_CLUSTERS)
        return sorted({min(max(min(size, supported), least), n_samples) for size in sizes})

    def _build_path(
        self, sequences: Sequences, winners: np.ndarray, n_regions: int, rng: np.random.Generator
    ) -> list[Mixture]:
        som = self.som_
        background = symbol_frequencies(som._unigram_counts_)
        regions = cut_into_regions(som, sequences, winners, n_regions)
        busiest = [np.bincount(winners[regions == k]).argmax() for k in range(regions.max() + 1)]
        merger = MergePath(
            sequences,
            som.n_states,
            background,
            som.encoder_.symbol_channels,
            som._ends,
            som.n_jobs,
            rng,
        )
        mixtures = merger.descend(regions, som.parameters_.table[busiest])
        path = [next(mixtures) for _ in progress(busiest, "merges", som.verbose)][::-1]
        self.criterion_ = criterion(path, sequences.n_known, background)
        return path

    def _keep_path(self, path: list[Mixture], partition: Partition) -> None:
        """Store each distinct model once, and each level's models, weights and labels."""
        index: dict[bytes, int] = {}
        self._levels_ = []
        for mixture in path:
            order = np.argsort(-mixture.weights, kind="stable")
            models = [
                index.setdefault(table.tobytes(), len(index)) for table in mixture.tables[order]
            ]
            self._levels_.append((np.array(models), mixture.weights[order]))
        self._tables_ = np.frombuffer(b"".join(index)).reshape(-1, *path[0].tables.shape[1:]).copy()
        label = functools.partial(_label_every_level, self._levels_)
        task = functools.partial(
            reduce_block, Scorer(self.som_.parameters_.holding(self._tables_)), label
        )
        self._level_labels_ = partition.by_sample(task)

    def _select(self, n_clusters: int) -> None:
        models, self.weights_ = self._levels_[n_clusters - 1]
        self.n_clusters_ = n_clusters
        self.labels_ = self._level_labels_[:, n_clusters - 1].astype(np.int64)
        self.models_ = [
            discrete_hmm_of(
                self.som_.parameters_.holding(table), self.som_.encoder_, self.som_._unigram_counts_
            )
            for table in self._tables_[models]
        ]

    def cut(self, n_clusters: int) -> Self:
        """Return a fitted copy with another number of clusters, from 1 to ``len(criterion_)``."""
        check_is_fitted(self)
        if not integer(1, len(self._levels_)).accepts(n_clusters):
            raise ValueError(
                f"n_clusters must be an integer from 1 to {len(self._levels_)}, where the merge "
                f"path starts; got {n_clusters!r}. For more, refit with a higher max_clusters."
            )
        other = copy.deepcopy(self)
        other.n_clusters = n_clusters
        other._select(int(n_clusters))
        return other

    @property
    def alphabet_(self) -> np.ndarray:
        return self.som_.alphabet_

    @property
    def node_labels_(self) -> np.ndarray:
        return cluster_support(self.som_, self.labels_, self.n_clusters_, radius=0.4).argmax(axis=1)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _log_likelihoods(self, X: Any) -> tuple[np.ndarray, Sequences]:
        check_is_fitted(self)
        sequences = self.som_._read(X)
        tables = np.array([model.parameters_.table for model in self.models_])
        places = weighted_chunks(sequences.lengths + 64, 2**25 / max(len(tables), 16))
        parts = run_tasks(
            Scorer(self.models_[0].parameters_.holding(tables)),
            Blocks(sequences, places),
            self.n_jobs,
        )
        return join_rows(parts, len(sequences)), sequences

    def _log_joint(self, X: Any) -> tuple[np.ndarray, Sequences]:
        table, sequences = self._log_likelihoods(X)
        table += np.log(self.weights_)
        return table, sequences

    def predict(self, X: Any) -> np.ndarray:
        """Return each sample's likeliest cluster."""
        return self._log_joint(X)[0].argmax(axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each sample's posterior probability of each cluster."""
        table = self._log_joint(X)[0]
        return np.exp(table - log_sum_exp(table)[:, None])

    def transform(self, X: Any) -> np.ndarray:
        """Return the negative log-likelihood per observed symbol under each cluster's HMM."""
        return -per_step(*self._log_likelihoods(X))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sample's log-likelihood per symbol under the mixture; low is unusual."""
        table, sequences = self._log_joint(X)
        return per_step(log_sum_exp(table), sequences)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mixture's log-likelihood gain over the training unigram model, per symbol."""
        table, sequences = self._log_joint(X)
        som = self.som_
        return gain_over_unigrams(
            log_sum_exp(table),
            sequences,
            som._unigram_counts_,
            som.encoder_.symbol_channels,
            som._ends,
        )

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[list[Any], np.ndarray]:
        """Return random sequences, as :meth:`DiscreteHMM.sample` draws them, and their clusters."""
        check_is_fitted(self)
        integer(0).check("n_samples", n_samples)
        rng = make_generator(self.random_state if random_state is None else random_state)
        labels = rng.choice(self.n_clusters_, size=n_samples, p=self.weights_)
        drawn = [
            iter(model.sample(int((labels == k).sum()), length, int(rng.integers(2**31)))[0])
            for k, model in enumerate(self.models_)
        ]
        return [next(drawn[label]) for label in labels], labels

    def describe(self, X: Any, n_top: int = 5) -> list[ClusterSummary]:
        """Return what sets each cluster apart in ``X``: n-grams, typical members, durations."""
        integer(1).check("n_top", n_top)
        table, sequences = self._log_joint(X)
        labels, filled = table.argmax(axis=1), sequences.n_known > 0
        vectorizer = fit_vectorizer(FrequencyVectorizer(), self.som_.encoder_, sequences)
        frequencies, names = (
            vectorize(vectorizer.counter_, sequences),
            vectorizer.get_feature_names_out(),
        )
        return [
            ClusterSummary(
                cluster,
                int((labels == cluster).sum()),
                distinctive_ngrams(frequencies, sequences.n_known, labels == cluster, names, n_top),
                typical_members(frequencies, filled & (labels == cluster), n_top),
                model.state_durations_.tolist(),
            )
            for cluster, model in enumerate(self.models_)
        ]


def _label_every_level(
    levels: list[tuple[np.ndarray, np.ndarray]], table: np.ndarray
) -> np.ndarray:
    labels = [(table[:, models] + np.log(weights)).argmax(axis=1) for models, weights in levels]
    return np.column_stack(labels).astype(np.uint8)
