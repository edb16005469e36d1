"""The interactive globe."""

from typing import Any

import numpy as np

from .._parameters import integer, number
from ..cluster._clusterer import HMMClusterer
from ..cluster.summary import ClusterSummary
from ..grid import GeodesicGrid
from ._layers import NO_LABEL, Layer
from ._relief import Relief, great_circle_path, unit
from ._scene import PlacedSamples, Scene
from ._style import (
    CATEGORY_COLORS,
    MAX_LEGEND_ENTRIES,
    MAX_PRINTED_NAMES,
    NO_LABEL_COLOR,
    RELIEF_COLORS,
    category_color,
    load,
)
from ._territories import broken_line, central_rows, cut_territories, territory_colors
from ._traces import (
    LIFT,
    commonest_codes,
    drawing_order,
    even_scale,
    globe_scene,
    line_trace,
    marker_points,
    marker_size,
    markup,
    mesh_trace,
    names_trace,
    region_names_trace,
    territory_traces,
    xyz,
)

# Hover text is cut to this many bytes of HTML in all.
TEXT_BUDGET = 4_000_000
MARKER_SYMBOLS = ("circle", "diamond", "square", "cross")
MAX_MARKS = 200  # arrows, or changes of group, on a path
# Colour bars lie under the globe, where they cover nothing at any width.
BAR = {"orientation": "h", "y": 0, "yanchor": "top", "thickness": 10, "outlinewidth": 0}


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
        Join the samples, in order, along the surface. Arrows give the direction, and marks the
        start, the end and each change of the model's group.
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
    load("plotly.graph_objects")
    from ._globe_figure import GlobeFigure

    number(1, 10).check("height", height)
    integer(1).check("max_samples", max_samples)
    scene = Scene(model)
    if not isinstance(scene.grid, GeodesicGrid):
        raise ValueError("plot_globe needs a spherical map; draw a planar one with MapDisplay.")
    first = f"U-matrix ({kind or scene.geometry.default_kind})"
    layers = {first: scene.u_matrix(kind)} | scene.layers(features)
    relief, samples = Relief(scene.grid, layers[first], height), scene.samples(X, labels, names)

    summaries = _node_summaries(scene, samples)
    traces = [_surface(relief, layers[first], summaries)]
    if scene.groups is not None:
        traces += _territories(scene.groups, relief, summaries, is_neutral=labels is not None)
    buttons = [_button(name, layer, relief, traces) for name, layer in layers.items()]
    n_features = sum(name.startswith("feature ") for name in layers)
    notes = [f"The menu has {some}"] if (some := scene.features_left_out(n_features)) else []

    if samples is not None:
        rows = np.sort(drawing_order(len(samples.positions), samples.labels)[:max_samples])
        traces += _markers(samples, rows, marker_points(relief, samples.positions[rows]))
        if path:
            traces += _path(samples, rows, relief)
        if len(rows) < len(samples.positions):
            notes.insert(0, f"Showing {len(rows):,} of {len(samples.positions):,} samples")
    if any("colorbar" in trace.get("marker", ()) for trace in traces):
        traces[0]["colorbar"] |= {"x": 0.25, "len": 0.5}
    return GlobeFigure(traces, _layout(globe_scene(scene, height), buttons, title, notes))


def _describe(clusterer: Any, samples: PlacedSamples | None) -> list[ClusterSummary]:
    if samples is None or samples.groups is None:
        return []
    return clusterer.describe(samples.X, 3, labels=samples.groups.values)


def _node_summaries(scene: Scene, samples: PlacedSamples | None) -> tuple[np.ndarray, np.ndarray]:
    """Hover text for each node: what it is, and what sets it or its cluster apart."""
    groups, hits = scene.groups, scene.som.hits_
    facts = np.array([f"node {k}, samples won: {won:,.0f}" for k, won in enumerate(hits)], object)
    if groups is not None:
        facts += _hover_lines(groups)
    if groups is not None and isinstance(scene.model, HMMClusterer):
        traits = np.full(scene.model.n_clusters_, "", dtype=object)
        for summary in _describe(scene.model, samples):
            lines = [f"<br>{markup(text)} ({amount})" for text, amount in summary.contrasts()]
            traits[summary.cluster] = "".join(lines)
        return facts, traits[groups.values]
    names, values = scene.features
    spreads = values.std(axis=0)
    standout = ((values - values.mean(axis=0)) / np.where(spreads > 0, spreads, 1)).argmax(axis=1)
    return facts, np.array([f"<br>high in {markup(names[k], 30)}" for k in standout], object)


def _hover_template(layer: Layer) -> str:
    """The value that the colour shows; only where that is no feature, what stands out."""
    value = f"{markup(layer.title)}: %{{intensity:.5~g}}<br>"
    is_feature = layer.is_smooth and layer.edge_values is None
    return f"{value}%{{text}}{'' if is_feature else '%{customdata}'}<extra></extra>"


