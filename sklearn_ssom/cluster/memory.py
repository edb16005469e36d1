"""Telling whether one HMM really holds several processes.

An HMM with states to spare can keep two sources in two blocks of states that never meet. It then
fits as well as two clusters do, so likelihood alone would merge plainly different groups.
"""

from typing import Any

import numpy as np
from scipy.special import entr

from .._input.layout import Samples
from ..hmm._chain import split
from ..hmm._em import run_em
from ..hmm._engine import expected_counts
from ..hmm._model import Model
from ..hmm.emissions.contextual import Contextual

# The horizon is this many sequence lengths, so that states which are merely sticky are forgotten.
HORIZON_LENGTHS, LEAST_HORIZON = 5, 250
N_STEPS = 8
NEGLIGIBLE = 0.05


def lasting_memory(model: Model, samples: Samples, length: float) -> float:
    """The information, in nats, that a state holds about the state in the far future."""
    if model.n_states == 1:
        return _memory_in_symbols(samples, length) if isinstance(model.family, Contextual) else 0.0
    observations, visits = model.family.read(samples), np.ones(model.n_states)

    def step(model: Model, iteration: int) -> tuple[Model, float]:
        """Without the prior, which joins all states."""
        counts = expected_counts(model, observations)[0] + 1e-9
        start, transitions, _, _ = split(counts)
        visits[:] = start + transitions.sum(axis=0)
        # A state in which sequences only ever end keeps its memory.
        transitions += 1e-2 * np.eye(len(start))
        return Model.estimated(counts, model.family, model.final_state), 0.0

    moves = run_em(model, step, range(N_STEPS), 0).model.transitions
    return _memory_of(moves, visits, length)


def _memory_in_symbols(sequences: Any, length: float) -> float:
    """A Markov chain can keep sources apart too, in symbols that never follow one another."""
    symbols = np.unique(sequences.symbols, return_inverse=True)[1]
    moves = 1e-2 * np.eye(symbols.max() + 1)
    np.add.at(moves, (symbols[:-1], symbols[1:]), 1)
    firsts = sequences.first_steps[1:]
    np.add.at(moves, (symbols[firsts - 1], symbols[firsts]), -1)
    return _memory_of(moves, np.bincount(symbols), length)


def _memory_of(moves: np.ndarray, visits: np.ndarray, length: float) -> float:
    """The information for any chain, given how often its moves and its states occur."""
    # Pausing half of the time keeps a cycle's phase from counting as memory.
    lazy = (moves / moves.sum(axis=1, keepdims=True) + np.eye(len(moves))) / 2
    future = np.linalg.matrix_power(lazy, 2 * int(max(HORIZON_LENGTHS * length, LEAST_HORIZON)))
    shares = visits / visits.sum()
    information = entr(shares @ future).sum() - shares @ entr(future).sum(axis=1)
    return max(0.0, float(information) - NEGLIGIBLE)
