"""Grouping a map's nodes by the links between their samples and those samples' neighbours."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from .._formats.values import saved_as
from .._work import even_chunks
from .evidence import FEW_SAMPLES
from .linkage import cut_tree, merge_tree
from .rows import members_of

# A link that is not returned counts this much.
ONE_WAY = 0.1
# Distance only orders groups that have no links.
DISTANCE_WEIGHT = 1e-3
# Nodes move between groups to raise the modularity at this resolution, for at most some rounds.
MOVING_RESOLUTION, N_ROUNDS = 0.5, 5
# The counts vie at these resolutions: a normal spread about 0.25, on the scale of log(x + 0.1).
RESOLUTIONS = 0.35 * np.exp(0.45 * ndtri(np.linspace(0.003, 0.997, 1000))) - 0.1
# The best split in two is clear if it cuts at most the first of these shares of the links that it
# cuts in a Gaussian cloud, and means nothing from the second on.
CLEAR, UNCLEAR = 0.45, 0.75
CLOUD_SIZE, CLOUD_NODES, N_CLOUDS = 1500, 200, 4
LEAST_LEVELS = 24
N_REDRAWS = 10


def link_neighbours(rows: np.ndarray, weights: np.ndarray) -> Any:
    """Symmetric links from each row to its nearest, as many as the root of their number."""
    n_rows = len(rows)
    count = min(max(2, math.isqrt(n_rows)), n_rows - 1)
    if not count:
        return sparse.identity(n_rows, format="csr")
    norms, nearest = np.einsum("ij,ij->i", rows, rows), []
    for block in even_chunks(n_rows, 2**20 // n_rows):
        costs = norms / 2 - rows[block] @ rows.T
        np.fill_diagonal(costs[:, block], np.inf)
        nearest.append(np.argpartition(costs, count - 1, axis=1)[:, :count].ravel())
    entries = np.ones(n_rows * count), np.concatenate(nearest), np.arange(n_rows + 1) * count
    links = sparse.csr_matrix(entries, (n_rows, n_rows))
    links = sparse.diags(weights) @ (ONE_WAY * links + (1 - ONE_WAY) * links.multiply(links.T))
    return (links + links.T).tocsr()


@saved_as("grouping")
@dataclass(frozen=True, eq=False)
class Grouping:
    """The cluster of each used node at 1, 2, ... clusters, from all samples and from redraws."""

    levels: np.ndarray  # (n_levels, n_used); cluster 0 is the heaviest
    criterion: np.ndarray
    redraws: np.ndarray  # (n_redraws, n_levels, n_used)
    links: Any  # the data, indices and indptr of the links between used nodes
    weights: np.ndarray  # of the samples at each used node
    places: np.ndarray  # for each node of the map, the used node that it is or is nearest to

    @classmethod
    def learn(
        cls,
        links: Any,
        winners: np.ndarray,
        weights: np.ndarray,
        prototypes: np.ndarray,
        n_levels: tuple[int, int],
        clearness: float,
    ) -> Self:
        """From the samples' links, winners and weights. ``n_levels`` gives the least and most."""
        used, nodes = np.unique(winners, return_inverse=True)
        distances = cdist(prototypes, prototypes[used], "sqeuclidean")
        places = distances.argmin(axis=1)
        places[used], distances = np.arange(len(used)), distances[used]
        distances /= max(distances.mean(), 1e-300)

        def between_nodes(shares: Any) -> Any:
            members = members_of(nodes, shares)
            return (table := members @ links @ members.T) / table.sum()

        graph, rng = between_nodes(1.0), np.random.default_rng(0)
        merges, (least, most) = _merges(graph, distances), n_levels
        count = min(max(LEAST_LEVELS, least), most, len(used))
        # Leave room beyond any count that a resolution could favour.
        while count < min(most, len(used)) and _gains(graph, merges, count):
            count = min(2 * count, most, len(used))
        sizes = np.bincount(nodes, weights)
        levels = [heaviest_first(labels, sizes) for labels in _levels(graph, merges, count)]
        # The samples that a redraw leaves out still follow their neighbours.
        halves = (between_nodes(rng.choice([1, 1e-3], len(nodes))) for _ in range(N_REDRAWS))
        redraws = [_levels(half, _merges(half, distances), count) for half in halves]
        parts = [graph.data.astype(np.float32), graph.indices, graph.indptr]
        small = np.min_scalar_type(count)
        return cls(
            np.array(levels, small),
            _criterion(graph, levels, clearness * RESOLUTIONS),
            np.array(redraws, small),
            parts,
            sizes,
            places,
        )

    def node_labels(self, n_clusters: int) -> np.ndarray:
        return self.levels[n_clusters - 1].astype(np.int64)[self.places]

    def parts(self) -> np.ndarray:
        """For each node, one that stands for all those that no count parts from it."""
        table = self.levels[:, self.places]
        _, firsts, kinds = np.unique(table, return_index=True, return_inverse=True, axis=1)
        return firsts[kinds.ravel()]

    def doubt(self, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's stability, and each node's chance of each cluster.

        A chance is the mean of two shares: of the redraws, and of the node's links.
        """
        labels = self.levels[n_clusters - 1]
        members, overlaps, votes = np.eye(n_clusters)[labels], [], []
        for redrawn in self.redraws[:, n_clusters - 1]:
            overlap, matches = match_clusters(labels, redrawn, self.weights)
            overlaps.append(overlap)
            votes.append(np.eye(len(overlap))[matches[redrawn]])
        linked = sparse.csr_matrix(tuple(self.links), (len(labels),) * 2) @ members
        chances = (np.mean(votes, axis=0) + linked / linked.sum(axis=1, keepdims=True)) / 2
        return np.mean(overlaps, axis=0), chances[self.places]


def clearness(rows: np.ndarray) -> float:
    """From 0 to 1: how much more cleanly the rows split than a Gaussian cloud of their shape does.

    Links alone would also cut one long cloud into pieces.
    """
    rows, rng = rows[:CLOUD_SIZE], np.random.default_rng(0)
    if len(rows) < FEW_SAMPLES or len(np.unique(rows, axis=0)) < FEW_SAMPLES:
        return 1.0
    spreads = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    clouds = (rng.standard_normal((len(rows), len(spreads))) * spreads for _ in range(N_CLOUDS))
    ratio = _leak(rows) / np.mean([_leak(cloud.astype(np.float32)) for cloud in clouds])
    return float(np.interp(ratio, [CLEAR, UNCLEAR], [1, 0]))


def _leak(rows: np.ndarray) -> float:
    """The links that the best split in two cuts, over those that chance would."""
    members = members_of(np.unique(vq(rows, rows[:CLOUD_NODES])[0], return_inverse=True)[1])
    graph = members @ link_neighbours(rows, np.ones(len(rows))) @ members.T
    graph /= graph.sum()
    levels = _levels(graph, _merges(graph, np.zeros(graph.shape)), min(2, graph.shape[0]))
    inside, modularity = _modularities(graph, levels[-1], np.array([0, 1]))
    return float((1 - inside) / max(1 - inside + modularity, 1e-9) + 1e-3)


def match_clusters(labels: np.ndarray, others: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    """Each cluster's Jaccard overlap with its best match, and the best match of each of the others."""
    n_clusters, n_others = int(labels.max()) + 1, int(others.max()) + 1
    pairs = labels.astype(np.int64) * n_others + others
    shared = np.bincount(pairs, weights, n_clusters * n_others).reshape(n_clusters, n_others)
    unions = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    overlaps = shared / np.maximum(unions, 1e-300)
    return overlaps.max(axis=1), overlaps.argmax(axis=0)


def heaviest_first(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-np.bincount(labels, weights), kind="stable"))[labels]


