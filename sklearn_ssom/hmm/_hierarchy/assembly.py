"""From rules to the submodels of a hierarchical HMM, with priors that keep them near the rules."""

from typing import Any

import numpy as np

from .levels import Rule
from .lexicon import Lexicon
from .motifs import Channel, Detour, Motif, chain_of
from .submodels import PRODUCTION, Submodel, make_submodel
from .training import Prior

# Pseudo-counts. Edits are much the same in every column, but how often a part is skipped is not.
EDIT_STRENGTH, EMISSION_STRENGTH, CALL_STRENGTH = 300.0, 300.0, 20.0
SKIP_ODDS = 0.003


def assemble(rules: list[Rule], lexicon: Lexicon) -> tuple[list[Submodel], list[Prior]]:
    """The root, and then a submodel for each rule."""
    parts = [_root(rules, lexicon), *(_submodel(rule.spelling, lexicon.channel) for rule in rules)]
    return [part[0] for part in parts], [part[1] for part in parts]


def _submodel(motif: Motif, channel: Channel) -> tuple[Submodel, Prior]:
    covered = {detour[:3] for detour in motif.detours}
    skips = (Detour(i, i + 1, (), SKIP_ODDS) for i, token in enumerate(motif.tokens) if token < 0)
    detours = (*motif.detours, *(skip for skip in skips if skip[:3] not in covered))
    chain = chain_of(Motif(motif.tokens, detours))
    n, is_symbol = chain.n_states, chain.tokens >= 0
    moves = np.zeros((n + 1, n + 1))
    rows = chain.sources + 1
    np.add.at(moves, (rows, chain.targets), channel.weights(rows, chain.branches, chain.events))
    children = np.full(n, PRODUCTION)
    children[np.flatnonzero(~is_symbol)] = -chain.tokens[~is_symbol]
    inserts = np.tile(channel.noise, (n - len(chain.tokens), 1))
    emissions = np.vstack([channel.emissions(chain.tokens[is_symbol]), inserts])
    strength = CALL_STRENGTH if detours else EDIT_STRENGTH
    prior = strength * moves, EMISSION_STRENGTH * emissions
    return make_submodel(children, moves, emissions), prior


def _root(rules: list[Rule], lexicon: Lexicon) -> tuple[Submodel, Prior]:
    """A state for each motif in use, and for the background one state or one for each symbol."""
    called = [index for index, rule in enumerate(rules, 1) if rule.uses]
    picks = np.array([rules[index - 1].uses * (1 - lexicon.stickiness) for index in called])
    background, n_calls = lexicon.background, len(called)
    if background.is_markov:
        last = [rules[index - 1].symbols[-1] for index in called]
        emissions = np.eye(len(background.marginal))
        onward = background.table[[-1, *last, *range(len(emissions))]]
    else:
        emissions, onward = background.marginal[None], np.ones((n_calls + 2, 1))
    n = len(onward) - 1
    moves = np.zeros((n + 1, n + 1))
    moves[:, :n_calls], moves[:, n_calls:-1] = picks, (lexicon.uses[0] + 0.5) * onward
    moves /= moves.sum(axis=1, keepdims=True)
    moves[1 : n_calls + 1] *= 1 - lexicon.stickiness
    moves[np.arange(n_calls) + 1, np.arange(n_calls)] += lexicon.stickiness
    root = make_submodel([*called, *[PRODUCTION] * len(emissions)], moves, emissions)
    return root, ((n + 1) * moves, emissions.shape[1] * emissions)


def nested_lists(rules: list[Rule]) -> list[Any]:
    """The rules as a ``topology``. Each run of symbols is a number, and so is the background."""

    def shape(rule: Rule) -> Any:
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
