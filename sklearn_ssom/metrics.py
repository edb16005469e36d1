"""How well a fitted map fits and orders its data. Each function takes any map, or a wrapper."""

import functools
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._input.weights import weighted_mean
from ._parameters import one_of
from ._work import even_chunks
from .som._map import BaseMap
from .som._wrapper import MapWrapper

__all__ = ["quantization_error", "topographic_error", "u_matrix"]


def quantization_error(som: Any, X: Any, *, sample_weight: Any = None) -> float:
    """Mean distance from each sample to its winning node.

    Parameters
    ----------
    som : fitted map, or a fitted estimator built on one
    X : samples of the kind that the map takes
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    error : float
        In the units of the map's ``transform``. It always falls as a map grows, so compare sizes
        by the map's ``score`` instead.
    """
    som = _fitted_map(som)
    return weighted_mean(som._errors(som._read(X)), sample_weight)


def topographic_error(som: Any, X: Any, *, sample_weight: Any = None) -> float:
    """Share of the samples whose two best nodes are not neighbours on the grid.

    Parameters
    ----------
    som : fitted map, or a fitted estimator built on one
    X : samples of the kind that the map takes
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    error : float
        From 0 to 1. Neighbours are those in ``grid_.edges``, so diagonals of a rectangular grid
        are not, and nodes across the seam of a torus are.
    """
    som = _fitted_map(som)
    torn = som._reduce_costs(som._read(X), functools.partial(_is_torn, som.grid_.neighbourhoods()))
    return weighted_mean(torn, sample_weight)


def u_matrix(som: Any, *, kind: str | None = None, per: str = "node") -> np.ndarray:
    """How much neighbouring nodes differ. High values trace the borders between clusters.

    Parameters
    ----------
    som : fitted map, or a fitted estimator built on one
    kind : str or None, default=None
        How nodes are compared; None is the map's default. Vector maps offer "prototypes".
    per : {"node", "edge"}, default="node"
        Give a value for each row of ``grid_.edges``, or each node's mean over its edges.

    Returns
    -------
    distances : ndarray of shape (n_nodes,) or (n_edges,)
    """
    som = _fitted_map(som)
    kind = som._distance_kinds[0] if kind is None else kind
    one_of(*som._distance_kinds).check("kind", kind)
    one_of("node", "edge").check("per", per)
    edges, n_nodes = som.grid_.edges, som.grid_.n_nodes
    distances = np.empty(len(edges))
    for block in even_chunks(len(edges), 2**13):
        distances[block] = som._node_distances(edges[block, 0], edges[block, 1], kind)
    if per == "edge":
        return distances
    degrees = np.bincount(edges.ravel(), minlength=n_nodes)
    return np.bincount(edges.ravel(), np.repeat(distances, 2), n_nodes) / np.maximum(degrees, 1)


def _fitted_map(som: Any) -> BaseMap:
    if not isinstance(som, BaseMap | MapWrapper):
        raise TypeError(
            f"som must be a map or an estimator built on one; got {type(som).__name__}. "
            "From a Pipeline, pass its last step and the data that the other steps produce."
        )
    check_is_fitted(som)
    return som.som_ if isinstance(som, MapWrapper) else som


def _is_torn(neighbourhoods: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Whether a node outside the winner's neighbourhood beats all of its neighbours."""
    rows, winners = np.arange(len(costs)), costs.argmin(axis=1)
    costs[rows, winners] = np.inf
    nearby = np.where(neighbourhoods[winners] >= 0, neighbourhoods[winners], winners[:, None])
    return costs.min(axis=1) < np.take_along_axis(costs, nearby, axis=1).min(axis=1)
