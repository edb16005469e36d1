"""The lattices that maps live on. Distances and radii are measured in node spacings."""

import functools
import itertools
import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ._kernels import simd
from ._parameters import BOOLEAN, Rule, integer, one_of
from ._work import even_chunks

__all__ = ["GeodesicGrid", "Grid", "PlanarGrid"]

MAX_NODES = 1_000_000
LATTICE = one_of("hexagonal", "rectangular")
SHAPE = Rule(
    f"a pair of positive integers (rows, columns) with at most {MAX_NODES:,} nodes",
    lambda value: (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(map(integer(1, MAX_NODES).accepts, value))
        and int(value[0]) * int(value[1]) <= MAX_NODES
    ),
)

# No weight falls below exp(-MAX_DEPTH), so every node gets an estimate and none is subnormal.
MAX_DEPTH = 40.0


class Geometry(NamedTuple):
    """A grid as the kernels see it, in node spacings."""

    points: np.ndarray  # (3, n_nodes)
    periods: np.ndarray  # Where the first two axes wrap; infinite if they do not.
    sphere_diameter: float  # 0 on a plane.


class Grid(ABC):
    """Nodes with positions and neighbours.

    Attributes
    ----------
    coordinates : ndarray of shape (n_nodes, n_dimensions)
        Position of each node.
    edges : ndarray of shape (n_edges, 2)
        Each pair of neighbouring nodes once, lower index first.
    """

    coordinates: np.ndarray
    edges: np.ndarray

    @property
    def n_nodes(self) -> int:
        """Number of nodes."""
        return len(self.coordinates)

    @property
    @abstractmethod
    def span(self) -> float:
        """The greatest distance along the grid."""

    @abstractmethod
    def geometry(self) -> Geometry:
        """The arrays from which compiled code works out distances."""

    @abstractmethod
    def unfold(self) -> np.ndarray:
        """Positions in a flat space where neighbours stay close, the longest axis first."""

    @abstractmethod
    def distances(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Distance along the grid from each of ``nodes`` (rows) to each of ``others``."""

    @abstractmethod
    def cover(self, stride: float) -> np.ndarray:
        """Evenly spread nodes, at most about ``stride`` apart; all nodes for a stride near 1."""

    @abstractmethod
    def blend(self, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted mean position of each row of nearby nodes."""

    def neighbourhoods(self) -> np.ndarray:
        """A row for each node: the node itself, then its neighbours, padded with -1."""
        own = np.arange(self.n_nodes)
        pairs = np.vstack([np.column_stack([own, own]), self.edges, self.edges[:, ::-1]])
        nodes, members = pairs[np.argsort(pairs[:, 0], kind="stable")].T
        columns = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
        table = np.full((self.n_nodes, columns.max() + 1), -1)
        table[nodes, columns] = members
        return table

    def node_means(self, edge_values: np.ndarray) -> np.ndarray:
        """Each node's mean of the values on its edges."""
        ends = self.edges.ravel()
        degrees = np.maximum(np.bincount(ends, minlength=self.n_nodes), 1)
        return np.bincount(ends, np.repeat(edge_values, 2), self.n_nodes) / degrees

    def smooth(
        self, values: np.ndarray, sources: np.ndarray, targets: np.ndarray, radius: float
    ) -> np.ndarray:
        """Sum the rows of ``values``, held at ``sources``, under a Gaussian around each target.

        With many sources, weights under 1/20,000 of a target's largest are left out.
        """
        if len(values) != len(sources):
            raise ValueError(f"Got {len(values)} rows of values for {len(sources)} sources.")
        filled = values.any(axis=1)
        if not filled.all():
            values, sources = values[filled], sources[filled]
        rows = np.ascontiguousarray(values, dtype=np.float64)
        smoothed = np.tile(math.exp(-MAX_DEPTH) * rows.sum(axis=0), (len(targets), 1))
        points, periods, diameter = self.geometry()
        if len(points) != 3 or periods.shape != (2,):
            raise ValueError("The grid's coordinates or extent have the wrong shape.")
        origins = points.take(sources, axis=1)
        depth = 10.0 if len(sources) > 128 else MAX_DEPTH
        chords, members = (np.empty(len(sources) + 3, dtype) for dtype in (np.float32, np.int32))
        for block in even_chunks(len(targets), 2**29 // rows.size) if rows.size else []:
            ends = points.take(targets[block], axis=1)
            simd.add_gaussians(
                rows,
                origins,
                ends,
                periods,
                diameter,
                radius,
                depth,
                MAX_DEPTH,
                chords,
                members,
                smoothed[block],
            )
        return smoothed.astype(values.dtype, copy=False)


class GeodesicGrid(Grid):
    """A subdivided icosahedron on the unit sphere: a grid with no border.

    Parameters
    ----------
    n_nodes : int, default=642
        Rounded up to a geodesic size, ``10 * frequency**2 + 2``: 12, 42, 92, 162, ...

    Attributes
    ----------
    frequency : int
        Number of parts that each edge of the icosahedron is cut into.
    coordinates : ndarray of shape (n_nodes, 3)
        Unit vectors.
    edges : ndarray of shape (3 * n_nodes - 6, 2)
        Neighbouring nodes. Twelve nodes have five neighbours, and the others six.
    faces : ndarray of shape (2 * n_nodes - 4, 3)
        Triangles, anticlockwise as seen from outside.
    spacing : float
        Mean angle between neighbours, in radians.
    """

    def __init__(self, n_nodes: int = 642) -> None:
        integer(1, MAX_NODES).check("n_nodes", n_nodes)
        self.frequency = math.ceil(math.sqrt(max(n_nodes - 2, 1) / 10))
        self.coordinates, self.faces, self.edges = map(np.copy, _geodesic_mesh(self.frequency))
        starts, ends = self.coordinates[self.edges.T]
        self.spacing = float(np.arccos(np.einsum("ij,ij->i", starts, ends)).mean())

    def __repr__(self) -> str:
        return f"GeodesicGrid(n_nodes={self.n_nodes})"

    @property
    def span(self) -> float:
        return math.pi / self.spacing

    def geometry(self) -> Geometry:
        points = np.ascontiguousarray(self.coordinates.T / self.spacing, dtype=np.float32)
        return Geometry(points, np.full(2, np.inf, dtype=np.float32), 2 / self.spacing)

    def unfold(self) -> np.ndarray:
        return self.coordinates

    def distances(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        cosines = self.coordinates[nodes] @ self.coordinates[others].T
        return np.arccos(np.clip(cosines, -1.0, 1.0)) / self.spacing

    def cover(self, stride: float) -> np.ndarray:
        frequency = max(2, math.ceil(self.frequency / stride))
        if frequency > 0.7 * self.frequency:
            return np.arange(self.n_nodes)
        return _geodesic_cover(self.frequency, frequency).copy()

    def blend(self, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        points = np.einsum("nk,nkd->nd", weights, self.coordinates[nodes])
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The node that lies closest to each unit vector."""
        return KDTree(self.coordinates).query(points)[1]


class PlanarGrid(Grid):
    """A flat grid, or one whose opposite borders are joined into a torus.

    Parameters
    ----------
    shape : (int, int), default=(10, 10)
        Rows and columns. Nodes are numbered row by row.
    lattice : {"hexagonal", "rectangular"}, default="hexagonal"
        Whether an inner node has six neighbours or four.
    toroidal : bool, default=False
        Whether the grid wraps around. A hexagonal torus needs an even number of rows.

    Attributes
    ----------
    coordinates : ndarray of shape (n_nodes, 2)
        Positions (x, y), with neighbours one unit apart.
    edges : ndarray of shape (n_edges, 2)
        Neighbouring nodes, including those that meet across the seams of a torus.
    extent : ndarray of shape (2,)
        Width and height, after which a torus repeats.
    """

    def __init__(
        self, shape: tuple[int, int] = (10, 10), lattice: str = "hexagonal", toroidal: bool = False
    ) -> None:
        SHAPE.check("shape", shape)
        LATTICE.check("lattice", lattice)
        BOOLEAN.check("toroidal", toroidal)
        n_rows, n_columns = map(int, shape)
        self.shape, self.lattice, self.toroidal = (n_rows, n_columns), lattice, toroidal
        shift, pitch = (0.5, math.sqrt(3) / 2) if lattice == "hexagonal" else (0.0, 1.0)
        if toroidal and shift and n_rows % 2:
            raise ValueError(
                f"A hexagonal torus cannot close with {n_rows} rows; use an even number of rows."
            )
        rows, columns = np.divmod(np.arange(n_rows * n_columns), n_columns)
        self.coordinates = np.column_stack([columns + shift * (rows % 2), pitch * rows])
        self.extent = np.array([n_columns, pitch * n_rows])
        tree = KDTree(self.coordinates, boxsize=self.extent if toroidal else None)
        pairs = tree.query_pairs(1.01, output_type="ndarray")
        self.edges = pairs[np.lexsort(pairs.T[::-1])]

    def __repr__(self) -> str:
        return f"PlanarGrid({self.shape}, lattice={self.lattice!r}, toroidal={self.toroidal})"

    @property
    def span(self) -> float:
        return math.hypot(*self.extent) / (2 if self.toroidal else 1)

    def geometry(self) -> Geometry:
        points = np.zeros((3, self.n_nodes), dtype=np.float32)
        points[:2] = self.coordinates.T
        return Geometry(points, np.where(self.toroidal, self.extent, np.inf).astype(np.float32), 0)

    def unfold(self) -> np.ndarray:
        shares = (self.coordinates / self.extent)[:, np.argsort(-self.extent, kind="stable")]
        if not self.toroidal:
            return shares
        return np.hstack([np.cos(2 * np.pi * shares), np.sin(2 * np.pi * shares)])

    def distances(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self._offsets(nodes[:, None], others), axis=-1)

    def cover(self, stride: float) -> np.ndarray:
        if stride < 1.4:
            return np.arange(self.n_nodes)
        rows, columns = (self._spread(size, stride) for size in self.shape)
        return np.add.outer(rows * self.shape[1], columns).ravel()

    def blend(self, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        shifts = np.einsum("nk,nkd->nd", weights, self._offsets(nodes[:, :1], nodes))
        points = self.coordinates[nodes[:, 0]] + shifts
        return points % self.extent if self.toroidal else points

    def _offsets(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The shortest vectors from ``nodes`` to ``others``."""
        offsets = self.coordinates[others] - self.coordinates[nodes]
        return offsets - self.extent * np.round(offsets / self.extent) if self.toroidal else offsets

    def _spread(self, size: int, stride: float) -> np.ndarray:
        """Evenly spread places along one axis, which take in both borders of a flat grid."""
        length = size if self.toroidal else size - 1
        count = min(size, max(3, math.ceil(length / stride) + (not self.toroidal)))
        return np.linspace(0, length, count, endpoint=not self.toroidal).round().astype(np.intp)


@functools.lru_cache(maxsize=64)
def _geodesic_cover(frequency: int, coarse_frequency: int) -> np.ndarray:
    """The nodes of one mesh that lie nearest to those of a coarser one."""
    tree = KDTree(_geodesic_mesh(frequency)[0])
    return np.unique(tree.query(_subdivide_icosahedron(coarse_frequency)[0])[1])


@functools.lru_cache(maxsize=4)
def _geodesic_mesh(frequency: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit vectors, triangles and edges."""
    coordinates, faces = _subdivide_icosahedron(frequency)
    # Each edge is walked once in each direction, by its two faces.
    sides = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    sides = sides[sides[:, 0] < sides[:, 1]]
    return coordinates, faces, sides[np.lexsort(sides.T[::-1])]


@functools.cache
def _icosahedron() -> tuple[np.ndarray, np.ndarray]:
    golden = (1 + math.sqrt(5)) / 2
    rectangle = [(0.0, short, long) for short in (-1, 1) for long in (-golden, golden)]
    corners = np.vstack([np.roll(rectangle, shift, axis=1) for shift in range(3)])
    triples = np.array(list(itertools.combinations(range(12), 3)))
    sides = np.linalg.norm(corners[triples] - corners[np.roll(triples, 1, axis=1)], axis=2)
    faces = triples[np.isclose(sides, 2).all(axis=1)]
    clockwise = np.linalg.det(corners[faces]) < 0
    faces[clockwise] = faces[clockwise, ::-1]
    return corners, faces


def _subdivide_icosahedron(frequency: int) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors and triangles of the icosahedron with each edge cut into equal parts."""
    corners, faces = _icosahedron()
    size = frequency + 1
    i, j = np.nonzero(np.add.outer(np.arange(size), np.arange(size)) < size)
    weights = np.column_stack([frequency - i - j, i, j])
    index = np.zeros((size + 1, size + 1), dtype=np.intp)
    index[i, j] = np.arange(len(i))
    upward = np.column_stack([index[i, j], index[i + 1, j], index[i, j + 1]])
    downward = np.column_stack([index[i + 1, j], index[i + 1, j + 1], index[i, j + 1]])
    triangles = np.vstack([upward[i + j < frequency], downward[i + j < frequency - 1]])

    # A point is named exactly by its corners and their weights, whichever face it came from.
    names = np.sort((faces[:, None, :] * size + weights) * (weights > 0), axis=2)
    keys = names @ (12 * size) ** np.arange(3, dtype=np.int64)
    _, first, node = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    points = (weights @ corners[faces]).reshape(-1, 3)[first]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points, node.reshape(len(faces), -1)[:, triangles].reshape(-1, 3)
