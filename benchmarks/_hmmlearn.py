"""hmmlearn as a peer, always in its faster "scaling" implementation."""

import logging

import numpy as np

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def hmmlearn_model(
    startprob: np.ndarray, transmat: np.ndarray, emissionprob: np.ndarray, **settings
):
    from hmmlearn.hmm import CategoricalHMM

    peer = CategoricalHMM(len(startprob), implementation="scaling", init_params="", **settings)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = startprob, transmat, emissionprob
    return peer


def fit_hmmlearn(sequences, n_states: int, n_iter: int):
    from hmmlearn.hmm import CategoricalHMM

    peer = CategoricalHMM(
        n_states, n_iter=n_iter, tol=-np.inf, implementation="scaling", random_state=0
    )
    return peer.fit(np.concatenate(sequences)[:, None], [len(row) for row in sequences])


def gaussian_peer(kind: str, *parameters: np.ndarray):
    from hmmlearn.hmm import GaussianHMM

    peer = GaussianHMM(len(parameters[0]), kind, implementation="scaling")
    peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = map(np.copy, parameters)
    return peer


def fit_gaussian_peer(X: list, n_states: int, n_iter: int):
    from hmmlearn.hmm import GaussianHMM

    peer = GaussianHMM(
        n_states, n_iter=n_iter, tol=-np.inf, implementation="scaling", random_state=0
    )
    return peer.fit(np.concatenate(X), [len(x) for x in X])


def gaussian_mixture_labels(X: list, count: int, n_rounds: int = 3) -> np.ndarray:
    """Hard EM over four-state diagonal models, from k-means on each series' means and spreads."""
    from sklearn.cluster import KMeans

    frames = np.concatenate(X)
    X = [(x - frames.mean(axis=0)) / frames.std(axis=0) for x in X]
    moments = [np.r_[x.mean(axis=0), x.std(axis=0)] for x in X]
    labels = KMeans(count, random_state=0).fit_predict(moments)
    for _ in range(n_rounds):
        groups = ([X[row] for row in np.flatnonzero(labels == k)[:30]] for k in np.unique(labels))
        models = [fit_gaussian_peer(group, 4, 5) for group in groups]
        for model in models:  # "scaling" raises on an unlikely series, and so do empty rows
            model.implementation = "log"
            model.transmat_ = (model.transmat_ + 1e-6) / (model.transmat_ + 1e-6).sum(1)[:, None]
        labels = np.argmax([[model.score(x) for x in X] for model in models], axis=0)
    return labels
