"""Vector nodes for the shared training loops, their first estimate and their shortcuts."""

import functools
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from ..._input.vectors import Vectors
from ..._work import Resident
from ...grid import Grid
from .._loop import Sums
from .codebook import Codebook
from .sketch import (
    MAX_EXACT_WIDTH,
    Axes,
    draw_sample,
    importance,
    mean_of,
    pick_rows,
    principal_axes,
)
from .tally import Chunk, make_chunks, means_of, tally

ROWS_FOR_AXES = 1000
ROWS_PER_NODE = 12
MIN_DRAFT_ROWS = 4000
# Shares of the variance that the leading axes must hold to stand in for the features during the
# early epochs, and during all but the last.
USABLE_SHARE, FAITHFUL_SHARE = 0.5, 0.95


class VectorNodes:
    """Prototypes, bound to the rows that train them."""

    def __init__(
        self, chunks: Resident, prototypes: np.ndarray, centre: np.ndarray, gaps: bool
    ) -> None:
        self.chunks, self.prototypes, self.centre, self.gaps = chunks, prototypes, centre, gaps
        self.unit = chunks.chunks[0].samples.unit
        self.active = np.arange(len(prototypes))

    def update(self, smoothed: Sums) -> None:
        self.active, self.prototypes = smoothed.nodes, means_of(smoothed.values, self.centre)
        if self.unit:
            self.prototypes = normalize(self.prototypes)

    def collect(self, is_last: bool) -> Sums:
        return self.sums_for(Codebook(self.prototypes, self.centre), self.active)

    def sums_for(self, codebook: Codebook, nodes: np.ndarray, axes: Axes | None = None) -> Sums:
        """Sum the rows by winner, among prototypes that may be held along principal axes."""
        search = functools.partial(_find_winners, codebook, axes)
        return Sums(nodes, tally(search, len(nodes), self.chunks, self.gaps).sums)


class DraftedNodes:
    """Trains on a draft of the data, with fewer rows or columns, until epoch ``handover``."""

    def __init__(
        self, draft: VectorNodes, full: VectorNodes, axes: Axes | None, handover: int
    ) -> None:
        self.current, self.full, self.axes, self.epochs_left = draft, full, axes, handover

    def update(self, smoothed: Sums) -> None:
        self.current.update(smoothed)

    def collect(self, is_last: bool) -> Sums:
        self.epochs_left -= 1
        if self.epochs_left != 0:
            return self.current.collect(is_last)
        draft, self.current = self.current, self.full
        codebook = Codebook(draft.prototypes, draft.centre)
        return self.full.sums_for(codebook, draft.active, self.axes)


def _find_winners(
    codebook: Codebook, axes: Axes | None, samples: Vectors
) -> tuple[np.ndarray, None]:
    return codebook.winners(samples if axes is None else axes.project(samples)), None


class Survey:
    """A first look at the data, from which come the map's start and its shortcuts."""

    def __init__(
        self, data: Chunk, n_nodes: int, rng: np.random.Generator, n_jobs: int | None
    ) -> None:
        self.data, self.rng, self.n_jobs = data, rng, n_jobs
        self.chunks = make_chunks(data, n_nodes, n_jobs)
        self.gaps = data.samples.has_gaps()
        self.centre = mean_of(data, self.gaps)
        size = max(ROWS_FOR_AXES, 2**16 // data.samples.n_features)
        if len(data.samples) > 2 * min(size, MIN_DRAFT_ROWS):
            self.chances = importance(data, self.centre, rng, self.chunks)
        self.axes = principal_axes(self._sample(size), self.centre, rng)

    def start(self, init: Any, grid: Grid) -> VectorNodes:
        """Nodes at random rows, at given vectors, or laid out along the leading axes."""
        if not isinstance(init, str):
            prototypes = init
        elif init == "random":
            prototypes = pick_rows(self.data, grid.n_nodes, self.centre, self.rng)
        else:
            layout = grid.unfold()[:, : len(self.axes.variances)]
            layout = (layout - layout.mean(axis=0)) / np.maximum(layout.std(axis=0), 1e-6)
            spans = (self.axes.directions * np.sqrt(self.axes.variances))[:, : layout.shape[1]]
            prototypes = self.centre + layout @ spans.T
        if self.data.samples.unit:
            prototypes = normalize(prototypes)
        return VectorNodes(self.chunks, prototypes, self.centre, self.gaps)

    def with_shortcuts(self, full: VectorNodes, n_epochs: int) -> VectorNodes | DraftedNodes:
        """The same nodes, training on a draft in the early epochs if the data is large."""
        samples, axes = self.data.samples, self.axes
        draft = self._sample(max(MIN_DRAFT_ROWS, ROWS_PER_NODE * len(full.prototypes)))
        share = axes.variances.sum() / axes.scatter if axes.scatter else 0
        project = samples.n_features > MAX_EXACT_WIDTH and share >= USABLE_SHARE
        project &= not (samples.is_sparse or samples.unit or self.gaps)
        faithful = draft is self.data and share >= FAITHFUL_SHARE
        handover = n_epochs - (
            0 if faithful else 1 if not project or share >= FAITHFUL_SHARE else 2
        )
        if handover < 2 or (draft is self.data and not project):
            return full
        prototypes, centre = full.prototypes, self.centre
        if project:
            draft = Chunk(axes.project(draft.samples), draft.weights)
            prototypes, centre = axes.project(Vectors(prototypes)).array, 0 * axes.variances
        chunks = make_chunks(draft, len(prototypes), self.n_jobs)
        nodes = VectorNodes(chunks, prototypes, centre, self.gaps)
        return DraftedNodes(nodes, full, axes if project else None, handover)

    def _sample(self, size: int) -> Chunk:
        if len(self.data.samples) <= 2 * size:
            return self.data
        return draw_sample(self.data, self.chances, size, self.rng)
