"""The training loops that all maps share. Maps differ only in what a node is."""

import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..grid import Grid

# Detail finer than the radius is smoothed away, so nodes this many radii apart are enough.
STRIDE_PER_RADIUS = 4 / 3

# The widest useful radius, as a share of the greatest distance on the grid.
WIDEST_RADIUS = 2 / 9
# Extra passes over a batch that is the whole stream; a smaller batch gets its share of them.
STREAM_PASSES = 8


class Sums(NamedTuple):
    """Additive statistics of samples: a table, or a dict of them, with a row for each node."""

    nodes: np.ndarray
    values: Any


def _each(change: Callable[..., np.ndarray], values: Any, *others: Any) -> Any:
    if isinstance(values, dict):
        return {name: change(values[name], *(other[name] for other in others)) for name in values}
    return change(values, *others)


def add_up(parts: Iterable[Any]) -> Any:
    """The sum of statistics, which takes the place of the first."""
    return functools.reduce(functools.partial(_each, operator.iadd), parts)


def smoothed(sums: Sums, grid: Grid, targets: np.ndarray, radius: float) -> Sums:
    return Sums(targets, _each(lambda v: grid.smooth(v, sums.nodes, targets, radius), sums.values))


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
        nodes.update(smoothed(sums, grid, grid.cover(stride), radius))
    return sums


def spread_sums(sums: Sums, grid: Grid) -> Any:
    """The sums as a table with a row for every node: the running sums that start a stream."""

    def spread(values: np.ndarray) -> np.ndarray:
        table = np.zeros((grid.n_nodes, values.shape[1]))
        table[sums.nodes] = values
        return table

    return _each(spread, sums.values)


def fit_stream(
    nodes: Nodes, grid: Grid, running: Any, n_seen: int, n_new: int, final_radius: float
) -> Any:
    """Train fitted nodes on one more batch, and return the new running sums.

    ``running`` holds a row for each node, summed over ``n_seen`` samples; ``nodes`` is bound to
    ``n_new`` more. The radius narrows as samples arrive, so that it always covers a few of them.
    """
    n_total = n_seen + n_new
    radius = math.sqrt(grid.n_nodes / n_total)
    radius = max(final_radius, min(radius, WIDEST_RADIUS * grid.span))
    kept = _each(lambda values: values * fading(n_seen, n_new), running)
    everywhere = np.arange(grid.n_nodes)
    # A batch that is a large share of the stream moves the map enough to change its own winners.
    for _ in range(1 + int(STREAM_PASSES * n_new / n_total)):
        running = add_up([spread_sums(nodes.collect(is_last=True), grid), kept])
        nodes.update(smoothed(Sums(everywhere, running), grid, everywhere, radius))
    return running


def fading(n_seen: int, n_new: int) -> float:
    """The share of its weight that the past keeps when a batch arrives.

    Early samples were assigned by a poor map. Each counts in proportion to its place in the stream,
    however that is cut into batches.
    """
    return n_seen / (n_seen + n_new)
