"""Fitting one model to convergence: its shape, its start and Baum-Welch's iterations."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._input.sequences import Sequences
from .._parameters import BOOLEAN, integer, number
from .._work import Resident
from . import _inference
from ._tables import join, normalize

# Keeps a state that nothing visits valid, and learnt probabilities far from subnormal numbers.
LEAST_COUNT = 1e-20

# The parameters of EM, which flat and hierarchical models share.
EM_RULES = {
    "final_state": BOOLEAN,
    "n_iter": integer(1),
    "tol": number(0),
    "n_init": integer(1, 10_000),
    "transition_prior": number(0),
    "emission_prior": number(0),
    "warm_start": BOOLEAN,
}


class Fit(NamedTuple):
    table: np.ndarray
    history: list[float]  # the log-likelihood before each iteration
    converged: bool


def allowed_cells(topology: Any, n_states: int, n_symbols: int, final_state: bool) -> np.ndarray:
    """A table of ones where the topology lets a probability be positive."""
    first = np.arange(n_states) == 0
    start, end = np.ones(n_states), np.ones(n_states)
    if not isinstance(topology, str):
        moves = np.asarray(topology) != 0
        if moves.shape != (n_states, n_states):
            raise ValueError(
                f"topology has shape {moves.shape}, but n_states={n_states} needs a mask of shape "
                f"({n_states}, {n_states})."
            )
        if not final_state and not moves.any(axis=1).all():
            raise ValueError(
                f"topology allows no move out of state {moves.any(axis=1).argmin()}; allow one, "
                "or pass final_state=True."
            )
    elif topology == "ergodic":
        moves = np.ones((n_states, n_states), dtype=bool)
    else:
        moves, start = np.triu(np.ones((n_states, n_states), dtype=bool)), first * 1.0
    return join(start, moves, end, np.ones((n_states, n_symbols)))


def baum_welch(
    table: np.ndarray,
    prior: np.ndarray,
    final_state: bool,
    sequences: Sequences,
    weights: np.ndarray,
    iterations: Iterable[int],
    tol: float,
    n_jobs: int | None,
) -> Fit:
    """Iterate until the gain per symbol falls below ``tol``. Zeros in ``table`` stay zero."""
    places = _inference.chunks_for(table, sequences)
    blocks = Resident([(sequences[rows], weights[rows]) for rows in places], n_jobs)
    prior = (prior + LEAST_COUNT) * (table > 0)
    history: list[float] = []
    for _ in iterations:
        counts, parts = prior.copy(), []
        task = functools.partial(_inference.expected_counts, table)
        for block_counts, block_totals in blocks.map(task):
            counts += block_counts
            parts.append(block_totals)
        totals = np.concatenate(parts)
        possible = totals > -np.inf
        if not (possible & (weights * sequences.n_known > 0)).any():
            raise ValueError("The model cannot produce any sample of X; check its zeros.")
        history.append(float(weights[possible] @ totals[possible]))
        table = normalize(counts, final_state, floor=0)
        if len(history) > 1 and abs(history[-1] - history[-2]) < tol * (
            weights @ sequences.n_known
        ):
            return Fit(table, history, True)
    return Fit(table, history, False)
