"""What a picture of a map shows, apart from how it is drawn."""

import datetime
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._input.tokens import SequencesByCase, is_blank
from .._parameters import integer, one_of
from ..metrics import u_matrix
from ..som._map import BaseMap
from ._models import flat_steps, last_input, last_step, rereadable
from ._style import describe_model, shorten
from ._units import Table, in_user_units, names_along

N_DEFAULT_FEATURES = 6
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


class Samples(NamedTuple):
    positions: np.ndarray
    names: Any  # indexable, or None
    groups: Layer | None  # the model's own answer for each sample
    labels: Layer | None  # what colours each sample
    X: Any  # as the model reads it


class Scene:
    """A fitted map, or an estimator or pipeline that ends in one."""

    def __init__(self, model: Any) -> None:
        self.pipeline, self.steps = model, flat_steps(model)[:-1]
        self.model = last_step(model)
        check_is_fitted(self.model)
        self.som: Any = getattr(self.model, "som_", self.model)
        if not isinstance(self.som, BaseMap):
            found = describe_model(self.model)
            raise TypeError(f"This figure needs a map, or an estimator built on one; got {found}")
        self.grid: Any = self.som.grid_

    @functools.cached_property
    def feature_names(self) -> list[str]:
        """Names of the columns of the map's prototypes: features or n-grams."""
        if hasattr(self.som, "feature_names_"):
            return list(self.som.feature_names_)
        if hasattr(self.som, "vectorizer_"):
            return list(self.som.vectorizer_.get_feature_names_out())
        if not hasattr(self.som, "prototypes_"):
            return self.som.encoder_.symbol_names
        if hasattr(self.model, "feature_names_in_"):
            return list(self.model.feature_names_in_)
        if (names := names_along(self.steps)[-1]) is not None:
            return list(names)
        return [f"x{column}" for column in range(self.som.prototypes_.shape[1])]

    @functools.cached_property
    def feature_values(self) -> np.ndarray:
        return self.som._node_features()

    @functools.cached_property
    def features(self) -> Table:
        """What each node holds, in the user's own columns and units."""
        if not self.steps or any(hasattr(self.som, n) for n in ("alphabet_", "feature_names_")):
            return Table(self.feature_names, self.feature_values)
        return in_user_units(self.steps, self.feature_values)

    def layers(self, features: Any = None) -> dict[str, Layer]:
        """The colourings on offer, by name."""
        layers = {f"U-matrix ({kind})": self.u_matrix(kind) for kind in self.som._distance_kinds}
        if self.groups is not None:
            layers[self.groups.title] = self.groups
        layers |= self._plain_layers
        for name, layer in self.feature_layers(features).items():
            layers[f"feature {name}"] = layer
        return layers

    @functools.cached_property
    def _plain_layers(self) -> dict[str, Layer]:
        layers = {"hits": Layer("training samples won", self.som.hits_)}
        if getattr(self.model, "node_values_", np.empty(())).ndim == 1:
            layers["prediction"] = Layer("prediction", self.model.node_values_)
        return layers

    def layer(self, color: str, kind: str | None = None) -> Layer:
        layers = self._plain_layers | ({} if self.groups is None else {"groups": self.groups})
        one_of("u_matrix", *layers).check(f"color, for a {type(self.model).__name__},", color)
        return self.u_matrix(kind) if color == "u_matrix" else layers[color]

    def feature_layers(self, features: Any) -> dict[str, Layer]:
        """Features given by name or position; by default, those that vary most."""
        if features is None:
            # Spreads compare better as the model sees them than across the user's units.
            same_width = self.features.values.shape == self.feature_values.shape
            spreads = (self.feature_values if same_width else self.features.values).std(axis=0)
            columns = np.sort(np.argsort(-spreads, kind="stable")[:N_DEFAULT_FEATURES])
            features = [self.features.names[column] for column in columns]
        return dict(map(self._feature, [features] if np.ndim(features) == 0 else features))

    def features_left_out(self, n_shown: int) -> str:
        n_features = len(self.features.names)
        return f"{n_shown} of {n_features:,} features" if n_shown < n_features else ""

    def u_matrix(self, kind: str | None = None) -> Layer:
        kind = kind or self.som._distance_kinds[0]
        edges = u_matrix(self.som, kind=kind, per="edge")
        title = f"distance between neighbours ({kind})"
        return Layer(title, self.grid.node_means(edges), edge_values=edges, is_smooth=True)

    def _feature(self, feature: Any) -> tuple[str, Layer]:
        names, values = self.features
        if str(feature) not in names and str(feature) in self.feature_names:
            names, values = self.feature_names, self.feature_values
        name = names[column := feature_column(names, feature)]
        title = f"frequency of {shorten(name)}" if hasattr(self.som, "alphabet_") else name
        return name, Layer(title, values[:, column], is_smooth=True)

    @functools.cached_property
    def groups(self) -> Layer | None:
        """Each node's cluster, class or causal mask, if the model has any."""
        model = self.model
        if hasattr(model, "node_proba_"):
            return Layer("classes", model.node_proba_.argmax(axis=1), [*map(str, model.classes_)])
        if hasattr(model, "masks_"):
            masks = np.zeros((len(model.regimes_), model.masks_.shape[1]), dtype=bool)
            masks[model.node_regimes_] = model.masks_
            names = [", ".join(np.array(self.feature_names)[mask]) or "none" for mask in masks]
            return Layer("causal masks", model.node_regimes_, names)
        if hasattr(model, "node_labels_"):
            return Layer("clusters", model.node_labels_, cluster_names(model.n_clusters_))
        return None

    def samples(self, X: Any, labels: Any, names: Any) -> Samples | None:
        """Place the samples. Without labels, they take the model's own groups."""
        if X is None:
            if labels is not None or names is not None:
                raise ValueError("labels and names belong to samples; pass X too.")
            return None
        given = rereadable(X)
        X = last_input(self.pipeline, given)
        positions = (self.model if hasattr(self.model, "embed") else self.som).embed(X)
        names = sample_names(given, names, len(positions))
        check_count("labels", labels, len(positions))
        groups = self.groups
        if groups is not None:
            answers = self.model.predict(X)
            if groups.title == "classes":
                answers = np.searchsorted(self.model.classes_, answers)
            groups = groups._replace(
                values=groups.values[answers] if groups.title == "causal masks" else answers
            )
        colors = groups if labels is None else label_layer(labels)
        return Samples(positions, names, groups, colors, X)


def feature_column(names: list[str], feature: Any) -> int:
    if str(feature) in names:
        return names.index(str(feature))
    if integer(0, len(names) - 1).accepts(feature):
        return int(feature)
    raise ValueError(f"The model has no feature {feature!r}; its first are {names[:8]}.")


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


def cluster_names(n_clusters: int) -> list[str]:
    return [f"cluster {cluster}" for cluster in range(n_clusters)]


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
