"""The directly-follows graph of each cluster."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._parameters import integer
from ._by_cluster import ByClusterDisplay, Members, read_members
from ._display import literal
from ._style import category_color, load
from ._tokens import ShownTokens, read_tokens

BOX_HALF_WIDTH, BOX_HALF_HEIGHT = 0.2, 0.25  # of the panel's width, and of a row


class FollowsGraph(NamedTuple):
    nodes: list[str]  # from top to bottom
    edges: list[tuple[int, int, float]]  # from, to, weighted count
    coverage: float  # the share of all moves that the edges hold


def follows_graph(tokens: ShownTokens, weights: np.ndarray, n_edges: int) -> FollowsGraph:
    """The heaviest moves among the start, the symbols and the end, for weights of strings."""
    start, end = len(tokens.words), len(tokens.words) + 1
    sources = np.insert(tokens.codes, tokens.starts[:-1], start)
    targets = np.insert(tokens.codes, tokens.starts[1:], end)
    move_weights = np.repeat(weights, tokens.lengths + 1)
    moves = sparse.coo_array((move_weights, (sources, targets)), (end + 1, end + 1)).tocsr().tocoo()
    order = np.argsort(-moves.data, kind="stable")[: np.count_nonzero(moves.data)]
    shown = np.unique([*moves.row[order[:n_edges]], *moves.col[order[:n_edges]], start, end])
    # Each symbol also keeps its commonest way in and way out, so that none seems a dead end.
    between = order[np.isin(moves.row[order], shown) & np.isin(moves.col[order], shown)]
    between = between[moves.row[between] != moves.col[between]]
    ways = [
        between[np.unique(ends[between], return_index=True)[1]] for ends in (moves.row, moves.col)
    ]
    kept = order[np.isin(order, np.concatenate([order[:n_edges], *ways]))]

    # Symbols stand in the order of their mean position, so that most moves run downward.
    steps = np.arange(len(tokens.codes)) - np.repeat(tokens.starts[:-1], tokens.lengths)
    step_weights = np.repeat(weights, tokens.lengths)
    progress = (steps + 0.5) / np.repeat(tokens.lengths, tokens.lengths)
    sums, totals = (np.bincount(tokens.codes, step_weights * x, start) for x in (progress, 1))
    places = np.append(sums / np.where(totals > 0, totals, 1), [-1, 2])
    codes = sorted({*moves.row[kept], *moves.col[kept]}, key=lambda code: (places[code], code))
    edges = [(codes.index(moves.row[k]), codes.index(moves.col[k]), moves.data[k]) for k in kept]
    words = [*tokens.words, "(start)", "(end)"]
    share = moves.data[kept].sum() / moves.data.sum()
    return FollowsGraph([words[code] for code in codes], edges, share)


class DirectlyFollowsDisplay(ByClusterDisplay):
    """How often each symbol directly follows another, in each cluster.

    Symbols stand in their usual order. Moves that skip ahead arch to the right, and moves back to
    the left; a symbol's repeats are counted in its box.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of Axes, one for each of ``clusters_``
    graphs_ : list, with each panel's ``nodes``, ``edges`` as (from, to, count) and ``coverage``
    """

    _panel_size = (4.6, 6.4)

    def __init__(self, members: Members, tokens: ShownTokens, n_edges: int) -> None:
        super().__init__(members)
        self.tokens = tokens
        self.n_edges = n_edges

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        sample_weight: Any = None,
        n_edges: int = 20,
        ax: Any = None,
    ) -> Self:
        """Draw the ``n_edges`` commonest moves in each cluster of a ``SequenceClusterer``.

        Each symbol that they touch also keeps its commonest way in and way out.
        """
        integer(1, 200).check("n_edges", n_edges)
        model, X, members = read_members(estimator, X, sample_weight)
        return cls(members, read_tokens(model, X), n_edges).plot(ax)

    def _draw(self, ax: Any) -> None:
        self.graphs_: list[FollowsGraph] = []
        super()._draw(ax)

    def _draw_cluster(self, ax: Any, weights: np.ndarray) -> None:
        graph = follows_graph(self.tokens, self.tokens.string_weights(weights), self.n_edges)
        self.graphs_.append(graph)
        repeats = {source: count for source, target, count in graph.edges if source == target}
        box = load("matplotlib.patches").Rectangle
        for row, name in enumerate(graph.nodes):
            corner = -BOX_HALF_WIDTH, row - BOX_HALF_HEIGHT
            ax.add_patch(
                box(
                    corner,
                    2 * BOX_HALF_WIDTH,
                    2 * BOX_HALF_HEIGHT,
                    facecolor="0.95",
                    edgecolor="0.6",
                )
            )
            again = f"  ↻ {_count(repeats[row])}" if row in repeats else ""
            text = literal(name, 26 - len(again)) + again
            ax.text(0, row, text, ha="center", va="center", fontsize="small")
        for source, target, count in graph.edges:
            if source != target:
                _draw_move(ax, graph, source, target, count)
        ax.set(xlim=(-0.55, 0.55), ylim=(len(graph.nodes) - 0.5, -0.5), frame_on=False)
        ax.set(xticks=[], yticks=[], xlabel=f"{graph.coverage:.0%} of all moves")


def _draw_move(ax: Any, graph: FollowsGraph, source: int, target: int, count: float) -> None:
    side, span = np.sign(target - source), abs(target - source) / max(1, len(graph.nodes) - 1)
    rim, reach = side * BOX_HALF_WIDTH, side * 0.4 * span**0.7
    # Leaving and arriving at different heights keeps an arrowhead clear of other arcs.
    first, last = source + 0.15 * side, target - 0.15 * side
    path = load("matplotlib.path").Path
    points = [(rim, first), (rim + reach, first), (rim + reach, last), (rim, last)]
    if target == source + 1:
        rim, reach = 0.01, 0
        points = [
            (0, y) for y in np.linspace(source + BOX_HALF_HEIGHT, target - BOX_HALF_HEIGHT, 4)
        ]
    color, strength = category_color(1 if side > 0 else 3), count / graph.edges[0][2]
    arrow = load("matplotlib.patches").FancyArrowPatch(
        path=path(points, [path.MOVETO, *[path.CURVE4] * 3]),
        arrowstyle="-|>",
        mutation_scale=8,
        linewidth=0.5 + 2.5 * strength,
        color=color,
    )
    ax.add_patch(arrow)
    halo = load("matplotlib.patheffects").withStroke(linewidth=2.5, foreground="white")
    ax.text(
        rim + 0.75 * reach + 0.008 * side,
        (first + last) / 2,
        _count(count),
        ha="left" if side > 0 else "right",
        va="center",
        color=color,
        fontsize="x-small",
        path_effects=[halo],
    )


def _count(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
