"""The spherical map whose nodes are hidden Markov models."""

from typing import Any, ClassVar

import numpy as np

from ..._input.reader import SEQUENCE_RULES
from ..._input.sequences import Sequences
from ..._input.strands import STRANDS, on_one_strand
from ..._input.weights import with_weights
from ..._parameters import number, one_of
from ..._work import progress
from ...hmm._attributes import SymbolAttributes
from ...hmm._chain import split, with_emissions
from ...hmm._model import Model
from ...hmm._scoring import (
    count_lengths,
    count_unigrams,
    gain_over_unigrams,
    symbol_frequencies,
    typicality,
)
from ...hmm.emissions.family import Family
from ...preprocessing._frequencies import FREQUENCY_RULES, FrequencyVectorizer, fit_vectorizer
from .._loop import Sums, smoothed
from .._map import CostFunction, NodeFeatures
from .base import HMM_MAP_RULES, BaseHMMMap
from .batch import Counter, NoFrequencies, estimate_nodes
from .costs import LikelihoodCosts
from .online import OnlineNodes, random_nodes
from .partition import Partition

# The online map starts at random, so its first radius, in radians, is wide. Its neighbourhood has
# long tails, so its last radius, in node spacings, is narrow.
ONLINE_ANGLE, ONLINE_RADIUS = 1.0, 0.6
# Every node has a row for each n-gram, so only the commonest contexts get theirs.
MAX_CONTEXT_CELLS = 4000

PARAMETERS = """n_nodes : int or "auto", default="auto"
        Rounded up to a geodesic size: 12, 42, 92, 162, ... "auto" is about 5 * sqrt(n_samples),
        and at most 642.
    n_states : int, default=6
        Emitting states of each node's HMM.
    order : int or "auto", default=0
        As in :class:`DiscreteHMM`, but only the commonest contexts, with 4,000 n-grams in all, are
        told apart. The online rule takes order 0.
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
    strands : {"auto", "given"}, default="auto"
        With "auto", DNA and its reverse complement are the same sample.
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
        Weight of the training samples that each node won. In a stream, older ones fade.
    order_, n_samples_seen_ : int"""


