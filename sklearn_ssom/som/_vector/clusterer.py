"""Clusters of samples, found by clustering the nodes of a vector map."""

import copy
import functools
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from ..._base import atomic, make_generator
from ..._input.vectors import Vectors
from ..._input.weights import read_weights, weighted_mean
from ..._parameters import AUTO, NONE, Rule, integer, one_of
from ..._work import join_rows, one_blas_thread, require_memory
from ...cluster.linkage import cut_tree, merge_tree
from .._wrapper import MapWrapper
from .codebook import log_mixture
from .gaussians import NodeCloud
from .maps import SphericalSOM, VectorMap
from .tally import means_of

FEW_ROWS = 30
# Enough to tell small data apart almost row by row, and fixed, so that time is linear in the rows.
AUTO_NODES = 1000


class SOMClusterer(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, MapWrapper):
    """Cluster vectors by training a map and grouping its nodes.

    Parameters
    ----------
    som : SphericalSOM, PlanarSOM or None, default=None
        The map; None is ``SphericalSOM()``. A map of size "auto" gets about 1,000 nodes.
    n_clusters : int or "auto", default="auto"
        The number of clusters; "auto" takes the count with the lowest BIC.
    linkage : {"gaussian", "ward", "single", "complete", "average"}, default="gaussian"
        How nodes are grouped. Each counts for the samples that it won. "gaussian" starts from
        Ward's clusters and from k-means, and keeps the likeliest Gaussian mixture that EM finds.
    clusterer : estimator or None, default=None
        A scikit-learn clusterer or mixture that groups the nodes instead. With
        ``n_clusters="auto"`` it decides the count itself.
    max_clusters : int, default=30
        The largest count that "auto" considers, given four rows or more for each.
    random_state, n_jobs, verbose
        If set, they replace those of the map.

    Attributes
    ----------
    som_ : map
        The fitted map.
    labels_ : ndarray of shape (n_samples,)
        Cluster of each training row. Cluster 0 is the largest.
    node_labels_ : ndarray of shape (n_nodes,)
        Cluster of each node. A node that won nothing follows the nearest one that did.
    n_clusters_ : int
        Number of clusters.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Mean of each cluster's rows.
    criterion_ : ndarray
        Entry ``k - 1`` is the BIC of the linkage tree cut into ``k`` clusters; lower is better.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_ssom import SOMClusterer
    >>> X, _ = make_blobs(600, n_features=5, centers=4, random_state=0)
    >>> SOMClusterer(random_state=0).fit(X).n_clusters_
    4
    """

    _default_map = SphericalSOM
    _rules: ClassVar[dict[str, Rule]] = {
        "som": NONE | Rule("a map of vectors", lambda value: isinstance(value, VectorMap)),
        "n_clusters": AUTO | integer(1),
        "linkage": one_of("gaussian", "ward", "single", "complete", "average"),
        "clusterer": NONE
        | Rule("an estimator with fit_predict", lambda value: hasattr(value, "fit_predict")),
        "max_clusters": integer(1, 1000),
    }

    def __init__(
        self,
        som: Any = None,
        n_clusters: int | str = "auto",
        *,
        linkage: str = "gaussian",
        clusterer: Any = None,
        max_clusters: int = 30,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.som = som
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.clusterer = clusterer
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train the map on ``X`` and group its nodes."""
        self.som_ = self._new_map()
        self.som_._check_parameters()
        wanted = 0 if isinstance(self.n_clusters, str) else self.n_clusters
        self.som_._fit(X, sample_weight, n_auto=max(AUTO_NODES, min(8 * wanted, 10_000)))
        self._seed_ = int(make_generator(self.som_.random_state).integers(2**31))
        samples = self.som_._read(X)
        weights = read_weights(sample_weight, len(samples)) * ~samples.blank()
        # Copies of a row are no new evidence, unless the rows are so few that each is a group.
        n_distinct = len(np.unique(samples.fingerprints()[weights > 0]))
        self._n_rows_ = n_distinct if n_distinct > FEW_ROWS else self.som_.n_samples_seen_
        with one_blas_thread:
            means, counts, variances = self._node_summaries()
            require_memory(32 * len(means) ** 2, f"Linking {len(means):,} nodes", "use fewer nodes")
            distances = self.som_._codebook(means).distances(Vectors(means))
            linkage = "ward" if self.linkage == "gaussian" else self.linkage
            self._merges_ = merge_tree(np.minimum(distances, distances.T), counts, linkage)
            cloud = NodeCloud(means, counts, variances)
            cloud.measure_shape(self._sample_offsets(samples, weights, means))
            self._cloud_shape_ = cloud.shape
            tried = range(1, min(self.max_clusters, len(means), 1 + self._n_rows_ // 4) + 1)
            self.criterion_ = np.array([cloud.bic(cut_tree(self._merges_, k)) for k in tried])
            self._label_nodes()
        return self

    def cut(self, n_clusters: int | str) -> Self:
        """Return a fitted copy with another number of clusters. The map is not trained again."""
        check_is_fitted(self)
        other = copy.deepcopy(self).set_params(n_clusters=n_clusters)
        other._check_parameters()
        with one_blas_thread:
            other._label_nodes()
        return other

    def _node_summaries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Mean, count and variance per feature of the rows of each node that won any."""
        som, used = self.som_, self.som_.hits_ > 0
        prototypes, hits = som.prototypes_[used], som.hits_[used]
        means = means_of(som._sums_[used], prototypes)
        scatters = som._squared_errors_[used] / hits - np.square(means - prototypes).sum(axis=1)
        counts = hits * (self._n_rows_ / hits.sum())
        return means, counts, np.maximum(scatters, 0) / means.shape[1]

    def _sample_offsets(
        self, samples: Vectors, weights: np.ndarray, means: np.ndarray
    ) -> np.ndarray:
        """How a bounded sample of the rows lies around the means of their nodes; 0 in gaps."""
        som, used = self.som_, self.som_.hits_ > 0
        rows = np.flatnonzero((weights > 0) & used[som.labels_])
        size = min(len(rows), 5000, 1 + 2**22 // samples.n_features)
        rows = np.random.default_rng(self._seed_).choice(rows, size, replace=False)
        offsets = samples[rows].dense() - means[np.cumsum(used)[som.labels_[rows]] - 1]
        return np.nan_to_num(offsets) * np.sqrt(weights[rows])[:, None]

    def _label_nodes(self) -> None:
        som, (means, counts, variances) = self.som_, self._node_summaries()
        labels = np.unique(self._group(means, counts, variances), return_inverse=True)[1]
        labels = np.argsort(np.argsort(-np.bincount(labels, counts), kind="stable"))[labels]
        used = som.hits_ > 0
        self.node_labels_ = labels[som._codebook(means).winners(Vectors(som.prototypes_))]
        self.node_labels_[used] = labels
        self.labels_, self.n_clusters_ = self.node_labels_[som.labels_], int(labels.max()) + 1

        sizes = np.bincount(labels, counts)
        self.cluster_centers_ = (np.eye(len(sizes))[labels].T * counts) @ means / sizes[:, None]
        spreads = variances + np.square(means - self.cluster_centers_[labels]).mean(axis=1)
        # One sample at the map's own variance keeps a cluster of equal rows from having none.
        self._variances_ = (np.bincount(labels, counts * spreads) + som.variance_) / (sizes + 1)
        self._shares_ = sizes / sizes.sum()

    def _group(self, means: np.ndarray, counts: np.ndarray, variances: np.ndarray) -> np.ndarray:
        count = None if isinstance(self.n_clusters, str) else self.n_clusters
        if count and count > len(means):
            raise ValueError(
                f"n_clusters={count} is more than the {len(means)} nodes that won any of the "
                f"n_samples={self.som_.n_samples_seen_}; ask for fewer, or use a larger map."
            )
        if self.clusterer is not None:
            return self._run_clusterer(means, counts, count)
        labels = cut_tree(self._merges_, count or int(self.criterion_.argmin()) + 1)
        if self.linkage != "gaussian":
            return labels
        cloud = NodeCloud(means, counts, variances)
        cloud.shape = self._cloud_shape_
        return cloud.best_mixture(labels, self._seed_)

    def _run_clusterer(
        self, means: np.ndarray, counts: np.ndarray, count: int | None
    ) -> np.ndarray:
        clusterer = clone(self.clusterer)
        params = clusterer.get_params(deep=False)
        if count:
            names = [name for name in ("n_clusters", "n_components") if name in params]
            if not names:
                raise ValueError(
                    f"{type(clusterer).__name__} cannot be asked for {count} clusters; "
                    'set n_clusters="auto".'
                )
            clusterer.set_params(**{names[0]: count})
        if params.get("random_state", 0) is None:
            clusterer.set_params(random_state=self._seed_)
        weighting = (
            {"sample_weight": counts} if has_fit_parameter(clusterer, "sample_weight") else {}
        )
        labels = np.asarray(clusterer.fit_predict(means, **weighting))
        if (labels < 0).all():
            raise ValueError(f"{clusterer!r} took every node for noise; change its parameters.")
        # Nodes taken for noise join the nearest cluster.
        kept = labels >= 0
        nearest = self.som_._codebook(means[kept]).winners(Vectors(means))
        return np.where(kept, labels, labels[kept][nearest])

    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster of each row: that of its winning node."""
        check_is_fitted(self)
        return self.node_labels_[self.som_.predict(X)]

    def transform(self, X: Any) -> np.ndarray:
        """Return the distance from each row to the nearest node of each cluster."""
        check_is_fitted(self)
        samples = self.som_._read(X)
        order = np.argsort(self.node_labels_, kind="stable")
        starts = np.searchsorted(self.node_labels_[order], np.arange(self.n_clusters_))
        least = self.som_._reduce_costs(samples, functools.partial(_least_by_group, order, starts))
        return self.som_._in_metric(np.sqrt(least).astype(samples.dtype, copy=False))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's log-density under a mixture with a round Gaussian on each cluster."""
        check_is_fitted(self)
        samples, centres = self.som_._read(X), self.som_._codebook(self.cluster_centers_)
        parts = (
            log_mixture(
                self._shares_, self._variances_, samples.n_features, centres.costs(samples[rows])
            )
            for rows in self.som_._chunks(samples)
        )
        return join_rows(parts, len(samples))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean of ``score_samples``."""
        return weighted_mean(self.score_samples(X), sample_weight)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _least_by_group(order: np.ndarray, starts: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return np.minimum.reduceat(costs.take(order, axis=1), starts, axis=1)
