"""Nodes that hold an HMM, and perhaps a frequency prototype, under batch training.

A sample's statistics are its expected counts, then its root frequencies times its length, then its
length, then a one. They are additive, and linear in a node's fit to the sample, so one product
finds all winners.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..._input.sequences import Sequences
from ..._kernels import simd
from ...grid import GeodesicGrid
from ...hmm._tables import normalize
from .._loop import STRIDE_PER_RADIUS, Sums
from .partition import Partition

Counter = Callable[[Sequences], sparse.csr_matrix]

# Length times this, times the squared distance of root frequencies, is on a log-likelihood's scale.
FREQUENCY_WEIGHT = 2.0
# Pseudo-counts that draw each row of a node's HMM toward the model of all the data.
PRIOR_STRENGTH = 1.0
# An epoch before the last reads about this many samples for each competing node, if there are more.
SAMPLES_PER_NODE = 40
# An epoch over fewer symbols than this is over before joblib would have started.
PARALLEL_SYMBOLS = 2**19


def no_frequencies(sequences: Sequences) -> sparse.csr_matrix:
    """The counter of a map without frequency prototypes."""
    return sparse.csr_matrix((len(sequences), 0))


def root_frequencies(sequences: Sequences, count: Counter) -> sparse.csr_matrix:
    """Square roots of each sample's frequencies, scaled to unit length."""
    vectors = count(sequences)
    totals = np.asarray(vectors.sum(axis=1)).ravel()
    shares = vectors.data / np.repeat(totals, np.diff(vectors.indptr))
    vectors.data = np.sqrt(shares, dtype=np.float32)
    return vectors


