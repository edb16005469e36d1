"""What a picture of a map shows, apart from how it is drawn."""

import functools
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._parameters import integer, one_of
from ..causal.estimator import CausalSOM
from ..metrics import u_matrix
from ..som._map import BaseMap, NodeFeatures
from ..som._supervised import SOMClassifier, SOMRegressor
from ..som._wrapper import MapWrapper
from ._layers import Layer, check_count, label_layer, sample_names
from ._models import Clusterer, describe_model, flat_steps, last_input, last_step, rereadable
from ._style import shorten
from ._units import Table, column_titles, in_user_units, names_along

N_DEFAULT_FEATURES = 6


class PlacedSamples(NamedTuple):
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
        self.som: Any = self.model.som_ if isinstance(self.model, MapWrapper) else self.model
        if not isinstance(self.som, BaseMap):
            found = describe_model(self.model)
            raise TypeError(f"This figure needs a map, or an estimator built on one; got {found}")
        self.grid: Any = self.som.grid_
        self.geometry = self.som.node_geometry()

    @functools.cached_property
    def _declared(self) -> NodeFeatures:
        return self.som.node_features()

    @functools.cached_property
    def feature_names(self) -> list[str]:
        """Names of what the nodes hold, as the map sees it."""
        values, names, _ = self._declared
        return column_titles(names_along(self.steps)[-1] if names is None else names, values)

    @functools.cached_property
    def features(self) -> Table:
        """What each node holds, in the user's own columns and units."""
        if self.steps and self._declared.kind == "columns":
            return in_user_units(self.steps, self._declared.values)
        return Table(self.feature_names, self._declared.values)

    def layers(self, features: Any = None) -> dict[str, Layer]:
        """The colourings on offer, by name."""
        layers = {f"U-matrix ({kind})": self.u_matrix(kind) for kind in self.geometry.distances}
        if self.groups is not None:
            layers[self.groups.title] = self.groups
        layers |= self._plain_layers
        for name, layer in self.feature_layers(features).items():
            layers[f"feature {name}"] = layer
        return layers

    @functools.cached_property
    def _plain_layers(self) -> dict[str, Layer]:
        layers = {"hits": Layer("training samples won", self.som.hits_)}
        if isinstance(self.model, SOMRegressor) and self.model.node_values_.ndim == 1:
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
            same_width = self.features.values.shape == self._declared.values.shape
            spreads = (self._declared.values if same_width else self.features.values).std(axis=0)
            columns = np.sort(np.argsort(-spreads, kind="stable")[:N_DEFAULT_FEATURES])
            features = [self.features.names[column] for column in columns]
        return dict(map(self._feature, [features] if np.ndim(features) == 0 else features))

    def features_left_out(self, n_shown: int) -> str:
        n_features = len(self.features.names)
        return f"{n_shown} of {n_features:,} features" if n_shown < n_features else ""

    def u_matrix(self, kind: str | None = None) -> Layer:
        kind = kind or self.geometry.default_kind
        edges = u_matrix(self.som, kind=kind, per="edge")
        title = f"distance between neighbours ({kind})"
        return Layer(title, self.grid.node_means(edges), edge_values=edges, is_smooth=True)

    def _feature(self, feature: Any) -> tuple[str, Layer]:
        names, values = self.features
        if str(feature) not in names and str(feature) in self.feature_names:
            names, values = self.feature_names, self._declared.values
        name = names[column := feature_column(names, feature)]
        title = f"frequency of {shorten(name)}" if self._declared.kind == "frequencies" else name
        return name, Layer(title, values[:, column], is_smooth=True)

    @functools.cached_property
    def groups(self) -> Layer | None:
        """Each node's cluster, class or causal mask, if the model has any."""
        model = self.model
        if isinstance(model, SOMClassifier):
            return Layer("classes", model.node_proba_.argmax(axis=1), [*map(str, model.classes_)])
        if isinstance(model, CausalSOM):
            masks = np.zeros((len(model.regimes_), model.masks_.shape[1]), dtype=bool)
            masks[model.node_regimes_] = model.masks_
            names = [", ".join(np.array(self.feature_names)[mask]) or "none" for mask in masks]
            return Layer("causal masks", model.node_regimes_, names)
        if isinstance(model, Clusterer):
            return Layer("clusters", model.node_labels_, cluster_names(model.n_clusters_))
        return None

    def samples(self, X: Any, labels: Any, names: Any) -> PlacedSamples | None:
        """Place the samples. Without labels, they take the model's own groups."""
        if X is None:
            if labels is not None or names is not None:
                raise ValueError("labels and names belong to samples; pass X too.")
            return None
        given = rereadable(X)
        X = last_input(self.pipeline, given)
        positions = self.som.embed(X)
        names = sample_names(given, names, len(positions))
        check_count("labels", labels, len(positions))
        groups = self.groups
        if groups is not None:
            answers = self.model.predict(X)
            if isinstance(self.model, SOMClassifier):
                answers = np.searchsorted(self.model.classes_, answers)
            elif isinstance(self.model, CausalSOM):
                answers = groups.values[answers]
            groups = groups._replace(values=answers)
        colors = groups if labels is None else label_layer(labels)
        return PlacedSamples(positions, names, groups, colors, X)


def feature_column(names: list[str], feature: Any) -> int:
    if str(feature) in names:
        return names.index(str(feature))
    if integer(0, len(names) - 1).accepts(feature):
        return int(feature)
    raise ValueError(f"The model has no feature {feature!r}; its first are {names[:8]}.")


def cluster_names(n_clusters: int) -> list[str]:
    return [f"cluster {cluster}" for cluster in range(n_clusters)]
