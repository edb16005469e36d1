"""
The sequences in each cluster
=============================

Three views of the same clusters: every sequence, the share of each symbol over time, and the moves
from one symbol to the next. The careers here are made up, and so are their survey weights.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_ssom import DiscreteHMM, SequenceClusterer
from sklearn_ssom.plot import (
    DirectlyFollowsDisplay,
    SequenceIndexDisplay,
    StateDistributionDisplay,
)

STATES = ["school", "college", "work", "jobless"]
MOVES = [
    [[0.85, 0.15, 0, 0], [0, 0.97, 0.03, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
    [[0.7, 0, 0.15, 0.15], [0, 1, 0, 0], [0, 0, 0.8, 0.2], [0, 0, 0.2, 0.8]],
]
X = []
for seed, moves in enumerate(MOVES):
    source = DiscreteHMM.from_parameters([1, 0, 0, 0], moves, np.eye(4), STATES)
    X += source.sample(150, 48, random_state=seed)[0]
weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
model = SequenceClusterer(n_clusters=2, random_state=0).fit(X)

# %%
SequenceIndexDisplay.from_estimator(model, X, sample_weight=weights)
StateDistributionDisplay.from_estimator(model, X, sample_weight=weights)
DirectlyFollowsDisplay.from_estimator(model, X, sample_weight=weights)
plt.show()
