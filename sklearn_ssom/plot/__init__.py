"""The globe, on plotly, and static figures, on matplotlib. Both need the ``plot`` extra."""

from ._globe import plot_globe

__all__ = ["plot_globe"]
