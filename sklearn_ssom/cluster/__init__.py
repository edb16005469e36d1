"""The main job: describe samples, lay them out, link the map's nodes, merge, choose the count."""

from ..saving import publish as _publish
from ._map import ClusterMap

__all__ = ["ClusterMap"]

_publish(__name__)
