"""Find the hidden processes behind sequences, and lay them out on a sphere."""

from .som._supervised import SOMClassifier, SOMRegressor
from .som._vector.clusterer import SOMClusterer
from .som._vector.maps import PlanarSOM, SphericalSOM

__version__ = "0.1.0"

__all__: list[str] = ["PlanarSOM", "SOMClassifier", "SOMClusterer", "SOMRegressor", "SphericalSOM"]

# Saved models name their classes by these paths, so the private modules are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
