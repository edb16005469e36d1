"""What a clusterer counts in sequences of symbols: n-grams, with marks for start and end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._formats.values import saved_as
from .._input.layout import starts_of
from .._input.sequences import Sequences
from .._input.strands import Strands
from .._sparse import count_rows
from ..hmm.emissions.contexts import Contexts
from .timing import count_by_period, periods, timing_share

SURVEY_SYMBOLS, MAX_NGRAMS = 400_000, 200_000
# Sequences consist of spells if more than this share of their steps repeat the one before.
SPELLS = 0.65


@saved_as("n-grams")
@dataclass(frozen=True, eq=False)
class NGrams:
    contexts: Contexts
    strands: Strands

    @classmethod
    def learn(cls, sequences: Sequences, strands: Strands) -> Self:
        order = 3 if sequences.n_symbols <= 6 else 2 if sequences.n_symbols < 500 else 1
        survey = sequences.excerpt(SURVEY_SYMBOLS, 5000, np.random.default_rng(0))
        views = strands.views(survey)
        symbols = np.concatenate([view.symbols for view in views])
        joined = Sequences.of_strings(
            symbols, np.tile(survey.string_lengths, len(views)), survey.n_symbols
        )
        return cls(Contexts.learn(joined, order, MAX_NGRAMS), strands)

    @cached_property
    def _endings(self) -> Any:
        """For each cell, a row with itself and the shorter n-grams that it ends in."""
        contexts = self.contexts
        cells = [np.arange(len(contexts))]
        for _ in range(contexts.order):
            cells.append(contexts.shorter[cells[-1]])
        table = np.column_stack(cells)
        table[:, 1:][table[:, 1:] == table[:, :-1]] = -1
        table[contexts.n_symbols] = -1  # a missing symbol
        return count_rows(table.ravel(), np.arange(len(table) + 1) * table.shape[1], len(table))

    def code(self, sequences: Sequences) -> Sequences:
        return sequences

    def count(self, sequences: Sequences, half: int | None = None) -> Any:
        """Each sample's counts of n-grams, then of those that end a string; or those of a half."""
        total: Any = 0
        for turn, view in enumerate(self.strands.views(sequences)):
            cells, is_filled = self.contexts.find(view)[0], view.string_lengths > 0
            if half is not None:
                lengths = view.string_lengths if view.n_channels > 1 else view.lengths
                cells[periods(lengths, 2) != half ^ turn] = -1
            last = cells[view.string_starts[1:][is_filled] - 1]
            parts = (cells, view.bounds), (last, starts_of(is_filled)[view.sample_starts])
            counts = [
                count_rows(c, bounds, len(self.contexts)) @ self._endings for c, bounds in parts
            ]
            total = total + sparse.hstack(counts, format="csr")
        return total

    def by_period(self, sequences: Sequences) -> Any:
        views = self.strands.views(sequences)
        return sum(count_by_period(view.symbols, view.n_symbols, view) for view in views)

    def timing_share(self, sequences: Sequences) -> float:
        return timing_share(sequences.symbols, sequences)

    def is_continuum(self, sequences: Sequences, timing_weight: float) -> bool:
        """Long spells whose timing matters, as in life courses."""
        n_repeats = np.count_nonzero(np.diff(sequences.symbols) == 0)
        return bool(timing_weight > 0.5 and n_repeats > SPELLS * sequences.n_steps)