def _surface(relief: Relief, layer: Layer, summaries: Any) -> dict[str, Any]:
    facts, traits = (lines[relief.grid.nearest(relief.directions)] for lines in summaries)
    title = {"text": markup(layer.title), "side": "bottom"}
    return mesh_trace(relief.vertices, relief.triangles) | {
        "name": "surface",
        "intensity": relief.vertex_values(layer).astype(np.float32),
        "colorscale": even_scale(RELIEF_COLORS),
        "colorbar": BAR | {"len": 0.7, "title": title},
        "text": facts,
        "customdata": traits,
        "hovertemplate": _hover_template(layer),
    }


def _territories(groups: Layer, relief: Relief, summaries: Any, is_neutral: bool) -> list[Any]:
    """The areas of the model's groups, their borders and their names; all hidden at first."""
    names, territories = groups.categories or [], cut_territories(relief, groups)
    areas, borders = territory_traces(territories, territory_colors(len(names), is_neutral))
    central = central_rows(relief.grid.coordinates, groups.values)
    hover = np.array([markup(name) for name in names], dtype=object)
    hover[list(central)] += summaries[1][list(central.values())] * (groups.title == "clusters")
    areas |= {"name": groups.title, "text": hover[territories.codes], "hoverinfo": "text"}
    texts = region_names_trace(groups, relief)
    return [trace | {"visible": False} for trace in (areas, borders, texts)]


def _button(name: str, layer: Layer, relief: Relief, traces: list[Any]) -> dict[str, Any]:
    """An entry of the menu. It recolours the surface, or shows the territories in its place."""
    is_quantity, n_traces = layer.categories is None, len(traces)
    changes: dict[str, list[Any]] = {"visible": [is_quantity] + [not is_quantity] * (n_traces - 1)}
    if is_quantity:
        changes["intensity"] = [_rounded(_vertex_colors(relief, layer)), *[None] * (n_traces - 1)]
        changes["colorbar.title.text"] = [markup(layer.title)]
        changes["hovertemplate"] = [_hover_template(layer)]
    else:
        # The other entries reach the areas too, and wipe these.
        changes["intensity"] = [None, traces[1]["intensity"].tolist(), None, None]
        changes["hovertemplate"] = ["%{text}<extra></extra>"]
    return {"label": markup(name, 40), "method": "restyle", "args": [changes, [*range(n_traces)]]}


def _vertex_colors(relief: Relief, layer: Layer) -> np.ndarray:
    if layer.is_smooth:
        return relief.vertex_values(layer)
    return layer.values[relief.grid.nearest(relief.directions)]


def _rounded(values: np.ndarray) -> list[float]:
    """With just enough digits to colour by, which keeps the file small."""
    return values.astype(float).round(3 - int(np.log10(np.ptp(values) or 1))).tolist()


