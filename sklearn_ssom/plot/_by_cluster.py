"""The base of the figures that have a panel for each cluster."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from .._input.weights import read_weights
from ._display import Display, grid_shape
from ._models import fitted_clusterer, last_input

MAX_PANELS = 24


class Members(NamedTuple):
    """The cluster and the weight of each sample."""

    clusters: np.ndarray
    weights: np.ndarray


def read_members(estimator: Any, X: Any, sample_weight: Any) -> tuple[Any, Any, Members]:
    """The clusterer, ``X`` as it reaches the clusterer, and who belongs where."""
    model = fitted_clusterer(estimator)
    X = last_input(estimator, X)
    clusters = np.asarray(model.predict(X))
    return model, X, Members(clusters, read_weights(sample_weight, len(clusters)))


class ByClusterDisplay(Display):
    """After ``plot``, ``clusters_`` holds the cluster of each of ``axes_``."""

    _panel_size = (3.8, 2.8)

    def __init__(self, members: Members) -> None:
        self.members = members
        self.totals = np.bincount(members.clusters, members.weights)
        n_shown = min(MAX_PANELS, np.count_nonzero(self.totals))
        self.clusters_ = np.sort(np.argsort(-self.totals, kind="stable")[:n_shown])

    def _size(self) -> tuple[float, float]:
        (n_rows, n_columns), (width, height) = grid_shape(len(self.clusters_)), self._panel_size
        return 2 + width * n_columns, 0.6 + height * n_rows

    def _draw(self, ax: Any) -> None:
        panels = self._wrapped_panels(ax, len(self.clusters_))
        for panel, cluster in zip(panels, self.clusters_, strict=True):
            inside = self.members.clusters == cluster
            share = self.totals[cluster] / self.totals.sum()
            of_what = " of the weight" if np.ptp(self.members.weights) else ""
            title = f"cluster {cluster}: n = {inside.sum():,}, {share:.0%}{of_what}"
            if panel is panels[0] and (n_all := np.count_nonzero(self.totals)) > len(panels):
                title = f"The {len(panels)} largest of {n_all} clusters\n{title}"
            panel.set_title(title, loc="left", fontsize="medium")
            self._draw_cluster(panel, inside * self.members.weights)

    @abstractmethod
    def _draw_cluster(self, ax: Any, weights: np.ndarray) -> None:
        """Draw the samples, of which those of other clusters weigh nothing."""
