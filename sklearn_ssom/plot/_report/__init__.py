"""One offline page about a fitted clusterer. Python works out its content; ``web/`` shows it."""

from .page import write_report

__all__ = ["write_report"]
