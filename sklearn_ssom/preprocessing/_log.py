"""From a table with a row for each event to a sequence for each case."""

import itertools
import warnings
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._input.frames import as_objects
from .._input.layout import starts_of
from .._input.tokens import SequencesByCase, is_blank


def sequences_from_log(log: Any, *, case: Any, event: Any, time: Any) -> Any:
    """Turn an event log into one list of events for each case, in time order.

    Parameters
    ----------
    log : DataFrame of pandas or polars, or Arrow table
        A row for each event.
    case : column name
        Whose event it is: the user, session or patient. No value may be missing.
    event : column name
        What happened. A missing event stays in its place, as None.
    time : column name or None
        Dates, times or numbers, of which none may be missing. Events at one time keep the order of
        their rows, and with None all do.

    Returns
    -------
    sequences : Series for a pandas log, and otherwise dict
        A list for each case, keyed by case, in the order of the sorted cases. Estimators take
        either as ``X``.

    Examples
    --------
    >>> X = sequences_from_log(log, case="user", event="page", time="when")  # doctest: +SKIP
    """
    frame = nw.from_native(log, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(
            f"log must be a pandas or polars DataFrame or an Arrow table; got {type(log).__name__}."
        )
    if not len(frame):
        raise ValueError("log has no rows; it needs one for each event.")
    owners, cases = _read_cases(_column(frame, "case", case))
    codes, events = _factorize(_column(frame, "event", event))
    rows = np.arange(len(frame))
    if time is not None:
        rows = np.argsort(_read_times(_column(frame, "time", time)), kind="stable")
    # Case and rank in time make one key with no ties, so the fastest sort will do.
    rows = rows[np.sort(owners[rows] * len(rows) + np.arange(len(rows))) % len(rows)]

    ordered = as_objects([*events, None])[codes[rows]].tolist()
    bounds = itertools.pairwise(starts_of(np.bincount(owners)).tolist())
    sequences = [ordered[first:stop] for first, stop in bounds]
    if not frame.implementation.is_pandas():
        return SequencesByCase(zip(cases, sequences, strict=True))
    pandas = nw.get_native_namespace(frame)
    return pandas.Series(as_objects(sequences), pandas.Index(cases, name=case), name=event)


def _column(frame: Any, role: str, name: Any) -> Any:
    if isinstance(name, list):
        raise TypeError(f"{role} takes one column; got {name!r}. Join them into a new one first.")
    if name not in frame.columns:
        raise ValueError(
            f"{role}={name!r} is not a column of log, which has {frame.columns!r:.300}. If it was "
            "read from a file, check the separator and the header row; if it is the index, call "
            "reset_index."
        )
    return frame.get_column(name)


def _factorize(column: Any) -> tuple[np.ndarray, list[Any]]:
    """Each row's index among the sorted values, or their number where it is missing."""
    if column.implementation.is_pandas():  # several times faster than its replace_strict
        codes, found = column.to_native().factorize()
        values = _sorted_values(found.tolist(), column.name)
        ranks = {value: rank for rank, value in enumerate(values)}
        lookup = [ranks.get(value, len(values)) for value in [*found.tolist(), None]]
        return np.array(lookup)[codes], values
    if column.dtype in (nw.Categorical, nw.Enum) and column.implementation.is_polars():
        column = column.cast(nw.String)
    values = _sorted_values(column.unique().to_list(), column.name)
    if not values:
        return np.zeros(len(column), np.int64), values
    codes = column.replace_strict(
        values, list(range(len(values))), default=len(values), return_dtype=nw.Int64
    )
    return codes.to_numpy(), values


def _sorted_values(values: list[Any], name: Any) -> list[Any]:
    try:
        return sorted(itertools.filterfalse(is_blank, values))
    except TypeError as error:
        raise ValueError(
            f"Column {name!r} of log holds values that cannot be compared ({error}); "
            "convert them to one type, such as text."
        ) from None


def _read_cases(column: Any) -> tuple[np.ndarray, list[Any]]:
    owners, cases = _factorize(column)
    _refuse_missing(
        column,
        owners == len(cases),
        'Drop those rows, or fill them in. pandas reads a case named "NA" or "null" as missing, '
        "unless read_csv has keep_default_na=False.",
    )
    if isinstance(cases[0], str) and len(set(map(str.strip, cases))) < len(cases):
        warnings.warn(
            f"Column {column.name!r} of log has cases that differ only by outer spaces, such as "
            f"{next(name for name in cases if name != name.strip())!r}, and are kept apart. Strip "
            "the column first.",
            stacklevel=3,
        )
    return owners, cases


def _read_times(column: Any) -> np.ndarray:
    cure = "Drop those rows, fill them in, or pass time=None to keep the order of the rows."
    _refuse_missing(column, column.is_null().to_numpy(), cure)
    # A column of objects may turn to text anywhere.
    cells = (column if column.dtype == nw.Object else column.head(1)).to_list()
    for first in (cell for cell in cells if isinstance(cell, str | bytes)):
        raise ValueError(
            f"Column {column.name!r} of log holds times as text, such as {first!r}, which would "
            "be sorted by spelling. Parse them first, with their format: pandas.to_datetime, or "
            "str.to_datetime in polars."
        )
    times = column.to_numpy()
    _refuse_missing(column, times != times, cure)  # NaN is no null in polars or Arrow
    return times.view(np.int64) if times.dtype.kind in "mM" else times


def _refuse_missing(column: Any, is_missing: np.ndarray, cure: str) -> None:
    if is_missing.any():
        raise ValueError(
            f"Column {column.name!r} of log is missing in {is_missing.sum():,} row(s), first in "
            f"row {is_missing.argmax()}. {cure}"
        )
