"""N-gram vocabularies and counts. A vocabulary has a row of symbol codes for each n-gram, padded
with -1; shorter n-grams come first, and each one's prefix and last symbol are in it too."""

import functools
from typing import Any

import numpy as np
from scipy import sparse

from .._input.layout import expand_ranges
from .._input.sequences import Sequences
from .._kernels.counting import count_ngrams
from ..hmm.emissions.contexts import distinct_keys

# Symbols that the choice of a vocabulary looks at.
SURVEY_SIZE = 500_000


def commonest_ngrams(sequences: Sequences, order: int, limit: int) -> np.ndarray:
    """The vocabulary of the ``limit`` commonest n-grams of lengths 1 to ``order``."""
    # A fixed draw: the vocabulary is a function of the data alone.
    survey = sequences.excerpt(SURVEY_SIZE, 5000, np.random.default_rng(0))
    base = sequences.n_symbols + 1
    # A missing symbol after each string keeps n-grams from spanning two.
    symbols = np.insert(survey.symbols, survey.string_starts[1:], base - 1).astype(np.int64)

    ngrams, counts = [], []
    prefixes = np.full((1, order), -1)
    prefix_at = np.zeros(len(symbols), dtype=np.int64)  # row of prefixes, or -1
    for length in range(order):
        last = symbols[length:]
        usable = (prefix_at[: len(last)] >= 0) & (last < base - 1)
        keys = (prefix_at[: len(last)] * base + last)[usable]
        found, inverse, n_found = distinct_keys(keys, len(prefixes) * base)
        prefixes = prefixes[found // base]
        prefixes[:, length] = found % base
        prefix_at = np.full(len(last), -1)
        prefix_at[usable] = inverse
        ngrams.append(prefixes)
        counts.append(n_found)
    # No n-gram is commoner than its parts, and the stable sort puts them first in a tie.
    kept = np.sort(np.argsort(-np.concatenate(counts), kind="stable")[:limit])
    return np.vstack(ngrams)[kept]


class PooledCounter:
    """Gives the share of each n-gram of a vocabulary among those that a sample holds."""

    def __init__(self, vocabulary: np.ndarray, n_symbols: int) -> None:
        self.vocabulary, self.n_symbols = vocabulary, n_symbols
        self.n_features, self.order = vocabulary.shape
        self.lengths = (vocabulary >= 0).sum(axis=1)

    @functools.cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The column of each symbol, and of each n-gram when one more symbol follows it."""
        vocabulary, lengths = self.vocabulary, self.lengths
        n_unigrams = int((lengths == 1).sum())
        unigrams = np.full(self.n_symbols + 1, self.n_features, dtype=np.int32)
        unigrams[vocabulary[:n_unigrams, 0]] = np.arange(n_unigrams)
        extensions = np.full((self.n_features + 1, n_unigrams + 1), self.n_features, np.int32)
        columns = unigrams[vocabulary[:, 0]]
        for k in range(1, self.order):
            last, ends_here = np.minimum(unigrams[vocabulary[:, k]], n_unigrams), lengths == k + 1
            extensions[columns[ends_here], last[ends_here]] = np.flatnonzero(ends_here)
            columns = extensions[columns, last]
        return unigrams, extensions

    def __call__(self, sequences: Sequences) -> sparse.csr_matrix:
        data, indices, indptr = count_ngrams(sequences, *self._tables, self.order)
        totals = np.diff(np.concatenate([[0], np.cumsum(data)])[indptr])
        data /= np.repeat(totals, np.diff(indptr))
        return sparse.csr_matrix((data, indices, indptr), (len(sequences), self.n_features))

    def as_shares(self, rows: Any) -> Any:
        """Each n-gram's share among those of its own length, in dense or CSR rows."""
        totals = np.maximum(rows @ np.eye(self.order + 1)[self.lengths], 1e-30)
        if not sparse.issparse(rows):
            return rows / totals[:, self.lengths]
        owners = np.repeat(np.arange(len(totals)), np.diff(rows.indptr))
        shares = rows.data / totals[owners, self.lengths[rows.indices]]
        return sparse.csr_matrix((shares, rows.indices, rows.indptr), rows.shape)


class PositionalCounter:
    """Gives the share of a sample's strings that hold each pair of symbols at each position.

    A position has a slot for each lone symbol, which a string of length 1 takes, and then one for
    each pair.
    """

    def __init__(self, n_positions: int, n_symbols: int) -> None:
        self.n_positions, self.n_symbols = n_positions, n_symbols
        self.n_features = n_positions * n_symbols * (n_symbols + 1)

    def as_shares(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def __call__(self, sequences: Sequences) -> sparse.csr_matrix:
        m = self.n_symbols
        lengths = np.diff(sequences.string_starts)
        n_slots = np.minimum(lengths - (lengths > 1), self.n_positions)
        strings = np.repeat(np.arange(len(lengths)), n_slots)
        steps = expand_ranges(sequences.string_starts[:-1], n_slots)
        is_pair = lengths[strings] > 1
        first, second = (
            sequences.symbols[steps].astype(np.int64),
            sequences.symbols[steps + is_pair],
        )
        slots = np.where(is_pair, m + first * m + second, first)
        columns = (steps - sequences.string_starts[strings]) * m * (m + 1) + slots
        owners = sequences.string_owners
        rows = owners[strings]
        shares = 1 / np.bincount(owners[lengths > 0], minlength=len(sequences))[rows]
        known = (first < m) & (second < m)
        entries = shares[known], (rows[known], columns[known])
        return sparse.csr_matrix(entries, (len(sequences), self.n_features))
