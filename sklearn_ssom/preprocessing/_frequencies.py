"""Sequences as vectors of n-gram frequencies."""

import itertools
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, atomic
from .._input.encoder import Encoder
from .._input.reader import SEQUENCE_RULES, SequenceReader
from .._input.sequences import Sequences
from .._parameters import AUTO, integer, one_of
from .._work import weighted_chunks
from ._ngrams import PooledCounter, PositionalCounter, commonest_ngrams

MAX_POSITIONAL_SLOTS = 1_000_000

FREQUENCY_RULES = {
    "frequency": one_of("pooled", "positional"),
    "ngram_length": integer(1, 12) | AUTO,
    "max_ngrams": integer(1, 10_000),
}


class FrequencyVectorizer(SequenceReader, TransformerMixin, Estimator):
    """Turn each sample into a sparse vector of n-gram frequencies.

    Parameters
    ----------
    frequency : {"pooled", "positional"}, default="pooled"
        "pooled" counts n-grams wherever they stand, and a sample's vector sums to one.
        "positional" is Niina's (2016) vector: for each position, a slot for each lone symbol and
        each pair, averaged over the sample's strings. It suits short, aligned strings; positions
        past the longest training string are ignored.
    ngram_length : int or "auto", default="auto"
        Longest pooled n-gram. "auto" is 3 for up to six symbols, and 2 for more.
    max_ngrams : int, default=2000
        Keep only this many of the commonest pooled n-grams.
    alphabet, missing_values
        As in :class:`~sklearn_ssom.DiscreteHMM`. N-grams with a missing symbol are skipped.

    Attributes
    ----------
    alphabet_ : ndarray of shape (n_symbols,)
    """

    _rules: ClassVar = SEQUENCE_RULES | FREQUENCY_RULES
    _vocabulary_: np.ndarray | None
    _positional_shape_: tuple[int, int]

    def __init__(
        self,
        frequency: str = "pooled",
        *,
        ngram_length: int | str = "auto",
        max_ngrams: int = 2000,
        alphabet: Any = "auto",
        missing_values: Any = None,
    ) -> None:
        self.frequency = frequency
        self.ngram_length = ngram_length
        self.max_ngrams = max_ngrams
        self.alphabet = alphabet
        self.missing_values = missing_values

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the alphabet and the columns."""
        sequences = self._read_training(X)
        self.counter_ = _choose_columns(self, sequences)
        return self

    @property
    def counter_(self) -> PooledCounter | PositionalCounter:
        """What counts the columns in sequences that are already coded."""
        if self._vocabulary_ is None:
            return PositionalCounter(*self._positional_shape_)
        return PooledCounter(self._vocabulary_, len(self.alphabet_))

    @counter_.setter
    def counter_(self, counter: PooledCounter | PositionalCounter) -> None:
        if isinstance(counter, PooledCounter):
            self._vocabulary_ = counter.vocabulary
        else:
            self._vocabulary_ = None
            self._positional_shape_ = counter.n_positions, counter.n_symbols

    def transform(self, X: Any) -> sparse.csr_matrix:
        """Return the frequency vectors."""
        check_is_fitted(self)
        return vectorize(self.counter_, self._read(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the n-gram of each column; positional ones end in ``@`` and their position."""
        check_is_fitted(self)
        symbols = self.encoder_.symbol_names
        glue = self.encoder_.glue
        if self._vocabulary_ is not None:
            names = [glue.join(symbols[c] for c in row if c >= 0) for row in self._vocabulary_]
        else:
            n_positions, n_symbols = self._positional_shape_
            singles = symbols[:n_symbols]
            slots = [*singles, *map(glue.join, itertools.product(singles, repeat=2))]
            names = [f"{slot}@{position}" for position in range(n_positions) for slot in slots]
        return np.array(names, dtype=object)


def _choose_columns(
    vectorizer: FrequencyVectorizer, sequences: Sequences
) -> PooledCounter | PositionalCounter:
    n_symbols, length = sequences.n_symbols, vectorizer.ngram_length
    if vectorizer.frequency == "pooled":
        order = (3 if n_symbols <= 6 else 2) if length == "auto" else int(length)
        return PooledCounter(commonest_ngrams(sequences, order, vectorizer.max_ngrams), n_symbols)
    counter = PositionalCounter(max(1, int(np.diff(sequences.string_starts).max()) - 1), n_symbols)
    if counter.n_features > MAX_POSITIONAL_SLOTS:
        raise ValueError(
            f'frequency="positional" needs {counter.n_features:,} columns for these strings and '
            f'symbols, and the limit is {MAX_POSITIONAL_SLOTS:,}; use frequency="pooled".'
        )
    return counter


def fit_vectorizer(
    vectorizer: FrequencyVectorizer, encoder: Encoder, sequences: Sequences
) -> FrequencyVectorizer:
    """Fit on sequences that another estimator has read."""
    vectorizer.encoder_, vectorizer.counter_ = encoder, _choose_columns(vectorizer, sequences)
    return vectorizer


def add_columns(
    vectorizer: FrequencyVectorizer, encoder: Encoder, sequences: Sequences
) -> np.ndarray:
    """Take in a later batch's n-grams while there is room; return the old columns' places."""
    vectorizer.encoder_ = encoder
    counter = vectorizer.counter_
    if not isinstance(counter, PooledCounter) or counter.n_features >= vectorizer.max_ngrams:
        return np.arange(counter.n_features)
    old = counter.vocabulary
    known = set(map(tuple, old.tolist()))
    found = commonest_ngrams(sequences, old.shape[1], vectorizer.max_ngrams)
    is_new = np.array([tuple(row) not in known for row in found.tolist()], dtype=bool)
    joined = np.vstack([old, found[is_new]])[: vectorizer.max_ngrams]
    order = np.argsort((joined >= 0).sum(axis=1), kind="stable")
    vectorizer.counter_ = PooledCounter(joined[order], sequences.n_symbols)
    return np.argsort(order)[: len(old)]


def vectorize(count: PooledCounter | PositionalCounter, sequences: Sequences) -> sparse.csr_matrix:
    blocks = [count(sequences[rows]) for rows in weighted_chunks(sequences.lengths + 1, 2**22)]
    vectors = sparse.vstack(blocks, format="csr")
    vectors.sort_indices()
    return vectors
