"""The methods that every map derives from its table of costs."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._work import run_by_block
from ..grid import Grid

# Maps a block of samples to a table of shape (n_samples, n_nodes) in which lower is better.
CostFunction = Callable[[Any], np.ndarray]
BEST_NODE = operator.methodcaller("argmin", axis=1)


class NodeGeometry(NamedTuple):
    """How a map's nodes lie to each other."""

    # By kind, the default first: how much each of some nodes differs from its partner in others.
    distances: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]]
    places: np.ndarray  # a point for each node, by which a path's changes are measured

    @property
    def default_kind(self) -> str:
        return next(iter(self.distances))


class NodeFeatures(NamedTuple):
    """What each node holds, as a row of the values that users know by name."""

    values: np.ndarray
    names: Any  # None for columns that had no names
    # The map's own input columns, frequencies of symbols or n-grams, or traits of series.
    kind: Literal["columns", "frequencies", "traits"]


class BaseMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator, ABC):
    """A grid of nodes, each of which gives every sample a cost."""

    # The ways in which two nodes can be compared. The first is the default.
    _distance_kinds: ClassVar[tuple[str, ...]]

    grid_: Grid
    labels_: np.ndarray
    n_jobs: int | None

    @abstractmethod
    def _read(self, X: Any) -> Any:
        """Check ``X`` against the fitted map, and return samples that can be sliced."""

    @abstractmethod
    def _chunks(self, samples: Any) -> list[slice]:
        """Blocks of samples whose cost tables are small enough to hold."""

    @abstractmethod
    def _cost_function(self) -> CostFunction:
        """The fitted costs, which grow with the square of the distance near a node."""

    @abstractmethod
    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        """How much each of ``nodes`` differs from its partner in ``others``, by ``kind``."""

    @abstractmethod
    def score_samples(self, X: Any) -> np.ndarray:
        """How typical each sample is; higher is more typical."""

    def _node_places(self) -> np.ndarray:
        return self.grid_.unfold()

    def _node_features(self) -> NodeFeatures:
        names = getattr(self, "feature_names_in_", None)
        return NodeFeatures(self.prototypes_, names, "columns")  # type: ignore[attr-defined]

    @property
    def _n_features_out(self) -> int:
        return self.grid_.n_nodes

    def _reduce_costs(self, samples: Any, reduce: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Reduce the cost table block by block, so that it never exists whole."""
        return self._by_block(self._cost_task(reduce), samples)

    def _cost_task(self, reduce: Callable[[np.ndarray], np.ndarray]) -> CostFunction:
        return functools.partial(reduce_block, self._cost_function(), reduce)

    def _by_block(self, task: Callable[[Any], np.ndarray], samples: Any) -> np.ndarray:
        return run_by_block(task, samples, self._chunks(samples), self.n_jobs)

    def _winners(self, samples: Any) -> np.ndarray:
        return self._reduce_costs(samples, BEST_NODE)

    def _errors(self, samples: Any) -> np.ndarray:
        return self._reduce_costs(samples, operator.methodcaller("min", axis=1))

    def predict(self, X: Any) -> np.ndarray:
        """Return the winning node of each sample: ``transform(X).argmin(axis=1)``."""
        check_is_fitted(self)
        return self._winners(self._read(X))

    def fit_predict(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit the map and return the winning node of each sample."""
        return self.fit(X, y, **fit_params).labels_

    def embed(self, X: Any) -> np.ndarray:
        """Return continuous map coordinates for each sample; unit vectors on a sphere.

        A sample stands at its winning node, drawn toward the neighbours that suit it best.
        """
        check_is_fitted(self)
        place = functools.partial(place_on_grid, self.grid_, self.grid_.neighbourhoods())
        return self._reduce_costs(self._read(X), place)

    def winner_distances(self, X: Any) -> np.ndarray:
        """Return how far each sample is from its winning node, as in ``quantization_error``."""
        check_is_fitted(self)
        return self._errors(self._read(X))

    def reduce_costs(self, X: Any, reduce: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return ``reduce`` of the samples' costs at all nodes, without holding the whole table.

        ``reduce`` gets blocks of shape (n_rows, n_nodes), in which a row's winner is the lowest. It
        may overwrite them, and returns a value or a row for each of their rows.
        """
        check_is_fitted(self)
        return self._reduce_costs(self._read(X), reduce)

    def node_geometry(self) -> NodeGeometry:
        """Return how the nodes lie to each other, as ``u_matrix`` and ``change_points`` see it.

        ``distances[kind](nodes, others)`` compares two arrays of nodes pair by pair, and
        ``places`` holds a point for each node.
        """
        check_is_fitted(self)
        distances: dict[str, Any] = {
            kind: functools.partial(self._node_distances, kind=kind)
            for kind in self._distance_kinds
        }
        return NodeGeometry(distances, self._node_places())

    def node_features(self) -> NodeFeatures:
        """Return what figures show of each node.

        ``values`` has a row for each node, and ``names`` names its columns or is None. ``kind`` is
        "columns" (those of the input), "frequencies" (of symbols or n-grams) or "traits".
        """
        check_is_fitted(self)
        return self._node_features()


def reduce_block(
    costs: CostFunction, reduce: Callable[[np.ndarray], np.ndarray], block: Any
) -> np.ndarray:
    return reduce(costs(block))


def place_on_grid(grid: Grid, neighbourhoods: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each sample at its winner, drawn toward the cheapest of that node's neighbours."""
    nodes = neighbourhoods[costs.argmin(axis=1)]
    present = nodes >= 0
    nodes = np.where(present, nodes, nodes[:, :1])
    excess = np.take_along_axis(costs, nodes, axis=1).astype(np.float64)
    excess -= excess[:, :1]
    typical = excess.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1) - 1, 1)[:, None]
    if excess.shape[1] > 3:
        # Neighbours across a cliff must not set the scale; on level ground this bound is idle.
        third = np.partition(np.where(present, excess, np.inf), 3, axis=1)[:, 3:4]
        typical = np.minimum(typical, 2 * third)
    # With quadratic costs on an even lattice, the factor 2 nearly recovers the true offset.
    weights = present * np.exp(-2 * excess / np.maximum(typical, np.finfo(float).tiny))
    return grid.blend(nodes, weights / weights.sum(axis=1, keepdims=True))
