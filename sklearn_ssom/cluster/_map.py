"""The map on which a clusterer lays its samples out."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .._formats.values import saved_as
from .._input.encoder import Encoder
from .._input.layout import Samples
from .._input.strands import Strands
from ..hmm._model import Model
from ..som._map import BaseMap, CostFunction, NodeFeatures
from ..som._vector.maps import SphericalSOM
from .description import Description, chunks_of
from .models import Scorers
from .rows import unit


@saved_as("placement")
@dataclass(frozen=True, eq=False)
class Placement:
    """A description, joined by the samples' likelihoods under any models that explain them."""

    description: Description
    models: list[Model]
    strands: Strands

    def __call__(self, samples: Samples) -> np.ndarray:
        return np.hstack([self.description(samples), self.likelihood_view(samples)])

    def likelihood_view(self, samples: Samples) -> np.ndarray:
        if len(self.models) < 2:
            return np.empty((len(samples), 0), np.float32)
        fits = Scorers(self.models, self.strands)(samples)
        costs = np.sqrt(np.minimum(fits.max(axis=1, keepdims=True) - fits, 1e30))
        return unit((costs - costs.mean(axis=1, keepdims=True)).astype(np.float32))


class ClusterMap(BaseMap):
    """A spherical map of sequences or series, by the description on which they were grouped.

    A clusterer's ``fit`` makes it, as its ``som_``. It takes the same input as the clusterer.

    Attributes
    ----------
    grid_ : GeodesicGrid
    labels_ : ndarray of shape (n_samples,)
        The winning node of each training sample.
    hits_ : ndarray of shape (n_nodes,)
        Weight of the training samples that each node won.
    node_features_ : ndarray of shape (n_nodes, n_features)
        The mean, around each node, of n-gram frequencies or of the traits of series.
    feature_names_ : ndarray of shape (n_features,)
    """

    _distance_kinds = ("frequency",)
    reader_: Any
    placement_: Placement
    vectors_: SphericalSOM
    hits_: np.ndarray
    node_features_: np.ndarray
    feature_names_: np.ndarray

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """A map cannot be fitted apart from its clusterer."""
        raise TypeError("A ClusterMap is made by fitting a SequenceClusterer or a SeriesClusterer.")

    @property
    def grid_(self) -> Any:  # type: ignore[override]
        return self.vectors_.grid_

    @property
    def alphabet_(self) -> np.ndarray:
        return self.encoder_.alphabet

    @property
    def encoder_(self) -> Any:
        """How a map of symbols reads its input."""
        if not isinstance(self.reader_, Encoder):
            raise AttributeError("A map of numeric series has no encoder_.")
        return self.reader_

    def _read(self, X: Any) -> Samples:
        return self.reader_.read(X, in_blocks=True)

    def _chunks(self, samples: Samples) -> list[slice]:
        return chunks_of(samples)

    def _cost_function(self) -> CostFunction:
        return functools.partial(_squared_distances, self.placement_, self.vectors_)

    @property
    def winner_task(self) -> Callable[[Samples], np.ndarray]:
        """What finds the winning nodes of a chunk of samples that have been read."""
        return functools.partial(_winners, self.placement_, self.vectors_)

    def cost_task(self, reduce: Callable[[np.ndarray], np.ndarray]) -> CostFunction:
        """What reduces such a chunk's table of squared distances."""
        return self._cost_task(reduce)

    def _winners(self, samples: Samples) -> np.ndarray:
        return self._by_block(self.winner_task, samples)

    def _node_features(self) -> NodeFeatures:
        kind: Any = "frequencies" if isinstance(self.reader_, Encoder) else "traits"
        return NodeFeatures(self.node_features_, self.feature_names_, kind)

    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        prototypes = self.vectors_.prototypes_
        return np.linalg.norm(prototypes[nodes] - prototypes[others], axis=1)

    def transform(self, X: Any) -> np.ndarray:
        """Return the squared distance from each sample's description to each node's."""
        return self._reduce_costs(self._read(X), np.asarray)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return minus the squared distance to the winning node; low is unusual."""
        return -self._errors(self._read(X))


def _squared_distances(place: Placement, vectors: SphericalSOM, samples: Samples) -> np.ndarray:
    return np.asarray(vectors.transform(place(samples)), dtype=float) ** 2


def _winners(place: Placement, vectors: SphericalSOM, samples: Samples) -> np.ndarray:
    return vectors.predict(place(samples))
