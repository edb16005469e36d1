"""From prices, genomes and logs to symbol sequences, and from sequences to vectors."""

from ._frequencies import FrequencyVectorizer

__all__ = ["FrequencyVectorizer"]

for _name in __all__:
    globals()[_name].__module__ = __name__
