"""The estimator, which joins the regime model to the sphere."""

import functools
import math
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logsumexp
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import atomic, make_generator
from .._copies import independent_rows
from .._input.vectors import read_vectors
from .._input.weights import weighted_mean
from .._parameters import AUTO, Rule, integer, number, one_of
from .._work import even_chunks, join_rows, one_blas_thread, require_memory, run_tasks
from ..grid import MAX_NODES, GeodesicGrid
from ..som._map import BaseMap, CostFunction, place_on_grid
from ..som._vector.maps import SphericalSOM
from .factors import log_density
from .layout import attention, lay_out, masked_costs
from .online import fit_online
from .ranks import bin_edges, from_ranks, to_codes, to_ranks
from .regime import Regime, RegimeFitter
from .search import find_regimes
from .summary import summarise

# Every pair of features is tested in every round.
MAX_FEATURES = 500


class CausalSOM(OneToOneFeatureMixin, BaseMap):
    """A spherical map that finds, for each sample, which features depend on each other.

    It finds dependence, straight or curved, and not its causal direction.

    Parameters
    ----------
    n_nodes : int or "auto", default=162
        Rounded up to a geodesic size: 12, 42, 92, 162, ... "auto" is about ``5 * sqrt(n_samples)``.
    algorithm : {"batch", "online"}, default="batch"
        "batch" finds the regimes with a mixture model of the ranks, and then gives each a territory
        on the sphere. "online" is the rule of Niina (2016), in which the nodes learn the masks; it
        takes no NaN, and marks features even in pure noise.
    max_regimes : int, default=8
        The most regimes that "batch" may find, up to 12.
    alpha : float, default=1e-4
        Level of the test for dependence, over all pairs together: about the largest chance that
        "batch" finds a pair among independent features.
    n_epochs : int, default=20
        Passes of the map over the data.
    random_state : int, RandomState or None, default=None
        Seed for the map. With "batch", the filters do not depend on it.
    n_jobs : int or None, default=None
        Number of parallel workers for the map and for prediction. The result does not depend on it.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    regimes_ : list of RegimeSummary
        Each regime's ``share``, ``features``, and dependent ``pairs`` with their ``shapes``,
        largest first.
    filters_ : ndarray of shape (n_samples, n_features)
        For each training row, 1 for the features that depend on each other and 0 for the rest.
    grid_ : GeodesicGrid
        The nodes' ``coordinates`` and ``edges``.
    prototypes_ : ndarray of shape (n_nodes, n_features)
        A typical row for each node, in the units of the data.
    masks_ : ndarray of shape (n_nodes, n_features)
        Each node's 0/1 mask. A sample's filter is the mask of its winning node.
    node_regimes_ : ndarray of shape (n_nodes,)
        Each node's index into ``regimes_``.
    labels_ : ndarray of shape (n_samples,)
        Winning node of each training row.
    hits_ : ndarray of shape (n_nodes,)
        Number of training rows that each node won.
    n_features_in_ : int
        Number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had names.

    Examples
    --------
    >>> from sklearn_ssom import CausalSOM
    >>> from sklearn_ssom.datasets import make_causal_mixture
    >>> X, masks = make_causal_mixture(model=3, random_state=0)
    >>> sorted(regime.features for regime in CausalSOM().fit(X).regimes_)
    [('x0', 'x1'), ('x1', 'x2')]
    """

    _distance_kinds = ("prototypes",)
    _rules: ClassVar[dict[str, Rule]] = {
        "n_nodes": AUTO | integer(1, MAX_NODES),
        "algorithm": one_of("batch", "online"),
        "max_regimes": integer(1, 12),
        "alpha": number(1e-100, 1),
        "n_epochs": integer(1, 10**6),
    }

    def __init__(
        self,
        n_nodes: int | str = 162,
        *,
        algorithm: str = "batch",
        max_regimes: int = 8,
        alpha: float = 1e-4,
        n_epochs: int = 20,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_nodes = n_nodes
        self.algorithm = algorithm
        self.max_regimes = max_regimes
        self.alpha = alpha
        self.n_epochs = n_epochs
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the regimes in the rows of ``X``, where NaN marks a missing value."""
        self._online_ = self.algorithm == "online"
        rows = self._read(X, reset=True)
        size = (
            math.ceil(5 * math.sqrt(len(rows))) if isinstance(self.n_nodes, str) else self.n_nodes
        )
        require_memory(
            24 * size * rows.shape[1] * self.max_regimes,
            f"A map of {size:,} nodes with {rows.shape[1]:,} features",
            "use fewer nodes",
        )
        self.grid_ = GeodesicGrid(size)
        counted = independent_rows(rows)
        self._edges_ = bin_edges(rows[counted])
        codes = to_codes(rows, self._edges_)
        # The regime model sees the columns in an order of their own, so theirs breaks no tie.
        self._columns_ = np.array(sorted(range(len(codes)), key=lambda j: codes[j].tobytes()))
        fit = self._fit_online if self._online_ else self._fit_batch
        with one_blas_thread:
            regimes, masks = fit(rows, codes, counted)
        self.hits_ = np.bincount(self.labels_, minlength=self.grid_.n_nodes)
        self.filters_ = self.masks_[self.labels_]
        self._record(regimes, masks, codes)
        return self

    def _record(self, regimes: list[Regime], masks: np.ndarray, codes: np.ndarray) -> None:
        """Number the regimes from the largest down, and describe them."""
        shares = np.bincount(self.node_regimes_, self.hits_) / len(self.labels_)
        order, names = np.argsort(-shares, kind="stable"), self.get_feature_names_out().tolist()
        self.node_regimes_: np.ndarray = np.argsort(order)[self.node_regimes_]
        self._keep_densities([regimes[index] for index in order])
        chosen = self.node_regimes_[self.labels_]
        self.regimes_ = [
            summarise(
                regimes[index],
                float(shares[index]),
                masks[index],
                codes[:, chosen == place],
                self._columns_,
                names,
            )
            for place, index in enumerate(order)
        ]

    def _fit_batch(
        self, rows: np.ndarray, codes: np.ndarray, counted: np.ndarray
    ) -> tuple[list[Regime], np.ndarray]:
        evidence = codes[:, counted].take(self._columns_, axis=0)
        regimes = find_regimes(evidence, self.max_regimes, self.alpha, self.verbose)
        self._keep_densities(regimes)
        masks = np.zeros((len(regimes), len(codes)), dtype=int)
        for mask, regime in zip(masks, regimes, strict=True):
            mask[self._columns_[list(regime.mask)]] = 1
        som = SphericalSOM(
            self.grid_.n_nodes,
            n_epochs=self.n_epochs,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        ranks, chosen = to_ranks(codes), self._log_joint(codes).argmax(axis=0)
        self.node_regimes_, self._points_ = lay_out(som, ranks, chosen, masks)
        self.masks_ = masks[self.node_regimes_]
        self.prototypes_ = from_ranks(self._points_, self._edges_)
        parts = (self._costs_within(ranks[b], chosen[b]).argmin(axis=1) for b in self._chunks(rows))
        self.labels_ = join_rows(parts, len(rows))
        return regimes, masks

    def _fit_online(
        self, rows: np.ndarray, codes: np.ndarray, counted: np.ndarray
    ) -> tuple[list[Regime], np.ndarray]:
        self._lows_ = rows.min(axis=0)
        with np.errstate(over="ignore"):
            spans = np.ptp(rows, axis=0)
        if np.isinf(spans).any():
            raise ValueError(f"The range of column {spans.argmax()} of X overflows; rescale it.")
        self._spans_ = np.where(spans > 0, spans, 1)
        scaled, rng = (rows - self._lows_) / self._spans_, make_generator(self.random_state)
        self._points_, self.masks_ = fit_online(
            scaled, self.grid_, self.n_epochs, rng, self.verbose
        )
        self.prototypes_ = self._lows_ + self._spans_ * self._points_
        self.labels_ = self._winners(rows)

        # A regime is the nodes that share a mask. Its density serves only the summary and score.
        masks, groups = np.unique(self.masks_, axis=0, return_inverse=True)
        self.node_regimes_ = groups.ravel()
        fitter = RegimeFitter(codes[:, counted].take(self._columns_, axis=0), self.alpha)
        chosen = self.node_regimes_[self.labels_[counted]]
        regimes = [
            fitter.fit((chosen == index).astype(np.float32), np.outer(mask, mask) == 0)
            for index, mask in enumerate(masks[:, self._columns_])
        ]
        return regimes, masks

    def _keep_densities(self, regimes: list[Regime]) -> None:
        weights = np.array([regime.weight for regime in regimes]) + 1e-9
        self._log_shares_ = np.log(weights / weights.sum())
        self._densities_ = [regime.density for regime in regimes]

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's winning node; ``node_regimes_`` of it is the row's regime."""
        return super().predict(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return each row's filter: 1 for the features that depend on each other, else 0."""
        winners = self.predict(X)
        return self.masks_[winners]

    def embed(self, X: Any) -> np.ndarray:
        """Return a unit vector for each row: near its winning node, in its regime's territory."""
        check_is_fitted(self)
        nearby = self.grid_.neighbourhoods()
        nearby[self.node_regimes_[nearby] != self.node_regimes_[:, None]] = -1
        return self.reduce_costs(X, functools.partial(place_on_grid, self.grid_, nearby))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's log-likelihood gain over a model of independent features.

        A low score marks a row that breaks the relations, not one with an extreme value.
        """
        check_is_fitted(self)
        rows = self._read(X)
        blocks = [rows[block] for block in self._chunks(rows)]
        return join_rows(run_tasks(self._log_gains, blocks, self.n_jobs), len(rows))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean of ``score_samples``. With "batch", ``n_nodes`` does not affect it."""
        return weighted_mean(self.score_samples(X), sample_weight)

    def _read(self, X: Any, reset: bool = False) -> np.ndarray:
        samples = read_vectors(self, X, reset=reset)
        if samples.n_features > MAX_FEATURES:
            raise ValueError(
                f"X has {samples.n_features:,} features, and CausalSOM tests the pairs of at most "
                f"{MAX_FEATURES}; select fewer."
            )
        if self._online_ and samples.has_gaps():
            raise ValueError('X contains NaN, which algorithm="online" cannot use; "batch" can.')
        require_memory(
            (48 if reset else 16) * len(samples) * samples.n_features,
            f"A dense table of {len(samples):,} rows by {samples.n_features:,} features",
            "pass fewer rows",
        )
        return np.asarray(samples.array.toarray() if samples.is_sparse else samples.array, float)

    def _chunks(self, samples: np.ndarray) -> list[slice]:
        return even_chunks(len(samples), 2**20 // max(self.grid_.n_nodes, samples.shape[1]))

    def _log_joint(self, codes: np.ndarray) -> np.ndarray:
        """The log of share times density, as (n_regimes, n_samples)."""
        ordered = codes[self._columns_]
        logs = np.array([log_density(density, ordered) for density in self._densities_])
        return logs + self._log_shares_[:, None]

    def _log_gains(self, rows: np.ndarray) -> np.ndarray:
        return logsumexp(self._log_joint(to_codes(rows, self._edges_)), axis=0)

    def _cost_function(self) -> CostFunction:
        return self._costs

    def _costs(self, rows: np.ndarray) -> np.ndarray:
        if self._online_:
            return masked_costs(self._points_, self.masks_, (rows - self._lows_) / self._spans_)
        codes = to_codes(rows, self._edges_)
        return self._costs_within(to_ranks(codes), self._log_joint(codes).argmax(axis=0))

    def _costs_within(self, ranks: np.ndarray, regimes: np.ndarray) -> np.ndarray:
        """Ranks differ by less than 1, so adding 1 keeps each row inside its regime's territory."""
        costs = masked_costs(self._points_, self.masks_, ranks)
        costs += regimes[:, None] != self.node_regimes_
        return costs

    def _errors(self, samples: np.ndarray) -> np.ndarray:
        return np.sqrt(super()._errors(samples))

    def _node_distances(self, nodes: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
        one, other = (
            np.hstack([attention(self.masks_[n]) * (self._points_[n] - 0.5), self.masks_[n] / 2])
            for n in (nodes, others)
        )
        return np.linalg.norm(one - other, axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.algorithm != "online"
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags
