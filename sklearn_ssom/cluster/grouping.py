"""The clusters of a map's nodes at every count, the choice of a count, and how sure they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from .._formats.values import saved_as
from .._sparse import members_of
from .linkage import cut_tree
from .rows import from_parts
from .splitting import ByLinks, Splitter, levels_of, settled

# The counts vie at these resolutions, which are even on the scale of log(x + 0.1). Below the next
# one, hardly any data is worth splitting, so that is no evidence for one cluster.
RESOLUTIONS, ONE_CLUSTER_FROM = np.geomspace(0.17, 1.1, 1000) - 0.1, 0.2
LEAST_LEVELS, MAX_CLUSTERS = 24, 200
N_REDRAWS = 10


class Linked(NamedTuple):
    """The samples on a map."""

    links: Any
    winners: np.ndarray
    weights: np.ndarray
    prototypes: np.ndarray
    clearness: float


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
        linked: Linked,
        n_levels: tuple[int, int],
        splitter: Callable[[np.ndarray, np.ndarray], Splitter] | None = None,
    ) -> Self:
        """``n_levels`` gives the least and the most. The nodes are split by their links, unless
        there is another ``splitter`` of their prototypes and weights."""
        used, nodes = np.unique(linked.winners, return_inverse=True)
        distances = cdist(linked.prototypes, linked.prototypes[used], "sqeuclidean")
        places = distances.argmin(axis=1)
        places[used], distances = np.arange(len(used)), distances[used]

        def by_links(shares: Any) -> ByLinks:
            members = members_of(nodes, shares)
            return ByLinks(members @ linked.links @ members.T, distances)

        def splitter_of(shares: Any) -> Splitter:
            if splitter is None:
                return by_links(shares)
            return splitter(linked.prototypes[used], np.bincount(nodes, shares * linked.weights))

        judge, whole, rng = by_links(1.0), splitter_of(1.0), np.random.default_rng(0)
        count = _enough_levels(judge, max(LEAST_LEVELS, n_levels[0]), min(n_levels[1], len(used)))
        # The samples that a redraw leaves out still follow their neighbours.
        halves = (rng.choice([1, 1e-3], len(nodes)) for _ in range(N_REDRAWS))
        redraws = [levels_of(splitter_of(shares), count) for shares in halves]
        sizes = np.bincount(nodes, linked.weights)
        levels = [
            heaviest_first(settled(whole, max(candidates, key=whole.merit)), sizes)
            for candidates in zip(levels_of(whole, count), *redraws, strict=True)
        ]
        links = [judge.graph.data.astype(np.float32), judge.graph.indices, judge.graph.indptr]
        criterion, small = _criterion(judge, levels, linked.clearness), np.min_scalar_type(count)
        return cls(
            np.array(levels, small), criterion, np.array(redraws, small), links, sizes, places
        )

    def node_labels(self, n_clusters: int) -> np.ndarray:
        return self.levels[n_clusters - 1].astype(np.int64)[self.places]

    def parts(self) -> np.ndarray:
        """For each node, one that stands for all those that no count parts from it."""
        table = self.levels[:, self.places]
        _, firsts, kinds = np.unique(table, return_index=True, return_inverse=True, axis=1)
        return firsts[kinds.ravel()]

    def doubt(self, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's stability, and each node's chance of each cluster."""
        labels, redraws = self.levels[n_clusters - 1], self.redraws[:, n_clusters - 1]
        links = from_parts(self.links, (len(labels),) * 2)
        stability, chances = doubt_of(labels, redraws, links, self.weights)
        return stability, chances[self.places]


def doubt_of(
    labels: np.ndarray, redraws: Any, links: Any, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's stability, and each linked node's chance of each cluster.

    A chance is the mean of two shares: of the redraws, and of the node's links.
    """
    members, overlaps, votes = np.eye(int(labels.max()) + 1)[labels], [], []
    for redrawn in redraws:
        overlap, matches = match_clusters(labels, redrawn, weights)
        overlaps.append(overlap)
        votes.append(np.eye(len(overlap))[matches[redrawn]])
    linked = links @ members
    chances = (np.mean(votes, axis=0) + linked / linked.sum(axis=1, keepdims=True)) / 2
    return np.mean(overlaps, axis=0), chances


def match_clusters(labels: np.ndarray, others: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    """Each cluster's Jaccard overlap with its best match, and each other one's best match."""
    n_clusters, n_others = int(labels.max()) + 1, int(others.max()) + 1
    pairs = labels.astype(np.int64) * n_others + others
    shared = np.bincount(pairs, weights, n_clusters * n_others).reshape(n_clusters, n_others)
    unions = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    overlaps = shared / np.maximum(unions, 1e-300)
    return overlaps.max(axis=1), overlaps.argmax(axis=0)


def heaviest_first(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-np.bincount(labels, weights), kind="stable"))[labels]


def _enough_levels(judge: ByLinks, least: int, most: int) -> int:
    """Double the count for as long as the last splits still gain at the highest resolution."""
    count, merges = min(least, most), judge.merges()
    while count < most:
        fewer, more = (judge.modularity(cut_tree(merges, k), 1) for k in (count * 3 // 4, count))
        if more <= fewer:
            break
        count = min(2 * count, most)
    return count


def _criterion(judge: ByLinks, levels: list[np.ndarray], clearness: float) -> np.ndarray:
    """For each count, the share of the resolutions at which another has a higher modularity.

    The less clearly the data has groups at all, the lower the resolutions.
    """
    scores = [judge.modularity(labels, clearness * RESOLUTIONS) for labels in levels]
    best = np.round(scores, 9).argmax(axis=0)
    best = best[(best > 0) | (RESOLUTIONS >= ONE_CLUSTER_FROM)]
    return 1 - np.bincount(best, minlength=len(levels)) / len(best)
