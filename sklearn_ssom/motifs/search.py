"""The search for the motifs that give the data its shortest description."""

import itertools
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import betaln

from .._input.sequences import Sequences
from .._work import progress
from . import proposals
from .chains import MAX_LENGTH, MIN_LENGTH, Detour, Motif, as_text
from .lexicon import CONCENTRATIONS, Corpus, Lexicon, Parse, log_evidence
from .proposals import Proposal

# Eight whole pieces fill the lanes once; a ninth would double the time of a pass.
FIRST_STAGE, GROWTH = 4_000, 4
LARGE_SAMPLE = 30_000
PIECE_LENGTH = 500
MAX_ROUNDS, PATIENCE = 30, 3
# Up to this many motifs, every removal is put to the test; beyond, a guess comes first.
FEW_MOTIFS = 24
# Edges times symbols that each allowed submodel adds to the budget: about a tenth of a second.
WORK_PER_SUBMODEL = 4e8
# A variant must share this many symbols with its motif.
MIN_SHARED = 4
IMITATION = 0.9
MAX_GAP = 12
MAX_SKIPS, SKIP_ODDS = 8, 0.1


@dataclass
class Search:
    """Rounds of proposals and pruning on one corpus."""

    corpus: Corpus
    min_count: float
    max_motifs: int
    budget: float
    rng: np.random.Generator
    tried: set[Motif] = field(default_factory=set)

    @property
    def is_spent(self) -> bool:
        return self.corpus.work > self.budget

    @property
    def is_large(self) -> bool:
        """Whether a pass is dear, and smaller corpora have already settled the common motifs."""
        return len(self.corpus) > LARGE_SAMPLE

    def improve(self, lexicon: Lexicon) -> tuple[Lexicon, float]:
        """Return the best lexicon that the rounds reach, and its cost."""
        cost, n_idle = lexicon.cost(self.corpus), 0
        for number in range(MAX_ROUNDS):
            # Among many motifs some trifle always changes, so only a real gain counts as progress.
            are_many = len(lexicon.motifs) > FEW_MOTIFS
            if n_idle >= (1 if self.is_large else PATIENCE - are_many) or self.is_spent:
                break
            parse = lexicon.parse(self.corpus, self.rng)
            trial = _with_stickiness(lexicon, parse)
            new = self._propose(trial, parse)
            n_idle += 1
            if not new and trial is lexicon:
                continue
            before = lexicon.in_use()
            uses = before | new
            if n_idle == PATIENCE:
                # EM seldom takes uses from a motif that is nearly as good as its rival.
                uses |= {m: self.min_count / 10 for m in before if _has_rival(m, new)}
            trial = trial.with_motifs(uses).step(self.corpus, 4)
            trial = self._drop_rare(trial).step(self.corpus)
            safe = {m for m, uses in trial.in_use().items() if uses > 0.8 * before.get(m, np.inf)}
            trial = self.prune(trial, safe, longest_first=number % 2 == 0)
            trial = self._drop_rare(trial).step(self.corpus, 2)
            trial_cost = trial.cost(self.corpus)
            if trial_cost < cost:
                is_trifle = are_many and cost - trial_cost < np.log(len(self.corpus))
                if set(trial.motifs) != set(lexicon.motifs) and not is_trifle:
                    n_idle = 0
                lexicon, cost = trial, trial_cost
        return lexicon, cost

    def _propose(self, lexicon: Lexicon, parse: Parse) -> dict[Motif, float]:
        n_motifs, new = len(lexicon.motifs), {}

        def take(candidates: Iterable[Proposal], limit: int, may_retry: bool) -> None:
            fresh = {
                Motif(tokens): uses
                for tokens, uses in candidates
                if MIN_LENGTH <= len(tokens) <= MAX_LENGTH
            }
            known = set(lexicon.motifs) | (set() if may_retry else self.tried)
            for motif in itertools.islice((m for m in fresh if m not in known), limit):
                new[motif] = max(fresh[motif], self.min_count)

        n_seeds, are_few = max(8, n_motifs // 2), n_motifs <= FEW_MOTIFS
        least_gain = np.log(len(self.corpus)) / 2 if self.is_large else 0
        seeds = proposals.seeds(lexicon, self.corpus, parse, self.min_count, least_gain, n_seeds)
        take(seeds, n_seeds, are_few)
        take(proposals.repairs(lexicon, self.corpus, parse), 24, are_few)
        take(proposals.parts(lexicon), 8, are_few and not self.is_large)
        self.tried.update(new)
        return new

    def _drop_rare(self, lexicon: Lexicon) -> Lexicon:
        return lexicon.with_motifs(lexicon.in_use(self.min_count - 0.5))

    def prune(
        self,
        lexicon: Lexicon,
        safe: Container[Motif] = (),
        longest_first: bool = True,
        thorough: bool = False,
    ) -> Lexicon:
        """Remove the motifs that do not pay for themselves, and any beyond the limit."""
        corpus, motifs = self.corpus, lexicon.motifs
        by_guess = len(motifs) > FEW_MOTIFS and not thorough
        # The guess can be far too high, since it ignores the motif's neighbours.
        margin = 2 if by_guess else 20 if self.is_large else np.inf
        order = np.argsort(lexicon.uses[1:], kind="stable").tolist()
        if longest_first:
            order.sort(key=lambda k: -len(motifs[k].tokens))
        cost, worth = lexicon.cost(corpus), {}
        for k in order:
            if motifs[k] in safe and len(motifs) <= self.max_motifs:
                continue
            trial, loss = lexicon.without(k)
            corpus.work += 1e6
            price = lexicon.motif_cost(motifs[k], len(corpus))
            worth[motifs[k]] = loss - price
            if self.is_spent or loss > margin * price:
                if self.is_spent and loss < price / 2:
                    lexicon = trial
                continue
            trial_cost = trial.cost(corpus)
            if not by_guess and 0 <= trial_cost - cost < min(lexicon.uses[k + 1] / 2, 10 * price):
                trial = trial.step(corpus, 2)
                trial_cost = trial.cost(corpus)
            worth[motifs[k]] = trial_cost - cost
            if trial_cost < cost:
                lexicon, cost = trial, trial_cost
        uses = lexicon.in_use()
        best = set(sorted(uses, key=lambda motif: -worth.get(motif, 0))[: self.max_motifs])
        return lexicon.with_motifs({motif: uses[motif] for motif in uses if motif in best})

    def drop_imitations(self, lexicon: Lexicon) -> Lexicon:
        """Remove motifs that only stand for strings of another composition.

        Those are found as often when each string is shuffled.
        """
        corpus, uses = self.corpus, lexicon.in_use()
        # The background must be in reach, however little it has been used so far.
        fair = Lexicon.empty(corpus, has_memory=False).with_motifs(uses)
        fair = fair.changed(channel=lexicon.channel)
        found, by_chance = (fair.step(c).uses[1:] for c in (corpus, corpus.shuffled(self.rng)))
        kept = itertools.compress(uses.items(), by_chance < IMITATION * found)
        return lexicon.with_motifs(dict(kept))

    def trim_unseen_ends(self, lexicon: Lexicon) -> Lexicon:
        """Cut off end columns that meet almost only missing symbols, which any guess would fit."""
        is_missing = self.corpus.symbols >= self.corpus.n_symbols
        if not is_missing.any():
            return lexicon
        states, wiring = lexicon.parse(self.corpus, self.rng).states, lexicon.wiring
        visits = np.bincount(states, minlength=len(wiring.units))
        is_seen = np.bincount(states, is_missing, len(visits)) <= 0.8 * visits
        uses: dict[Motif, float] = {}
        for unit, motif in enumerate(lexicon.motifs, 1):
            seen = np.flatnonzero(is_seen[wiring.firsts[unit] :][: len(motif.tokens)])
            if len(seen) >= MIN_LENGTH:
                motif = Motif(motif.tokens[seen[0] : seen[-1] + 1])
            uses[motif] = uses.get(motif, 0) + lexicon.uses[unit]
        return lexicon.with_motifs(uses).step(self.corpus)

    def allow_skips(self, lexicon: Lexicon) -> Lexicon:
        """Try whether motifs that also occur inside others are those others with parts left out."""
        uses = lexicon.in_use()
        spans = {host: _inner_spans(host, uses) for host in uses}
        if self.is_spent or not any(spans.values()):
            return lexicon
        skipping = {}
        for host, inner in spans.items():
            new = [span for span in inner if (*span, ()) not in {d[:3] for d in host.detours}]
            detours = host.detours + tuple(Detour(*span, (), SKIP_ODDS) for span in new)
            skipping[Motif(host.tokens, detours)] = uses[host]
        trial = lexicon.with_motifs(skipping).step(self.corpus, 8)
        trial = self.prune(self._drop_rare(trial), longest_first=False).step(self.corpus, 2)
        return trial if trial.cost(self.corpus) < lexicon.cost(self.corpus) else lexicon

    def fold_variants(self, lexicon: Lexicon) -> Lexicon:
        """Make a motif that differs from another in one place a detour through that one."""
        cost, uses = lexicon.cost(self.corpus), lexicon.in_use()
        for variant in sorted(uses, key=lambda motif: (-len(motif.tokens), uses[motif])):
            uses = lexicon.in_use()
            if variant not in uses or self.is_spent:
                continue
            for host in sorted(uses, key=lambda motif: -uses[motif]):
                merged = _merged(host, variant, uses[variant] / _main_uses(host, uses[host]))
                if merged is None:
                    continue
                rest = {motif: uses[motif] for motif in uses if motif not in (host, variant)}
                trial = lexicon.with_motifs(rest | {merged: uses[host] + uses[variant]})
                trial = trial.step(self.corpus)
                trial_cost = trial.cost(self.corpus)
                if trial_cost < cost:
                    lexicon, cost = trial, trial_cost
                    break
        return lexicon


def _has_rival(motif: Motif, others: Iterable[Motif]) -> bool:
    """Whether one of the others is a part of the motif, or the motif with one more symbol."""
    text = as_text(motif.tokens)
    rivals = (as_text(other.tokens) for other in others)
    return any(rival in text or text in (rival[1:], rival[:-1]) for rival in rivals)


def _inner_spans(host: Motif, motifs: Iterable[Motif]) -> list[tuple[int, int]]:
    """Where motifs of at most half its length occur in the host."""
    words = {motif.tokens for motif in motifs if 2 * len(motif.tokens) <= len(host.tokens)}
    return [
        (first, first + length)
        for length in sorted(set(map(len, words)))
        for first in range(len(host.tokens) - length + 1)
        if host.tokens[first : first + length] in words
    ][:MAX_SKIPS]


def _main_uses(motif: Motif, uses: float) -> float:
    return uses / (1 + sum(detour.odds for detour in motif.detours))


def _merged(host: Motif, variant: Motif, odds: float) -> Motif | None:
    """The host with a detour that spells the variant, if they share at least half."""
    if host == variant or variant.detours or odds > 5:
        return None
    detour = Detour.between(host.tokens, variant.tokens, odds)
    n_shared = len(variant.tokens) - len(detour.tokens)
    longest = max(len(host.tokens), len(variant.tokens))
    if detour.first == detour.stop or n_shared < MIN_SHARED:
        return None
    # A common beginning or ending is a motif in its own right.
    is_affix = not detour.tokens and (detour.first == 0 or detour.stop == len(host.tokens))
    if is_affix and odds > 1.5:
        return None
    if 2 * n_shared < longest + bool(detour.tokens) or (detour.tokens and odds > 1):
        return None
    return Motif(host.tokens, (*host.detours, detour))


def _with_stickiness(lexicon: Lexicon, parse: Parse) -> Lexicon:
    """Let motifs stick if they follow themselves clearly more often than chance."""
    if not lexicon.has_memory or lexicon.stickiness:
        return lexicon
    units = parse.units
    is_motif = units[:-1] > 0
    expected = (np.bincount(units) / len(units))[units[:-1][is_motif]].sum()
    excess = (units[:-1] == units[1:])[is_motif].sum() - expected
    if excess < max(4 * np.sqrt(expected + 1), 0.1 * is_motif.sum()):
        return lexicon
    return lexicon.changed(stickiness=min(excess / (is_motif.sum() - expected), 0.99))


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


def _chain_cost(corpus: Corpus) -> float:
    """The description length under a first-order Markov chain."""
    known = corpus.symbols < corpus.n_symbols
    keys = corpus.previous[known].astype(np.int64) * corpus.n_symbols + corpus.symbols[known]
    pairs, counts = np.unique(keys, return_counts=True)
    shares, rows = corpus.frequencies[pairs % corpus.n_symbols], np.bincount(corpus.previous[known])
    return -max(log_evidence(counts, mass * shares, rows, mass) for mass in CONCENTRATIONS)


def find_motifs(
    sequences: Sequences,
    frequencies: np.ndarray,
    min_count: float,
    max_motifs: int,
    max_symbols: int,
    rng: np.random.Generator,
    verbose: bool,
) -> tuple[Lexicon, bool]:
    """Search ever larger corpora. Also return whether the search ended within its budget."""
    pieces = sequences.excerpt(max_symbols, PIECE_LENGTH, rng)
    sizes = [FIRST_STAGE]
    while 1.5 * sizes[-1] < len(pieces.symbols):
        sizes.append(GROWTH * sizes[-1])
    sizes[-1] = len(pieces.symbols)

    allowance = budget = WORK_PER_SUBMODEL * max(max_motifs, 25)
    search = lexicon = None
    is_complete = True
    tried: set[Motif] = set()
    for size in progress(sizes, "Motif search", verbose):
        if search is not None and lexicon is not None:
            budget -= search.corpus.work
            # A stage is worth starting only if it can afford a few rounds.
            if len(lexicon.graph.sources) * size * (30 + len(lexicon.motifs)) > budget:
                is_complete = False
                break
        corpus = Corpus(pieces[: int(np.searchsorted(pieces.string_starts, size))], frequencies)
        search = Search(corpus, min_count, max_motifs, 0.8 * budget, rng, tried)
        if lexicon is None or not lexicon.motifs:
            lexicon = _from_nothing(search)
        else:
            lexicon = search.prune(lexicon.step(corpus, 2))
            lexicon = search.improve(lexicon)[0]
    assert search is not None and lexicon is not None
    is_complete &= not search.is_spent

    corpus = search.corpus
    search.budget = corpus.work + allowance / 4
    lexicon = search.allow_skips(search.fold_variants(search.trim_unseen_ends(lexicon)))
    lexicon = search.drop_imitations(search.prune(lexicon, thorough=True)).step(corpus, 2)
    empty = Lexicon.empty(corpus, has_memory=True)
    if lexicon.cost(corpus) >= min(empty.cost(corpus), _chain_cost(corpus)):
        return empty, is_complete
    return lexicon.changed(hazards=_gap_hazards(lexicon.parse(corpus, rng))), is_complete


def _from_nothing(search: Search) -> Lexicon:
    """Search with a plain background and, if the symbols form a chain, with that; keep the best.

    A chain hides the first steps towards motifs that lie back to back, and without one its
    frequent paths pass for motifs.
    """
    corpus = search.corpus
    chained = Lexicon.empty(corpus, has_memory=True)
    if search.is_large:
        return search.improve(chained)[0]
    first = replace(search, budget=search.budget / 4, tried=set())
    plain = first.improve(Lexicon.empty(corpus, has_memory=False))[0]
    if plain.motifs:
        plain = search.prune(plain.changed(has_memory=True).step(corpus, 2)).step(corpus)
    results = [search.improve(plain if plain.motifs else chained)]
    if plain.motifs and chained.background.is_markov:
        results.append(search.improve(chained))
    return min(results, key=lambda result: result[1])[0]
