"""The published method: sets of similar, frequent subsequences, and such sets inside those."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from .._input.sequences import Sequences
from .chains import Detour, Motif, TokenString
from .levels import GrammarRule

MAX_SYMBOLS = 1_000
MAX_DEPTH = 50
# Cells of dot plots that the recursion may fill: some seconds.
MAX_WORK = 2e9
MIN_LENGTH = 2


class FrequentSet(NamedTuple):
    members: list[TokenString]  # the pattern first
    spans: list[tuple[int, int]]  # of the members, in the strings laid end to end
    frequency: float


def similarity(a: TokenString, b: TokenString) -> float:
    """The share of matches among the operations of a cheapest edit script."""
    from rapidfuzz.distance import Levenshtein

    edits = Levenshtein.editops(a, b)
    return 1 - len(edits) / (len(a) + sum(edit.tag == "insert" for edit in edits))


def soft_frequency(members: list[TokenString]) -> float:
    """The sum, over the members, of the product of their similarities to all the others."""
    table = np.ones((len(members), len(members)))
    for i, j in itertools.combinations(range(len(members)), 2):
        if members[i] != members[j]:
            table[i, j] = table[j, i] = similarity(members[i], members[j])
    return float(table.prod(axis=1).sum())


def similarity_bound(threshold: float) -> float:
    """The least similarity M at which a set can reach this frequency: 1 / (-e M ln M) does."""
    return float(brentq(lambda m: -math.e * m * math.log(m) * threshold - 1, 1 / math.e, 1))


def _lines(symbols: np.ndarray, longest: int, slack: float) -> Iterator[np.ndarray]:
    """For each length, as packed bits: where a near copy of the pattern at each start ends.

    This follows all the lines of the dot plot at once. Negative symbols match nothing.
    """
    n = len(symbols)
    blanks = (symbols[:, None] != symbols) | (symbols < 0)
    steps = np.arange(n + 1, dtype=np.int16)
    edits = np.zeros((n, n + 1), dtype=np.int16)
    for length in range(1, longest + 1):
        before = edits[: n - length + 1]
        edits = before + np.int16(1)
        np.minimum(edits[:, 1:], before[:, :-1] + blanks[length - 1 :], out=edits[:, 1:])
        edits = np.minimum.accumulate(edits - steps, axis=1) + steps
        is_end = edits <= slack * length
        is_end[:, 1:] &= edits[:, 1:] <= edits[:, :-1]
        is_end[:, :-1] &= edits[:, :-1] <= edits[:, 1:]
        yield np.packbits(is_end, axis=1)


def frequent_sets(
    strings: list[TokenString], threshold: float, longest: int
) -> Iterator[FrequentSet]:
    """Longest first, the sets that reach the threshold and overlap no earlier one."""
    bound, lengths = similarity_bound(threshold), np.array([len(string) for string in strings])
    symbols = np.concatenate(strings)
    text, owners = tuple(symbols.tolist()), np.repeat(np.arange(len(strings)), lengths)
    is_free, slack = symbols >= 0, 1 / bound - 1
    longest = min(longest, lengths.max(), int(len(text) / (1 + (threshold - 1.001) * bound)))
    lines = list(_lines(symbols, longest, slack))

    def copy_of(pattern: TokenString, stop: int, available: np.ndarray) -> tuple[int, int] | None:
        reach = int(slack * len(pattern))
        best, span = bound, None
        for shift in sorted(range(-reach, reach + 1), key=abs):
            first = stop - len(pattern) + shift
            if first >= 0 and owners[first] == owners[stop - 1] and available[first:stop].all():
                if text[first:stop] == pattern:
                    return first, stop
                value = similarity(pattern, text[first:stop])
                if value > best:
                    best, span = value, (first, stop)
        return span

    for length in range(longest, MIN_LENGTH - 1, -1):
        shortest, tried = length - int(slack * length), set()
        for first in np.flatnonzero(owners[: len(text) - length + 1] == owners[length - 1 :]):
            if not is_free[first : first + length].all():
                continue
            pattern, spans = text[first : first + length], [(int(first), int(first) + length)]
            if pattern in tried:
                continue
            tried.add(pattern)
            available = is_free.copy()
            available[first : first + length] = False
            for stop in np.flatnonzero(np.unpackbits(lines[length - 1][first])).tolist():
                has_room = stop >= shortest and available[stop - shortest : stop].all()
                if has_room and (span := copy_of(pattern, stop, available)):
                    spans.append(span)
                    available[slice(*span)] = False
            members = [text[slice(*span)] for span in spans]
            if len(spans) >= threshold - 1e-9:
                frequency = soft_frequency(members)
                if frequency >= threshold - 1e-9:
                    is_free = available
                    yield FrequentSet(members, spans, frequency)


def find_rules(
    sequences: Sequences, threshold: float, limit: int
) -> tuple[list[GrammarRule], bool]:
    """At most ``limit`` rules, from the top down, and whether no limit cut the recursion short."""
    if len(sequences.symbols) > MAX_SYMBOLS:
        raise ValueError(
            f'algorithm="dotplot" takes at most {MAX_SYMBOLS:,} symbols, and X has '
            f'{len(sequences.symbols):,}; pass fewer, or use algorithm="mdl".'
        )
    codes = np.where(sequences.symbols < sequences.n_symbols, sequences.symbols, -1).tolist()
    bounds = itertools.pairwise(sequences.string_starts.tolist())
    strings = [tuple(codes[first:stop]) for first, stop in bounds if first < stop]
    sets = list(itertools.islice(frequent_sets(strings, threshold, MAX_SYMBOLS), limit))
    rules: list[GrammarRule] = []
    n_top, work, is_complete = len(sets), 0, True
    pending = deque((found, 1) for found in sets)
    while pending:
        found, depth = pending.popleft()
        pattern = found.members[0]
        work += sum(map(len, found.members)) ** 2 * len(pattern)
        room = limit - len(sets) if depth < MAX_DEPTH and work < MAX_WORK else 0
        is_complete &= room > 0
        inner = frequent_sets(found.members, found.frequency, len(pattern) - 1)
        children = dict(enumerate(itertools.islice(inner, room), len(sets) + 1))
        sets += children.values()
        pending += ((child, depth + 1) for child in children.values())
        uses = len(found.members) if len(rules) < n_top else 0
        rules.append(GrammarRule(pattern, _spelling(pattern, children), uses))
    return rules, is_complete


def _spelling(pattern: TokenString, children: dict[int, FrequentSet]) -> Motif:
    """Children replace their spans of the pattern; one that has none is a way round it all."""
    calls = [(*span, k) for k, child in children.items() for span in child.spans]
    tokens = list(pattern)
    for first, stop, index in sorted(calls, reverse=True):
        if stop <= len(pattern):
            tokens[first:stop] = [-index]
    absent = (Detour(0, len(tokens), (-k,), 0.1) for k in children if -k not in tokens)
    return Motif(tuple(tokens), tuple(absent))
