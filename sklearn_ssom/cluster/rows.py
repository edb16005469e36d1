"""Small operations on rows of numbers, dense or sparse, that the descriptions share."""

from typing import Any

import numpy as np
from scipy import sparse

from .._kernels import simd
from .._sparse import members_of, pad_columns

N_SPARE_AXES, N_POWER_STEPS = 10, 4


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-6)[:, None]


def unit_roots(counts: Any, factors: Any = 1.0) -> Any:
    """Square roots of sparse counts, times a factor for each column, in rows of length 1."""
    values = np.sqrt(counts.data) * (factors[counts.indices] if np.ndim(factors) else factors)
    rows = sparse.csr_matrix((values**2, counts.indices, counts.indptr), counts.shape)
    rows.data = values / np.repeat(np.sqrt(row_sums(rows)), np.diff(counts.indptr))
    return rows


def from_parts(parts: Any, shape: tuple[int, int]) -> Any:
    """Sparse rows from saved data, indices and indptr, which SciPy does not check unless asked."""
    rows = sparse.csr_matrix(tuple(parts), shape)
    rows.check_format(full_check=True)
    return rows


def row_sums(rows: Any) -> np.ndarray:
    return rows @ np.ones(rows.shape[1], np.float32)


def product(rows: Any, dense: np.ndarray) -> np.ndarray:
    """Sparse rows times a float32 matrix. A row's result does not depend on its company."""
    padded = pad_columns(dense)
    result = np.zeros((rows.shape[0], padded.shape[1]), np.float32)
    simd.add_sparse_product(rows.astype(np.float32, copy=False), padded, result)
    return result[:, : dense.shape[1]]


def centres_of(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> tuple[Any, Any]:
    """Each group's weighted mean, and its weight."""
    sizes = np.bincount(labels, weights)
    return members_of(labels, weights) @ points / sizes[:, None], sizes


def sparse_axes(rows: Any, n_axes: int) -> np.ndarray:
    """The leading axes of sparse rows about their mean, as columns, by subspace iteration."""
    width = min(n_axes + N_SPARE_AXES, *rows.shape)
    scores = np.random.default_rng(0).standard_normal((rows.shape[0], width), np.float32)
    columns = rows.T.tocsr()
    for _ in range(N_POWER_STEPS):
        scores = product(rows, product(columns, scores - scores.mean(axis=0)))
        scores = np.linalg.qr(scores - scores.mean(axis=0))[0]
    axes = product(columns, scores - scores.mean(axis=0)).astype(float)
    squares, turns = leading_axes(axes.T @ axes, n_axes)
    return (axes @ turns / np.sqrt(squares)).astype(np.float32)


def leading_axes(scatter: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues that are more than rounding, and their vectors."""
    values, vectors = np.linalg.eigh(scatter)
    kept = np.flatnonzero(values > max(1e-6 * values.max(initial=0), 1e-10))[::-1][:n_axes]
    return values[kept], vectors[:, kept]
