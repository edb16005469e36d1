"""Quality of the vector maps: clusters, their count, anomalies, streams and shortcuts."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor

from sklearn_ssom import SOMClusterer, SphericalSOM
from sklearn_ssom.metrics import quantization_error

from ._harness import table
from ._real_tables import Labelled, bundled, series, tables

SEEDS = range(3)
IN_VIEW = "CBF", "DistalPhalanxTW", "FaceFour", "Fungi"
HELD_OUT = "ArrowHead", "BME", "Chinatown", "Coffee", "ECG200", "ECGFiveDays"


def clustering(title: str, sets: Labelled) -> str:
    rows = []
    for name, X, y in sets:
        k, scores, counts = y.max() + 1, [], []
        for seed in SEEDS:
            model = SOMClusterer(random_state=seed).fit(X)
            peers = KMeans(k, n_init=10, random_state=seed), GaussianMixture(k, random_state=seed)
            found = [model.labels_, model.cut(k).labels_, *(peer.fit_predict(X) for peer in peers)]
            scores.append([adjusted_rand_score(y, labels) for labels in found])
            counts.append(model.n_clusters_)
        means = np.mean(scores, axis=0)
        rows.append([name, int(k), int(np.median(counts)), *means, max(means[2:])])
    rows.append(["mean", "", "", *np.mean([row[3:] for row in rows], axis=0)])
    header = ["data", "classes", "found", "ours, not told", "ours", "KMeans", "GaussianMixture"]
    title = f"{title}: adjusted Rand index, mean of 3 seeds. The last four are told the count"
    return table(title, [*header, "better peer"], rows)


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
    for name, X, y in bundled():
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


def run(data: Path) -> Iterator[str]:
    yield clustering("Tables in view", chain(bundled(), tables(data), series(data, *IN_VIEW)))
    yield clustering("Tables held out", series(data, *HELD_OUT))
    for job in counting, anomalies, streams:
        yield job()
