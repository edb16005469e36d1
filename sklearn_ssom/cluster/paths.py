"""The two ways of grouping, each of which keeps the clusters for every count."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from .._formats.values import saved_as
from ..hmm._model import Model
from .grouping import Grouping
from .likelihood import Mixtures
from .models import Tallies

# A sample shares in the chances of a node that is this much further off than its winner, in
# squared distance, by a factor of 1 / e.
NEARNESS = 0.25


class Level(NamedTuple):
    labels: np.ndarray
    models: list[Model]
    weights: np.ndarray
    stability: np.ndarray


@saved_as("path by links")
@dataclass(frozen=True, eq=False)
class LinkPath:
    """A sample's cluster is its node's."""

    grouping: Grouping
    winners: np.ndarray  # of the training samples
    hits: np.ndarray
    fitted: list[Model]  # of the count that was in use in ``fit``
    tallies: Tallies

    @property
    def criterion(self) -> np.ndarray:
        return self.grouping.criterion

    def level(self, n_clusters: int) -> Level:
        nodes, models = self.grouping.node_labels(n_clusters), self.fitted
        if n_clusters != len(models):
            models = self.tallies.models(nodes, models[0])
        sizes = np.bincount(nodes, self.hits)
        return Level(
            nodes[self.winners], models, sizes / sizes.sum(), self.grouping.doubt(n_clusters)[0]
        )

    def chances_task(self, n_clusters: int) -> Any:
        """What turns a table of squared distances to the nodes into chances of the clusters."""
        chances = self.grouping.doubt(n_clusters)[1]
        return functools.partial(
            chances_by_distance, self.grouping.node_labels(n_clusters), chances
        )


def chances_by_distance(labels: np.ndarray, chances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Blend the chances of each sample's nearest nodes. Its own cluster stays the likeliest."""
    least, own = costs.min(axis=1, keepdims=True), labels[costs.argmin(axis=1)]
    nearness = np.exp(np.maximum((least - costs) / (NEARNESS * least + 1e-30), -50))
    table, rows = nearness @ chances, np.arange(len(costs))
    table[rows, own] = table.max(axis=1) * (1 + 1e-9)
    return table / table.sum(axis=1, keepdims=True)


@saved_as("path by likelihood")
@dataclass(frozen=True, eq=False)
class LikelihoodPath:
    mixtures: Mixtures
    criterion: np.ndarray
    labels: np.ndarray  # (n_samples, n_levels): of the training samples

    def level(self, n_clusters: int) -> Level:
        labels = self.labels[:, n_clusters - 1].astype(np.int64)
        return Level(
            labels, *self.mixtures.level(n_clusters), self.mixtures.stabilities[n_clusters - 1]
        )

    def chances(self, log_joint: np.ndarray) -> np.ndarray:
        return softmax(self.mixtures.sharpness[log_joint.shape[1] - 1] * log_joint, axis=1)
