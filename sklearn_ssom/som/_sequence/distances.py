"""How much two nodes' HMMs differ in what they produce."""

import numpy as np

from ...hmm._lanes import Scorer
from ...hmm._model import Model
from ...hmm._sampling import draw_samples

N_PROBES, PROBE_LENGTH = 16, 16


def likelihood_distances(models: Model, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The root mean square, per symbol, of the log-likelihood ratio on strings from both models.

    For close models its square estimates their symmetric Kullback-Leibler divergence per symbol,
    with far less noise than the mean ratio has. It ignores how the states are numbered.
    """
    sources, partners = np.concatenate([nodes, others]), np.concatenate([others, nodes])
    lengths = np.full(N_PROBES, PROBE_LENGTH)
    squares = np.empty(len(sources))
    order = np.argsort(sources, kind="stable")
    for pairs in np.split(order, np.flatnonzero(np.diff(sources[order])) + 1):
        source = sources[pairs[0]]
        probes = draw_samples(models[source], lengths, np.random.default_rng(source))
        fits = Scorer(models[[source, *partners[pairs]]])(probes)
        squares[pairs] = ((fits[:, 1:] - fits[:, :1]) ** 2).mean(axis=0)
    return np.sqrt(squares.reshape(2, -1).mean(axis=0) / PROBE_LENGTH)
