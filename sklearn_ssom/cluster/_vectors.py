"""Clusters of samples, found by clustering the nodes of a vector map."""

import copy
import functools
import warnings
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._base import atomic, make_generator
from .._input.vectors import Vectors
from .._input.weights import read_weights, weighted_mean
from .._parameters import AUTO, NONE, Rule, integer, one_of
from .._work import join_rows, one_blas_thread, require_memory, run_by_block
from ..som._vector.base import VectorMap
from ..som._vector.codebook import Codebook, log_mixture
from ..som._vector.maps import SphericalSOM
from ..som._wrapper import MapWrapper, unwrapped
from .grouping import MAX_CLUSTERS, doubt_of, heaviest_first
from .linkage import cut_tree, merge_tree
from .paths import chances_by_distance
from .vector_evidence import TableEvidence, table_evidence
from .vector_gaussians import NodeCloud
from .vector_grouping import (
    FEW_ROWS,
    bic_path,
    far_groups,
    far_groups_last,
    gaussians_explain,
    mixture_clusters,
    redrawn_counts,
)
from .vector_links import NodeLinks, PlacedRows
from .vector_tiles import without_tiles

# Enough to tell small data apart almost row by row, and fixed, so that time is linear in the rows.
AUTO_NODES = 1000


class SOMClusterer(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, MapWrapper):
    """Cluster vectors by training a map and grouping its nodes.

    Parameters
    ----------
    som : SphericalSOM, PlanarSOM, FrozenEstimator or None, default=None
        The map; None is ``SphericalSOM()``. A map of size "auto" gets about 1,000 nodes. A frozen
        map keeps its prototypes, and its nodes are grouped by the rows given to ``fit``.
    n_clusters : int or "auto", default="auto"
        The number of clusters; "auto" takes the count with the lowest ``criterion_``. With
        the default linkage, it then joins clusters that have no dip in density between them.
    linkage : {"gaussian", "ward", "single", "complete", "average"}, default="gaussian"
        How nodes are grouped. Each counts for the samples that it won. "gaussian" runs EM from
        the groups that links between neighbours make, from Ward's clusters and from k-means.
    clusterer : estimator or None, default=None
        A scikit-learn clusterer or mixture that groups the nodes instead. With
        ``n_clusters="auto"`` it decides the count itself.
    max_clusters : int or "auto", default="auto"
        The largest count that ``n_clusters="auto"`` gives; "auto" is 200. If a larger count would
        be better, ``fit`` warns.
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
    stability_ : ndarray of shape (n_clusters,)
        Each cluster's mean Jaccard overlap with its best match when the samples are redrawn.
    grouped_by_ : {"links", "likelihood"}
        "likelihood" if distinct Gaussians explain the rows; otherwise links between neighbours
        chose the count and the groups.
    criterion_ : ndarray
        What was minimised; entry k - 1 is for k clusters. By likelihood, it is the BIC of the
        linkage tree's cut. By links, it is the share of resolutions at which another count is
        better, or 2 where groups that lie far apart would be joined.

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
        "som": NONE
        | Rule("a map of vectors", lambda value: isinstance(unwrapped(value), VectorMap)),
        "n_clusters": AUTO | integer(1),
        "linkage": one_of("gaussian", "ward", "single", "complete", "average"),
        "clusterer": NONE
        | Rule("an estimator with fit_predict", lambda value: hasattr(value, "fit_predict")),
        "max_clusters": AUTO | integer(1, 1000),
    }
    _links_: NodeLinks | None  # None in a model of format 1

    def __init__(
        self,
        som: Any = None,
        n_clusters: int | str = "auto",
        *,
        linkage: str = "gaussian",
        clusterer: Any = None,
        max_clusters: int | str = "auto",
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
        wanted = 0 if isinstance(self.n_clusters, str) else self.n_clusters
        self.som_ = som = self._fit_map(X, sample_weight, wanted)
        seed = som.random_state if self.random_state is None else self.random_state
        self._seed_ = int(make_generator(seed).integers(2**31))
        samples = som.quantizer_.read(X)
        weights = read_weights(sample_weight, len(samples)) * ~samples.blank()
        evidence = table_evidence(samples, weights * (som.hits_ > 0)[som.labels_])
        self._n_rows_ = evidence.n_independent
        with one_blas_thread:
            means, counts, variances = self._node_summaries()
            require_memory(32 * len(means) ** 2, f"Linking {len(means):,} nodes", "use fewer nodes")
            self._merges_ = self._merge_tree(means, counts)
            cloud = NodeCloud(means, counts, variances)
            rows = self._place_rows(samples, evidence, means, cloud)
            self._cloud_shape_, self._cloud_rounding_ = cloud.shape, cloud.rounding
            groups = far_groups(cloud, self._merges_) * (self.linkage == "gaussian")
            if (n_far := len(np.unique(groups))) > 1:
                self._merges_ = far_groups_last(cloud.points, counts, groups)
            self._choose_criterion(cloud, rows, wanted, n_far)
            self._label_nodes(cloud)
        return self

    def _fit_map(self, X: Any, sample_weight: Any, wanted: int) -> Any:
        if (som := self._frozen_map()) is not None:
            return som.recount(X, sample_weight)
        size = max(AUTO_NODES, min(8 * wanted, 10_000))
        return self._new_map().fit_at_size(X, size, sample_weight)

    def _choose_criterion(
        self, cloud: NodeCloud, rows: PlacedRows, wanted: int, n_far: int
    ) -> None:
        limit = MAX_CLUSTERS if isinstance(self.max_clusters, str) else self.max_clusters
        n_levels = min(wanted, MAX_CLUSTERS), max(limit, MAX_CLUSTERS)
        bics, best = bic_path(cloud, self._merges_, limit)
        explained = gaussians_explain(cloud, cut_tree(self._merges_, best), rows)
        clear = 1.0 if explained else rows.clearness()
        self._links_ = NodeLinks.learn(rows, cloud, self._merges_, n_levels, clear)
        # One Gaussian stands unless links clearly show groups.
        if explained or (best == 1 and clear < 1):
            self.grouped_by_, self.criterion_ = "likelihood", bics
        else:
            shares = self._links_.grouping.criterion.copy()
            shares[: n_far - 1] = 2
            self.grouped_by_, self.criterion_ = "links", shares[:limit]
            best = int(shares.argmin()) + 1
        if not wanted and self.clusterer is None and best > limit:
            warnings.warn(
                f"X may hold more groups than the limit of {limit}; raise max_clusters, or give "
                "n_clusters.",
                stacklevel=4,
            )

    def cut(self, n_clusters: int | str) -> Self:
        """Return a fitted copy with another number of clusters. The map is not trained again."""
        check_is_fitted(self)
        other: Self = copy.deepcopy(self).set_params(n_clusters=n_clusters)
        other._check_parameters()
        with one_blas_thread:
            cloud = NodeCloud(*self._node_summaries())
            cloud.shape, cloud.rounding = self._cloud_shape_, self._cloud_rounding_
            other._label_nodes(cloud)
        return other

    def _node_summaries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Mean, count and variance per feature of the rows of each node that won any."""
        means, hits, variances = self.som_.quantizer_.node_moments()
        return means, hits * (self._n_rows_ / hits.sum()), variances

    def _merge_tree(self, means: np.ndarray, counts: np.ndarray) -> np.ndarray:
        distances = self.som_.quantizer_.codebook(means).distances(Vectors(means))
        linkage = "ward" if self.linkage == "gaussian" else self.linkage
        return merge_tree(np.minimum(distances, distances.T), counts, linkage)

    def _place_rows(
        self, samples: Vectors, evidence: TableEvidence, means: np.ndarray, cloud: NodeCloud
    ) -> PlacedRows:
        """Put the evidence on the cloud's axes, with gaps filled from its nodes, and shape it."""
        nodes = np.cumsum(self.som_.hits_ > 0)[self.som_.labels_[evidence.rows]] - 1
        rows = samples[evidence.rows].dense()
        if len(rows) > FEW_ROWS:
            cloud.measure_rounding(rows)
        offsets = np.nan_to_num(rows - means[nodes])
        cloud.measure_shape(offsets * np.sqrt(evidence.weights)[:, None])
        points = cloud.place(means[nodes] + offsets)
        return PlacedRows(points, nodes, evidence.weights, evidence.repeats)

    def _label_nodes(self, cloud: NodeCloud) -> None:
        som, (means, counts, variances) = self.som_, self._node_summaries()
        labels, redraws = self._group(means, cloud)
        labels = heaviest_first(np.unique(labels, return_inverse=True)[1], counts)
        used = som.hits_ > 0
        places = som.quantizer_.codebook(means).winners(Vectors(som.prototypes_))
        places[used] = np.arange(len(means))
        self.node_labels_ = labels[places]
        self.labels_, self.n_clusters_ = self.node_labels_[som.labels_], int(labels.max()) + 1
        if self._links_ is None:
            self.stability_ = np.full(self.n_clusters_, np.nan)
            chances = np.eye(self.n_clusters_)[labels]
        else:
            # Among a few nodes, each has neighbours in other clusters, however far off they are.
            links = self._links_.matrix if len(means) > FEW_ROWS else np.eye(len(means))
            self.stability_, chances = doubt_of(labels, redraws, links, counts)
        self._chances_ = chances[places]

        sizes = np.bincount(labels, counts)
        self.cluster_centers_ = (np.eye(len(sizes))[labels].T * counts) @ means / sizes[:, None]
        spreads = variances + np.square(means - self.cluster_centers_[labels]).mean(axis=1)
        # One sample at the map's own variance keeps a cluster of equal rows from having none.
        self._variances_ = (np.bincount(labels, counts * spreads) + som.variance_) / (sizes + 1)
        self._shares_ = sizes / sizes.sum()

    def _group(self, means: np.ndarray, cloud: NodeCloud) -> tuple[np.ndarray, Iterable[Any]]:
        """The cluster of each used node, from all samples and from each redraw of them."""
        count = None if isinstance(self.n_clusters, str) else self.n_clusters
        if count and count > len(means):
            raise ValueError(
                f"n_clusters={count} is more than the {len(means)} nodes that won any of the "
                f"n_samples={self.som_.n_samples_seen_}; ask for fewer, or use a larger map."
            )
        halves = redrawn_counts(cloud.counts)
        if self.clusterer is not None:
            labels = self._run_clusterer(means, cloud.counts, count)
            if (labels < 0).all():
                raise ValueError(
                    f"{self.clusterer!r} took every node for noise; change its parameters."
                )
            # A redraw that is all noise counts as one cluster.
            return labels, (self._run_clusterer(means, half, count).clip(0) for half in halves)
        count = count or int(self.criterion_.argmin()) + 1
        if self.linkage != "gaussian":
            trees = (self._merge_tree(means, counts) for counts in halves)
            return cut_tree(self._merges_, count), (cut_tree(tree, count) for tree in trees)
        by_links = self.grouped_by_ == "links"
        found = mixture_clusters(cloud, self._merges_, self._links_, count, by_links, self._seed_)
        return without_tiles(cloud, *found) if self.n_clusters == "auto" else found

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
            return labels
        # Nodes taken for noise join the nearest cluster.
        kept = labels >= 0
        nearest = self.som_.quantizer_.codebook(means[kept]).winners(Vectors(means))
        return np.where(kept, labels, labels[kept][nearest])

    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster of each row: that of its winning node."""
        check_is_fitted(self)
        return self.node_labels_[self.som_.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's chance of each cluster, allowing for how stable the clusters are."""
        check_is_fitted(self)
        task = functools.partial(_chances, self.node_labels_, self._chances_)
        return self.som_.reduce_costs(X, task)

    def transform(self, X: Any) -> np.ndarray:
        """Return the distance from each row to the nearest node of each cluster."""
        check_is_fitted(self)
        quantizer = self.som_.quantizer_
        samples = quantizer.read(X)
        order = np.argsort(self.node_labels_, kind="stable")
        starts = np.searchsorted(self.node_labels_[order], np.arange(self.n_clusters_))
        task = functools.partial(_least_by_group, quantizer.codebook(), order, starts)
        least = run_by_block(task, samples, quantizer.chunks(samples), self.som_.n_jobs)
        return quantizer.in_metric(np.sqrt(least).astype(samples.dtype, copy=False))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's log-density under a mixture with a round Gaussian on each cluster."""
        check_is_fitted(self)
        quantizer = self.som_.quantizer_
        samples, centres = quantizer.read(X), quantizer.codebook(self.cluster_centers_)
        parts = (
            log_mixture(
                self._shares_, self._variances_, samples.n_features, centres.costs(samples[rows])
            )
            for rows in quantizer.chunks(samples)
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


def _chances(labels: np.ndarray, chances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Chances from costs in any unit."""
    most = costs.max(axis=1, keepdims=True)
    return chances_by_distance(labels, chances, costs / np.where(most > 0, most, 1))


def _least_by_group(
    nodes: Codebook, order: np.ndarray, starts: np.ndarray, samples: Vectors
) -> np.ndarray:
    return np.minimum.reduceat(nodes.costs(samples).take(order, axis=1), starts, axis=1)
