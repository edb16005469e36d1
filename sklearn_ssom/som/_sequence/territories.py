"""Where each cluster lies on a map."""

import numpy as np

from .maps import HMMSphericalSOM


def cluster_support(
    som: HMMSphericalSOM, labels: np.ndarray, n_clusters: int, radius: float
) -> np.ndarray:
    """The weight of each cluster's training samples around each node."""
    nodes = np.arange(som.grid_.n_nodes)
    votes = np.bincount(som.labels_ * n_clusters + labels, minlength=len(nodes) * n_clusters)
    # Empty samples have a winner, but are not among its hits.
    votes = votes.reshape(len(nodes), -1) * (som.hits_ > 0)[:, None].astype(float)
    return som.grid_.smooth(votes, nodes, nodes, radius)
