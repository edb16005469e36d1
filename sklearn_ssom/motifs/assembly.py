"""From rules to the submodels of a hierarchical HMM, with priors that keep them near the rules."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from .._input.sequences import Sequences
from .._work import Resident
from .chains import Channel, Motif, chain_of
from .levels import GrammarRule
from .lexicon import Lexicon
from .submodels import PRODUCTION, Flattened, Submodel, make_submodel
from .training import Prior, deal, total_counts

STRENGTHS = 4.0 ** np.arange(1, 8)
EXCEPTION_COST = 4.0


def assemble(rules: list[GrammarRule], lexicon: Lexicon) -> list[Submodel]:
    """The root, and then a submodel for each rule."""
    return [_root(rules, lexicon), *(_submodel(rule.spelling, lexicon.channel) for rule in rules)]


def _submodel(motif: Motif, channel: Channel) -> Submodel:
    chain = chain_of(motif)
    n, is_symbol = chain.n_states, chain.tokens >= 0
    moves = np.zeros((n + 1, n + 1))
    rows = chain.sources + 1
    np.add.at(moves, (rows, chain.targets), channel.weights(rows, chain.branches, chain.events))
    children = np.full(n, PRODUCTION)
    children[np.flatnonzero(~is_symbol)] = -chain.tokens[~is_symbol]
    inserts = np.tile(channel.noise, (n - len(chain.tokens), 1))
    emissions = np.vstack([channel.emissions(chain.tokens[is_symbol]), inserts])
    return make_submodel(children, moves, emissions)


def _root(rules: list[GrammarRule], lexicon: Lexicon) -> Submodel:
    """A state for each motif in use, and then those of the background.

    These are one for each symbol if the background is a chain, and otherwise count off the gap
    since the last motif.
    """
    called = [index for index, rule in enumerate(rules, 1) if rule.uses]
    picks = np.array([rules[index - 1].uses * (1 - lexicon.stickiness) for index in called])
    background, n_calls = lexicon.background, len(called)
    plain = picks.sum() / (picks.sum() + lexicon.uses[0] + 0.5)
    # For the start, each call and each background state: where the background goes on to, and
    # the chance of a motif instead.
    if background.is_markov:
        last = [rules[index - 1].symbols[-1] for index in called]
        emissions = np.eye(len(background.marginal))
        onward = background.table[[-1, *last, *range(len(emissions))]]
        hazards = np.full(len(onward), plain)
    else:
        by_gap = np.array(lexicon.hazards or [plain, plain])
        n_steps = len(by_gap) - 1
        gaps = np.array([0] * (n_calls + 1) + list(range(1, n_steps + 1)))
        emissions = np.tile(background.marginal, (n_steps, 1))
        onward = np.eye(n_steps)[np.minimum(gaps, n_steps - 1)]
        hazards = np.append(plain, by_gap[gaps[1:]])
    moves = np.zeros((len(onward), len(onward)))
    moves[:, :n_calls] = np.outer(hazards, picks / picks.sum())
    moves[:, n_calls:-1] = (1 - hazards[:, None]) * onward
    moves[1 : n_calls + 1] *= 1 - lexicon.stickiness
    moves[np.arange(n_calls) + 1, np.arange(n_calls)] += lexicon.stickiness
    routes = np.array([lexicon.routes.get(rules[index - 1].symbols, 0) for index in called])
    moves[0] *= 1 - routes.sum()
    moves[0, :n_calls] += routes
    return make_submodel([*called, *[PRODUCTION] * len(emissions)], moves, emissions)


def fitted_priors(
    submodels: list[Submodel], sequences: Sequences, n_jobs: int | None
) -> list[Prior]:
    """Priors centred on the present parameters, as strong as the data allows.

    Most columns are edited alike, and estimating each apart would only overfit. So rows of one
    kind share the strength of greatest evidence, and only a row that is clearly unlike its
    prior gets another.
    """
    flattened = Flattened(submodels)
    chunks = Resident(deal(sequences, len(flattened.state_paths)), n_jobs)
    counts = flattened.split(*total_counts(flattened.graph(submodels), chunks)[1:])
    moves = [(table, pair[0]) for table, pair in zip(flattened.tables, counts, strict=True)]
    emissions = [(s["emissionprob"], pair[1]) for s, pair in zip(submodels, counts, strict=True)]
    return list(zip(_scaled(moves[:1]) + _scaled(moves[1:]), _scaled(emissions), strict=True))


def _scaled(tables: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    """Pseudo-counts for each table of probabilities and its counts."""
    evidences = []  # (n_strengths, n_rows) each
    for means, counts in tables:
        rows, columns = np.nonzero(counts > 1e-6)
        priors, masses = np.outer(STRENGTHS, means[rows, columns]), STRENGTHS[:, None]
        evidence = gammaln(masses) - gammaln(masses + counts.sum(axis=1))
        np.add.at(evidence.T, rows, (gammaln(priors + counts[rows, columns]) - gammaln(priors)).T)
        evidences.append(evidence)
    totals = sum(np.maximum(e, e.max(axis=0) - EXCEPTION_COST).sum(axis=1) for e in evidences)
    bonus = EXCEPTION_COST * (np.arange(len(STRENGTHS)) == np.argmax(totals))
    return [
        STRENGTHS[(evidence.T + bonus).argmax(axis=1), None] * means
        for (means, _), evidence in zip(tables, evidences, strict=True)
    ]


def nested_lists(rules: list[GrammarRule]) -> list[Any]:
    """The rules as a ``topology``. Each run of symbols is a number, and so is the background."""

    def shape(rule: GrammarRule) -> Any:
        items: list[Any] = []
        in_run = False
        for token in rule.spelling.tokens:
            if token >= 0 and in_run:
                items[-1] += 1
            else:
                items.append(1 if token >= 0 else shape(rules[-token - 1]))
            in_run = token >= 0
        return items[0] if in_run and len(items) == 1 else items

    return [*(shape(rule) for rule in rules if rule.uses), 1]
