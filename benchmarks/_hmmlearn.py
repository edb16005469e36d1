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
