"""The report's two maps: the globe, and the flat map of the whole sphere or of a planar grid."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from .._canvas import SphereCanvas
from .._layers import Layer
from .._maps import canvas_of
from .._relief import Relief, unit
from .._scene import PlacedSamples, Scene, cluster_names
from .._territories import broken_line, central_rows, cut_territories, territory_colors
from .._traces import (
    banded_scale,
    drawing_order,
    globe_scene,
    marker_points,
    marker_size,
    region_names_trace,
    territory_traces,
    xyz,
)

HEIGHT = 1.12
# The globe draws this many samples, to turn smoothly; the flat map draws all.
MAX_ON_GLOBE = 5000
MIN_VERTICES = 1000  # the globe is small, and each count has a mesh of its own
PIXEL_ROWS = 160
OUTSIDE = -1


class Atlas:
    def __init__(self, scene: Scene, samples: PlacedSamples) -> None:
        self.scene, self.samples, self.canvas = scene, samples, canvas_of(scene)
        self.places = self.canvas.project(samples.positions)
        self.relief = None
        if isinstance(self.canvas, SphereCanvas):
            self.relief = Relief(scene.grid, scene.u_matrix(), HEIGHT, MIN_VERTICES)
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
        layout: dict[str, Any] = {"xaxis": axes[0], "yaxis": axes[1] | {"scaleanchor": "x"}}
        page = {"flat": xyz(self.places) | {"layout": layout}, "markerSize": marker_size(n_samples)}
        if self.relief is None:
            return page | {"globe": None}
        rim = dict(zip(("x0", "y0", "x1", "y1"), self.corners.ravel().tolist(), strict=True))
        layout["shapes"] = [rim | {"type": "circle", "line": {"color": "#999999", "width": 2}}]
        globe = xyz(marker_points(self.relief, positions)) | {
            "scene": globe_scene(self.scene, HEIGHT) | {"dragmode": False},
            "order": drawing_order(n_samples, self.samples.groups),
            "limit": MAX_ON_GLOBE,
        }
        return page | {"globe": globe}

    def territories(self, model: Any, clusters: np.ndarray) -> dict[str, Any]:
        """Plotly traces of the clusters' areas, and their names where their samples are."""
        names = cluster_names(model.n_clusters_)
        groups = Layer("clusters", model.node_labels_, names)
        central = central_rows(self.places, clusters)
        shades = [territory_colors(len(names), is_neutral) for is_neutral in (False, True)]

        if self.relief is None or not isinstance(self.canvas, SphereCanvas):
            globe, borders = None, self.canvas.borders(groups.values)
            codes = groups.values[KDTree(self.scene.grid.coordinates).query(self.pixels)[1]]
        else:
            cut = cut_territories(self.relief, groups)
            globe = territory_traces(cut, shades[0])
            globe.append(region_names_trace(groups, self.relief) | {"mode": "none"})
            borders = self.canvas.line(unit(broken_line(cut.borders)))
            points = self.canvas.unproject(self.pixels)
            centres = KDTree(unit(cut.vertices[cut.triangles].sum(axis=1)))
            codes = cut.codes[centres.query(points)[1]].astype(int)
            codes[np.square(self.pixels / self.canvas.semi_axes).sum(axis=-1) > 1] = OUTSIDE
        x0, y0 = self.pixels[0, 0]
        areas = {"type": "heatmap", "z": codes, "zsmooth": "fast"}
        areas |= {"x0": x0, "y0": y0, "dx": self.pitch, "dy": self.pitch, "hoverinfo": "none"}
        line = {"mode": "lines", "line": {"color": "#444444", "width": 1}, "hoverinfo": "skip"}
        return {
            "globe": globe,
            "flat": [areas, xyz(borders) | line],
            "names": [[names[cluster], row] for cluster, row in central.items()],
            "globeShades": [banded_scale(colors) for colors in shades],
            "flatShades": [banded_scale(["white", *colors], OUTSIDE, "z") for colors in shades],
        }
