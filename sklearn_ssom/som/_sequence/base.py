"""What all maps with a hidden Markov model on each node share, whatever the models emit."""

import functools
import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._base import atomic, make_generator
from ..._input.layout import Samples
from ..._input.weights import weigh, with_weights
from ..._kernels import simd
from ..._parameters import AUTO, BOOLEAN, POSITIVE, integer
from ..._work import one_blas_thread, progress, require_memory, weighted_chunks
from ...grid import MAX_NODES, GeodesicGrid
from ...hmm._base import ORDER
from ...hmm._fitting import Recipe
from ...hmm._lanes import Scorer
from ...hmm._model import Model
from ...hmm._training import Trainer
from ...hmm.emissions.family import Family
from .._loop import fading, fit_batch, fit_stream, spread_sums
from .._map import BEST_NODE, BaseMap
from .batch import Counter, HMMNodes, Statistics, one_step_of
from .distances import likelihood_distances
from .partition import Partition

# Scoring costs nodes times steps, so "auto" stops growing here.
MAX_AUTO_NODES = 642
# The first radius in radians.
INITIAL_ANGLE = 0.5
# The radius "auto" covers this many samples, and is at least MIN_AUTO_RADIUS.
SAMPLES_UNDER_KERNEL = 10
MIN_AUTO_RADIUS = 1.0
# The model of all the data is the best of some starts, after some steps on part of it.
N_STARTS, START_STEPS, START_SIZE = 8, 30, 20_000

HMM_MAP_RULES = {
    "n_nodes": integer(1, MAX_NODES) | AUTO,
    "n_states": integer(1, simd.MAX_STATES),
    "order": ORDER,
    "n_epochs": integer(1),
    "final_state": BOOLEAN,
    "radius": POSITIVE | AUTO,
}


