"""The spherical map of numeric series, whose nodes hold Gaussian HMMs and frequencies of words."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from ..._input.recordings import Recordings
from ..._input.series_reader import SERIES_RULES, SeriesReader
from ..._input.weights import with_weights
from ..._work import weighted_chunks
from ...hmm._attributes import GaussianAttributes
from ...hmm._scoring import mean_per_frame, series_typicality
from ...hmm.emissions.family import Family
from ...hmm.emissions.gaussian import COVARIANCE_TYPE, Gaussian
from ...hmm.emissions.units import Units
from ...preprocessing._traits import trait_names
from ...preprocessing._words import Words
from .._map import CostFunction, NodeFeatures
from .base import HMM_MAP_RULES, BaseHMMMap
from .batch import Counter
from .costs import FusedCosts

SERIES_PARAMETERS = """ignore_level : bool, default=False
        Take each channel's mean out of each series, so that offsets do not count.
    channel_axis : {None, 1, 2}, default=None
        As in :class:`SOINNDPClassifier`: None is time first, then channels."""


class GaussianHMMSphericalSOM(GaussianAttributes, BaseHMMMap):
    __doc__ = f"""A spherical map of numeric series, with a Gaussian HMM on each node.

    Each node also holds the frequencies of typical short windows, which see what a small HMM
    cannot. One item of ``X`` is one series, of any length and channels; NaN marks a gap.

    Parameters
    ----------
    n_nodes, n_epochs, final_state, radius
        As in :class:`HMMSphericalSOM`.
    n_states : int, default=4
    covariance_type, order
        As in :class:`GaussianHMM`.
    {SERIES_PARAMETERS}
    n_jobs, random_state, verbose
        As in :class:`HMMSphericalSOM`.

    Attributes
    ----------
    grid_ : GeodesicGrid
    startprob_, transmat_, endprob_, means_, covars_, coefs_, intercepts_ : ndarray
        As in :class:`GaussianHMM`, with a first axis for the nodes.
    labels_, hits_, n_samples_seen_
        As in :class:`HMMSphericalSOM`.
    """

    _distance_kinds = ("frequency", "parameters", "likelihood")
    _rules: ClassVar = HMM_MAP_RULES | SERIES_RULES | {"covariance_type": COVARIANCE_TYPE}

    def __init__(
        self,
        n_nodes: int | str = "auto",
        *,
        n_states: int = 4,
        covariance_type: str = "full",
        order: int | str = 0,
        n_epochs: int = 12,
        final_state: bool = False,
        radius: float | str = "auto",
        ignore_level: bool = False,
        channel_axis: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_nodes = n_nodes
        self.n_states = n_states
        self.covariance_type = covariance_type
        self.order = order
        self.n_epochs = n_epochs
        self.final_state = final_state
        self.radius = radius
        self.ignore_level = ignore_level
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _read_training(self, X: Any) -> Recordings:
        self._reader_, recordings = SeriesReader.learn(
            self, X, self.channel_axis, self.ignore_level
        )
        self.__dict__.update(self._reader_.seen)
        return recordings

    def _read(self, X: Any) -> Recordings:
        return self._reader_.read(X)

    _read_more_training = _read

    def _survey(self, samples: Recordings) -> Counter:
        self._words_ = Words.learn(samples)
        return self._words_

    def _counter(self) -> Counter:
        return self._words_

    def _node_family(self, samples: Recordings, order: int) -> Family:
        units = Units.survey(samples, self.covariance_type == "spherical")
        return Gaussian(units, self.covariance_type, 1.0, order)

    def _chunks(self, samples: Any) -> list[slice]:
        return weighted_chunks(samples.lengths + 64, 2**17)

    def _cost_function(self) -> CostFunction:
        return FusedCosts(self.parameters_, self._prototypes_, self._words_)

    @property
    def feature_names_(self) -> np.ndarray:
        """What figures show of each node: each channel's mean and spread under its HMM."""
        return trait_names(self._reader_.channel_names)[: 2 * self.means_.shape[-1]]

    def _node_places(self) -> np.ndarray:
        """Two regimes each fill half of the sphere, but their words lie far apart."""
        return self._prototypes_

    def _node_features(self) -> NodeFeatures:
        shares = self.parameters_.occupancy()[..., None]
        means = (shares * self.means_).sum(axis=1)
        squares = np.diagonal(self.covars_, axis1=2, axis2=3) + (self.means_ - means[:, None]) ** 2
        values = np.hstack([means, np.sqrt((shares * squares).sum(axis=1))])
        return NodeFeatures(values, self.feature_names_, "traits")

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how typical each series is; the lowest scores mark anomalies.

        It is the log-likelihood per frame under the mixture of the nodes' HMMs, less a fine for a
        series that is far simpler than they expect, such as a stuck sensor's.
        """
        recordings = self._read_fitted(X)
        totals = self._mixture_log_likelihoods(recordings)
        return series_typicality(totals, recordings, self._family_.units)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mixture's log-likelihood per frame."""
        recordings = with_weights(self._read_fitted(X), sample_weight)
        return mean_per_frame(self._mixture_log_likelihoods(recordings), recordings)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
