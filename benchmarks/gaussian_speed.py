"""GaussianHMM against hmmlearn, and what an order costs DiscreteHMM."""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np

from sklearn_ssom import DiscreteHMM, GaussianHMM

from ._harness import seconds, table
from ._hmmlearn import gaussian_peer

N_STEPS, SHORT, N_ITERATIONS = 50_000, 25, 10


def gaussian_row(kind: str, n_states: int, n_channels: int) -> list[object]:
    rng = np.random.default_rng(n_states)
    moves = 0.8 * np.eye(n_states) + 0.2 * rng.dirichlet(np.ones(n_states), n_states)
    roots = rng.normal(size=(n_states, n_channels, 2 * n_channels + 2))
    covars = roots @ roots.swapaxes(1, 2) / roots.shape[2]
    covars = covars if kind == "full" else np.diagonal(covars, axis1=1, axis2=2).copy()
    parts = np.full(n_states, 1 / n_states), moves, rng.normal(0, 2, (n_states, n_channels)), covars
    frames = GaussianHMM.from_parameters(*parts).sample(N_STEPS, random_state=0)[0]
    ours, peer = GaussianHMM.from_parameters(*parts), gaussian_peer(kind, *parts)
    row: list[object] = [kind, n_states, n_channels]
    for lengths in (None, [SHORT] * (N_STEPS // SHORT)):

        def fit(model, lengths=lengths):
            model.set_params(n_iter=N_ITERATIONS, tol=-np.inf, init_params="")
            with warnings.catch_warnings(action="ignore"):
                model.fit(frames, lengths)

        for method in ("score", "predict"):
            jobs = [lambda m=m, k=lengths, f=method: getattr(m, f)(frames, k) for m in (peer, ours)]
            row.append(seconds(jobs[0], 5, 0.3) / seconds(jobs[1], 15))
        slow = seconds(lambda: fit(gaussian_peer(kind, *parts)), 2, 0.5)
        row.append(slow / seconds(lambda: fit(GaussianHMM.from_parameters(*parts))))
    return [*row, abs(ours.score(frames) / peer.score(frames) - 1)]


def order_row(n_symbols: int, length: int) -> list[object]:
    X = np.random.default_rng(0).integers(1, n_symbols + 1, (1, length))
    models = [DiscreteHMM(order=order, n_iter=50, tol=0, random_state=0) for order in (0, 2)]
    with warnings.catch_warnings(action="ignore"):
        times = [
            [seconds(lambda m=m, f=f: getattr(m, f)(X), 5, 1) for f in ("fit", "score", "predict")]
            for m in models
        ]
    return [n_symbols, f"{length:,}", *np.divide(times[1], times[0]).tolist()]


def run() -> Iterator[str]:
    jobs = ["score", "Viterbi", "EM"]
    yield table(
        f"GaussianHMM: times as fast as hmmlearn, on {N_STEPS:,} steps in one series or many",
        [
            "covariance",
            "states",
            "channels",
            *jobs,
            *(f"{job}, short" for job in jobs),
            "difference",
        ],
        itertools.starmap(gaussian_row, itertools.product(("diag", "full"), (4, 16), (1, 3, 13))),
    )
    yield table(
        "DiscreteHMM: the time of order 2 over that of order 0, at 4 states and 50 iterations",
        ["symbols", "steps", "fit", "score", "Viterbi"],
        itertools.starmap(order_row, itertools.product((4, 20), (100_000, 1_000_000))),
    )
