"""Planted mixtures of Gaussian and autoregressive HMMs, whose sources differ mainly in dynamics."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from sklearn_ssom import GaussianHMM

KINDS = ("moves", "dwell times", "volatility", "autoregression")


def source(kind: str, index: int, rng: np.random.Generator) -> GaussianHMM:
    """All sources of a kind share their states' means."""
    means, variances = np.array([[-2.0, 0], [0, 2], [2, -1]]), np.ones((3, 2))
    moves = 0.9 * np.eye(3) + 0.1 / 3
    if kind == "moves":
        orders = np.array([np.roll(np.eye(3), shift, axis=1) for shift in range(3)])
        moves = np.tensordot(rng.dirichlet(np.ones(3) + 6 * (np.arange(3) == index)), orders, 1)
    elif kind == "dwell times":
        leave = 0.9 / 2.8**index
        moves = (1 - leave) * np.eye(3) + leave / 3
    elif kind == "volatility":
        means, variances = 0 * means, np.exp(rng.normal(0, 1.0, (3, 2)))
    model = GaussianHMM.from_parameters(np.full(3, 1 / 3), moves, means, variances)
    if kind != "autoregression":
        return model
    noise = rng.normal(size=(300, 2))
    model = GaussianHMM(2, order=1, n_init=1, tol=np.inf, random_state=0).fit(noise)
    model.transmat_, model.covars_ = 0.94 * np.eye(2) + 0.03, np.tile(np.eye(2), (2, 1, 1))
    model.coefs_, model.intercepts_ = rng.uniform(-0.45, 0.45, (2, 1, 2, 2)), np.zeros((2, 2))
    return model


def planted_series(
    kind: str, n_sources: int, seed: int, size: int = 50
) -> tuple[list, np.ndarray, float]:
    """The series, their sources, and the adjusted Rand index of the true models."""
    rng = np.random.default_rng(seed)
    models = [source(kind, index, rng) for index in range(n_sources)]
    y = rng.permutation(np.repeat(np.arange(n_sources), size if n_sources > 1 else 3 * size))
    X = [
        models[k].sample(1, int(rng.integers(150, 300)), int(rng.integers(2**31)))[0][0] for k in y
    ]
    best = np.argmax([model.score_samples(X) for model in models], axis=0)
    return X, y, adjusted_rand_score(y, best)
