"""Agglomerative clustering of weighted points, which SciPy's ``linkage`` does not offer."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def merge_tree(distances: np.ndarray, weights: np.ndarray, linkage: str) -> np.ndarray:
    """Pairs of points whose clusters merge, in order, found by nearest-neighbour chains."""
    n_points, sizes = len(weights), weights.astype(np.float64)
    costs = distances.astype(np.float64)
    if linkage == "ward":
        costs = costs**2 / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    merges: list[tuple[int, int]] = []
    heights, chain = [], [0]
    while len(merges) < n_points - 1:
        a = chain[-1]
        b = int(costs[a].argmin())
        if len(chain) < 2 or costs[a, b] < costs[a, chain[-2]]:
            chain.append(b)
            continue
        b = chain[-2]
        chain = chain[:-2] or [a]
        merges.append((a, b))
        heights.append(costs[a, b])
        costs[a] = costs[:, a] = _merged_costs(costs, sizes, a, b, linkage)
        costs[b] = costs[:, b] = costs[a, a] = np.inf
        sizes[a] += sizes[b]
    return np.array(merges, dtype=np.intp).reshape(-1, 2)[np.argsort(heights, kind="stable")]


def cut_tree(merges: np.ndarray, n_clusters: int) -> np.ndarray:
    """The cluster of each point when merging stops at ``n_clusters``."""
    n_points = len(merges) + 1
    pairs = merges[: n_points - n_clusters]
    links = sparse.csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), (n_points, n_points))
    return connected_components(links, directed=False)[1]


def _merged_costs(costs: np.ndarray, sizes: np.ndarray, a: int, b: int, linkage: str) -> np.ndarray:
    """The Lance-Williams rule for the cost of joining each cluster to the union of a and b."""
    if linkage == "single":
        return np.minimum(costs[a], costs[b])
    if linkage == "complete":
        return np.maximum(costs[a], costs[b])
    if linkage == "average":
        return (sizes[a] * costs[a] + sizes[b] * costs[b]) / (sizes[a] + sizes[b])
    joined = (sizes + sizes[a]) * costs[a] + (sizes + sizes[b]) * costs[b] - sizes * costs[a, b]
    return joined / (sizes + sizes[a] + sizes[b])
