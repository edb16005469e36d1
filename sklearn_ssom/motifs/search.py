"""The search for the motifs that give the data its shortest description."""

import itertools
from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np

from . import proposals
from .chains import MAX_LENGTH, MIN_LENGTH, Motif, as_text
from .lexicon import Corpus, Lexicon, Parse
from .proposals import Proposal

MAX_ROUNDS, PATIENCE = 30, 2
# Up to this many motifs, every removal is put to the test; beyond, a guess comes first.
FEW_MOTIFS = 24


@dataclass
class Search:
    """Rounds of proposals and pruning on one corpus."""

    corpus: Corpus
    min_count: float
    max_motifs: int
    budget: float
    rng: np.random.Generator

    @property
    def is_spent(self) -> bool:
        return self.corpus.work > self.budget

    def improve(self, lexicon: Lexicon, patience: int = PATIENCE) -> tuple[Lexicon, float]:
        """Return the best lexicon that the rounds reach, and its cost."""
        cost, n_idle = lexicon.cost(self.corpus), 0
        for number in range(MAX_ROUNDS):
            if n_idle >= patience or self.is_spent:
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
            trial = self.drop_rare(trial).step(self.corpus)
            safe = {m for m, uses in trial.in_use().items() if uses > 0.8 * before.get(m, np.inf)}
            trial = self.prune(trial, safe, longest_first=number % 2 == 0)
            trial = self.drop_rare(trial).step(self.corpus)
            trial_cost = trial.cost(self.corpus)
            if trial_cost < cost:
                if set(trial.motifs) != set(lexicon.motifs):
                    n_idle = 0
                lexicon, cost = trial, trial_cost
        return lexicon, cost

    def _propose(self, lexicon: Lexicon, parse: Parse) -> dict[Motif, float]:
        new, known = {}, set(lexicon.motifs)

        def take(candidates: Iterable[Proposal], limit: int) -> None:
            fresh = {
                Motif(tokens): uses
                for tokens, uses in candidates
                if MIN_LENGTH <= len(tokens) <= MAX_LENGTH
            }
            for motif in itertools.islice((m for m in fresh if m not in known), limit):
                new[motif] = max(fresh[motif], self.min_count)

        n_seeds = max(8, len(lexicon.motifs) // 2)
        seeds = proposals.seeds(lexicon, self.corpus, parse, self.min_count, n_seeds)
        take(seeds, n_seeds)
        take(proposals.repairs(lexicon, self.corpus, parse), 24)
        take(proposals.parts(lexicon), 8)
        return new

    def drop_rare(self, lexicon: Lexicon) -> Lexicon:
        return lexicon.with_motifs(lexicon.in_use(self.min_count - 0.5))

    def prune(
        self,
        lexicon: Lexicon,
        safe: Container[Motif] = (),
        longest_first: bool = True,
    ) -> Lexicon:
        """Remove the motifs that do not pay for themselves, and any beyond the limit."""
        corpus, motifs = self.corpus, lexicon.motifs
        by_guess = len(motifs) > FEW_MOTIFS
        # The guess can be far too high, since it ignores the motif's neighbours.
        margin = 2 if by_guess else 20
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


def _has_rival(motif: Motif, others: Iterable[Motif]) -> bool:
    """Whether one of the others is a part of the motif, or the motif with one more symbol."""
    text = as_text(motif.tokens)
    rivals = (as_text(other.tokens) for other in others)
    return any(rival in text or text in (rival[1:], rival[:-1]) for rival in rivals)


def _with_stickiness(lexicon: Lexicon, parse: Parse) -> Lexicon:
    """Let motifs stick if they follow themselves clearly more often than chance."""
    if not lexicon.has_memory or lexicon.stickiness:
        return lexicon
    units = parse.units
    is_motif = units[:-1] > 0
    expected = (np.bincount(units) / len(units))[units[:-1][is_motif]].sum()
    excess = (units[:-1] == units[1:])[is_motif].sum() - expected
    if excess < 4 * np.sqrt(expected + 1):
        return lexicon
    return lexicon.changed(stickiness=min(excess / (is_motif.sum() - expected), 0.99))
