"""The batch training loop that all maps share. Maps differ only in what a node is."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from ..grid import Grid

# Detail finer than the radius is smoothed away, so nodes this many radii apart are enough.
STRIDE_PER_RADIUS = 4 / 3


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


def fit_batch(nodes: Nodes, grid: Grid, radii: Iterable[float], n_epochs: int) -> Sums:
    """Train nodes that hold a first estimate, and return the last epoch's unsmoothed sums."""
    for epoch, radius in enumerate(radii, start=1):
        sums = nodes.collect(is_last=epoch == n_epochs)
        stride = 1.0 if epoch >= n_epochs - 1 else STRIDE_PER_RADIUS * radius
        targets = grid.cover(stride)
        nodes.update(Sums(targets, grid.smooth(sums.values, sums.nodes, targets, radius)))
    return sums
