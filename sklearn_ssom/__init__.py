"""Find the hidden processes behind sequences, and lay them out on a sphere."""

from ._input.tokens import SequenceSet
from .causal.estimator import CausalSOM
from .causal.summary import RegimeSummary
from .cluster._sequences import SequenceClusterer
from .cluster._series import SeriesClusterer
from .cluster._vectors import SOMClusterer
from .cluster.summary import ClusterSummary
from .hmm._discrete import DiscreteHMM
from .hmm._gaussian import GaussianHMM
from .motifs.estimator import HHMMTopologyEstimator
from .motifs.model import HierarchicalHMM
from .saving import publish as _publish
from .soinn import SOINN
from .som._sequence.frequency_map import FrequencyHMMSphericalSOM
from .som._sequence.gaussian_map import GaussianHMMSphericalSOM
from .som._sequence.maps import HMMSphericalSOM
from .som._supervised import SOMClassifier, SOMRegressor
from .som._vector.maps import PlanarSOM, SphericalSOM
from .timeseries import FuzzyEnvelopeClassifier, SOINNDPClassifier

__version__ = "0.1.0"

__all__ = [
    "SOINN",
    "CausalSOM",
    "ClusterSummary",
    "DiscreteHMM",
    "FrequencyHMMSphericalSOM",
    "FuzzyEnvelopeClassifier",
    "GaussianHMM",
    "GaussianHMMSphericalSOM",
    "HHMMTopologyEstimator",
    "HMMSphericalSOM",
    "HierarchicalHMM",
    "PlanarSOM",
    "RegimeSummary",
    "SOINNDPClassifier",
    "SOMClassifier",
    "SOMClusterer",
    "SOMRegressor",
    "SequenceClusterer",
    "SequenceSet",
    "SeriesClusterer",
    "SphericalSOM",
]

_publish(__name__)
