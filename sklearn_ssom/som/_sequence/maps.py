"""The spherical map whose nodes are hidden Markov models."""

import functools
import math
from typing import Any, ClassVar, Self

import numpy as np

from ..._base import atomic, make_generator
from ..._input.reader import SEQUENCE_RULES
from ..._input.sequences import Sequences
from ..._kernels import simd
from ..._parameters import AUTO, BOOLEAN, POSITIVE, integer, number, one_of
from ..._work import (
    one_blas_thread,
    progress,
    require_memory,
    weighted_chunks,
)
from ...grid import MAX_NODES, GeodesicGrid
from ...hmm._lanes import Lanes
from ...hmm._model import HMMParameters
from ...hmm._scoring import count_unigrams, gain_over_unigrams, per_symbol, symbol_frequencies
from ...hmm._tables import normalize, pseudo_counts
from ...hmm._training import Trainer
from ...preprocessing._frequencies import FREQUENCY_RULES, FrequencyVectorizer
from .._loop import fading, fit_batch, fit_stream, spread_sums
from .._map import BEST_NODE, BaseMap, CostFunction
from .batch import Counter, HMMNodes, no_frequencies, widen_sums
from .costs import LikelihoodCosts
from .distances import likelihood_distances
from .online import OnlineNodes, random_nodes
from .partition import Partition

# Scoring costs nodes times symbols, so "auto" stops growing here.
MAX_AUTO_NODES = 642
# The first radius in radians, for the batch map's ordered start and the online map's random one.
INITIAL_ANGLE = {"batch": 0.5, "online": 1.0}
# The radius "auto" covers this many samples, and is at least MIN_AUTO_RADIUS.
SAMPLES_UNDER_KERNEL = 10
MIN_AUTO_RADIUS = 1.0
# The online rule retrains every neighbour on the sample, so it ends with one ring of them.
ONLINE_RADIUS = 0.6

PARAMETERS = """n_nodes : int or "auto", default="auto"
        Rounded up to a geodesic size: 12, 42, 92, 162, ... "auto" is about 5 * sqrt(n_samples),
        and at most 642.
    n_states : int, default=6
        Emitting states of each node's HMM.
    n_epochs : int, default=12
        Training rounds. On large data, batch epochs before the last read a random part.
    algorithm : {"batch", "online"}, default="batch"
        "online" is the published rule, which runs Baum-Welch on every node for every sample.
    final_state : bool, default=False
        Whether the HMMs also model where sequences end.
    radius : float or "auto", default="auto"
        Final width of the neighbourhood, in node spacings. "auto" covers a few samples.
    learning_rate : float, default=0.5
        First rate of the online rule; it falls to a tenth.
    alphabet, missing_values
        As in :class:`DiscreteHMM`.
    n_jobs : int, default=None
        Number of joblib workers for batch epochs and likelihoods. It never changes the result.
    random_state : int or RandomState, default=None
    verbose : bool, default=False
        Show a progress bar."""

ATTRIBUTES = """grid_ : GeodesicGrid
    alphabet_ : ndarray of shape (n_symbols,)
    startprob_ : ndarray of shape (n_nodes, n_states)
    transmat_ : ndarray of shape (n_nodes, n_states, n_states)
    emissionprob_ : ndarray of shape (n_nodes, n_states, n_symbols)
    endprob_ : ndarray of shape (n_nodes, n_states) or None
    labels_ : ndarray of shape (n_samples,)
        The winning node of each training sample; after ``partial_fit``, of the last batch.
    hits_ : ndarray of shape (n_nodes,)
        How many training samples each node won. In a stream, older samples count for less.
    n_samples_seen_ : int"""


