"""Quality of the vector maps: clusters, their count, anomalies, streams and shortcuts."""

from collections.abc import Iterator

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

from sklearn_ssom import SOMClusterer, SphericalSOM
from sklearn_ssom.metrics import quantization_error

from ._harness import table

SEEDS = range(3)


def labelled() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in "iris", "wine", "breast_cancer", "digits":
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, X, y
        yield f"{name}, scaled", scale(X), y


def clustering() -> str:
    rows = []
    for name, X, y in labelled():
        k = y.max() + 1
        models = (
            SOMClusterer(n_clusters=k),
            SOMClusterer(n_clusters=k, linkage="ward"),
            KMeans(k, n_init=10),
            GaussianMixture(k),
        )
        scores = [
            np.mean(
                [adjusted_rand_score(y, m.set_params(random_state=s).fit_predict(X)) for s in SEEDS]
            )
            for m in models
        ]
        rows.append([name, *scores, max(scores[2:])])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["data", "SOMClusterer", "with Ward", "KMeans", "GaussianMixture", "better of the two"]
    return table("Adjusted Rand index with the count given, mean of 3 seeds", header, rows)


def counting() -> str:
    rows = []
    for n_samples, n_features in (200, 2), (200, 20), (2000, 2), (2000, 50), (20_000, 6):
        found = []
        for k in 1, 2, 3, 5, 8, 12:
            centres = 12.0 * np.column_stack(np.divmod(np.arange(k), 3))
            centres = np.pad(centres, [(0, 0), (0, n_features - 2)])
            X, _ = datasets.make_blobs(n_samples, centers=centres, random_state=k)
            found.append(SOMClusterer(random_state=0).fit(X).n_clusters_)
        rows.append([f"{n_samples:,} x {n_features}", *found])
    return table("Count found for blobs 12 sd apart", ["data", "1", "2", "3", "5", "8", "12"], rows)


def anomalies() -> str:
    rows = []
    for name, X, y in labelled():
        scores = []
        for odd in np.unique(y):
            train = (y != odd) & (np.arange(len(y)) % 2 == 0)
            test, typical = X[~train], y[~train] != odd
            rankings = (
                SphericalSOM(random_state=0).fit(X[train]).score_samples(test),
                -EmpiricalCovariance().fit(X[train]).mahalanobis(test),
                LocalOutlierFactor(novelty=True).fit(X[train]).score_samples(test),
            )
            scores.append([roc_auc_score(typical, ranking) for ranking in rankings])
        rows.append([name, *np.mean(scores, axis=0)])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    header = ["data", "SphericalSOM", "Mahalanobis", "LocalOutlierFactor"]
    return table(
        "ROC area for spotting a class left out of training, mean over classes", header, rows
    )


def streams() -> str:
    rng = np.random.default_rng(0)
    sets = {
        "digits": (rng.permutation(datasets.load_digits().data), 162),
        "blobs 20,000 x 8": (datasets.make_blobs(20_000, 8, centers=10, random_state=0)[0], 162),
        "blobs 20,000 x 32": (datasets.make_blobs(20_000, 32, centers=20, random_state=1)[0], 642),
        "uniform 20,000 x 3": (rng.random((20_000, 3)), 162),
        "Swiss roll 20,000 x 3": (
            datasets.make_swiss_roll(20_000, noise=0.5, random_state=0)[0],
            252,
        ),
    }
    rows = []
    for name, (X, n_nodes) in sets.items():
        soms = [SphericalSOM(n_nodes, random_state=0, shortcuts=on).fit(X) for on in (True, False)]
        for n_batches in 10, 100:
            soms.append(SphericalSOM(n_nodes, random_state=0))
            for batch in np.array_split(X, n_batches):
                soms[-1].partial_fit(batch)
        default, *others = (quantization_error(som, X) for som in soms)
        rows.append([name, n_nodes, *(f"{error / default - 1:+.1%}" for error in others)])
    header = ["data", "nodes", "shortcuts=False", "stream of 10", "stream of 100"]
    return table(
        "Quantization error against the default fit; a stream is one pass in batches", header, rows
    )


def run() -> Iterator[str]:
    for job in clustering, counting, anomalies, streams:
        yield job()
