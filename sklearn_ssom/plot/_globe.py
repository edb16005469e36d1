"""The interactive globe."""

import html
from typing import Any

import numpy as np

from .._parameters import integer, number
from ..grid import GeodesicGrid
from ._relief import Relief, great_circle_path, unit
from ._scene import NO_LABEL, Layer, Samples, Scene
from ._style import (
    CATEGORY_COLORS,
    MAX_LEGEND_ENTRIES,
    MAX_PRINTED_NAMES,
    NO_LABEL_COLOR,
    RELIEF_COLORS,
    category_color,
    load,
    shorten,
)

# Hover text is cut to this many bytes of HTML in all.
TEXT_BUDGET = 4_000_000
MARKER_SYMBOLS = ("circle", "diamond", "square", "cross")
LIGHTING = {"ambient": 0.76, "diffuse": 0.27, "specular": 0.04, "roughness": 0.8, "fresnel": 0.05}
LIGHT_POSITION = {"x": -300, "y": 500, "z": -1000}


def plot_globe(
    model: Any,
    X: Any = None,
    labels: Any = None,
    *,
    names: Any = None,
    path: bool = False,
    features: Any = None,
    kind: str | None = None,
    height: float = 1.15,
    max_samples: int = 50_000,
    title: str | None = None,
) -> Any:
    """Draw a spherical map as a globe that turns, with mountains where neighbours differ.

    Parameters
    ----------
    model : fitted spherical map, or an estimator or Pipeline that ends in one
    X : samples, default=None
        They stand on the surface at their ``embed`` positions.
    labels : array-like of shape (n_samples,), default=None
        What colours the samples; by default the model's clusters, classes or masks.
    names : array-like of shape (n_samples,), default=None
        Shown on hovering, and printed if there are few. By default a pandas index, or the row.
    path : bool, default=False
        Join the samples, in order, along the surface.
    features : list of str or int, default=None
        Features or n-grams for the colour menu; by default the six that vary most.
    kind : str, default=None
        The U-matrix that shapes the relief, as in :func:`~sklearn_ssom.metrics.u_matrix`.
    height : float, default=1.15
        Radius of the highest peak; the deepest valley has radius 1.
    max_samples : int, default=50_000
        Beyond this, samples are thinned, the rarest labels least, and the figure says so.
    title : str, default=None

    Returns
    -------
    figure : plotly.graph_objects.Figure
        It shows itself in Jupyter; ``write_html`` gives one file that needs no network.
    """
    graph_objects = load("plotly.graph_objects")
    number(1, 10).check("height", height)
    integer(1).check("max_samples", max_samples)
    scene = Scene(model)
    if not isinstance(scene.grid, GeodesicGrid):
        raise ValueError("plot_globe needs a spherical map; draw a planar one with MapDisplay.")
    layers = {name: compute() for name, compute in scene.layers(features).items()}
    first = f"U-matrix ({kind or scene.som._distance_kinds[0]})"
    relief = Relief(scene.grid, layers.get(first) or scene.u_matrix(kind), height)
    traces, buttons = _surfaces(scene, relief, {first: layers[first]} | layers)

    layout = _layout(buttons, height, _best_view(scene), title)
    if (samples := scene.samples(X, labels, names)) is not None:
        rows = _thin(samples, max_samples)
        traces += _markers(samples, rows, relief.stand(samples.positions[rows], 0.012))
        if samples.names is not None and len(rows) <= MAX_PRINTED_NAMES:
            # High enough that the curve of the surface does not swallow their ends.
            texts = {"text": [_text(samples.names[row], 24) for row in rows], "hoverinfo": "skip"}
            places = _xyz(relief.stand(samples.positions[rows], 0.14))
            traces.append({"type": "scatter3d", "mode": "text", "name": "names"} | texts | places)
        if path:
            points = great_circle_path(samples.positions[rows], scene.grid.spacing / 4)
            line = {"color": "#333333", "width": 3}
            trace = {"type": "scatter3d", "mode": "lines", "name": "path", "hoverinfo": "skip"}
            traces.append(trace | _xyz(relief.stand(points, 0.012)) | {"line": line})
        if len(rows) < len(samples.positions):
            note = f"Showing {len(rows):,} of {len(samples.positions):,} samples"
            layout["annotations"] = [{"text": note, "x": 0.5, "y": 0, "showarrow": False}]
    return graph_objects.Figure(traces, layout)


def _text(value: Any, limit: int = 60) -> str:
    """Users' text as plotly's markup shows it literally; a dollar sign would start TeX."""
    return html.escape(shorten(value, limit), quote=False).replace("$", "&#36;")


