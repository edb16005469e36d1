"""The hierarchical HMM on three-level data, against flat hmmlearn models."""

import functools
import tracemalloc
from collections.abc import Iterator

import numpy as np

from sklearn_ssom import HHMMTopologyEstimator
from sklearn_ssom.datasets import make_motif_sequences

from ._harness import seconds, table
from ._hmmlearn import fit_hmmlearn, hmmlearn_model

N_ITERATIONS = 10
PEER_SYMBOLS = 20_000


def as_codes(X: list[str]) -> list[np.ndarray]:
    return [np.array([int(letter, 12) for letter in text]) for text in X]


def run() -> Iterator[str]:
    X, planted = make_motif_sequences("h3", PEER_SYMBOLS // 1000, random_state=0)
    # A state for each column of the words, or of the phrases, and one for the background.
    sizes, codes = [1 + sum(map(len, level)) for level in planted], as_codes(X)
    peers = [seconds(lambda n=n: fit_hmmlearn(codes, n, N_ITERATIONS), 2) for n in sizes]

    rows = []
    for n_samples, length in (10, 1000), (100, 1000), (1000, 1000), (1, 1_000_000):
        data, _ = make_motif_sequences("h3", n_samples, length=length, random_state=0)
        model = HHMMTopologyEstimator(random_state=0)
        fit = functools.partial(model.fit, data)
        ours = seconds(fit)
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        ratios = [peer * n_samples * length / PEER_SYMBOLS / ours for peer in peers]
        rows.append([f"{n_samples:,} x {length:,}", ours, peak / 1e6, *ratios])
    yield table(
        f"Topology and training, and times as fast as {N_ITERATIONS} iterations of hmmlearn, "
        f"whose time is scaled from {PEER_SYMBOLS:,} symbols",
        ["data", "seconds", "MB allocated", *(f"vs {n} states" for n in sizes)],
        rows,
    )

    hhmm = model.model_
    peer = hmmlearn_model(hhmm.startprob_, hhmm.transmat_, hhmm.emissionprob_)
    rows = []
    for name, data in {
        "1 x 100": [X[0][:100]],
        "20 x 1,000": X,
        "1 x 20,000": ["".join(X)],
    }.items():
        flat = np.concatenate(as_codes(data))[:, None], list(map(len, data))
        jobs = [
            (hhmm.score, peer.score),
            (hhmm.predict, peer.decode),
            (hhmm.transform, peer.predict_proba),
        ]
        ratios = [
            seconds(lambda g=g, flat=flat: g(*flat)) / seconds(lambda f=f, data=data: f(data))
            for f, g in jobs
        ]
        rows.append([name, *ratios])
    yield table(
        f"Times as fast as hmmlearn on the equivalent flat model of {peer.n_components} states",
        ["data", "score", "Viterbi", "posteriors"],
        rows,
    )
