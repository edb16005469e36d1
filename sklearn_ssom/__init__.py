"""Find the hidden processes behind sequences, and lay them out on a sphere."""

from ._input.tokens import SequenceSet
from .causal.estimator import CausalSOM
from .causal.summary import RegimeSummary
from .hmm._discrete import DiscreteHMM
from .hmm._hierarchy.estimator import HHMMTopologyEstimator
from .hmm._hierarchy.model import HierarchicalHMM
from .saving import publish as _publish
from .soinn import SOINN
from .som._sequence.clusterer import SequenceClusterer
from .som._sequence.frequency_map import FrequencyHMMSphericalSOM
from .som._sequence.maps import HMMSphericalSOM
from .som._sequence.summary import ClusterSummary
from .som._supervised import SOMClassifier, SOMRegressor
from .som._vector.clusterer import SOMClusterer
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
    "SphericalSOM",
]

_publish(__name__)
