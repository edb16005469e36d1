"""Classification and regression by the winning node of any map."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._base import atomic
from .._input.targets import read_labels, read_values
from .._input.weights import read_weights
from .._parameters import NONE, Rule, number
from .._sparse import membership
from ._map import BaseMap
from ._vector.base import VectorMap
from ._vector.maps import SphericalSOM
from ._wrapper import MapWrapper, unwrapped

_PARAMETERS = """Parameters
    ----------
    som : map or None, default=None
        Any map, of vectors or of sequences. None is ``SphericalSOM()``. A fitted map in a
        :class:`~sklearn.frozen.FrozenEstimator` is used as it is.
    smoothing : float, default=0.5
        How many samples the mean around a node counts for, beside the node's own samples. It
        matters where those are few, and alone decides a node that won nothing. A sample of
        weight 2 counts as two.
    random_state, n_jobs, verbose
        If set, they replace those of the map."""


class _NodePredictor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MapWrapper):
    """Trains a map without the targets, then gives each node the mean target of its samples."""

    _default_map = SphericalSOM
    _rules: ClassVar[dict[str, Rule]] = {
        "som": NONE | Rule("a map", lambda value: isinstance(unwrapped(value), BaseMap)),
        "smoothing": number(0),
    }

    def __init__(
        self,
        som: Any = None,
        *,
        smoothing: float = 0.5,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.som = som
        self.smoothing = smoothing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _require_targets(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _fit_nodes(self, X: Any, targets: Any, sample_weight: Any) -> np.ndarray:
        """Fit the map, and return each node's estimate of the columns of ``targets``."""
        if (som := self._frozen_map()) is not None:
            winners = som.predict(X)
        else:
            som = self._new_map()
            weighted = sample_weight is not None and has_fit_parameter(som, "sample_weight")
            winners = (som.fit(X, sample_weight=sample_weight) if weighted else som.fit(X)).labels_
        self.som_ = som
        n_samples, nodes = len(winners), np.arange(som.grid_.n_nodes)
        if targets.shape[0] != n_samples:
            raise ValueError(
                f"X has {n_samples} samples and y has {targets.shape[0]}; give one target for each."
            )
        weights = read_weights(sample_weight, n_samples)
        if isinstance(som, VectorMap):
            # A blank row says nothing about the node that it falls on.
            weights = weights * ~som.quantizer_.read(X).blank()
        # Weights count as copies, unless they were scaled to average less than one.
        weights = weights / min(1, weights[weights > 0].mean())
        won = membership(winners, weights, len(nodes)).tocsr()
        totals = won @ targets
        sums = np.column_stack(
            [totals.toarray() if sparse.issparse(totals) else totals, won.sum(axis=1)]
        )
        around = som.grid_.smooth(sums, nodes, nodes, 1.0)
        prior = np.where(sums[:, -1:] > 0, self.smoothing, 1.0)
        sums += prior * around / around[:, -1:]
        return sums[:, :-1] / sums[:, -1:]

    def _winners(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.som_.predict(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return the map's ``transform``: one column for each node."""
        check_is_fitted(self)
        return np.asarray(self.som_.transform(X))

    @property
    def _n_features_out(self) -> int:
        return self.som_.grid_.n_nodes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = get_tags(self._given_map()).transformer_tags
        return tags


class SOMClassifier(ClassifierMixin, _NodePredictor):
    __doc__ = f"""Classify a sample by the classes that its winning node won in training.

    {_PARAMETERS}

    Attributes
    ----------
    som_ : map
        The fitted map.
    classes_ : ndarray of shape (n_classes,)
        The labels, as given.
    node_proba_ : ndarray of shape (n_nodes, n_classes)
        Class probabilities at each node.
    """

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the map on ``X``, and count the classes of ``y`` at its nodes."""
        self._require_targets(y)
        y = read_labels(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        indicators = membership(codes, np.ones(len(y)), len(self.classes_)).T
        self.node_proba_ = self._fit_nodes(X, indicators, sample_weight)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of ``classes_``, as (n_samples, n_classes)."""
        winners = self._winners(X)
        return self.node_proba_[winners]

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each sample."""
        winners = self._winners(X)
        return self.classes_[self.node_proba_.argmax(axis=1)[winners]]


class SOMRegressor(RegressorMixin, _NodePredictor):
    __doc__ = f"""Predict the mean target of the training samples at a sample's winning node.

    {_PARAMETERS}

    Attributes
    ----------
    som_ : map
        The fitted map.
    node_values_ : ndarray of shape (n_nodes,) or (n_nodes, n_targets)
        The prediction at each node.
    """

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the map on ``X``, and average ``y``, of one column or several, at its nodes."""
        self._require_targets(y)
        y = read_values(y)
        values = self._fit_nodes(X, y.reshape(len(y), -1), sample_weight)
        self.node_values_ = values.reshape(-1, *y.shape[1:])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the value at each sample's winning node."""
        winners = self._winners(X)
        return self.node_values_[winners]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
