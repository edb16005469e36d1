"""Flat pictures of a grid: the whole sphere, one side of it, or a planar map."""

import functools
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..grid import GeodesicGrid, PlanarGrid
from ._layers import Layer
from ._relief import Mesh, great_circle_path, unit
from ._style import load
from ._territories import broken_line, cut_territories

N_TRIAL_TURNS = 400
PIXEL_ROWS = 320


class Canvas(ABC):
    """Lines are arrays of points, with a row of NaN at each break."""

    size: tuple[float, float]  # of a figure, in inches

    @abstractmethod
    def project(self, points: np.ndarray) -> np.ndarray:
        """Where ``embed`` positions lie in the picture; NaN if they are out of sight."""

    @abstractmethod
    def fill(self, ax: Any, layer: Layer, **style: Any) -> Any:
        """Colour the map, and return the artist."""

    @abstractmethod
    def borders(self, codes: np.ndarray) -> np.ndarray:
        """The line between nodes of different codes."""

    @abstractmethod
    def path(self, stops: np.ndarray) -> np.ndarray:
        """The line that joins positions by the shortest way."""


class SphereCanvas(Canvas):
    """A projection. In its own frame, x points at the reader, y to the right and z up."""

    caption: str
    semi_axes: np.ndarray

    def __init__(self, grid: GeodesicGrid, hits: np.ndarray, center: np.ndarray | None) -> None:
        self.grid = grid
        if center is None:
            turns = Rotation.random(N_TRIAL_TURNS, 0).as_matrix()
            busy = np.argsort(-hits, kind="stable")[:3000]
            costs = self._awkwardness(grid.coordinates[busy] @ turns.transpose(0, 2, 1))
            self.turn = turns[(costs @ hits[busy]).argmin()]
        else:
            longitude, latitude = math.atan2(center[1], center[0]), math.asin(center[2])
            self.turn = Rotation.from_euler("zy", [-longitude, latitude]).as_matrix()

    @abstractmethod
    def _awkwardness(self, points: np.ndarray) -> np.ndarray:
        """How badly the picture shows each point."""

    @abstractmethod
    def _flatten(self, points: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _unflatten(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The points that lie at these places in the picture, scaled to the unit disc."""

    def project(self, points: np.ndarray) -> np.ndarray:
        return self._flatten(points @ self.turn.T)

    def unproject(self, places: np.ndarray) -> np.ndarray:
        """The point on the sphere at each place. Those outside the outline repeat its rim."""
        u, v = np.moveaxis(places / self.semi_axes, -1, 0)
        excess = np.maximum(np.hypot(u, v), 1)
        return self._unflatten(u / excess, v / excess) @ self.turn

    @functools.cached_property
    def _pixels(self) -> np.ndarray:
        counts = (PIXEL_ROWS * self.semi_axes / self.semi_axes[1]).astype(int)
        shares = np.meshgrid(*((np.arange(n) + 0.5) * 2 / n - 1 for n in counts))
        return self.unproject(np.stack(shares, axis=-1).reshape(-1, 2) * self.semi_axes)

    @functools.cached_property
    def _mesh(self) -> Mesh:
        return Mesh(self.grid)

    @functools.cached_property
    def _interpolation(self) -> Any:
        return self._mesh.weights(self._pixels)

    def fill(self, ax: Any, layer: Layer, **style: Any) -> Any:
        if layer.is_smooth:
            weights = self._interpolation
            values = weights @ self._mesh.vertex_values(layer) / weights.sum(axis=1)
        elif layer.categories is not None:  # as the borders are drawn
            codes, shares = self._mesh.group_shares(layer)
            values = codes[(self._interpolation @ shares).argmax(axis=1)]
        else:
            values = layer.values[self.grid.nearest(self._pixels)]
        width, height = self.semi_axes
        outline = load("matplotlib.patches").Ellipse(
            (0, 0), 2 * width, 2 * height, fill=False, color="0.3", linewidth=0.8
        )
        image = ax.imshow(
            values.reshape(PIXEL_ROWS, -1),
            origin="lower",
            extent=(-width, width, -height, height),
            interpolation="bilinear",
            interpolation_stage="rgba",
            clip_path=ax.add_patch(outline),
            **style,
        )
        ax.set(xlim=(-1.03 * width, 1.03 * width), ylim=(-1.04 * height, 1.04 * height))
        ax.set(xticks=[], yticks=[], xlabel=self.caption, frame_on=False)
        return image

    def borders(self, codes: np.ndarray) -> np.ndarray:
        cut = cut_territories(self._mesh, Layer("", codes))
        return self.line(unit(broken_line(cut.borders)))

    def path(self, stops: np.ndarray) -> np.ndarray:
        return self.line(great_circle_path(stops, 0.02))

    def line(self, points: np.ndarray) -> np.ndarray:
        """A line on the sphere in the picture, broken at the seam."""
        x, y, _ = (points @ self.turn.T).T
        # Neighbouring points on two sides of the seam, which is the meridian at the back.
        crossings = (y[:-1] * y[1:] < 0) & (x[:-1] * abs(y[1:]) + x[1:] * abs(y[:-1]) < 0)
        return np.insert(self.project(points), np.flatnonzero(crossings) + 1, np.nan, axis=0)


class HammerCanvas(SphereCanvas):
    caption, size = "the whole sphere, in an equal-area projection", (9.0, 4.4)
    semi_axes = np.array([2.0, 1.0])

    def _awkwardness(self, points: np.ndarray) -> np.ndarray:
        return ((self._flatten(points) / self.semi_axes) ** 2).sum(axis=-1) ** 6

    def _flatten(self, points: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(points, -1, 0)
        ring, half = np.hypot(x, y), np.arctan2(y, x) / 2
        places = np.stack([2 * ring * np.sin(half), z], axis=-1)
        return places / np.sqrt(1 + ring * np.cos(half))[..., None]

    def _unflatten(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        # Hammer's projection is Lambert's picture of a hemisphere, with the longitudes doubled.
        squared = u**2 + v**2
        x, y, z = 1 - squared, u * np.sqrt(2 - squared), v * np.sqrt(2 - squared)
        ring, longitude = np.hypot(x, y), 2 * np.arctan2(y, x)
        return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), z], axis=-1)


class OrthographicCanvas(SphereCanvas):
    caption, size = "one side of the sphere", (6.6, 5.0)
    semi_axes = np.array([1.0, 1.0])

    def _awkwardness(self, points: np.ndarray) -> np.ndarray:
        return -np.sqrt(np.maximum(points[..., 0], 0))

    def _flatten(self, points: np.ndarray) -> np.ndarray:
        return np.where(points[:, :1] >= 0, points[:, 1:], np.nan)

    def _unflatten(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return np.stack([np.sqrt(np.maximum(1 - u**2 - v**2, 0)), u, v], axis=-1)


class PlaneCanvas(Canvas):
    size = (7.2, 5.2)

    def __init__(self, grid: PlanarGrid) -> None:
        self.grid = grid
        n_sides = 6 if grid.lattice == "hexagonal" else 4
        angles = (np.arange(n_sides) + 0.5) * 2 * np.pi / n_sides
        self.cell = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(angles[0]))
        self.side = np.tan(angles[0])

    def project(self, points: np.ndarray) -> np.ndarray:
        if not self.grid.toroidal:
            return points
        # The cells of the first row and column reach below zero.
        margin = self.grid.extent / self.grid.shape[::-1] / 2
        return (points + margin) % self.grid.extent - margin

    def fill(self, ax: Any, layer: Layer, **style: Any) -> Any:
        cells = load("matplotlib.collections").PolyCollection(
            self.grid.coordinates[:, None] + self.cell,
            array=layer.values,
            edgecolors="face",
            linewidths=0.3,
            **style,
        )
        ax.add_collection(cells)
        ax.margins(0.01)
        wraps = " (wraps around)" if self.grid.toroidal else ""
        ax.set(aspect="equal", xlabel=f"x, in node spacings{wraps}", ylabel=f"y{wraps}")
        return cells

    def _steps(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        steps, extent = ends - starts, self.grid.extent
        return steps - extent * np.round(steps / extent) if self.grid.toroidal else steps

    def borders(self, codes: np.ndarray) -> np.ndarray:
        edges = self.grid.edges[np.not_equal(*codes[self.grid.edges.T])]
        starts, ends = self.grid.coordinates[np.vstack([edges, edges[:, ::-1]]).T]
        steps = self._steps(starts, ends)
        middles, along = starts + steps / 2, steps[:, ::-1] * [-1, 1] * self.side / 2
        return np.hstack([middles - along, middles + along, np.nan * along]).reshape(-1, 2)

    def path(self, stops: np.ndarray) -> np.ndarray:
        stops = self.project(stops)
        starts, ends = stops[:-1], stops[1:]
        steps = self._steps(starts, ends)
        # A step across a torus's seam leaves at one border and comes back at the other.
        gaps = np.nan * steps
        return np.hstack([starts, starts + steps, gaps, ends - steps, ends, gaps]).reshape(-1, 2)


PROJECTIONS: dict[str, type[HammerCanvas | OrthographicCanvas]] = {
    "equal-area": HammerCanvas,
    "orthographic": OrthographicCanvas,
}
