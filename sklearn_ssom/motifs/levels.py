"""Nesting: finding the shorter motifs that spell longer ones, all held as ``str``."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .chains import MIN_LENGTH, Detour, Motif, TokenString, as_text

MAX_CANDIDATES = 300
N_RETESTED = 12
STRING_COST = 3.0


class GrammarRule(NamedTuple):
    """A submodel: the symbols it stands for, and its spelling in symbols and other submodels."""

    symbols: TokenString
    spelling: Motif
    uses: float  # by the root


def _split(text: str, words: list[str]) -> list[str]:
    """The fewest words and single symbols that spell the text."""
    ending: defaultdict[int, list[str]] = defaultdict(list)
    for word in words:
        place = text.find(word)
        while place >= 0:
            ending[place + len(word)].append(word)
            place = text.find(word, place + 1)
    best = [(0, "")]
    for stop in range(1, len(text) + 1):
        options = (*ending.get(stop, ()), text[stop - 1])
        best.append(min((best[stop - len(piece)][0] + 1, piece) for piece in options))
    pieces, stop = [], len(text)
    while stop:
        pieces.append(best[stop][1])
        stop -= len(pieces[-1])
    return pieces[::-1]


def _candidates(texts: list[str]) -> list[str]:
    """Repeats that cannot grow at either end, and those less an end symbol; the likeliest first."""
    # Each text follows a negative separator of its own.
    joined = [ord(c) if c else -k for k, text in enumerate([*texts, ""], 1) for c in ("", *text)]
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for place, code in enumerate(joined):
        if code >= 0:
            groups[chr(code)].append(place)
    pending = list(groups.items())
    promise: dict[str, int] = {}
    while pending:
        text, places = pending.pop()
        longer = defaultdict(list)
        for place in places:
            longer[joined[place + len(text)]].append(place)
        if len(longer) > 1 and len({joined[place - 1] for place in places}) > 1:
            for word in text, text[1:], text[:-1]:
                if len(word) >= MIN_LENGTH:
                    promise[word] = max(promise.get(word, 0), (len(word) - 2) * (len(places) - 1))
        pending += [(text + chr(c), group) for c, group in longer.items() if len(group) > 1]
    return sorted(promise.keys() - set(texts), key=lambda w: (-promise[w], w))[:MAX_CANDIDATES]


class _Dictionary:
    """The description length of sets of strings, each spelt with the shorter ones."""

    def __init__(self, frequencies: np.ndarray) -> None:
        self.symbol_costs = (-np.log(frequencies)).tolist()
        self.spelt: dict[tuple[str, ...], tuple[int, int, float]] = {}
        self.inside: dict[str, Sequence[str]] = {}

    def consider(self, words: list[str]) -> None:
        self.inside = {text: [w for w in words if w in text and w != text] for text in words}

    def cost(self, texts: set[str]) -> float:
        n_calls = n_symbols = 0
        terms = []
        for text in texts:
            key = text, *(word for word in self.inside[text] if word in texts)
            if key not in self.spelt:
                pieces = _split(text, list(key[1:]))
                own = [self.symbol_costs[ord(piece)] for piece in pieces if len(piece) == 1]
                cost = sum(own) + 2 * math.log(len(pieces)) + STRING_COST
                self.spelt[key] = len(pieces) - len(own), len(own), cost
            calls, symbols, cost = self.spelt[key]
            n_calls, n_symbols = n_calls + calls, n_symbols + symbols
            terms.append(cost)
        kinds = math.lgamma(n_calls + n_symbols + 2)
        kinds -= math.lgamma(n_calls + 1) + math.lgamma(n_symbols + 1)
        naming = n_calls * math.log(len(texts)) - math.lgamma(len(texts) + 1)
        return math.fsum(terms) + kinds + naming


def _shared_words(texts: list[str], frequencies: np.ndarray, limit: int) -> set[str]:
    """Add, remove and swap words while the cost falls. Empty if nesting does not pay."""
    dictionary, candidates = _Dictionary(frequencies), _candidates(texts)
    dictionary.consider(texts + candidates)
    chosen = set(texts)
    cost = dictionary.cost(chosen)

    def ranked(options: list[set[str]]) -> list[tuple[float, set[str]]]:
        costs = [(dictionary.cost(chosen ^ option), option) for option in options]
        return sorted(costs, key=lambda pair: pair[0])

    leaders: list[set[str]] = []
    for _ in range(4 * limit):
        has_room = len(chosen) < limit
        moves = ranked([move for move in leaders if has_room and not move & chosen])
        if not moves or moves[0][0] >= cost:
            moves = ranked([{word} for word in candidates if has_room and word not in chosen])
            leaders = [move for _, move in moves[:N_RETESTED]]
        if not moves or moves[0][0] >= cost:
            added = sorted(chosen.difference(texts))
            swaps = [
                {old, new}
                for old in added
                for new in candidates
                if new not in chosen and (old in new or new in old)
            ]
            moves = ranked([{old} for old in added] + swaps)
        if not moves or moves[0][0] >= cost - 1e-9:
            break
        cost, chosen = moves[0][0], chosen ^ moves[0][1]
    dictionary.inside = dict.fromkeys(texts, ())
    return chosen if cost < dictionary.cost(set(texts)) else set()


def nest(uses: dict[Motif, float], frequencies: np.ndarray, limit: int) -> list[GrammarRule]:
    """At most ``limit`` rules for these motifs and their parts. Rule k is submodel k + 1."""
    if not uses:
        return []
    motifs = {as_text(motif.tokens): motif for motif in uses}
    shared = _shared_words(list(motifs), frequencies, limit)
    words = sorted(shared | motifs.keys(), key=lambda word: (-len(word), word))
    calls = {word: -index for index, word in enumerate(words, 1)}

    def spell(text: str, parent: str) -> TokenString:
        pieces = _split(text, [word for word in shared if len(word) < len(parent)])
        return tuple(calls.get(piece) or ord(piece) for piece in pieces)

    rules = []
    for word in words:
        symbols, main = tuple(map(ord, word)), spell(word, word)
        motif = motifs.get(word, Motif(symbols))
        detours = (
            Detour.between(main, spell(as_text(detour.applied_to(symbols)), word), detour.odds)
            for detour in motif.detours
        )
        spelling = Motif(main, tuple(d for d in detours if d.first < d.stop))
        rules.append(GrammarRule(symbols, spelling, uses.get(motif, 0.0)))
    return rules
