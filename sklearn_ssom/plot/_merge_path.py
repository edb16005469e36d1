"""Why a clusterer chose its number of clusters."""

from typing import Any, Self

import numpy as np

from ._display import Display
from ._models import fitted_clusterer
from ._style import category_color, load


class MergePathDisplay(Display):
    """The criterion at every number of clusters on the merge path, with the chosen one marked.

    The axis is logarithmic above a hundredth of the range, so that both the large gains and the
    last small ones show.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    line_ : Line2D
    """

    def __init__(self, criterion: np.ndarray, n_clusters: int, name: str = "criterion") -> None:
        self.criterion = criterion
        self.n_clusters = n_clusters
        self.name = name

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw ``criterion_`` of any of the three clusterers."""
        model = fitted_clusterer(estimator)
        return cls(model.criterion_, model.n_clusters_).plot(ax)

    def _draw(self, ax: Any) -> None:
        counts, excess = 1 + np.arange(len(self.criterion)), self.criterion - self.criterion.min()
        (self.line_,) = ax.plot(counts, excess, "o-", color=category_color(1), markersize=4)
        best = counts[excess.argmin()]
        ax.plot(best, 0, "o", color=category_color(3), markersize=9, label=f"lowest: {best}")
        ax.axvline(self.n_clusters, color="0.4", linestyle=":", label=f"in use: {self.n_clusters}")
        span = excess.max() or 1.0
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(span / 100)))
        ax.set(xlabel="number of clusters", ylabel=f"{self.name},\nabove its lowest")
        ax.set_ylim(-span / 5000, 1.5 * span)
        ax.xaxis.set_major_locator(load("matplotlib.ticker").MaxNLocator(integer=True))
        ax.legend(frameon=False, loc="lower right")
