"""What each node of a sequence map charges a sample."""

import numpy as np
from scipy import sparse

from ..._input.sequences import Sequences
from ..._kernels import simd
from ...hmm._lanes import Lanes
from ...hmm._scoring import per_symbol
from .batch import FREQUENCY_WEIGHT, Counter, pad_columns, root_frequencies


class LikelihoodCosts:
    """Negative log-likelihood per observed symbol."""

    def __init__(self, tables: np.ndarray) -> None:
        self.lanes = Lanes(tables)

    def __call__(self, sequences: Sequences) -> np.ndarray:
        costs = per_symbol(self.fits(sequences), sequences)
        return np.negative(costs, out=costs)

    def fits(self, sequences: Sequences) -> np.ndarray:
        return self.lanes.log_likelihoods(sequences)


class FusedCosts(LikelihoodCosts):
    """The batch map's cost, which adds a multiple of the squared distance of root frequencies."""

    def __init__(self, tables: np.ndarray, prototypes: np.ndarray, count: Counter) -> None:
        super().__init__(tables)
        self.count = count
        self.doubled = pad_columns(-2 * prototypes.T)
        self.norms = pad_columns((prototypes**2).sum(axis=1)[None])

    def squared_distances(self, vectors: sparse.csr_matrix) -> np.ndarray:
        squared = sparse.csr_matrix(
            (vectors.data**2, vectors.indices, vectors.indptr), vectors.shape
        )
        squares = np.asarray(squared.sum(axis=1)) + self.norms
        simd.add_sparse_product(vectors, self.doubled, squares)
        return np.maximum(squares, 0, out=squares)[:, : self.lanes.n_models]

    def fits(self, sequences: Sequences) -> np.ndarray:
        penalties = self.squared_distances(root_frequencies(sequences, self.count))
        penalties *= FREQUENCY_WEIGHT * sequences.n_known[:, None].astype(np.float32)
        fits = super().fits(sequences)
        fits -= penalties
        return fits


class PublishedCosts(FusedCosts):
    """The online map's cost, from Niina's winner rule on raw frequencies."""

    def fits(self, sequences: Sequences) -> np.ndarray:
        distances = np.sqrt(self.squared_distances(self.count(sequences).astype(np.float32)))
        return self.lanes.log_likelihoods(sequences) + log_closeness(distances)


def log_closeness(distances: np.ndarray) -> np.ndarray:
    """The logarithm of 1 - E / Emax along the last axis, kept finite at the farthest node."""
    shares = distances / np.maximum(distances.max(axis=-1, keepdims=True), 1e-30)
    return np.log(np.maximum(1 - shares, 1e-30))
