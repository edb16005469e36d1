"""Nodes that hold an HMM, and perhaps a frequency prototype, under batch training.

A sample's statistics are additive, and linear in a node's fit to the sample, so one product finds
all winners. Summed by node, they are a dict of "counts" (Baum-Welch's), "roots" (root frequencies
times length), "lengths" and "weights".
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..._input.layout import Samples
from ..._kernels import simd
from ..._sparse import membership, pad_columns
from ...grid import GeodesicGrid
from ...hmm import _engine
from ...hmm._chain import split
from ...hmm._model import Model
from ...hmm._training import Trainer
from .._loop import STRIDE_PER_RADIUS, Sums, add_up, smoothed
from .partition import Partition

Statistics = dict[str, np.ndarray]

# Length times this, times the squared distance of root frequencies, is on a log-likelihood's scale.
FREQUENCY_WEIGHT = 2.0
# An epoch before the last reads about this many samples for each competing node, if there are more.
SAMPLES_PER_NODE = 40
# An epoch over fewer symbols than this is over before joblib would have started.
PARALLEL_SYMBOLS = 2**19


class Counter(Protocol):
    """Gives each sample's frequencies, of n-grams or of numeric words."""

    @property
    def n_features(self) -> int: ...

    def __call__(self, samples: Any, /) -> sparse.csr_matrix: ...


class NoFrequencies:
    """The counter of a map without frequency prototypes."""

    n_features = 0

    def __call__(self, samples: Samples) -> sparse.csr_matrix:
        return sparse.csr_matrix((len(samples), 0))


def root_frequencies(samples: Samples, count: Counter) -> sparse.csr_matrix:
    """Square roots of each sample's frequencies, scaled to unit length."""
    vectors = count(samples)
    totals = np.asarray(vectors.sum(axis=1)).ravel()
    shares = vectors.data / np.repeat(totals, np.diff(vectors.indptr))
    vectors.data = np.sqrt(shares, dtype=np.float32)
    return vectors


def one_step_of(model: Model, samples: Samples, trainer: Trainer) -> np.ndarray:
    """The counts of one step in each state: the prior that draws nodes toward the whole data."""
    counts = _engine.expected_counts(model, model.family.read(samples))[0] + trainer.prior
    start, transitions, _, emissions = split(counts)
    emissions /= start + transitions.sum(axis=0)
    counts[: len(model.chain)] = model.chain
    return counts


class SampleStatistics(NamedTuple):
    """The statistics of a chunk's samples, a row each. Counts of symbols are sparse."""

    counts: Any
    roots: sparse.csr_matrix
    lengths: np.ndarray
    weights: np.ndarray

    def sum_by_node(self, winners: np.ndarray, n_nodes: int) -> Statistics:
        return {
            "counts": _sum_rows(self.counts, self.weights, winners, n_nodes),
            "roots": _sum_rows(self.roots, self.weights, winners, n_nodes),
            "lengths": np.bincount(winners, self.weights * self.lengths, n_nodes)[:, None],
            "weights": np.bincount(winners, self.weights, n_nodes)[:, None],
        }


