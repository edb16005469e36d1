"""The sphere: a territory for each regime, and distances that heed only a node's mask."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..som._vector.maps import SphericalSOM


def attention(masks: np.ndarray) -> np.ndarray:
    """The features on which rows are compared: those of the mask, or all if it is empty."""
    return np.where(masks.any(axis=1, keepdims=True), masks, 1).astype(np.float32)


def masked_costs(points: np.ndarray, masks: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mean squared difference from each row to each node's point, under the node's mask."""
    heeded = attention(masks).astype(np.float64)
    heeded /= heeded.sum(axis=1, keepdims=True)
    costs = np.hstack([rows * rows, rows]) @ np.hstack([heeded, -2 * heeded * points]).T
    costs += (heeded * points * points).sum(axis=1)
    return np.maximum(costs, 0, out=costs)


def lay_out(
    som: SphericalSOM, ranks: np.ndarray, regimes: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Train ``som`` on rows whose regimes are known; return each node's regime and mean ranks."""
    tags = np.eye(len(masks), dtype=np.float32)[regimes]
    winners = som.fit(np.hstack([attention(masks)[regimes] * (ranks - 0.5), tags])).labels_
    grid = som.grid_
    nodes = np.arange(grid.n_nodes)

    # For each node and regime, the sums of ranks and then the count. Empty ones hold a trace.
    cells, shape = winners * len(masks) + regimes, (grid.n_nodes, len(masks), -1)
    columns = [np.bincount(cells, c, grid.n_nodes * len(masks)) for c in (*ranks.T, None)]
    sums = np.column_stack(columns).reshape(grid.n_nodes, -1)
    sums = grid.smooth(sums, nodes, nodes, som.radius).reshape(shape) + 1e-30

    owners = sums[..., -1].argmax(axis=1)
    # Even a regime that is outnumbered everywhere gets a node.
    capitals, holders = linear_sum_assignment(sums[..., -1], maximize=True)
    owners[capitals] = holders
    own = sums[nodes, owners]
    return owners, own[:, :-1] / own[:, -1:]
