"""The main job: describe samples, lay them out, link the map's nodes, merge, choose the count."""

from ._map import ClusterMap

__all__ = ["ClusterMap"]

ClusterMap.__module__ = __name__
