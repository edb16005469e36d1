"""What a hierarchy of submodels makes of coded sequences."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._input.sequences import Sequences
from .._work import require_memory, run_tasks
from ..hmm._base import require_possible
from . import engine
from .segments import calls, occurrences
from .submodels import Flattened, Submodel, checked
from .training import deal


class Hierarchy:
    """Submodels as they stand now, checked, since users may have changed them."""

    def __init__(self, submodels: list[Submodel], n_symbols: int, n_jobs: int | None) -> None:
        self.submodels, self.n_jobs = checked(submodels, n_symbols), n_jobs
        self.flattened = Flattened(self.submodels)

    def flat_moves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The start, transitions and end of the equivalent flat HMM."""
        moves = self.flattened.moves(self.submodels)
        require_memory(24.0 * moves.shape[0] ** 2, "The flat HMM", "use a smaller topology")
        table = moves.toarray()
        return table[0, 1:], table[1:, 1:], table[1:, 0] if self.flattened.final_state else None

    def flat_emissions(self) -> np.ndarray:
        return self.flattened.emissions(self.submodels)

    def _run(self, job: Callable[..., Any], sequences: Sequences) -> Iterator[Any]:
        """The job's result for each chunk of strings."""
        task = functools.partial(job, self.flattened.graph(self.submodels))
        return run_tasks(task, deal(sequences, len(self.flattened.state_paths)), self.n_jobs)

    def log_likelihoods(self, sequences: Sequences) -> np.ndarray:
        return _sample_totals(self._run(engine.log_likelihoods, sequences), sequences)

    def viterbi(self, sequences: Sequences) -> engine.Path:
        """The best path through all the strings, with a log-probability for each sample."""
        parts = list(self._run(engine.trace, sequences))
        totals = _sample_totals((part.log_probabilities for part in parts), sequences)
        require_possible(totals)
        none = np.empty(0, dtype=np.int64)
        states = np.concatenate([none, *(part.states for part in parts)])
        return engine.Path(totals, states, np.concatenate([none, *(part.tops for part in parts)]))

    def segment(self, sequences: Sequences, labels: dict[str, np.ndarray]) -> list[Any]:
        """The calls on the best path. Each label has a value for each submodel."""
        path = self.viterbi(sequences)
        return occurrences(path, self.flattened.submodel_paths, sequences, labels)

    def count_calls(self, sequences: Sequences) -> np.ndarray:
        called = calls(self.viterbi(sequences), self.flattened.submodel_paths)[3]
        return np.bincount(called, minlength=len(self.submodels))

    def shares(self, sequences: Sequences) -> np.ndarray:
        """Each sample's expected share of time in each submodel."""
        membership, owners = self.flattened.membership(), sequences.string_owners
        times, totals, first = np.zeros((len(sequences), len(self.submodels))), [], 0
        for part in self._run(functools.partial(engine.expected_counts, occupancy=True), sequences):
            totals.append(part.log_likelihoods)
            np.add.at(times, owners[first : first + len(totals[-1])], part.occupancy @ membership)
            first += len(totals[-1])
        require_possible(_sample_totals(totals, sequences))
        return times / np.maximum(sequences.lengths, 1)[:, None]


def _sample_totals(parts: Iterable[np.ndarray], sequences: Sequences) -> np.ndarray:
    totals = np.concatenate([np.empty(0), *parts])
    return np.bincount(sequences.string_owners, totals, len(sequences)).astype(float)
