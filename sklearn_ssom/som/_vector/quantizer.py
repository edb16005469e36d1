"""A fitted map of vectors as a plain value, for the estimators that are built on one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._input.vectors import Vectors
from ..._work import even_chunks
from .codebook import Codebook
from .tally import means_of


class Quantizer(NamedTuple):
    read: Callable[[Any], Vectors]  # checks X against the map's columns
    is_cosine: bool
    prototypes: np.ndarray
    centre: np.ndarray  # of the training rows
    scatter: float  # their mean squared distance from it
    # What each node won of them, as in ``Tally``.
    sums: np.ndarray
    hits: np.ndarray
    errors: np.ndarray

    def codebook(self, points: np.ndarray | None = None) -> Codebook:
        """A search among the prototypes, or among other points in their space."""
        return Codebook(self.prototypes if points is None else points, self.centre, self.scatter)

    def chunks(self, samples: Vectors) -> list[slice]:
        """Blocks of rows whose distances to all nodes are few enough to hold."""
        width = max(len(self.prototypes), samples.n_features // 8)
        return even_chunks(len(samples), 2**20 // width)

    def in_metric(self, distances: np.ndarray) -> np.ndarray:
        """Convert Euclidean distances in place: for unit vectors, 1 - cos is half the square."""
        if self.is_cosine:
            distances *= distances
            distances /= 2
        return distances

    def node_moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Mean, weight and variance per feature of the rows of each node that won any."""
        used = self.hits > 0
        prototypes, hits = self.prototypes[used], self.hits[used]
        means = means_of(self.sums[used], prototypes)
        scatters = self.errors[used] / hits - np.square(means - prototypes).sum(axis=1)
        return means, hits, np.maximum(scatters, 0) / means.shape[1]
