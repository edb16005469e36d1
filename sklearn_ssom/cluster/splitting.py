"""Dividing a map's nodes into 1, 2, ... groups: by their links, or into compact groups."""

from typing import Any, Protocol

import numpy as np
from scipy.spatial.distance import cdist

from .linkage import cut_tree, merge_tree

# Distance only orders groups that have no links.
DISTANCE_WEIGHT = 1e-3
# Nodes move between groups to raise the modularity at this resolution.
RESOLUTION = 0.5
N_ROUNDS = 5


class Splitter(Protocol):
    """Knows the nodes of all samples, or of some redraw."""

    def merges(self) -> np.ndarray:
        """Pairs of nodes whose groups are joined, in order."""

    def gains(self, labels: np.ndarray) -> np.ndarray:
        """How well each node (rows) would suit each group."""

    def merit(self, labels: np.ndarray) -> float:
        """How good the groups are; higher is better."""


class ByLinks:
    def __init__(self, graph: Any, distances: Any) -> None:
        """The graph is sparse and symmetric. The distances are squared."""
        self.graph, self.distances = graph / graph.sum(), distances
        self.degrees, self.loops = self.graph @ np.ones(graph.shape[0]), self.graph.diagonal()

    def merges(self) -> np.ndarray:
        """Always join the two groups that have the most links for their sizes."""
        degrees = self.degrees
        closeness = self.graph.toarray() / np.outer(degrees, degrees)
        closeness -= DISTANCE_WEIGHT / max(np.mean(self.distances), 1e-300) * self.distances
        return merge_tree(-(closeness + closeness.T), degrees, "average")

    def gains(self, labels: np.ndarray) -> np.ndarray:
        degrees = self.degrees
        gains = self.graph @ np.eye(labels.max() + 1)[labels]
        gains -= np.outer(RESOLUTION * degrees, np.bincount(labels, degrees))
        gains[np.arange(len(labels)), labels] += RESOLUTION * degrees**2 - self.loops
        return gains

    def modularity(self, labels: np.ndarray, resolution: Any) -> Any:
        """The share of links inside groups, less the resolution times that share by chance."""
        members = np.eye(labels.max() + 1)[labels]
        inside = np.vdot(members, self.graph @ members)
        return inside - resolution * np.square(self.degrees @ members).sum()

    def merit(self, labels: np.ndarray) -> float:
        return float(self.modularity(labels, RESOLUTION))


class ByVariance:
    """Ward's linkage and then k-means, for a continuum that is to be cut into types."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        self.points, self.weights = points, weights

    def merges(self) -> np.ndarray:
        return merge_tree(cdist(self.points, self.points), self.weights, "ward")

    def gains(self, labels: np.ndarray) -> np.ndarray:
        members = np.eye(labels.max() + 1)[labels].T * self.weights
        centres = members @ self.points / members.sum(axis=1, keepdims=True)
        return 2 * self.points @ centres.T - np.square(centres).sum(axis=1)

    def merit(self, labels: np.ndarray) -> float:
        return float(self.weights @ self.gains(labels)[np.arange(len(labels)), labels])


def levels_of(splitter: Splitter, count: int) -> list[np.ndarray]:
    """The group of each node, for 1 to ``count`` groups."""
    merges = splitter.merges()
    levels = [cut_tree(merges, count)]
    for first, second in merges[len(merges) + 1 - count :]:
        labels = levels[-1]
        levels.append(np.where(labels == labels[second], labels[first], labels))
    return [settled(splitter, np.unique(level, return_inverse=True)[1]) for level in levels[::-1]]


def settled(splitter: Splitter, labels: np.ndarray) -> np.ndarray:
    """Move nodes to the group that suits them best, but never empty one."""
    for _ in range(N_ROUNDS):
        moved = splitter.gains(labels).argmax(axis=1)
        if (moved == labels).all() or not np.bincount(moved, minlength=labels.max() + 1).all():
            break
        labels = moved
    return labels