class HMMSphericalSOM(SymbolAttributes, BaseHMMMap):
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
        | HMM_MAP_RULES
        | {
            "algorithm": one_of("batch", "online"),
            "learning_rate": number(1e-6, 1),
            "strands": STRANDS,
        }
    )
    _reads_in_blocks = True

    def __init__(
        self,
        n_nodes: int | str = "auto",
        *,
        n_states: int = 6,
        order: int | str = 0,
        n_epochs: int = 12,
        algorithm: str = "batch",
        final_state: bool = False,
        radius: float | str = "auto",
        learning_rate: float = 0.5,
        strands: str = "auto",
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_nodes = n_nodes
        self.n_states = n_states
        self.order = order
        self.n_epochs = n_epochs
        self.algorithm = algorithm
        self.final_state = final_state
        self.radius = radius
        self.learning_rate = learning_rate
        self.strands = strands
        self.alphabet = alphabet
        self.missing_values = missing_values
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _oriented(self, sequences: Sequences) -> Sequences:
        is_folded = self.is_nucleotide_ and self.strands == "auto"
        return on_one_strand(sequences, self.alphabet_) if is_folded else sequences

    def _read_training(self, X: Any) -> Sequences:
        self._is_online_ = self.algorithm == "online"
        sequences = self._oriented(super()._read_training(X))
        if self._is_online_ and (self.order != 0 or self.channels_):
            raise ValueError('algorithm="online" takes one channel at order 0; use "batch".')
        return sequences

    def _read(self, X: Any) -> Sequences:
        return self._oriented(super()._read(X))

    def _read_more_training(self, X: Any) -> Sequences:
        models, n_old = self.parameters_, len(self.alphabet_)
        sequences = self._oriented(super()._read_more_training(X))
        if n_new := sequences.n_symbols - n_old:
            self._unigram_counts_ = np.insert(self._unigram_counts_, [-1] * n_new, 0)
            self._make_room(models, sequences)
        return sequences

    def _make_room(self, models: Model, sequences: Sequences) -> None:
        """Widen the nodes, and their running sums, to an alphabet that has grown."""
        background = symbol_frequencies(self._unigram_counts_)
        family, places = models.family.widened(background, self.encoder_.symbol_channels)  # type: ignore[attr-defined]
        self._require_memory(len(models), family, sequences)

        def widen(tables: np.ndarray, filling: np.ndarray) -> np.ndarray:
            old = split(tables).emissions
            emissions = np.tile(filling, (*old.shape[:-2], 1, 1))
            emissions[..., places, :] = old
            return with_emissions(tables, emissions)

        prior, grid = family.prior(models.n_states), self.grid_
        if self._is_online_:
            self.parameters_ = Model.estimated(widen(models.table, prior), family, self._ends)
            return
        counts = self._sums_["counts"].reshape(len(models), *self._prior_.shape)
        self._sums_["counts"] = widen(counts, 0 * prior).reshape(len(models), -1)
        self._prior_ = widen(self._prior_, prior)
        nodes, radius = np.arange(grid.n_nodes), self._final_radius(self.n_samples_seen_)
        sums = smoothed(Sums(nodes, self._sums_), grid, nodes, radius).values
        self.parameters_ = estimate_nodes(sums, Model(self._prior_, family, self._ends))

    @property
    def _ends(self) -> bool:
        return self.endprob_ is not None

    def _survey(self, samples: Sequences) -> Counter:
        self._unigram_counts_, self._length_counts_ = (
            count_unigrams(samples),
            count_lengths(samples),
        )
        return self._fit_vectorizer(samples).counter_

    def _fit_vectorizer(self, sequences: Sequences) -> FrequencyVectorizer:
        return fit_vectorizer(FrequencyVectorizer(), self.encoder_, sequences)

    def _counter(self) -> Counter:
        return NoFrequencies()

    def _node_family(self, samples: Sequences, order: int) -> Family:
        return self._family(samples, order, 1.0, MAX_CONTEXT_CELLS)

    def _final_radius(self, n_samples: int) -> float:
        is_online = self._is_online_ and self.radius == "auto"
        return ONLINE_RADIUS if is_online else super()._final_radius(n_samples)

    def _learn(
        self,
        samples: Sequences,
        partition: Partition,
        family: Family,
        spread_by: Counter,
        rng: np.random.Generator,
    ) -> None:
        if not self._is_online_:
            return super()._learn(samples, partition, family, spread_by, rng)
        shape = self.grid_.n_nodes, self.n_states
        nodes = random_nodes(*shape, family, samples, self._counter(), self.final_state, rng)
        decay = np.geomspace(1, 0.1, self.n_epochs)
        self._learn_online(nodes, samples, self._radii(ONLINE_ANGLE), decay, rng)

    def _learn_more(
        self, samples: Any, partition: Partition, n_seen: int, n_new: int, rng: np.random.Generator
    ) -> None:
        self._unigram_counts_ = self._unigram_counts_ + count_unigrams(samples)
        self._length_counts_ = self._length_counts_ + count_lengths(samples)
        if not self._is_online_:
            return super()._learn_more(samples, partition, n_seen, n_new, rng)
        nodes = OnlineNodes(self.parameters_, self._prototypes_, self._counter())
        self._learn_online(nodes, samples, [self._final_radius(n_seen + n_new)], [0.1], rng)

    def _learn_online(
        self, nodes: OnlineNodes, samples: Any, radii: Any, decay: Any, rng: np.random.Generator
    ) -> None:
        for epoch in progress(range(len(radii)), "epochs", self.verbose):
            rate = self.learning_rate * decay[epoch]
            for row in rng.permutation(np.flatnonzero(samples.is_evidence)):
                nodes.learn(samples[row : row + 1], self.grid_, radii[epoch], rate)
        self.n_baum_welch_steps_ = getattr(self, "n_baum_welch_steps_", 0) + nodes.n_steps
        models = nodes.models
        exact = Model.estimated(models.table.astype(float), models.family, models.final_state)
        self._keep(exact, nodes.prototypes)

    def _node_features(self) -> NodeFeatures:
        """Each node's symbol frequencies over the first hundred steps."""
        shares = np.einsum("ns,nsv->nv", self.parameters_.occupancy(), self.emissionprob_)
        return NodeFeatures(shares, self.encoder_.symbol_names, "frequencies")

    def _cost_function(self) -> CostFunction:
        return LikelihoodCosts(self.parameters_)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how typical each sample is; the lowest scores mark anomalies.

        It is the log-likelihood per symbol under the mixture of the nodes' HMMs, less fines for a
        rare length, and for being far simpler than they expect, as one repeated symbol is.
        """
        sequences = self._read_fitted(X)
        return typicality(self._mixture_log_likelihoods(sequences), sequences, self._length_counts_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mixture's log-likelihood gain over the training unigram model, per symbol."""
        sequences = with_weights(self._read_fitted(X), sample_weight)
        baseline = self._unigram_counts_, self.encoder_.symbol_channels, self._ends
        return gain_over_unigrams(self._mixture_log_likelihoods(sequences), sequences, *baseline)
