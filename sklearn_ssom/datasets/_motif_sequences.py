"""Sequences with planted motifs, which may nest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base import make_generator
from .._parameters import NONE, integer, number, one_of


class MotifRecipe(NamedTuple):
    n_symbols: int
    words: tuple[Any, ...]  # each a length, to be spelt at random, or a tuple of symbols
    nesting: tuple[tuple[str, ...], ...] = ()  # per level: each motif's children, as digits
    background: float = 0.0
    edit_rate: float = 0.1
    repeat_rate: float = 0.0
    stickiness: float = 0.0
    drop_rate: float = 0.0
    max_gap: int = 0


PAIR = MotifRecipe(6, ((0, 1, 2, 3, 4, 5), (3, 1, 5, 0, 2, 4)))
LENGTHS = MotifRecipe(8, (4, 6, 9, 13, 20), background=0.8)
PHRASES = MotifRecipe(12, (5, 5, 6, 6, 7, 8), (("012", "304", "153", "241", "520", "435"),), 0.5)
RECIPES = {
    "pair": PAIR,
    "stay": PAIR._replace(repeat_rate=0.15),
    "sticky": PAIR._replace(stickiness=0.85),
    "lengths": LENGTHS,
    "noisy": LENGTHS._replace(edit_rate=0.2),
    "gaps": LENGTHS._replace(background=0.0, max_gap=7),
    "dna": MotifRecipe(4, (8, 12, 16), background=0.95),
    "h3": PHRASES,
    "h3drop": PHRASES._replace(drop_rate=0.1),
    "h4": PHRASES._replace(nesting=(*PHRASES.nesting, ("01", "203", "142", "35", "510", "432"))),
}


def make_motif_sequences(
    kind: str = "h3",
    n_samples: int = 10,
    *,
    length: int = 1000,
    edit_rate: float | None = None,
    random_state: Any = None,
) -> tuple[list[str], list[list[tuple[str, ...]]]]:
    """Draw strings in which motifs recur, with edits, among uniformly random symbols.

    Parameters
    ----------
    kind : str, default="h3"
        - "pair": 012345 and 315024, back to back. "stay" also repeats symbols at a rate of 0.15,
          and "sticky" repeats the last motif with probability 0.85.
        - "lengths": motifs of 4, 6, 9, 13 and 20 over 8 symbols; 80% of the steps are a random
          symbol. "noisy" doubles the edits, and "gaps" puts 1 to 7 symbols between motifs.
        - "dna": motifs of 8, 12 and 16 bases; 95% of the steps are a random base.
        - "h3": six phrases, each of three out of six words, over 12 symbols; half of the steps are
          a random symbol. "h3drop" omits 10% of the words, and "h4" joins phrases into sentences.
    n_samples, length : int
        Number and length of the strings. The last motif of each is cut off.
    edit_rate : float, default=None
        Edits for each symbol of a motif, a third each deletions, substitutions and insertions. By
        default 0.1, and 0.2 for "noisy".
    random_state : int or RandomState, default=None
        Seed of the strings and, except for the pair, of the motifs.

    Returns
    -------
    X : list of str
    motifs : list of list of tuple
        The planted motifs of each level, lowest first, like ``HHMMTopologyEstimator.motifs_``.
    """
    one_of(*RECIPES).check("kind", kind)
    integer(1).check("n_samples", n_samples)
    integer(1).check("length", length)
    (NONE | number(0, 1)).check("edit_rate", edit_rate)
    recipe = RECIPES[kind] if edit_rate is None else RECIPES[kind]._replace(edit_rate=edit_rate)
    rng = make_generator(random_state)
    letters = "ACGT" if kind == "dna" else "0123456789ab"[: recipe.n_symbols]

    words = [
        word if isinstance(word, tuple) else rng.integers(recipe.n_symbols, size=word).tolist()
        for word in recipe.words
    ]
    # A motif is a list of words.
    levels = [[[word] for word in words]]
    for level in recipe.nesting:
        levels.append([[w for child in row for w in levels[-1][int(child)]] for row in level])

    X = []
    for _ in range(n_samples):
        stream = _symbols(recipe, levels[-1], rng)
        X.append("".join([letters[next(stream)] for _ in range(length)]))
    return X, [[tuple(letters[s] for w in motif for s in w) for motif in level] for level in levels]


def _symbols(recipe: MotifRecipe, motifs: list[Any], rng: np.random.Generator) -> Iterator[int]:
    def uniforms() -> Iterator[float]:
        while True:
            yield from rng.random(256).tolist()

    draw, n_symbols, rate = uniforms().__next__, recipe.n_symbols, recipe.edit_rate / 3
    motif = None
    while True:
        if draw() < recipe.background:
            yield int(draw() * n_symbols)
            continue
        if motif is None or draw() >= recipe.stickiness:
            motif = motifs[int(draw() * len(motifs))]
        columns = [symbol for word in motif if draw() >= recipe.drop_rate for symbol in word]
        for place, symbol in enumerate(columns, 1):
            if draw() >= rate:
                shift = 1 + int(draw() * (n_symbols - 1)) if draw() < rate else 0
                yield (symbol + shift) % n_symbols
                while (u := draw()) < recipe.repeat_rate + rate * (place < len(columns)):
                    yield symbol if u < recipe.repeat_rate else int(draw() * n_symbols)
        for _ in range(1 + int(draw() * recipe.max_gap) if recipe.max_gap else 0):
            yield int(draw() * n_symbols)
