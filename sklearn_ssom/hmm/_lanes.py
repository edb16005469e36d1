"""Many models at once. Tables of symbols run in SIMD lanes, and other families one by one."""

import functools
from typing import Any

import numpy as np

from .._input.layout import Samples
from .._kernels import simd
from .._work import even_chunks
from . import _engine
from ._chain import split
from ._model import Model
from .emissions.categorical import FLOOR, Tabular
from .emissions.family import Observations, Steps

# The widest vector of any CPU, so that packed models can travel between machines.
BLOCK = 16
# Multiplications in one kernel call: about a tenth of a second, after which Ctrl-C is heard.
CALL_WORK = 4e9


def log_sum_exp(table: np.ndarray) -> np.ndarray:
    """Of each row of finite values. SciPy's version takes several times as long."""
    top = table.max(axis=1)
    return top + np.log(np.exp(np.maximum(table - top[:, None], -50)).sum(axis=1))


class Lanes:
    """Chains and their rows of emissions, packed for the lane kernel."""

    def __init__(self, chains: np.ndarray, rows: np.ndarray) -> None:
        self.n_models, n_chain, n_states = chains.shape
        shape = n_chain + rows.shape[1], n_states, -(-self.n_models // BLOCK) * BLOCK
        self.packed = np.empty(shape, np.float32)
        self.packed[:n_chain, :, : self.n_models] = chains.transpose(1, 2, 0)
        self.packed[n_chain:, :, : self.n_models] = rows.transpose(1, 2, 0)
        self.packed[..., self.n_models :] = 0.5
        np.maximum(self.packed, FLOOR, out=self.packed)

    @functools.cached_property
    def _period(self) -> int:
        """Steps that a forward pass can take without rescaling, and stay within float32's range."""
        parts = split(np.moveaxis(self.packed[..., : self.n_models], -1, 0))
        least_step = parts.emissions.min() * parts.transitions.sum(axis=-1).min()
        return 8 if least_step > 1e-3 else 4 if least_step > 1e-6 else 1

    def run(self, steps: Steps, counts: Any = None, weights: Any = None) -> np.ndarray:
        """The log-likelihood of each sample (rows) under each model. Fills any packed counts."""
        table = np.empty((len(steps), self.n_models))
        block_work = BLOCK * (steps.n_steps + 1) * self.packed.shape[1] ** 2
        period = 1 if counts is not None else self._period
        for models in even_chunks(self.n_models, BLOCK * int(1 + CALL_WORK // block_work)):
            simd.lane_pass(
                self.packed, period, steps, table[:, models], counts, weights, models.start
            )
        return table


def _pack(models: Model) -> Lanes:
    return Lanes(models.chain, models.emissions[:, : models.family.n_statistics])


class Scorer:
    """A stack of models, ready to score many chunks of samples."""

    def __init__(self, models: Model) -> None:
        self.models = models
        self.lanes = [_pack(models)] if isinstance(models.family, Tabular) else []

    def __call__(self, samples: Samples) -> np.ndarray:
        """The log-likelihood of each sample (rows) under each model."""
        models, family = self.models, self.models.family
        observations = family.read(samples)
        if not isinstance(family, Tabular):
            scores = [_engine.log_likelihoods(models[k], observations) for k in range(len(models))]
            return np.maximum(np.column_stack(scores), -1e300)
        if observations.steps.n_codes == family.n_statistics:
            return self.lanes[0].run(observations.steps)
        # Some steps have rows of their own, which are filled block by block.
        blocks = (models[block] for block in even_chunks(len(models), BLOCK))
        lanes = (Lanes(m.chain, family.rows(m.emissions, observations)) for m in blocks)
        return np.hstack([block.run(observations.steps) for block in lanes])

    def mixture(self, weights: np.ndarray, samples: Samples) -> np.ndarray:
        """The log-likelihood of each sample under the weighted mixture of the models."""
        return log_sum_exp(self(samples) + np.log(weights))


def expected_counts(models: Model, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Each model's weighted counts over all samples, and its weighted log-likelihood."""
    weights = observations.weights
    if not isinstance(models.family, Tabular):
        parts = [_engine.expected_counts(models[k], observations) for k in range(len(models))]
        totals = np.maximum([totals for _, totals in parts], -1e200)
        return np.array([counts for counts, _ in parts]), totals @ weights
    lanes = _pack(models)
    counts = np.empty_like(lanes.packed)
    top = float(weights.max())  # float32 has no room for any scale of weights
    totals = lanes.run(observations.cells, counts, weights / top)  # type: ignore[attr-defined]
    counts = counts[..., : len(models)]  # the other lanes hold no values
    if top != 1:
        counts *= top
    return counts.transpose(2, 0, 1), weights @ totals
