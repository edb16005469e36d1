"""A hidden Markov model, or a stack of them, as a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._formats.values import saved_as
from ._chain import join, normalize_chain, split, with_emissions
from .emissions.family import Family


@saved_as("hmm")
@dataclass(frozen=True, eq=False)
class Model:
    """Start, transitions, end and emissions, held as one table. A leading axis makes a stack."""

    table: np.ndarray
    family: Family
    final_state: bool

    @classmethod
    def of_parts(
        cls, start: Any, transitions: Any, end: Any, emissions: np.ndarray, family: Family
    ) -> Self:
        """With ``end`` of None, a sequence may stop anywhere."""
        table = join(start, transitions, 1.0 if end is None else end, emissions)
        return cls(table, family, end is not None)

    @classmethod
    def estimated(cls, counts: np.ndarray, family: Family, final_state: bool) -> Self:
        """Baum-Welch's M-step, from counts that hold their prior. They are overwritten."""
        normalize_chain(counts, final_state)
        statistics = split(counts).emissions
        emissions = family.estimate(statistics)
        table = counts if emissions is statistics else with_emissions(counts, emissions)
        return cls(table, family, final_state)

    @classmethod
    def stack(cls, models: Sequence["Model"]) -> "Model":
        """Models, or stacks of them, of one shape and family as one stack."""
        shape = models[0].table.shape[-2:]
        return models[0].holding(np.concatenate([m.table.reshape(-1, *shape) for m in models]))

    def holding(self, table: np.ndarray) -> Self:
        return type(self)(table, self.family, self.final_state)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, models: Any) -> Self:
        return self.holding(self.table[models])

    @property
    def n_states(self) -> int:
        return self.table.shape[-1]

    @property
    def start(self) -> np.ndarray:
        return split(self.table).start

    @property
    def transitions(self) -> np.ndarray:
        return split(self.table).transitions

    @property
    def end(self) -> np.ndarray:
        return split(self.table).end

    @property
    def chain(self) -> np.ndarray:
        return self.table[..., : self.n_states + 2, :]

    @property
    def emissions(self) -> np.ndarray:
        return self.table[..., self.n_states + 2 :, :]

    def renumbered(self, order: np.ndarray) -> Self:
        """The same model, whose state k is the present ``order[k]``."""
        start, transitions, end, emissions = split(self.table[:, order])
        return self.holding(join(start, transitions[order], end, emissions))

    def occupancy(self, n_steps: int = 100) -> np.ndarray:
        """The share of its first steps that each model spends in each state."""
        state, total = self.start, np.zeros_like(self.start)
        for _ in range(n_steps):
            total += state
            state = np.einsum("...s,...st->...t", state, self.transitions)
        return total / total.sum(axis=-1, keepdims=True)

    def count_parameters(self) -> float:
        """Number of free parameters of one model, whose zeros are fixed."""
        start, transitions, end, _ = split(self.chain > 0)
        n_moves = start.sum() + transitions.sum() + self.final_state * end.sum()
        return float(n_moves - self.n_states - 1 + self.family.count_parameters(self.emissions))
