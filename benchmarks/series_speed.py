"""Time of the time-series classifiers and of 1-NN, on cylinder, bell and funnel series."""

from functools import partial

import numpy as np
from dtaidistance import dtw
from sklearn.neighbors import KNeighborsClassifier

from sklearn_ssom import FuzzyEnvelopeClassifier, SOINNDPClassifier

from ._harness import seconds, table
from ._series_peers import minirocket

LENGTH = 128
TRAINING_SIZES = (30, 300, 3000)
N_QUERIES = 1000
N_DTW_QUERIES = 10
LONG_LENGTH = 1000
LONG_SIZES = ((30, 300), (100, 100), (300, 300), (300, 30))


def cylinder_bell_funnel(n_series, seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(n_series) % 3
    start, width = rng.integers(16, 33, (n_series, 1)), rng.integers(32, 97, (n_series, 1))
    phase = (np.arange(LENGTH) - start) / width
    shapes = np.choose(labels[:, None], [1, phase, 1 - phase]) * (phase >= 0) * (phase <= 1)
    return rng.normal(6, 1, (n_series, 1)) * shapes + rng.normal(size=shapes.shape), labels


def nearest_dtw(train, labels, window, queries):
    block = (0, len(queries)), (len(queries), len(queries) + len(train))
    distances = dtw.distance_matrix_fast(
        np.vstack([queries, train]), window=window, block=block, compact=True, parallel=False
    )
    return labels[np.reshape(distances, (len(queries), -1)).argmin(axis=1)]


def long_series(n_series, seed):
    short, labels = cylinder_bell_funnel(n_series, seed)
    X = short[:, np.arange(LONG_LENGTH) * LENGTH // LONG_LENGTH, None]
    return list(X + np.random.default_rng(seed).normal(size=X.shape)), labels


def soinn_dp(train, labels, queries):
    return SOINNDPClassifier(random_state=0).fit(train, labels).predict(queries)


def long_row(n_train, n_queries):
    task = *long_series(n_train, seed=0), long_series(n_queries, seed=1)[0]
    minirocket(*task)  # compiles it
    ours, theirs = (seconds(partial(method, *task)) for method in (soinn_dp, minirocket))
    return [n_train, n_queries, ours, theirs, ours / theirs]


def run():
    queries, truth = cylinder_bell_funnel(N_QUERIES, seed=1)
    models = {
        "SOINN-DP": SOINNDPClassifier(random_state=0),
        "SOINN-DP, alpha=0": SOINNDPClassifier(alpha=0, random_state=0),
        "fuzzy": FuzzyEnvelopeClassifier(random_state=0),
        "scikit-learn 1-NN": KNeighborsClassifier(1),
    }
    rows = []
    for size in TRAINING_SIZES:
        train, labels = cylinder_bell_funnel(size, seed=0)
        for name, model in models.items():
            fit = seconds(partial(model.fit, train, labels))
            batch = seconds(partial(model.predict, queries), repeats=10) / N_QUERIES
            single = seconds(partial(model.predict, queries[:1]), repeats=10)
            accuracy = 100 * model.score(queries, truth)
            rows.append([size, name, 1e3 * fit, 1e6 * batch, 1e6 * single, accuracy])
        for name, window in {"no band": None, "10% band": round(LENGTH / 10)}.items():
            predict = partial(nearest_dtw, train, labels, window)
            batch = seconds(partial(predict, queries[:N_DTW_QUERIES])) / N_DTW_QUERIES
            single = seconds(partial(predict, queries[:1]))
            rows.append([size, f"1-NN DTW, {name}", "none", 1e6 * batch, 1e6 * single, "not run"])
    yield table(
        f"Series of length {LENGTH} in three classes, one thread",
        ["training series", "method", "fit, ms", "µs each in a batch", "µs alone", "accuracy, %"],
        rows,
    )
    yield table(
        f"Seconds to fit and predict series of length {LONG_LENGTH:,}, one thread",
        ["training series", "test series", "SOINN-DP", "MiniRocket", "ratio"],
        (long_row(*sizes) for sizes in LONG_SIZES),
    )
