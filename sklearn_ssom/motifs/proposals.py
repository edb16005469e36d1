"""Motifs worth trying, read off one parse of the corpus. Each comes with a guess at its uses."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from .chains import TokenString, common_prefix
from .lexicon import Corpus, Lexicon, Parse

Proposal = tuple[TokenString, float]

MAX_SEED_UNITS = 8
MAX_FLANK = 40
MAJORITY = 0.55


def surplus(counts: Any, n_trials: int, log_chances: Any) -> np.ndarray:
    """The nats that copies beyond chance would save, less the price of their spelling."""
    log_expected = np.log(n_trials) + log_chances
    excess = np.log(counts) - log_expected
    gains = counts * (excess - 1) + np.exp(log_expected) + log_chances
    return np.where(excess > 0, gains, -np.inf)


def seeds(
    lexicon: Lexicon,
    corpus: Corpus,
    parse: Parse,
    min_count: float,
    n_seeds: int,
) -> Iterator[Proposal]:
    """Runs of units that are more frequent than the lexicon explains."""
    n_symbols, symbols = corpus.n_symbols, corpus.symbols[parse.starts]
    tokens = np.where(parse.units > 0, n_symbols + parse.units, symbols)
    is_known = tokens != n_symbols
    joins = np.append(is_known & ~np.isin(parse.starts, corpus.starts), False)
    alone = np.log(np.bincount(tokens)[tokens] / len(tokens))
    # The log-probability of each token, given the one before.
    following, plain = alone.copy(), (parse.units == 0) & is_known
    table, marginal = lexicon.background[:2]
    contexts = corpus.contexts[parse.starts[plain]]
    following[plain] += np.log(table[contexts, symbols[plain]] / marginal[symbols[plain]])

    places = np.flatnonzero(is_known)
    grams, log_chances, found = tokens[places], alone[places], []
    for size in range(2, MAX_SEED_UNITS + 1):
        keep = joins[places + size - 1]
        places = places[keep]
        keys = grams[keep] * (tokens.max() + 1) + tokens[places + size - 1]
        log_chances = log_chances[keep] + following[places + size - 1]
        _, firsts, grams, counts = np.unique(keys, True, True, True)
        gains = surplus(counts, len(tokens), log_chances[firsts])
        good = np.flatnonzero((counts >= min_count) & (gains > 0))
        for gram in good[np.argsort(-gains[good])[: 8 * n_seeds]]:
            found.append((gains[gram], size, places[grams == gram]))
        keep = counts[grams] >= min_count
        places, grams, log_chances = places[keep], grams[keep], log_chances[keep]

    spellings = [motif.tokens for motif in lexicon.motifs]
    taken: set[tuple[int, int]] = set()
    for _, size, where in sorted(found, key=lambda seed: -seed[0]):
        run = tokens[where[0] : where[0] + size].tolist()
        pairs = set(itertools.pairwise(run))
        if 2 * len(pairs & taken) > len(pairs):
            continue
        taken |= pairs
        parts = (spellings[t - n_symbols - 1] if t > n_symbols else (t,) for t in run)
        yield tuple(itertools.chain.from_iterable(parts)), len(where) / 2


def _flanks(
    corpus: Corpus, starts: np.ndarray, stops: np.ndarray
) -> tuple[TokenString, TokenString]:
    """The symbols that most of these spans have to their left, and to their right."""
    strings = np.searchsorted(corpus.starts, starts, side="right")
    lows, highs = corpus.starts[strings - 1], corpus.starts[strings]
    sides = []
    for places, direction in (starts - 1, -1), (stops, 1):
        side: list[int] = []
        while len(side) < MAX_FLANK:
            there = places + direction * len(side)
            symbols = corpus.symbols[there[(lows <= there) & (there < highs)]]
            symbols = symbols[symbols < corpus.n_symbols]
            if len(symbols) < 3:
                break
            counts = np.bincount(symbols)
            top = int(counts.argmax())
            if counts[top] <= max(MAJORITY, corpus.frequencies[top]) * len(symbols):
                break
            side.append(top)
        sides.append(tuple(side[::direction]))
    return sides[0], sides[1]


def repairs(lexicon: Lexicon, corpus: Corpus, parse: Parse) -> Iterator[Proposal]:
    """Each motif, changed to agree better with the symbols aligned to it and beside it."""
    wiring, width = lexicon.wiring, corpus.n_symbols + 1
    cells = parse.states.astype(np.int64) * width + corpus.symbols
    is_repeat = np.append(False, np.diff(parse.states) == 0)
    is_repeat[parse.starts] = False
    table, repeated = (
        np.bincount(cells[rows], minlength=len(wiring.units) * width).reshape(-1, width)[:, :-1]
        for rows in (~is_repeat, is_repeat)
    )
    for unit, motif in enumerate(lexicon.motifs, 1):
        here, tokens = np.flatnonzero(parse.units == unit), motif.tokens
        if len(here) < 2 or motif.detours:
            continue
        columns = slice(wiring.firsts[unit], wiring.firsts[unit] + len(tokens))
        # Row j of inserted is what comes after column j.
        inserted = repeated[columns].astype(float)
        inserted[:-1] += table[columns.stop : wiring.firsts[unit + 1]]
        shares = table[columns] / len(here), inserted / len(here)
        variants = list(_edits(tokens, *shares, len(here), lexicon.channel.rates[2]))
        left, right = _flanks(corpus, parse.starts[here], parse.stops[here])
        variants += [left + tokens, tokens + right]
        if lexicon.stickiness:
            variants += [tokens[k:] + tokens[:k] for k in range(1, min(len(tokens), 12))]
        for variant in variants:
            yield variant, len(here) / 2


def _edits(
    tokens: TokenString, emitted: np.ndarray, inserted: np.ndarray, n_uses: int, repeat_rate: float
) -> Iterator[TokenString]:
    columns = np.arange(len(tokens))
    matches = emitted[columns, tokens]
    inserted[columns, tokens] -= repeat_rate
    consensus: list[int] = []
    for column, extra in zip(emitted, inserted, strict=True):
        consensus += [int(column.argmax())] * bool(column.sum() > MAJORITY)
        consensus += [int(extra.argmax())] * bool(extra.max() > 0.4)
    yield tuple(consensus)

    low = np.median(matches) - max(2 * np.sqrt(0.15 / n_uses), 0.08)
    pairs = (matches[:-1] + matches[1:]) / 2
    for column in {0, len(tokens) - 1, int(matches.argmin())}:
        if matches[column] < low:
            yield tokens[:column] + tokens[column + 1 :]
    if pairs.min() < low:
        yield tokens[: pairs.argmin()] + tokens[pairs.argmin() + 2 :]
    column, symbol = divmod(int(inserted.argmax()), inserted.shape[1])
    if inserted.max() > 0.15:
        yield (*tokens[: column + 1], symbol, *tokens[column + 1 :])


def parts(lexicon: Lexicon) -> list[Proposal]:
    """What motifs share at their ends, what that leaves of them, and their periods."""
    uses = {motif.tokens: count for motif, count in lexicon.in_use().items()}
    found: Counter[TokenString] = Counter()
    for a, count in uses.items():
        pieces = {a[:k] for k in range(3, len(a) - 2) if a[k:] == a[:-k]}
        for b in uses.keys() - {a}:
            n_first = common_prefix(a, b) if a[:3] == b[:3] else 0
            n_last = common_prefix(a[::-1], b[::-1]) if a[-3:] == b[-3:] else 0
            for cut in {n_first, len(a) - n_last} - {0, len(a)}:
                pieces |= {a[:cut], a[cut:]}
        for piece in sorted(pieces):
            found[piece] += count / 2  # type: ignore[assignment]
    return list(found.most_common())
