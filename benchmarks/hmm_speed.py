"""DiscreteHMM and the online map, against hmmlearn."""

import warnings
from collections.abc import Iterator

import numpy as np

from sklearn_ssom import DiscreteHMM, FrequencyHMMSphericalSOM
from sklearn_ssom.datasets import make_hmm_sequences

from ._harness import seconds, table
from ._hmmlearn import fit_hmmlearn, hmmlearn_model

N_ITERATIONS = 10


def model_row(n_states: int, shape: tuple[int, int]) -> list[object]:
    rng = np.random.default_rng(n_states)
    parts = [
        rng.dirichlet(np.ones(n), size)
        for n, size in [(n_states, ()), (n_states, n_states), (20, n_states)]
    ]
    ours, peer = DiscreteHMM.from_parameters(*parts), hmmlearn_model(*parts)
    X = np.array(ours.sample(*shape, random_state=0)[0])
    flat, lengths = X.reshape(-1, 1), [shape[1]] * shape[0]

    def fit(n_init: int) -> float:
        model = DiscreteHMM(n_states, n_iter=N_ITERATIONS, tol=0, n_init=n_init, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # it is not meant to converge
            return seconds(lambda: model.fit(X))

    peer_fit = seconds(lambda: fit_hmmlearn(X, n_states, N_ITERATIONS))
    return [
        "{:,} x {:,}".format(*shape),
        n_states,
        seconds(lambda: peer.score(flat, lengths), 9) / seconds(lambda: ours.score_samples(X), 9),
        seconds(lambda: peer.score(flat, lengths), 9) / seconds(lambda: ours.score(X), 9),
        seconds(lambda: peer.decode(flat, lengths), 9) / seconds(lambda: ours.predict(X), 9),
        peer_fit / fit(1),
        peer_fit / fit(8),
        abs(ours.score_samples(X).sum() / peer.score(flat, lengths) - 1),
    ]


def online_row() -> list[object]:
    """hmmlearn's time is that of 50 steps on each set, scaled to the steps that the map took."""
    X, _ = make_hmm_sequences(
        10, n_sources=10, n_symbols=3, length=(3, 9), set_size=50, random_state=0
    )
    som = FrequencyHMMSphericalSOM(642, n_states=4, algorithm="online", random_state=0)
    ours = seconds(lambda: som.fit(X), 1)
    coded = [
        [np.array([ord(letter) - ord("A") for letter in text]) for text in group] for group in X
    ]
    step = seconds(lambda: [fit_hmmlearn(group, 4, 50) for group in coded]) / (50 * len(X))
    peer = step * som.n_baum_welch_steps_
    return [f"{som.n_baum_welch_steps_:,}", ours, peer, peer / ours]


def run() -> Iterator[str]:
    yield table(
        "DiscreteHMM: times as fast as hmmlearn, over 20 symbols",
        [
            "data",
            "states",
            "score_samples",
            "score",
            "Viterbi",
            "fit",
            "fit, 8 starts",
            "relative difference",
        ],
        [
            model_row(n_states, shape)
            for shape in [(1, 100_000), (10_000, 10)]
            for n_states in (4, 16, 64)
        ],
    )
    yield table(
        "The online frequency map, 642 nodes, on ten sets of 50 strings",
        ["Baum-Welch steps", "seconds", "hmmlearn seconds, scaled", "speed-up"],
        [online_row()],
    )
