"""Cutting sequences into windows: within each sample, or one series into many samples."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from .._base import atomic
from .._input.frames import as_objects
from .._input.tokens import SequenceSet, as_samples, as_string, is_blank, strings_of, tokenize
from .._parameters import NONE, integer
from ._column import SequenceColumnTransformer


class WindowSetTransformer(SequenceColumnTransformer):
    """Turn each sample, of symbols or numbers, into the ``SequenceSet`` of its windows or k-mers.

    Parameters
    ----------
    length : int, default=6
        Items in a window. A shorter sequence is its own one window. A window that lies wholly in
        a gap is left out.
    step : int, default=1
        Items between the starts of windows.
    max_windows : int, default=None
        Keep at most this many windows of a sample, evenly spread over it.
    """

    _rules: ClassVar = {"length": integer(1), "step": integer(1), "max_windows": NONE | integer(1)}

    def __init__(self, length: int = 6, *, step: int = 1, max_windows: int | None = None) -> None:
        self.length = length
        self.step = step
        self.max_windows = max_windows

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the input; there is nothing to learn."""
        samples = as_samples(X)
        tokenize(samples[:1])
        if isinstance(samples, np.ndarray):
            self.n_features_in_ = samples.shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return a ``SequenceSet`` for each sample."""
        self._check_parameters()
        groups = (strings_of(sample, index)[0] for index, sample in enumerate(as_samples(X)))
        return as_objects([self._windows(strings) for strings in groups])

    def _windows(self, strings: list[Any]) -> SequenceSet:
        strings = [_without_padding(string) for string in strings]
        starts = [np.arange(0, max(len(s) - self.length, 0) + 1, self.step) for s in strings]
        owners = np.repeat(np.arange(len(strings)), [len(row) for row in starts])
        places = np.column_stack([owners, np.concatenate([owners[:0], *starts])])
        if any(map(_has_gaps, strings)):
            windows = (strings[k][start : start + self.length] for k, start in places.tolist())
            places = places[[not all(map(is_blank, window)) for window in windows]]
        if self.max_windows and len(places) > self.max_windows:
            places = places[np.linspace(0, len(places) - 1, self.max_windows).round().astype(int)]
        return SequenceSet(strings[k][start : start + self.length] for k, start in places.tolist())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _has_gaps(string: Any) -> bool:
    if isinstance(string, np.ndarray) and string.dtype.kind in "iuf":
        return bool(np.isnan(string).any())
    return not isinstance(string, str) and any(map(is_blank, string))


def _without_padding(string: Any) -> Any:
    stop = len(string)
    while stop and is_blank(string[stop - 1]):
        stop -= 1
    return string[:stop]


def cut_series(
    series: Any, length: int, *, step: int | None = None, horizon: int = 1, targets: Any = None
) -> tuple[Any, np.ndarray]:
    """Cut one long series into samples, each with what came after it.

    Parameters
    ----------
    series : str, list, array, Series or DataFrame
        Numbers or symbols, in time order; a table has a column for each channel.
    length : int
        Items in a sample.
    step : int, default=None
        Items between the starts of samples. None is ``length``: samples that overlap share their
        noise, which then looks like clusters and change points.
    horizon : int, default=1
        How far past a sample's last item its target lies. Samples whose target would lie past the
        end are left out; a missing target stays missing.
    targets : array-like as long as ``series``, default=None
        Where targets are read; by default in ``series`` itself. Pass dates with ``horizon=0`` to
        get the date on which each sample ends.

    Returns
    -------
    X : ndarray of shape (n_samples, length[, n_channels]), or list of str for a str
    y : ndarray of shape (n_samples,)
    """
    step = length if step is None else step
    for name, value, least in [("length", length, 1), ("step", step, 1), ("horizon", horizon, 0)]:
        integer(least).check(name, value)
    items = as_string(series, 0)
    if not isinstance(items, str):
        array = np.asarray(items)
        # NumPy would spell the numbers and NaN in a list of words as text.
        items = as_objects(items) if array.ndim == 1 and array.dtype.kind == "U" else array
        if items.ndim > 2:
            raise ValueError(f"series has shape {items.shape}; give a row for each step.")
    targets = np.asarray(
        (list(items) if isinstance(items, str) else items) if targets is None else targets
    )
    if len(targets) != len(items):
        raise ValueError(f"series has {len(items)} items and targets has {len(targets)}.")
    starts = np.arange(0, len(items) - length - horizon + 1, step)
    if not len(starts):
        raise ValueError(f"series has {len(items)} items, fewer than length + horizon.")
    y = targets[starts + length - 1 + horizon]
    if isinstance(items, str):
        return [items[start : start + length] for start in starts.tolist()], y
    return items[starts[:, None] + np.arange(length)], y
