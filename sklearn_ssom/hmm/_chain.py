"""The hidden Markov chain: its probabilities, or its counts, as the first rows of a table.

A table has a column for each state. Its rows are the start, the transitions from each state, the
end, and then whatever the emission family holds. Any leading axes count models.
"""

from typing import Any, NamedTuple

import numpy as np

from .._input.layout import Layout

# Keeps a state that nothing visits valid, and learnt probabilities far from subnormal numbers.
LEAST_COUNT = 1e-20


# The start, the transitions and the end.
Moves = tuple[Any, Any, Any]


class Parts(NamedTuple):
    """Views into a table."""

    start: np.ndarray  # (..., n_states)
    transitions: np.ndarray  # (..., n_states, n_states)
    end: np.ndarray  # (..., n_states)
    emissions: np.ndarray  # (..., n_rows, n_states)


def split(table: np.ndarray) -> Parts:
    n = table.shape[-1]
    return Parts(
        table[..., 0, :], table[..., 1 : n + 1, :], table[..., n + 1, :], table[..., n + 2 :, :]
    )


def join(start: Any, transitions: Any, end: Any, emissions: np.ndarray) -> np.ndarray:
    """Build a table. With ends of 1, a sequence may stop anywhere at no cost."""
    *models, n_rows, n_states = emissions.shape
    table = np.empty((*models, n_states + 2 + n_rows, n_states))
    for view, value in zip(split(table), (start, transitions, end, emissions), strict=True):
        view[...] = value
    return table


def with_emissions(table: np.ndarray, emissions: np.ndarray) -> np.ndarray:
    """The table's chain above other rows."""
    start, transitions, end, _ = split(table)
    return join(start, transitions, end, emissions)


def normalize_chain(counts: np.ndarray, final_state: bool) -> None:
    """Turn the chain's counts into probabilities, in place. No row may be all zero."""
    start, transitions, end, _ = split(counts)
    leaving = transitions.sum(axis=-1)
    if final_state:
        leaving += end
        end /= leaving
    else:
        end[...] = 1
    transitions /= leaving[..., None]
    start /= start.sum(axis=-1, keepdims=True)


def count_moves(posteriors: np.ndarray, layout: Layout) -> Moves:
    """Rough counts of starts, transitions and ends, from each step's chances of the states."""
    firsts = layout.first_steps
    lasts = np.append(firsts[1:], layout.n_steps) - 1
    pairs = posteriors[:-1].T @ posteriors[1:] - posteriors[lasts[:-1]].T @ posteriors[firsts[1:]]
    return posteriors[firsts].sum(axis=0), np.maximum(pairs, 0), posteriors[lasts].sum(axis=0)


def random_moves(n_models: int, n_states: int, rng: np.random.Generator) -> Moves:
    """Varied counts of starts, transitions and ends. Every other model has sticky states."""
    transitions = rng.gamma(1.0, size=(n_models, n_states, n_states)) + 0.02
    transitions[1::2] += 3 * n_states * np.eye(n_states)
    return 1.0, transitions, 0.1 * transitions.sum(axis=-1)


def allowed_moves(topology: Any, n_states: int, final_state: bool) -> np.ndarray:
    """A chain of ones where the topology lets a probability be positive."""
    start, moves = np.ones(n_states), np.ones((n_states, n_states), dtype=bool)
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
    elif topology == "left-to-right":
        moves, start[1:] = np.triu(moves), 0
    return join(start, moves, 1.0, np.empty((0, n_states)))


def checked_moves(startprob: Any, transmat: Any, endprob: Any) -> Moves:
    """A user's start, transition and end probabilities, as arrays."""
    start, moves = np.asarray(startprob, dtype=float), np.asarray(transmat, dtype=float)
    end, n = None if endprob is None else np.asarray(endprob, dtype=float), start.size
    if (start.shape, moves.shape, (n,) if end is None else end.shape) != ((n,), (n, n), (n,)):
        raise ValueError(
            f"For {n} states, startprob and endprob need shape ({n},), and transmat ({n}, {n})."
        )
    require_probabilities("startprob", start[None])
    if end is None:
        require_probabilities("transmat", moves)
    else:
        require_probabilities("transmat, with its endprob,", np.column_stack([moves, end]))
    return start, moves, end


def require_probabilities(name: str, rows: np.ndarray) -> None:
    valid = (rows >= 0).all(axis=1) & (abs(rows.sum(axis=1) - 1) <= 1e-6)
    if not valid.all():
        raise ValueError(
            f"Row {valid.argmin()} of {name} must be probabilities that sum to 1; "
            f"got {rows[valid.argmin()]}."
        )
