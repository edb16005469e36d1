"""What a fitted clusterer of symbol sequences or of numeric series offers."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import make_generator
from .._input.layout import Samples
from .._parameters import integer
from .._work import run_by_block
from ..hmm._lanes import log_sum_exp
from ..hmm._scoring import per_step
from ._finder import GroupFinder
from ._map import ClusterMap
from .description import chunks_of
from .models import Scorers
from .paths import LikelihoodPath, LinkPath
from .summary import ClusterSummary, observed_durations, typical_members

PARAMETERS = """n_clusters : int or "auto", default="auto"
        "auto" takes the count with the lowest ``criterion_``.
    max_clusters : int or "auto", default="auto"
        The most clusters that are considered, and that ``cut`` can give; at most 200. "auto" is 24,
        or twice ``n_clusters``, and grows while the best count lies near it. Tiny data get fewer.
    order : int or "auto", default="auto"
        How many earlier steps an emission of the clusters' HMMs depends on.
    final_state : bool, default=False
        Whether the HMMs also model where sequences end."""

RUNNING = """n_jobs : int, default=None
        Number of joblib workers. It never changes the result.
    random_state : int or RandomState, default=None
        Seeds ``sample`` and ``som``. The clusters depend on the samples alone.
    verbose : bool, default=False
        Show progress bars."""

ATTRIBUTES = """labels_ : ndarray of shape (n_samples,)
        Cluster 0 is the largest.
    n_clusters_ : int
    weights_ : ndarray of shape (n_clusters,)
        Each cluster's share of the mixture.
    stability_ : ndarray of shape (n_clusters,)
        Each cluster's mean Jaccard overlap with its best match when the samples are redrawn.
    grouped_by_ : {"links", "likelihood"}
        "likelihood" if HMMs explain the data; otherwise links between neighbours made the groups.
    realism_ : float
        How well ``models_`` fit: 1 if what they draw cannot be told from the samples, and 0 if it
        always can.
    criterion_ : ndarray
        What was minimised; entry k - 1 is for k clusters. By links, it is the share of resolutions
        at which another count is better. By likelihood, it is a held-out negative log-likelihood
        with prices for parameters and for doubtful labels.
    som_ : ClusterMap, or the fitted ``som``
    node_labels_ : ndarray of shape (n_nodes,)
        The cluster at or near each node of ``som_``."""


class HMMClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, GroupFinder):
    """Cuts, labels, scores and describes by the groups that ``fit`` found."""

    def cut(self, n_clusters: int) -> Self:
        """Return a fitted copy with another number of clusters, from 1 to ``len(criterion_)``.

        ``realism_`` stays that of the models which ``fit`` chose.
        """
        check_is_fitted(self)
        if not integer(1, len(self.criterion_)).accepts(n_clusters):
            raise ValueError(
                f"n_clusters must be an integer from 1 to {len(self.criterion_)}, where the merge "
                f"path starts; got {n_clusters!r}. For more, refit with that n_clusters, "
                "and no lower max_clusters."
            )
        other: Self = copy.deepcopy(self)
        other.n_clusters = n_clusters
        other._select(int(n_clusters))
        return other

    @property
    def grouped_by_(self) -> str:
        return "links" if isinstance(self._path_, LinkPath) else "likelihood"

    @property
    def node_labels_(self) -> np.ndarray:
        som = self.som_
        if isinstance(self._path_, LinkPath) and isinstance(som, ClusterMap):
            return self._path_.grouping.node_labels(self.n_clusters_)
        nodes = np.arange(som.grid_.n_nodes)
        votes = np.bincount(
            som.labels_ * self.n_clusters_ + self.labels_, None, len(nodes) * self.n_clusters_
        )
        # Empty samples have a winner, but are not among its hits.
        votes = votes.reshape(len(nodes), -1) * (som.hits_ > 0)[:, None].astype(float)
        return som.grid_.smooth(votes, nodes, nodes, 0.4).argmax(axis=1)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._reader_.read(X, in_blocks=True)

    def _by_block(self, task: Any, samples: Samples) -> np.ndarray:
        return run_by_block(task, samples, chunks_of(samples), self.n_jobs)

    def _log_likelihoods(self, samples: Samples) -> np.ndarray:
        return self._by_block(Scorers(self._parameters(), self._strands_), samples)

    def _log_joint(self, samples: Samples) -> np.ndarray:
        table = self._log_likelihoods(samples)
        table += np.log(self.weights_)
        return table

    def _mixture_log_likelihoods(self, samples: Samples) -> np.ndarray:
        return log_sum_exp(self._log_joint(samples))

    def _labels(self, samples: Samples) -> np.ndarray:
        if isinstance(self._path_, LikelihoodPath):
            return self._log_joint(samples).argmax(axis=1)
        winners = self._by_block(self._layout_.winner_task, samples)
        return self._path_.grouping.node_labels(self.n_clusters_)[winners]

    def predict(self, X: Any) -> np.ndarray:
        """Return each sample's cluster: that of its node, or by likelihood the likeliest."""
        return self._labels(self._read(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each sample's chance of each cluster, allowing for how stable the clusters are."""
        samples = self._read(X)
        if isinstance(self._path_, LikelihoodPath):
            return self._path_.chances(self._log_joint(samples))
        return self._by_block(
            self._layout_.cost_task(self._path_.chances_task(self.n_clusters_)), samples
        )

    def transform(self, X: Any) -> np.ndarray:
        """Return the negative log-likelihood per symbol or frame under each cluster's HMM."""
        samples = self._read(X)
        return -per_step(self._log_likelihoods(samples), samples)

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[list[Any], np.ndarray]:
        """Return random sequences from ``models_``, and their clusters.

        Without ``length`` they run to a final state, or else for 100 steps.
        """
        check_is_fitted(self)
        integer(0).check("n_samples", n_samples)
        rng = make_generator(self.random_state if random_state is None else random_state)
        labels = rng.choice(self.n_clusters_, size=n_samples, p=self.weights_)
        length = 100 if length is None and self.models_[0].endprob_ is None else length
        drawn = [
            iter(model.sample(int((labels == k).sum()), length, int(rng.integers(2**31)))[0])
            for k, model in enumerate(self.models_)
        ]
        return [next(drawn[label]) for label in labels], labels

    def _read_labels(self, labels: Any, samples: Samples) -> np.ndarray:
        labels = np.asarray(labels)
        if labels.shape != (len(samples),) or not np.isin(labels, range(self.n_clusters_)).all():
            raise ValueError(
                f"labels must hold a cluster from 0 to {self.n_clusters_ - 1} for each of the "
                f"{len(samples):,} samples; got {np.array2string(labels, threshold=6)}, of shape "
                f"{labels.shape}. Pass predict(X), or None."
            )
        return labels

    def _summaries(
        self, samples: Any, n_top: int, labels: Any, contrast: Any
    ) -> list[ClusterSummary]:
        """``contrast`` gives a cluster's own fields, and how central each of its members is."""
        integer(1).check("n_top", n_top)
        labels = self._labels(samples) if labels is None else self._read_labels(labels, samples)
        summaries, keys = [], self._keys(samples)
        for cluster, model in enumerate(self._parameters()):
            inside = labels == cluster
            rows = np.flatnonzero(inside & samples.is_evidence)
            fields, centrality = contrast(inside, rows)
            summaries.append(
                ClusterSummary(
                    cluster,
                    int(inside.sum()),
                    typical=typical_members(rows, centrality, keys[rows], n_top),
                    state_durations=observed_durations(model, samples, rows),
                    share=float(inside.mean()),
                    median_length=float(np.median(samples.steps.lengths[rows]))
                    if len(rows)
                    else 0.0,
                    stability=float(self.stability_[cluster]),
                    **fields,
                )
            )
        return summaries
