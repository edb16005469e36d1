"""Groups of sequences of symbols, each with its own hidden Markov model."""

import itertools
from typing import Any, ClassVar

import numpy as np

from .._input.learning import learn_encoder
from .._input.reader import SEQUENCE_RULES
from .._input.sequences import Sequences
from .._input.strands import STRANDS, Strands, complements, on_one_strand
from .._input.tokens import tokenize
from .._input.weights import with_weights
from .._kernels.counting import hash_runs
from .._parameters import NONE, Rule
from ..hmm._discrete import DiscreteHMM, discrete_hmm_of
from ..hmm._fitting import Recipe
from ..hmm._model import Model
from ..hmm._scoring import (
    count_lengths,
    count_unigrams,
    gain_over_unigrams,
    symbol_frequencies,
    typicality,
)
from ..hmm.emissions.channels import contextual_family, plain_family
from ..preprocessing._frequencies import FrequencyVectorizer, fit_vectorizer, vectorize
from ..som._sequence.frequency_map import FrequencyHMMSphericalSOM
from ..som._sequence.maps import HMMSphericalSOM
from ..som._wrapper import unwrapped
from ._clusterer import ATTRIBUTES, PARAMETERS, RUNNING, HMMClusterer
from ._finder import FINDER_RULES, SHARED_WITH_HMM_MAP
from .description import FeatureCounter
from .explaining import Explainer
from .models import Modeller
from .ngrams import NGrams
from .rows import unit_roots
from .summary import ClusterSummary, distinctive_ngrams

# Mixtures of HMMs are tried if each symbol occurs this often on average.
STEPS_PER_SYMBOL = 50
PATH_STATES, N_STARTS = 6, 8
# The clusters' HMMs look back at most this far, with about this many n-grams.
MAX_ORDER, MAX_CELLS, ORDER_STEPS = 3, 60_000, 100_000
MAP_NGRAMS, EXAMPLE_RUNS = 500, 12


