"""The regimes of a causal map."""

from typing import Any, Self

import numpy as np

from ..causal.estimator import CausalSOM
from ..causal.summary import RegimeSummary
from ._display import Display, literal, require
from ._scene import Scene, last_step
from ._style import category_color

MAX_REGIMES, MAX_PAIRS = 12, 6


class RegimeDisplay(Display):
    """Each regime's share of the rows, and the strength and shape of its six strongest pairs.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    bars_ : list of BarContainer, one for each regime
    """

    def __init__(self, regimes: list[RegimeSummary], names: dict[str, str]) -> None:
        self.regimes = regimes
        self.names = names

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw the twelve largest ``regimes_`` of a ``CausalSOM``, or of a Pipeline's last step."""
        model = last_step(estimator)
        require(model, CausalSOM)
        names = zip(model.get_feature_names_out(), Scene(estimator).feature_names, strict=True)
        return cls(model.regimes_[:MAX_REGIMES], dict(names)).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 7.0, 0.8 + 0.3 * sum(1 + min(len(r.pairs), MAX_PAIRS) for r in self.regimes)

    def _draw(self, ax: Any) -> None:
        self.bars_, labels, row = [], {}, 0
        for index, regime in enumerate(self.regimes):
            pairs, n_more = regime.pairs[:MAX_PAIRS], len(regime.pairs) - MAX_PAIRS
            note = f", and {n_more} weaker pairs" if n_more > 0 else ""
            title = f"regime {index}: {regime.share:.0%} of rows"
            ax.text(0.01, row, title + (note if pairs else ", no dependent pair"), va="center")
            rows = row + 1 + np.arange(len(pairs))
            bars = ax.barh(rows, [pair[2] for pair in pairs], color=category_color(index))
            shapes = regime.shapes or [""] * len(pairs)
            texts = [f"{pair[2]:.2f} {shape}" for pair, shape in zip(pairs, shapes, strict=False)]
            ax.bar_label(bars, texts, padding=3, fontsize="small")
            self.bars_.append(bars)
            for place, (*features, _) in zip(rows, pairs, strict=True):
                labels[place] = " ~ ".join(literal(self.names[str(f)], 24) for f in features)
            row += 1 + len(pairs)
        ax.set_yticks(list(labels), list(labels.values()))
        ax.set(xlim=(0, 1.35), ylim=(row - 0.3, -0.7), xlabel="strength of dependence")
        ax.set_xticks(np.linspace(0, 1, 6))
        ax.spines[["top", "right"]].set_visible(False)
