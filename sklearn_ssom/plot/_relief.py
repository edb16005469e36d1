"""The surface of the globe: Niina's relief, with a U-matrix unit on the midpoint of each edge."""

import numpy as np
from scipy.spatial import KDTree

from ..grid import GeodesicGrid
from ._scene import Layer

MAX_PATH_POINTS = 60_000


class Relief:
    """A mesh whose vertices are the nodes, then the units. Its radius runs from 1 to ``height``."""

    def __init__(self, grid: GeodesicGrid, u_matrix: Layer, height: float) -> None:
        self.grid = grid
        directions = np.vstack([grid.coordinates, grid.coordinates[grid.edges].sum(axis=1)])
        self.directions = _unit(directions)
        values = self.vertex_values(u_matrix)
        radii = 1 + (height - 1) * (values - values.min()) / (np.ptp(values) or 1)
        self.vertices = self.directions * radii[:, None]

        sides = np.sort(grid.faces[:, [[0, 1], [1, 2], [2, 0]]], axis=2) @ [grid.n_nodes, 1]
        ab, bc, ca = grid.n_nodes + np.searchsorted(grid.edges @ [grid.n_nodes, 1], sides).T
        a, b, c = grid.faces.T
        corners = [(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)]
        self.triangles = np.vstack([np.column_stack(corner) for corner in corners]).astype(np.int32)

    def vertex_values(self, layer: Layer) -> np.ndarray:
        units = layer.edge_values
        if units is None:
            units = layer.values[self.grid.edges].mean(axis=1)
        return np.concatenate([layer.values, units])

    def triangle_categories(self, layer: Layer) -> np.ndarray:
        """A corner triangle follows its node, and a middle one the majority of its face."""
        a, b, c = layer.values[self.grid.faces].T
        return np.concatenate([a, b, c, np.where(b == c, b, a)])

    def stand(self, directions: np.ndarray, lift: float) -> np.ndarray:
        """Points that lie ``lift`` above the surface in these directions."""
        corners = self.vertices[KDTree(self.directions).query(directions, k=3)[1]]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        radii = np.einsum("nd,nd->n", normals, corners[:, 0]) / np.einsum(
            "nd,nd->n", normals, directions
        )
        heights = np.linalg.norm(corners, axis=2)
        radii = np.clip(radii, 0.9 * heights.min(axis=1), heights.max(axis=1))
        return directions * (radii + lift)[:, None]


def great_circle_path(stops: np.ndarray, step: float) -> np.ndarray:
    """Unit vectors along the shortest arcs between consecutive stops, about ``step`` apart."""
    starts, ends = stops[:-1], stops[1:]
    cosines = np.clip(np.einsum("nd,nd->n", starts, ends), -1, 1)
    angles = np.arccos(cosines)
    # The small offset picks some way round between equal or opposite points.
    tangents = _unit(ends - cosines[:, None] * starts + 1e-9 * np.cross(starts, [0.3, 0.5, 0.8]))
    counts = 1 + (angles / max(step, angles.sum() / MAX_PATH_POINTS)).astype(int)
    arc = np.repeat(np.arange(len(starts)), counts)
    turned = (angles / counts)[arc] * (np.arange(len(arc)) - (np.cumsum(counts) - counts)[arc])
    points = np.cos(turned)[:, None] * starts[arc] + np.sin(turned)[:, None] * tangents[arc]
    return np.vstack([points, stops[-1:]])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
