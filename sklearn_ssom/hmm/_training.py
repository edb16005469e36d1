"""Baum-Welch for several starting points at once, and for one model."""

from dataclasses import dataclass

import numpy as np

from .._input.sequences import Sequences
from .._kernels import simd
from ._lanes import Lanes
from ._tables import FLOOR, normalize, random_tables

# Each step goes this many times as far as Baum-Welch's own, which creeps; below 2 it is stable.
OVERSHOOT = 1.7
# Long strings are cut to this length when only some of the symbols are needed.
PIECE_LENGTH = 500


@dataclass(frozen=True)
class Trainer:
    """Fits models of one shape under one prior. Cells whose prior is zero stay empty."""

    prior: np.ndarray  # a table of pseudo-counts
    background: np.ndarray  # the symbol frequencies
    final_state: bool
    rng: np.random.Generator

    def random_starts(self, n_models: int) -> np.ndarray:
        shape = n_models, self.prior.shape[1], self.background
        tables = random_tables(*shape, self.final_state, self.rng)
        return normalize(tables * (self.prior > 0), self.final_state)

    def excerpt(
        self, sequences: Sequences, weights: np.ndarray, budget: int
    ) -> tuple[Sequences, np.ndarray]:
        """About ``budget`` symbols that stand for the weighted samples, with their own weights."""
        # Where a string starts and ends matters to a model with a final state or a set order.
        whole = self.final_state or not self.prior.all()
        priorities = np.where(weights > 0.01 * weights.max(), 1.0, 0.0)
        max_length = 100 * PIECE_LENGTH if whole else PIECE_LENGTH
        pieces, owners = sequences.excerpt(priorities, budget, max_length, self.rng)
        return pieces, weights[owners]

    def rough_model(self, sequences: Sequences) -> np.ndarray:
        """A quick fit of one model to all the samples."""
        excerpt = self.excerpt(sequences, (sequences.n_known > 0) * 1.0, 20_000)
        return self.search(self.random_starts(8), *excerpt, 30)

    def search(
        self, starts: np.ndarray, sequences: Sequences, weights: np.ndarray, n_steps: int
    ) -> np.ndarray:
        """Train all the starts side by side, and return the best."""
        tables = starts
        for step in range(n_steps):
            counts, log_likelihoods = Lanes(tables).expected_counts(sequences, weights)
            tables = self._advance(tables, counts, overshoot=0 < step < n_steps - 1)
        return np.array(tables[np.argmax(weights @ log_likelihoods)], dtype=float, order="C")

    def polish(
        self, table: np.ndarray, sequences: Sequences, weights: np.ndarray, n_steps: int
    ) -> np.ndarray:
        """Train one model further."""
        for step in range(n_steps):
            counts = np.zeros_like(table)
            simd.exact_pass(table, sequences, counts, weights)
            table = self._advance(table, counts, overshoot=step < n_steps - 1)
        return table

    def _advance(self, tables: np.ndarray, counts: np.ndarray, overshoot: bool) -> np.ndarray:
        counts *= self.prior > 0
        counts += self.prior
        estimate = normalize(counts, self.final_state)
        if not overshoot:
            return estimate
        ratio = np.clip(estimate / np.maximum(tables, FLOOR), 0.25, 4)
        estimate *= ratio ** (OVERSHOOT - 1)
        return normalize(estimate, self.final_state)
