"""The estimators: a spherical and a planar map of vectors."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

from ..._parameters import AUTO, BOOLEAN, Rule, integer
from ...grid import LATTICE, MAX_NODES, SHAPE, GeodesicGrid, Grid, PlanarGrid
from .base import VECTOR_MAP_RULES, VectorMap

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

    _rules: ClassVar[dict[str, Rule]] = VECTOR_MAP_RULES | {"n_nodes": AUTO | integer(1, MAX_NODES)}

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

    _rules: ClassVar[dict[str, Rule]] = VECTOR_MAP_RULES | {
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
