"""Data frames and their columns, of pandas, polars or Arrow alike."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError

# From here on, not every integer is a float.
EXACT_FLOATS = 2.0**53


def as_frame(data: Any) -> Any:
    """The narwhals view of a data frame; None for anything else."""
    if not hasattr(data, "columns"):  # narwhals is slow to turn down an array
        return None
    try:
        frame = nw.from_native(data, pass_through=True, eager_only=True)
    except DuplicateError:  # a pandas frame with repeated names is read as a plain table
        return None
    return frame if isinstance(frame, nw.DataFrame) else None


def time_columns(data: Any) -> list[Any]:
    """The names of a data frame's columns of dates, times or durations."""
    frame = as_frame(data)
    return [] if frame is None else [name for name, t in frame.schema.items() if t.is_temporal()]


def column_names(data: Any) -> tuple[str, ...]:
    """A data frame's column names; none if any is a number or a time, as those of steps are."""
    names = () if (frame := as_frame(data)) is None else tuple(frame.columns)
    return names if all(isinstance(name, str) for name in names) else ()


def has_time_index(data: Any) -> bool:
    """Whether pandas labels the rows by dates, periods or durations."""
    kind = getattr(getattr(data, "index", None), "inferred_type", None)
    return kind in {"datetime64", "datetime", "date", "period", "timedelta64"}


def as_array(data: Any) -> np.ndarray:
    """An array in which times stay times, nulls stay missing and integers keep their digits."""
    if isinstance(data, np.ndarray):
        return np.asarray(data)
    if len(getattr(data, "shape", ())) == 2 and (frame := as_frame(data)) is not None:
        return _cells(frame)
    # Arrow would give a null among categories the value of one of them.
    if hasattr(data, "to_pylist") and "dictionary" in str(getattr(data, "type", "")):
        return as_objects(data.to_pylist())
    if _may_be_rounded(array := np.asarray(data)):
        for method in ("to_list", "to_pylist", "tolist"):  # narwhals does not wrap a bare array
            if hasattr(data, method):
                return as_objects(getattr(data, method)())
    return array


def _cells(frame: Any) -> np.ndarray:
    kinds = frame.schema.values()
    if not any(kind.is_temporal() or "Categorical" in str(kind) for kind in kinds):
        array = np.asarray(frame.to_native())
        is_mixed = array.dtype.kind == "O" and any(kind.is_integer() for kind in kinds)
        if not is_mixed and not _may_be_rounded(array):
            return array
    return np.column_stack([as_objects(column.to_list()) for column in frame.iter_columns()])


def as_objects(items: Any) -> np.ndarray:
    """A 1-D array of the items, even if they are sequences."""
    return np.fromiter(items, dtype=object, count=len(items))


def _may_be_rounded(array: np.ndarray) -> bool:
    if array.dtype.kind == "f":
        return bool((np.abs(array) >= np.float64(EXACT_FLOATS)).any())
    if array.dtype.kind != "O":
        return False
    first = next((cell for cell in array.flat if cell is not None), None)
    return isinstance(first, np.ndarray) and any(
        _may_be_rounded(cell) for cell in array.flat if isinstance(cell, np.ndarray)
    )


def refuse_time_columns(data: Any, name: str = "X") -> None:
    """polars and Arrow would hand over times as integers."""
    for column in time_columns(data):
        raise ValueError(
            f"Column {column!r} of {name} does not hold plain numbers, but times; drop it, or "
            "convert it to floats."
        )
