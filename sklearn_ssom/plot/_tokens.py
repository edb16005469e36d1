"""Symbol sequences as figures show them."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.encoder import Encoder
from .._input.layout import expand_ranges
from .._input.reader import SequenceReader
from ..cluster._sequences import SequenceClusterer
from ._models import describe_model
from ._style import CATEGORY_COLORS, category_color

MAX_COLORED = 2 * len(CATEGORY_COLORS)
OTHER_COLOR = "#DDDDDD"
ENDED = -1


@dataclass(frozen=True, eq=False)
class ShownTokens:
    """Strings of codes into ``words``, laid end to end. A sample that is a set owns several."""

    codes: np.ndarray
    starts: np.ndarray  # (n_strings + 1,)
    owners: np.ndarray  # (n_strings,)
    words: list[str]
    n_samples: int

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def string_weights(self, sample_weights: np.ndarray) -> np.ndarray:
        """A set's weight is shared among its strings."""
        return (sample_weights / np.maximum(np.bincount(self.owners, None, self.n_samples), 1))[
            self.owners
        ]

    @functools.cached_property
    def colored(self) -> np.ndarray:
        """The codes that get a colour of their own, commonest first."""
        counts = np.bincount(self.codes, minlength=len(self.words))
        return np.argsort(-counts, kind="stable")[: min(MAX_COLORED, np.count_nonzero(counts))]

    @functools.cached_property
    def shades(self) -> np.ndarray:
        """Each word's place in ``legend``."""
        shades = np.full(len(self.words), len(self.colored), dtype=np.int8)
        shades[self.colored] = np.arange(len(self.colored))
        return shades

    @functools.cached_property
    def legend(self) -> list[tuple[str, str]]:
        """The name and colour of each shade."""
        entries = [
            (self.words[code], category_color(k, 0.6 * (k >= len(CATEGORY_COLORS))))
            for k, code in enumerate(self.colored)
        ]
        n_others = np.count_nonzero(np.bincount(self.codes)) - len(entries)
        return entries + [(f"{n_others:,} rarer symbols", OTHER_COLOR)] * bool(n_others)

    def table(self, max_length: int) -> np.ndarray:
        """The shade of each string's first steps, and ENDED after its last."""
        lengths = self.lengths
        table = np.full((len(lengths), max(1, min(max_length, lengths.max()))), ENDED, np.int8)
        for step in range(table.shape[1]):
            rows = np.flatnonzero(lengths > step)
            table[rows, step] = self.shades[self.codes[self.starts[rows] + step]]
        return table

    def usual_length(self, limit: int) -> int:
        """A length that holds nearly all strings whole; a few long ones would squeeze the rest."""
        return int(np.clip(np.ceil(np.quantile(self.lengths, 0.98)), 1, limit))


def read_tokens(model: Any, X: Any, as_given: bool = False) -> ShownTokens:
    """``X`` as a fitted sequence estimator reads it. Missing and unknown symbols show as "?".

    With several channels, a word joins the symbols that they hold at one step. ``as_given``
    keeps alignment gaps and trailing N, as paths do.
    """
    encoder = _encoder_of(model)
    sequences = encoder.read(X)
    codes, words, steps = sequences.symbols, [*encoder.symbol_names, "?"], sequences.steps
    if encoder.channels:
        n_channels, values = len(encoder.channels), [*(str(v) for _, v in encoder.alphabet), "?"]
        firsts = sequences.string_starts[:-1].reshape(-1, n_channels).T
        columns = [codes[expand_ranges(first, steps.string_lengths)] for first in firsts]
        combinations, codes = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        words = [" + ".join(values[code] for code in row) for row in combinations]
    if as_given and sequences.locate:
        steps = sequences.locate()
        codes = np.where(steps.is_gap, len(words), len(words) - 1)
        codes[steps.places], words = sequences.symbols, [*words, "-"]
    return ShownTokens(codes.ravel(), steps.string_starts, steps.string_owners, words, len(steps))


def _encoder_of(model: Any) -> Encoder:
    if isinstance(model, SequenceClusterer):
        return model.som_.encoder_
    if not isinstance(model, SequenceReader):
        raise TypeError(
            f"This figure needs a model of symbol sequences; got {describe_model(model)}"
        )
    return model.encoder_


def sorted_rows(table: np.ndarray) -> np.ndarray:
    """The order in which rows that begin alike stand together."""
    return np.lexsort(table.T[::-1])


def spread_by_weight(weights: np.ndarray, n_lines: int) -> np.ndarray:
    """The item on each of ``n_lines``, where each takes room in proportion to its weight."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(n_lines) + 0.5) * totals[-1] / n_lines)
