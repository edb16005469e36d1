"""An HMM for each cluster: its size from the data, and what it takes to cut elsewhere later."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from .._formats.values import saved_as
from .._input.layout import Samples
from .._input.strands import Strands
from .._kernels import simd
from .._sparse import members_of
from ..hmm import _engine
from ..hmm._chain import split
from ..hmm._lanes import Scorer
from ..hmm._model import Model
from ..hmm._training import Trainer
from ..hmm.emissions.categorical import Symbolic
from ..hmm.emissions.family import Family
from .rows import from_parts

STATE_COUNTS = (1, 2, 3, 4, 6, 8)
TRANSITION_PRIOR = 0.5
N_STARTS, SEARCH_SIZE, SEARCH_STEPS = 4, 8000, 15
FIT_SIZE, FIT_STEPS, TOLERANCE = 40_000, 8, 1e-4
# More states must predict each held-out step this much better, in nats.
STATE_GAIN = 2e-3


class Scorers:
    """Models of any shapes, ready to score samples in any of their forms."""

    def __init__(self, models: Sequence[Model], strands: Strands) -> None:
        shapes: dict[Any, list[int]] = {}
        for index, model in enumerate(models):
            # Tables of contexts are too large to pack, and each model may have its own.
            is_alone = model.family.order and isinstance(model.family, Symbolic)
            shapes.setdefault(index if is_alone else model.table.shape, []).append(index)
        stacks = (Model.stack([models[index] for index in group]) for group in shapes.values())
        self.scorers = [_scorer(stack) for stack in stacks]
        self.order, self.strands = np.argsort(np.concatenate(list(shapes.values()))), strands

    def __call__(self, samples: Samples) -> np.ndarray:
        parts = [self.strands.log_likelihoods(score, samples) for score in self.scorers]
        return np.hstack(parts)[:, self.order] if len(parts) > 1 else parts[0]


def _scorer(models: Model) -> Any:
    return Scorer(models) if len(models) > 1 else functools.partial(_score_one, models[0])


def _score_one(model: Model, samples: Samples) -> np.ndarray:
    return np.maximum(log_likelihoods(model, samples), -1e300)[:, None]


def log_likelihoods(model: Model, samples: Samples) -> np.ndarray:
    return _engine.log_likelihoods(model, model.family.read(samples))


@dataclass(frozen=True)
class Modeller:
    """Fits the HMMs of groups, each of which borrows from the data as a whole."""

    family: Family
    borrowed: np.ndarray  # statistics, in one column
    final_state: bool
    sizes: Sequence[int]

    @classmethod
    def plain(cls, family: Family, final_state: bool, sizes: Sequence[int]) -> Self:
        return cls(family, np.zeros((family.n_statistics, 1)), final_state, sizes)

    @classmethod
    def of(cls, family: Family, samples: Samples, final_state: bool, sizes: Sequence[int]) -> Self:
        plain = cls.plain(family, final_state, sizes)
        trainer = plain.trainer(1)
        pieces = trainer.excerpt(samples, 10 * FIT_SIZE)
        counts = _engine.expected_counts(trainer.best_start(pieces, 1, 0), family.read(pieces))[0]
        return dataclasses.replace(plain, borrowed=family.share_of(split(counts).emissions))

    def trainer(self, n_states: int) -> Trainer:
        rng = np.random.default_rng(n_states)
        trainer = Trainer.ergodic(self.family, n_states, TRANSITION_PRIOR, self.final_state, rng)
        split(trainer.prior).emissions[...] += self.borrowed / n_states
        return trainer

    def fit(self, samples: Samples, steps_per_state: int) -> Model:
        """Add states for as long as the samples can fill them, and held-out ones gain."""
        size = min(samples.steps.n_steps, FIT_SIZE)
        pieces = self.trainer(1).excerpt(samples, size)
        sizes = [n for n in self.sizes if n == self.sizes[0] or n * steps_per_state <= size]
        if len(pieces) < 2 or len(sizes) == 1:
            return self._of_size(sizes[0], pieces)
        is_held = np.arange(len(pieces)) % 4 == 1
        training, held_out = pieces[np.flatnonzero(~is_held)], pieces[np.flatnonzero(is_held)]
        if not training.is_evidence.any():
            return self._of_size(sizes[0], pieces)
        gain, reached, n_failures = STATE_GAIN * (held_out.weights @ held_out.n_known), -np.inf, 0
        for n_states in sizes:
            model = self._of_size(n_states, training)
            total = max(held_out.weights @ log_likelihoods(model, held_out), -1e300)
            if total > reached + gain:
                best, reached, n_failures = model, total, 0
            elif (n_failures := n_failures + 1) == 2:
                break
        return self.trainer(best.n_states).polish(best, pieces, FIT_STEPS, TOLERANCE)

    def _of_size(self, n_states: int, samples: Samples) -> Model:
        trainer = self.trainer(n_states)
        start = trainer.best_start(trainer.excerpt(samples, SEARCH_SIZE), N_STARTS, SEARCH_STEPS)
        return trainer.polish(start, samples, FIT_STEPS if n_states > 1 else 1, TOLERANCE)


@saved_as("tallies")
@dataclass(frozen=True, eq=False)
class Tallies:
    """Baum-Welch's counts for parts of the fitted clusters, each under its cluster's model.

    Any cut is a union of parts, so its models follow with no data: a part of a cluster keeps that
    cluster's states, and a union of clusters keeps theirs side by side.
    """

    borrowed: np.ndarray
    sizes: list[int]  # the states of each fitted cluster
    parts: list[np.ndarray]  # for each: a node of each of its parts
    counts: list[Any]  # for each: the data, indices and indptr of a sparse row for each part

    @classmethod
    def collect(
        cls, modeller: Modeller, models: list[Model], groups: list[tuple[Samples, np.ndarray]]
    ) -> Self:
        """``groups`` holds each cluster's samples, and for each sample a node of its part."""
        parts, counts = [], []
        for model, (samples, nodes) in zip(models, groups, strict=True):
            found, index = np.unique(nodes, return_inverse=True)
            rows = _engine.sample_counts(model[None], 0 * index, samples)
            table = sparse.csr_matrix(members_of(index, samples.weights) @ rows)
            parts.append(found)
            counts.append([table.data.astype(rows.dtype), table.indices, table.indptr])
        return cls(modeller.borrowed, [model.n_states for model in models], parts, counts)

    def models(self, node_labels: np.ndarray, like: Model) -> list[Model]:
        modeller = Modeller(like.family, self.borrowed, like.final_state, self.sizes)
        blocks: list[list[tuple[float, Model]]] = [[] for _ in range(node_labels.max() + 1)]
        for n, nodes, counts in zip(self.sizes, self.parts, self.counts, strict=True):
            shape = len(nodes), n * (n + 2 + like.family.n_statistics)
            rows, labels = from_parts(counts, shape), node_labels[nodes]
            for label in np.unique(labels):
                table = (rows.T @ (labels == label).astype(float)).reshape(-1, n)
                blocks[label].append((table[0].sum(), modeller.trainer(n).estimate(table)))
        return [_side_by_side(own) for own in blocks]


def _side_by_side(blocks: list[tuple[float, Model]]) -> Model:
    """The HMM that picks one of these by its weight, and stays in it. The lightest may not fit."""
    blocks = sorted(blocks, key=lambda block: -block[0])
    fits = np.cumsum([model.n_states for _, model in blocks]) <= simd.MAX_STATES
    blocks = [b for b, fit in zip(blocks, fits, strict=True) if fit and b[0] >= 0.02 * blocks[0][0]]
    start = np.concatenate([(weight + 1e-300) * model.start for weight, model in blocks])
    models = [model for _, model in blocks]
    end = np.concatenate([model.end for model in models]) if models[0].final_state else None
    # A trace of a move between them keeps the scaled arithmetic in range.
    moves = block_diag(*(model.transitions for model in models)) + 1e-20
    emissions = np.hstack([model.emissions for model in models])
    return Model.of_parts(start / start.sum(), moves, end, emissions, models[0].family)
