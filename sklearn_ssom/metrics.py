"""How well a fitted map fits and orders its data. Each function takes any map, or a wrapper."""

import functools
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from ._input.weights import weighted_mean
from ._parameters import AUTO, POSITIVE, integer, one_of
from ._work import even_chunks
from .cluster.rows import centres_of
from .som._map import BaseMap
from .som._wrapper import MapWrapper

__all__ = [
    "change_points",
    "mean_step",
    "path_steps",
    "quantization_error",
    "topographic_error",
    "u_matrix",
]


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
    return weighted_mean(_fitted_map(som).winner_distances(X), sample_weight)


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
    torn = som.reduce_costs(X, functools.partial(_is_torn, som.grid_.neighbourhoods()))
    return weighted_mean(torn, sample_weight)


def u_matrix(som: Any, *, kind: str | None = None, per: str = "node") -> np.ndarray:
    """How much neighbouring nodes differ. High values trace the borders between clusters.

    Parameters
    ----------
    som : fitted map, or a fitted estimator built on one
    kind : str or None, default=None
        How nodes are compared; None is the map's default. Vector maps offer "prototypes".
        Sequence maps offer "parameters" (Euclidean, between the HMMs) and "likelihood" (root mean
        square log-likelihood ratio per symbol); the frequency map's default is "frequency".
    per : {"node", "edge"}, default="node"
        Give a value for each row of ``grid_.edges``, or each node's mean over its edges.

    Returns
    -------
    distances : ndarray of shape (n_nodes,) or (n_edges,)
    """
    som = _fitted_map(som)
    geometry = som.node_geometry()
    kind = geometry.default_kind if kind is None else kind
    one_of(*geometry.distances).check("kind", kind)
    one_of("node", "edge").check("per", per)
    edges = som.grid_.edges
    distances = np.empty(len(edges))
    for block in even_chunks(len(edges), 2**13):
        distances[block] = geometry.distances[kind](edges[block, 0], edges[block, 1])
    return distances if per == "edge" else som.grid_.node_means(distances)


def path_steps(som: Any, X: Any) -> np.ndarray:
    """Distance along the map between the winners of consecutive samples, which are in time order.

    Returns
    -------
    steps : ndarray of shape (n_samples - 1,)
        In radians on a sphere, where unrelated samples average pi / 2; in node spacings on a plane.
    """
    som = _fitted_map(som)
    winners, grid = som.predict(X), som.grid_
    parts = [
        np.diagonal(grid.distances(winners[:-1][block], winners[1:][block]))
        for block in even_chunks(len(winners) - 1, 64)
    ]
    steps = np.concatenate([np.empty(0), *parts]) * getattr(grid, "spacing", 1.0)
    return np.where(winners[:-1] == winners[1:], 0.0, steps)


def mean_step(som: Any, X: Any) -> float:
    """Mean of :func:`path_steps`. The lower it is, the more smoothly the map follows time."""
    steps = path_steps(som, X)
    if not len(steps):
        raise ValueError("X has one sample, and a step needs two.")
    return float(steps.mean())


def change_points(
    som: Any, X: Any, *, window: int | str = "auto", threshold: float = 12.0
) -> np.ndarray:
    """Positions at which time-ordered samples move to another part of the map, or cluster.

    Parameters
    ----------
    som : fitted map, or a fitted estimator built on one
    X : samples in time order
    window : int or "auto", default="auto"
        Samples compared on each side. Changes are at least this far from each other and the ends.
        "auto" is an eighth of the samples, from 3 to 10.
    threshold : float, default=12
        Least squared shift between the two sides' mean positions, over what their scatter would
        give by chance. Samples that overlap in time need a higher one.

    Returns
    -------
    positions : ndarray of int
        The first sample after each change.
    """
    from scipy.signal import find_peaks  # slow to import

    (integer(2) | AUTO).check("window", window)
    POSITIVE.check("threshold", threshold)
    model, som = som, _fitted_map(som)
    places, edges = som.node_geometry().places.astype(float), som.grid_.edges
    paths = [places[som.predict(X)]]
    window = int(np.clip(len(paths[0]) // 8, 3, 10)) if isinstance(window, str) else window
    if 2 * window > len(paths[0]):
        return np.empty(0, dtype=np.intp)
    if isinstance(model, ClusterMixin):  # few samples fill the map, and scatter widely in a cluster
        labels = np.unique(model.predict(X), return_inverse=True)[1]
        paths.append(centres_of(paths[0], np.ones(len(labels)), labels)[0][labels])
    # A path that rests on one node is still only known to within a cell.
    cell = ((places[edges[:, 0]] - places[edges[:, 1]]) ** 2).sum(axis=1).mean() / 4
    shifts = np.max([_shifts(points, window, cell) for points in paths], axis=0)
    return find_peaks(np.pad(shifts, 1), height=threshold, distance=window)[0] - 1 + window


def _shifts(points: np.ndarray, window: int, least_scatter: float) -> np.ndarray:
    """The squared shift between the means of adjacent windows, over what chance would give."""
    moments = np.column_stack([points, (points**2).sum(axis=1)])
    sums = np.cumsum(np.pad(moments, [(1, 0), (0, 0)]), axis=0)
    means = (sums[window:] - sums[:-window]) / window
    scatter = (means[:, -1] - (means[:, :-1] ** 2).sum(axis=1)) * window / (window - 1)
    shifts = ((means[window:, :-1] - means[:-window, :-1]) ** 2).sum(axis=1)
    usual = max(np.median(scatter), least_scatter)
    return window * shifts / np.maximum(scatter[window:] + scatter[:-window], 2 * usual)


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