class HMMSphericalSOM(HMMParameters, BaseMap):
    __doc__ = f"""A spherical map of sequences, with a hidden Markov model on each node.

    Samples that similar processes made land close together.

    Parameters
    ----------
    {PARAMETERS}

    Attributes
    ----------
    {ATTRIBUTES}
    """

    _distance_kinds: ClassVar[tuple[str, ...]] = ("parameters", "likelihood")
    _rules: ClassVar = (
        SEQUENCE_RULES
        | FREQUENCY_RULES
        | {
            "n_nodes": integer(1, MAX_NODES) | AUTO,
            "n_states": integer(1, simd.MAX_STATES),
            "n_epochs": integer(1),
            "algorithm": one_of("batch", "online"),
            "final_state": BOOLEAN,
            "radius": POSITIVE | AUTO,
            "learning_rate": number(1e-6, 1),
        }
    )
    _reads_in_blocks = True
    n_samples_seen_: int
    grid_: GeodesicGrid
    # Each node's running statistics; None for the online map.
    _sums_: np.ndarray | None

    def __init__(
        self,
        n_nodes: int | str = "auto",
        *,
        n_states: int = 6,
        n_epochs: int = 12,
        algorithm: str = "batch",
        final_state: bool = False,
        radius: float | str = "auto",
        learning_rate: float = 0.5,
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_nodes = n_nodes
        self.n_states = n_states
        self.n_epochs = n_epochs
        self.algorithm = algorithm
        self.final_state = final_state
        self.radius = radius
        self.learning_rate = learning_rate
        self.alphabet = alphabet
        self.missing_values = missing_values
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the map on sequences, or on sets of them."""
        return self._count_hits(self._train(self._read_training(X)))

    @atomic
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train on one more batch, whose new symbols join the alphabet.

        The first call is ``fit``, and fixes the size of the map.
        """
        if not hasattr(self, "grid_"):
            return self._count_hits(self._train(self._read_training(X)))
        sequences = self._read_more_training(X)
        n_seen, n_new = self.n_samples_seen_, int(np.count_nonzero(sequences.n_known))
        if not n_new:
            self.labels_ = self._winners(sequences)
            return self
        tables = self._make_room(sequences)
        rng = np.random.default_rng([self._seed_, n_seen])
        partition = self._partition(sequences, sequences.n_known > 0, rng)
        radius = self._final_radius(n_seen + n_new)
        with one_blas_thread:
            if self._sums_ is None:
                online = OnlineNodes(tables, self._prototypes(), self._counter(), self._ends)
                self._learn_online(online, sequences, np.array([radius]), [0.1], rng)
            else:
                nodes = self._batch_nodes(partition, self._overall_)
                nodes.resume(tables, self._prototypes(), np.arange(len(tables)))
                self._sums_ = fit_stream(nodes, self.grid_, self._sums_, n_seen, n_new, radius)
                self._keep(nodes.tables, nodes.prototypes)
        self.n_samples_seen_ += n_new
        return self._count_hits(partition, fading(n_seen, n_new) * self.hits_)

    def _train(self, sequences: Sequences) -> Partition:
        """Fit the nodes. ``labels_`` and ``hits_`` are rough until ``_count_hits`` has run."""
        self.n_samples_seen_ = n_samples = int(np.count_nonzero(sequences.n_known))
        n_auto = min(MAX_AUTO_NODES, math.ceil(5 * math.sqrt(n_samples)))
        n_nodes = n_auto if self.n_nodes == "auto" else int(self.n_nodes)
        vectorizer = self._fit_vectorizer(sequences)
        self._require_memory(n_nodes, self.n_states, sequences)
        self.grid_ = grid = GeodesicGrid(n_nodes)
        self._unigram_counts_ = count_unigrams(sequences)
        self.endprob_ = np.empty(0) if self.final_state else None
        rng = make_generator(self.random_state)
        self._seed_ = int(rng.integers(2**31))
        final = self._final_radius(n_samples)
        initial = max(final, INITIAL_ANGLE[self.algorithm] / grid.spacing)
        radii = np.geomspace(final, initial, self.n_epochs)[::-1]
        background = symbol_frequencies(self._unigram_counts_)
        partition = self._partition(sequences, sequences.n_known > 0, rng)

        self._sums_ = None
        with one_blas_thread:
            if self.algorithm == "online":
                online = random_nodes(
                    grid.n_nodes,
                    self.n_states,
                    background,
                    sequences,
                    self._counter(),
                    self._ends,
                    rng,
                )
                self._learn_online(
                    online, sequences, radii, np.geomspace(1, 0.1, self.n_epochs), rng
                )
                self._count_hits(partition)
            else:
                prior = pseudo_counts(self.n_states, background, 0.1, 1.0)
                self._overall_ = Trainer(prior, background, self._ends, rng).rough_model(sequences)
                nodes = self._batch_nodes(partition, self._overall_)
                nodes.start(vectorizer._counter(), initial, rng)
                sums = fit_batch(
                    nodes, grid, progress(radii, "epochs", self.verbose), self.n_epochs
                )
                self._sums_ = spread_sums(sums, grid)
                self._keep(nodes.tables, nodes.prototypes)
                self._keep_winners(partition.arrange(nodes.winners.values()), sequences, 0)
        return partition

    @property
    def _ends(self) -> bool:
        return self.endprob_ is not None

    def _final_radius(self, n_samples: int) -> float:
        if not isinstance(self.radius, str):
            return self.radius
        if self.algorithm == "online":
            return ONLINE_RADIUS
        # A Gaussian of unit radius covers 4 pi / sqrt(3) nodes of a triangular lattice.
        per_unit_kernel = 4 * math.pi / math.sqrt(3) * n_samples / self.grid_.n_nodes
        return max(MIN_AUTO_RADIUS, math.sqrt(SAMPLES_UNDER_KERNEL / per_unit_kernel))

    def _node_size(self, n_states: int, sequences: Sequences) -> int:
        return n_states * (n_states + sequences.n_symbols) + self._counter()(sequences[:0]).shape[1]

    def _require_memory(self, n_nodes: int, n_states: int, sequences: Sequences) -> None:
        n_values = n_nodes * self._node_size(n_states, sequences)
        longest = int(np.diff(sequences.string_starts).max())
        require_memory(
            64.0 * n_values + (64 if self.algorithm == "online" else 8) * longest * (n_states + 1),
            f"A map of {n_nodes:,} nodes, {n_states} states and {sequences.n_symbols:,} symbols",
            "lower n_nodes or n_states, or merge rare symbols",
        )

    def _partition(
        self, sequences: Sequences, chosen: np.ndarray, rng: np.random.Generator
    ) -> Partition:
        n_nodes = self.grid_.n_nodes
        n_sums = n_nodes * self._node_size(self.n_states, sequences)
        return Partition(sequences, chosen, n_nodes, n_sums, self.n_jobs, rng)

    def _batch_nodes(self, partition: Partition, overall: np.ndarray) -> HMMNodes:
        return HMMNodes(partition, self.grid_, overall, self._counter(), self._ends)

    def _learn_online(
        self,
        nodes: OnlineNodes,
        sequences: Sequences,
        radii: np.ndarray,
        decay: Any,
        rng: np.random.Generator,
    ) -> None:
        for epoch in progress(range(len(radii)), "epochs", self.verbose):
            rate = self.learning_rate * decay[epoch]
            for row in rng.permutation(np.flatnonzero(sequences.n_known)):
                nodes.learn(sequences[row : row + 1], self.grid_, radii[epoch], rate)
        self.n_baum_welch_steps_ = getattr(self, "n_baum_welch_steps_", 0) + nodes.n_steps
        self._keep(nodes.tables, nodes.prototypes)

    def _keep(self, tables: np.ndarray, prototypes: np.ndarray) -> None:
        self._store_table(normalize(tables.astype(np.float64), self._ends), self._ends)

    def _count_hits(self, partition: Partition, earlier: Any = 0) -> Self:
        winners = partition.by_sample(self._cost_task(BEST_NODE))
        self._keep_winners(winners, partition.sequences, earlier)
        return self

    def _keep_winners(self, winners: np.ndarray, sequences: Sequences, earlier: Any) -> None:
        self.labels_ = winners
        self.hits_ = earlier + np.bincount(winners, sequences.n_known > 0, self.grid_.n_nodes)

    def _make_room(self, sequences: Sequences) -> np.ndarray:
        """Widen the fitted state to a later batch's symbols and n-grams, and return the tables."""
        tables, n_old = self._table(), len(self._unigram_counts_) - 1
        n_new, n_states = sequences.n_symbols - n_old, tables.shape[2]
        self._unigram_counts_ = np.insert(self._unigram_counts_, [-1] * n_new, 0)
        self._unigram_counts_ += count_unigrams(sequences)
        columns = self._add_ngrams(sequences)
        self._require_memory(len(tables), n_states, sequences)
        shares = symbol_frequencies(self._unigram_counts_)[n_old:, None]

        def widen(table: np.ndarray) -> np.ndarray:
            return normalize(np.insert(table, [-1] * n_new, shares, axis=-2), self._ends)

        if self._sums_ is not None:
            n_columns = self._prototypes().shape[1]
            self._sums_ = widen_sums(
                self._sums_, n_states, tables[0].size, n_new, columns, n_columns
            )
            self._overall_ = widen(self._overall_)
        return widen(tables)

    # What the frequency map changes.

    def _fit_vectorizer(self, sequences: Sequences) -> FrequencyVectorizer:
        return FrequencyVectorizer()._fit_like(self, sequences)

    def _add_ngrams(self, sequences: Sequences) -> np.ndarray:
        return np.arange(0)

    def _counter(self) -> Counter:
        return no_frequencies

    def _prototypes(self) -> np.ndarray:
        return np.empty((self.grid_.n_nodes, 0), dtype=np.float32)

    def _node_features(self) -> np.ndarray:
        """Each node's symbol frequencies over the first hundred steps."""
        state, occupancy = self.startprob_, np.zeros_like(self.startprob_)
        for _ in range(100):
            occupancy += state
            state = np.einsum("ns,nst->nt", state, self.transmat_)
        return np.einsum(
            "ns,nsv->nv", occupancy / occupancy.sum(axis=1, keepdims=True), self.emissionprob_
        )

    def _cost_function(self) -> CostFunction:
        return LikelihoodCosts(self._table())

    def _chunks(self, samples: Sequences) -> list[slice]:
        return weighted_chunks(samples.lengths + 64, 2**26 / self.grid_.n_nodes)

    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        tables = self._table()
        if kind == "likelihood":
            return likelihood_distances(tables, nodes, others)
        return np.sqrt(((tables[nodes] - tables[others]) ** 2).sum(axis=(1, 2)))

    def transform(self, X: Any) -> np.ndarray:
        """Return each sample's cost at each node, as (n_samples, n_nodes).

        The cost is the negative log-likelihood per observed symbol, to which the frequency map
        adds its frequency term.
        """
        sequences = self._read_fitted(X)
        require_memory(
            8 * len(sequences) * self.grid_.n_nodes,
            f"A table of {len(sequences):,} samples by {self.grid_.n_nodes:,} nodes",
            "transform fewer samples at a time, or use predict or embed",
        )
        return self._reduce_costs(sequences, np.asarray)

    def _mixture_log_likelihoods(self, sequences: Sequences) -> np.ndarray:
        # A node that won nothing counts for a tenth of a sample.
        shares = self.hits_ + 0.1
        task = functools.partial(Lanes(self._table()).mixture, shares / shares.sum())
        return self._by_block(task, sequences)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sample's log-likelihood per symbol under the mixture of the nodes' HMMs.

        Higher is more typical, so the lowest scores mark anomalies.
        """
        sequences = self._read_fitted(X)
        return per_symbol(self._mixture_log_likelihoods(sequences), sequences)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mixture's log-likelihood gain over the training unigram model, per symbol."""
        sequences = self._read_fitted(X)
        totals = self._mixture_log_likelihoods(sequences)
        return gain_over_unigrams(totals, sequences, self._unigram_counts_, self._ends)
