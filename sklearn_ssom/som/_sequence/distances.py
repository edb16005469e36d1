"""How much two nodes' HMMs differ in what they produce."""

import numpy as np

from ..._input.sequences import Sequences
from ...hmm._lanes import Lanes
from ...hmm._sampling import draw

N_PROBES, PROBE_LENGTH = 16, 16


def likelihood_distances(tables: np.ndarray, nodes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The root mean square, per symbol, of the log-likelihood ratio on strings from both models.

    For close models its square estimates their symmetric Kullback-Leibler divergence per symbol,
    with far less noise than the mean ratio has. It ignores how the states are numbered.
    """
    sources, partners = np.concatenate([nodes, others]), np.concatenate([others, nodes])
    n_symbols = tables.shape[1] - tables.shape[2] - 3
    lengths = np.full(N_PROBES, PROBE_LENGTH)
    squares = np.empty(len(sources))
    order = np.argsort(sources, kind="stable")
    for pairs in np.split(order, np.flatnonzero(np.diff(sources[order])) + 1):
        source = sources[pairs[0]]
        codes = draw(tables[source], lengths.tolist(), np.random.default_rng(source))[0]
        probes = Sequences.of_strings(np.concatenate(codes), lengths, n_symbols)
        fits = Lanes(tables[[source, *partners[pairs]]]).log_likelihoods(probes)
        squares[pairs] = ((fits[:, 1:] - fits[:, :1]) ** 2).mean(axis=0)
    return np.sqrt(squares.reshape(2, -1).mean(axis=0) / PROBE_LENGTH)