def _sum_rows(rows: Any, weights: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    if not sparse.issparse(rows):
        return membership(groups, weights, n_groups) @ rows
    sums = np.zeros((n_groups, rows.shape[1]), dtype=np.float32)
    simd.add_rows_by_group(rows, weights, groups, sums)
    return sums


def gather(models: Model, chosen: np.ndarray, count: Counter, chunk: Samples) -> SampleStatistics:
    """The statistics of each sample under the model that it names."""
    roots, lengths = root_frequencies(chunk, count), chunk.n_known.astype(np.float32)
    roots.data *= np.repeat(lengths, np.diff(roots.indptr))
    return SampleStatistics(
        _engine.sample_counts(models, chosen, chunk), roots, lengths, chunk.weights
    )


class Competition:
    """The nodes that compete in one epoch."""

    def __init__(self, models: Model, prototypes: np.ndarray, count: Counter) -> None:
        self.models, self.count = models, count
        # Counts times these is Baum-Welch's lower bound on the log-likelihood.
        emitted = models.family.coefficients(models.emissions)
        logs = np.concatenate([np.log(models.chain, dtype=emitted.dtype), emitted], axis=1)
        self.coefficients = pad_columns(logs.reshape(len(models), -1).T)
        prototypes = prototypes.astype(np.float32, copy=False)
        self.attractions = pad_columns(2 * FREQUENCY_WEIGHT * prototypes.T)
        self.penalties = pad_columns(FREQUENCY_WEIGHT * (prototypes**2).sum(axis=1)[None])[0]

    def __call__(self, chunk: Samples, winners: np.ndarray | None) -> tuple[Statistics, np.ndarray]:
        """The sums and winners of a chunk, given its earlier winners if it has any."""
        if winners is None:
            winners = np.zeros(len(chunk), dtype=np.int64)
            winners = self._winners(gather(self.models, winners, self.count, chunk))
        statistics = gather(self.models, winners, self.count, chunk)
        winners = self._winners(statistics)
        return statistics.sum_by_node(winners, len(self.models)), winners

    def _winners(self, statistics: SampleStatistics) -> np.ndarray:
        fits = np.outer(-statistics.lengths, self.penalties)
        simd.add_sparse_product(statistics.roots, self.attractions, fits)
        if sparse.issparse(statistics.counts):
            simd.add_sparse_product(statistics.counts, self.coefficients, fits)
        else:
            fits = fits + statistics.counts @ self.coefficients
        return fits[:, : len(self.models)].argmax(axis=1)


def estimate_nodes(sums: Statistics, prior: Model) -> Model:
    """The nodes' models, from smoothed sums. The table of ``prior`` holds pseudo-counts."""
    # A node far from all samples resembles the nearest ones, not the prior.
    counts = sums["counts"] / np.minimum(sums["weights"], 1)
    counts = counts.reshape(-1, *prior.table.shape)
    counts += prior.table
    return Model.estimated(counts, prior.family, prior.final_state)


class HMMNodes:
    """Implements ``Nodes``. All nodes descend from one model, so their states correspond."""

    models: Model
    prototypes: np.ndarray
    active: np.ndarray

    def __init__(
        self, partition: Partition, grid: GeodesicGrid, prior: Model, count: Counter
    ) -> None:
        self.partition, self.grid, self.prior, self.count = partition, grid, prior, count
        self.winners: dict[int, np.ndarray] = {}  # by chunk, from the previous epoch

    def _n_chunks_for(self, n_nodes: int) -> int:
        """Each chunk is a random part of the data, so an epoch may read just the first few."""
        totals = np.cumsum([len(rows) for rows in self.partition.rows])
        return min(len(totals), int(np.searchsorted(totals, SAMPLES_PER_NODE * n_nodes)) + 1)

    def _map(self, task: Callable[..., Any], values: list[Any]) -> Iterator[Any]:
        is_small = self.partition.costs[: len(values)].sum() < PARALLEL_SYMBOLS
        return self.partition.chunks.map(task, values, is_small=is_small)

    def start(
        self, overall: Model, count: Counter, radius: float, rng: np.random.Generator
    ) -> None:
        """Spread samples over the sphere by the main directions of their frequencies."""
        nodes = self.grid.cover(STRIDE_PER_RADIUS * radius)
        n_chunks = self._n_chunks_for(len(nodes))
        parts = list(self._map(root_frequencies, [count] * n_chunks))
        roots = sparse.vstack(parts, format="csr")
        nearest = (_whitened_components(roots, rng) @ self.grid.coordinates[nodes].T).argmax(axis=1)
        winners = np.split(nearest, np.cumsum([part.shape[0] for part in parts])[:-1])
        task = functools.partial(_first_sums, overall[None], self.count, len(nodes))
        sums = Sums(nodes, add_up(self._map(task, winners)))
        self.winners = dict(enumerate(nodes[part] for part in winners))
        self.update(smoothed(sums, self.grid, nodes, radius))

    def resume(self, models: Model, prototypes: np.ndarray) -> None:
        """Start from nodes that are already trained."""
        self.models, self.prototypes, self.active = models, prototypes, np.arange(len(models))

    def update(self, smoothed: Sums) -> None:
        self.active, sums = smoothed
        self.models = estimate_nodes(sums, self.prior)
        self.prototypes = sums["roots"] / sums["lengths"]

    def collect(self, is_last: bool) -> Sums:
        n_chunks = len(self.partition.rows) if is_last else self._n_chunks_for(len(self.active))
        nearest_active = KDTree(self.grid.coordinates[self.active]).query(self.grid.coordinates)[1]
        earlier = [
            nearest_active[self.winners[index]] if index in self.winners else None
            for index in range(n_chunks)
        ]
        competition = Competition(self.models, self.prototypes, self.count)

        def sums_by_chunk() -> Iterator[Statistics]:
            for index, (sums, winners) in enumerate(self._map(competition, earlier)):
                self.winners[index] = self.active[winners]
                yield sums

        return Sums(self.active, add_up(sums_by_chunk()))


def _first_sums(
    overall: Model, count: Counter, n_nodes: int, chunk: Samples, winners: np.ndarray
) -> Statistics:
    return gather(overall, 0 * winners, count, chunk).sum_by_node(winners, n_nodes)


def _whitened_components(vectors: sparse.csr_matrix, rng: np.random.Generator) -> np.ndarray:
    """The rows' scores on three principal components of equal variance, by subspace iteration."""
    scores = rng.standard_normal((vectors.shape[0], 8))
    for _ in range(10):
        scores = vectors @ (vectors.T @ (scores - scores.mean(axis=0)))
        scores = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)[0]
    return np.pad(scores[:, :3], [(0, 0), (0, max(0, 3 - scores.shape[1]))])
