"""Motifs, and the chain of states that spells one with edits."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A token is a symbol's code or, if negative, a call of submodel -token.
TokenString = tuple[int, ...]

MIN_LENGTH, MAX_LENGTH = 3, 200
MAX_DELETIONS = 2  # in a row
START = END = -1


class Detour(NamedTuple):
    """Another way through a motif, with ``tokens`` (perhaps none) in place of ``first:stop``."""

    first: int
    stop: int
    tokens: TokenString
    odds: float  # against the main way

    @classmethod
    def between(cls, main: TokenString, variant: TokenString, odds: float) -> "Detour":
        first = common_prefix(main, variant)
        n_last = common_prefix(main[first:][::-1], variant[first:][::-1])
        return cls(first, len(main) - n_last, variant[first : len(variant) - n_last], odds)

    def applied_to(self, main: TokenString) -> TokenString:
        return main[: self.first] + self.tokens + main[self.stop :]


class Motif(NamedTuple):
    tokens: TokenString
    detours: tuple[Detour, ...] = ()


class Channel(NamedTuple):
    """How motifs are edited."""

    rates: np.ndarray  # of deletions, insertions and repeats
    substitution: float
    noise: np.ndarray  # the distribution of inserted and substituted symbols

    @classmethod
    def initial(cls, frequencies: np.ndarray) -> "Channel":
        return cls(np.array([0.03, 0.03, 0.01]), 0.03, frequencies)

    def weights(self, sources: np.ndarray, branches: np.ndarray, events: np.ndarray) -> np.ndarray:
        """The probabilities of a chain's edges."""
        weights = branches * np.exp(events @ np.log(np.concatenate([self.rates, 1 - self.rates])))
        return weights / np.bincount(sources, weights)[sources]

    def emissions(self, symbols: np.ndarray) -> np.ndarray:
        """What the columns with these symbols emit, a row each."""
        others = np.maximum(1 - self.noise[symbols], 1e-12)
        rows = np.outer(self.substitution / others, self.noise)
        rows[np.arange(len(symbols)), symbols] = 1 - self.substitution
        return rows / rows.sum(axis=1, keepdims=True)


class Chain(NamedTuple):
    """A state for each token, the main ones first, and then the states that insert."""

    tokens: np.ndarray
    n_states: int
    sources: np.ndarray  # a state, or START
    targets: np.ndarray  # a state, or END
    branches: np.ndarray  # per edge: the probability of its detours
    events: np.ndarray  # (n_edges, 6): deletions, insertions, repeats; then chances not taken


def as_text(symbols: TokenString) -> str:
    """A character for each symbol, for the sake of fast substring search."""
    return "".join(map(chr, symbols))


def common_prefix(a: TokenString, b: TokenString) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (x, y) in pairs if x != y), min(len(a), len(b)))


@functools.lru_cache(maxsize=1024)
def chain_of(motif: Motif) -> Chain:
    length, tokens = len(motif.tokens), list(motif.tokens)
    # Places 0 to length lie between the main tokens; a detour adds places of its own.
    ways: list[list[tuple[int | None, int, float]]] = [[(i, i + 1, 1.0)] for i in range(length)]
    ways.append([])
    after = list(range(1, length + 1))
    for first, stop, others, odds in motif.detours:
        if not others:
            ways[first].append((None, stop, odds))
        place = first
        for i, token in enumerate(others, 1):
            after.append(stop if i == len(others) else len(ways))
            ways[place].append((len(tokens), after[-1], odds))
            tokens.append(token)
            ways.append([])
            place = after[-1]

    def onward(place: int, share: float, n_deleted: int) -> Iterator[tuple[int, float, int]]:
        if place == length:
            yield END, share, n_deleted
        total = sum(way[2] for way in ways[place])
        for state, there, odds in ways[place]:
            part = share * odds / total
            if state is None:
                if part > 1e-4:
                    yield from onward(there, part, n_deleted)
                continue
            yield state, part, n_deleted
            if tokens[state] >= 0 and n_deleted < MAX_DELETIONS:
                yield from onward(there, part, n_deleted + 1)

    edges: list[tuple[float, ...]] = []

    def advance(source: int, place: int, may_insert: bool, may_repeat: bool, most: int) -> None:
        for target, share, n_deleted in onward(place, 1.0, 0):
            if n_deleted <= most and (source, target) != (START, END):
                kept = target != END and tokens[target] >= 0
                edges.append((source, target, share, n_deleted, 0, 0, kept, may_insert, may_repeat))

    advance(START, 0, False, False, MAX_DELETIONS)
    n_states = len(tokens)
    for state, place in enumerate(after):
        is_symbol = tokens[state] >= 0
        advance(state, place, place != length, is_symbol, MAX_DELETIONS)
        if is_symbol:
            edges.append((state, state, 1, 0, 0, 1, 0, 0, 0))
        if place != length:
            edges.append((state, n_states, 1, 0, 1, 0, 0, 0, is_symbol))
            edges.append((n_states, n_states, 1, 0, 1, 0, 0, 0, 0))
            advance(n_states, place, True, False, 1)
            n_states += 1
    table = np.array(edges, dtype=float)
    sources, targets = table[:, :2].T.astype(int)
    return Chain(np.array(tokens), n_states, sources, targets, table[:, 2], table[:, 3:])
