"""Migrations of the estimators of vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _soinn(state: dict[str, Any]) -> None:
    if "nodes_" in state:
        state["_n_islands_"] = 0


def _clusterer(state: dict[str, Any]) -> None:
    if "labels_" in state:
        n_clusters = state["n_clusters_"]
        state["grouped_by_"], state["_links_"] = "likelihood", None
        state["_cloud_rounding_"] = np.zeros_like(state["_cloud_shape_"])
        state["stability_"] = np.full(n_clusters, np.nan)
        state["_chances_"] = np.eye(n_clusters)[state["node_labels_"]]


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {
    "SOINN": _soinn,
    "SOMClusterer": _clusterer,
}
