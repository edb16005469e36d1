"""From the shortest description of the data to motifs that a reader would point at."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import betaln

from .chains import MAX_LENGTH, MIN_LENGTH, Motif, TokenString
from .lexicon import CONCENTRATIONS, Corpus, Lexicon, Parse, log_evidence
from .proposals import surplus
from .search import Search
from .variants import allow_skips, fold_variants

MAX_GAP = 12
# A whole string is a route if at least this share of the strings are copies of it.
ROUTE_SHARE = 0.05


def finish(search: Search, lexicon: Lexicon) -> Lexicon:
    corpus = search.corpus
    empty = Lexicon.empty(corpus, has_memory=True)
    # With too many symbols the background cannot be a chain, whose paths then pass for motifs.
    plain_cost = empty.cost(corpus) if corpus.n_contexts > 1 else _chain_cost(corpus)
    if lexicon.motifs and lexicon.cost(corpus) < plain_cost:
        lexicon = allow_skips(search, fold_variants(search, _trimmed(search, lexicon)))
        lexicon = _without_imitations(search, lexicon).step(corpus)
    else:
        lexicon = empty
    hazards = _gap_hazards(lexicon.parse(corpus, search.rng))
    return _with_routes(search, lexicon.changed(hazards=hazards))


def _chain_cost(corpus: Corpus) -> float:
    """The description length under a first-order Markov chain."""
    known = corpus.symbols < corpus.n_symbols
    keys = corpus.previous[known].astype(np.int64) * corpus.n_symbols + corpus.symbols[known]
    pairs, counts = np.unique(keys, return_counts=True)
    shares, rows = corpus.frequencies[pairs % corpus.n_symbols], np.bincount(corpus.previous[known])
    return -log_evidence(counts, shares, rows, CONCENTRATIONS).max()


def _trimmed(search: Search, lexicon: Lexicon) -> Lexicon:
    """Cut off the ends that most copies of a motif lack.

    A string may start or stop inside a motif, and a missing symbol fits any column.
    """
    corpus, wiring = search.corpus, lexicon.wiring
    parse = lexicon.parse(corpus)
    is_seen = (corpus.symbols < corpus.n_symbols) & (np.diff(parse.states, prepend=-1) != 0)
    visits = np.bincount(parse.states, is_seen, len(wiring.units))
    uses: dict[Motif, float] = {}
    for unit, motif in enumerate(lexicon.motifs, 1):
        own = visits[wiring.firsts[unit] :][: len(motif.tokens)]
        seen = np.flatnonzero(2 * own >= own.max())
        tokens = motif.tokens[seen[0] : seen[-1] + 1]
        if own.any() and len(tokens) >= MIN_LENGTH:
            uses[Motif(tokens)] = uses.get(Motif(tokens), 0) + lexicon.uses[unit]
    is_same = tuple(uses) == lexicon.motifs
    return lexicon if is_same else lexicon.with_motifs(uses).step(corpus, 2)


def _without_imitations(search: Search, lexicon: Lexicon) -> Lexicon:
    """Remove motifs that only stand for strings of another composition.

    On its own, such a motif keeps most of its gain when each string is shuffled.
    """
    corpora = search.corpus, search.corpus.shuffled(search.rng)
    plain = Lexicon.empty(search.corpus, has_memory=False).changed(channel=lexicon.channel)
    least, kept = plain.log_likelihood(search.corpus), {}
    for motif, uses in lexicon.in_use().items():
        alone = plain.with_motifs({motif: uses})
        gain, by_chance = (alone.log_likelihood(corpus) - least for corpus in corpora)
        if by_chance < max(gain / 2, 0):
            kept[motif] = uses
    return lexicon.with_motifs(kept)


def _with_routes(search: Search, lexicon: Lexicon) -> Lexicon:
    """Add the strings that recur whole, as a log's main traces do.

    A chain spells those as briefly as a motif would, so the search leaves them to the background.
    """
    corpus, uses = search.corpus, lexicon.in_use()
    if not (recurring := _recurring_strings(corpus, search.min_count)):
        return lexicon
    states = lexicon.parse(corpus).states
    counts, left, routes = lexicon.background_counts.copy(), lexicon.uses[0], {}
    for tokens, n_copies, places in recurring:
        is_background = states[places] == 0
        is_new = is_background.mean() > 0.5 and tokens not in {motif.tokens for motif in uses}
        if is_new and len(uses) < search.max_motifs:
            uses[Motif(tokens)], left = n_copies, left - n_copies * is_background.sum()
            routes[tokens] = n_copies / len(corpus.starts)  # the strings, and one for a new one
            cells = corpus.contexts[places], corpus.symbols[places]
            np.subtract.at(counts, cells, n_copies * is_background)
    rest = replace(lexicon, uses=np.array([max(left, 0)]), background_counts=np.maximum(counts, 0))
    return replace(rest.with_motifs(uses), routes=routes)


def _recurring_strings(corpus: Corpus, min_count: float) -> list[tuple[TokenString, int, slice]]:
    """Those that are common, and no accident, with their copies and the place of the first."""
    bounds = list(itertools.pairwise(corpus.starts.tolist()))
    strings = [
        tuple(corpus.symbols[a:b].tolist()) if b - a <= MAX_LENGTH else () for a, b in bounds
    ]
    least, logs = max(min_count, ROUTE_SHARE * len(strings)), np.log(corpus.frequencies)
    return [
        (tokens, n_copies, slice(*bounds[strings.index(tokens)]))
        for tokens, n_copies in Counter(strings).most_common()
        if n_copies >= least and len(tokens) >= MIN_LENGTH and max(tokens) < corpus.n_symbols
        if surplus(n_copies, len(strings), logs[list(tokens)].sum()) > 0
    ]


def _gap_hazards(parse: Parse) -> tuple[float, ...]:
    """The chance of a motif after each length of gap; empty if it may as well be constant."""
    gaps = np.diff(np.flatnonzero(parse.units)) - 1
    ended = np.bincount(np.minimum(gaps, MAX_GAP), minlength=MAX_GAP + 1)
    went_on = len(gaps) - ended.cumsum()
    went_on[-1] = np.maximum(gaps - MAX_GAP, 0).sum()
    constant = betaln(ended.sum() + 1, went_on.sum() + 1)
    if betaln(ended + 1, went_on + 1).sum() < constant + 5:
        return ()
    return tuple((ended + 0.5) / (ended + went_on + 1))
