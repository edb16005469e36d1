"""Static figures of a hierarchical HMM: its tree, and its submodels along sequences."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from .._parameters import integer
from ..motifs.estimator import HHMMTopologyEstimator
from ..motifs.model import HierarchicalHMM
from ..motifs.tree import motif_name
from ._display import Display, fitted_step, literal
from ._models import last_input, rereadable
from ._strips import StripDisplay, by_string, read_strips
from ._style import category_color, shorten

LABEL_LETTERS = 44


class Branch(NamedTuple):
    label: str
    children: list["Branch"]

    def n_rows(self) -> int:
        return sum(child.n_rows() for child in self.children) or 1

    def widths(self) -> list[int]:
        """The longest label at each depth, from here down."""
        below = itertools.zip_longest(*(child.widths() for child in self.children), fillvalue=0)
        return [len(literal(self.label, LABEL_LETTERS)), *map(max, below)]


class HierarchyDisplay(Display):
    """The tree of submodels, with the root on the left.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    labels_ : list of Text, depth first
    """

    def __init__(self, root: Branch) -> None:
        self.root = root

    @classmethod
    def from_estimator(cls, estimator: Any, *, max_rows: int = 30, ax: Any = None) -> Self:
        """Draw an ``HHMMTopologyEstimator`` or a ``HierarchicalHMM``, in about ``max_rows``.

        Motifs show their counts in training, widest coverage first. A part that several motifs
        share stands under each.
        """
        estimator = fitted_step(estimator, HHMMTopologyEstimator, HierarchicalHMM)
        integer(1).check("max_rows", max_rows)
        if isinstance(estimator, HHMMTopologyEstimator):
            root: Any = {"children": estimator.tree_}
            describe = functools.partial(_describe_motif, estimator.encoder_.glue)
        else:
            root, describe = 0, functools.partial(_describe_submodel, estimator.submodels_)
        return cls(_grow(root, describe, max_rows)).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 0.6 + 0.095 * sum(w + 6 for w in self.root.widths()), 0.5 + 0.3 * self.root.n_rows()

    def _draw(self, ax: Any) -> None:
        self.labels_: list[Any] = []
        columns = np.cumsum([0, *(width + 6 for width in self.root.widths())])
        self._draw_branch(ax, self.root, columns, 0, 0)
        ax.set(xlim=(-1, columns[-1] - 4), ylim=(self.root.n_rows() - 0.4, -0.6))
        ax.set_axis_off()

    def _draw_branch(
        self, ax: Any, branch: Branch, columns: np.ndarray, depth: int, first_row: int
    ) -> float:
        """Draw a branch over its rows, and return the row of its label."""
        middle, color = first_row + (branch.n_rows() - 1) / 2, category_color(depth + 5, 0.7)
        box = {"boxstyle": "round,pad=0.25", "facecolor": color, "edgecolor": "0.5"}
        text = literal(branch.label, LABEL_LETTERS)
        self.labels_.append(ax.text(columns[depth], middle, text, va="center", bbox=box))
        for child in branch.children:
            row = self._draw_branch(ax, child, columns, depth + 1, first_row)
            end = columns[depth + 1]
            corners = [columns[depth], end - 2.5, end - 2.5, end], [middle, middle, row, row]
            ax.plot(*corners, color="0.5", linewidth=1)
            first_row += child.n_rows()
        return middle


def _grow(node: Any, describe: Callable[[Any], tuple[str, list[Any]]], n_rows: int) -> Branch:
    label, children = describe(node)
    branches = []
    for position, child in enumerate(children):
        if n_rows <= 0:
            branches.append(Branch(f"and {len(children) - position} more", []))
            break
        branches.append(_grow(child, describe, n_rows))
        n_rows -= branches[-1].n_rows()
    return Branch(label, branches)


def _describe_motif(glue: str, node: dict[str, Any]) -> tuple[str, list[Any]]:
    if "motif" not in node:
        return "root" if node["children"] else "root: no motif", node["children"]
    name = motif_name(node["level"], node["index"], node["motif"], glue)
    return f"{shorten(name, LABEL_LETTERS - 10)} ({node['count']:,})", node["children"]


def _describe_submodel(submodels: list[Any], index: int) -> tuple[str, list[Any]]:
    children = submodels[index]["children"]
    n_emitting = int((children < 0).sum())
    label = f"submodel {index}" if index else "root"
    label += f": {n_emitting} emitting state{'s' * (n_emitting > 1)}" * (n_emitting > 0)
    return label, children[children >= 0].tolist()


class SegmentationDisplay(StripDisplay):
    """Occurrences of motifs or submodels along sequences. The background is grey.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    image_ : AxesImage
    """

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, depth: int = 1, names: Any = None, ax: Any = None
    ) -> Self:
        """Segment up to 1,000 sequences with either hierarchical estimator.

        Each step shows the innermost occurrence at most ``depth`` below the root. ``names`` label
        the samples.
        """
        integer(1).check("depth", depth)
        pipeline, given = estimator, rereadable(X)
        estimator = fitted_step(pipeline, HHMMTopologyEstimator, HierarchicalHMM)
        X = last_input(pipeline, given)
        strips = read_strips(estimator, X, given, names)
        codes: dict[str, int] = {}
        rows = [np.full(length, -1) for length in strips.lengths]
        starts = []
        for strip, found in enumerate(by_string(estimator.segment(X))):
            for call in found[found["depth"] <= depth]:
                if isinstance(estimator, HierarchicalHMM):
                    name = f"submodel {call['submodel']}"
                else:
                    level, index = call["level"], call["motif"]
                    motif = estimator.motifs_[level][index]
                    name = motif_name(level, index, motif, estimator.encoder_.glue)
                rows[strip][call["start"] : call["stop"]] = codes.setdefault(name, len(codes))
                starts.append((strip, call["start"]))
        # The first colours go to whatever covers most.
        coverage = np.bincount(np.concatenate(rows) + 1, minlength=len(codes) + 1)[1:]
        order, labels = np.argsort(-coverage, kind="stable"), list(codes)
        ranks = np.append(np.argsort(order), -1)
        shown = [labels[code] for code in order if coverage[code]]
        return cls(strips, [ranks[row] for row in rows], shown, starts).plot(ax)
