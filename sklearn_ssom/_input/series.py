"""Numeric series, in whatever container, to packed frames without padding or gaps."""

import contextlib
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from .._parameters import NONE, integer
from .frames import column_names, has_time_index, refuse_time_columns

CHANNEL_AXIS = NONE | integer(1, 2) | integer(-2, -1)
MAX_MAGNITUDE = 1e100  # squares and their sums stay finite
LAYOUT = (
    "The expected layout is (n_samples, n_timesteps, n_channels); set channel_axis=1 if channels "
    "come before time, or channel_axis=2 to confirm that they come last."
)


@dataclass(frozen=True)
class PackedSeries:
    """Series laid end to end."""

    frames: np.ndarray  # (n_frames, n_channels)
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def median_length(self) -> int:
        return int(np.median(self.lengths))

    def __getitem__(self, chosen: slice | np.ndarray) -> "PackedSeries":
        lengths = self.lengths[chosen]
        if isinstance(chosen, slice):
            start = self.starts[chosen][0]
            return PackedSeries(self.frames[start : start + lengths.sum()], lengths)
        return PackedSeries(self.frames[self.rows_of(chosen)], lengths)

    def rows_of(self, chosen: np.ndarray) -> np.ndarray:
        """The rows of ``frames`` that the chosen series fill."""
        lengths = self.lengths[chosen]
        shifts = np.repeat(self.starts[chosen] - (np.cumsum(lengths) - lengths), lengths)
        return np.arange(len(shifts)) + shifts

    def resampled(self, length: int) -> np.ndarray:
        """All series stretched linearly to one length: (n_samples, length, n_channels)."""
        if (self.lengths == length).all():
            return self.frames.reshape(len(self), length, -1)
        last = self.lengths[:, None] - 1
        times = np.arange(length) * last / max(1, length - 1)
        before = times.astype(np.int64)
        left = self.frames[self.starts[:, None] + before]
        right = self.frames[self.starts[:, None] + np.minimum(before + 1, last)]
        return left + (times - before)[..., None] * (right - left)


def read_series(
    estimator: BaseEstimator,
    X: Any,
    channel_axis: int | None,
    n_channels: int | None = None,
    fill: bool = True,
) -> PackedSeries:
    """Convert ``X``. ``n_channels`` is the fitted number, and None while fitting."""
    fitting = n_channels is None
    channels_first = channel_axis in (1, -2)
    X = unwrap(X)
    if has_time_index(X):
        problem = "X has a time index, but each of its rows is read as a whole series."
        if X.shape[1:] in ((), (1,)):
            raise ValueError(
                f"{problem} For one series pass [X], or cut it into samples with cut_series."
            )
        # Columns that are numbered, as the hours of a day are, are steps.
        if fitting and column_names(X):
            warnings.warn(
                f"{problem} Pass [X] for one series of several channels, X.T for a series in each "
                "column, or X.to_numpy() if the rows are meant.",
                stacklevel=2,
            )
    if isinstance(X, list) and not channels_first:
        check_channel_names(estimator, X, fitting)
    if isinstance(X, list) and (regular := _as_regular(X)) is None:
        series = pack_list(X, channels_first)
    else:
        array = _as_floats(regular if isinstance(X, list) else X, estimator)
        # A list is free to differ from the fitted width; a table is not.
        if array.ndim == 2 and (fitting or not isinstance(X, list)):
            _check_columns(estimator, X, array.shape[1], fitting)
        series = _pack_array(array, channels_first)

    found, longest = series.frames.shape[1], series.lengths.max()
    if fitting and channel_axis is None and found > longest:
        raise ValueError(f"X has more channels ({found}) than timesteps ({longest}). {LAYOUT}")
    if not fitting and found != n_channels:
        raise ValueError(
            f"X has {found} channels, but {type(estimator).__name__} was fitted on {n_channels}. "
            + LAYOUT
        )
    return _cleaned(series, fill) if has_gaps(series.frames, series.lengths) else series


