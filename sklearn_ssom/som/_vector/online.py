"""The online rule: one sample at a time pulls its winner and the winner's neighbours."""

import math
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..._kernels import simd
from ..._work import even_chunks, progress
from ...grid import Grid
from .._loop import shrinking_radii
from .sketch import Axes
from .tally import Chunk

N_BINS = 1024
STAGES_PER_EPOCH = 10
SMALLEST_PULL = 0.005


def fit_online(
    data: Chunk,
    prototypes: np.ndarray,
    axes: Axes,
    grid: Grid,
    radii: tuple[float | str, float],
    learning_rate: float,
    n_epochs: int,
    rng: np.random.Generator,
    verbose: Any,
) -> np.ndarray:
    """Return trained prototypes. The radius and the rate fall in ten steps per epoch."""
    n_nodes, n_features = prototypes.shape
    points, periods, diameter = grid.geometry()
    # Nearby nodes share a SIMD block, so that a pull touches few blocks. Repeats fill the last.
    n_lanes = 4 * simd.LANES * math.ceil(n_nodes / (4 * simd.LANES))
    order = np.pad(KDTree(points.T, leafsize=4).indices, (0, n_lanes - n_nodes), mode="edge")
    centre, scale = axes.centre, math.sqrt(axes.scatter) or 1.0
    lanes = ((prototypes[order] - centre) / scale).reshape(-1, simd.LANES, n_features)
    blocks = np.ascontiguousarray(lanes.transpose(0, 2, 1), dtype=np.float32)
    points, work = points.take(order, axis=1), np.empty(n_lanes, dtype=np.float32)

    n_stages = n_epochs * STAGES_PER_EPOCH
    rates = np.linspace(learning_rate, 0, n_stages, endpoint=False)
    stages = zip(shrinking_radii(grid, *radii, n_stages), rates, strict=True)
    for _ in progress(range(n_epochs), "epochs", verbose):
        for visits in np.array_split(_visiting_order(data.weights, rng), STAGES_PER_EPOCH):
            radius, rate = next(stages)
            pulls, bins_per_spacing = _pull_table(radius, diameter)
            steps = (rate * pulls).astype(np.float32)
            for part in even_chunks(len(visits), min(2**28 // blocks.size, 2**18 // n_features)):
                rows = ((data.samples[visits[part]].dense() - centre) / scale).astype(np.float32)
                simd.learn_online(
                    rows, blocks, n_nodes, points, periods, steps, bins_per_spacing, work
                )
    trained = np.empty((n_nodes, n_features))
    trained[order[:n_nodes]] = blocks.transpose(0, 2, 1).reshape(n_lanes, -1)[:n_nodes]
    return centre + scale * trained


def _visiting_order(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One epoch's rows, shuffled. Each comes in proportion to its weight; once if all are equal."""
    totals = np.cumsum(weights)
    n_visits = np.count_nonzero(weights)
    marks = (np.arange(n_visits) + rng.random()) * (totals[-1] / n_visits)
    return rng.permutation(np.searchsorted(totals[:-1], marks, side="right"))


def _pull_table(radius: float, sphere_diameter: float) -> tuple[np.ndarray, float]:
    """The neighbourhood function by chord length, and its number of bins per node spacing."""
    depth = -math.log(SMALLEST_PULL)
    if sphere_diameter:
        # exp(-angle / theta^2), with the theta that spreads it as far as a Gaussian of this radius.
        decay = radius / math.sqrt(3)
        reach = min(depth * decay, 1.01 * sphere_diameter)
        sines = np.minimum(np.linspace(0, reach, N_BINS) / sphere_diameter, 1)
        pulls = np.exp(-sphere_diameter * np.arcsin(sines) / decay)
    else:
        reach = radius * math.sqrt(2 * depth)
        pulls = np.exp(-0.5 * (np.linspace(0, reach, N_BINS) / radius) ** 2)
    pulls[(pulls < SMALLEST_PULL) | (np.arange(N_BINS) == N_BINS - 1)] = 0
    return pulls, (N_BINS - 1) / reach
