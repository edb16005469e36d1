"""What colours nodes or samples, and how the user's labels and names are read."""

import datetime
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._input.tokens import SequencesByCase, is_blank

# Numeric labels with fractions, or with more values than this, are a quantity, not classes.
MAX_CLASSES = 24
NO_LABEL = "no label"
ONE_DAY = datetime.timedelta(days=1)


class Layer(NamedTuple):
    """A value for each node: a quantity, or an index into ``categories``."""

    title: str
    values: np.ndarray
    categories: list[str] | None = None
    edge_values: np.ndarray | None = None
    is_smooth: bool = False  # whether values between nodes have a meaning


def sample_names(X: Any, names: Any, n_samples: int) -> list[Any] | None:
    """The names given, or else a log's cases, or a pandas index that does more than count."""
    if names is None and isinstance(X, SequencesByCase):
        names = X.keys()
    index = getattr(X, "index", None)
    if names is None and hasattr(index, "dtype") and type(index).__name__ != "RangeIndex":
        names = index
    check_count("names", names, n_samples)
    return None if names is None else list(names)


def check_count(title: str, values: Any, n_samples: int) -> None:
    if values is None:
        return
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise TypeError(f"{title} must hold one item for each sample; got {values!r}.")
    if len(values) != n_samples:
        raise ValueError(f"X has {n_samples} samples, but {title} has {len(values)}.")


def label_layers(labels: Any, n_samples: int) -> list[Layer]:
    """A layer for each column of a table, or for one column of labels."""
    if labels is None:
        return []
    if hasattr(labels, "column_names"):  # Arrow
        labels = labels.to_pydict()
    elif isinstance(labels, np.ndarray) and labels.ndim == 2:
        labels = {f"label {k}": column for k, column in enumerate(labels.T)}
    elif hasattr(labels, "columns"):
        labels = {name: labels[name] for name in labels.columns}
    if not isinstance(labels, Mapping):
        check_count("labels", labels, n_samples)
        return [label_layer(labels)]
    for name, column in labels.items():
        check_count(f"labels[{name!r}]", column, n_samples)
    return [label_layer(column)._replace(title=str(name)) for name, column in labels.items()]


def label_layer(labels: Any, as_classes: bool = False) -> Layer:
    """Classes, in the user's own order if they have one, or else a quantity."""
    title, items = str(getattr(labels, "name", None) or "label"), _label_items(labels)
    distinct = set(items) - {None}
    if len(distinct) > MAX_CLASSES and all(isinstance(item, datetime.date) for item in distinct):
        first = min(distinct)
        days = [np.nan if item is None else (item - first) / ONE_DAY for item in items]
        return Layer(f"days since {first}", np.array(days))
    order = getattr(getattr(labels, "dtype", None), "categories", None)
    if order is not None:
        classes = [item for item in order if item in distinct]
    elif all(isinstance(item, int | float | np.number) for item in distinct):
        if not as_classes and (len(distinct) > MAX_CLASSES or any(item % 1 for item in distinct)):
            return Layer(title, np.array(items, dtype=float))
        classes = sorted(distinct)
    else:
        classes = sorted(distinct, key=str)
    index = {item: code for code, item in enumerate([*classes, None])}
    categories = [*map(str, classes), *[NO_LABEL] * (None in items)]
    return Layer(title, np.array([index[item] for item in items]), categories)


def _label_items(labels: Any) -> list[Any]:
    """A hashable label for each sample; None if it has none."""
    if len(getattr(labels, "shape", ())) > 1:
        if labels.shape[1:] != (1,):
            raise ValueError(f"labels has shape {labels.shape}; pass one column.")
        labels = np.asarray(labels)[:, 0]
    if isinstance(labels, np.ndarray) and labels.dtype.name.endswith("[ns]"):
        labels = labels.astype(labels.dtype.name.replace("ns", "us"))  # or they become integers
    items = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    items = [tuple(item) if isinstance(item, list) else item for item in items]
    blanks = set(filter(is_blank, set(items)))
    return [None if item in blanks else item for item in items] if blanks else items