def _markers(samples: PlacedSamples, rows: np.ndarray, points: np.ndarray) -> list[Any]:
    """A trace for each label, so that the legend filters them, and one for their names."""
    labels, room = samples.labels, TEXT_BUDGET // len(rows)
    names = [f"sample {row}" for row in rows.tolist()]
    if samples.names is not None:
        names = [markup(samples.names[row], min(80, max(12, room // 4))) for row in rows.tolist()]
    hover = np.array(names, dtype=object)
    if samples.groups is not None:
        hover += _hover_lines(samples.groups)[rows]
    is_own = labels is not samples.groups
    if is_own and labels and len(labels.categories or []) > MAX_LEGEND_ENTRIES:
        hover += _hover_lines(labels)[rows]

    traces = []
    for index, (name, chosen, style) in enumerate(_marker_groups(labels, rows)):
        group = {"legendgroup": f"label {index}"}
        traces.append(
            xyz(points[chosen])
            | group
            | {
                "type": "scatter3d",
                "name": name or "samples",
                "mode": "markers",
                "hovertext": hover[chosen],
                "hoverinfo": "text+name" if name and is_own else "text",
                "hoverlabel": {"namelength": -1},
                "showlegend": bool(name),
                "marker": {"size": marker_size(len(rows))} | style,
            }
        )
        if samples.names is not None and len(rows) <= MAX_PRINTED_NAMES:
            texts = [samples.names[row] for row in rows[chosen]]
            traces.append(names_trace(texts, points[chosen]) | group)
    return traces


def _marker_groups(labels: Layer | None, rows: np.ndarray) -> list[tuple[str, Any, Any]]:
    """Each group's entry in the legend, if any, its members among ``rows``, and its style."""
    if labels is None:
        return [("", slice(None), {"color": category_color(0)})]
    values, grey = labels.values[rows], {"color": NO_LABEL_COLOR}
    if labels.categories is None:
        bar = BAR | {
            "x": 0.75,
            "len": 0.5,
            "title": {"text": markup(labels.title), "side": "bottom"},
        }
        known = ~np.isnan(values)
        style = {"color": values[known], "colorscale": "Plasma", "colorbar": bar}
        return [("", known, style), *[(NO_LABEL, ~known, grey)] * (not known.all())]
    listed = commonest_codes(values, MAX_LEGEND_ENTRIES)
    groups = []
    for place, code in enumerate(listed.tolist()):
        index = code if len(labels.categories) <= MAX_LEGEND_ENTRIES else place
        symbol = MARKER_SYMBOLS[index // len(CATEGORY_COLORS)]
        style = {"color": category_color(index), "symbol": symbol}
        groups.append((markup(labels.categories[code], 40), values == code, style))
    if (rest := ~np.isin(values, listed)).any():
        groups.insert(0, (f"{len(np.unique(values[rest])):,} rarer labels", rest, grey))
    return groups


def _hover_lines(layer: Layer) -> np.ndarray:
    lines = [f"<br>{markup(name, 30)}" for name in layer.categories or []]
    return np.array(lines, object)[layer.values]


def _path(samples: PlacedSamples, rows: np.ndarray, relief: Relief) -> list[Any]:
    """The line through the samples, with its arrows, its ends and its changes of group."""
    line = great_circle_path(samples.positions[rows], relief.grid.spacing / 4)
    traces = [
        line_trace("path", relief.stand(line, LIFT), "#333333", 3) | {"showlegend": True},
        line_trace("direction", _arrowheads(line, relief), "#333333", 4),
    ]
    traces = [trace | {"legendgroup": "path"} for trace in traces]
    marks = {"start": ([0], "circle-open"), "end": ([len(samples.positions) - 1], "square-open")}
    if samples.groups is not None:
        changes = 1 + np.flatnonzero(np.diff(samples.groups.values))
        shown = changes[:: 1 + len(changes) // MAX_MARKS].tolist()
        some = f" ({len(shown)} of {len(changes):,})" * (len(shown) < len(changes))
        marks |= {f"change{some}": (shown, "diamond-open")} if shown else {}
    for name, (steps, symbol) in marks.items():
        points = relief.stand(samples.positions[steps], 4 * LIFT)
        hover = [markup(samples.names[k]) if samples.names else f"sample {k}" for k in steps]
        marker = {"symbol": symbol, "size": 12 if name in ("start", "end") else 7, "color": "black"}
        trace = {"type": "scatter3d", "mode": "markers", "name": name, "legendgroup": name}
        traces.append(trace | xyz(points) | {"marker": marker, "hovertext": hover})
        traces[-1]["hoverinfo"] = "text+name"
        if name in ("start", "end"):
            traces.append(names_trace([name], points, "regions") | {"legendgroup": name})
    return traces


def _arrowheads(line: np.ndarray, relief: Relief, size: float = 0.035) -> np.ndarray:
    """A broken line of chevrons, evenly spread along a line of unit vectors."""
    steps = np.diff(line, axis=0)
    travelled = np.cumsum(np.linalg.norm(steps, axis=1))
    length = travelled[-1] if len(steps) else 0
    spacing = max(8 * size, length / MAX_MARKS)
    at = np.searchsorted(travelled, np.arange(spacing / 2, length, spacing))
    if not len(at):
        return np.empty((0, 3))
    tips, back = line[at + 1], -size * unit(steps[at])
    aside = np.cross(tips, back) / 2
    corners = unit(np.stack([tips + back + aside, tips, tips + back - aside], axis=1))
    return broken_line(relief.stand(corners.reshape(-1, 3), LIFT).reshape(-1, 3, 3))


def _layout(
    scene: dict[str, Any], buttons: list[Any], title: str | None, notes: list[str]
) -> dict[str, Any]:
    corner = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom"}
    note = {"text": "<br>".join(notes), "align": "left", "font": {"size": 11}, "showarrow": False}
    return {
        "template": "none",
        "paper_bgcolor": "#EDF1F7",
        "title": {"text": markup(title, 200), "x": 0.5, "y": 1, "pad": {"t": 34}} if title else {},
        "scene": scene,
        "margin": {"l": 10, "r": 10, "t": 100 if title else 64, "b": 70},
        "showlegend": True,
        "legend": {"itemsizing": "constant", "tracegroupgap": 0},
        "updatemenus": [{"buttons": buttons, "bgcolor": "white"} | corner],
        "annotations": [note | corner | {"yanchor": "top"}] if notes else [],
        # plotly's own buttons would upload the figure with the users' data, and lose the view.
        "modebar": {"remove": ["sendChartToCloud", "resetCameraDefault3d"]},
        "uirevision": "globe",
    }
