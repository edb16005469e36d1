"""SequenceClusterer on real sequences, beside what a user would pick instead."""

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score

from sklearn_ssom import FrequencyHMMSphericalSOM, SequenceClusterer

from ._harness import table
from ._markov_chains import chain_mixture
from ._real_sequences import load

SETS = (
    *("activity", "auslan2", "context", "gene", "question", "reuters", "unix", "commands"),
    *("adfa_ld", "bpic2013_mix", "sepsis", "metagenome", "genomes 1000", "genomes 3000"),
    *("languages", "proteins"),
)
LOGS = ("mvad", "biofam", "hdfs", "receipt", "traffic_fines", "msnbc323", "birdsong")


def tfidf_kmeans(X: list, count: int) -> np.ndarray:
    vectors = TfidfVectorizer(
        analyzer=lambda x: [*x, *map(str, itertools.pairwise(x))]
    ).fit_transform(X)
    return KMeans(count, n_init=10, random_state=0).fit_predict(vectors)


def read(data: Path, name: str) -> tuple[list, np.ndarray]:
    X, y = load(data, name)
    return [x.upper() for x in X] if name.startswith("genomes") else X, y


def clustering_row(data: Path, name: str) -> list[object]:
    X, y = read(data, name)
    count, model = len(set(y)), SequenceClusterer().fit(X)
    kept = np.flatnonzero(np.random.default_rng(0).random(len(X)) < 0.9)
    most = SequenceClusterer().fit([X[row] for row in kept])
    chains = chain_mixture([list(x[:2000]) for x in X], np.ones(len(X), dtype=bool), count)[0]
    scores = [tfidf_kmeans(X, count), chains, model.cut(count).labels_, model.labels_]
    return [
        name,
        *(ari(y, labels) for labels in scores),
        ari(y[kept], most.labels_),
        ari(model.labels_[kept], most.labels_),
        f"{model.n_clusters_} of {count}",
        model.grouped_by_,
    ]


def prediction_row(data: Path, name: str) -> list[object]:
    X = load(data, name)[0][:4000]
    is_training = np.arange(len(X)) % 4 > 0
    model = SequenceClusterer(alphabet=sorted(set().union(*X)))
    model.fit(list(itertools.compress(X, is_training)))
    joint = np.column_stack([hmm.score_samples(X[::4]) for hmm in model.models_])
    ours = logsumexp(joint + np.log(model.weights_), axis=1)
    theirs = chain_mixture(X, is_training, model.n_clusters_)[1][::4]
    n_symbols = sum(map(len, X[::4]))
    return [name, model.n_clusters_, *(f"{-v.sum() / n_symbols:.3f}" for v in (theirs, ours))]


def life_course_row(data: Path, name: str) -> list[object]:
    """Optimal matching with substitutions at 2 and insertions at 1."""
    import pandas as pd
    from sequenzo import KMedoids, SequenceData, get_distance_matrix

    X = load(data, name)[0]
    frame = pd.DataFrame(X).rename(columns=str).reset_index()
    with contextlib.redirect_stdout(io.StringIO()):
        states, times = sorted(set().union(*X)), list(frame.columns[1:])
        sequences = SequenceData(frame, time=times, states=states, id_col="index")
        distances = np.asarray(get_distance_matrix(sequences, method="OM", sm="CONSTANT", indel=1))
        medoids = KMedoids(distances, 4, method="PAM")

    def explained(labels: np.ndarray) -> float:
        groups = (np.flatnonzero(labels == k) for k in np.unique(labels))
        within = sum(distances[np.ix_(rows, rows)].sum() / len(rows) for rows in groups)
        return float(1 - within / (distances.sum() / len(distances)))

    model = SequenceClusterer().fit(X)
    candidates = np.asarray(medoids), tfidf_kmeans(X, 4), model.cut(4).labels_
    return [name, *map(explained, candidates), model.n_clusters_]


def anomaly_rows(data: Path) -> Iterator[list[object]]:
    X, y = load(data, "hdfs")
    is_normal = y == max(set(y), key=y.tolist().count)
    training = list(itertools.compress(X[::2], is_normal[::2]))
    for kind in (SequenceClusterer, FrequencyHMMSphericalSOM):
        models = (kind(final_state=ends, random_state=0).fit(training) for ends in (False, True))
        yield [
            kind.__name__,
            *(roc_auc_score(is_normal[1::2], m.score_samples(X[1::2])) for m in models),
        ]


def run(data: Path) -> Iterator[str]:
    warnings.simplefilter("ignore")
    rows = [clustering_row(data, name) for name in SETS]
    rows.append(["mean", *np.mean([row[1:7] for row in rows], axis=0).tolist(), "", ""])
    yield table(
        "Adjusted Rand index on real sequences",
        [
            "data",
            "tf-idf",
            "chains",
            "count given",
            "count chosen",
            "on 90%",
            "agreement",
            "found",
            "by",
        ],
        [[f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row] for row in rows],
    )
    yield table(
        "Pseudo-R² of four clusters, on optimal-matching distances",
        ["data", "Sequenzo, PAM", "tf-idf", "ours", "our own count"],
        (life_course_row(data, name) for name in LOGS[:2]),
    )
    yield table(
        "Nats for each held-out symbol; lower is better",
        ["data", "clusters", "mixture of chains", "our HMMs"],
        (prediction_row(data, name) for name in (*SETS[:11], *LOGS)),
    )
    yield table(
        "Area under the ROC curve for HDFS anomalies, trained on normal blocks",
        ["model", "default", "final_state=True"],
        anomaly_rows(data),
    )
