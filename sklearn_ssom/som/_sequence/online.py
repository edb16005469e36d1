"""The published online training of HMM maps (Niina 2016, chapters 4 and 5)."""

import numpy as np

from ..._input.sequences import Sequences
from ...grid import Grid
from ...hmm._chain import split
from ...hmm._em import run_each
from ...hmm._lanes import expected_counts
from ...hmm._model import Model
from ...hmm.emissions.family import Family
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

    def __init__(self, models: Model, prototypes: np.ndarray, count: Counter) -> None:
        self.models = models.holding(models.table.astype(np.float32))
        self.prototypes, self.count = prototypes.astype(np.float32), count
        self.n_steps = 0  # Baum-Welch steps, added up over the nodes

    def baum_welch(
        self, tables: np.ndarray, sample: Sequences, n_steps: int, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Train a copy of each table until it converges; return them with their likelihoods."""
        observations = self.models.family.read(sample.with_weights(np.ones(1)))

        def step(models: Model, iteration: int) -> tuple[Model, np.ndarray]:
            counts, log_likelihoods = expected_counts(models, observations)
            self.n_steps += len(models)
            counts += LEAST_COUNT
            return Model.estimated(counts, models.family, models.final_state), log_likelihoods

        trained, reached = run_each(self.models.holding(tables), step, n_steps, tolerance)
        return trained.table, reached

    def learn(self, sample: Sequences, grid: Grid, radius: float, rate: float) -> int:
        """Move the winner and its neighbours toward one sample, and return the winner."""
        tables, tolerance = self.models.table, TOLERANCE * float(sample.n_known[0])
        trained, fits = self.baum_welch(tables, sample, MAX_LOOK_AHEAD, tolerance)
        has_frequencies = self.prototypes.shape[1] > 0
        if has_frequencies:
            vector = self.count(sample).toarray().astype(np.float32)
            fits += log_closeness(np.linalg.norm(self.prototypes - vector, axis=1))
        winner = int(fits.argmax())

        distances = grid.distances(np.array([winner]), np.arange(grid.n_nodes))[0]
        near = np.flatnonzero(distances <= max(REACH * radius, 1.25))
        pulls = min(rate * sample.weights[0], 1) * np.exp(-distances[near] / radius)
        tables[near] += pulls[:, None, None] * (trained[winner] - tables[near])
        if has_frequencies:
            self.prototypes[near] += pulls[:, None] * (vector - self.prototypes[near])
            tables[near] = self.baum_welch(tables[near], sample, NEIGHBOUR_STEPS, -np.inf)[0]
        tables[winner] = trained[winner]
        return winner


def random_nodes(
    n_nodes: int,
    n_states: int,
    family: Family,
    sequences: Sequences,
    count: Counter,
    final_state: bool,
    rng: np.random.Generator,
) -> OnlineNodes:
    """Random HMMs that start in state 0, and random vectors on the scale of the data's."""
    counts = family.random_starts(family.read(sequences[:1]), n_nodes, n_states, rng)
    split(counts).start[:] = np.arange(n_states) == 0
    mean = np.asarray(count(sequences[:1000]).sum(axis=0)) / min(len(sequences), 1000)
    prototypes = 2 * mean * rng.random((n_nodes, mean.shape[1]))
    return OnlineNodes(Model.estimated(counts, family, final_state), prototypes, count)