def pad_columns(matrix: np.ndarray) -> np.ndarray:
    """A float32 copy with the width that the sparse product needs."""
    padded = np.zeros((len(matrix), -(-matrix.shape[1] // 64) * 64), dtype=np.float32)
    padded[:, : matrix.shape[1]] = matrix
    return padded


class Evidence(NamedTuple):
    """The statistics of a chunk's samples, a sparse row each."""

    counts: sparse.csr_matrix
    roots: sparse.csr_matrix
    lengths: np.ndarray

    def sum_by_node(self, winners: np.ndarray, n_nodes: int) -> np.ndarray:
        n_cells = self.counts.shape[1]
        sums = np.zeros((n_nodes, n_cells + self.roots.shape[1] + 2), dtype=np.float32)
        simd.add_rows_by_group(self.counts, winners, sums)
        simd.add_rows_by_group(self.roots, winners, sums[:, n_cells:])
        sums[:, -2] = np.bincount(winners, self.lengths, n_nodes)
        sums[:, -1] = np.bincount(winners, minlength=n_nodes)
        return sums


def gather(tables: np.ndarray, models: np.ndarray, count: Counter, chunk: Sequences) -> Evidence:
    """The statistics of each sample under the model that it names."""
    counts = sparse.csr_matrix(
        simd.sparse_counts(tables, models, chunk), (len(chunk), tables[0].size)
    )
    roots, lengths = root_frequencies(chunk, count), chunk.n_known.astype(np.float32)
    roots.data *= np.repeat(lengths, np.diff(roots.indptr))
    return Evidence(counts, roots, lengths)


def widen_sums(
    sums: np.ndarray,
    n_states: int,
    n_cells: int,
    n_new_symbols: int,
    columns: np.ndarray,
    n_columns: int,
) -> np.ndarray:
    """Make room in the sums for new symbols, and move the n-grams to their new ``columns``."""
    n_new_cells = n_cells + n_states * n_new_symbols
    wider = np.zeros((len(sums), n_new_cells + n_columns + 2))
    wider[:, : n_cells - n_states] = sums[:, : n_cells - n_states]
    wider[:, n_new_cells + columns] = sums[:, n_cells:-2]
    wider[:, -2:] = sums[:, -2:]
    return wider


class Competition:
    """The nodes that compete in one epoch."""

    def __init__(self, tables: np.ndarray, prototypes: np.ndarray, count: Counter) -> None:
        self.tables, self.count = tables, count
        # Counts times log-probabilities is Baum-Welch's lower bound on the log-likelihood.
        self.log_tables = pad_columns(np.log(tables.reshape(len(tables), -1), dtype=np.float32).T)
        self.attractions = pad_columns(2 * FREQUENCY_WEIGHT * prototypes.T)
        self.penalties = pad_columns(FREQUENCY_WEIGHT * (prototypes**2).sum(axis=1)[None])[0]

    def __call__(
        self, chunk: Sequences, winners: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sums and winners of a chunk, given its earlier winners if it has any."""
        if winners is None:
            winners = np.zeros(len(chunk), dtype=np.int64)
            winners = self._winners(gather(self.tables, winners, self.count, chunk))
        evidence = gather(self.tables, winners, self.count, chunk)
        winners = self._winners(evidence)
        return evidence.sum_by_node(winners, len(self.tables)), winners

    def _winners(self, evidence: Evidence) -> np.ndarray:
        fits = np.outer(-evidence.lengths, self.penalties)
        simd.add_sparse_product(evidence.counts, self.log_tables, fits)
        simd.add_sparse_product(evidence.roots, self.attractions, fits)
        return fits[:, : len(self.tables)].argmax(axis=1)


class HMMNodes:
    """Implements ``Nodes``. All nodes descend from ``overall``, so their states correspond."""

    tables: np.ndarray
    prototypes: np.ndarray
    active: np.ndarray

    def __init__(
        self,
        partition: Partition,
        grid: GeodesicGrid,
        overall: np.ndarray,
        count: Counter,
        final_state: bool,
    ) -> None:
        self.partition, self.grid, self.overall, self.count = partition, grid, overall, count
        self.final_state = final_state
        self.winners: dict[int, np.ndarray] = {}  # by chunk, from the previous epoch

    def _n_chunks_for(self, n_nodes: int) -> int:
        """Each chunk is a random part of the data, so an epoch may read just the first few."""
        totals = np.cumsum([len(rows) for rows in self.partition.rows])
        return min(len(totals), int(np.searchsorted(totals, SAMPLES_PER_NODE * n_nodes)) + 1)

    def _map(self, task: Callable[..., Any], values: list[Any]) -> Iterator[Any]:
        is_small = self.partition.costs[: len(values)].sum() < PARALLEL_SYMBOLS
        return self.partition.chunks.map(task, values, is_small=is_small)

    def start(self, count: Counter, radius: float, rng: np.random.Generator) -> None:
        """Spread samples over the sphere by the main directions of their n-gram frequencies."""
        nodes = self.grid.cover(STRIDE_PER_RADIUS * radius)
        n_chunks = self._n_chunks_for(len(nodes))
        parts = list(self._map(root_frequencies, [count] * n_chunks))
        roots = sparse.vstack(parts, format="csr")
        nearest = (_whitened_components(roots, rng) @ self.grid.coordinates[nodes].T).argmax(axis=1)
        winners = np.split(nearest, np.cumsum([part.shape[0] for part in parts])[:-1])
        task = functools.partial(_first_sums, self.overall, self.count, len(nodes))
        sums: Any = sum(self._map(task, winners))
        self.winners = dict(enumerate(nodes[part] for part in winners))
        self.update(Sums(nodes, self.grid.smooth(sums, nodes, nodes, radius)))

    def resume(self, tables: np.ndarray, prototypes: np.ndarray, active: np.ndarray) -> None:
        """Start from nodes that are already trained."""
        self.tables, self.prototypes, self.active = tables, prototypes, active

    def update(self, smoothed: Sums) -> None:
        self.active, values = smoothed
        # A node far from all samples resembles the nearest ones, not the prior.
        values = values / np.minimum(values[:, -1:], 1)
        n_cells = self.overall.size
        counts = (
            values[:, :n_cells].reshape(-1, *self.overall.shape) + PRIOR_STRENGTH * self.overall
        )
        self.tables = normalize(counts, self.final_state)
        self.prototypes = values[:, n_cells:-2] / values[:, -2:-1]

    def collect(self, is_last: bool) -> Sums:
        n_chunks = len(self.partition.rows) if is_last else self._n_chunks_for(len(self.active))
        nearest_active = KDTree(self.grid.coordinates[self.active]).query(self.grid.coordinates)[1]
        earlier = [
            nearest_active[self.winners[index]] if index in self.winners else None
            for index in range(n_chunks)
        ]
        competition = Competition(self.tables, self.prototypes, self.count)
        total: Any = 0
        for index, (sums, winners) in enumerate(self._map(competition, earlier)):
            total += sums
            self.winners[index] = self.active[winners]
        return Sums(self.active, total)


def _first_sums(
    overall: np.ndarray, count: Counter, n_nodes: int, chunk: Sequences, winners: np.ndarray
) -> np.ndarray:
    return gather(overall[None], 0 * winners, count, chunk).sum_by_node(winners, n_nodes)


def _whitened_components(vectors: sparse.csr_matrix, rng: np.random.Generator) -> np.ndarray:
    """The rows' scores on three principal components of equal variance, by subspace iteration."""
    scores = rng.standard_normal((vectors.shape[0], 8))
    for _ in range(10):
        scores = vectors @ (vectors.T @ (scores - scores.mean(axis=0)))
        scores = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)[0]
    return np.pad(scores[:, :3], [(0, 0), (0, max(0, 3 - scores.shape[1]))])