def _xyz(points: np.ndarray) -> dict[str, Any]:
    return dict(zip("xyz", np.ascontiguousarray(points.T, dtype=np.float32), strict=True))


def _surfaces(
    scene: Scene, relief: Relief, layers: dict[str, Layer]
) -> tuple[list[Any], list[Any]]:
    """A mesh for quantities, one for the model's groups if it has any, and the menu's buttons."""
    mesh = {"type": "mesh3d", "flatshading": False, "lighting": LIGHTING, "hoverinfo": "text"}
    mesh["lightposition"] = LIGHT_POSITION
    mesh |= _xyz(relief.vertices) | dict(zip("ijk", relief.triangles.T.copy(), strict=True))
    bar = {"len": 0.55, "thickness": 14, "x": 0.01, "y": 0.45, "outlinewidth": 0}
    first, groups = next(iter(layers.values())), scene.groups
    traces: list[Any] = [
        mesh
        | {
            "name": "surface",
            "intensity": relief.vertex_values(first).astype(np.float32),
            "colorscale": _even_scale(RELIEF_COLORS),
            "colorbar": bar | {"title": {"text": _text(first.title), "side": "right"}},
            "text": _node_summaries(scene)[scene.grid.nearest(relief.directions)],
        }
    ]
    if groups is not None and groups.categories is not None:
        names, codes = (
            [_text(name, 20) for name in groups.categories],
            relief.triangle_categories(groups),
        )
        bands = [(k + side) / len(names) for k in range(len(names)) for side in (0, 1)]
        traces.append(
            mesh
            | {
                "name": groups.title,
                "visible": False,
                "intensitymode": "cell",
                "intensity": codes.astype(np.float32),
                "cmin": -0.5,
                "cmax": len(names) - 0.5,
                "colorscale": [
                    [stop, category_color(k // 2, 0.55)] for k, stop in enumerate(bands)
                ],
                "colorbar": bar | {"tickvals": list(range(len(names))), "ticktext": names},
                "text": np.array(names, dtype=object)[codes],
            }
        )

    # A button deals each of its lists out to the meshes in turn; the hidden one ignores its share.
    buttons = []
    for name, layer in layers.items():
        is_quantity = layer.categories is None
        changes: dict[str, list[Any]] = {"visible": [is_quantity, not is_quantity]}
        if is_quantity:
            changes["intensity"] = [_rounded(_vertex_colors(relief, layer))]
        else:
            changes["intensity"] = [relief.triangle_categories(layer).tolist()]
        changes["colorbar.title.text"] = [_text(layer.title) if is_quantity else ""]
        buttons.append(
            {
                "label": _text(name, 40),
                "method": "restyle",
                "args": [changes, list(range(len(traces)))],
            }
        )
    return traces, buttons


def _vertex_colors(relief: Relief, layer: Layer) -> np.ndarray:
    if layer.is_smooth:
        return relief.vertex_values(layer)
    return layer.values[relief.grid.nearest(relief.directions)]


def _rounded(values: np.ndarray) -> list[float]:
    """With just enough digits to colour by, which keeps the file small."""
    return values.astype(float).round(3 - int(np.log10(np.ptp(values) or 1))).tolist()


def _even_scale(colors: tuple[str, ...]) -> list[list[Any]]:
    return [[k / (len(colors) - 1), color] for k, color in enumerate(colors)]


def _node_summaries(scene: Scene) -> np.ndarray:
    """Hover text for each node."""
    groups, values = scene.groups, scene.feature_values
    spreads = values.std(axis=0)
    standout = ((values - values.mean(axis=0)) / np.where(spreads > 0, spreads, 1)).argmax(axis=1)
    lines = []
    for node, column in enumerate(standout):
        group = (
            f", {_text(groups.categories[groups.values[node]], 30)}"
            if groups and groups.categories
            else ""
        )
        lines.append(
            f"node {node}{group}<br>won {scene.som.hits_[node]:,.0f} samples<br>"
            f"high in {_text(scene.feature_names[column], 30)} ({values[node, column]:.3g})"
        )
    return np.array(lines, dtype=object)


def _thin(samples: Samples, limit: int) -> np.ndarray:
    """Rows to show, in order: each label's samples are drawn in turn, so rare ones stay."""
    n_samples, labels = len(samples.positions), samples.labels
    if n_samples <= limit:
        return np.arange(n_samples)
    rows = np.random.default_rng(0).permutation(n_samples)
    if labels is not None and labels.categories is not None:
        rows = rows[np.argsort(labels.values[rows], kind="stable")]
        ranks = np.arange(n_samples) - np.searchsorted(labels.values[rows], labels.values[rows])
        rows = rows[np.argsort(ranks, kind="stable")]
    return np.sort(rows[:limit])


def _markers(samples: Samples, rows: np.ndarray, points: np.ndarray) -> list[Any]:
    """A trace for each label, so that the legend filters them."""
    labels, room = samples.labels, TEXT_BUDGET // len(rows)
    names = [f"sample {row}" for row in rows.tolist()]
    if samples.names is not None:
        names = [_text(samples.names[row], min(80, max(12, room // 4))) for row in rows.tolist()]
    hover = np.array(names, dtype=object)
    if samples.groups is not None:
        hover += _hover_lines(samples.groups)[rows]

    size = float(np.interp(np.log10(len(rows)), [1, 3, 4.7], [7, 4, 1.5]))
    marker: dict[str, Any] = {"size": size, "color": category_color(0)}

    def trace(name: str, chosen: Any, style: dict[str, Any], in_legend: bool) -> dict[str, Any]:
        return _xyz(points[chosen]) | {
            "type": "scatter3d",
            "name": name,
            "mode": "markers",
            "hovertext": hover[chosen],
            "hoverinfo": "text+name" if in_legend and labels is not samples.groups else "text",
            "hoverlabel": {"namelength": -1},
            "showlegend": in_legend,
            "marker": marker | style,
        }

    if labels is None:
        return [trace("samples", slice(None), {}, False)]
    values = labels.values[rows]
    if labels.categories is None:
        bar = {
            "title": {"text": _text(labels.title), "side": "right"},
            "len": 0.55,
            "thickness": 14,
        }
        known = ~np.isnan(values)
        style = {"color": values[known], "colorscale": "Plasma", "colorbar": bar}
        blank = trace(NO_LABEL, ~known, {"color": NO_LABEL_COLOR}, True)
        return [trace("samples", known, style, False), *[blank] * (not known.all())]
    if len(labels.categories) > MAX_LEGEND_ENTRIES:
        hover += _hover_lines(labels)[rows] if labels is not samples.groups else ""
        style = {"color": values % len(CATEGORY_COLORS), "colorscale": _even_scale(CATEGORY_COLORS)}
        return [trace("samples", slice(None), style, False)]
    return [
        trace(
            _text(labels.categories[code], 40),
            values == code,
            {"color": category_color(code), "symbol": MARKER_SYMBOLS[code // len(CATEGORY_COLORS)]},
            True,
        )
        for code in np.unique(values).tolist()
    ]


def _hover_lines(layer: Layer) -> np.ndarray:
    return np.array([f"<br>{_text(name, 30)}" for name in layer.categories or []], object)[
        layer.values
    ]


def _best_view(scene: Scene) -> np.ndarray:
    """The direction from which most samples, of most groups, are in plain sight."""
    views = unit(GeodesicGrid(162).coordinates + 0.01)  # never along the camera's up
    codes = np.zeros(scene.grid.n_nodes, int) if scene.groups is None else scene.groups.values
    seen = np.maximum(views @ scene.grid.coordinates.T - 0.4, 0) * scene.som.hits_
    return views[np.argmax([np.sqrt(np.bincount(codes, row)).sum() for row in seen])]


def _layout(
    buttons: list[Any], height: float, view: np.ndarray, title: str | None
) -> dict[str, Any]:
    axis = {"visible": False, "showspikes": False, "range": [-height - 0.16, height + 0.16]}
    return {
        "template": "none",
        "paper_bgcolor": "#EDF1F7",
        "title": {"text": _text(title, 200), "x": 0.5, "y": 0.98} if title else {},
        "scene": {
            "xaxis": axis,
            "yaxis": axis,
            "zaxis": axis,
            "aspectmode": "manual",
            "aspectratio": dict.fromkeys("xyz", 2.1),
            "dragmode": "orbit",
            "camera": {
                "eye": dict(zip("xyz", (2 * view).tolist(), strict=True)),
                "projection": {"type": "orthographic"},
            },
        },
        "margin": {"l": 10, "r": 10, "t": 40, "b": 10},
        "showlegend": True,
        "legend": {"itemsizing": "constant", "y": 0.9},
        "updatemenus": [
            {"buttons": buttons, "x": 0.01, "y": 1, "xanchor": "left", "yanchor": "top"}
        ],
        # plotly's own button would upload the figure, with the users' data in it.
        "modebar": {"remove": ["sendChartToCloud"]},
        "uirevision": "globe",
    }