class BaseHMMMap(BaseMap):
    n_nodes: int | str
    n_states: int
    order: int | str
    n_epochs: int
    final_state: bool
    radius: float | str
    random_state: Any
    verbose: bool
    grid_: GeodesicGrid
    parameters_: Model
    _prototypes_: np.ndarray
    _sums_: Statistics

    @abstractmethod
    def _read_training(self, X: Any) -> Any:
        """Learn how to read ``X``, and read it."""

    @abstractmethod
    def _read_more_training(self, X: Any) -> Any:
        """Read a later batch of a stream."""

    @abstractmethod
    def _survey(self, samples: Any) -> Counter:
        """Learn what there is to count. Return the frequencies that first spread the samples."""

    @abstractmethod
    def _counter(self) -> Counter:
        """The frequencies that the prototypes hold."""

    @abstractmethod
    def _node_family(self, samples: Any, order: int) -> Family:
        """What the nodes emit."""

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train the map. Weights set the samples' shares; their scale does not matter."""
        return self._fit(X, sample_weight)

    @atomic
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on one more batch, whose new symbols join the alphabet.

        The first call is ``fit``, and fixes the size of the map.
        """
        if not hasattr(self, "grid_"):
            return self._fit(X, sample_weight)
        samples = with_weights(self._read_more_training(X), sample_weight)
        samples = samples.with_weights(samples.weights / self._unit_weight_)
        n_seen, n_new = self.n_samples_seen_, int(samples.is_evidence.sum())
        if not n_new:
            self.labels_ = self._winners(samples)
            return self
        rng = np.random.default_rng([self._seed_, n_seen])
        partition = self._partition(samples, rng)
        with one_blas_thread:
            self._learn_more(samples, partition, n_seen, n_new, rng)
        self.n_samples_seen_: int = n_seen + n_new
        return self._count_hits(partition, fading(n_seen, n_new) * self.hits_)

    def _fit(self, X: Any, sample_weight: Any) -> Self:
        samples = weigh(self._read_training(X), sample_weight)
        self._unit_weight_ = float(samples.weights[samples.is_evidence].mean())
        samples = samples.with_weights(samples.weights / self._unit_weight_)
        self.n_samples_seen_ = n_samples = int(samples.is_evidence.sum())
        n_auto = min(MAX_AUTO_NODES, math.ceil(5 * math.sqrt(n_samples)))
        n_nodes = n_auto if self.n_nodes == "auto" else int(self.n_nodes)
        rng = make_generator(self.random_state)
        self._seed_ = int(rng.integers(2**31))
        with one_blas_thread:
            spread_by = self._survey(samples)
            order = self.order
            if isinstance(order, str):
                recipe = Recipe(self._node_family, 0, self.final_state, random_state=self._seed_)
                order = recipe.best_order(samples, self.n_states)
            family = self._node_family(samples, order)
            self._require_memory(n_nodes, family, samples)
            self.grid_ = GeodesicGrid(n_nodes)
            partition = self._partition(samples, rng, family)
            self._learn(samples, partition, family, spread_by, rng)
        return self._count_hits(partition, 0)

    def _radii(self, initial_angle: float) -> np.ndarray:
        final = self._final_radius(self.n_samples_seen_)
        initial = max(final, initial_angle / self.grid_.spacing)
        return np.geomspace(final, initial, self.n_epochs)[::-1]

    def _learn(
        self,
        samples: Any,
        partition: Partition,
        family: Family,
        spread_by: Counter,
        rng: np.random.Generator,
    ) -> None:
        trainer = Trainer.ergodic(family, self.n_states, 0.1, self.final_state, rng)
        pieces = trainer.excerpt(samples, START_SIZE)
        overall = trainer.best_start(pieces, N_STARTS, START_STEPS)
        self._prior_ = one_step_of(overall, pieces, trainer)
        nodes = HMMNodes(partition, self.grid_, overall.holding(self._prior_), self._counter())
        radii = self._radii(INITIAL_ANGLE)
        nodes.start(overall, spread_by, max(radii[0], INITIAL_ANGLE / self.grid_.spacing), rng)
        sums = fit_batch(nodes, self.grid_, progress(radii, "epochs", self.verbose), len(radii))
        self._sums_ = spread_sums(sums, self.grid_)
        self._keep(nodes.models, nodes.prototypes)

    def _learn_more(
        self, samples: Any, partition: Partition, n_seen: int, n_new: int, rng: np.random.Generator
    ) -> None:
        models, radius = self.parameters_, self._final_radius(n_seen + n_new)
        nodes = HMMNodes(partition, self.grid_, models.holding(self._prior_), self._counter())
        nodes.resume(models, self._prototypes_)
        self._sums_ = fit_stream(nodes, self.grid_, self._sums_, n_seen, n_new, radius)
        self._keep(nodes.models, nodes.prototypes)

    def _final_radius(self, n_samples: int) -> float:
        if not isinstance(self.radius, str):
            return self.radius
        # A Gaussian of unit radius covers 4 pi / sqrt(3) nodes of a triangular lattice.
        per_unit_kernel = 4 * math.pi / math.sqrt(3) * n_samples / self.grid_.n_nodes
        return max(MIN_AUTO_RADIUS, math.sqrt(SAMPLES_UNDER_KERNEL / per_unit_kernel))

    def _node_size(self, family: Family) -> int:
        return self.n_states * (self.n_states + family.n_statistics) + self._counter().n_features

    def _require_memory(self, n_nodes: int, family: Family, samples: Samples) -> None:
        longest = int(samples.string_lengths.max())
        require_memory(
            64.0 * (n_nodes * self._node_size(family) + longest * (self.n_states + 1) / 4),
            f"A map of {n_nodes:,} nodes, each with {self.n_states} states of "
            f"{family.n_statistics:,} parameters,",
            "lower n_nodes, n_states or order, or merge rare symbols",
        )

    def _partition(self, samples: Any, rng: np.random.Generator, family: Any = None) -> Partition:
        n_nodes = self.grid_.n_nodes
        n_sums = n_nodes * self._node_size(family or self.parameters_.family)
        return Partition(samples, n_nodes, n_sums, self.n_jobs, rng)

    def _keep(self, models: Model, prototypes: np.ndarray) -> None:
        self.parameters_, self._prototypes_ = models, prototypes.astype(np.float32)

    def _count_hits(self, partition: Partition, earlier: Any) -> Self:
        samples = partition.samples
        self.labels_ = partition.by_sample(self._cost_task(BEST_NODE))
        weights = samples.weights * samples.is_evidence * self._unit_weight_
        self.hits_: np.ndarray = earlier + np.bincount(self.labels_, weights, self.grid_.n_nodes)
        return self

    def _chunks(self, samples: Samples) -> list[slice]:
        return weighted_chunks(samples.lengths + 64, 2**26 / self.grid_.n_nodes)

    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        if kind == "frequency":
            return np.linalg.norm(self._prototypes_[nodes] - self._prototypes_[others], axis=1)
        models = self.parameters_
        if kind == "likelihood":
            return likelihood_distances(models, nodes, others)
        return np.sqrt(((models.table[nodes] - models.table[others]) ** 2).sum(axis=(1, 2)))

    def _read_fitted(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._read(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return each sample's cost at each node, as (n_samples, n_nodes).

        The cost is the negative log-likelihood per observed symbol or frame, to which a map with
        frequencies adds their term.
        """
        samples = self._read_fitted(X)
        require_memory(
            8 * len(samples) * self.grid_.n_nodes,
            f"A table of {len(samples):,} samples by {self.grid_.n_nodes:,} nodes",
            "transform fewer samples at a time, or use predict or embed",
        )
        return self._reduce_costs(samples, np.asarray)

    def _mixture_log_likelihoods(self, samples: Samples) -> np.ndarray:
        # A node that won nothing counts for a tenth of a sample.
        shares = self.hits_ + 0.1 * self._unit_weight_
        task = functools.partial(Scorer(self.parameters_).mixture, shares / shares.sum())
        return self._by_block(task, samples)
