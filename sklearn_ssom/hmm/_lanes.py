"""Many models at once: likelihood tables and expected counts in SIMD lanes."""

import functools

import numpy as np

from .._input.sequences import Sequences
from .._kernels import simd
from .._work import even_chunks
from ._tables import FLOOR, split

# The widest vector of any CPU, so that packed models can travel between machines.
BLOCK = 16
# Multiplications in one kernel call: about a tenth of a second, after which Ctrl-C is heard.
CALL_WORK = 4e9


def log_sum_exp(table: np.ndarray) -> np.ndarray:
    """Of each row of finite values. SciPy's version takes several times as long."""
    top = table.max(axis=1)
    return top + np.log(np.exp(np.maximum(table - top[:, None], -50)).sum(axis=1))


class Lanes:
    """Tables of shape (n_models, n_rows, n_states), packed for the lane kernel."""

    def __init__(self, tables: np.ndarray) -> None:
        self.n_models = len(tables)
        self.packed = np.empty((*tables.shape[1:], -(-len(tables) // BLOCK) * BLOCK), np.float32)
        self.packed[..., : len(tables)] = np.moveaxis(tables, 0, -1)
        self.packed[..., len(tables) :] = 0.5
        np.maximum(self.packed, FLOOR, out=self.packed)

    @functools.cached_property
    def _period(self) -> int:
        """Steps that a forward pass can take without rescaling, and stay within float32's range."""
        parts = split(np.moveaxis(self.packed[..., : self.n_models], -1, 0))
        least_step = parts.emissions.min() * parts.transitions.sum(axis=-1).min()
        return 8 if least_step > 1e-3 else 4 if least_step > 1e-6 else 1

    def log_likelihoods(self, sequences: Sequences) -> np.ndarray:
        """The log-likelihood of each sample (rows) under each model."""
        return self._run(sequences, None, None)

    def mixture(self, weights: np.ndarray, sequences: Sequences) -> np.ndarray:
        """The log-likelihood of each sample under the weighted mixture of the models."""
        return log_sum_exp(self.log_likelihoods(sequences) + np.log(weights))

    def expected_counts(
        self, sequences: Sequences, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each model's weighted counts over all samples, and the table of log-likelihoods."""
        counts = np.empty_like(self.packed)
        log_likelihoods = self._run(sequences, counts, weights)
        return np.moveaxis(counts[..., : self.n_models], -1, 0), log_likelihoods

    def _run(
        self, sequences: Sequences, counts: np.ndarray | None, weights: np.ndarray | None
    ) -> np.ndarray:
        table = np.empty((len(sequences), self.n_models))
        block_work = BLOCK * (len(sequences.symbols) + 1) * self.packed.shape[1] ** 2
        period = 1 if counts is not None else self._period
        for models in even_chunks(self.n_models, BLOCK * int(1 + CALL_WORK // block_work)):
            simd.lane_pass(
                self.packed, period, sequences, table[:, models], counts, weights, models.start
            )
        return table
