"""Laying described samples out on a sphere, and grouping its nodes."""

import numpy as np

from ..som._vector.maps import SphericalSOM
from .grouping import Grouping, Linked
from .links import clearness, link_neighbours
from .splitting import ByVariance
from .views import Rows

SAMPLES_PER_NODE, NODE_COUNTS, NODES_PER_CLUSTER = 3, (42, 642), 4
# In node spacings: narrow enough that a node seldom holds two groups.
RADIUS = 0.45
# A map that only shows the groups can be smoother.
SMOOTH_RADIUS = 0.8


def count_nodes(rows: Rows, n_clusters: int) -> int:
    """Compact groups have no gaps between them, so their borders need a finer map."""
    wanted = len(rows.placed) // (1 if rows.is_continuum else SAMPLES_PER_NODE)
    return int(max(np.clip(wanted, *NODE_COUNTS), NODES_PER_CLUSTER * n_clusters))


def lay_out(
    rows: np.ndarray, weights: np.ndarray, n_nodes: int, radius: float = RADIUS
) -> SphericalSOM:
    som = SphericalSOM(n_nodes, radius=radius, random_state=0)
    return som.set_output(transform="default").fit(rows, sample_weight=pull(weights))


def pull(weights: np.ndarray) -> np.ndarray:
    """At its full weight, each heavy sample would be a group of its own."""
    return np.clip(np.sqrt(weights / np.median(weights)), 0.5, 2)


def group(
    rows: Rows,
    weights: np.ndarray,
    som: SphericalSOM,
    n_levels: tuple[int, int],
    by_weight: bool = True,
) -> Grouping:
    links = link_neighbours(rows.unbiased, pull(weights))
    weights = weights if by_weight else pull(weights)
    linked = Linked(links, som.labels_, weights, som.prototypes_, clearness(rows.unscaled))
    return Grouping.learn(linked, n_levels, ByVariance if rows.is_continuum else None)
