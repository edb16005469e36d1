"""Why a clusterer chose its number of clusters."""

from typing import Any, Self

import numpy as np

from ..cluster._sequences import SequenceClusterer
from ..som._vector.clusterer import SOMClusterer
from ._display import Display, require
from ._scene import last_step
from ._style import category_color, load


class MergePathDisplay(Display):
    """The criterion at every number of clusters on the merge path, with the chosen one marked.

    The axis is logarithmic above 10, so that both the large gains and the last small ones show.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    line_ : Line2D
    """

    def __init__(self, criterion: np.ndarray, n_clusters: int, name: str) -> None:
        self.criterion = criterion
        self.n_clusters = n_clusters
        self.name = name

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw ``criterion_`` of a ``SequenceClusterer`` or a ``SOMClusterer``."""
        model = last_step(estimator)
        require(model, SequenceClusterer, SOMClusterer)
        if not hasattr(model, "criterion_"):
            raise ValueError("A SOMClusterer has a merge path only with clusterer=None.")
        name = "BIC" if isinstance(model, SOMClusterer) else "penalised negative log-likelihood"
        return cls(model.criterion_, model.n_clusters_, name).plot(ax)

    def _draw(self, ax: Any) -> None:
        counts, excess = 1 + np.arange(len(self.criterion)), self.criterion - self.criterion.min()
        (self.line_,) = ax.plot(counts, excess, "o-", color=category_color(1), markersize=4)
        best = counts[excess.argmin()]
        ax.plot(best, 0, "o", color=category_color(3), markersize=9, label=f"lowest: {best}")
        ax.axvline(self.n_clusters, color="0.4", linestyle=":", label=f"in use: {self.n_clusters}")
        ax.set_yscale("symlog", linthresh=10)
        ax.set(xlabel="number of clusters", ylabel=f"{self.name},\nabove its lowest")
        ax.set_ylim(-1, 1.5 * max(excess.max(), 10))
        ax.xaxis.set_major_locator(load("matplotlib.ticker").MaxNLocator(integer=True))
        ax.legend(frameon=False, loc="lower right")
