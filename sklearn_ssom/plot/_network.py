"""The graph that a SOINN has grown."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from ..soinn import SOINN
from ._display import Display, add_legend, fitted_step, literal
from ._models import column_names_in, flat_steps, last_input
from ._scene import feature_column
from ._style import MAX_LEGEND_ENTRIES, category_color
from ._units import in_user_units


class NetworkDisplay(Display):
    """A SOINN's nodes and edges, coloured by cluster, over the samples.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    nodes_ : list of PathCollection, one for each cluster
    """

    def __init__(
        self,
        nodes: np.ndarray,
        edges: np.ndarray,
        labels: np.ndarray,
        samples: np.ndarray,
        axis_names: list[str],
    ) -> None:
        self.nodes = nodes
        self.edges = edges
        self.labels = labels
        self.samples = samples
        self.axis_names = axis_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any = None, *, features: Any = None, ax: Any = None
    ) -> Self:
        """Draw two ``features``, by name or position; by default, the nodes' two main axes."""
        pipeline, estimator = estimator, fitted_step(estimator, SOINN)
        rows = estimator.nodes_
        if X is not None:
            rows = np.vstack([rows, validate_data(estimator, last_input(pipeline, X), reset=False)])
        steps, given = flat_steps(pipeline)[:-1], column_names_in(estimator)
        names, values = in_user_units(steps, rows, None if steps else given)
        # Principal axes would mix the user's units, so they are those of what the model sees.
        rows = values if features is not None or len(names) <= 2 else rows
        (nodes, samples), width = np.split(rows, [len(estimator.nodes_)]), rows.shape[1]
        if features is not None:
            if np.shape(features) != (2,):
                raise ValueError(f"features must be a pair; got {features!r}.")
            columns = [feature_column(names, feature) for feature in features]
            axes, names = np.eye(width)[:, columns], [names[column] for column in columns]
        elif width <= 2 or len(nodes) < 2:
            axes, names = np.eye(width, 2), [*names, ""][:2]
        else:
            axes = np.linalg.svd(nodes - nodes.mean(axis=0), full_matrices=False)[2][:2].T
            names = ["first principal axis", "second principal axis"]
        graph = nodes @ axes, estimator.edges_, estimator.node_labels_
        return cls(*graph, samples @ axes, names).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 7.0, 5.0

    def _draw(self, ax: Any) -> None:
        ax.scatter(*self.samples.T, s=3, color="0.78", linewidths=0, rasterized=True)
        clusters, self.nodes_ = np.unique(self.labels).tolist(), []
        for cluster in clusters:
            ends = self.nodes[self.edges[self.labels[self.edges[:, 0]] == cluster]]
            line = np.pad(ends, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).reshape(-1, 2)
            ax.plot(*line.T, color=category_color(cluster), linewidth=1)
            members = self.nodes[self.labels == cluster]
            self.nodes_.append(
                ax.scatter(*members.T, s=16, color=category_color(cluster), zorder=3)
            )
        ax.set(xlabel=literal(self.axis_names[0]), ylabel=literal(self.axis_names[1]))
        if len(clusters) <= MAX_LEGEND_ENTRIES:
            add_legend(ax, self.nodes_, [f"cluster {cluster}" for cluster in clusters])
