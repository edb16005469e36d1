"""The globe, the report (plotly) and static figures (matplotlib). They need the ``plot`` extra."""

from ._follows import DirectlyFollowsDisplay
from ._globe import plot_globe
from ._hierarchy import HierarchyDisplay, SegmentationDisplay
from ._hmm import HMMDisplay, StatePathDisplay
from ._maps import ComponentPlanesDisplay, MapDisplay
from ._merge_path import MergePathDisplay
from ._network import NetworkDisplay
from ._recordings import RecordingDisplay, SeriesClusterDisplay
from ._regimes import RegimeDisplay
from ._report import write_report
from ._sequences import SequenceIndexDisplay, StateDistributionDisplay
from ._series import AlignmentDisplay, EnvelopeDisplay

__all__ = [
    "AlignmentDisplay",
    "ComponentPlanesDisplay",
    "DirectlyFollowsDisplay",
    "EnvelopeDisplay",
    "HMMDisplay",
    "HierarchyDisplay",
    "MapDisplay",
    "MergePathDisplay",
    "NetworkDisplay",
    "RecordingDisplay",
    "RegimeDisplay",
    "SegmentationDisplay",
    "SequenceIndexDisplay",
    "SeriesClusterDisplay",
    "StateDistributionDisplay",
    "StatePathDisplay",
    "plot_globe",
    "write_report",
]
