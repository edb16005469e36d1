"""How often the causal map and its peers give a row exactly the right filter."""

from collections.abc import Iterator

import numpy as np

from sklearn_ssom import CausalSOM
from sklearn_ssom.datasets import make_causal_mixture

from ._causal_peers import mixture_by_bic, mixture_filters
from ._harness import table

SEEDS = range(7000, 7005)
N_TRAIN, N_TEST = 1000, 2000
N_NOISE_SETS, N_PEER_NOISE_SETS = 300, 10
METHODS = ["published rule", "mixture, 0.3", "mixture, 0.5"]
PROBLEMS = [
    *((model, width) for model in (1, 2, 3) for width in (3, 20)),
    ("parabola", 10),
    ("circle", 20),
    ("weak", 6),
    ("two_pairs", 10),
    ("sum", 6),
    ("three_switched", 20),
    ("two_hidden", 20),
    ("three_hidden", 6),
    ("three_hidden", 20),
]
NOISES = {
    "uniform": lambda rng, shape: rng.random(shape),
    "Gaussian": lambda rng, shape: rng.standard_normal(shape),
    "log-normal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "counts": lambda rng, shape: rng.poisson(1.5, shape),
    "binary, 1% ones": lambda rng, shape: rng.random(shape) < 0.01,
}


def peer_filters(train: np.ndarray, test: np.ndarray, seed: int) -> list[np.ndarray]:
    online = CausalSOM(algorithm="online", random_state=seed).fit(train)
    mixture = mixture_by_bic(train)
    return [online.transform(test), *(mixture_filters(mixture, test, cut) for cut in (0.3, 0.5))]


def accuracy_row(model: int | str, width: int) -> list[object]:
    scores = []
    for seed in SEEDS:
        X, masks = make_causal_mixture(
            N_TRAIN + N_TEST, model=model, n_features=width, random_state=seed
        )
        train, test = X[:N_TRAIN], X[N_TRAIN:]
        ours = CausalSOM(random_state=seed).fit(train).transform(test)
        filters = np.array([ours, *peer_filters(train, test, seed)])
        scores.append(100 * (filters == masks[N_TRAIN:]).all(axis=2).mean(axis=1))
    default, *peers = np.mean(scores, axis=0)
    return [model, width, *(f"{x:.1f}" for x in (default, np.min(scores, axis=0)[0], *peers))]


def noise_row(name: str) -> list[object]:
    rng = np.random.default_rng(SEEDS[0])
    ours, peers = [], []
    for index in range(N_NOISE_SETS):
        X = NOISES[name](rng, (N_TRAIN, (3, 6, 20)[index % 3])).astype(float)
        ours.append(not CausalSOM(random_state=index).fit(X).filters_.any())
        if index < N_PEER_NOISE_SETS:
            peers.append([not filters.any() for filters in peer_filters(X, X, index)])
    counts = np.sum(peers, axis=0)
    return [name, f"{sum(ours)} of {len(ours)}", *(f"{count} of {len(peers)}" for count in counts)]


def run() -> Iterator[str]:
    yield table(
        f"Percentage of {N_TEST:,} unseen rows with the exact mask, after training on "
        f"{N_TRAIN:,}; mean of {len(SEEDS)} seeds",
        ["model", "features", "CausalSOM", "its worst seed", *METHODS],
        (accuracy_row(*problem) for problem in PROBLEMS),
    )
    yield table(
        f"Sets of {N_TRAIN:,} rows of 3, 6 or 20 independent features that get only empty filters",
        ["noise", "CausalSOM", *METHODS],
        map(noise_row, NOISES),
    )
