"""SeriesClusterer and the map of series, against hmmlearn fitting one HMM."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from sklearn_ssom import GaussianHMM, GaussianHMMSphericalSOM, SeriesClusterer

from ._harness import seconds, table
from ._hmmlearn import fit_gaussian_peer

LENGTH, N_SOURCES = 1000, 5


def planted(n_frames: int) -> list:
    rng, X = np.random.default_rng(0), []
    for seed in range(N_SOURCES):
        moves = 0.8 * np.eye(3) + 0.2 * rng.dirichlet(np.ones(3), 3)
        model = GaussianHMM.from_parameters([1 / 3] * 3, moves, rng.normal(size=(3, 3)), [0.5] * 3)
        X += model.sample(n_frames // LENGTH // N_SOURCES, LENGTH, seed)[0]
    return X


def oscillations(n_frames: int) -> list:
    """Each series has a pitch and a size of its own, so no HMM explains a group."""
    rng, X = np.random.default_rng(0), []
    for index in range(n_frames // LENGTH):
        angle = 0.3 * (1 + index % N_SOURCES) + rng.normal(0, 0.03)
        noise = rng.normal(0, rng.uniform(0.7, 1.3), (LENGTH, 3))
        X.append(lfilter([1], [1, -1.9 * np.cos(angle), 0.9], noise, axis=0))
    return X


def row(make, n_frames: int) -> list[object]:
    X, model = make(n_frames), SeriesClusterer()
    ours, peer = seconds(lambda: model.fit(X), 1), seconds(lambda: fit_gaussian_peer(X, 8, 20), 1)
    som = seconds(lambda: GaussianHMMSphericalSOM(random_state=0).fit(X), 1)
    predict = seconds(lambda: model.predict(X), 1)
    return [
        make.__name__,
        f"{n_frames:,}",
        model.grouped_by_,
        ours,
        peer,
        peer / ours,
        predict,
        som,
    ]


def run() -> Iterator[str]:
    yield table(
        "Seconds for series of three channels, beside 20 iterations of one 8-state hmmlearn model",
        [
            "data",
            "frames",
            "grouped by",
            "fit",
            "hmmlearn",
            "speed-up",
            "predict",
            "fit of the map",
        ],
        [row(make, size) for make in (planted, oscillations) for size in (100_000, 1_000_000)],
    )
