"""Sequences from random hidden Markov models."""

import string
from typing import Any

import numpy as np

from .._base import make_generator
from .._input.tokens import SequenceSet
from .._parameters import NONE, POSITIVE, integer, number
from ..hmm._discrete import DiscreteHMM
from ..hmm._sampling import draw, spell

# Without U and T, no alphabet is mistaken for nucleotides.
LETTERS = string.ascii_uppercase.replace("T", "").replace("U", "")


def make_hmm_sequences(
    n_samples: int = 300,
    *,
    n_sources: int = 3,
    n_states: int = 4,
    n_symbols: int = 4,
    length: int | tuple[int, int] = (100, 300),
    set_size: int | None = None,
    weights: Any = None,
    stickiness: float = 0.0,
    concentration: float = 0.5,
    similarity: float = 0.0,
    return_models: bool = False,
    random_state: Any = None,
) -> tuple[Any, ...]:
    """Draw random HMMs, and samples from each.

    Parameters
    ----------
    n_samples, n_sources, n_states, n_symbols : int
        Sizes. Up to 24 symbols are letters, and sequences are strings; more are integers.
    length : int or (int, int), default=(100, 300)
        Length of a sequence, or the inclusive range that it is drawn from.
    set_size : int, default=None
        If given, a sample is a :class:`~sklearn_ssom.SequenceSet` of this many sequences.
    weights : array of shape (n_sources,), default=None
        Relative sizes of the sources; by default equal.
    stickiness : float, default=0
        Probability, from 0 to 1, set aside for staying in the same state.
    concentration : float, default=0.5
        Dirichlet parameter of every row. Lower values give more distinct states and sources.
    similarity : float, default=0
        Share, from 0 to 1, of every row that all sources have in common.
    return_models : bool, default=False
        Also return the true models.
    random_state : int or RandomState, default=None

    Returns
    -------
    X : list
    y : ndarray of int
        The source of each sample.
    models : list of DiscreteHMM
        Only if ``return_models`` is set.
    """
    if np.shape(length) not in {(), (2,)}:
        raise ValueError(f"length must be an integer or a pair of them; got {length!r}.")
    shortest, longest = np.broadcast_to(np.array(length, dtype=object), 2)
    sizes = {"n_samples": n_samples, "n_sources": n_sources, "n_states": n_states}
    for name, size in (sizes | {"n_symbols": n_symbols, "length": shortest}).items():
        integer(1).check(name, size)
    integer(shortest).check("The upper end of length", longest)
    (NONE | integer(1)).check("set_size", set_size)
    number(0, 1).check("stickiness", stickiness)
    number(0, 1).check("similarity", similarity)
    POSITIVE.check("concentration", concentration)
    shares = np.ones(n_sources) if weights is None else np.asarray(weights, dtype=float)
    if shares.shape != (n_sources,) or not (shares > 0).all():
        raise ValueError(f"weights must be {n_sources} positive numbers; got {weights!r}.")
    rng = make_generator(random_state)

    def random_rows(*shape: int) -> np.ndarray:
        rows = rng.dirichlet(np.full(shape[-1], concentration), size=(n_sources + 1, *shape[:-1]))
        return similarity * rows[0] + (1 - similarity) * rows[1:]

    starts, emissions = random_rows(n_states), random_rows(n_states, n_symbols)
    moves = stickiness * np.eye(n_states) + (1 - stickiness) * random_rows(n_states, n_states)
    alphabet = list(LETTERS[:n_symbols]) if n_symbols <= len(LETTERS) else None
    models = [
        DiscreteHMM.from_parameters(*parts, alphabet)
        for parts in zip(starts, moves, emissions, strict=True)
    ]

    quantiles = (rng.permutation(n_samples) + 0.5) / n_samples
    y = np.searchsorted(np.cumsum(shares) / shares.sum(), quantiles)
    X: list[Any] = [None] * n_samples
    size = set_size or 1
    for source, model in enumerate(models):
        rows = np.flatnonzero(y == source)
        lengths = rng.integers(shortest, longest, len(rows) * size, endpoint=True).tolist()
        strings = spell(draw(model.parameters_, lengths, rng)[0], model.alphabet_)
        for k, row in enumerate(rows):
            X[row] = SequenceSet(strings[k * size : (k + 1) * size]) if set_size else strings[k]
    return (X, y, models) if return_models else (X, y)
