"""The report's two maps: the globe, and the flat map of the whole sphere or of a planar grid."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ...grid import GeodesicGrid
from .._maps import canvas_of
from .._relief import Relief, unit
from .._scene import Layer, Samples, Scene, cluster_names
from .._territories import broken_line, central_rows, cut_territories, territory_colors
from .._traces import (
    LIFT,
    banded_scale,
    globe_scene,
    marker_size,
    names_trace,
    territory_traces,
    drawing_order,
    xyz,
)

HEIGHT = 1.12
# The globe draws this many samples, to turn smoothly; the flat map draws all.
MAX_ON_GLOBE = 5000
PIXEL_ROWS = 160
OUTSIDE = -1


class Atlas:
    def __init__(self, scene: Scene, samples: Samples) -> None:
        self.scene, self.samples = scene, samples
        self.canvas: Any = canvas_of(scene)
        self.places = self.canvas.project(samples.positions)
        self.relief = None
        if isinstance(scene.grid, GeodesicGrid):
            self.relief = Relief(scene.grid, scene.u_matrix(), HEIGHT)
            self.corners = np.array([-1, 1])[:, None] * self.canvas.semi_axes
        else:
            coordinates = scene.grid.coordinates
            self.corners = np.array([coordinates.min(axis=0) - 0.5, coordinates.max(axis=0) + 0.5])
        size = self.corners[1] - self.corners[0]
        self.pitch = np.sqrt(size.prod() / 2) / PIXEL_ROWS
        xs, ys = (np.arange(low, high, self.pitch) + self.pitch / 2 for low, high in self.corners.T)
        self.pixels = np.stack(np.meshgrid(xs, ys), axis=-1)

    def for_page(self) -> dict[str, Any]:
        positions, n_samples = self.samples.positions, len(self.places)
        axes = [{"visible": False, "range": limits} for limits in (1.02 * self.corners.T).tolist()]
        layout = {"xaxis": axes[0], "yaxis": axes[1] | {"scaleanchor": "x"}}
        page = {"flat": xyz(self.places) | {"layout": layout}, "markerSize": marker_size(n_samples)}
        if self.relief is None:
            return page | {"globe": None}
        globe = xyz(self.relief.stand(positions, LIFT)) | {
            "scene": globe_scene(self.scene, HEIGHT) | {"dragmode": False},
            "order": drawing_order(n_samples, self.samples.groups),
            "limit": MAX_ON_GLOBE,
        }
        return page | {"globe": globe}

    def territories(self, model: Any, clusters: np.ndarray) -> dict[str, Any]:
        """Plotly traces of the clusters' areas, and their names where their samples are."""
        names = cluster_names(model.n_clusters_)
        groups, positions = Layer("clusters", model.node_labels_, names), self.samples.positions
        central = central_rows(positions, clusters)
        texts, rows = [names[cluster] for cluster in central], list(central.values())
        shades = [territory_colors(len(names), is_neutral) for is_neutral in (False, True)]

        if self.relief is None:
            globe, borders = None, self.canvas.borders(groups.values)
            codes = groups.values[KDTree(self.scene.grid.coordinates).query(self.pixels)[1]]
        else:
            cut = cut_territories(self.relief, groups)
            globe = territory_traces(cut, shades[0])
            printed = names_trace(texts, self.relief.stand(positions[rows], LIFT), "regions")
            globe.append(printed | {"mode": "none"})
            borders = self.canvas.line(unit(broken_line(cut.borders)))
            points = self.canvas.unproject(self.pixels)
            centres = KDTree(unit(cut.vertices[cut.triangles].sum(axis=1)))
            codes = cut.codes[centres.query(points)[1]]
            codes[np.square(self.pixels / self.canvas.semi_axes).sum(axis=-1) > 1] = OUTSIDE
        x0, y0 = self.pixels[0, 0]
        areas = {"type": "heatmap", "z": codes.astype(np.int16), "zsmooth": "fast"}
        areas |= {"x0": x0, "y0": y0, "dx": self.pitch, "dy": self.pitch, "hoverinfo": "skip"}
        line = {"mode": "lines", "line": {"color": "#444444", "width": 1}, "hoverinfo": "skip"}
        return {
            "globe": globe,
            "flat": [areas, xyz(borders) | line],
            "names": [[text, row] for text, row in zip(texts, rows, strict=True)],
            "globeShades": [banded_scale(colors) for colors in shades],
            "flatShades": [banded_scale(["white", *colors], OUTSIDE, "z") for colors in shades],
        }
