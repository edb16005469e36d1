"""What the static figures share: axes, legends, colour bars, and text that stays text."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._parameters import integer
from ._models import describe_model, last_step
from ._style import category_color, load, shorten

MAX_TICKS = 40


class Display(ABC):
    """Holds what a figure shows. After ``plot`` it has ``figure_`` and ``ax_``."""

    _layout = "constrained"

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure. A display with several panels divides ``ax``."""
        pyplot = load("matplotlib.pyplot")
        if ax is None:
            ax = pyplot.subplots(figsize=self._size(), layout=self._layout)[1]
        elif not isinstance(ax, pyplot.Axes):
            raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
        self.figure_, self.ax_ = ax.figure, ax
        self._draw(ax)
        return self

    def _size(self) -> tuple[float, float]:
        return 7.2, 4.2

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...

    def _panels(self, ax: Any, n_rows: int, n_columns: int, **spacing: Any) -> np.ndarray:
        """Replace ``ax`` by a grid of axes, which become ``axes_``."""
        place, figure = ax.get_subplotspec(), ax.figure
        if place is None:
            raise ValueError(f"{type(self).__name__} divides ax, which must be a subplot.")
        ax.remove()
        cells = place.subgridspec(n_rows, n_columns, **spacing)
        self.axes_ = np.array([figure.add_subplot(cell) for cell in cells])
        self.ax_ = self.axes_[0]
        return self.axes_

    def _wrapped_panels(self, ax: Any, n_panels: int) -> np.ndarray:
        """Replace ``ax`` by this many axes, in the rows and columns of ``grid_shape``."""
        for spare in self._panels(ax, *grid_shape(n_panels))[n_panels:]:
            spare.remove()
        self.axes_ = self.axes_[:n_panels]
        return self.axes_


def grid_shape(n_panels: int) -> tuple[int, int]:
    n_rows = math.isqrt(n_panels)
    return n_rows, math.ceil(n_panels / n_rows)


def literal(value: Any, limit: int = 40) -> str:
    """Users' text as matplotlib shows it literally; dollar signs would start mathematics."""
    return shorten(value, limit).replace("$", r"\$")


def require(model: Any, *kinds: type) -> None:
    if not isinstance(model, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"This figure needs a fitted {names}; got {describe_model(model)}")
    check_is_fitted(model)


def fitted_step(estimator: Any, *kinds: type) -> Any:
    """The estimator itself, or the one at the end of a Pipeline or inside a FrozenEstimator."""
    require(model := last_step(estimator), *kinds)
    return model


def check_index(name: str, index: Any, count: int) -> None:
    integer(0, count - 1).check(name, index)


def add_legend(ax: Any, handles: Sequence[Any], labels: Iterable[str], **options: Any) -> Any:
    """A legend beside the axes, unless the options place it."""
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "ncols": 1 + len(handles) // 17}
    return ax.legend(handles, [*map(literal, labels)], frameon=False, **place | options)


def swatches(codes: Iterable[int], paleness: float = 0.0) -> list[Any]:
    patch = load("matplotlib.patches").Patch
    return [patch(color=category_color(code, paleness)) for code in codes]


def category_style(n_categories: int, paleness: float = 0.0, shift: int = 0) -> dict[str, Any]:
    """The colour map and norm that give each code its colour."""
    colors = load("matplotlib.colors")
    shades = [category_color(code + shift, paleness) for code in range(n_categories)]
    return {
        "cmap": colors.ListedColormap(shades),
        "norm": colors.Normalize(-0.5, len(shades) - 0.5),
    }


def name_ticks(axis: Any, names: Sequence[Any], limit: int = 20) -> None:
    """Name positions 0, 1, 2, ..., skipping some if there are many."""
    places = range(0, len(names), -(-len(names) // MAX_TICKS))
    labels = [literal(names[place], limit) for place in places]
    crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > MAX_TICKS
    axis.set_ticks(places, labels, rotation=90 if crowded and max(map(len, labels)) > 1 else 0)
    if len(labels) > MAX_TICKS // 2:
        axis.set_tick_params(labelsize="small")
