"""The n-grams that occur in some sequences, as a tree of contexts. See ``_kernels.contexts``."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._formats.values import saved_as
from ..._input.sequences import Sequences
from ..._kernels import contexts as kernels


def distinct_keys(keys: np.ndarray, n_possible: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys, each key's index among them, and their counts."""
    if n_possible > 8 * len(keys):
        return np.unique(keys, return_inverse=True, return_counts=True)
    counts = np.bincount(keys, minlength=n_possible)
    found = np.flatnonzero(counts)
    return found, (np.cumsum(counts > 0) - 1)[keys], counts[found]


@saved_as("contexts")
@dataclass(frozen=True, eq=False)
class Contexts:
    """Cells are n-grams of up to ``order + 1`` symbols, sorted by length and then by prefix.

    A cell that is the prefix of others is a context. Context 0 is empty, and predicts the symbols.
    """

    order: int
    n_symbols: int
    prefixes: np.ndarray  # per cell: that without its last symbol, or -1
    symbols: np.ndarray  # per cell: its last symbol
    shorter: np.ndarray  # per cell: that without its first symbol, or itself

    @classmethod
    def learn(cls, sequences: Sequences, order: int, budget: float = np.inf) -> Self:
        """All that occur or, for a budget of longer cells, those of the commonest contexts."""
        base = sequences.n_symbols + 2
        marked = np.insert(sequences.symbols, sequences.first_steps, base - 1)
        places = np.flatnonzero(marked < base - 2)
        ending = np.where(marked == base - 2, -1, marked).astype(np.int64)  # each place's last cell
        columns = [(np.full(base, -1), np.arange(base), np.arange(base))]
        n_cells = base
        for _ in range(order):
            places = places[ending[places - 1] >= 0]
            keys = ending[places - 1] * base + marked[places]
            found, index, counts = distinct_keys(keys, n_cells * base)
            if len(found) > budget:
                kept = _commonest_contexts(found // base, counts, budget)
                places, index = places[kept[index]], (np.cumsum(kept) - 1)[index[kept[index]]]
                found = found[kept]
            shorter = np.empty_like(found)
            shorter[index] = ending[places]
            columns.append((found // base, found % base, shorter))
            ending.fill(-1)
            ending[places] = n_cells + index
            n_cells, budget = n_cells + len(found), budget - len(found)
        parts = (np.concatenate(part, dtype=np.int32) for part in zip(*columns, strict=True))
        return cls(order, base - 2, *parts)

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def followers(self) -> np.ndarray:
        """The range of cells that each context predicts."""
        firsts = np.flatnonzero(np.diff(self.prefixes)) + 1
        stops = np.append(firsts[1:], len(self))[: len(firsts)]
        return np.vstack([[0, self.n_symbols], np.column_stack([firsts, stops])])

    @cached_property
    def context_of(self) -> np.ndarray:
        """The context that predicts each cell."""
        return np.cumsum(np.diff(self.prefixes, prepend=-1) != 0)

    @cached_property
    def context_after(self) -> np.ndarray:
        """The longest context that each cell ends in."""
        contexts = np.zeros(len(self), dtype=np.int64)
        contexts[self.prefixes[self.followers[1:, 0]]] = np.arange(1, len(self.followers))
        for _ in range(self.order):
            contexts = np.where(contexts > 0, contexts, contexts[self.shorter])
        return contexts

    @cached_property
    def parents(self) -> np.ndarray:
        """Each context without its first symbol."""
        return self.context_of[self.shorter[self.followers[:, 0]]]

    @property
    def start_cell(self) -> int:
        return self.n_symbols + 1

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        own = self.symbols.astype(np.uint64) + np.uint64(1)
        keys = np.zeros(len(self) + 1, dtype=np.uint64)  # the last is that of no prefix
        for _ in range(self.order + 1):
            keys[:-1] = (keys[self.prefixes] + own) * np.uint64(kernels.MULTIPLIER)
            keys[self.start_cell] = kernels.START_KEY
        return keys[:-1], kernels.hash_slots(keys[:-1])

    def find(self, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """The longest cell that ends at each step, and the steps where a longer one was sought."""
        if sequences.n_symbols != self.n_symbols:
            raise ValueError("The contexts do not match the alphabet.")
        return kernels.find_cells(sequences, *self._index, self.order)

    def widened(self, n_symbols: int) -> tuple[Self, np.ndarray]:
        """The same contexts in an alphabet that has grown, and where each cell has gone."""
        new = np.arange(self.n_symbols, n_symbols)
        places = np.arange(len(self), dtype=np.int32)
        places[self.n_symbols :] += len(new)
        prefixes = np.where(self.prefixes < 0, -1, places[self.prefixes])
        parts = (prefixes, -1 + 0 * new), (places[self.symbols], new), (places[self.shorter], new)
        columns = (np.insert(old, self.n_symbols, added) for old, added in parts)
        return type(self)(self.order, n_symbols, *columns), places


def _commonest_contexts(prefixes: np.ndarray, counts: np.ndarray, budget: float) -> np.ndarray:
    """Whether each cell's context is among the commonest, whose cells fit in the budget."""
    totals = np.bincount(prefixes, counts)[prefixes]
    return totals > np.sort(totals)[::-1][int(budget)]
