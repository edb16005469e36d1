"""Links between neighbouring samples, and whether they show any groups."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.vq import vq

from .._sparse import members_of
from .._work import even_chunks
from .splitting import ByLinks, levels_of

# A link that is not returned counts this much.
ONE_WAY = 0.1
# The best split in two is clear if it cuts at most the first of these shares of the links that it
# cuts in a Gaussian cloud, and means nothing from the second on.
CLEAR, UNCLEAR = 0.55, 0.75
# Fewer rows than the first number are too few to tell, and more than the second are thinned.
LEAST_CLOUD, CLOUD_SIZE = 40, 1000
CLOUD_NODES, N_CLOUDS = 200, 6


def link_neighbours(rows: np.ndarray, weights: np.ndarray, count: int | None = None) -> Any:
    """Symmetric links from each row to its ``count`` nearest, or the root of their number."""
    n_rows = len(rows)
    count = min(count or max(2, math.isqrt(n_rows)), n_rows - 1)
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


def clearness(rows: np.ndarray) -> float:
    """From 0 to 1: how much more cleanly the rows split than a Gaussian cloud of their shape does.

    Links alone would also cut one long cloud into pieces.
    """
    rows, rng = rows[:CLOUD_SIZE], np.random.default_rng(0)
    if len(np.unique(rows, axis=0)) < LEAST_CLOUD:
        return 1.0
    spreads = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    clouds = (rng.standard_normal((len(rows), len(spreads))) * spreads for _ in range(N_CLOUDS))
    ratio = _leak(rows) / np.mean([_leak(cloud.astype(np.float32)) for cloud in clouds])
    return float(np.interp(ratio, [CLEAR, UNCLEAR], [1, 0]))


def _leak(rows: np.ndarray) -> float:
    """The links that the best split in two cuts, over those that chance would."""
    members = members_of(np.unique(vq(rows, rows[:CLOUD_NODES])[0], return_inverse=True)[1])
    splitter = ByLinks(members @ link_neighbours(rows, np.ones(len(rows))) @ members.T, 0.0)
    halves = levels_of(splitter, min(2, members.shape[0]))[-1]
    inside, modularity = splitter.modularity(halves, np.array([0, 1]))
    return float((1 - inside) / max(1 - inside + modularity, 1e-9) + 1e-3)
