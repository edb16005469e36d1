"""The surface of the sphere: Niina's relief, with a U-matrix unit on the midpoint of each edge."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..grid import GeodesicGrid
from ._layers import Layer

MAX_PATH_POINTS = 60_000
# A mesh with fewer vertices looks faceted, so it is divided further and smoothed.
MIN_VERTICES = 3000


class Mesh:
    """Triangles whose first vertices are the nodes, then the units."""

    def __init__(self, grid: GeodesicGrid, min_vertices: int = MIN_VERTICES) -> None:
        self.grid = grid
        halves, self.triangles = _divide(grid.faces)
        self.directions = unit(halves @ grid.coordinates)
        # Carries values from the nodes and units to all vertices. Units differ with their edge's
        # direction, which would show as a honeycomb without a little smoothing.
        self._spread = (
            sparse.eye_array(halves.shape[0]) + 2 * _neighbour_means(self.triangles)
        ) / 3
        while len(self.directions) < min_vertices:
            halves, self.triangles = _divide(self.triangles)
            self.directions = unit(halves @ self.directions)
            self._spread = _neighbour_means(self.triangles) @ halves @ self._spread
        self.vertices = self.directions

    def vertex_values(self, layer: Layer) -> np.ndarray:
        units = layer.edge_values
        if units is None:
            units = layer.values[self.grid.edges].mean(axis=1)
        return self._spread @ np.concatenate([layer.values, units])

    def group_shares(self, groups: Layer) -> tuple[np.ndarray, np.ndarray]:
        """The codes that occur, and how much the nodes of each weigh at each vertex."""
        codes = np.unique(groups.values)
        members = 1.0 * (groups.values[:, None] == codes)
        # Some weight from the neighbours straightens a border that zigzags between nodes.
        members = 0.4 * members + 0.6 * (_neighbour_means(self.grid.faces) @ members)
        shares = self.vertex_values(Layer("", members))
        # Yet every node stays in its own group, even alone among others.
        own = np.searchsorted(codes, groups.values)
        lost = np.flatnonzero(shares[: len(own)].argmax(axis=1) != own)
        shares[lost, own[lost]] = 1
        return codes, shares

    def weights(self, directions: np.ndarray) -> sparse.csr_array:
        """For each direction, the multiples of its triangle's corners that add up to it."""
        corners = self.directions[self.triangles]
        chosen = KDTree(unit(corners.sum(axis=1))).query(directions)[1]
        shares = np.einsum("nd,ndk->nk", directions, np.linalg.inv(corners)[chosen])
        layout = self.triangles[chosen].ravel(), np.arange(0, shares.size + 1, 3)
        return sparse.csr_array((shares.ravel(), *layout), (len(shares), len(self.directions)))


class Relief(Mesh):
    """The mesh, with a radius that runs from 1 to ``height`` as the U-matrix rises."""

    def __init__(
        self, grid: GeodesicGrid, u_matrix: Layer, height: float, min_vertices: int = MIN_VERTICES
    ) -> None:
        super().__init__(grid, min_vertices)
        values = self.vertex_values(u_matrix)
        span = np.ptp(values) if np.ptp(values) > 1e-9 * values.max() else np.inf
        self.radii = 1 + (height - 1) * (values - values.min()) / span
        self.vertices = self.directions * self.radii[:, None]

    def stand(self, directions: np.ndarray, lift: float) -> np.ndarray:
        """Points that lie ``lift`` above the surface in these directions."""
        radii = 1 / (self.weights(directions) @ (1 / self.radii))
        return directions * (radii + lift)[:, None]


def _divide(triangles: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Cut each triangle in four. The matrix gives the old vertices, then the edges' midpoints."""
    n_old = int(triangles.max()) + 1
    sides = np.sort(triangles[:, [[0, 1], [1, 2], [2, 0]]], axis=2) @ [n_old, 1]
    edges, midpoints = np.unique(sides.ravel(), return_inverse=True)
    (a, b, c), (ab, bc, ca) = triangles.T, n_old + midpoints.reshape(-1, 3).T
    corners = [(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)]
    parents = np.hstack([np.tile(np.arange(n_old), (2, 1)), np.divmod(edges, n_old)])
    rows = np.tile(np.arange(parents.shape[1]), 2)
    halves = sparse.csr_array((np.full(parents.size, 0.5), (rows, parents.ravel())))
    return halves, np.vstack([np.column_stack(corner) for corner in corners]).astype(np.int32)


def _neighbour_means(triangles: np.ndarray) -> sparse.csr_array:
    rows, columns = np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel()
    return sparse.csr_array((1 / np.bincount(rows)[rows], (rows, columns)))


def great_circle_path(stops: np.ndarray, step: float) -> np.ndarray:
    """Unit vectors along the shortest arcs between consecutive stops, about ``step`` apart."""
    starts, ends = stops[:-1], stops[1:]
    cosines = np.clip(np.einsum("nd,nd->n", starts, ends), -1, 1)
    angles = np.arccos(cosines)
    # The small offset picks some way round between equal or opposite points.
    tangents = unit(ends - cosines[:, None] * starts + 1e-9 * np.cross(starts, [0.3, 0.5, 0.8]))
    counts = 1 + (angles / max(step, angles.sum() / MAX_PATH_POINTS)).astype(int)
    arc = np.repeat(np.arange(len(starts)), counts)
    turned = (angles / counts)[arc] * (np.arange(len(arc)) - (np.cumsum(counts) - counts)[arc])
    points = np.cos(turned)[:, None] * starts[arc] + np.sin(turned)[:, None] * tangents[arc]
    return np.vstack([points, stops[-1:]])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
