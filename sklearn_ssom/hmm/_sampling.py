"""Drawing sequences from a model."""

import bisect
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._model import Model

MAX_FREE_LENGTH = 10_000_000


def draw(
    model: Model, lengths: list[int | None], rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """What is emitted, and the states, for each length. At None, the final state ends it."""
    start, transitions, end = model.start, model.transitions, model.end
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
    codes = model.family.draw(model.emissions, path, np.array([0, *stops]), rng)
    return np.split(codes, stops)[:-1], np.split(path, stops)[:-1]


def draw_samples(model: Model, lengths: np.ndarray, rng: np.random.Generator) -> Any:
    """Strings of these lengths, each a sample, in the form that the model reads."""
    return model.family.as_samples(np.concatenate(draw(model, lengths.tolist(), rng)[0]), lengths)


def spell(codes: list[np.ndarray], alphabet: np.ndarray) -> list[Any]:
    """Strings if every symbol is one character, tables for channels, and otherwise lists."""
    if codes and codes[0].ndim > 1:  # steps by channels
        values = np.fromiter((value for _, value in alphabet), object, len(alphabet))
        return [values[table] for table in codes]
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
