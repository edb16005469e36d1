"""The published online training of HMM maps (Niina 2016, chapters 4 and 5)."""

import numpy as np

from ..._input.sequences import Sequences
from ...grid import Grid
from ...hmm._lanes import Lanes
from ...hmm._tables import normalize, random_tables, split
from .batch import Counter
from .costs import log_closeness

# The look-ahead has converged when a step gains less than this per symbol.
TOLERANCE = 1e-4
MAX_LOOK_AHEAD = 50
NEIGHBOUR_STEPS = 5
# Nodes within this many radii of the winner are its neighbours.
REACH = 2.0
# Keeps the rows of states that a sample never visits valid.
LEAST_COUNT = 1e-7


class OnlineNodes:
    """Nodes that learn from one sample at a time."""

    def __init__(
        self, tables: np.ndarray, prototypes: np.ndarray, count: Counter, final_state: bool
    ) -> None:
        self.tables, self.prototypes = tables.astype(np.float32), prototypes.astype(np.float32)
        self.count, self.final_state = count, final_state
        self.n_steps = 0  # Baum-Welch steps, added up over the nodes

    def baum_welch(
        self, tables: np.ndarray, sample: Sequences, n_steps: int, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Train a copy of each table until it converges; return them with their likelihoods."""
        trained, reached = np.empty_like(tables), np.full(len(tables), -np.inf)
        moving = np.arange(len(tables))
        for step in range(1, n_steps + 1):
            counts, (log_likelihoods,) = Lanes(tables).expected_counts(sample)
            self.n_steps += len(moving)
            counts += LEAST_COUNT
            tables = normalize(counts, self.final_state)
            gaining = (log_likelihoods - reached[moving] >= tolerance) & (step < n_steps)
            reached[moving] = log_likelihoods
            if not gaining.all():
                trained[moving[~gaining]] = tables[~gaining]
                moving, tables = moving[gaining], tables[gaining]
            if not len(moving):
                break
        return trained, reached

    def learn(self, sample: Sequences, grid: Grid, radius: float, rate: float) -> int:
        """Move the winner and its neighbours toward one sample, and return the winner."""
        tolerance = TOLERANCE * float(sample.n_known[0])
        trained, fits = self.baum_welch(self.tables, sample, MAX_LOOK_AHEAD, tolerance)
        has_frequencies = self.prototypes.shape[1] > 0
        if has_frequencies:
            vector = self.count(sample).toarray().astype(np.float32)
            fits += log_closeness(np.linalg.norm(self.prototypes - vector, axis=1))
        winner = int(fits.argmax())

        distances = grid.distances(np.array([winner]), np.arange(grid.n_nodes))[0]
        near = np.flatnonzero(distances <= max(REACH * radius, 1.25))
        pulls = rate * np.exp(-distances[near] / radius)
        self.tables[near] += pulls[:, None, None] * (trained[winner] - self.tables[near])
        if has_frequencies:
            self.prototypes[near] += pulls[:, None] * (vector - self.prototypes[near])
            self.tables[near] = self.baum_welch(
                self.tables[near], sample, NEIGHBOUR_STEPS, -np.inf
            )[0]
        self.tables[winner] = trained[winner]
        return winner


def random_nodes(
    n_nodes: int,
    n_states: int,
    background: np.ndarray,
    sequences: Sequences,
    count: Counter,
    final_state: bool,
    rng: np.random.Generator,
) -> OnlineNodes:
    """Random HMMs that start in state 0, and random vectors on the scale of the data's."""
    tables = random_tables(n_nodes, n_states, background, final_state, rng)
    split(tables).start[:] = np.arange(n_states) == 0
    mean = np.asarray(count(sequences[:1000]).sum(axis=0)) / min(len(sequences), 1000)
    prototypes = 2 * mean * rng.random((n_nodes, mean.shape[1]))
    return OnlineNodes(tables, prototypes, count, final_state)
