"""What a picture of a map shows, apart from how it is drawn."""

import datetime
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._input.tokens import is_blank
from .._parameters import integer, one_of
from ..metrics import u_matrix
from ..som._map import BaseMap
from ._style import describe_model, shorten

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


class Scene:
    """A fitted map, or an estimator or pipeline that ends in one."""

    def __init__(self, model: Any) -> None:
        self.steps = model[:-1] if isinstance(model, Pipeline) and len(model) > 1 else None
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
        if hasattr(self.som, "vectorizer_"):
            return list(self.som.vectorizer_.get_feature_names_out())
        if not hasattr(self.som, "prototypes_"):
            return [str(symbol) for symbol in self.som.alphabet_]
        if hasattr(self.model, "feature_names_in_"):
            return list(self.model.feature_names_in_)
        if self.steps is not None and all(hasattr(s, "get_feature_names_out") for s in self.steps):
            return list(self.steps.get_feature_names_out())
        return [f"x{column}" for column in range(self.som.prototypes_.shape[1])]

    @functools.cached_property
    def feature_values(self) -> np.ndarray:
        return self.som._node_features()

    def layers(self, features: Any = None) -> dict[str, Callable[[], Layer]]:
        """The colourings on offer by name, each to be computed when it is wanted."""
        layers: dict[str, Callable[[], Layer]] = {
            f"U-matrix ({kind})": functools.partial(self.u_matrix, kind)
            for kind in self.som._distance_kinds
        }
        if (groups := self.groups) is not None:
            layers[groups.title] = lambda: groups
        layers |= {name: functools.partial(self.layer, name) for name in self._plain_layers}
        for column in self.columns(features):
            layers[f"feature {self.feature_names[column]}"] = functools.partial(
                self.feature, column
            )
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

    def columns(self, features: Any) -> list[int]:
        """The columns of features given by name or position; by default, those that vary most."""
        if features is None:
            spreads = self.feature_values.std(axis=0)
            return sorted(np.argsort(-spreads, kind="stable")[:N_DEFAULT_FEATURES].tolist())
        features = [features] if np.ndim(features) == 0 else features
        return [feature_column(self.feature_names, feature) for feature in features]

    def u_matrix(self, kind: str | None = None) -> Layer:
        kind = kind or self.som._distance_kinds[0]
        edges = u_matrix(self.som, kind=kind, per="edge")
        title = f"distance between neighbours ({kind})"
        return Layer(title, self.grid.node_means(edges), edge_values=edges, is_smooth=True)

    def feature(self, column: int) -> Layer:
        name = self.feature_names[column]
        title = f"frequency of {shorten(name)}" if hasattr(self.som, "alphabet_") else name
        return Layer(title, self.feature_values[:, column], is_smooth=True)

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
            return Layer("clusters", model.node_labels_, _cluster_names(model.n_clusters_))
        return None

    def samples(self, X: Any, labels: Any, names: Any) -> Samples | None:
        """Place the samples. Without labels, they take the model's own groups."""
        if X is None:
            if labels is not None or names is not None:
                raise ValueError("labels and names belong to samples; pass X too.")
            return None
        given = list(X) if hasattr(X, "__next__") else X
        X = given if self.steps is None else self.steps.transform(given)
        positions = (self.model if hasattr(self.model, "embed") else self.som).embed(X)
        names = sample_names(given, names, len(positions))
        _check_count("labels", labels, len(positions))
        groups = self.groups
        if groups is not None:
            answers = self.model.predict(X)
            if groups.title == "classes":
                answers = np.searchsorted(self.model.classes_, answers)
            groups = groups._replace(
                values=groups.values[answers] if groups.title == "causal masks" else answers
            )
        return Samples(positions, names, groups, groups if labels is None else _label_layer(labels))


def last_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def feature_column(names: list[str], feature: Any) -> int:
    if str(feature) in names:
        return names.index(str(feature))
    if integer(0, len(names) - 1).accepts(feature):
        return int(feature)
    raise ValueError(f"The model has no feature {feature!r}; its first are {names[:8]}.")


def sample_names(X: Any, names: Any, n_samples: int) -> list[Any] | None:
    """The names given, or else a pandas index that does more than count rows."""
    index = getattr(X, "index", None)
    if names is None and hasattr(index, "dtype") and type(index).__name__ != "RangeIndex":
        names = index
    _check_count("names", names, n_samples)
    return None if names is None else list(names)


def _check_count(title: str, values: Any, n_samples: int) -> None:
    if values is None:
        return
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise TypeError(f"{title} must hold one item for each sample; got {values!r}.")
    if len(values) != n_samples:
        raise ValueError(f"X has {n_samples} samples, but {title} has {len(values)}.")


def _cluster_names(n_clusters: int) -> list[str]:
    return [f"cluster {cluster}" for cluster in range(n_clusters)]


def _label_layer(labels: Any) -> Layer:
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
        if len(distinct) > MAX_CLASSES or any(item % 1 for item in distinct):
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
