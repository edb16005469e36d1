"""SeriesClusterer on real and planted series, beside what a user would pick instead."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

from sklearn_ssom import SeriesClusterer

from ._harness import table
from ._hmmlearn import gaussian_mixture_labels
from ._series_mixtures import KINDS, planted_series

MAX_SERIES, PEER_STEPS, KASBA_STEPS = 600, 256, 64


def real_sets(data: Path) -> Iterator[tuple[str, list, np.ndarray]]:
    for path in sorted((data / "series").glob("*.npz")):
        parts = np.load(path)
        X = np.split(parts["values"].astype(float), np.cumsum(parts["lengths"])[:-1])
        yield path.stem, [x.reshape(len(x), -1) for x in X], parts["labels"]
    for path in sorted((data / "ucr").glob("*_TRAIN.tsv.gz")):
        rows = [*np.loadtxt(path), *np.loadtxt(str(path).replace("_TRAIN", "_TEST"))][:MAX_SERIES]
        X = [row[1:][~np.isnan(row[1:])][:, None] for row in rows]
        yield f"UCR {path.name.partition('_')[0]}", X, np.array([row[0] for row in rows])


def stretched(X: list, length: int) -> np.ndarray:
    """As aeon takes them: (n_samples, n_channels, length)."""
    times = np.linspace(0, 1, length)
    return np.array([[np.interp(times, np.linspace(0, 1, len(x)), c) for c in x.T] for x in X])


def peers(X: list, count: int) -> list[np.ndarray]:
    from aeon.clustering import KASBA
    from aeon.transformations.collection.convolution_based import MiniRocket
    from pycatch22 import catch22_all

    kmeans, usual = KMeans(count, n_init=10, random_state=0), int(np.median([len(x) for x in X]))
    features = [[catch22_all(c.tolist(), catch24=False)["values"] for c in x[:1024].T] for x in X]
    rocket = MiniRocket(random_state=0).fit_transform(stretched(X, int(np.clip(usual, 9, 1024))))
    return [
        kmeans.fit_predict(scale(np.nan_to_num(features).reshape(len(X), -1))),
        kmeans.fit_predict(PCA(min(20, len(X) - 1), random_state=0).fit_transform(rocket)),
        KASBA(count, max_iter=20, random_state=0).fit_predict(
            stretched(X, min(usual, KASBA_STEPS))
        ),
        gaussian_mixture_labels([x[:PEER_STEPS] for x in X], count),
    ]


def real_row(name: str, X: list, y: np.ndarray) -> list:
    count, model = len(set(y)), SeriesClusterer().fit(X)
    labels = [*peers(X, count), model.cut(count).labels_, model.labels_]
    return [name, *(ari(y, own) for own in labels), f"{model.n_clusters_} of {count}"]


def planted_row(kind: str) -> list[object]:
    """The defaults were chosen on seeds below 100."""
    problems = [planted_series(kind, 2 + seed % 3, seed) for seed in range(1000, 1003)]
    scores = [(best, ari(y, SeriesClusterer().fit_predict(X))) for X, y, best in problems]
    singles = [SeriesClusterer().fit(planted_series(kind, 1, seed)[0]) for seed in (1000, 1001)]
    return [kind, *np.mean(scores, axis=0), ", ".join(str(model.n_clusters_) for model in singles)]


def run(data: Path) -> Iterator[str]:
    warnings.simplefilter("ignore")
    rows, shown = [real_row(*problem) for problem in real_sets(data)], []
    for is_ucr in (False, True):
        own = [row for row in rows if row[0].startswith("UCR") == is_ucr]
        shown += [*own, ["mean", *np.mean([row[1:-1] for row in own], axis=0).tolist(), ""]]
    yield table(
        "Adjusted Rand index on real series; the peers are told the count",
        [
            "data",
            "catch22",
            "MiniRocket",
            "KASBA",
            "hmmlearn",
            "count given",
            "count chosen",
            "found",
        ],
        [[f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row] for row in shown],
    )
    yield table(
        "Planted mixtures of two to four HMMs, and single sources",
        ["sources differ in", "true models", "count chosen", "clusters for one source"],
        map(planted_row, KINDS),
    )
