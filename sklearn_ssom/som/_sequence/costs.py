"""What each node of a sequence map charges a sample."""

import numpy as np
from scipy import sparse

from ..._input.layout import Samples
from ..._kernels import simd
from ..._sparse import pad_columns
from ...hmm._lanes import Scorer
from ...hmm._model import Model
from ...hmm._scoring import per_step
from .batch import FREQUENCY_WEIGHT, Counter, root_frequencies


class LikelihoodCosts:
    """Negative log-likelihood per observed symbol or frame."""

    def __init__(self, models: Model) -> None:
        self.score, self.n_nodes = Scorer(models), len(models)

    def __call__(self, samples: Samples) -> np.ndarray:
        costs = per_step(self.fits(samples), samples)
        return np.negative(costs, out=costs)

    def fits(self, samples: Samples) -> np.ndarray:
        return self.score(samples)


class FusedCosts(LikelihoodCosts):
    """The batch map's cost, which adds a multiple of the squared distance of root frequencies."""

    def __init__(self, models: Model, prototypes: np.ndarray, count: Counter) -> None:
        super().__init__(models)
        self.count = count
        self.doubled = pad_columns(-2 * prototypes.T)
        self.norms = pad_columns((prototypes**2).sum(axis=1)[None])

    def squared_distances(self, vectors: sparse.csr_matrix) -> np.ndarray:
        squared = sparse.csr_matrix(
            (vectors.data**2, vectors.indices, vectors.indptr), vectors.shape
        )
        squares = np.asarray(squared.sum(axis=1)) + self.norms
        simd.add_sparse_product(vectors, self.doubled, squares)
        return np.maximum(squares, 0, out=squares)[:, : self.n_nodes]

    def fits(self, samples: Samples) -> np.ndarray:
        penalties = self.squared_distances(root_frequencies(samples, self.count))
        penalties *= FREQUENCY_WEIGHT * samples.n_known[:, None].astype(np.float32)
        fits = super().fits(samples)
        fits -= penalties
        return fits


class PublishedCosts(FusedCosts):
    """The online map's cost, from Niina's winner rule on raw frequencies."""

    def fits(self, samples: Samples) -> np.ndarray:
        distances = np.sqrt(self.squared_distances(self.count(samples).astype(np.float32)))
        return self.score(samples) + log_closeness(distances)


def log_closeness(distances: np.ndarray) -> np.ndarray:
    """The logarithm of 1 - E / Emax along the last axis, kept finite at the farthest node."""
    shares = distances / np.maximum(distances.max(axis=-1, keepdims=True), 1e-30)
    return np.log(np.maximum(1 - shares, 1e-30))
