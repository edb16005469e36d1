"""Symbols that depend on the state and on the symbols before them.

Counts are smoothed as in a Pitman-Yor language model (Teh 2006): each context gives up a discount
for each of its symbols, and a fixed strength, to the next shorter one. Where a context is thinly
observed, the states also pool their counts, so that more states cost little.
"""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._formats.values import saved_as
from ..._input.layout import expand_ranges
from ..._input.sequences import Sequences
from ..._kernels.contexts import smooth
from ..._kernels.drawing import draw_in_context
from ..._sparse import membership
from .._chain import join, random_moves
from .categorical import Coded, Tabular
from .contexts import Contexts
from .family import Steps

DISCOUNTS = (0.1, 0.3, 0.5, 0.65, 0.8, 0.9, 0.96)
STRENGTHS = (0.1, 0.5, 1.5, 4, 12, 40, 120, 400, 1200, 4000)
# Observations of each symbol of a context at which its states share half of their counts.
POOLING = 4.0
# The same for a model of part of the data, which borrows the counts of the whole.
BORROWING = 2.0
N_FOLDS = 5
# Contexts are learnt from at most this many symbols.
SURVEY_SYMBOLS = 20_000_000
# Starts are searched with one cell for this many symbols.
SYMBOLS_PER_SEARCH_CELL = 20


@dataclass(frozen=True, eq=False)
class Escaping(Coded):
    """A step whose context never led to its symbol escapes to a shorter one, in a new row."""

    escaped_cells: np.ndarray
    escaped_from: np.ndarray


