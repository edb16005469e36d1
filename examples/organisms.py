"""
Organisms as sets of 6-mers
===========================

Niina's DNA experiment: each of six organisms is one sample, a set of 1,024 strings of six bases.
With so few samples a map has no groups to find, and shows which organisms are alike. The table
gives each organism's nearest neighbour on each map; the three mammals should choose each other.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_ssom import FrequencyHMMSphericalSOM, HMMSphericalSOM
from sklearn_ssom.datasets import load_genomes
from sklearn_ssom.plot import MapDisplay
from sklearn_ssom.preprocessing import WindowSetTransformer

loci, organisms = load_genomes(window=None)
X = WindowSetTransformer(length=6, max_windows=1024).fit_transform(loci)

figure, axes = plt.subplots(2, 2, figsize=(11, 7.5), layout="constrained")
print(" " * 17 + "".join(f"{name:11}" for name in organisms))
for algorithm, radius, row in zip(["batch", "online"], [1.5, "auto"], axes, strict=True):
    shared = {"n_states": 4, "algorithm": algorithm, "radius": radius, "random_state": 0}
    maps = {
        "plain": HMMSphericalSOM(162, **shared),
        "frequency": FrequencyHMMSphericalSOM(162, frequency="positional", **shared),
    }
    for (name, som), ax in zip(maps.items(), row, strict=True):
        places = som.fit(X).embed(X)
        nearest = organisms[np.argsort(places @ places.T)[:, -2]]
        print(f"{algorithm:7}{name:10}" + "".join(f"{other:11}" for other in nearest))
        MapDisplay.from_estimator(som, X, names=organisms, kind="likelihood", ax=ax)
        ax.set_title(f"{algorithm}, {name}")
plt.show()