def has_gaps(frames: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether any value is NaN. Infinity and huge values are refused."""
    values = frames.ravel()
    with np.errstate(over="ignore", invalid="ignore"):
        if values @ values < MAX_MAGNITUDE**2:  # one quick pass finds them all
            return False
    for row, channel in np.argwhere(np.abs(frames) > MAX_MAGNITUDE)[:1]:
        owner = np.searchsorted(np.cumsum(lengths), row, side="right")
        place = f"X[{owner}]" if len(lengths) > 1 else f"Step {row} of X"
        raise ValueError(
            f"{place} holds {frames[row, channel]}, which is infinity or beyond "
            f"{MAX_MAGNITUDE:g}; rescale it, or replace it with NaN to mark a gap."
        )
    return True


def read_pair(first: Any, second: Any) -> PackedSeries:
    """Convert two single series, with time first."""
    series = pack_list([first, second], channels_first=False)
    return _cleaned(series) if has_gaps(series.frames, series.lengths) else series


def unwrap(X: Any) -> Any:
    """A list for any column of series; anything else as it is. Columns of times are refused."""
    if isinstance(X, list | tuple) or hasattr(X, "__next__"):
        samples = X if isinstance(X, list) else list(X)
        if any(hasattr(kind, "columns") for kind in set(map(type, samples))):
            for index, sample in enumerate(samples):
                refuse_time_columns(sample, f"X[{index}]")
        return samples
    refuse_time_columns(X)
    if type(X) is dict:
        raise TypeError("X is a dict; pass its series as a list: list(X.values()).")
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if shape and shape[0] > 0 and shape[1:] in ((), (1,)):
        cells = np.asarray(X).ravel()
        if cells.dtype == object and np.ndim(cells[0]) > 0:
            return list(cells)
    return X


def given_channel_names(estimator: Any) -> Any:
    """The names that reading its training series left on an estimator; empty if they had none."""
    return getattr(estimator, "channel_names_in_", ())


def channel_names(given: Any, n_channels: int) -> list[str]:
    """What to call the channels: by the given names, if there is one for each."""
    if len(given) == n_channels:
        return [*map(str, given)]
    return ["value"] if n_channels == 1 else [f"channel {k}" for k in range(n_channels)]


def check_channel_names(estimator: BaseEstimator, samples: list[Any], fitting: bool) -> None:
    """Series that are tables with named columns must agree with each other and with training."""
    if not samples or not hasattr(samples[0], "columns"):
        return
    expected = [] if fitting else list(given_channel_names(estimator))
    for index, sample in enumerate(samples):
        names = list(getattr(sample, "columns", ()))
        if len(names) < 2 or not all(isinstance(name, str) for name in names):
            continue
        expected = expected or names
        if names != expected:
            raise ValueError(
                f"X[{index}] has the channels {names}, but {expected} are expected; select those "
                "columns, in that order."
            )
    if fitting and expected:
        estimator.channel_names_in_ = np.array(expected, dtype=object)


def _with_nan(data: Any) -> Any:
    """A pandas container as an array with NaN for ``pd.NA``; anything else as it is."""
    if hasattr(data, "isna") and (array := np.asarray(data)).dtype == object:
        return np.where(data.isna(), np.nan, array)
    return data


def _as_regular(samples: list[Any]) -> np.ndarray | None:
    """The samples as one array, if they are plain numbers of one shape."""
    if any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, samples))):
        return None
    try:
        array = np.asarray(samples)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" else None


def _as_floats(data: Any, estimator: BaseEstimator) -> np.ndarray:
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        array = check_array(
            data, dtype=np.float64, order="C", ensure_all_finite=False, allow_nd=True,
            estimator=estimator, input_name="X",
        )  # fmt: skip
    except (TypeError, ValueError):
        cells = np.asarray(data)
        if cells.dtype != object or cells.ndim != 2 or cells.size == 0:
            raise
        if np.ndim(cells[0, 0]) > 0:
            raise ValueError(
                f"X has {cells.shape[1]} columns of series; pass one array for each sample, such "
                "as [np.column_stack(row) for row in np.asarray(X)]."
            ) from None
        if (filled := _with_nan(data)) is data:
            raise
        return _as_floats(filled, estimator)
    if array.ndim > 3 or array.size == 0:
        raise ValueError(f"X has shape {array.shape}; pass two or three axes, none of them empty.")
    return array


def _check_columns(estimator: BaseEstimator, X: Any, width: int, fitting: bool) -> None:
    expected = getattr(estimator, "n_features_in_", width)
    if width != expected and not hasattr(X, "columns"):
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting {expected} "
            "features as input. A 2-D array must keep its fitted width; for series of another "
            "length, pass a list instead."
        )
    if fitting or hasattr(estimator, "n_features_in_"):
        try:
            validate_data(estimator, X, reset=fitting, skip_check_array=True)
        except ValueError as error:
            if width != expected:
                error.args = (f"{error} For series of another length, pass a list instead.",)
            raise


def _pack_array(array: np.ndarray, channels_first: bool) -> PackedSeries:
    if array.ndim == 2:
        array = array[:, :, None]
    elif channels_first:
        array = np.ascontiguousarray(array.swapaxes(1, 2))
    n_samples, length, n_channels = array.shape
    return PackedSeries(array.reshape(-1, n_channels), np.full(n_samples, length, np.int64))


def pack_list(samples: Any, channels_first: bool) -> PackedSeries:
    """Series of any lengths, or a 3-D array of them, with their gaps."""
    if type(samples) is np.ndarray and samples.dtype.kind in "biuf" and samples.size:
        return _pack_array(np.ascontiguousarray(samples, dtype=float), channels_first)
    if not channels_first and set(map(type, samples)) == {np.ndarray}:
        with contextlib.suppress(TypeError, ValueError):  # the cause is named below
            lengths = np.fromiter(map(len, samples), np.int64, len(samples))
            frames = np.concatenate(samples, dtype=float)
            if frames.ndim <= 2 and frames.size and lengths.all():
                return PackedSeries(np.ascontiguousarray(frames).reshape(len(frames), -1), lengths)
    arrays = [_as_frames(sample, index, channels_first) for index, sample in enumerate(samples)]
    for index, array in enumerate(arrays):
        if array.shape[1] != arrays[0].shape[1]:
            raise ValueError(
                f"X[{index}] has {array.shape[1]} channels, but X[0] has {arrays[0].shape[1]}. "
                + LAYOUT
            )
    frames = np.ascontiguousarray(np.concatenate(arrays))
    return PackedSeries(frames, np.array([len(array) for array in arrays], np.int64))


def _as_frames(sample: Any, index: int, channels_first: bool) -> np.ndarray:
    try:
        array = np.asarray(_with_nan(sample))
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X[{index}] is not a series of real numbers ({error}); convert it, with NaN for gaps."
        ) from error
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(
            f"X[{index}] has shape {array.shape}; each sample must be a series of shape "
            "(n_timesteps,) or (n_timesteps, n_channels), with at least one value."
        )
    if np.ma.isMaskedArray(sample):
        array = np.where(sample.mask, np.nan, array)
    if array.ndim == 1:
        return array[:, None]
    return array.T if channels_first else array


def _cleaned(series: PackedSeries, fill: bool = True) -> PackedSeries:
    """Drop trailing NaN, interpolate gaps, and refuse what cannot be mended."""
    frames, starts = series.frames, series.starts
    owners = np.repeat(np.arange(len(series)), series.lengths)
    known = ~np.isnan(frames)
    for index, channel in np.argwhere(~np.logical_or.reduceat(known, starts))[:1]:
        where = f" in channel {channel}" if frames.shape[1] > 1 else ""
        raise ValueError(f"X[{index}] holds only NaN{where}; drop that series or fill it in.")

    rows = np.arange(len(frames))
    last_rows = np.maximum.reduceat(np.where(known.any(axis=1), rows, 0), starts)
    kept = rows <= last_rows[owners]
    frames, known, owners = frames[kept], known[kept], owners[kept]
    for channel in np.flatnonzero(~known.all(axis=0) & fill):
        fill_gaps(frames[:, channel], known[:, channel], owners)
    return PackedSeries(frames, last_rows - starts + 1)


def fill_gaps(values: np.ndarray, known: np.ndarray, owners: np.ndarray) -> None:
    """Interpolate in place; a gap at either end of its series takes the nearest value."""
    anchors, gaps = np.flatnonzero(known), np.flatnonzero(~known)
    following = np.searchsorted(anchors, gaps)
    before = anchors[np.maximum(following - 1, 0)]
    after = anchors[np.minimum(following, len(anchors) - 1)]
    before = np.where(owners[before] == owners[gaps], before, after)
    after = np.where(owners[after] == owners[gaps], after, before)
    share = (gaps - before) / np.maximum(after - before, 1)
    values[gaps] = values[before] + share * (values[after] - values[before])
