"""Motifs that are others with one place changed or left out."""

from collections.abc import Iterable

from .chains import Detour, Motif
from .lexicon import Lexicon
from .search import Search

MAX_SKIPS, SKIP_ODDS = 8, 0.1
# An omission cannot be turned round, so it may be a little commoner than the whole.
MAX_OMISSION_ODDS = 1.5


def fold_variants(search: Search, lexicon: Lexicon) -> Lexicon:
    """Make a motif that differs from a commoner one in one place a detour through that one."""
    cost, uses = lexicon.cost(search.corpus), lexicon.in_use()
    for variant in sorted(uses, key=lambda motif: (-len(motif.tokens), uses[motif])):
        uses = lexicon.in_use()
        if variant not in uses or search.is_spent:
            continue
        for host in sorted(uses, key=lambda motif: -uses[motif]):
            main_uses = uses[host] / (1 + sum(detour.odds for detour in host.detours))
            merged = _merged(host, variant, uses[variant] / main_uses)
            if merged is None:
                continue
            rest = {motif: uses[motif] for motif in uses if motif not in (host, variant)}
            trial = lexicon.with_motifs(rest | {merged: uses[host] + uses[variant]})
            trial = trial.step(search.corpus)
            if (trial_cost := trial.cost(search.corpus)) < cost:
                lexicon, cost = trial, trial_cost
                break
    return lexicon


def _merged(host: Motif, variant: Motif, odds: float) -> Motif | None:
    """The host with a detour that spells the variant, if they share at least half."""
    if host == variant or variant.detours:
        return None
    detour = Detour.between(host.tokens, variant.tokens, odds)
    n_shared = len(variant.tokens) - len(detour.tokens)
    longest = max(len(host.tokens), len(variant.tokens))
    if detour.first == detour.stop or 2 * n_shared < longest + bool(detour.tokens):
        return None
    if odds > (1 if detour.tokens else MAX_OMISSION_ODDS):
        return None
    return Motif(host.tokens, (*host.detours, detour))


def allow_skips(search: Search, lexicon: Lexicon) -> Lexicon:
    """Try whether motifs that also occur inside others are those others with parts left out."""
    corpus, uses = search.corpus, lexicon.in_use()
    spans = {host: _inner_spans(host, uses) for host in uses}
    if search.is_spent or not any(spans.values()):
        return lexicon
    skipping = {}
    for host, inner in spans.items():
        new = [span for span in inner if (*span, ()) not in {d[:3] for d in host.detours}]
        detours = host.detours + tuple(Detour(*span, (), SKIP_ODDS) for span in new)
        skipping[Motif(host.tokens, detours)] = uses[host]
    trial = lexicon.with_motifs(skipping).step(corpus, 8)
    trial = search.prune(search.drop_rare(trial), longest_first=False).step(corpus, 2)
    return trial if trial.cost(corpus) < lexicon.cost(corpus) else lexicon


def _inner_spans(host: Motif, motifs: Iterable[Motif]) -> list[tuple[int, int]]:
    """Where motifs of at most half its length occur in the host."""
    words = {motif.tokens for motif in motifs if 2 * len(motif.tokens) <= len(host.tokens)}
    return [
        (first, first + length)
        for length in sorted(set(map(len, words)))
        for first in range(len(host.tokens) - length + 1)
        if host.tokens[first : first + length] in words
    ][:MAX_SKIPS]
