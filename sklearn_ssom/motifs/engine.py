"""Inference on a sparse graph, for every model in this package.

Node 0 is the boundary between strings: it alone emits the separator, which is the last code. The
edges out of it start a string and the edges into it end one.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._input.layout import expand_ranges, starts_of
from .._kernels import simd

# AVX-512 was hardly faster than AVX2 here.
if TYPE_CHECKING or simd.__name__.endswith("baseline"):
    from .._kernels import hierarchy as kernels
else:
    from .._kernels import hierarchy_avx2 as kernels

BLOCK_BYTES = 2**22


class StateGraph(NamedTuple):
    """Emitting nodes, then silent ones in topological order, with edges grouped by target."""

    offsets: np.ndarray  # (n_nodes + 1,) into the edges
    sources: np.ndarray
    depths: np.ndarray  # per edge: the depth of the submodel that owns it
    order: np.ndarray  # per edge: its place in the lists that the graph was made from
    columns: np.ndarray  # per emitting node: its column of emissions
    weights: np.ndarray = np.empty(0)
    emissions: np.ndarray = np.empty((0, 0))  # (n_codes, n_columns)

    @classmethod
    def of_edges(
        cls, sources: np.ndarray, targets: np.ndarray, depths: np.ndarray, columns: np.ndarray
    ) -> "StateGraph":
        order = np.argsort(targets, kind="stable")
        offsets = starts_of(np.bincount(targets, minlength=max(sources.max() + 1, len(columns))))
        parts = offsets, sources[order], depths[order], order, columns
        return cls(*(part.astype(np.int32) for part in parts))

    def with_parameters(self, weights: np.ndarray, emissions: np.ndarray) -> "StateGraph":
        """``emissions`` has a row for each code but the separator, and no column 0."""
        table = np.zeros((len(emissions) + 1, emissions.shape[1] + 1))
        table[:-1, 1:], table[-1, 0] = emissions, 1
        return self._replace(weights=weights[self.order], emissions=table)


class Tracks:
    """Strings dealt into parallel streams, each string followed by a separator."""

    def __init__(self, codes: np.ndarray, lengths: np.ndarray, separator: int) -> None:
        order = np.argsort(-lengths, kind="stable")
        spans = lengths[order] + 1
        # More streams than this would mostly idle while the longest string runs.
        width = min(kernels.WIDE_LANES, math.ceil(spans.sum() / spans[0]))
        grid = np.zeros((-(-len(spans) // width), width), dtype=np.int64)
        # Dealt back and forth, so that no stream gets the longest string of every row.
        seats = np.arange(grid.size).reshape(grid.shape)
        seats[1::2] = seats[1::2, ::-1]
        seats = seats.ravel()[: len(spans)]
        grid.flat[seats] = spans
        stops = grid.cumsum(axis=0)
        n_steps = int(stops[-1].max())
        firsts = np.empty_like(order)
        firsts[order] = (stops - grid + n_steps * np.arange(width)).flat[seats]

        def interleaved(places: np.ndarray) -> np.ndarray:
            lanes, steps = np.divmod(places, n_steps)
            return steps * width + lanes

        self.cells = interleaved(expand_ranges(firsts, lengths))
        self.codes = np.full((n_steps, width), separator, dtype=np.int32)
        self.codes.ravel()[self.cells] = codes
        self.owners = np.full((n_steps, width), -1, dtype=np.int32)
        self.owners.ravel()[self.cells] = np.repeat(np.arange(len(lengths)), lengths)
        self.owners.ravel()[interleaved(firsts + lengths)] = np.arange(len(lengths))
        self.n_strings = len(lengths)


class Flows(NamedTuple):
    log_likelihoods: np.ndarray  # per string
    edges: np.ndarray
    emissions: np.ndarray  # shaped as given to StateGraph.with_parameters
    occupancy: np.ndarray | None  # (n_strings, n_emitting), without the boundary


class Path(NamedTuple):
    log_probabilities: np.ndarray  # per string
    states: np.ndarray  # per symbol: the emitting node, not counting the boundary
    tops: np.ndarray  # per symbol: the depth of the highest submodel that moved to reach it


class _Pass:
    """A forward pass that keeps one row for each block, so that memory grows as sqrt(length)."""

    def __init__(self, graph: StateGraph, tracks: Tracks, best: bool, revisit: bool = True) -> None:
        n_steps, width = tracks.codes.shape
        n_nodes = len(graph.offsets) - 1
        n_lanes = kernels.NARROW_LANES if width <= kernels.NARROW_LANES else kernels.WIDE_LANES
        size = max(BLOCK_BYTES // (8 * n_nodes * n_lanes), math.isqrt(n_steps) * revisit, 1)
        self.rows = kernels.aligned(min(size, n_steps) + 1, n_nodes, n_lanes)
        scales = np.ones((n_steps + 1, width))
        self.trellis, self.best = kernels.Trellis(graph, tracks.codes, self.rows, scales), best
        self.blocks = []
        row = np.zeros((n_nodes, n_lanes))
        row[0] = 1
        for first in range(0, n_steps, size):
            stop = min(first + size, n_steps)
            self.rows[0] = row
            self.trellis.forward(first, stop, best)
            if revisit:
                self.blocks.append((first, stop, row))
            row = self.rows[stop - first].copy()
        with np.errstate(divide="ignore"):
            logs = np.log(scales[1:]).ravel()
        self.totals = np.bincount(tracks.owners.ravel() + 1, logs, tracks.n_strings + 1)[1:]

    def blocks_backwards(self) -> Iterator[tuple[int, int]]:
        yield self.blocks[-1][:2]
        for first, stop, row in self.blocks[-2::-1]:
            self.rows[0] = row
            self.trellis.forward(first, stop, self.best)
            yield first, stop


def log_likelihoods(graph: StateGraph, tracks: Tracks) -> np.ndarray:
    return _Pass(graph, tracks, best=False, revisit=False).totals


def expected_counts(graph: StateGraph, tracks: Tracks, occupancy: bool = False) -> Flows:
    """Forward-backward. The counts mean nothing if a string is impossible."""
    run = _Pass(graph, tracks, best=False)
    flows = kernels.aligned(len(graph.sources), kernels.NARROW_LANES)
    flows.fill(0)
    emissions = np.zeros_like(graph.emissions)
    visits = np.zeros((tracks.n_strings, len(graph.columns))) if occupancy else None
    for first, stop in run.blocks_backwards():
        run.trellis.backward(first, stop, flows, emissions, tracks.owners, visits)
    edges = np.empty(len(flows))
    edges[graph.order] = flows.sum(axis=1) * graph.weights
    return Flows(run.totals, edges, emissions[:-1, 1:], None if visits is None else visits[:, 1:])


def trace(graph: StateGraph, tracks: Tracks, rng: np.random.Generator | None = None) -> Path:
    """The Viterbi path or, given ``rng``, a path drawn from the posterior."""
    run = _Pass(graph, tracks, best=rng is None)
    n_steps, width = tracks.codes.shape
    nodes, tops = np.zeros((2, n_steps + 1, width), dtype=np.int32)
    draws = None if rng is None else rng.random((n_steps, width))
    for first, stop in run.blocks_backwards():
        run.trellis.trace(first, stop, graph.depths, draws, nodes, tops)
    return Path(run.totals, nodes[1:].ravel()[tracks.cells] - 1, tops.ravel()[tracks.cells])
