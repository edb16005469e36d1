"""Static figures of a hidden Markov model, and of its states along sequences."""

from typing import Any, NamedTuple, Self

import numpy as np

from ..hmm._discrete import DiscreteHMM
from ..hmm._gaussian import GaussianHMM
from ._display import Display, fitted_step, name_ticks
from ._models import flat_steps, is_gaussian, known_channels, last_input, last_step, rereadable
from ._strips import StripDisplay, by_string, read_strips
from ._style import plain_number
from ._units import in_user_units

MAX_SYMBOLS = 30
MAX_PRINTED_COLUMNS = 24


class HMMTable(NamedTuple):
    """Numbers to print, and the shades behind them."""

    values: np.ndarray
    shades: np.ndarray
    rows: list[str]
    columns: list[str]
    caption: str


def hmm_in_words(hmm: Any) -> str:
    """What its tables leave unsaid: with an order, they show only averages."""
    states = "One state" if hmm.n_states_ == 1 else f"{hmm.n_states_} hidden states"
    if not hmm.order_:
        return f"{states}." + " Each step is independent of the others." * (hmm.n_states_ == 1)
    earlier = "the one" if hmm.order_ == 1 else f"the {hmm.order_}"
    also = "also " * (hmm.n_states_ > 1)
    return f"{states}. Each step {also}depends on {earlier} before it; the table shows averages."


def move_table(hmm: Any) -> HMMTable:
    states = [*map(str, range(hmm.n_states_))]
    moves = np.vstack([hmm.startprob_, hmm.transmat_])
    if hmm.endprob_ is not None:
        moves = np.column_stack([moves, np.append(0, hmm.endprob_)])
    targets = [*states, "end"][: moves.shape[1]]
    return HMMTable(moves, moves, ["start", *states], targets, "to state")


def emission_table(estimator: Any, limit: int) -> HMMTable:
    """The likeliest symbols of each state, or the means of its first channels."""
    hmm = last_step(estimator)
    states = [*map(str, range(hmm.n_states_))]
    if is_gaussian(hmm):
        names, values = known_channels(hmm, hmm.means_.shape[1]), hmm.means_
        if steps := flat_steps(estimator)[:-1]:
            names, values = in_user_units(steps, values)
        # Channels have units of their own, so each is shaded from its lowest mean to its highest.
        spans = np.ptp(values, axis=0)
        shades = (values - values.min(axis=0)) / np.where(spans > 0, spans, 1)
        kind, shown = "channel", np.arange(min(limit, len(names)))
    else:
        names, values, shades = hmm.encoder_.symbol_names, hmm.emissionprob_, hmm.emissionprob_
        kind, shown = "symbol", np.sort(np.argsort(-values.max(axis=0), kind="stable")[:limit])
    caption = kind + f" ({limit} of {len(names):,})" * (len(names) > limit)
    return HMMTable(values[:, shown], shades[:, shown], states, [names[k] for k in shown], caption)


class HMMDisplay(Display):
    """An HMM's start, transition and end probabilities beside what its states emit, as tables.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of two Axes
    images_ : list of two AxesImage
    """

    def __init__(self, model: Any) -> None:
        self.moves, self.emissions = (
            move_table(last_step(model)),
            emission_table(model, MAX_SYMBOLS),
        )
        self.has_means = is_gaussian(last_step(model))
        self.order = last_step(model).order_

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw a ``DiscreteHMM`` or a ``GaussianHMM``, such as one of a clusterer's ``models_``.

        Of a larger alphabet, the 30 symbols with the highest probabilities are shown. Means are
        in the units that a Pipeline takes in.
        """
        fitted_step(estimator, DiscreteHMM, GaussianHMM)
        return cls(estimator).plot(ax)

    def _widths(self) -> list[float]:
        """Of the two tables, in columns; a mean needs more room than a probability."""
        return [len(self.moves.columns), len(self.emissions.columns) * (1 + 0.5 * self.has_means)]

    def _size(self) -> tuple[float, float]:
        return min(13, 3 + 0.5 * sum(self._widths())), min(7, 1.8 + 0.4 * len(self.moves.rows))

    def _draw(self, ax: Any) -> None:
        left, right = self._panels(ax, 1, 2, width_ratios=np.clip(self._widths(), 2, MAX_SYMBOLS))
        self.images_ = [
            self._table(left, self.moves, are_means=False),
            self._table(right, self.emissions, self.has_means),
        ]
        left.set(title="Transitions", ylabel="from state")
        # Each state keeps its row across both tables.
        averaged = f"\n(averages; the order is {self.order})" * (self.order > 0)
        right.set(title=("Means" if self.has_means else "Emissions") + averaged, ylabel="state")
        right.set_ylim(left.get_ylim() - np.array(1))

    def _table(self, ax: Any, table: HMMTable, are_means: bool) -> Any:
        values, shades = table.values, table.shades
        image = ax.imshow(shades, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
        bar = ax.figure.colorbar(image, ax=ax, label="probability", pad=0.02, aspect=30)
        if are_means:
            bar.set_label("within each channel")
            bar.set_ticks([0, 1], labels=["lowest", "highest"])
        name_ticks(ax.xaxis, table.columns)
        name_ticks(ax.yaxis, table.rows)
        ax.set(xlabel=table.caption, frame_on=False)
        is_roomy = sum(self._widths()) <= MAX_PRINTED_COLUMNS
        for row, column in np.argwhere(are_means | (is_roomy & (values >= 0.005))):
            value = values[row, column]
            ax.text(
                column,
                row,
                plain_number(value) if are_means else f"{value:.2f}".removeprefix("0"),
                color="white" if shades[row, column] > 0.55 * shades.max() else "black",
                ha="center",
                va="center",
                fontsize="small",
                rotation=0 if is_roomy else 90,
            )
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
        pipeline, given = estimator, rereadable(X)
        estimator, X = fitted_step(pipeline, DiscreteHMM), last_input(pipeline, given)
        strips = read_strips(estimator, X, given, names)
        rows = by_string(estimator.decode(X, algorithm)[1])
        return cls(strips, rows, [f"state {k}" for k in range(estimator.n_states_)]).plot(ax)
