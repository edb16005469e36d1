"""Drawing sequences from a model."""

import bisect
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._tables import split

MAX_FREE_LENGTH = 10_000_000


def draw(
    table: np.ndarray, lengths: list[int | None], rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Symbol codes and states for each length. At None, the model's final state ends the string."""
    start, transitions, end, emissions = split(table)
    n_states = len(start)
    first = _thresholds(start)
    onward = [_thresholds(row) if row.any() else None for row in transitions]
    onward_or_end = [_thresholds(row) for row in np.column_stack([transitions, end])]
    uniforms = _uniforms(rng)

    states: list[int] = []
    stops = []
    for length in lengths:
        rows: list[Any] = onward_or_end if length is None else onward
        row = first
        for _ in range(MAX_FREE_LENGTH if length is None else length):
            if row is None:
                raise ValueError(f"This model cannot go on for {length} symbols; omit length.")
            state = bisect.bisect(row, next(uniforms))
            if state == n_states:
                break
            states.append(state)
            row = rows[state]
        else:
            if length is None:
                raise ValueError(f"No end came within {MAX_FREE_LENGTH:,} symbols; pass length.")
        stops.append(len(states))

    path = np.array(states, dtype=np.int64)
    codes = np.empty_like(path)
    for state, row in enumerate(emissions):
        here = path == state
        codes[here] = rng.choice(len(row), size=here.sum(), p=row / row.sum())
    return np.split(codes, stops)[:-1], np.split(path, stops)[:-1]


def spell(codes: list[np.ndarray], alphabet: np.ndarray) -> list[Any]:
    """Strings if every symbol is one character, and lists of symbols otherwise."""
    sequences = [alphabet[row].tolist() for row in codes]
    if all(isinstance(symbol, str) and len(symbol) == 1 for symbol in alphabet):
        return ["".join(sequence) for sequence in sequences]
    return sequences


def _thresholds(probabilities: np.ndarray) -> list[float]:
    totals = np.cumsum(probabilities)
    return (totals / totals[-1]).tolist()


def _uniforms(rng: np.random.Generator) -> Iterator[float]:
    while True:
        yield from rng.random(4096).tolist()
