"""Find the hidden processes behind sequences, and lay them out on a sphere."""

from .soinn import SOINN
from .timeseries import FuzzyEnvelopeClassifier, SOINNDPClassifier

__version__ = "0.1.0"

__all__: list[str] = ["SOINN", "FuzzyEnvelopeClassifier", "SOINNDPClassifier"]

# Saved models name their classes by these paths, so the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
