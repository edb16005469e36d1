"""Rows that were recorded more than once, which would pass for dependence."""

import numpy as np

# A row repeats by copying if independent features would give it less often than this.
CHANCE_COUNT = 0.05
# Fewer distinct rows than this are the levels of related categories.
MIN_DISTINCT = 20


def originals(X: np.ndarray) -> np.ndarray | slice:
    """Index the rows without their copies.

    Equal rows are copies if they hold a value that no other row has, and most rows hold one. In
    coarser tables, such as counts or one-hot codes, how often a row repeats is the evidence.
    """
    levels = np.empty(X.shape, np.int32)
    for column, values in enumerate(X.T):
        distinct, levels[:, column] = np.unique(values, return_inverse=True)
        if len(distinct) == len(X):
            return slice(None)
    keys = levels.view(f"V{levels.strides[0]}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    n_distinct = len(firsts)
    if not MIN_DISTINCT <= n_distinct < len(X):
        return slice(None)
    counts = np.array([np.bincount(column)[column] for column in levels[firsts].T])
    by_chance = n_distinct * (counts / n_distinct).prod(axis=0)
    is_rare = (counts.min(axis=0) == 1) & (by_chance < CHANCE_COUNT)
    if is_rare.mean() < 0.5:
        return slice(None)
    keep = ~is_rare[groups]
    keep[firsts] = True
    return np.flatnonzero(keep)
