"""Classifiers of numeric series, and the alignment of one series to another."""

from ..saving import publish as _publish
from ._fuzzy import FuzzyEnvelopeClassifier
from ._soinn_dp import SOINNDPClassifier
from ._template import Template
from .alignment import Alignment, align

__all__ = ["Alignment", "FuzzyEnvelopeClassifier", "SOINNDPClassifier", "Template", "align"]

_publish(__name__)
