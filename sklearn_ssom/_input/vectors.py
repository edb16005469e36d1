"""Rows of numbers, dense or sparse, read block by block so that the whole is never copied."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from .._work import even_chunks
from .frames import as_frame, refuse_time_columns
from .tokens import SequenceSet, is_blank

SEQUENCE_CURE = (
    "For sequences of symbols use a sequence map, as in SOMClassifier(som=HMMSphericalSOM()), or "
    "turn them into vectors with FrequencyVectorizer."
)


@dataclass(frozen=True)
class Vectors:
    """Checked rows in the user's own array. NaN marks a gap.

    With ``unit``, rows are read as directions, and a row of zeros is all gaps.
    """

    array: Any
    unit: bool = False

    def __len__(self) -> int:
        return self.array.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> "Vectors":
        return Vectors(self.array[rows], self.unit)

    @property
    def n_features(self) -> int:
        return self.array.shape[1]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.array)

    @property
    def dtype(self) -> type:
        """The type of the results."""
        return np.float32 if self.array.dtype == np.float32 else np.float64

    def has_gaps(self) -> bool:
        values = self.array.data if self.is_sparse else self.array
        return bool(values.size and np.isnan(values.min()))

    def blank(self) -> np.ndarray:
        """Whether each row is all gaps."""
        if self.is_sparse:
            suspects = np.arange(len(self) if self.unit or self.has_gaps() else 0)
        else:
            first = self.array[:, 0]
            suspects = np.flatnonzero(np.isnan(first) | (self.unit & (first == 0)))
        blank = np.zeros(len(self), dtype=bool)
        if len(suspects):
            size = 2**12 if self.is_sparse else 1 + 2**20 // self.n_features
            for place in even_chunks(len(suspects), size):
                block = self[suspects[place]]
                blank[suspects[place]] = (
                    block.split()[2] if self.is_sparse else np.isnan(block.dense()).all(axis=1)
                )
        return blank

    def fingerprints(self) -> np.ndarray:
        """A number for each row, which only equal rows share."""
        factors = np.random.default_rng(0).uniform(1, 2, self.n_features)
        if self.is_sparse:
            return self.split()[0] @ factors
        blocks = even_chunks(len(self), 2**18 // self.n_features)
        return np.concatenate([np.nansum(self[rows].dense() * factors, axis=1) for rows in blocks])

    def dense(self) -> np.ndarray:
        """A small block as a C-ordered array of floats."""
        rows = self.array.toarray() if self.is_sparse else self.array
        rows = np.ascontiguousarray(rows, dtype=self.dtype)
        if not self.unit:
            return rows
        missing = np.isnan(rows)
        squares = np.square(np.where(missing, 0, rows), dtype=np.float64).sum(axis=1)
        factors = self._unit_factors(squares, missing.sum(axis=1))
        return (rows * np.where(factors > 0, factors, np.nan)[:, None]).astype(self.dtype)

    def split(self) -> tuple[Any, Any, np.ndarray]:
        """A sparse block as its values (0 in gaps), its gaps (1 in each) and its blank rows."""
        values = sparse.csr_array(self.array, dtype=np.float64, copy=True)
        values.sum_duplicates()
        gaps = values.copy()
        gaps.data = np.isnan(gaps.data).astype(np.float64)
        gaps.eliminate_zeros()
        values.data[np.isnan(values.data)] = 0
        n_missing = np.diff(gaps.indptr)
        blank = n_missing == self.n_features
        if self.unit:
            factors = self._unit_factors(values.power(2).sum(axis=1), n_missing)
            values.data *= np.repeat(factors, np.diff(values.indptr))
            blank |= factors == 0
        return values, gaps, blank

    def _unit_factors(self, squares: np.ndarray, n_missing: np.ndarray) -> np.ndarray:
        """What gives each row length 1, if its gaps are as large as the rest; 0 if nothing can."""
        observed = 1 - n_missing / self.n_features
        return np.sqrt(np.divide(observed, squares, out=np.zeros(len(self)), where=squares > 0))


def read_vectors(estimator: Any, X: Any, *, reset: bool, unit: bool = False) -> Vectors:
    """Check ``X`` against the estimator's columns, or with ``reset`` record them."""
    refuse_time_columns(X)
    try:
        array = validate_data(
            estimator, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan"
        )
        if array.dtype.kind == "O":  # A list that holds None or pd.NA.
            array = np.where(np.vectorize(is_blank, otypes=[bool])(array), np.array(np.nan), array)
            array = check_array(
                array, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X"
            )
    except (TypeError, ValueError):
        _refuse_other_columns(X)
        _refuse_symbols(X)
        raise
    if array.dtype.kind not in "biuf":
        raise ValueError(f"X holds values of type {array.dtype}; convert them to numbers.")
    if isinstance(X, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(X), np.nan, array)
    return Vectors(array, unit)


def _refuse_other_columns(X: Any) -> None:
    """Name the first column of a data frame that does not hold numbers."""
    frame = as_frame(X)
    for name in () if frame is None else frame.columns:
        column = frame.get_column(name).to_numpy()
        try:
            column.astype(np.float64)
            is_numeric = column.dtype.kind not in "mM"
        except (TypeError, ValueError):
            is_numeric = False
        if not is_numeric:
            raise ValueError(
                f"Column {name!r} of X does not hold plain numbers; drop it, encode it, or "
                f"convert it to floats with NaN for missing values. {SEQUENCE_CURE}"
            )


def _refuse_symbols(X: Any) -> None:
    """Name the cure where the first sample is text, a set, or a row of words."""
    samples = X[:1] if isinstance(X, list | tuple) else np.atleast_1d(X)[:1]
    for first in samples:
        is_row = isinstance(first, list | tuple) or getattr(first, "ndim", 0) == 1
        cells = list(first) if is_row else [first]
        if cells and all(isinstance(cell, str | bytes | SequenceSet) for cell in cells):
            raise ValueError(
                f"X[0] is {first!r:.40}, but this estimator takes rows of numbers, not strings. "
                + SEQUENCE_CURE
            ) from None