def _degrees(graph: Any) -> np.ndarray:
    return graph @ np.ones(graph.shape[0])


def _merges(graph: Any, distances: np.ndarray) -> np.ndarray:
    """Always join the two groups that have the most links for their sizes."""
    degrees = _degrees(graph)
    closeness = graph.toarray() / np.outer(degrees, degrees) - DISTANCE_WEIGHT * distances
    return merge_tree(-(closeness + closeness.T), degrees, "average")


def _levels(graph: Any, merges: np.ndarray, count: int) -> list[np.ndarray]:
    labels, levels = cut_tree(merges, count), []
    for first, second in merges[len(merges) + 1 - count :]:
        levels.append(labels)
        labels = np.where(labels == labels[second], labels[first], labels)
    tidy = (np.unique(level, return_inverse=True)[1] for level in [labels, *levels[::-1]])
    degrees, loops = _degrees(graph), graph.diagonal()
    return [_moved(graph, degrees, loops, level) for level in tidy]


def _moved(graph: Any, degrees: np.ndarray, loops: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Move nodes to the group that they are most linked with, but never empty one."""
    nodes, identity = np.arange(len(labels)), np.eye(labels.max() + 1)
    for _ in range(N_ROUNDS):
        expected = np.outer(MOVING_RESOLUTION * degrees, np.bincount(labels, degrees))
        gains = graph @ identity[labels] - expected
        gains[nodes, labels] += MOVING_RESOLUTION * degrees**2 - loops
        moved = gains.argmax(axis=1)
        if (moved == labels).all() or not np.bincount(moved, minlength=len(identity)).all():
            break
        labels = moved
    return labels


def _modularities(graph: Any, labels: np.ndarray, resolutions: Any) -> Any:
    """At each resolution: the share of links inside groups, less that times the share by chance."""
    members = np.eye(labels.max() + 1)[labels]
    shares = members.T @ (graph @ members)
    return np.trace(shares) - resolutions * np.square(shares.sum(axis=1)).sum()


def _gains(graph: Any, merges: np.ndarray, count: int) -> bool:
    """Whether the last splits up to a count still gain, at resolution 1."""
    fewer, more = (_modularities(graph, cut_tree(merges, k), 1) for k in (count * 3 // 4, count))
    return bool(more > fewer)


def _criterion(graph: Any, levels: list[np.ndarray], resolutions: np.ndarray) -> np.ndarray:
    """For each count, the share of the resolutions at which another has a higher modularity."""
    best = np.argmax(np.round([_modularities(graph, k, resolutions) for k in levels], 9), axis=0)
    return 1 - np.bincount(best, minlength=len(levels)) / len(best)
