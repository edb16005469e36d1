"""The small plotly figures on the cards, as plain dicts."""

from typing import Any

import numpy as np

from .._hmm import HMMTable, emission_table, move_table
from .._models import is_gaussian
from .._numeric import ShownSeries
from .._style import category_color, plain_number
from .._tokens import ENDED
from .._traces import banded_scale, markup

HEIGHT = 190
MAX_COLUMNS = 8
N_EXAMPLES, MAX_POINTS = 8, 300


def figure(
    traces: list[Any], x_title: str, y_title: str = "", height: int = HEIGHT, **more: Any
) -> dict[str, Any]:
    layout = {"height": height, "showlegend": False, "font": {"size": 10}}
    layout["margin"] = {"l": 4, "r": 6, "t": 6, "b": 4}
    for name, title in {"xaxis": x_title, "yaxis": y_title}.items():
        axis = {"title": {"text": title, "standoff": 4}, "automargin": True, "zeroline": False}
        layout[name] = axis | more.pop(name, {})
    return {"data": traces, "layout": layout | more}


def _named_axis(names: list[str]) -> dict[str, Any]:
    texts = [markup(name, 18) for name in names]
    return {"tickvals": [*range(len(names))], "ticktext": texts, "ticks": "", "showgrid": False}


def _column_axis(names: list[str]) -> dict[str, Any]:
    """plotly slants long names to the right, and then drops the last for lack of room."""
    is_crowded = sum(map(len, names)) > 3 * MAX_COLUMNS
    return _named_axis(names) | {"tickangle": -90 * is_crowded}


def index_picture(lines: np.ndarray, colors: list[str], is_cut: bool) -> dict[str, Any]:
    trace = {"type": "heatmap", "z": lines} | banded_scale(["white", *colors], ENDED, "z")
    x_title = "position" + f" (the first {lines.shape[1]})" * is_cut
    members = {"autorange": "reversed", "showticklabels": False, "ticks": ""}
    return figure([trace], x_title, "members, sorted", yaxis=members)


def series_picture(
    shown: ShownSeries, inside: np.ndarray, cluster: int, limits: list[float]
) -> dict[str, Any]:
    """The first steps of some members. Thinning a fast signal would draw a false slow one."""
    rows = shown.examples(inside, N_EXAMPLES)
    style = {
        "mode": "lines",
        "opacity": 0.6,
        "line": {"width": 1, "color": category_color(cluster)},
    }
    traces = [{"y": shown.values(row, 0)[:MAX_POINTS]} | style for row in rows]
    cut = f", the first {MAX_POINTS}" * int(shown.series.lengths[rows].max() > MAX_POINTS)
    some = f" (1 of {len(shown.channels)} channels)" * (len(shown.channels) > 1)
    return figure(
        traces,
        f"timestep{cut} ({len(rows)} members)",
        markup(shown.channels[0], 18) + some,
        yaxis={"range": limits},
    )


def hmm_picture(hmm: Any) -> dict[str, Any]:
    """Where each state goes next, beside what it emits."""
    moves, emissions = move_table(hmm), emission_table(hmm, MAX_COLUMNS)
    caption = f"mean of each {emissions.caption}" if is_gaussian(hmm) else emissions.caption
    if hmm.n_states_ == 1 and hmm.endprob_ is None:  # it has nowhere to go
        trace, columns = _table_trace(emissions, is_gaussian(hmm)), _column_axis(emissions.columns)
        return figure([trace], caption, "", HEIGHT, xaxis=columns, yaxis={"visible": False})
    split = np.clip(len(moves.columns) / (len(moves.columns) + len(emissions.columns)), 0.25, 0.5)
    beside = _column_axis(emissions.columns) | {"domain": [split + 0.03, 1], "automargin": True}
    return figure(
        [
            _table_trace(moves, False),
            _table_trace(emissions, is_gaussian(hmm)) | {"xaxis": "x2", "y0": 1},
        ],
        moves.caption,
        "state",
        HEIGHT + 50,
        xaxis=_named_axis(moves.columns) | {"domain": [0, split]},
        xaxis2=beside | {"zeroline": False, "title": {"text": caption, "standoff": 4}},
        yaxis=_named_axis(moves.rows) | {"autorange": "reversed"},
    )


def _table_trace(table: HMMTable, are_means: bool) -> dict[str, Any]:
    return {
        "type": "heatmap",
        "z": table.shades.astype(np.float32),
        "text": [[_cell(value, are_means) for value in row] for row in table.values],
        "texttemplate": "%{text}",
        "colorscale": [[0, "#F7FBFF"], [1, "#08519C"]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
    }


def _cell(value: float, is_mean: bool) -> str:
    return f"{value:.3g}" if is_mean else f"{value:.0%}" * int(value >= 0.05)


def spread_picture(scores: np.ndarray, names: list[str], note: str) -> dict[str, Any]:
    """Boxes from the members' standard scores; whiskers reach the 5th and 95th percentiles."""
    parts = np.nanquantile(scores, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
    boxes = dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), parts, strict=True))
    trace = {"type": "box", "orientation": "h", "y": np.arange(len(names)), "line": {"width": 1}}
    return _by_column(trace | boxes, names, f"members, in s.d. from the mean{note}")


def centre_picture(scores: np.ndarray, means: np.ndarray, names: list[str]) -> dict[str, Any]:
    texts = [plain_number(mean) for mean in means]
    trace = {"type": "bar", "orientation": "h", "x": scores, "text": texts, "cliponaxis": False}
    trace["marker"] = {"color": [category_color(3 if score > 0 else 1, 0.4) for score in scores]}
    return _by_column(trace, names, "centre, in s.d. from the mean")


def _by_column(trace: dict[str, Any], names: list[str], title: str) -> dict[str, Any]:
    columns = _named_axis(names) | {"autorange": "reversed"}
    return figure([trace], title, xaxis={"zeroline": True, "rangemode": "tozero"}, yaxis=columns)