class SequenceClusterer(HMMClusterer):
    __doc__ = f"""Find the groups among sequences, and give each a hidden Markov model.

    Samples are described by their n-grams and laid out on a sphere, whose nodes are merged by the
    links between neighbouring samples. If HMMs explain the data, they are merged by likelihood
    instead. Every step of the merging is kept, so :meth:`cut` needs no refit.

    Parameters
    ----------
    som : HMMSphericalSOM or FrequencyHMMSphericalSOM, default=None
        A map of HMMs to fit as ``som_``, whose ``n_states`` then sizes the clusters' HMMs. With
        None, ``som_`` is the map on which the groups were found, and the data sizes the HMMs.
        ``set_params(som__n_nodes=42)`` sets a ``FrequencyHMMSphericalSOM``.
    {PARAMETERS}
    strands : {{"auto", "given"}}, default="auto"
        With "auto", DNA and its reverse complement are the same sample.
    alphabet, missing_values
        As in :class:`DiscreteHMM`.
    {RUNNING}

    Attributes
    ----------
    models_ : list of DiscreteHMM
    {ATTRIBUTES}
    alphabet_ : ndarray of shape (n_symbols,)
    """

    _cuts_by_weight = True
    _default_map = FrequencyHMMSphericalSOM
    _shared: ClassVar = SHARED_WITH_HMM_MAP | {
        "strands": "auto",
        "alphabet": "auto",
        "missing_values": None,
    }
    _rules: ClassVar = (
        FINDER_RULES
        | SEQUENCE_RULES
        | {
            "som": NONE
            | Rule("a map of sequences", lambda som: isinstance(unwrapped(som), HMMSphericalSOM)),
            "strands": STRANDS,
        }
    )

    def __init__(
        self,
        som: Any = None,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int | str = "auto",
        order: int | str = "auto",
        final_state: bool = False,
        strands: str = "auto",
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.som = som
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.order = order
        self.final_state = final_state
        self.strands = strands
        self.alphabet = alphabet
        self.missing_values = missing_values
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _read_samples(self, X: Any) -> Sequences:
        alphabet, missing_values = self._setting("alphabet"), self._setting("missing_values")
        tokens = tokenize(X)
        self._reader_, sequences = learn_encoder(tokens, alphabet, missing_values, in_blocks=True)
        self._seen_ = {} if tokens.table_width is None else {"n_features_in_": tokens.table_width}
        is_folded = self._reader_.is_nucleotide and self._setting("strands") == "auto"
        self._strands_ = Strands([complements(self.alphabet_)] * is_folded)
        return sequences

    @property
    def alphabet_(self) -> np.ndarray:
        return self._reader_.alphabet

    def _keys(self, samples: Sequences) -> np.ndarray:
        if self._strands_.partners:
            samples = on_one_strand(samples, self.alphabet_)
        keys = hash_runs(samples.symbols, samples.string_starts)
        sums = np.cumsum(np.append(np.uint64(0), keys))  # the order within a set is irrelevant
        return np.diff(sums[samples.sample_starts])

    def _counter(self, evidence: Sequences) -> FeatureCounter:
        self._unigram_counts_, self._length_counts_ = (
            count_unigrams(evidence),
            count_lengths(evidence),
        )
        return NGrams.learn(evidence, self._strands_)

    def _family(self, samples: Sequences, order: int) -> Any:
        channels = self._reader_.symbol_channels
        if order:
            return contextual_family(samples, channels, order, MAX_CELLS)
        background = symbol_frequencies(self._unigram_counts_)
        return plain_family(background, channels, len(background) / samples.n_channels)

    def _explainer(self, evidence: Sequences, counter: FeatureCounter, regions: np.ndarray) -> Any:
        if evidence.n_known.sum() < STEPS_PER_SYMBOL * evidence.n_symbols:
            return None
        final_state, order = self._setting("final_state"), self._fixed_order
        modeller = Modeller.of(
            self._family(evidence, order or 0), evidence, final_state, self._sizes
        )
        rivals = []
        if self.som is None and evidence.n_channels == 1:
            chains = Modeller.plain(self._family(evidence, 1), final_state, (1,))
            rivals.append(chains.fit(evidence, 1))
        n_states = PATH_STATES if self.som is None else self.som.n_states
        settings = n_states, N_STARTS, rivals, self.n_jobs, self.verbose
        return Explainer(evidence, counter, self._strands_, modeller, *settings)

    def _modeller(self, evidence: Sequences, largest: Sequences) -> tuple[Modeller, int]:
        final_state, order = self._setting("final_state"), self._fixed_order
        if order is None:
            recipe = Recipe(self._family, 0, final_state, n_iter=1, random_state=0)
            order = recipe.best_order(evidence, 1, MAX_ORDER, ORDER_STEPS)
        modeller = Modeller.of(self._family(evidence, order), evidence, final_state, self._sizes)
        return modeller, 2 * evidence.n_symbols

    def _features(self, samples: Sequences, n_most: int = MAP_NGRAMS) -> tuple[Any, np.ndarray]:
        vectorizer = fit_vectorizer(FrequencyVectorizer(max_ngrams=n_most), self._reader_, samples)
        count: Any = vectorizer.counter_
        frequencies = sum(vectorize(count, view) for view in self._strands_.views(samples))
        return count.as_shares(frequencies), vectorizer.get_feature_names_out()

    def _as_estimator(self, model: Model) -> DiscreteHMM:
        return discrete_hmm_of(model, self._reader_, self._unigram_counts_)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how typical each sample is; the lowest scores mark anomalies.

        It is the log-likelihood per symbol under the mixture of ``models_``, less fines for a
        rare length, and for being far simpler than they expect, as one repeated symbol is.
        """
        sequences = self._read(X)
        return typicality(self._mixture_log_likelihoods(sequences), sequences, self._length_counts_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mixture's log-likelihood gain over the training unigram model, per symbol."""
        sequences = with_weights(self._read(X), sample_weight)
        final_state = self.models_[0].endprob_ is not None
        baseline = self._unigram_counts_, self._reader_.symbol_channels, final_state
        return gain_over_unigrams(self._mixture_log_likelihoods(sequences), sequences, *baseline)

    def describe(self, X: Any, n_top: int = 5, *, labels: Any = None) -> list[ClusterSummary]:
        """Return what sets each cluster apart in ``X``: n-grams, typical members and an example.

        If you have ``predict(X)`` already, pass it as ``labels``.
        """
        sequences = self._read(X)[:]
        frequencies, names = self._features(sequences, 2000)

        def contrast(inside: np.ndarray, rows: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
            members = unit_roots(frequencies[rows])
            # The summed Bhattacharyya similarity to all members, copies included.
            centrality = members @ np.asarray(members.sum(axis=0)).ravel()
            ngrams = distinctive_ngrams(frequencies, sequences.n_known, inside, names, n_top)
            example = self._spelt(sequences[rows[[centrality.argmax()]]]) if len(rows) else ""
            return {"ngrams": ngrams, "example": example}, centrality

        return self._summaries(sequences, n_top, labels, contrast)

    def _spelt(self, sample: Sequences) -> str:
        """The start of a sample's first string that is not empty."""
        names, first = [*self._reader_.symbol_names, "?"], sample.string_lengths.argmax()
        codes = sample.symbols[sample.string_starts[first] : sample.string_starts[first + 1]]
        if not self._reader_.glue:
            return "".join(names[code] for code in codes[:60]) + "..." * (len(codes) > 60)
        runs = [(names[code], len(list(run))) for code, run in itertools.groupby(codes[:10_000])]
        words = [name + f" (x{count})" * (count > 1) for name, count in runs[:EXAMPLE_RUNS]]
        return " > ".join(words + ["..."] * (len(runs) > EXAMPLE_RUNS))
