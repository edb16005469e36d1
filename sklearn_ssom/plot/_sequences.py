"""Static figures of each cluster's sequences, step by step."""

from typing import Any, Self

import numpy as np

from .._parameters import NONE, integer
from ._by_cluster import ByClusterDisplay, Members, read_members
from ._display import add_legend, grid_shape
from ._style import load
from ._tokens import ENDED, ShownTokens, read_tokens, sorted_rows, spread_by_weight

MAX_LENGTH = 200
N_LINES = 1000


class StepsDisplay(ByClusterDisplay):
    """Panels that have the position along the sequences on their x axis."""

    def __init__(self, members: Members, tokens: ShownTokens, max_length: int | None) -> None:
        super().__init__(members)
        if not len(tokens.codes):
            raise ValueError("Every sequence of X is empty, so there is nothing to draw.")
        self.tokens = tokens
        self.table = tokens.table(max_length or tokens.usual_length(MAX_LENGTH))

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        sample_weight: Any = None,
        max_length: int | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw ``X`` by the clusters of a ``SequenceClusterer``.

        ``max_length`` is the number of steps shown. By default it holds 98% of the sequences
        whole, up to 200 steps. The strings of a set share its weight.
        """
        (NONE | integer(1)).check("max_length", max_length)
        model, X, members = read_members(estimator, X, sample_weight)
        return cls(members, read_tokens(model, X), max_length).plot(ax)

    def _draw(self, ax: Any) -> None:
        super()._draw(ax)
        n_steps, longest = self.table.shape[1], self.tokens.lengths.max()
        note = f" (the first {n_steps:,} of up to {longest:,})" * int(n_steps < longest)
        for panel in self.axes_:
            panel.set(xlabel=f"position{note}", xlim=(-0.5, n_steps - 0.5))
            panel.locator_params("x", integer=True, nbins=6)
        names, colors = zip(*self.tokens.legend, strict=True)
        handles = [load("matplotlib.patches").Patch(color=color) for color in colors]
        corner = self.axes_[grid_shape(len(self.axes_))[1] - 1]
        self.legend_ = add_legend(
            corner, handles, names, fontsize="small", ncols=1 + len(names) // 15
        )


class SequenceIndexDisplay(StepsDisplay):
    """Each sequence as a line of colours, sorted from the start, as thick as it is heavy.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of Axes, one for each of ``clusters_``
    legend_ : Legend
    """

    def _draw_cluster(self, ax: Any, weights: np.ndarray) -> None:
        weights = self.tokens.string_weights(weights)
        rows = np.flatnonzero(weights)
        rows = rows[sorted_rows(self.table[rows])]
        lines = self.table[rows[spread_by_weight(weights[rows], N_LINES)]]
        colors = [color for _, color in self.tokens.legend]
        ax.imshow(
            np.ma.masked_equal(lines, ENDED),
            cmap=load("matplotlib.colors").ListedColormap(colors),
            clim=(-0.5, len(colors) - 0.5),
            extent=(-0.5, lines.shape[1] - 0.5, weights.sum(), 0),
            aspect="auto",
            interpolation="nearest",
        )
        ax.set_ylabel("weight of sequences" if np.ptp(self.members.weights) else "sequences")


class StateDistributionDisplay(StepsDisplay):
    """The share of a cluster's sequences that hold each symbol at each position.

    The blank above the colours is the share that has ended.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of Axes, one for each of ``clusters_``
    legend_ : Legend
    """

    def _draw_cluster(self, ax: Any, weights: np.ndarray) -> None:
        weights, legend = self.tokens.string_weights(weights), self.tokens.legend
        totals = [np.bincount(step - ENDED, weights, len(legend) + 1)[1:] for step in self.table.T]
        tops = np.cumsum(totals, axis=1).T / weights.sum()
        edges, bottom = np.arange(tops.shape[1] + 1) - 0.5, 0
        for top, (_, color) in zip(tops, legend, strict=True):
            ax.stairs(top, edges, baseline=bottom, fill=True, color=color, linewidth=0)
            bottom = top
        ax.set(ylim=(0, 1), ylabel="share of sequences")
