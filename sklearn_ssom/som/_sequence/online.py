"""The published online training of HMM maps (Niina 2016, chapters 4 and 5).

In the thesis, Baum-Welch's results are taken whole, whatever the learning rate, which tears the
map. Here a node moves toward them only by its pull, and the look-ahead judges that move.
"""

import numpy as np

from ..._input.sequences import Sequences
from ...grid import Grid
from ...hmm._chain import split
from ...hmm._em import run_each
from ...hmm._lanes import Scorer, expected_counts
from ...hmm._model import Model
from ...hmm.emissions.family import Family
from .batch import Counter
from .costs import log_closeness

# The look-ahead has converged when a step gains less than this per symbol.
TOLERANCE = 1e-4
MAX_LOOK_AHEAD = 50
NEIGHBOUR_STEPS = 5
# Keeps the rows of states that a sample never visits valid.
LEAST_COUNT = 1e-7


class OnlineNodes:
    """Nodes that learn from one sample at a time."""

    def __init__(self, models: Model, prototypes: np.ndarray, count: Counter) -> None:
        self.models = models.holding(models.table.astype(np.float32))
        self.prototypes, self.count = prototypes.astype(np.float32), count
        self.n_steps = 0  # Baum-Welch steps, added up over the nodes

    def baum_welch(self, sample: Sequences, n_steps: int, tolerance: float) -> np.ndarray:
        """Train a copy of each node's table until it converges."""
        observations = self.models.family.read(sample.with_weights(np.ones(1)))

        def step(models: Model, iteration: int) -> tuple[Model, np.ndarray]:
            counts, log_likelihoods = expected_counts(models, observations)
            self.n_steps += len(models)
            counts += LEAST_COUNT
            return _estimated(counts, models.family, models.final_state), log_likelihoods

        return run_each(self.models, step, n_steps, tolerance)[0].table

    def learn(self, sample: Sequences, grid: Grid, radius: float, rate: float) -> int:
        """Move the nodes toward one sample, and return the winner."""
        tables, tolerance = self.models.table, TOLERANCE * float(sample.n_known[0])
        rate = min(rate * float(sample.weights[0]), 1)
        trained = self.baum_welch(sample, MAX_LOOK_AHEAD, tolerance)
        fits = Scorer(self.models.holding(tables + rate * (trained - tables)))(sample)[0]
        has_frequencies = self.prototypes.shape[1] > 0
        if has_frequencies:
            vector = self.count(sample).toarray().astype(np.float32)
            fits += log_closeness(np.linalg.norm(self.prototypes - vector, axis=1))
        winner = int(fits.argmax())

        distances = grid.distances(np.array([winner]), np.arange(grid.n_nodes))[0]
        pulls = rate * np.exp(-distances / radius)[:, None, None]
        tables += pulls * (trained[winner] - tables)
        if has_frequencies:
            self.prototypes += pulls[:, 0] * (vector - self.prototypes)
            tables += pulls * (self.baum_welch(sample, NEIGHBOUR_STEPS, -np.inf) - tables)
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
    """Random HMMs, and random vectors on the scale of the data's."""
    counts = family.random_starts(family.read(sequences[:1]), n_nodes, n_states, rng)
    mean = np.asarray(count(sequences[:1000]).sum(axis=0)) / min(len(sequences), 1000)
    prototypes = 2 * mean * rng.random((n_nodes, mean.shape[1]))
    return OnlineNodes(_estimated(counts, family, final_state), prototypes, count)


def _estimated(counts: np.ndarray, family: Family, final_state: bool) -> Model:
    """The thesis's HMMs always start in state 0."""
    starts = split(counts).start
    starts[:] = np.arange(starts.shape[-1]) == 0
    return Model.estimated(counts, family, final_state)
