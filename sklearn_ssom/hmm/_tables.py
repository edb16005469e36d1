"""An HMM's parameters, or its expected counts, as one table with a column for each state.

The rows are the start, the transitions from each state, the end, the emission of each symbol, and
a last row for missing symbols. Any leading axes count models.
"""

from typing import NamedTuple

import numpy as np

# The least probability in a model that runs in float32 lanes.
FLOOR = 1e-10


class Parts(NamedTuple):
    """Views into a table."""

    start: np.ndarray  # (..., n_states)
    transitions: np.ndarray  # (..., n_states, n_states)
    end: np.ndarray  # (..., n_states)
    emissions: np.ndarray  # (..., n_states, n_symbols)


def split(table: np.ndarray) -> Parts:
    n_states = table.shape[-1]
    return Parts(
        table[..., 0, :],
        table[..., 1 : n_states + 1, :],
        table[..., n_states + 1, :],
        table[..., n_states + 2 : -1, :].swapaxes(-1, -2),
    )


def join(
    start: np.ndarray, transitions: np.ndarray, end: np.ndarray | None, emissions: np.ndarray
) -> np.ndarray:
    """Build a table. Without end probabilities, a sequence may stop anywhere at no cost."""
    *models, n_states, n_symbols = np.shape(emissions)
    table = np.ones((*models, n_states + n_symbols + 3, n_states))
    values = start, transitions, 1.0 if end is None else end, emissions
    for view, value in zip(split(table), values, strict=True):
        view[...] = value
    return table


def normalize(counts: np.ndarray, final_state: bool, floor: float = FLOOR) -> np.ndarray:
    """Turn counts, which are overwritten, into probabilities. No row may be all zero."""
    start, transitions, end, emissions = split(counts)
    leaving = transitions.sum(axis=-1)
    if final_state:
        leaving += end
        end /= leaving
    else:
        end[...] = 1
    transitions /= leaving[..., None]
    start /= start.sum(axis=-1, keepdims=True)
    emissions /= np.einsum("...sv->...s", emissions)[..., None]
    counts[..., -1, :] = 1
    return np.maximum(counts, floor, out=counts) if floor else counts


def pseudo_counts(
    n_states: int, background: np.ndarray, transition: float, emission: float
) -> np.ndarray:
    """A prior: ``transition`` for each move, and ``emission`` shared among a state's symbols."""
    moves = np.full(n_states, transition)
    return join(moves, moves, moves, np.tile(emission * background, (n_states, 1)))


def random_tables(
    n_models: int,
    n_states: int,
    background: np.ndarray,
    final_state: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Varied starting points around the symbol frequencies. Every other one has sticky states."""
    transitions = rng.gamma(1.0, size=(n_models, n_states, n_states)) + 0.02
    transitions[1::2] += 3 * n_states * np.eye(n_states)
    emissions = background * (rng.gamma(0.7, size=(n_models, n_states, len(background))) + 0.02)
    end = 0.1 * transitions.sum(axis=-1)
    return normalize(join(np.ones(n_states), transitions, end, emissions), final_state)


def count_parameters(allowed: np.ndarray, final_state: bool) -> int:
    """Number of free parameters in a table whose zeros are fixed."""
    start, transitions, end, emissions = split(allowed > 0)
    n_cells = start.sum() + transitions.sum() + final_state * end.sum() + emissions.sum()
    return int(n_cells) - 2 * len(start) - 1
