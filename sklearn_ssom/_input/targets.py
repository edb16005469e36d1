"""Class labels and regression targets."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .tokens import is_blank


def read_labels(y: Any) -> np.ndarray:
    """One class for each sample, of the type given."""
    _refuse_missing(y)
    # Unless it gets an array, scikit-learn turns nullable integers and booleans into floats.
    labels = column_or_1d(np.asarray(y), warn=True)
    labels = check_array(labels, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(labels)
    return labels


def read_values(y: Any) -> np.ndarray:
    """One float, or one row of floats, for each sample."""
    _refuse_missing(y)
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


def _refuse_missing(y: Any) -> None:
    values = np.asarray(y)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        values = np.asarray(y, dtype=object)  # NumPy would spell a NaN among strings "nan".
    if isinstance(y, np.ma.MaskedArray):
        missing = np.ma.getmaskarray(y)
    elif values.dtype.kind == "O":
        missing = np.frompyfunc(_is_missing, 1, 1)(values)
    else:
        missing = values != values
    if values.ndim and missing.any():
        raise ValueError(
            f"y has no value in row {missing.nonzero()[0][0]} (NaN, None, NA or masked); "
            "drop the rows without a target."
        )


def _is_missing(value: Any) -> bool:
    return not isinstance(value, str | bytes) and is_blank(value)
