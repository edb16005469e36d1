"""Sharpening a batch map with the clusters that were found from it.

All nodes of a plain map descend from one HMM, and nodes between groups blend them. Here each
cluster takes a territory, whose nodes descend from the cluster's HMM and see only its members.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..._input.sequences import Sequences
from ...hmm._tables import join, split
from .._loop import Sums
from .maps import HMMSphericalSOM

N_EPOCHS = 3
# A node's HMM mixes in the whole cluster with this many times its neighbourhood's weight. Its
# frequencies stay local, which spreads the members over the territory.
CLUSTER_WEIGHT = 2.0


def cluster_support(
    som: HMMSphericalSOM, labels: np.ndarray, n_clusters: int, radius: float
) -> np.ndarray:
    """The weight of each cluster's training samples around each node."""
    nodes = np.arange(som.grid_.n_nodes)
    votes = np.bincount(som.labels_ * n_clusters + labels, minlength=len(nodes) * n_clusters)
    # Empty samples have a winner, but are not among its hits.
    votes = votes.reshape(len(nodes), -1) * (som.hits_ > 0)[:, None].astype(float)
    return som.grid_.smooth(votes, nodes, nodes, radius)


def settle_map(
    som: HMMSphericalSOM,
    sequences: Sequences,
    labels: np.ndarray,
    tables: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Retrain the nodes in place on their samples, given the samples' clusters and these HMMs."""
    grid, filled = som.grid_, sequences.n_known > 0
    clusters = np.unique(labels[filled])
    if som._sums_ is None or not 1 < len(clusters) <= grid.n_nodes / 2:
        return
    radius = som._final_radius(som.n_samples_seen_)
    support = cluster_support(som, labels, len(tables), radius)[:, clusters]
    owners = support.argmax(axis=1)
    # Even a cluster that is outnumbered everywhere gets a node.
    capitals, holders = linear_sum_assignment(support, maximize=True)
    owners[capitals] = holders

    node_tables, prototypes = som._table(), som._prototypes().copy()
    for index, cluster in enumerate(clusters):
        territory = np.flatnonzero(owners == index)
        model = _renumbered_like(tables[cluster], som._overall_)
        nodes = som._batch_nodes(
            som._partition(sequences, filled & (labels == cluster), rng), model
        )
        nodes.resume(
            np.repeat(model[None], len(territory), axis=0), prototypes[territory], territory
        )
        for epoch in range(1, N_EPOCHS + 1):
            sums = nodes.collect(is_last=epoch == N_EPOCHS).values
            local = grid.smooth(sums, territory, territory, radius)
            local /= np.minimum(local[:, -1:], 1)
            whole = sums[:, : model.size].sum(axis=0) / sums[:, -1].sum()
            local[:, : model.size] += CLUSTER_WEIGHT * local[:, -1:] * whole
            nodes.update(Sums(territory, local))
        node_tables[territory], prototypes[territory] = nodes.tables, nodes.prototypes
        som._sums_[territory] = sums
    som._keep(node_tables, prototypes)


def _renumbered_like(table: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The same model, with its states in the order of the reference's most similar ones."""
    start, transitions, end, emissions = split(table)
    similarity = np.sqrt(split(reference).emissions) @ np.sqrt(emissions).T
    order = linear_sum_assignment(similarity, maximize=True)[1]
    return join(start[order], transitions[np.ix_(order, order)], end[order], emissions[order])
