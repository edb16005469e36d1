"""A template: a chain of states, each with a global and a local density."""

from dataclasses import dataclass, replace

import numpy as np

from .._input.series import PackedSeries
from .._kernels import networks
from .._work import even_chunks
from ..soinn import connected_nodes
from .alignment import warp

MAX_DRAWS = 300
DRAWS_PER_FRAME = 20
MAX_CLUSTERS = 3
STATES_PER_CALL = 256
N_STAGES = 8
MIN_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Template:
    """One of the chains of states that describe a class in a :class:`SOINNDPClassifier`.

    Attributes
    ----------
    class_index : int
        Its class, as an index into ``classes_``.
    medoid : int
        The index of the training series that its members were aligned to.
    n_series : int
        The number of training series behind it.
    mean, spread : ndarray of shape (n_states, n_channels)
        The mean and standard deviation of the values aligned to each state, in the input's units.
    means, factors, constants : ndarray
        Each state's Gaussian over whitened features: its mean, the packed lower triangle of its
        inverse Cholesky factor, and half its log-determinant.
    clusters, cluster_bounds : ndarray
        The SOINN clusters of state ``j`` are ``clusters[cluster_bounds[j]:cluster_bounds[j + 1]]``.
        A row is a centre, half the precision, and the cost at the centre. Empty if ``alpha=0``.
    step_costs : ndarray of shape (n_states, 3) or None
        With ``steps="asymmetric"``, minus the log of the chance that a state is entered with two
        frames, with one, or by skipping the state before.
    """

    class_index: int
    medoid: int
    n_series: int
    mean: np.ndarray
    spread: np.ndarray
    means: np.ndarray
    factors: np.ndarray
    constants: np.ndarray
    clusters: np.ndarray
    cluster_bounds: np.ndarray
    step_costs: np.ndarray | None = None


@dataclass(frozen=True)
class Matcher:
    """The rules by which series are matched to templates."""

    band: float | None
    penalty: float
    alpha: float
    max_cost: float

    def match(
        self, series: PackedSeries, template: Template, trace: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        if template.step_costs is None:
            return self._warp(series, template, trace)
        stretched, rows = _within_reach(series, len(template.means))
        costs, path = self._warp(stretched, template, trace)
        return costs, np.column_stack([rows[path[:, 0]], path[:, 1]])

    def with_step_costs(self, members: PackedSeries, template: Template) -> Template:
        """The template for asymmetric steps, with their chances counted on its members' paths."""
        n_states = len(template.means)
        even = replace(template, step_costs=np.zeros((n_states, 3), np.float32))
        counts = np.ones((n_states, 3))
        for index in range(len(members)):
            path = self.match(members[index : index + 1], even, trace=True)[1]
            states, stays = np.unique(path[:, 1], return_counts=True)
            counts[states[1:], np.where(stays[1:] > 1, 0, np.diff(states))] += 1
        costs = -np.log(counts / counts.sum(axis=1, keepdims=True))
        return replace(template, step_costs=costs.astype(np.float32))

    def _warp(
        self, series: PackedSeries, template: Template, trace: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        return warp(
            series,
            template.means,
            self.band,
            trace,
            N_STAGES,
            penalty=self.penalty,
            factors=template.factors,
            constants=template.constants,
            cluster_bounds=template.cluster_bounds,
            clusters=template.clusters,
            alpha=self.alpha,
            max_cost=self.max_cost,
            step_costs=template.step_costs,
        )


def _within_reach(series: PackedSeries, n_states: int) -> tuple[PackedSeries, np.ndarray]:
    """Repeat or drop frames until slopes from 1/2 to 2 span the states; also give the rows used."""
    lengths = series.lengths.clip(n_states // 2 + 1, 2 * n_states - 1)
    ends = zip(series.starts, series.starts + series.lengths - 1, lengths, strict=True)
    rows = np.concatenate([np.linspace(*own) for own in ends]).round().astype(np.int64)
    return PackedSeries(series.frames[rows], lengths), rows


def factorise(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The packed inverse Cholesky factors, and half the log-determinants."""
    n_features = covariances.shape[-1]
    roots = np.linalg.cholesky(covariances + MIN_VARIANCE * np.eye(n_features))
    factors = np.linalg.inv(roots)[:, *np.tril_indices(n_features)]
    constants = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    return np.ascontiguousarray(factors, np.float32), constants.astype(np.float32)


@dataclass(frozen=True)
class StateNetworks:
    """The nodes of one SOINN for each state, sorted by state."""

    nodes: np.ndarray
    states: np.ndarray
    clusters: np.ndarray  # numbered across all states

    @classmethod
    def grow(
        cls,
        frames: np.ndarray,
        rows: np.ndarray,
        starts: np.ndarray,
        stops: np.ndarray,
        rng: np.random.Generator,
    ) -> "StateNetworks":
        """Feed each state's network random draws from ``frames[rows[start:stop]]``."""
        parts, n_clusters = [], 0
        for chunk in even_chunks(len(starts), STATES_PER_CALL):
            sizes = stops[chunk] - starts[chunk]
            n_draws = np.minimum(MAX_DRAWS, DRAWS_PER_FRAME * sizes)
            picks = (rng.random(n_draws.sum()) * np.repeat(sizes, n_draws)).astype(np.int64)
            order = rows[np.repeat(starts[chunk], n_draws) + picks]
            # No edge can reach this age, so none is dropped for it.
            nodes, states, edges = networks.grow_each(frames, order, n_draws, MAX_DRAWS)
            clusters = n_clusters + connected_nodes(len(nodes), edges)
            parts.append((nodes.copy(), chunk.start + states, clusters))
            n_clusters = clusters.max() + 1
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of each state's nodes."""
        bounds = np.append(0, np.cumsum(np.bincount(self.states)))
        everything = np.arange(len(self.nodes))
        return networks.pool_moments(self.nodes, everything, bounds[:-1], bounds[1:])

    def mixtures(self, min_width: float | None) -> tuple[np.ndarray, np.ndarray]:
        """The ``clusters`` and ``cluster_bounds`` of a template.

        A cluster's width is its nodes' mean distance from its centre. With ``min_width``, that is
        shared among the features, and widened.
        """
        n_features = self.nodes.shape[1]
        _, firsts, sizes = np.unique(self.clusters, return_index=True, return_counts=True)
        states = self.states[firsts]
        sums = [np.bincount(self.clusters, feature) for feature in self.nodes.T]
        centres = np.column_stack(sums) / sizes[:, None]
        distances = np.linalg.norm(self.nodes - centres[self.clusters], axis=1)
        variances = (np.bincount(self.clusters, distances) / sizes) ** 2
        if min_width is not None:
            variances = variances / n_features + min_width**2
        variances += MIN_VARIANCE

        order = np.lexsort((-sizes, states))
        ranks = np.arange(len(order)) - np.searchsorted(states[order], states[order])
        kept = order[ranks < MAX_CLUSTERS]
        states, sizes, variances = states[kept], sizes[kept], variances[kept]
        weights = sizes / np.bincount(states, sizes)[states]
        constants = n_features / 2 * np.log(variances) - np.log(weights)
        clusters = np.column_stack([centres[kept], 0.5 / variances, constants])
        bounds = np.append(0, np.cumsum(np.bincount(states)))
        return np.ascontiguousarray(clusters, np.float32), bounds
