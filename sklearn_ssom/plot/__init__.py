"""The globe, on plotly, and static figures, on matplotlib. Both need the ``plot`` extra."""

from ._globe import plot_globe
from ._hierarchy import HierarchyDisplay, SegmentationDisplay
from ._hmm import HMMDisplay, StatePathDisplay
from ._maps import ComponentPlanesDisplay, MapDisplay
from ._merge_path import MergePathDisplay
from ._network import NetworkDisplay
from ._regimes import RegimeDisplay
from ._series import AlignmentDisplay, EnvelopeDisplay

__all__ = [
    "AlignmentDisplay",
    "ComponentPlanesDisplay",
    "EnvelopeDisplay",
    "HMMDisplay",
    "HierarchyDisplay",
    "MapDisplay",
    "MergePathDisplay",
    "NetworkDisplay",
    "RegimeDisplay",
    "SegmentationDisplay",
    "StatePathDisplay",
    "plot_globe",
]
