"""The spherical map whose nodes hold n-gram frequencies beside their HMMs."""

from typing import Any

import numpy as np

from ..._input.sequences import Sequences
from ...preprocessing._frequencies import FrequencyVectorizer
from .._map import CostFunction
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
    prototypes_: np.ndarray

    def __init__(
        self,
        n_nodes: int | str = "auto",
        *,
        n_states: int = 6,
        n_epochs: int = 12,
        algorithm: str = "batch",
        final_state: bool = False,
        frequency: str = "pooled",
        ngram_length: int | str = "auto",
        max_ngrams: int = 2000,
        radius: float | str = "auto",
        learning_rate: float = 0.5,
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_nodes,
            n_states=n_states,
            n_epochs=n_epochs,
            algorithm=algorithm,
            final_state=final_state,
            radius=radius,
            learning_rate=learning_rate,
            alphabet=alphabet,
            missing_values=missing_values,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.frequency = frequency
        self.ngram_length = ngram_length
        self.max_ngrams = max_ngrams

    def _fit_vectorizer(self, sequences: Sequences) -> FrequencyVectorizer:
        self.vectorizer_ = FrequencyVectorizer(
            self.frequency, ngram_length=self.ngram_length, max_ngrams=self.max_ngrams
        )._fit_like(self, sequences)
        return self.vectorizer_

    def _add_ngrams(self, sequences: Sequences) -> np.ndarray:
        self.vectorizer_._read_like(self)
        columns, old = self.vectorizer_._add_columns(sequences), self.prototypes_
        self.prototypes_ = np.zeros((len(old), self.vectorizer_._counter().n_features), old.dtype)
        self.prototypes_[:, columns] = old
        return columns

    def _counter(self) -> Counter:
        return self.vectorizer_._counter()

    def _prototypes(self) -> np.ndarray:
        return self.prototypes_

    def _keep(self, tables: np.ndarray, prototypes: np.ndarray) -> None:
        super()._keep(tables, prototypes)
        self.prototypes_ = prototypes.astype(np.float32)

    def _node_features(self) -> np.ndarray:
        """Pooled n-grams are shares of those of the same length."""
        features = self.prototypes_ if self._sums_ is None else self.prototypes_**2
        if (vocabulary := self.vectorizer_._vocabulary_) is None:
            return features
        lengths = (vocabulary >= 0).sum(axis=1)
        totals = features @ np.eye(lengths.max() + 1)[lengths]
        return features / np.maximum(totals[:, lengths], 1e-30)

    def _cost_function(self) -> CostFunction:
        costs = PublishedCosts if self._sums_ is None else FusedCosts
        return costs(self._table(), self.prototypes_, self._counter())

    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        if kind == "frequency":
            return np.linalg.norm(self.prototypes_[nodes] - self.prototypes_[others], axis=1)
        return super()._node_distances(nodes, others, kind)
