"""How often SOINN finds five shapes under 10% noise."""

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

from sklearn_ssom import SOINN

from ._harness import table
from ._shapes import N_SHAPES, noisy_shapes

SEEDS = range(100, 120)
METHODS = {
    "fit": lambda X: SOINN(random_state=0).fit(X),
    "fit, as published": lambda X: SOINN(separation=None, min_nodes=2, random_state=0).fit(X),
    "partial_fit, one pass": lambda X: SOINN().partial_fit(X),
    "HDBSCAN, clusters of 2% or more": lambda X: HDBSCAN(len(X) // 50, 15, copy=True).fit(X),
}


def run():
    rows = []
    for n_samples in (2000, 5000, 20_000):
        for name, method in METHODS.items():
            indices, n_right = [], 0
            for seed in SEEDS:
                X, shapes = noisy_shapes(n_samples, seed)
                labels = method(X).labels_
                indices.append(adjusted_rand_score(shapes[shapes >= 0], labels[shapes >= 0]))
                n_right += labels.max() + 1 == N_SHAPES
            rows.append([n_samples, name, np.mean(indices), n_right])
    yield table(
        f"Five shapes under 10% noise, {len(SEEDS)} draws",
        ["samples", "method", "adjusted Rand index", "draws with five clusters"],
        rows,
    )
