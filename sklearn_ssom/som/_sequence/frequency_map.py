"""The spherical map whose nodes hold n-gram frequencies beside their HMMs."""

from typing import Any

import numpy as np

from ..._input.sequences import Sequences
from ...preprocessing._frequencies import FrequencyVectorizer, add_columns, fit_vectorizer
from .._map import CostFunction, NodeFeatures
from .batch import Counter
from .costs import FusedCosts, PublishedCosts
from .maps import ATTRIBUTES, PARAMETERS, HMMSphericalSOM


class FrequencyHMMSphericalSOM(HMMSphericalSOM):
    __doc__ = f"""A spherical map of sequences, with an HMM and a frequency vector on each node.

    The n-gram frequencies see what a small HMM cannot, and keep the map smooth.

    Parameters
    ----------
    {PARAMETERS}
    frequency, ngram_length, max_ngrams
        As in :class:`~sklearn_ssom.preprocessing.FrequencyVectorizer`.

    Attributes
    ----------
    {ATTRIBUTES}
    vectorizer_ : FrequencyVectorizer
        Its ``get_feature_names_out`` names the columns of ``prototypes_``.
    prototypes_ : ndarray of shape (n_nodes, n_ngrams)
        Mean square roots of frequencies; for the online map, mean frequencies.
    """

    _distance_kinds = ("frequency", "parameters", "likelihood")

    def __init__(
        self,
        n_nodes: int | str = "auto",
        *,
        n_states: int = 6,
        order: int | str = 0,
        n_epochs: int = 12,
        algorithm: str = "batch",
        final_state: bool = False,
        frequency: str = "pooled",
        ngram_length: int | str = "auto",
        max_ngrams: int = 2000,
        radius: float | str = "auto",
        learning_rate: float = 0.5,
        strands: str = "auto",
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_nodes,
            n_states=n_states,
            order=order,
            n_epochs=n_epochs,
            algorithm=algorithm,
            final_state=final_state,
            radius=radius,
            learning_rate=learning_rate,
            strands=strands,
            alphabet=alphabet,
            missing_values=missing_values,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.frequency = frequency
        self.ngram_length = ngram_length
        self.max_ngrams = max_ngrams

    @property
    def prototypes_(self) -> np.ndarray:
        return self._prototypes_

    def _fit_vectorizer(self, sequences: Sequences) -> FrequencyVectorizer:
        vectorizer = FrequencyVectorizer(
            self.frequency, ngram_length=self.ngram_length, max_ngrams=self.max_ngrams
        )
        self.vectorizer_ = fit_vectorizer(vectorizer, self.encoder_, sequences)
        return self.vectorizer_

    def _read_more_training(self, X: Any) -> Sequences:
        """The batch's n-grams join the vocabulary too, while there is room."""
        sequences = super()._read_more_training(X)
        if not sequences.n_known.any():
            return sequences
        columns = add_columns(self.vectorizer_, self.encoder_, sequences)

        def widen(old: np.ndarray) -> np.ndarray:
            wider = np.zeros((len(old), self.vectorizer_.counter_.n_features), old.dtype)
            wider[:, columns] = old
            return wider

        self._prototypes_ = widen(self._prototypes_)
        if not self._is_online_:
            self._sums_["roots"] = widen(self._sums_["roots"])
        return sequences

    def _counter(self) -> Counter:
        return self.vectorizer_.counter_

    def _node_features(self) -> NodeFeatures:
        features = self.prototypes_ if self._is_online_ else self.prototypes_**2
        shares = self.vectorizer_.counter_.as_shares(features)
        return NodeFeatures(shares, self.vectorizer_.get_feature_names_out(), "frequencies")

    def _cost_function(self) -> CostFunction:
        costs = PublishedCosts if self._is_online_ else FusedCosts
        return costs(self.parameters_, self.prototypes_, self._counter())
