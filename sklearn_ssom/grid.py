"""The lattices that maps live on. Distances and radii are measured in node spacings."""

import functools
import itertools
import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.spatial import KDTree

from ._parameters import integer
from ._work import even_chunks

__all__ = ["GeodesicGrid", "Grid"]

MAX_NODES = 1_000_000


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

    def smooth(
        self, values: np.ndarray, sources: np.ndarray, targets: np.ndarray, radius: float
    ) -> np.ndarray:
        """Sum the rows of ``values``, held at ``sources``, under a Gaussian around each target."""
        smoothed = np.empty((len(targets), values.shape[1]), dtype=values.dtype)
        for block in even_chunks(len(targets), 2**18 // len(sources)):
            exponent = -0.5 * (self.distances(targets[block], sources) / radius) ** 2
            # The floor keeps products clear of subnormal numbers, which are very slow.
            kernel = np.exp(np.maximum(exponent, -40.0), dtype=values.dtype)
            np.matmul(kernel, values, out=smoothed[block])
        return smoothed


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
        self.coordinates, self.faces = _subdivide_icosahedron(self.frequency)
        # Each edge is walked once in each direction, by its two faces.
        sides = self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        sides = sides[sides[:, 0] < sides[:, 1]]
        self.edges = sides[np.lexsort(sides.T[::-1])]
        starts, ends = self.coordinates[self.edges.T]
        self.spacing = float(np.arccos(np.einsum("ij,ij->i", starts, ends)).mean())

    def __repr__(self) -> str:
        return f"GeodesicGrid(n_nodes={self.n_nodes})"

    def distances(self, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
        cosines = self.coordinates[nodes] @ self.coordinates[others].T
        return np.arccos(np.clip(cosines, -1.0, 1.0)) / self.spacing

    def cover(self, stride: float) -> np.ndarray:
        frequency = max(2, math.ceil(self.frequency / stride))
        if frequency > 0.7 * self.frequency:
            return np.arange(self.n_nodes)
        return np.unique(self.nearest(_coarse_coordinates(frequency)))

    def blend(self, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        points = np.einsum("nk,nkd->nd", weights, self.coordinates[nodes])
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The node that lies closest to each unit vector."""
        return KDTree(self.coordinates).query(points)[1]


@functools.lru_cache(maxsize=16)
def _coarse_coordinates(frequency: int) -> np.ndarray:
    return _subdivide_icosahedron(frequency)[0]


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
