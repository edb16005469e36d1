"""
Ten hidden Markov models
========================

Niina's first experiment: ten random HMMs each write sets of 50 short strings. A good map puts the
sets of one model together, and similar models side by side. The four maps are scored by how often
they name the model behind a new set, and by their topographic error.
"""

import time

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split

from sklearn_ssom import FrequencyHMMSphericalSOM, HMMSphericalSOM, SOMClassifier
from sklearn_ssom.datasets import make_hmm_sequences
from sklearn_ssom.metrics import topographic_error
from sklearn_ssom.plot import MapDisplay

X, y = make_hmm_sequences(
    130, n_sources=10, n_symbols=3, length=(3, 9), set_size=50, random_state=0
)
X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=30, stratify=y, random_state=0)

figure, axes = plt.subplots(2, 2, figsize=(11, 7.5), layout="constrained")
print("map                 accuracy  topographic error  seconds")
for algorithm, row in zip(["batch", "online"], axes, strict=True):
    shared = {"n_states": 4, "final_state": True, "algorithm": algorithm, "random_state": 0}
    maps = {
        "plain": HMMSphericalSOM(162, **shared),
        "frequency": FrequencyHMMSphericalSOM(162, frequency="positional", **shared),
    }
    for (name, som), ax in zip(maps.items(), row, strict=True):
        start = time.perf_counter()
        model = SOMClassifier(som).fit(X_train, y_train)
        print(
            f"{algorithm:7}{name:10}{model.score(X_test, y_test):11.2f}"
            f"{topographic_error(model, X_test):19.2f}{time.perf_counter() - start:9.1f}"
        )
        MapDisplay.from_estimator(model.som_, X_test, y_test, kind="likelihood", ax=ax)
        ax.set_title(f"{algorithm}, {name}")
plt.show()
