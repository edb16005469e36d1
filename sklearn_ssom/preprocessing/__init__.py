"""From prices, genomes and logs to symbol sequences, and from sequences to vectors."""

from ..saving import publish as _publish
from ._frequencies import FrequencyVectorizer
from ._log import sequences_from_log
from ._symbolizers import QuantileSymbolizer, TrendSymbolizer
from ._windows import WindowSetTransformer, cut_series

__all__ = [
    "FrequencyVectorizer",
    "QuantileSymbolizer",
    "TrendSymbolizer",
    "WindowSetTransformer",
    "cut_series",
    "sequences_from_log",
]

_publish(__name__)
