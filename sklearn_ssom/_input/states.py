"""States for each step: those that users know, and those that they get back."""

from typing import Any

import numpy as np

from .layout import Layout
from .sequences import Sequences
from .tokens import is_blank


def read_states(states: Any, steps: Layout, n_states: int) -> np.ndarray:
    """One integer for each step, or -1, from a path, or None, for each sample."""
    paths = list(np.asarray(states) if hasattr(states, "__array__") else states)
    if len(paths) != len(steps):
        raise ValueError(f"states has {len(paths)} paths, and X has {len(steps)} samples.")
    parts, bounds = [], steps.sample_starts.tolist()
    lengths = steps.string_lengths.tolist()
    for index, path in enumerate(paths):
        own = lengths[bounds[index] : bounds[index + 1]]
        if isinstance(path, list) and len(path) == len(own) > 0 and np.ndim(path[0]):  # a set
            parts += [_read_path(*pair, index) for pair in zip(path, own, strict=True)]
        else:
            parts.append(_read_path(path, sum(own), index))
    joined = np.concatenate(parts)
    for value in joined[(joined < -1) | (joined >= n_states) | (joined % 1 != 0)][:1]:
        raise ValueError(
            f"states holds {value:g}; a state is an integer from 0 to {n_states - 1}, or -1."
        )
    return joined.astype(np.int64)


def states_at_steps(states: Any, sequences: Sequences, n_states: int) -> Any:
    """Paths with a state for each position given, as paths with one for each step."""
    if states is None or sequences.locate is None:
        return states
    positions = sequences.locate()
    known = read_states(states, positions, n_states)[positions.places]
    return np.split(known, sequences.bounds[1:-1])


def _read_path(path: Any, length: int, index: int) -> np.ndarray:
    known = np.full(length, -1.0) if is_blank(path) else _as_numbers(path, index)
    # A table's padding has no state.
    if len(known) < length or (known[length:] != -1).any():
        raise ValueError(
            f"states[{index}] has {len(known)} states, and X[{index}] has {length} steps; "
            "give one for each step, with -1 where it is unknown."
        )
    return known[:length]


def _as_numbers(path: Any, index: int) -> np.ndarray:
    try:
        values = np.asarray(path)
        if values.dtype.kind == "O":
            values = np.array([-1 if is_blank(value) else value for value in values])
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise TypeError
        return np.nan_to_num(values.astype(float), nan=-1)
    except TypeError:
        raise ValueError(
            f"states[{index}] must be a path of integers, with -1 where the state is unknown; "
            f"got {path!r:.40}. Number named states first, for example with pandas.factorize."
        ) from None


def by_sample(values: np.ndarray, sequences: Sequences) -> Any:
    """Cut values for each step into an array a sample; for a set, into a list of arrays.

    They index the strings as given, and those of one length come back as the rows of one array.
    A string with no step at all gets -1 for states, and even chances for probabilities.
    """
    steps = sequences.steps
    if sequences.locate:
        steps = sequences.locate()
        values = steps.spread(values, 1 / values.shape[1] if values.dtype.kind == "f" else -1)
    lengths = steps.lengths
    if not sequences.is_set.any() and lengths.min() == lengths.max():
        return values.reshape(len(lengths), lengths[0], *values.shape[1:])
    strings = by_string(values, steps)
    if not sequences.is_set.any():
        return strings
    groups = steps.sample_starts.tolist()
    return [
        strings[first:stop] if is_set else strings[first]
        for first, stop, is_set in zip(groups, groups[1:], sequences.is_set, strict=False)
    ]


def by_string(values: np.ndarray, steps: Layout) -> list[np.ndarray]:
    starts = steps.string_starts.tolist()
    return list(map(values.__getitem__, map(slice, starts, starts[1:])))