@saved_as("contextual")
@dataclass(frozen=True, eq=False)
class Contextual(Tabular):
    """The rows are each cell's probability, each context's share that is left to the next shorter
    one, and each symbol's frequency."""

    contexts: Contexts
    discount: float
    strength: float
    n_own: float  # parameters that each state has for itself
    unit_weight: float  # the weight that counts as one observation

    @classmethod
    def learn(cls, sequences: Sequences, order: int, budget: float = np.inf) -> Self:
        """The contexts that occur, with the smoothing that best predicts held-out strings."""
        if sequences.n_steps > SURVEY_SYMBOLS or not sequences.weights.all():
            sequences = sequences.excerpt(SURVEY_SYMBOLS, 2**20, np.random.default_rng(0))
        contexts, unit = Contexts.learn(sequences, order, budget), _mean_weight(sequences)
        folds = _count_by_fold(contexts, sequences) / unit
        totals = np.bincount(contexts.context_of, folds.sum(axis=0))
        kinds = np.diff(contexts.followers)[:, 0]
        n_own = float((kinds - 1) @ (totals / (totals + POOLING * kinds)))
        return cls(contexts, *_best_smoothing(contexts, folds), n_own, unit)

    @property
    def order(self) -> int:  # type: ignore[override]
        return self.contexts.order

    @property
    def n_statistics(self) -> int:
        return len(self.contexts)

    @property
    def n_parameters(self) -> int:
        return len(self.contexts) + len(self.contexts.followers) + self.contexts.n_symbols

    def _leftovers(self, emissions: np.ndarray) -> np.ndarray:
        return emissions[..., len(self.contexts) : -self.contexts.n_symbols, :]

    def symbol_shares(self, emissions: np.ndarray) -> np.ndarray:
        return emissions[..., -self.contexts.n_symbols :, :]

    def read(self, samples: Sequences) -> Escaping:
        contexts = self.contexts
        codes, short = contexts.find(samples)
        steps = cells = Steps.coded(samples, codes, len(contexts))
        reached = deepest = codes[short]
        if len(short):
            is_first = np.zeros(len(codes), dtype=bool)
            is_first[samples.first_steps] = True
            previous = np.where(is_first[short], contexts.start_cell, codes[short - 1])
            escapes = contexts.context_after[previous] != contexts.context_of[reached]
            short, reached = short[escapes], reached[escapes]
            deepest = contexts.context_after[previous[escapes]]
            steps = Steps.coded(samples, codes.copy(), len(contexts) + len(short))
            steps.codes[short] = len(contexts) + np.arange(len(short))
        return Escaping(steps, samples.weights, cells, reached, deepest)

    def rows(self, emissions: np.ndarray, observations: Escaping) -> np.ndarray:
        known, cells = super().rows(emissions, observations), observations.escaped_cells
        if not len(cells):
            return known
        escaped, leftovers = known[..., cells, :], self._leftovers(emissions)
        context, target = observations.escaped_from.copy(), self.contexts.context_of[cells]
        for _ in range(self.contexts.order):
            deeper = np.flatnonzero(context != target)
            escaped[..., deeper, :] *= leftovers[..., context[deeper], :]
            context[deeper] = self.contexts.parents[context[deeper]]
        return np.concatenate([known, np.maximum(escaped, 1e-30)], axis=-2)

    def estimate(self, statistics: np.ndarray) -> np.ndarray:
        contexts, (*models, _, n_states) = self.contexts, statistics.shape
        cells = np.divide(statistics, self.unit_weight, dtype=float, order="C")
        cells = cells.reshape(-1, len(contexts), n_states)
        shares = self._by_symbol @ np.moveaxis(cells, 1, 0).reshape(len(contexts), -1) + 1e-10
        shares = np.moveaxis(shares.reshape(-1, len(cells), n_states), 0, 1)
        shares /= shares.sum(axis=1, keepdims=True)
        leftovers = _smoothed(cells, contexts, self.discount, self.strength)
        return np.concatenate([cells, leftovers, shares], axis=1).reshape(*models, -1, n_states)

    @functools.cached_property
    def _by_symbol(self) -> Any:
        symbols, n = self.contexts.symbols, self.contexts.n_symbols
        return membership(symbols, np.ones(len(symbols)), n + 2)[:n]

    def share_of(self, statistics: np.ndarray) -> np.ndarray:
        contexts, counts = self.contexts.context_of, statistics.sum(axis=1) / self.unit_weight
        kinds = BORROWING * np.bincount(contexts, np.minimum(counts, 1)) + 1e-300
        return statistics * (kinds / (kinds + np.bincount(contexts, counts)))[contexts, None]

    def random_starts(
        self, observations: Coded, n_models: int, n_states: int, rng: np.random.Generator
    ) -> np.ndarray:
        """States that favour some symbols or, in half of the models, some n-grams."""
        contexts, moves = self.contexts, random_moves(n_models, n_states, rng)
        counts = np.bincount(observations.cells.codes, minlength=len(contexts))[:, None]
        tilts = rng.gamma(0.7, size=(n_models, len(contexts), n_states)) + 0.02
        by_symbol = np.arange(n_models) % 4 >= 2
        tilts[by_symbol] = tilts[by_symbol][:, contexts.symbols]
        return join(*moves, self.unit_weight * counts * tilts)

    def for_search(self, samples: Sequences) -> Self:
        budget = samples.n_steps // SYMBOLS_PER_SEARCH_CELL
        if len(self.contexts) - self.contexts.n_symbols <= budget:
            return self
        contexts = Contexts.learn(samples, self.contexts.order, budget)
        return dataclasses.replace(self, contexts=contexts)

    def _own_shares(self, emissions: np.ndarray) -> np.ndarray:
        """The part of each cell's probability that does not come from a shorter context."""
        contexts = self.contexts
        inherited = self._leftovers(emissions)[contexts.context_of] * emissions[contexts.shorter]
        inherited[: contexts.n_symbols + 2] = 0
        return emissions[: len(contexts)] - inherited

    def as_samples(self, emitted: np.ndarray, lengths: np.ndarray) -> Sequences:
        return Sequences.of_strings(emitted, lengths, self.contexts.n_symbols)

    def draw(
        self, emissions: np.ndarray, path: np.ndarray, starts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        sums = np.cumsum(np.pad(self._own_shares(emissions), [(1, 0), (0, 0)]), axis=0)
        return draw_in_context(self.contexts, np.ascontiguousarray(sums.T), path, starts, rng)

    def predict(self, emissions: np.ndarray, sequences: Sequences, states: np.ndarray) -> Any:
        contexts, own = self.contexts, self._own_shares(emissions)
        last = np.append(contexts.find(sequences)[0], 0)[sequences.bounds[1:] - 1]
        context = contexts.context_after[np.where(sequences.lengths, last, contexts.start_cell)]
        chances, states = np.zeros((len(states), contexts.n_symbols)), states.copy()
        for _ in range(contexts.order):
            deep = np.flatnonzero(context)
            first, stop = contexts.followers[context[deep]].T
            cells, rows = expand_ranges(first, stop - first), np.repeat(deep, stop - first)
            chances[rows, contexts.symbols[cells]] += (states[rows] * own[cells]).sum(axis=1)
            states[deep] *= self._leftovers(emissions)[context[deep]]
            context = contexts.parents[context]
        return chances + states @ emissions[: contexts.n_symbols].T

    def bearing(self, emissions: np.ndarray) -> np.ndarray:
        contexts, chances = self.contexts, emissions[: len(self.contexts)].mean(axis=1)
        shares = np.pad(
            self.symbol_shares(emissions).mean(axis=1), (0, len(chances) - contexts.n_symbols)
        )
        for _ in range(contexts.order):
            shares = np.where(contexts.prefixes < 0, shares, shares[contexts.prefixes] * chances)
        return shares[contexts.prefixes >= 0]

    def count_parameters(self, emissions: np.ndarray) -> float:
        shared = len(self.contexts) - len(self.contexts.followers)
        return shared + (emissions.shape[1] - 1) * self.n_own

    def widened(self, background: np.ndarray, channels: np.ndarray) -> tuple[Any, np.ndarray]:
        contexts, places = self.contexts.widened(len(background))
        return dataclasses.replace(self, contexts=contexts), places


def _mean_weight(sequences: Sequences) -> float:
    return (
        float(sequences.weights[sequences.is_evidence].mean()) if sequences.n_known.any() else 1.0
    )


def _smoothed(cells: np.ndarray, contexts: Contexts, discount: float, strength: float) -> Any:
    """Turn counts into probabilities in place, and return each context's leftover."""
    leftovers = smooth(cells, contexts.shorter, contexts.followers, discount, strength, POOLING)
    cells[:, contexts.n_symbols : contexts.n_symbols + 2] = 1
    return leftovers


def _count_by_fold(contexts: Contexts, sequences: Sequences) -> np.ndarray:
    """The cells' counts in folds of whole strings; long strings are shared among the folds."""
    cuts = np.linspace(0, sequences.n_steps, 4 * N_FOLDS + 1).astype(np.int64)
    starts = sequences.string_starts
    is_long = sequences.string_lengths[np.searchsorted(starts, cuts[:-1], "right") - 1] > cuts[1]
    bounds = np.union1d(starts, cuts[:-1][is_long])
    lengths, owners = np.diff(bounds), np.searchsorted(sequences.bounds, bounds[:-1], "right") - 1
    folds = np.repeat(np.arange(len(lengths)) % N_FOLDS * len(contexts), lengths)
    weights = np.repeat(sequences.weights[owners], lengths)
    counts = np.bincount(folds + contexts.find(sequences)[0], weights, N_FOLDS * len(contexts))
    return counts.reshape(N_FOLDS, -1)


def _best_smoothing(contexts: Contexts, folds: np.ndarray) -> tuple[float, float]:
    """Climb to the discount and strength with which a Markov chain best predicts held-out folds."""
    held_out = folds[: 1 + int(20_000 // max(folds[0].sum(), len(contexts)))]
    training, seen = folds.sum(axis=0) - held_out, held_out > 0

    @functools.cache
    def fit(discount: int, strength: int) -> float:
        if not (0 <= discount < len(DISCOUNTS) and 0 <= strength < len(STRENGTHS)):
            return -np.inf
        cells = np.maximum(training, 0)[..., None]
        _smoothed(cells, contexts, DISCOUNTS[discount], STRENGTHS[strength])
        return float(held_out[seen] @ np.log(cells[..., 0][seen]))

    best = (len(DISCOUNTS) // 2, len(STRENGTHS) // 3)
    while True:
        d, s = best
        best = max([best, (d, s + 1), (d, s - 1), (d + 1, s), (d - 1, s)], key=lambda p: fit(*p))
        if best == (d, s):
            return DISCOUNTS[d], STRENGTHS[s]
