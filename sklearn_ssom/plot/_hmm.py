"""Static figures of a hidden Markov model, and of its states along sequences."""

from typing import Any, Self

import numpy as np

from ..hmm._discrete import DiscreteHMM
from ._display import Display, name_ticks, require
from ._strips import StripDisplay, by_string, read_strips

MAX_SYMBOLS = 30
MAX_PRINTED_COLUMNS = 24


class HMMDisplay(Display):
    """An HMM's start, transition, end and emission probabilities, as two tables of colours.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of two Axes
    images_ : list of two AxesImage
    """

    def __init__(self, model: DiscreteHMM) -> None:
        self.moves = np.vstack([model.startprob_, model.transmat_])
        self.targets = [*map(str, range(model.n_states_))]
        if model.endprob_ is not None:
            self.moves = np.column_stack([self.moves, np.append(0, model.endprob_)])
            self.targets.append("end")
        self.n_symbols = len(model.alphabet_)
        shown = np.sort(np.argsort(-model.emissionprob_.max(axis=0), kind="stable")[:MAX_SYMBOLS])
        self.emissions, self.symbols = model.emissionprob_[:, shown], model.alphabet_[shown]

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw a ``DiscreteHMM``, such as one of a clusterer's ``models_``.

        Of a larger alphabet, the 30 symbols with the highest probabilities are shown.
        """
        require(estimator, DiscreteHMM)
        return cls(estimator).plot(ax)

    def _size(self) -> tuple[float, float]:
        n_columns = len(self.targets) + len(self.symbols)
        return min(13, 3 + 0.5 * n_columns), min(7, 1.8 + 0.4 * len(self.moves))

    def _draw(self, ax: Any) -> None:
        widths = np.clip([len(self.targets), len(self.symbols)], 2, MAX_SYMBOLS)
        left, right = self._panels(ax, 1, 2, width_ratios=widths)
        states = [*map(str, range(len(self.emissions)))]
        self.images_ = [
            self._table(left, self.moves, ["start", *states], self.targets),
            self._table(right, self.emissions, states, self.symbols),
        ]
        some = f" ({len(self.symbols)} of {self.n_symbols:,})" * (self.n_symbols > MAX_SYMBOLS)
        left.set(title="Transitions", xlabel="to state", ylabel="from state")
        right.set(title="Emissions", xlabel=f"symbol{some}", ylabel="state")
        # Each state keeps its row across both tables.
        right.set(ylim=left.get_ylim() - np.array(1), frame_on=False)
        left.set_frame_on(False)
        for panel, image in zip(self.axes_, self.images_, strict=True):
            panel.figure.colorbar(image, ax=panel, label="probability", pad=0.02, aspect=30)

    def _table(self, ax: Any, values: np.ndarray, rows: Any, columns: Any) -> Any:
        image = ax.imshow(values, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
        name_ticks(ax.xaxis, columns)
        name_ticks(ax.yaxis, rows)
        if len(self.targets) + len(self.symbols) <= MAX_PRINTED_COLUMNS:
            for row, column in np.argwhere(values >= 0.005):
                value = values[row, column]
                color = "white" if value > 0.55 * values.max() else "black"
                text = f"{value:.2f}".removeprefix("0")
                ax.text(column, row, text, color=color, ha="center", va="center", fontsize="small")
        return image


class StatePathDisplay(StripDisplay):
    """Decoded states along sequences, a strip of colours each.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    image_ : AxesImage
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        names: Any = None,
        algorithm: str = "viterbi",
        ax: Any = None,
    ) -> Self:
        """Decode up to 1,000 sequences with a ``DiscreteHMM``; each member of a set counts.

        ``names`` label the samples, and ``algorithm`` is that of ``decode``. Short sequences
        also show their symbols.
        """
        require(estimator, DiscreteHMM)
        X = list(X) if hasattr(X, "__next__") else X
        strips = read_strips(estimator, X, names)
        rows = by_string(estimator.decode(X, algorithm)[1])
        return cls(strips, rows, [f"state {k}" for k in range(estimator.n_states_)]).plot(ax)
