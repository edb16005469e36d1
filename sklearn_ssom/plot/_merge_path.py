"""Why a clusterer chose its number of clusters."""

from typing import Any, Self

import numpy as np

from ._display import Display
from ._models import LIKELIHOOD_CRITERION, fitted_clusterer, resolution_shares
from ._style import category_color, load


class MergePathDisplay(Display):
    """The criterion at every number of clusters on the merge path, with the chosen one marked.

    If links made the groups, it is a share from 0 to 1, and is drawn as it is. Otherwise the axis
    is logarithmic above a hundredth of the range, so that the large gains and the small ones show.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    line_ : Line2D
    """

    def __init__(
        self,
        criterion: np.ndarray,
        n_clusters: int,
        name: str = "criterion",
        is_share: bool = False,
    ) -> None:
        self.criterion = criterion
        self.n_clusters = n_clusters
        self.name = name
        self.is_share = is_share

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw ``criterion_`` of any of the three clusterers."""
        model = fitted_clusterer(estimator)
        is_share = resolution_shares(model) is not None
        name = "resolutions at which\nanother count is better" if is_share else LIKELIHOOD_CRITERION
        return cls(model.criterion_, model.n_clusters_, name, is_share).plot(ax)

    def _draw(self, ax: Any) -> None:
        counts, ticker = 1 + np.arange(len(self.criterion)), load("matplotlib.ticker")
        values = self.criterion if self.is_share else self.criterion - self.criterion.min()
        (self.line_,) = ax.plot(counts, values, "o-", color=category_color(1), markersize=4)
        best, lowest = counts[values.argmin()], values.min()
        ax.plot(best, lowest, "o", color=category_color(3), markersize=9, label=f"lowest: {best}")
        ax.axvline(self.n_clusters, color="0.4", linestyle=":", label=f"in use: {self.n_clusters}")
        if self.is_share:
            ax.set(ylabel=self.name, ylim=(-0.04, 1.04))
            ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        else:
            span = values.max() or 1.0
            ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(span / 100)))
            ax.set(ylabel=f"{self.name},\nabove its lowest", ylim=(-span / 5000, 1.5 * span))
        ax.set_xlabel("number of clusters")
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        ax.legend(frameon=False, loc="lower right")
