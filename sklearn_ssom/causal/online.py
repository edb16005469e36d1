"""The published rule (Niina, 2016): nodes learn their masks one sample at a time."""

import math
from typing import Any

import numpy as np

from .._kernels import dependence
from .._work import even_chunks, progress
from ..grid import Grid

# Each step looks at a table of all pairs of nodes.
MAX_NODES = 2562

FIELD = math.radians(30)
REACH = math.radians(180), math.radians(6)
LEARNING_RATE = 0.9, 0.01  # alpha
MASK_RATE = 0.05  # gamma
SPREAD_RATE = 0.3  # beta
# A mask is rounded, and becomes the sample's filter, once it is this close to 0 or 1 throughout.
MARGIN = 0.01


def fit_online(
    rows: np.ndarray, grid: Grid, n_epochs: int, rng: np.random.Generator, verbose: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's point and 0/1 mask, from rows that are scaled to run from 0 to 1."""
    if grid.n_nodes > MAX_NODES:
        raise ValueError(
            f'algorithm="online" takes at most {MAX_NODES:,} nodes; got {grid.n_nodes:,}. Use '
            'fewer, or algorithm="batch".'
        )
    # The rule keeps the features that spread least, which a constant would always be.
    varying = np.ptp(rows, axis=0) > 0
    all_points = np.tile(rows[0], (grid.n_nodes, 1))
    all_masks = np.zeros(all_points.shape, dtype=int)
    if not varying.any():
        return all_points, all_masks

    X = np.ascontiguousarray(rows[:, varying])
    points = rng.random((grid.n_nodes, X.shape[1]))
    masks, filters = np.ones_like(points), np.ones_like(X)
    winners = np.full(len(X), -1, dtype=np.int64)
    cosines = grid.coordinates @ grid.coordinates.T
    schedule = np.column_stack([np.linspace(*ends, n_epochs) for ends in (REACH, LEARNING_RATE)])
    for reach, learning_rate in progress(schedule, "epochs", verbose):
        order = rng.permutation(len(X))
        for block in even_chunks(len(X), 2**27 // points.size):
            dependence.train_masks(
                *(X, order[block], cosines, points, masks, filters, winners),
                *(math.cos(FIELD), math.cos(reach), learning_rate),
                *(MASK_RATE, SPREAD_RATE, MARGIN),
            )
    all_points[:, varying], all_masks[:, varying] = points, masks > 0.5
    # One feature has nothing to depend on.
    return all_points, all_masks * (all_masks.sum(axis=1, keepdims=True) > 1)
