"""Gathering the report's data, and writing it into the page."""

import base64
import functools
import html
import itertools
import json
import os
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ..._parameters import integer
from ...cluster.summary import stability_word
from .._layers import NO_LABEL, Layer, label_layers
from .._models import fitted_clusterer, rereadable, stability, sureness
from .._scene import PlacedSamples, Scene
from .._style import CATEGORY_COLORS, NO_LABEL_COLOR, load, shorten
from .._traces import web_file
from .atlas import Atlas
from .contents import Contents, contents_of
from .count import count_figure, count_verdict, default_counts, fit_verdict


def write_report(
    model: Any,
    X: Any,
    path: str | os.PathLike[str],
    labels: Any = None,
    names: Any = None,
    *,
    counts: Any = None,
    title: str = "Clusters",
) -> Path:
    """Write one HTML file, which needs no network, for exploring a clusterer's groups.

    The file holds the names, the labels and the samples themselves; see :doc:`/report`.

    Parameters
    ----------
    model : fitted SequenceClusterer, SeriesClusterer or SOMClusterer
        Or a Pipeline that ends in one.
    X : samples
    path : str or path
    labels : array-like of shape (n_samples,), table or dict of such columns, default=None
        What you know of the samples, in the order of ``X``. Each column can colour them, and
        each card gives its cluster's make-up by it.
    names : array-like of shape (n_samples,), default=None
        What to search by. By default a pandas index, or the row.
    counts : list of int, default=None
        The numbers of clusters to step through, besides the model's own. By default six: its
        rivals by the criterion, and then the nearest.
    title : str, default="Clusters"

    Returns
    -------
    path : pathlib.Path
    """
    plotly_script = load("plotly.offline").get_plotlyjs()
    clusterer, path = fitted_clusterer(model), Path(path)
    counts = default_counts(clusterer) if counts is None else list(counts)
    for count in counts:
        integer(1, len(clusterer.criterion_)).check("each of counts", count)
    if X is None:
        raise TypeError("X is None; pass the samples that the report is to show.")
    scene, X = Scene(model), rereadable(X)
    samples = scene.samples(X, None, names)
    assert samples is not None and samples.groups is not None
    layers = label_layers(labels, len(samples.positions))
    atlas, contents = Atlas(scene, samples), contents_of(model, X, samples.X)

    # A cut can leave a cluster empty, and so repeat a count; the model itself comes last, and wins.
    others = (clusterer.cut(k) for k in sorted({*map(int, counts)} - {clusterer.n_clusters_}))
    level_of = functools.partial(_level, samples=samples, atlas=atlas, contents=contents)
    levels = {cut.n_clusters_: level_of(cut, cut.predict(samples.X)) for cut in others}
    levels[clusterer.n_clusters_] = level_of(clusterer, samples.groups.values)
    values = contents.for_page()
    report = {
        "labels": [*map(_column, layers)],
        "colors": CATEGORY_COLORS,
        # From the far end of the palette, so that a label is not mistaken for a cluster.
        "labelColors": CATEGORY_COLORS[-2::-1] + CATEGORY_COLORS[-1:],
        "noLabel": {"name": NO_LABEL, "color": NO_LABEL_COLOR},
        "legend": values.get("legend", []),
        "counts": sorted(levels),
        "count": clusterer.n_clusters_,
        "verdict": count_verdict(clusterer),
        "fit": fit_verdict(clusterer),
        "countFigure": count_figure(clusterer),
    } | atlas.for_page()
    parts = {
        "report": report,
        "names": None if samples.names is None else [*map(str, samples.names)],
        "contents": values,
    } | {f"level-{count}": level for count, level in levels.items()}
    page = Template(web_file("report.html")).substitute(
        title=html.escape(str(title)),
        style=web_file("report.css"),
        data="\n".join(itertools.starmap(_data_element, parts.items())),
        plotly=plotly_script,
        script=web_file("globe.js") + web_file("report.js"),
    )
    path.write_text(page, encoding="utf-8", errors="replace")
    return path


def _data_element(name: str, value: Any) -> str:
    text = json.dumps(value, default=_encode, separators=(",", ":"), allow_nan=False)
    # Within a script element, only "<" could end the data or start a comment.
    text = text.replace("<", "\\u003c")
    return f'<script id="{name}" type="application/json">{text}</script>'


def _column(layer: Layer) -> dict[str, Any]:
    column = {"title": shorten(layer.title), "categories": layer.categories}
    if layer.categories is None:
        return column | {"values": np.where(np.isfinite(layer.values), layer.values, np.nan)}
    return column | {"values": layer.values}


def _level(
    model: Any, clusters: np.ndarray, samples: PlacedSamples, atlas: Atlas, contents: Contents
) -> dict[str, Any]:
    """What the page shows for one number of clusters."""
    sure, overlaps = sureness(model, samples.X, clusters), stability(model)
    cards = contents.cards(model, clusters)
    for cluster, card in enumerate(cards):
        card["stability"] = "" if overlaps is None else _stability_text(overlaps[cluster])
    return atlas.territories(model, clusters) | {
        "clusters": clusters,
        # Rounded down, so that only certainty reads as 100%.
        "sure": (100 * sure + 1e-6).astype(np.uint8),
        "cards": cards,
    }


def _stability_text(overlap: float) -> str:
    return f"{stability_word(overlap)} (stability {overlap:.2f})"


def _encode(value: Any) -> Any:
    """An array in plotly's binary form, which the page's script reads too."""
    if isinstance(value, np.generic):
        return value.item()
    if value.dtype.kind in "iu":
        low, high = int(value.min(initial=0)), int(value.max(initial=0))
        value = value.astype(np.min_scalar_type(min(low, -high - 1) if low < 0 else high))
    code = f"{value.dtype.kind}{value.itemsize}"
    data = base64.b64encode(value.astype(f"<{code}").tobytes()).decode()
    shape = {"shape": ",".join(map(str, value.shape))} if value.ndim > 1 else {}
    return {"dtype": code, "bdata": data} | shape
