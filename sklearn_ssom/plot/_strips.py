"""Sequences as strips, coloured step by step."""

from typing import Any, NamedTuple

import numpy as np

from ._display import Display, add_legend, category_style, literal, name_ticks, swatches
from ._layers import sample_names
from ._style import MAX_LEGEND_ENTRIES
from ._tokens import read_tokens

MAX_STRIPS = 1000
MAX_COLUMNS = 4000
# Symbols are printed if a strip has at most this many letters, and there are few strips.
MAX_LETTERS, MAX_PRINTED_STRIPS = 100, 20
PALENESS = 0.35


class Strips(NamedTuple):
    names: list[str]
    symbols: list[list[str]] | None  # None if there are too many to print
    lengths: np.ndarray


def read_strips(model: Any, X: Any, given: Any, names: Any) -> Strips:
    """One strip for each sequence of ``X``, indexed as its path is; ``given`` may name them."""
    tokens = read_tokens(model, X, as_given=True)
    lengths = tokens.lengths
    if not 0 < len(lengths) <= MAX_STRIPS or not lengths.any():
        raise ValueError(
            f"X holds {np.count_nonzero(lengths):,} sequences; pass 1 to {MAX_STRIPS:,} of them."
        )
    names = sample_names(given, names, tokens.n_samples) or range(tokens.n_samples)
    words = tokens.words
    symbols = None
    if len(lengths) <= MAX_PRINTED_STRIPS and lengths.max() <= MAX_LETTERS:
        parts = np.split(tokens.codes, tokens.starts[1:-1])
        symbols = [[words[code] for code in part] for part in parts]
        if lengths.max() * max(len(word) for row in symbols for word in row) > MAX_LETTERS:
            symbols = None
    return Strips([str(names[owner]) for owner in tokens.owners], symbols, lengths)


def by_string(answers: Any) -> list[np.ndarray]:
    """A model's answers for samples, with those for a set taken apart."""
    return [row for answer in answers for row in (answer if isinstance(answer, list) else [answer])]


class StripDisplay(Display):
    """``rows`` holds, for each step of each strip, an index into ``categories``, or -1.

    ``starts`` are the strips and steps at which a line parts one occurrence from the next.
    """

    def __init__(
        self, strips: Strips, rows: list[np.ndarray], categories: list[str], starts: Any = ()
    ) -> None:
        self.starts = starts
        self.strips = strips
        self.rows = rows
        self.categories = categories

    def _size(self) -> tuple[float, float]:
        n_lines = max(len(self.rows), 0.7 * min(len(self.categories), 16))
        return 11.0, min(7.0, 1.0 + 0.35 * n_lines)

    def _draw(self, ax: Any) -> None:
        length = max(map(len, self.rows))
        stride = -(-length // MAX_COLUMNS)
        codes = np.full((len(self.rows), -(-length // stride)), -2)
        # Evenly spaced steps could all fall on one phase of a cycle.
        shifts = np.random.default_rng(0).integers(stride, size=codes.shape[1])
        drawn = stride * np.arange(codes.shape[1]) + shifts
        for line, row in zip(codes, self.rows, strict=True):
            line[drawn < len(row)] = row[drawn[drawn < len(row)]]
        style = category_style(max(len(self.categories), 1), PALENESS)
        style["cmap"] = style["cmap"].with_extremes(under="0.93")
        self.image_ = ax.imshow(
            np.ma.masked_equal(codes, -2),
            extent=(-0.5, length - 0.5, len(codes) - 0.5, -0.5),
            aspect="auto",
            interpolation="nearest",
            **style,
        )
        if len(codes) <= 2 * MAX_PRINTED_STRIPS:
            ax.hlines(np.arange(1, len(codes)) - 0.5, -0.5, length - 0.5, "white", linewidth=4)
        if len(self.starts) and length <= 3 * MAX_LETTERS:
            strips, steps = np.transpose(self.starts)
            ax.vlines(steps - 0.5, strips - 0.5, strips + 0.5, "white", linewidth=1)
        for strip, symbols in enumerate(self.strips.symbols or []):
            for step, symbol in enumerate(symbols):
                ax.text(step, strip, literal(symbol), ha="center", va="center", fontsize="small")
        name_ticks(ax.yaxis, self.strips.names)
        ax.locator_params("x", integer=True)
        note = f" (one step in {stride:,} is drawn)" * (stride > 1)
        ax.set(xlabel=f"position{note}", ylabel="sample", frame_on=False)
        shown = np.setdiff1d(np.concatenate(self.rows), -1)[:MAX_LEGEND_ENTRIES].tolist()
        if shown:
            add_legend(ax, swatches(shown, PALENESS), [self.categories[code] for code in shown])
