"""From prices, genomes and logs to symbol sequences, and from sequences to vectors."""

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

for _name in __all__:
    globals()[_name].__module__ = __name__
