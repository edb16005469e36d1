"""What the maps of vectors share, whatever their grid."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from ..._base import atomic, make_generator
from ..._input.vectors import Vectors, read_vectors
from ..._input.weights import read_weights, weighted_mean
from ..._parameters import AUTO, BOOLEAN, Rule, integer, number, one_of
from ..._work import (
    Blocks,
    count_jobs,
    join_rows,
    one_blas_thread,
    progress,
    require_memory,
    run_in_threads,
    run_tasks,
)
from ...grid import MAX_NODES, Grid
from .._loop import fading, fit_batch, fit_stream, shrinking_radii
from .._map import BaseMap, CostFunction
from .batch import Survey, VectorNodes
from .codebook import Codebook, log_mixture
from .online import fit_online
from .quantizer import Quantizer
from .tally import Chunk, Tally, make_chunks, means_of, on_samples, tally, task_slices, widen

RADIUS = number(0.01, 1e6)
VECTOR_MAP_RULES = {
    "n_epochs": integer(0, 10**6),
    "algorithm": one_of("batch", "online"),
    "radius": RADIUS,
    "initial_radius": AUTO | RADIUS,
    "learning_rate": number(0, 1),
    "init": one_of("pca", "random")
    | Rule("an array of prototypes", lambda value: np.ndim(value) == 2),
    "metric": one_of("euclidean", "cosine"),
    "shortcuts": BOOLEAN,
}


def _training_rows(data: Chunk) -> np.ndarray:
    return (data.weights > 0) & ~data.samples.blank()


def _auto_size(data: Chunk) -> int:
    """Copies of a row need no more nodes than its weight would."""
    n_distinct = len(np.unique(data.samples.fingerprints()[_training_rows(data)]))
    return math.ceil(5 * math.sqrt(n_distinct or 1))


class VectorMap(BaseMap):
    """A map of vectors on any grid."""

    _distance_kinds = ("prototypes",)

    def __init__(
        self,
        n_epochs: int,
        algorithm: str,
        radius: float,
        initial_radius: float | str,
        learning_rate: float,
        init: Any,
        metric: str,
        shortcuts: bool,
        random_state: Any,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.n_epochs = n_epochs
        self.algorithm = algorithm
        self.radius = radius
        self.initial_radius = initial_radius
        self.learning_rate = learning_rate
        self.init = init
        self.metric = metric
        self.shortcuts = shortcuts
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @abstractmethod
    def _make_grid(self, auto_size: Callable[[], int]) -> Grid:
        """The grid, of about ``auto_size()`` nodes if its size is "auto"."""

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train the map on the rows of ``X``, dense or sparse, where NaN marks a missing value."""
        return self._fit(X, sample_weight)

    @atomic
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on one more batch. The first call is ``fit``, and fixes the size of the map."""
        if not hasattr(self, "prototypes_"):
            return self._fit(X, sample_weight)
        samples = self._read(X)
        data = Chunk(samples, read_weights(sample_weight, len(samples)))
        n_seen, n_new = self.n_samples_seen_, int(_training_rows(data).sum())
        if not n_new:
            self.labels_ = self._winners(samples)
            return self
        gaps = samples.has_gaps() or self._sums_.shape[1] > samples.n_features + 1
        running = widen(self._sums_, samples.n_features) if gaps else self._sums_
        chunks = make_chunks(data, self.grid_.n_nodes, self.n_jobs)
        nodes = VectorNodes(chunks, self.prototypes_, self.mean_, gaps)
        with one_blas_thread:
            running = fit_stream(nodes, self.grid_, running, n_seen, n_new, self.radius)
            new = self._settle(nodes, self.prototypes_.dtype)
        kept = fading(n_seen, n_new)
        hits, errors = kept * self.hits_ + new.hits, kept * self._squared_errors_ + new.errors
        self._record(Tally(running, hits, errors, new.winners), n_seen + n_new, nodes)
        return self

    @atomic
    def fit_at_size(self, X: Any, auto_size: int, sample_weight: Any = None) -> Self:
        """Train as ``fit`` does, but give a map of size "auto" about ``auto_size`` nodes."""
        integer(4, MAX_NODES).check("auto_size", auto_size)
        return self._fit(X, sample_weight, auto_size)

    def recount(self, X: Any, sample_weight: Any = None) -> Self:
        """Keep the prototypes, and take ``labels_``, ``hits_``, ``mean_`` and so on from ``X``."""
        check_is_fitted(self)
        samples = self._read(X)
        data = Chunk(samples, read_weights(sample_weight, len(samples)))
        if not (n_samples := int(_training_rows(data).sum())):
            raise ValueError("X has no row with both a weight and an observed value.")
        chunks = make_chunks(data, self.grid_.n_nodes, self.n_jobs)
        nodes = VectorNodes(chunks, self.prototypes_, self.mean_, samples.has_gaps())
        with one_blas_thread:
            self._record(self._settle(nodes, self.prototypes_.dtype), n_samples, nodes)
        return self

    @property
    def quantizer_(self) -> Quantizer:
        """The fitted map as one value: how it reads and measures rows, and what its nodes won."""
        space = self._unit_, self.prototypes_, self.mean_, self._scatter_
        return Quantizer(self._read, *space, self._sums_, self.hits_, self._squared_errors_)

    def _fit(self, X: Any, sample_weight: Any, auto_size: int | None = None) -> Self:
        self._unit_ = self.metric == "cosine"
        samples = read_vectors(self, X, reset=True, unit=self._unit_)
        data = Chunk(samples, read_weights(sample_weight, len(samples)))
        n_samples = int(_training_rows(data).sum())
        self.grid_ = grid = self._make_grid(lambda: auto_size or _auto_size(data))
        require_memory(
            48 * grid.n_nodes * samples.n_features,
            f"A map of {grid.n_nodes:,} nodes with {samples.n_features:,} features",
            "use fewer nodes, or fewer features",
        )
        init, rng = self._read_init(), make_generator(self.random_state)
        with one_blas_thread:
            survey = Survey(data, grid.n_nodes, rng, self.n_jobs)
            nodes = survey.start(init, grid)
            if self.n_epochs:
                train = self._train_batch if self.algorithm == "batch" else self._train_online
                train(survey, nodes)
            self._record(self._settle(nodes, samples.dtype), n_samples, nodes)
        return self

    def _read_init(self) -> Any:
        if isinstance(self.init, str):
            return self.init
        init = check_array(self.init, dtype=np.float64, copy=True, input_name="init")
        if init.shape != (shape := (self.grid_.n_nodes, self.n_features_in_)):
            raise ValueError(f"init has shape {init.shape}; this map needs {shape}.")
        return init

    def _train_batch(self, survey: Survey, nodes: VectorNodes) -> None:
        radii = shrinking_radii(self.grid_, self.initial_radius, self.radius, self.n_epochs)
        trainee = survey.with_shortcuts(nodes, self.n_epochs) if self.shortcuts else nodes
        steps = progress(radii, "epochs", self.verbose)
        fit_batch(trainee, self.grid_, steps, self.n_epochs, coarse=self.shortcuts)

    def _train_online(self, survey: Survey, nodes: VectorNodes) -> None:
        prototypes = fit_online(
            survey.data,
            nodes.prototypes,
            survey.axes,
            self.grid_,
            (self.initial_radius, self.radius),
            self.learning_rate,
            self.n_epochs,
            survey.rng,
            self.verbose,
        )
        nodes.prototypes = normalize(prototypes) if self._unit_ else prototypes

    def _settle(self, nodes: VectorNodes, dtype: Any) -> Tally:
        """Keep the trained prototypes, and assign the training rows to them."""
        self.prototypes_: np.ndarray = nodes.prototypes.astype(dtype)
        search = Codebook(self.prototypes_, nodes.centre).match
        return tally(search, self.grid_.n_nodes, nodes.chunks, nodes.gaps)

    def _record(self, won: Tally, n_samples: int, nodes: VectorNodes) -> None:
        self._sums_, self.hits_, self._squared_errors_, self.labels_ = won
        self.n_samples_seen_ = n_samples
        self.mean_ = means_of(won.sums.sum(axis=0), nodes.centre)
        offsets, shares = self.prototypes_ - self.mean_, won.hits / won.hits.sum()
        within = won.errors.sum() / won.hits.sum()
        self._scatter_ = float(within + shares @ np.einsum("ij,ij->i", offsets, offsets))
        self.variance_ = float(max(within, 1e-9 * self._scatter_, 1e-100) / len(self.mean_))
        if nodes.gaps or self._unit_:
            # A blank row's winner follows the mean, which is known only now.
            parts = on_samples(self.quantizer_.codebook().winners, nodes.chunks)
            self.labels_ = join_rows(parts, len(self.labels_))

    def transform(self, X: Any) -> np.ndarray:
        """Return the distance from each row to each node, as (n_samples, n_nodes)."""
        check_is_fitted(self)
        samples = self._read(X)
        require_memory(
            len(samples) * self.grid_.n_nodes * np.dtype(samples.dtype).itemsize,
            f"A table of {len(samples):,} rows by {self.grid_.n_nodes:,} nodes",
            "transform fewer rows at a time, or use predict or embed",
        )
        quantizer, n_nodes = self.quantizer_, self.grid_.n_nodes
        codebook = quantizer.codebook()
        table: np.ndarray = np.empty((len(samples), n_nodes), dtype=samples.dtype)
        run_in_threads(
            lambda rows: quantizer.in_metric(codebook.distances(samples[rows], out=table[rows])),
            task_slices(samples, n_nodes),
            self.n_jobs,
        )
        return table

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the prototypes for indices from ``predict``, or a table from ``transform``."""
        check_is_fitted(self)
        table = check_array(X, ensure_2d=False)
        n_nodes = self.grid_.n_nodes
        if table.ndim == 2 and table.shape[1] == n_nodes:
            return self.prototypes_[table.argmin(axis=1)]
        if table.ndim == 1 and np.isin(table, np.arange(n_nodes)).all():
            return self.prototypes_[table.astype(np.intp)]
        raise ValueError(
            f"X must be a table of distances with {n_nodes} columns, or node indices from 0 to "
            f"{n_nodes - 1}; got shape {table.shape} with values up to {table.max()}."
        )

    def impute(self, X: Any) -> Any:
        """Return a copy of ``X`` as an array, with each NaN filled from the row's winning node.

        Sparse input stays sparse. A row with no observed value gets the training mean. A column
        that held no value in training keeps its NaN.
        """
        check_is_fitted(self)
        samples = self._read(X)
        filled = samples.array.astype(samples.dtype)
        was_seen = self._sums_[:, samples.n_features :].any(axis=0)
        for place in self._chunks(samples):
            block = Vectors(samples.array[place]).dense()
            gaps = np.isnan(block)
            if not gaps.any():
                continue
            guess = self.prototypes_[self._winners(samples[place])]
            guess[gaps.all(axis=1)] = self.mean_
            if self._unit_:
                # A prototype is only a direction: give it the length of the observed part.
                seen, known = (np.linalg.norm(np.where(gaps, 0, v), axis=1) for v in (block, guess))
                guess *= np.divide(seen, known, out=np.ones_like(seen), where=known > 0)[:, None]
            rows, columns = np.nonzero(gaps & was_seen)
            filled[rows + place.start, columns] = guess[rows, columns]
        return filled

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's log-density under a mixture of Gaussians on the nodes.

        Higher is more typical, so the lowest scores mark anomalies.
        """
        check_is_fitted(self)
        # A node that won nothing gets a tenth of one sample.
        shares = self.hits_ / self.hits_.sum() + 0.1 / self.n_samples_seen_
        density = functools.partial(
            log_mixture, shares / shares.sum(), self.variance_, self.n_features_in_
        )
        return self._reduce_costs(self._read(X), density)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean of ``score_samples``. On held-out rows it penalises too large a map."""
        return weighted_mean(self.score_samples(X), sample_weight)

    def _read(self, X: Any) -> Vectors:
        return read_vectors(self, X, reset=False, unit=self._unit_)

    def _chunks(self, samples: Vectors) -> list[slice]:
        return self.quantizer_.chunks(samples)

    def _cost_function(self) -> CostFunction:
        return self.quantizer_.codebook().costs

    def _search(self, task: Callable[[Vectors], np.ndarray], samples: Vectors) -> np.ndarray:
        blocks = Blocks(samples, task_slices(samples, self.grid_.n_nodes))
        # The search is exact, so one job may use all of BLAS's threads.
        is_alone = len(blocks) == 1 or count_jobs(self.n_jobs) == 1
        parts = map(task, blocks) if is_alone else run_tasks(task, blocks, self.n_jobs)
        return join_rows(parts, len(samples))

    def _winners(self, samples: Vectors) -> np.ndarray:
        return self._search(self.quantizer_.codebook().winners, samples)

    def _errors(self, samples: Vectors) -> np.ndarray:
        quantizer = self.quantizer_
        return quantizer.in_metric(np.sqrt(self._search(quantizer.codebook().errors, samples)))

    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        prototypes = self.prototypes_.astype(np.float64)
        distances = np.linalg.norm(prototypes[nodes] - prototypes[others], axis=1)
        return self.quantizer_.in_metric(distances)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
