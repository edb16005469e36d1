"""Telling whether one HMM really holds several processes.

An HMM with states to spare can keep two sources in two blocks of states that never meet. It then
fits as well as two clusters do, so likelihood alone would merge plainly different groups.
"""

import numpy as np
from scipy.special import entr

from ..._input.sequences import Sequences
from ..._kernels import simd
from ...hmm._tables import normalize, split

# The horizon is this many sequence lengths, so that states which are merely sticky are forgotten.
HORIZON_LENGTHS, LEAST_HORIZON = 5, 250
N_STEPS = 3
NEGLIGIBLE = 0.05


def lasting_memory(
    table: np.ndarray, sequences: Sequences, weights: np.ndarray, length: float, final_state: bool
) -> float:
    """The information, in nats, that a state holds about the state in the far future."""
    for _ in range(N_STEPS):  # without the prior, which joins all states
        counts = np.full_like(table, 1e-9)
        # A state in which sequences only ever end keeps its memory.
        np.fill_diagonal(split(counts).transitions, 1e-2)
        simd.exact_pass(table, sequences, counts, weights)
        visits = split(counts).emissions.sum(axis=1)
        table = normalize(counts, final_state)
    moves = split(table).transitions
    # Pausing half of the time keeps a cycle's phase from counting as memory.
    lazy = (moves / moves.sum(axis=1, keepdims=True) + np.eye(len(moves))) / 2
    future = np.linalg.matrix_power(lazy, 2 * int(max(HORIZON_LENGTHS * length, LEAST_HORIZON)))
    shares = visits / visits.sum()
    information = entr(shares @ future).sum() - shares @ entr(future).sum(axis=1)
    return max(0.0, float(information) - NEGLIGIBLE)
