"""Sparse rows that gather by group or count codes, and the padding that their kernel needs."""

from typing import Any

import numpy as np
from scipy import sparse

from ._kernels.counting import count_by_run


def membership(labels: np.ndarray, weights: np.ndarray, n_groups: int) -> sparse.csc_array:
    """A row for each group, with the weights of its members. It suits one dense product."""
    entries = weights, labels, np.arange(len(labels) + 1)
    return sparse.csc_array(entries, (n_groups, len(labels)))


def members_of(labels: np.ndarray, weights: Any = 1.0, n_groups: int = 0) -> Any:
    """The same, stored by rows, as products with sparse rows need it."""
    weights = np.full(len(labels), weights, dtype=float)
    return sparse.csr_matrix(membership(labels, weights, n_groups or labels.max() + 1).tocsr())


def count_rows(codes: np.ndarray, bounds: np.ndarray, n_codes: int) -> Any:
    """A sparse row of counts for each run of codes. Negative codes are passed over."""
    rows = count_by_run(np.ascontiguousarray(codes, np.int32), bounds, n_codes)
    return sparse.csr_matrix(rows, (len(bounds) - 1, n_codes))


def pad_columns(matrix: np.ndarray) -> np.ndarray:
    """A copy with the width that the sparse product needs."""
    padded = np.zeros((len(matrix), -(-matrix.shape[1] // 64) * 64), dtype=matrix.dtype)
    padded[:, : matrix.shape[1]] = matrix
    return padded
