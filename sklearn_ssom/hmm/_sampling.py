"""Drawing sequences from a model."""

from typing import Any

import numpy as np

from .._base import make_generator
from .._kernels.drawing import walk
from .._parameters import NONE, integer
from ._model import Model

MAX_FREE_LENGTH = 10_000_000


def draw(
    model: Model, lengths: list[int | None], rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """What is emitted, and the states, for each length. At None, the final state ends it."""
    emitted, path, starts = _draw(model, [-1 if n is None else n for n in lengths], rng)
    return np.split(emitted, starts[1:])[:-1], np.split(path, starts[1:])[:-1]


def draw_as_asked(
    model: Model, n_samples: int, length: int | None, random_state: Any
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """``draw`` for the arguments of an estimator's ``sample``."""
    integer(0).check("n_samples", n_samples)
    (NONE | integer(0)).check("length", length)
    length = 100 if length is None and not model.final_state else length
    return draw(model, [length] * n_samples, make_generator(random_state))


def draw_samples(model: Model, lengths: np.ndarray, rng: np.random.Generator) -> Any:
    """Strings of these lengths, each a sample, in the form that the model reads."""
    return model.family.as_samples(_draw(model, lengths, rng)[0], lengths)


def draw_stand_ins(model: Model, samples: Any, rng: np.random.Generator) -> Any:
    """For samples of one string each, others with their lengths and gaps."""
    path, _ = _walk(model, samples.steps.string_lengths, rng)
    return model.family.draw_like(model.emissions, path, samples, rng)


def _walk(model: Model, lengths: Any, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    moves = np.block([[model.transitions, model.end[:, None]], [model.start, 0]]).cumsum(axis=1)
    return walk(moves, np.array(lengths, np.int64), MAX_FREE_LENGTH, rng)


def _draw(model: Model, lengths: Any, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    path, starts = _walk(model, lengths, rng)
    return model.family.draw(model.emissions, path, starts, rng), path, starts


def spell(codes: list[np.ndarray], alphabet: np.ndarray) -> list[Any]:
    """Strings if every symbol is one character, tables for channels, and otherwise lists."""
    if codes and codes[0].ndim > 1:  # steps by channels
        values = np.fromiter((value for _, value in alphabet), object, len(alphabet))
        return [values[table] for table in codes]
    sequences = [alphabet[row].tolist() for row in codes]
    if all(isinstance(symbol, str) and len(symbol) == 1 for symbol in alphabet):
        return ["".join(sequence) for sequence in sequences]
    return sequences
