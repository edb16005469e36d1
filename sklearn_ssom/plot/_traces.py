"""Pieces of plotly figures, as plain dicts, that the globe and the report share."""

import html
import re
from importlib.resources import files
from typing import Any

import numpy as np

from ..grid import GeodesicGrid
from ._layers import Layer
from ._relief import Relief, unit
from ._scene import Scene
from ._style import shorten
from ._territories import Territories, broken_line, central_rows

LIGHTING = {"ambient": 0.76, "diffuse": 0.27, "specular": 0.04, "roughness": 0.8, "fresnel": 0.05}
LIGHT_POSITION = {"x": -300, "y": 500, "z": -1000}
# Zooming swells the globe, which must never reach the eye. The distance does not alter its size.
EYE_DISTANCE = 60
LIFT = 0.012  # of what stands on the surface


def web_file(name: str) -> str:
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")


def markup(value: Any, limit: int = 60) -> str:
    """Users' text as plotly's markup shows it literally; $ would start TeX, and % a template."""
    text = html.escape(shorten(value, limit), quote=False)
    return text.replace("$", "&#36;").replace("%{", "&#37;{")


def xyz(points: np.ndarray) -> dict[str, Any]:
    return dict(zip("xyz", np.ascontiguousarray(points.T, dtype=np.float32), strict=False))


def even_scale(colors: Any) -> list[list[Any]]:
    return [[k / (len(colors) - 1), color] for k, color in enumerate(colors)]


def banded_scale(colors: list[str], first: int = 0, axis: str = "c") -> dict[str, Any]:
    """Gives the codes from ``first`` on a colour each."""
    n_colors = len(colors)
    bands = [[(k + side) / n_colors, color] for k, color in enumerate(colors) for side in (0, 1)]
    limits = {f"{axis}min": first - 0.5, f"{axis}max": first + n_colors - 0.5}
    return {"colorscale": bands, "showscale": False} | limits


def mesh_trace(vertices: np.ndarray, triangles: np.ndarray) -> dict[str, Any]:
    corners = triangles.T.astype(np.min_scalar_type(len(vertices)), order="C")
    light = {"flatshading": False, "lighting": LIGHTING, "lightposition": LIGHT_POSITION}
    return {"type": "mesh3d"} | light | xyz(vertices) | dict(zip("ijk", corners, strict=True))


def territory_traces(territories: Territories, colors: list[str]) -> list[dict[str, Any]]:
    """The areas, and their borders."""
    areas = mesh_trace(territories.vertices, territories.triangles) | banded_scale(colors)
    areas |= {
        "intensitymode": "cell",
        "intensity": territories.codes.astype(np.min_scalar_type(len(colors))),
    }
    return [areas, line_trace("borders", 1.003 * broken_line(territories.borders), "#444444", 2)]


def line_trace(name: str, points: np.ndarray, color: Any, width: float) -> dict[str, Any]:
    line = {"color": color, "width": width}
    trace = {"type": "scatter3d", "mode": "lines", "hoverinfo": "skip", "showlegend": False}
    return trace | {"name": name, "line": line} | xyz(points)


def names_trace(names: list[Any], points: np.ndarray, role: str = "names") -> dict[str, Any]:
    """Text on the globe. Its script prints the traces whose ``meta`` is a role, and arranges them.

    WebGL text knows no entities and only a few tags, which a word joiner keeps as text.
    """
    texts = [re.sub(r"<(?=/?(br?|i|su[bp])>)", "<\u2060", shorten(name, 24)) for name in names]
    trace = {"type": "scatter3d", "mode": "text", "hoverinfo": "skip", "showlegend": False}
    places = dict(zip("xyz", points.T.tolist(), strict=True))
    return trace | places | {"name": role, "meta": role, "text": texts}


def region_names_trace(groups: Layer, relief: Relief) -> dict[str, Any]:
    """Each group's name at its middle, with other places in it for when that is out of sight."""
    grid, codes = relief.grid, groups.values
    central, points = central_rows(grid.coordinates, codes), relief.stand(grid.coordinates, LIFT)
    is_inner = np.ones(grid.n_nodes, dtype=bool)
    is_inner[grid.edges[np.not_equal(*codes[grid.edges.T])]] = False
    inner = [points[is_inner & (codes == code)].round(3) for code in central]
    names = [(groups.categories or [])[code] for code in central]
    trace = names_trace(names, points[list(central.values())], "regions")
    return trace | {"customdata": [part[:: 1 + len(part) // 40].tolist() for part in inner]}


def marker_size(n_samples: int) -> float:
    return float(np.interp(np.log10(n_samples), [1, 3, 4.7], [7, 4, 1.5]))


def marker_points(relief: Relief, directions: np.ndarray) -> np.ndarray:
    """Large markers stand higher, so that slopes do not swallow them."""
    return relief.stand(directions, max(LIFT, 0.004 * marker_size(len(directions))))


def commonest_codes(values: np.ndarray, limit: int) -> np.ndarray:
    """Up to ``limit`` of the codes that occur, in their own order."""
    codes, counts = np.unique(values, return_counts=True)
    return np.sort(codes[np.argsort(-counts, kind="stable")[:limit]])


def drawing_order(n_samples: int, labels: Layer | None) -> np.ndarray:
    """Each label's rows in turn, so that any first part keeps the rare labels."""
    rows = np.random.default_rng(0).permutation(n_samples)
    if labels is not None and labels.categories is not None:
        rows = rows[np.argsort(labels.values[rows], kind="stable")]
        ranks = np.arange(n_samples) - np.searchsorted(labels.values[rows], labels.values[rows])
        rows = rows[np.argsort(ranks, kind="stable")]
    return rows


def globe_scene(scene: Scene, height: float) -> dict[str, Any]:
    """plotly's ``layout.scene``, turned to the best view."""
    axis = {"visible": False, "showspikes": False, "range": [-height - 0.05, height + 0.05]}
    eye = dict(zip("xyz", (EYE_DISTANCE * _best_view(scene)).tolist(), strict=True))
    return {f"{name}axis": axis for name in "xyz"} | {
        "aspectmode": "manual",
        "aspectratio": dict.fromkeys("xyz", 2),
        "dragmode": "orbit",
        "camera": {"eye": eye, "projection": {"type": "orthographic"}},
    }


def _best_view(scene: Scene) -> np.ndarray:
    """The direction from which most samples, of most groups, are in plain sight."""
    views = unit(GeodesicGrid(162).coordinates + 0.01)  # never along the camera's up
    codes = np.zeros(scene.grid.n_nodes, int) if scene.groups is None else scene.groups.values
    seen = np.maximum(views @ scene.grid.coordinates.T - 0.4, 0) * scene.som.hits_
    return views[np.argmax([np.sqrt(np.bincount(codes, row)).sum() for row in seen])]
