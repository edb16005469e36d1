"""The self-organising incremental neural network."""

import math
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base import Estimator, atomic, make_generator
from ._copies import independent_rows
from ._kernels import networks
from ._parameters import AUTO, NONE, Rule, integer, number
from ._work import even_chunks, progress, require_memory

AUTO_INPUTS = 50_000
AUTO_MAX_EPOCHS = 50
AUTO_MAX_PRUNE_EVERY = 280
AUTO_MIN_NODES = 0.15  # times prune_every
AUTO_MIN_SHARE = 0.02
# The values above suit this many clusters. Islands of near neighbours show if there are more.
FEW_CLUSTERS = 20
NODES_PER_ISLAND = 16
ISLAND_NEIGHBOURS = 10
ISLAND_SAMPLES = 10_000
# A network that has seen this many inputs, and calls this share of them noise, has missed clusters.
MATURE_INPUTS, MAX_NOISE = 5000, 0.25
SETTLING_STEPS = 4
SETTLING_SAMPLES = 20_000
WORK_PER_CALL = 5e7  # inputs times nodes times features
MAX_MAGNITUDE = 1e100  # squared distances stay finite


class SOINN(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, Estimator):
    """Cluster vectors incrementally, without being told the number or shape of the clusters.

    An input far from its two nearest nodes becomes a node. Any other input links those two and
    pulls the nearest towards it. Edges that go unused are dropped, and so are nodes left with few
    edges, which removes noise. Clusters are the parts of the graph that busy edges hold together.

    Parameters
    ----------
    max_edge_age : int, default=100
        An edge is dropped when its nodes have won this many inputs without it (a_d in [1]_).
    prune_every : int or "auto", default="auto"
        The number of inputs between removals of noise nodes (lambda in [1]_). The network keeps
        somewhat fewer nodes than this. ``"auto"`` is four times the root of the number of samples
        and at most 280; it is 280 in ``partial_fit``. It is more if ``fit`` sees over 20 separate
        groups.
    min_nodes : int or "auto", default="auto"
        With fewer nodes than this, every new input becomes one, so that a few nodes cannot cover
        several clusters. The published value is 2. ``"auto"`` is 2 in ``partial_fit``, and at
        most 15% of ``prune_every`` in ``fit``.
    n_epochs : int or "auto", default="auto"
        The number of shuffled passes in ``fit``. ``"auto"`` makes about 50,000 inputs, in 1 to 50
        passes.
    separation : float or None, default=3.5
        An edge joins a cluster only if it is at most this many times as sparse as the cluster's
        own edges; lower values split more. With None, every edge counts and the clusters are the
        connected components, as published.
    min_cluster_share : float or "auto", default="auto"
        A group of nodes with less than this share of the inputs is noise. ``"auto"`` is 0.02, and
        less if ``fit`` sees over 20 separate groups. Unused if ``separation`` is None.
    random_state : int, RandomState or None, default=None
        Orders the inputs in ``fit``.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    nodes_ : ndarray of shape (n_nodes, n_features)
        The nodes that are not noise.
    edges_ : ndarray of shape (n_edges, 2)
        Pairs of rows of ``nodes_``, both in one cluster.
    node_labels_ : ndarray of shape (n_nodes,)
        The cluster of each node.
    node_weights_ : ndarray of shape (n_nodes,)
        Each node's share of the inputs.
    node_spacing_ : float
        The typical length of an edge.
    n_clusters_ : int
        The number of clusters.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each sample in the latest call to ``fit`` or ``partial_fit``.
    n_inputs_ : int
        The number of inputs so far, counting every pass.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` had any.

    References
    ----------
    .. [1] S. Okada and O. Hasegawa, "Learning and Recognition of Time-Series Data Based on
       Self-Organizing Incremental Neural Network", IEICE Transactions J91-D(4), 2008.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, _ = make_circles(2000, noise=0.04, factor=0.5, random_state=0)
    >>> SOINN(random_state=0).fit(X).n_clusters_
    2
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "max_edge_age": integer(1, 10**12),
        "prune_every": AUTO | integer(2, 10**12),
        "min_nodes": AUTO | integer(2, 10**6),
        "n_epochs": AUTO | integer(1),
        "separation": NONE | number(1),
        "min_cluster_share": AUTO | number(0, 1),
    }

    def __init__(
        self,
        max_edge_age: int = 100,
        prune_every: int | str = "auto",
        *,
        min_nodes: int | str = "auto",
        n_epochs: int | str = "auto",
        separation: float | None = 3.5,
        min_cluster_share: float | str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.max_edge_age = max_edge_age
        self.prune_every = prune_every
        self.min_nodes = min_nodes
        self.n_epochs = n_epochs
        self.separation = separation
        self.min_cluster_share = min_cluster_share
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow a new network from shuffled passes over ``X``. Copies of a row count once.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Dense and finite.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        given = self._start(X)
        X, rng = given[independent_rows(given)], make_generator(self.random_state)
        self._n_islands_ = _count_islands(X)
        n_epochs = _chosen(self.n_epochs, min(AUTO_MAX_EPOCHS, math.ceil(AUTO_INPUTS / len(X))))
        period = min(AUTO_MAX_PRUNE_EVERY, round(4 * math.sqrt(len(X))))
        period = max(period, NODES_PER_ISLAND * self._n_islands_)
        prune_every = _chosen(self.prune_every, period)
        min_nodes = _chosen(self.min_nodes, max(2, int(AUTO_MIN_NODES * min(prune_every, period))))
        for _ in progress(range(n_epochs), "Epochs", self.verbose):
            self._feed(X, rng.permutation(len(X)), prune_every, min_nodes)
        # End on a pruning, so that the newest nodes are tested too.
        n_left = min(-self.n_inputs_ % prune_every, self.n_inputs_)
        self._feed(X, rng.integers(len(X), size=n_left), prune_every, min_nodes)
        if self.separation is not None:
            self._settle(X[rng.permutation(len(X))[:SETTLING_SAMPLES]])
        self._find_clusters(given, self._n_islands_)
        return self

    @atomic
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from each sample once, in the order given.

        The network does not depend on how a stream is cut into batches. Clusters may be
        renumbered after each.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The next batch of the stream.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        X = self._read(X) if hasattr(self, "nodes_") else self._start(X)
        period = max(AUTO_MAX_PRUNE_EVERY, NODES_PER_ISLAND * self._n_islands_)
        prune_every = _chosen(self.prune_every, period)
        self._feed(X, np.arange(len(X)), prune_every, _chosen(self.min_nodes, 2))
        self._find_clusters(X, _count_islands(X))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Give each sample the cluster of its nearest node.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        return self.node_labels_[_nearest(self.nodes_, self._read(X), 1)[:, 0]]

    def transform(self, X: Any) -> np.ndarray:
        """The Euclidean distance from each sample to each node.

        Returns
        -------
        ndarray of shape (n_samples, n_nodes)
        """
        check_is_fitted(self)
        X = self._read(X)
        require_memory(8 * len(X) * len(self.nodes_), "The distance table", "pass fewer samples")
        return cdist(X, self.nodes_)

    def score_samples(self, X: Any) -> np.ndarray:
        """The log density of each sample under a mixture of Gaussians on the nodes.

        Noise scores low.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        X = self._read(X)
        variance = self.node_spacing_**2 / X.shape[1]
        scores = [
            logsumexp(
                cdist(X[chunk], self.nodes_, "sqeuclidean") / (-2 * variance),
                b=self.node_weights_,
                axis=1,
            )
            for chunk in even_chunks(len(X), 2**20 // len(self.nodes_))
        ]
        return np.concatenate(scores) - X.shape[1] / 2 * math.log(2 * math.pi * variance)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of :meth:`score_samples`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : None
            Ignored.

        Returns
        -------
        float
        """
        return float(self.score_samples(X).mean())

    @property
    def _n_features_out(self) -> int:
        return len(self.nodes_)

    def _read(self, X: Any, reset: bool = False) -> np.ndarray:
        if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
            raise ValueError("X has masked values; drop those samples or fill them in.")
        X = validate_data(self, X, dtype=np.float64, order="C", reset=reset)
        if (largest := max(X.max(), -X.min())) > MAX_MAGNITUDE:
            raise ValueError(f"X holds {largest:g}, which is beyond {MAX_MAGNITUDE:g}; rescale it.")
        return X

    def _start(self, X: Any) -> np.ndarray:
        X = self._read(X, reset=True)
        # The whole network, noise included: nodes, their wins, and (a, b, age, uses) edges.
        self._network_ = (
            np.empty((0, X.shape[1])),
            np.empty(0, np.int64),
            np.empty((0, 4), np.int64),
        )
        self.n_inputs_ = self._n_islands_ = 0
        return X

    def _feed(self, X: np.ndarray, order: np.ndarray, prune_every: int, min_nodes: int) -> None:
        while len(order):
            most_nodes = len(self._network_[0]) + min(prune_every, 5000)
            batch, order = np.split(order, [math.ceil(WORK_PER_CALL / most_nodes / X.shape[1])])
            self._network_ = networks.grow(
                X, batch, *self._network_, self.n_inputs_, self.max_edge_age, prune_every, min_nodes
            )
            self.n_inputs_ += len(batch)

    def _settle(self, X: np.ndarray) -> None:
        """Centre the nodes on their samples and link them afresh; clumps of nodes break chains."""
        nodes, wins, _ = self._network_
        if len(nodes) < 2:
            return
        for _ in range(SETTLING_STEPS):
            winners = _nearest(nodes, X, 1)[:, 0]
            pulls = np.zeros_like(nodes)
            np.add.at(pulls, winners, X - nodes[winners])
            nodes = nodes + pulls / np.bincount(winners, minlength=len(nodes)).clip(1)[:, None]
        pairs = np.sort(_nearest(nodes, X, 2), axis=1)
        codes, uses = np.unique(pairs @ [len(nodes), 1], return_counts=True)
        edges = np.column_stack([*np.divmod(codes, len(nodes)), np.zeros_like(uses), uses])
        self._network_ = nodes, wins, edges.astype(np.int64)

    def _find_clusters(self, X: np.ndarray, n_islands: int) -> None:
        nodes, _, edges = self._network_
        ends, uses = edges[:, :2], edges[:, 3]
        lengths = np.linalg.norm(nodes[ends[:, 0]] - nodes[ends[:, 1]], axis=1)
        weights = np.bincount(ends.ravel(), np.repeat(uses, 2), len(nodes))
        weights = weights / weights.sum() if len(edges) else np.full(len(nodes), 1 / len(nodes))
        if self.separation is None:
            # Only nodes with no edge are left out.
            groups, min_share = connected_nodes(len(nodes), ends), math.ulp(0)
        else:
            auto = AUTO_MIN_SHARE * FEW_CLUSTERS / max(FEW_CLUSTERS, self._n_islands_)
            min_share = auto if isinstance(self.min_cluster_share, str) else self.min_cluster_share
            sparseness = lengths / np.sqrt(uses)
            groups = _dense_groups(weights, ends, sparseness, self.separation, min_share)

        shares = np.bincount(groups, weights)[groups]
        kept = shares >= min(min_share, shares.max())
        inside = kept[ends[:, 0]] & (groups[ends[:, 0]] == groups[ends[:, 1]])
        self.nodes_ = nodes[kept]
        self.edges_ = (np.cumsum(kept) - 1)[ends[inside]]
        self.node_weights_ = weights[kept] / weights[kept].sum()
        spacing = np.average(lengths, weights=uses) if len(edges) else 0
        self.node_spacing_ = float(spacing) or 1.0
        self.node_labels_ = np.unique(groups[kept], return_inverse=True)[1]
        self.n_clusters_ = int(self.node_labels_.max()) + 1
        self.labels_ = self.node_labels_[_nearest(self.nodes_, X, 1)[:, 0]]
        self._warn_if_crowded(n_islands, weights[~kept].sum())

    def _warn_if_crowded(self, n_islands: int, noise: float) -> None:
        if self.n_clusters_ < n_islands:
            sign = f"X seems to hold {n_islands} separate groups"
        elif noise > MAX_NOISE and self.n_inputs_ >= MATURE_INPUTS:
            sign = f"{noise:.0%} of the inputs fell in groups too small to count"
        else:
            return
        warnings.warn(
            f"SOINN found {self.n_clusters_} clusters, but {sign}. To find more, raise prune_every "
            "and min_nodes, and lower min_cluster_share.",
            stacklevel=5,
        )


def _count_islands(X: np.ndarray) -> int:
    """The groups that no near neighbours join, if there are more than a few; else 0."""
    sample = np.unique(X[np.random.default_rng(0).permutation(len(X))[:ISLAND_SAMPLES]], axis=0)
    if len(sample) <= FEW_CLUSTERS * ISLAND_NEIGHBOURS:
        return 0
    count = connected_components(kneighbors_graph(sample, ISLAND_NEIGHBOURS), directed=False)[0]
    return count if count > FEW_CLUSTERS else 0


def connected_nodes(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """Number the connected components of a graph."""
    graph = coo_array((np.ones(len(edges)), edges.T.astype(np.int32)), shape=(n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _chosen(value: int | str, auto: int) -> int:
    return auto if isinstance(value, str) else int(value)


def _nearest(nodes: np.ndarray, X: np.ndarray, count: int) -> np.ndarray:
    """The nearest few nodes to each sample: (n_samples, count)."""
    return KDTree(nodes).query(X, range(1, count + 1))[1]


def _dense_groups(
    weights: np.ndarray,
    edges: np.ndarray,
    sparseness: np.ndarray,
    separation: float,
    min_share: float,
) -> np.ndarray:
    """Join nodes along edges, densest first, but never by one far sparser than a cluster's own."""
    groups = np.arange(len(weights))
    # For each group: its share of inputs, and the weighted sum and weight of its sparseness.
    totals = [[share, 0.0, 0.0] for share in weights.tolist()]
    order = np.argsort(sparseness, kind="stable")
    levels, edge_weights = sparseness[order].tolist(), weights[edges[order]].sum(axis=1).tolist()
    for (a, b), level, weight in zip(edges[order].tolist(), levels, edge_weights, strict=True):
        first, second = groups[a], groups[b]
        if first == second:
            continue
        sides = totals[first], totals[second]
        typical = [total / mass for share, total, mass in sides if mass and share >= min_share]
        if typical and level > separation * max(typical):
            continue
        groups[groups == second] = first
        totals[first] = [*map(sum, zip(*sides, (0, weight * level, weight), strict=True))]
    return groups
