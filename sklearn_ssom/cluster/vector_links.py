"""Links between the rows of a table, gathered at the nodes of its map."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from .._formats.values import saved_as
from .._sparse import members_of
from .grouping import Grouping, Linked
from .layout import pull
from .linkage import cut_tree
from .links import clearness, link_neighbours
from .rows import centres_of, from_parts
from .splitting import ByLinks, settled
from .vector_gaussians import NodeCloud

# Nodes are merged by links in this many compact regions, or so many for each cluster wanted.
N_REGIONS, REGIONS_PER_CLUSTER = 100, 4
CLEARNESS_ROWS = 500
# Neighbours, over the root of the rows: more would join small groups, and too few break any up.
REACH, FEWEST_NEIGHBOURS = 0.5, 5


class PlacedRows(NamedTuple):
    """Distinct rows on the axes of a cloud, in no order."""

    points: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray
    repeats: np.ndarray

    def clearness(self) -> float:
        points = self.points / max(np.abs(self.points).max(), 1e-300)
        return clearness(_spread_repeats(points, self.repeats).astype(np.float32))


@saved_as("links of a table")
@dataclass(frozen=True, eq=False)
class NodeLinks:
    """All nodes here are those that won a row."""

    graph: list[np.ndarray]  # the data, indices and indptr of the links between nodes
    regions: np.ndarray  # of each node
    grouping: Grouping  # of the regions

    @classmethod
    def learn(
        cls,
        rows: PlacedRows,
        cloud: NodeCloud,
        merges: np.ndarray,
        n_levels: tuple[int, int],
        clear: float,
    ) -> Self:
        """``merges`` is a tree of the nodes, and ``n_levels`` the least and the most counts."""
        points, nodes, weights, _ = rows
        scale = np.sqrt(cloud.spreads.max())
        # A node with none of these rows is linked through its mean.
        missed = np.setdiff1d(np.arange(len(cloud.counts)), nodes)
        points = np.vstack([points, cloud.points[missed]]) / scale
        weights = np.r_[weights, cloud.counts[missed] * (len(weights) / cloud.n_samples)]
        count = max(FEWEST_NEIGHBOURS, int(REACH * len(points) ** 0.5))
        nodes, links = np.r_[nodes, missed], link_neighbours(points, pull(weights), count)

        n_regions = max(N_REGIONS, REGIONS_PER_CLUSTER * n_levels[0])
        regions = cut_tree(merges, min(n_regions, len(cloud.counts)))
        centres = centres_of(cloud.points, cloud.counts, regions)[0] / scale
        grouping = Grouping.learn(Linked(links, regions[nodes], weights, centres, clear), n_levels)
        graph = (members_of(nodes) @ links @ members_of(nodes).T).tocsr()
        return cls([graph.data.astype(np.float32), graph.indices, graph.indptr], regions, grouping)

    @property
    def matrix(self) -> Any:
        return from_parts(self.graph, (len(self.regions),) * 2)

    def labels(self, n_clusters: int) -> np.ndarray:
        labels = self.grouping.node_labels(n_clusters)[self.regions]
        return settled(ByLinks(self.matrix, 0.0), labels)

    def redraws(self, n_clusters: int) -> np.ndarray:
        return self.grouping.redraws[:, n_clusters - 1, self.regions].astype(np.int64)

    def share_cut(self, labels: np.ndarray) -> float:
        """The share of the links that join two clusters."""
        links = self.matrix.tocoo()
        return links.data[labels[links.row] != labels[links.col]].sum() / links.data.sum()


def _spread_repeats(points: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Some of the rows. Equal ones would link only to each other, so they are shaken apart."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(len(points)), repeats))[:CLEARNESS_ROWS]
    if len(points) == 1 or repeats.max() == 1:
        return points[rows]
    gaps = NearestNeighbors(n_neighbors=2).fit(points).kneighbors(points[rows])[0][:, 1:]
    noise = rng.standard_normal((len(rows), points.shape[1])) / np.sqrt(points.shape[1])
    return points[rows] + noise * gaps * (repeats[rows, None] > 1)
