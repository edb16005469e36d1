"""
The edge effect: plane, torus and sphere
========================================

A node on the border of a flat map is pulled from one side only, so it sits too far inward and wins
more than its share of the samples. A torus and a sphere have no border. Here the three learn random
directions in five dimensions, where no sample is special and every node deserves an equal share.
"""

import numpy as np
from sklearn.preprocessing import normalize

from sklearn_ssom import PlanarSOM, SphericalSOM
from sklearn_ssom.metrics import quantization_error, topographic_error

X = normalize(np.random.default_rng(0).normal(size=(50_000, 5)))
maps = {
    "plane": PlanarSOM(shape=(18, 14)),
    "torus": PlanarSOM(shape=(18, 14), toroidal=True),
    "sphere": SphericalSOM(n_nodes=252),
}

print("map     unevenness of hits  border / inner hits  quantization  topographic")
for name, som in maps.items():
    hits = som.set_params(radius=1.5, n_epochs=30, random_state=0).fit(X).hits_
    border = np.bincount(som.grid_.edges.ravel()) < 5
    excess = f"{hits[border].mean() / hits[~border].mean():.2f}" if border.any() else "no border"
    print(
        f"{name:8}{hits.std() / hits.mean():18.2f}{excess:>21}"
        f"{quantization_error(som, X):14.3f}{topographic_error(som, X):13.3f}"
    )
