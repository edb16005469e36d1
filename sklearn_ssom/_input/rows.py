"""Recordings as hmmlearn's users give them: a table with a row for each step, or a list of such."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from .recordings import Recordings
from .series import check_channel_names, has_gaps, pack_list, unwrap
from .states import by_string
from .vectors import read_vectors

# Lists of this few numbers are as likely to be rows as recordings.
SHORT_ROW = 6


class Given(NamedTuple):
    """Recordings, with what it takes to answer in the form in which they came."""

    recordings: Recordings
    tables: list[Any]  # as the user holds them
    is_one_table: bool

    def cut_like_the_steps(self, values: Any) -> Any:
        """Values that come with the input, such as states, as an item for each recording."""
        if values is None or not self.is_one_table:
            return values
        if np.shape(values) != (self.recordings.n_steps,):
            raise ValueError(
                f"states has shape {np.shape(values)}; give one state for each of the "
                f"{self.recordings.n_steps} rows of X, with -1 where it is unknown."
            )
        return by_string(np.asarray(values), self.recordings)

    def answer(self, values: np.ndarray) -> Any:
        """Values for each step, in a piece for each table and with its pandas index."""
        if self.is_one_table:
            return _indexed_like(self.tables[0], values)
        parts = by_string(values, self.recordings)
        return list(map(_indexed_like, self.tables, parts)) if self.tables else parts


def _indexed_like(table: Any, values: np.ndarray) -> Any:
    if not hasattr(table, "iloc"):
        return values
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, table.index, name="state")
    return pd.DataFrame(values, table.index)


def read_recordings(estimator: Any, X: Any, lengths: Any, reset: bool) -> Given:
    """Check ``X`` against the estimator's channels, or with ``reset`` record them."""
    X = unwrap(X)
    X = np.array(X) if _is_list_of_rows(estimator, X, lengths, reset) else X
    is_list = isinstance(X, list) and len(X) > 0 and np.ndim(X[0]) > 0
    is_one_table = not is_list and len(getattr(X, "shape", ())) != 3
    if is_one_table:
        frames = _read_table(estimator, X, reset)
        sizes, tables = _read_lengths(lengths, len(frames)), [X]
    elif lengths is not None:
        raise ValueError("X is already several recordings; leave out lengths.")
    else:
        frames, sizes = _read_several(estimator, X, reset)
        tables = X if is_list and any(hasattr(kind, "iloc") for kind in set(map(type, X))) else []
    recordings = Recordings.of_frames(frames, sizes, has_gaps(frames, sizes))
    return Given(recordings, tables, is_one_table)


def _is_list_of_rows(estimator: Any, X: Any, lengths: Any, reset: bool) -> bool:
    """Whether equally long lists of numbers can only be the rows of one table."""
    if not (isinstance(X, list) and X and isinstance(X[0], list | tuple) and np.ndim(X[0]) == 1):
        return False
    width, n_channels = len(X[0]), 1 if reset else getattr(estimator, "n_features_in_", 1)
    if not all(isinstance(row, list | tuple) and len(row) == width for row in X):
        return False
    if lengths is not None or width == 1 or width == n_channels:
        return True
    if reset and width <= SHORT_ROW < len(X):
        raise ValueError(
            f"X is {len(X)} lists of {width} numbers. If they are the steps of one recording, pass "
            "np.asarray(X); if each is a recording, pass [np.asarray(x) for x in X]."
        )
    return False


def _read_table(estimator: Any, X: Any, reset: bool) -> np.ndarray:
    if isinstance(X, list) or len(getattr(X, "shape", ())) == 1:
        # A Series' name is no promise about the channel.
        is_series = hasattr(X, "to_frame")
        X = read_vectors(BaseEstimator(), X.to_frame(), reset=True).array if is_series else X
        X = np.asanyarray(X).reshape(-1, 1)
    if type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size and not reset:
        _check_width(estimator, X.shape[1])
        return np.ascontiguousarray(X)
    vectors = read_vectors(estimator, X, reset=reset)
    if vectors.is_sparse:
        raise TypeError("Sparse data is not supported for recordings; pass a dense array.")
    return np.ascontiguousarray(vectors.array, dtype=float)


def _read_several(estimator: Any, X: Any, reset: bool) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(X, list):
        check_channel_names(estimator, X, reset)
    series = pack_list(X, channels_first=False)
    if len(series) > 1 and series.lengths.max() == 1:
        raise ValueError(
            "X is a list, so each item is a recording, and these have one step each. For one "
            "recording with a row for each step, pass np.asarray(X)."
        )
    if reset:
        estimator.n_features_in_ = series.frames.shape[1]
    _check_width(estimator, series.frames.shape[1])
    return series.frames, series.lengths


def _check_width(estimator: Any, width: int) -> None:
    expected = getattr(estimator, "n_features_in_", width)
    if width != expected:
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting {expected} "
            "features as input. A recording has a row for each step and a column for each channel."
        )


def _read_lengths(lengths: Any, n_rows: int) -> np.ndarray:
    sizes = np.asarray([n_rows] if lengths is None else lengths)
    if sizes.ndim != 1 or sizes.sum() != n_rows or sizes.min() < 1 or (sizes % 1).any():
        raise ValueError(
            f"lengths must be positive integers that add up to the {n_rows} rows of X; "
            f"got {lengths!r:.60}."
        )
    return sizes.astype(np.int64)
