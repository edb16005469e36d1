"""The series classifiers' confidence, streams, unknown classes and unequal classes."""

import numpy as np
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from sklearn_ssom import FuzzyEnvelopeClassifier, SOINNDPClassifier

from . import _series_peers as peers
from ._harness import table
from ._series_problems import problems

MODELS = SOINNDPClassifier(random_state=0), FuzzyEnvelopeClassifier(random_state=0)
N_BATCHES = 5


def training(problem, rows):
    return [problem.train[row] for row in rows], problem.train_labels[rows]


def figures(model, problem):
    """Each figure that applies to this model and problem, as a share."""
    labels, test = problem.train_labels, (problem.test, problem.test_labels)
    accuracy = model.fit(problem.train, labels).score(*test)
    confidence = model.predict_proba(problem.test).max(axis=1).mean()
    found = {
        "accuracy": accuracy,
        "confidence": confidence,
        "distance between the two, problem by problem": abs(confidence - accuracy),
    }
    if hasattr(model, "partial_fit"):
        stream = clone(model)
        for rows in np.array_split(np.argsort(labels, kind="stable"), N_BATCHES):
            stream.partial_fit(*training(problem, rows))
        found[f"accuracy after {N_BATCHES} batches, sorted by class"] = stream.score(*test)
        is_new = labels == np.unique(labels)[-1]
        for name, later in ("half", np.arange(len(labels)) % 2 == 1), ("a new class", is_new):
            stream.fit(*training(problem, np.flatnonzero(~later)))
            stream.partial_fit(*training(problem, np.flatnonzero(later)))
            found[f"accuracy after fit, then partial_fit on {name}"] = stream.score(*test)
    unknown = problem.test_labels[0]
    scores = model.fit(*training(problem, np.flatnonzero(labels != unknown))).score_samples(test[0])
    found["ROC area for a class left out of training"] = roc_auc_score(test[1] != unknown, scores)
    if (unequal := thinned(problem)) is not None:
        predicted = model.fit(*unequal).predict(problem.test)
        found["balanced accuracy, unequal classes"] = balanced_accuracy_score(test[1], predicted)
    return found


def thinned(problem):
    """The training set with every other class cut to an eighth, if all have 20 series."""
    labels = problem.train_labels
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if min(map(len, members)) < 20:
        return None
    members[1::2] = [rows[: max(5, len(rows) // 8)] for rows in members[1::2]]
    return training(problem, np.concatenate(members))


def run():
    everything = list(problems())
    results = [[figures(model, problem) for problem in everything] for model in MODELS]
    rows = []
    for name in max(results[0], key=len):
        columns = [[one[name] for one in own if name in one] for own in results]
        rows.append([name, len(columns[0]), *(100 * np.mean(c) if c else "none" for c in columns)])
    centroid = [
        balanced_accuracy_score(problem.test_labels, peers.nearest_centroid(*unequal, problem.test))
        for problem in everything
        if (unequal := thinned(problem)) is not None
    ]
    yield table(
        f"Means in %. With unequal classes, the nearest centroid has {100 * np.mean(centroid):.1f}",
        ["figure", "problems", "SOINN-DP", "fuzzy"],
        rows,
    )
