"""The model that the search works on: a root over background symbols and flat motifs."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from .._input.layout import starts_of
from .._input.sequences import Sequences
from . import engine
from .chains import END, START, Channel, Motif, TokenString, chain_of
from .engine import StateGraph, Tracks

# Over more symbols than this, the background cannot depend on the symbol before.
MAX_CONTEXTS = 100
CONCENTRATIONS = 4.0 ** np.arange(7)
RATE_RANGE = 0.001, 0.4
BACKGROUND, NOISE = 1, 2  # columns of emissions


class Corpus:
    """The strings under search, and the work that has been spent on them."""

    def __init__(self, sequences: Sequences, frequencies: np.ndarray) -> None:
        self.sequences = sequences
        self.symbols, self.starts = sequences.symbols, sequences.string_starts
        self.frequencies, self.n_symbols = frequencies, len(frequencies)
        self.n_contexts = self.n_symbols + 1 if self.n_symbols <= MAX_CONTEXTS else 1
        self.previous = np.roll(self.symbols, 1)
        self.previous[self.starts[:-1]] = self.n_symbols
        self.contexts = self.previous % self.n_contexts
        width = self.n_symbols + 1
        codes = self.contexts * width + self.symbols
        self.tracks = Tracks(codes, np.diff(self.starts), self.n_contexts * width)
        self.work = 0.0

    def __len__(self) -> int:
        return len(self.symbols)

    def shuffled(self, rng: np.random.Generator) -> "Corpus":
        """Each string with its own symbols in a random order."""
        strings = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        symbols = self.symbols[np.argsort(strings + rng.random(len(self)))]
        return Corpus(replace(self.sequences, symbols=symbols), self.frequencies)

    def charge(self, graph: StateGraph) -> StateGraph:
        self.work += len(graph.sources) * self.tracks.codes.size + 20 * graph.emissions.size + 1e6
        return graph


def log_evidence(counts: np.ndarray, means: np.ndarray, totals: Any, masses: Any) -> np.ndarray:
    """Dirichlet-multinomial evidence of rows with these cells and totals, for each prior mass."""
    masses = np.reshape(masses, (-1, 1))
    priors = masses * np.broadcast_to(means, counts.shape).ravel()
    cells = gammaln(counts.ravel() + priors) - gammaln(priors)
    return cells.sum(axis=1) - (gammaln(totals + masses) - gammaln(masses)).sum(axis=1)


class Background(NamedTuple):
    table: np.ndarray  # (n_contexts, n_symbols)
    marginal: np.ndarray
    cost: float  # of its parameters
    is_markov: bool

    @classmethod
    def of(cls, counts: np.ndarray, frequencies: np.ndarray, may_be_markov: bool) -> "Background":
        """Independent symbols or a first-order chain, whichever has the greater evidence."""
        totals, n = counts.sum(axis=0), len(frequencies)
        marginal = (totals + n * frequencies) / (totals.sum() + n)
        fit = totals @ np.log(marginal)
        cost = fit - log_evidence(totals, frequencies, totals.sum(), n)[0]
        if may_be_markov and len(counts) > 1:
            rows = counts.sum(axis=1)
            evidences = log_evidence(counts, marginal, rows, CONCENTRATIONS)
            evidence, mass = evidences.max(), CONCENTRATIONS[evidences.argmax()]
            if evidence > fit:
                table = (counts + mass * marginal) / (rows[:, None] + mass)
                return cls(table, marginal, cost + (counts * np.log(table)).sum() - evidence, True)
        return cls(np.broadcast_to(marginal, counts.shape), marginal, cost, False)


class Wiring:
    """The graph of some motifs. Unit 0 is the background, which is node 1; motif k is unit k + 1.

    Silent nodes are each unit's exit, then a hub that picks the next unit, then each unit's entry.
    """

    def __init__(self, motifs: tuple[Motif, ...]) -> None:
        chains = [chain_of(motif) for motif in motifs]
        sizes = np.array([1, *(chain.n_states for chain in chains)])
        self.firsts = starts_of(sizes)  # of each unit's states, which count from node 1
        self.units = np.repeat(np.arange(len(sizes)), sizes)
        n_emitting = self.firsts[-1] + 1
        exits = n_emitting + np.arange(len(sizes))
        hub = exits[-1] + 1
        entries = hub + 1 + np.arange(len(sizes))

        tokens = np.full(n_emitting, -1)
        sources, targets = [np.array([entries[0], 1])], [np.array([1, exits[0]])]
        for unit, chain in enumerate(chains, 1):
            first = self.firsts[unit] + 1
            tokens[first : first + len(chain.tokens)] = chain.tokens
            sources.append(np.where(chain.sources == START, entries[unit], chain.sources + first))
            targets.append(np.where(chain.targets == END, exits[unit], chain.targets + first))
        self.sources = np.concatenate(sources)
        self.branches = np.concatenate([np.ones(2), *(chain.branches for chain in chains)])
        self.events = np.concatenate([np.zeros((2, 6)), *(chain.events for chain in chains)])
        self.symbols, ranks = np.unique(tokens, return_inverse=True)
        self.symbols, columns = self.symbols[1:], ranks + NOISE
        columns[:2] = 0, BACKGROUND

        # A string may start at any column, since data is often cut from something longer.
        openings = np.flatnonzero((columns != NOISE) & (columns > 0))
        self.opening_units = self.units[openings - 1]
        groups = [
            (self.sources, np.concatenate(targets)),
            (exits, entries),
            (exits, hub),
            (hub, entries),
            (0, openings),
            ([0], hub),
            (np.arange(n_emitting), 0),
        ]
        pairs = [np.array(np.broadcast_arrays(*group)) for group in groups]
        self.cuts = np.cumsum([pair.shape[1] for pair in pairs])[:-1]
        ends = np.concatenate(pairs, axis=1)
        depths = np.arange(ends.shape[1]) < self.cuts[0]
        self.graph = StateGraph.of_edges(ends[0], ends[1], depths, columns)


class Parse(NamedTuple):
    """A corpus as a run of units."""

    units: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    states: np.ndarray  # per symbol


@dataclass(frozen=True, eq=False)
class Lexicon:
    motifs: tuple[Motif, ...]
    uses: np.ndarray  # expected, per unit; a motif with none is as good as removed
    channel: Channel
    background_counts: np.ndarray  # (n_contexts, n_symbols)
    frequencies: np.ndarray
    has_memory: bool = False  # whether the background may be a chain, and motifs may stick
    stickiness: float = 0.0
    hazards: tuple[float, ...] = ()  # of a motif after each length of gap, for the final model
    routes: dict[TokenString, float] = field(default_factory=dict)  # shares of whole strings
    ready_wiring: Wiring | None = field(default=None, repr=False)

    @classmethod
    def empty(cls, corpus: Corpus, has_memory: bool) -> "Lexicon":
        counts = np.zeros((corpus.n_contexts, corpus.n_symbols + 1))
        np.add.at(counts, (corpus.contexts, corpus.symbols), 1)
        channel, uses = Channel.initial(corpus.frequencies), np.array([float(len(corpus))])
        return cls((), uses, channel, counts[:, :-1], corpus.frequencies, has_memory)

    @cached_property
    def wiring(self) -> Wiring:
        return self.ready_wiring or Wiring(self.motifs)

    @cached_property
    def background(self) -> Background:
        return Background.of(self.background_counts, self.frequencies, self.has_memory)

    @cached_property
    def graph(self) -> StateGraph:
        wiring, n_units = self.wiring, len(self.uses)
        stay = np.append(0, np.full(n_units - 1, self.stickiness))
        picks = self.uses * (1 - stay)
        picks[0] += 0.5
        openings = self.uses[wiring.opening_units] + 0.5 * (wiring.opening_units == 0)
        weights = [
            self.channel.weights(wiring.sources, wiring.branches, wiring.events),
            stay,
            1 - stay,
            picks / picks.sum(),
            0.5 * openings / openings.sum(),
            [0.5],
            np.ones(len(wiring.units) + 1),
        ]
        n_contexts, n_symbols = self.background_counts.shape
        emissions = np.ones((n_contexts, n_symbols + 1, 2 + len(wiring.symbols)))
        emissions[:, :-1, 0], emissions[:, :-1, 1] = self.background.table, self.channel.noise
        emissions[:, :-1, 2:] = self.channel.emissions(wiring.symbols).T
        table = emissions.reshape(-1, emissions.shape[-1])
        return wiring.graph.with_parameters(np.concatenate(weights), table)

    def changed(self, **changes: object) -> "Lexicon":
        """The same motifs with other parameters."""
        return replace(self, ready_wiring=self.wiring, **changes)  # type: ignore[arg-type]

    def with_motifs(self, uses: dict[Motif, float]) -> "Lexicon":
        counts = np.array([self.uses[0], *uses.values()])
        return replace(self, motifs=tuple(uses), uses=counts, ready_wiring=None)

    def in_use(self, least: float = 1e-9) -> dict[Motif, float]:
        pairs = zip(self.motifs, self.uses[1:].tolist(), strict=True)
        return {motif: uses for motif, uses in pairs if uses >= least}

    def step(self, corpus: Corpus, n_steps: int = 1) -> "Lexicon":
        """Run EM."""
        if not n_steps:
            return self
        counts = engine.expected_counts(corpus.charge(self.graph), corpus.tracks)
        corpus.work += 2 * len(self.graph.sources) * corpus.tracks.codes.size
        wiring = self.wiring
        inner, stays, _, picks, openings, *_ = np.split(counts.edges, wiring.cuts)
        uses = stays + picks + np.bincount(wiring.opening_units, openings)
        taken, passed = (inner @ wiring.events).reshape(2, 3)
        rates = np.clip(taken / (taken + passed + 1e-9), *RATE_RANGE)

        emissions = counts.emissions.reshape(corpus.n_contexts, corpus.n_symbols + 1, -1)[:, :-1]
        edited = emissions[:, :, 1:].sum(axis=0)  # (n_symbols, noise and the columns' symbols)
        n_columns = edited[:, 1:].sum()
        edited[wiring.symbols, 1 + np.arange(len(wiring.symbols))] = 0
        substitution = np.clip(edited[:, 1:].sum() / (n_columns + 1e-9), *RATE_RANGE)
        noise = edited.sum(axis=1) + 10 * corpus.n_symbols * self.frequencies
        channel = Channel(rates, float(substitution), noise / noise.sum())
        stickiness = min(stays.sum() / (uses[1:].sum() + 1e-9), 0.99)
        updated = self.changed(
            uses=uses,
            channel=channel if n_columns > 1 else self.channel,
            background_counts=emissions[:, :, 0].copy(),
            stickiness=stickiness if stickiness > 0.05 else 0.0,
        )
        return updated.step(corpus, n_steps - 1)

    def motif_cost(self, motif: Motif, n: int) -> float:
        """Nats to state a motif's symbols, length and frequency, and those of its detours."""
        tokens = chain_of(motif).tokens
        each = 2 * math.log(len(motif.tokens)) + math.log(n) / 2
        return float(each * (1 + len(motif.detours)) - np.log(self.frequencies[tokens]).sum())

    def cost(self, corpus: Corpus) -> float:
        """The description length of the model and the corpus, in nats."""
        motifs, n = self.in_use(), len(corpus)
        model = sum(self.motif_cost(motif, n) for motif in motifs) - math.lgamma(len(motifs) + 1)
        model += math.log(n) * (2 * bool(motifs) + bool(self.stickiness)) + self.background.cost
        return model - self.log_likelihood(corpus)

    def log_likelihood(self, corpus: Corpus) -> float:
        return float(engine.log_likelihoods(corpus.charge(self.graph), corpus.tracks).sum())

    def _units(self, path: engine.Path) -> Parse:
        starts = np.flatnonzero(path.tops == 0)
        stops = np.append(starts[1:], len(path.tops))
        return Parse(self.wiring.units[path.states[starts]], starts, stops, path.states)

    def parse(self, corpus: Corpus, rng: np.random.Generator | None = None) -> Parse:
        """The best parse or, given ``rng``, one drawn from the posterior."""
        return self._units(engine.trace(corpus.charge(self.graph), corpus.tracks, rng))

    def without(self, index: int) -> tuple["Lexicon", float]:
        """Hand a motif's uses to the units that best spell it; also guess the loss in nats."""
        tokens, uses = self.motifs[index].tokens, self.uses.copy()
        count, uses[index + 1] = uses[index + 1], 0
        # The background must be in reach, however little it has been used so far.
        rest: Lexicon = self.changed(uses=uses + count * (np.arange(len(uses)) == 0))
        parse, contexts, after = rest._spell(tokens)
        np.add.at(uses, parse.units, count)
        counts, places = self.background_counts.copy(), parse.starts[parse.units == 0]
        np.add.at(counts, (contexts[places], np.array(tokens)[places]), count)
        loss = count * (self._spell(tokens)[2] - after)
        return self.changed(uses=uses, background_counts=counts), loss

    def _spell(self, tokens: TokenString) -> tuple[Parse, np.ndarray, float]:
        """The best parse of a string into whole units, its contexts and its log-probability."""
        n_contexts, n_symbols = self.background_counts.shape
        graph, cuts = self.graph, self.wiring.cuts
        # Forbid the edges that start and end in mid-motif, by letting the background close.
        partial = ((graph.order >= cuts[3]) & (graph.order < cuts[4])) | (graph.order > cuts[5] + 1)
        graph = graph._replace(weights=np.where(partial, 0, graph.weights))
        symbols = np.array([*tokens, n_symbols])
        contexts = np.roll(symbols, 1) % n_contexts
        codes = contexts * (n_symbols + 1) + symbols
        tracks = Tracks(codes, np.array([len(codes)]), n_contexts * (n_symbols + 1))
        path = engine.trace(graph, tracks)
        parse = self._units(path._replace(states=path.states[:-1], tops=path.tops[:-1]))
        return parse, contexts, float(path.log_probabilities[0])
