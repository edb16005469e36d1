"""Classifiers of numeric series, and the alignment of one series to another."""

from ._fuzzy import FuzzyEnvelopeClassifier
from ._soinn_dp import SOINNDPClassifier
from ._template import Template
from .alignment import Alignment, align

__all__ = ["Alignment", "FuzzyEnvelopeClassifier", "SOINNDPClassifier", "Template", "align"]

# Saved models name the class by this path.
Template.__module__ = __name__
