"""The training loops that all maps share. Maps differ only in what a node is."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from ..grid import Grid

# Detail finer than the radius is smoothed away, so nodes this many radii apart are enough.
STRIDE_PER_RADIUS = 4 / 3

# The widest useful radius, as a share of the greatest distance on the grid.
WIDEST_RADIUS = 2 / 9
# Extra passes over a batch that is the whole stream; a smaller batch gets its share of them.
STREAM_PASSES = 8


class Sums(NamedTuple):
    """Additive statistics of samples: a row of ``values`` for each of ``nodes``."""

    nodes: np.ndarray
    values: np.ndarray


class Nodes(Protocol):
    """One kind of node, bound to its training samples."""

    def update(self, smoothed: Sums) -> None:
        """Estimate the given nodes from their smoothed statistics. Only they now compete."""

    def collect(self, is_last: bool) -> Sums:
        """Sum the samples' statistics by winning node. Only the last epoch needs every sample."""


def shrinking_radii(grid: Grid, initial: float | str, final: float, n_steps: int) -> np.ndarray:
    """Radii that fall by a constant ratio to ``final``; "auto" starts at the widest useful one."""
    start = max(final, WIDEST_RADIUS * grid.span if isinstance(initial, str) else initial)
    return np.geomspace(final, start, n_steps)[::-1]


def fit_batch(
    nodes: Nodes, grid: Grid, radii: Iterable[float], n_epochs: int, coarse: bool = True
) -> Sums:
    """Train nodes that hold a first estimate, and return the last epoch's unsmoothed sums.

    With ``coarse``, only a cover of the grid competes while the radius is wide.
    """
    for epoch, radius in enumerate(radii, start=1):
        sums = nodes.collect(is_last=epoch == n_epochs)
        stride = STRIDE_PER_RADIUS * radius if coarse and epoch < n_epochs - 1 else 1.0
        _estimate(nodes, grid, sums, grid.cover(stride), radius)
    return sums


def spread_sums(sums: Sums, grid: Grid) -> np.ndarray:
    """The sums as a table with a row for every node: the running sums that start a stream."""
    table = np.zeros((grid.n_nodes, sums.values.shape[1]))
    table[sums.nodes] = sums.values
    return table


def fit_stream(
    nodes: Nodes, grid: Grid, running: np.ndarray, n_seen: int, n_new: int, final_radius: float
) -> np.ndarray:
    """Train fitted nodes on one more batch, and return the new running sums.

    ``running`` holds a row for each node, summed over ``n_seen`` samples; ``nodes`` is bound to
    ``n_new`` more. The radius narrows as samples arrive, so that it always covers a few of them.
    """
    n_total = n_seen + n_new
    radius = math.sqrt(grid.n_nodes / n_total)
    radius = max(final_radius, min(radius, WIDEST_RADIUS * grid.span))
    kept = running * fading(n_seen, n_new)
    everywhere = np.arange(grid.n_nodes)
    # A batch that is a large share of the stream moves the map enough to change its own winners.
    for _ in range(1 + int(STREAM_PASSES * n_new / n_total)):
        running = kept + spread_sums(nodes.collect(is_last=True), grid)
        _estimate(nodes, grid, Sums(everywhere, running), everywhere, radius)
    return running


def fading(n_seen: int, n_new: int) -> float:
    """The share of its weight that the past keeps when a batch arrives.

    Early samples were assigned by a poor map. Each counts in proportion to its place in the stream,
    however that is cut into batches.
    """
    return n_seen / (n_seen + n_new)


def _estimate(nodes: Nodes, grid: Grid, sums: Sums, targets: np.ndarray, radius: float) -> None:
    nodes.update(Sums(targets, grid.smooth(sums.values, sums.nodes, targets, radius)))
