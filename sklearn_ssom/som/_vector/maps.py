"""The estimators: a spherical and a planar map of vectors."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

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
    even_chunks,
    join_rows,
    one_blas_thread,
    progress,
    require_memory,
    run_in_threads,
    run_tasks,
)
from ...grid import LATTICE, MAX_NODES, SHAPE, GeodesicGrid, Grid, PlanarGrid
from .._loop import fading, fit_batch, fit_stream, shrinking_radii
from .._map import BaseMap, CostFunction
from .batch import Survey, VectorNodes
from .codebook import Codebook, log_mixture
from .online import fit_online
from .tally import Chunk, Tally, make_chunks, means_of, on_samples, tally, task_slices, widen

RADIUS = number(0.01, 1e6)

_SHARED_DOC = """n_epochs : int, default=10
        Passes over the data. With 0 the map stays at its start.
    algorithm : {"batch", "online"}, default="batch"
        "batch" sets every node to a weighted mean once per epoch. "online" moves the nodes after
        each sample, on one thread.
    radius : float, default=0.7
        Width of the neighbourhood at the end of training, in node spacings. Less fits the data
        more closely, and more keeps the map smoother.
    initial_radius : float or "auto", default="auto"
        Width at the start; "auto" is 2/9 of the greatest distance on the grid.
    learning_rate : float, default=0.5
        The first step size of the online rule. It falls evenly to 0.
    init : {"pca", "random"} or array of shape (n_nodes, n_features), default="pca"
        Start along the leading principal axes, at random rows, or at the given prototypes.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The distance behind training, winners and scores.
    shortcuts : bool, default=True
        Let early batch epochs use fewer nodes, a sample of the rows and their leading axes.
        The last epoch always sums every row, and prediction is always exact.
    random_state : int, RandomState or None, default=None
        Seed for the start, the samples and the online order.
    n_jobs : int or None, default=None
        Number of parallel workers. The result does not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    grid_ : Grid
        The nodes' ``coordinates`` and ``edges``.
    prototypes_ : ndarray of shape (n_nodes, n_features)
        The vector at each node; of unit length under the cosine metric.
    labels_ : ndarray of shape (n_samples,)
        Winning node of each training row, or of each row of the latest batch.
    hits_ : ndarray of shape (n_nodes,)
        Weight of the training rows that each node won. In a stream, older rows count for less.
    mean_ : ndarray of shape (n_features,)
        Mean of the training rows.
    variance_ : float
        Variance per feature of the rows around their winners.
    n_samples_seen_ : int
        Number of training rows with a positive weight and an observed value.
    n_features_in_ : int
        Number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had names."""


def _training_rows(data: Chunk) -> np.ndarray:
    return (data.weights > 0) & ~data.samples.blank()


def _auto_size(data: Chunk) -> int:
    """Copies of a row need no more nodes than its weight would."""
    n_distinct = len(np.unique(data.samples.fingerprints()[_training_rows(data)]))
    return math.ceil(5 * math.sqrt(n_distinct or 1))


class VectorMap(BaseMap):
    """A map of vectors on any grid."""

    _distance_kinds = ("prototypes",)
    _rules: ClassVar[dict[str, Rule]] = {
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

    def _fit(self, X: Any, sample_weight: Any, n_auto: int | None = None) -> Self:
        """Fit in place. ``n_auto`` replaces the usual meaning of the size "auto"."""
        self._unit_ = self.metric == "cosine"
        samples = read_vectors(self, X, reset=True, unit=self._unit_)
        data = Chunk(samples, read_weights(sample_weight, len(samples)))
        n_samples = int(_training_rows(data).sum())
        self.grid_ = grid = self._make_grid(lambda: n_auto or _auto_size(data))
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

    def _recount(self, X: Any, sample_weight: Any) -> Self:
        """Keep the prototypes, and record in place what they win of other rows."""
        samples = self._read(X)
        data = Chunk(samples, read_weights(sample_weight, len(samples)))
        if not (n_samples := int(_training_rows(data).sum())):
            raise ValueError("X has no row with both a weight and an observed value.")
        chunks = make_chunks(data, self.grid_.n_nodes, self.n_jobs)
        nodes = VectorNodes(chunks, self.prototypes_, self.mean_, samples.has_gaps())
        with one_blas_thread:
            self._record(self._settle(nodes, self.prototypes_.dtype), n_samples, nodes)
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
            parts = on_samples(self._codebook().winners, nodes.chunks)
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
        codebook, n_nodes = self._codebook(), self.grid_.n_nodes
        table: np.ndarray = np.empty((len(samples), n_nodes), dtype=samples.dtype)
        run_in_threads(
            lambda rows: self._in_metric(codebook.distances(samples[rows], out=table[rows])),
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
        return even_chunks(len(samples), 2**20 // max(self.grid_.n_nodes, samples.n_features // 8))

    def _codebook(self, prototypes: np.ndarray | None = None) -> Codebook:
        vectors = self.prototypes_ if prototypes is None else prototypes
        return Codebook(vectors, self.mean_, self._scatter_)

    def _cost_function(self) -> CostFunction:
        return self._codebook().costs

    def _search(self, task: Callable[[Vectors], np.ndarray], samples: Vectors) -> np.ndarray:
        blocks = Blocks(samples, task_slices(samples, self.grid_.n_nodes))
        # The search is exact, so one job may use all of BLAS's threads.
        is_alone = len(blocks) == 1 or count_jobs(self.n_jobs) == 1
        parts = map(task, blocks) if is_alone else run_tasks(task, blocks, self.n_jobs)
        return join_rows(parts, len(samples))

    def _winners(self, samples: Vectors) -> np.ndarray:
        return self._search(self._codebook().winners, samples)

    def _errors(self, samples: Vectors) -> np.ndarray:
        return self._in_metric(np.sqrt(self._search(self._codebook().errors, samples)))

    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        prototypes = self.prototypes_.astype(np.float64)
        return self._in_metric(np.linalg.norm(prototypes[nodes] - prototypes[others], axis=1))

    def _in_metric(self, distances: np.ndarray) -> np.ndarray:
        """Convert Euclidean distances in place: for unit vectors, 1 - cos is half the square."""
        if self._unit_:
            distances *= distances
            distances /= 2
        return distances

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SphericalSOM(VectorMap):
    __doc__ = f"""A self-organising map of vectors on a sphere, where no node lies on a border.

    Parameters
    ----------
    n_nodes : int or "auto", default="auto"
        Rounded up to a geodesic size: 12, 42, 92, 162, ... "auto" is about five times the root
        of the number of distinct rows.
    {_SHARED_DOC}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ssom import SphericalSOM
    >>> X = load_iris().data
    >>> SphericalSOM(n_nodes=42).fit(X).embed(X).shape
    (150, 3)
    """

    _rules: ClassVar[dict[str, Rule]] = VectorMap._rules | {"n_nodes": AUTO | integer(1, MAX_NODES)}

    def __init__(
        self,
        n_nodes: int | str = "auto",
        *,
        n_epochs: int = 10,
        algorithm: str = "batch",
        radius: float = 0.7,
        initial_radius: float | str = "auto",
        learning_rate: float = 0.5,
        init: Any = "pca",
        metric: str = "euclidean",
        shortcuts: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_nodes = n_nodes
        super().__init__(
            n_epochs,
            algorithm,
            radius,
            initial_radius,
            learning_rate,
            init,
            metric,
            shortcuts,
            random_state,
            n_jobs,
            verbose,
        )

    def _make_grid(self, auto_size: Callable[[], int]) -> Grid:
        return GeodesicGrid(auto_size() if isinstance(self.n_nodes, str) else self.n_nodes)


class PlanarSOM(VectorMap):
    __doc__ = f"""A self-organising map of vectors on a plane or a torus.

    Parameters
    ----------
    shape : (int, int) or "auto", default="auto"
        Rows and columns. "auto" is nearly square, with about as many nodes as five times the root
        of the number of distinct rows.
    lattice : {{"hexagonal", "rectangular"}}, default="hexagonal"
        Whether an inner node has six neighbours or four.
    toroidal : bool, default=False
        Join opposite borders. A hexagonal torus needs an even number of rows.
    {_SHARED_DOC}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ssom import PlanarSOM
    >>> PlanarSOM(shape=(6, 8)).fit(load_iris().data).prototypes_.shape
    (48, 4)
    """

    _rules: ClassVar[dict[str, Rule]] = VectorMap._rules | {
        "shape": AUTO | SHAPE,
        "lattice": LATTICE,
        "toroidal": BOOLEAN,
    }

    def __init__(
        self,
        shape: tuple[int, int] | str = "auto",
        *,
        lattice: str = "hexagonal",
        toroidal: bool = False,
        n_epochs: int = 10,
        algorithm: str = "batch",
        radius: float = 0.7,
        initial_radius: float | str = "auto",
        learning_rate: float = 0.5,
        init: Any = "pca",
        metric: str = "euclidean",
        shortcuts: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.shape = shape
        self.lattice = lattice
        self.toroidal = toroidal
        super().__init__(
            n_epochs,
            algorithm,
            radius,
            initial_radius,
            learning_rate,
            init,
            metric,
            shortcuts,
            random_state,
            n_jobs,
            verbose,
        )

    def _make_grid(self, auto_size: Callable[[], int]) -> Grid:
        shape = self.shape
        if isinstance(shape, str):
            size = auto_size()
            n_rows = 2 * round(math.sqrt(size) / 2)
            shape = n_rows, math.ceil(size / n_rows)
        return PlanarGrid(shape, self.lattice, self.toroidal)
