"""Accuracy of the time-series classifiers and their peers on UCR and UEA problems.

It takes about ten minutes. Name a folder in ``SKLEARN_SSOM_BENCHMARK_CACHE`` to keep the peers'
answers between runs.
"""

import os
from collections import defaultdict
from functools import partial

import numpy as np
from joblib import Memory

from sklearn_ssom import FuzzyEnvelopeClassifier, SOINNDPClassifier

from . import _series_peers as peers
from ._harness import table
from ._series_problems import problems, with_spikes

PEERS = {
    "centroid": peers.nearest_centroid,
    "1-NN Euclidean": peers.nearest_euclidean,
    "1-NN DTW": peers.nearest_dtw,
    "Gaussian HMM": peers.gaussian_hmm,
    "MiniRocket": peers.minirocket,
}
PUBLISHED_SOINN_DP = {
    "segment_length": "auto", "max_templates": 1, "max_candidates": None, "n_refinements": 0,
    "context": (), "band": None, "step_penalty": 0, "shrinkage": None, "max_cost": None,
    "despike": False, "correction": 0, "global_density": "nodes", "max_states": None,
}  # fmt: skip
STOCHASTIC_DP = PUBLISHED_SOINN_DP | {"alpha": 0, "global_density": "frames"}
OURS = {
    "SOINN-DP": SOINNDPClassifier(),
    "fuzzy": FuzzyEnvelopeClassifier(),
    "SOINN-DP, alpha=0": SOINNDPClassifier(alpha=0),
    "SOINN-DP, max_states=None": SOINNDPClassifier(max_states=None),
    "SOINN-DP, pattern_weight=0": SOINNDPClassifier(pattern_weight=0),
    "SOINN-DP, correction=0": SOINNDPClassifier(correction=0),
    "SOINN-DP, despike=False": SOINNDPClassifier(despike=False),
    "SOINN-DP as published": SOINNDPClassifier(**PUBLISHED_SOINN_DP),
    "stochastic DP": SOINNDPClassifier(**STOCHASTIC_DP),
    "asymmetric stochastic DP": SOINNDPClassifier(**STOCHASTIC_DP, steps="asymmetric"),
    "fuzzy as published": FuzzyEnvelopeClassifier(
        membership="plateau", max_envelopes=1, widening=0
    ),
}
WITH_SPIKES = ("SOINN-DP", "fuzzy", "SOINN-DP, despike=False", "1-NN Euclidean", "MiniRocket")
BY_PROBLEM = ("SOINN-DP", "fuzzy", *PEERS)


def run():
    cache = Memory(os.environ.get("SKLEARN_SSOM_BENCHMARK_CACHE"), verbose=0).cache
    names, clean, spiked = [], defaultdict(list), defaultdict(list)
    for problem in problems():
        names.append(problem.name)
        training = problem.train, problem.train_labels
        for method in (*OURS, *PEERS):
            if method in OURS:
                predict = OURS[method].set_params(random_state=0).fit(*training).predict
            else:
                predict = partial(cache(PEERS[method]), *training)
            clean[method].append(100 * np.mean(predict(problem.test) == problem.test_labels))
            if method in WITH_SPIKES:
                found = predict(with_spikes(problem))
                spiked[method].append(100 * np.mean(found == problem.test_labels))

    yield table(
        f"Mean accuracy in % over {len(names)} problems",
        ["method", "accuracy", "with spikes", "problems where it beats SOINN-DP", "ties"],
        [
            [
                method,
                f"{np.mean(scores):.1f}",
                f"{np.mean(spiked[method]):.1f}" if method in spiked else "not run",
                np.greater(scores, clean["SOINN-DP"]).sum(),
                np.equal(scores, clean["SOINN-DP"]).sum(),
            ]
            for method, scores in clean.items()
        ],
    )
    yield table(
        "Accuracy in % on each problem",
        ["problem", *BY_PROBLEM],
        zip(names, *(clean[method] for method in BY_PROBLEM), strict=True),
    )
