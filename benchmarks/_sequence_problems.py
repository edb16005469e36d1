"""Planted clustering problems, and the k-mer baseline."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sklearn_ssom.datasets import make_hmm_sequences
from sklearn_ssom.preprocessing import FrequencyVectorizer


class Problem(NamedTuple):
    name: str
    X: list
    y: np.ndarray
    held_out: list
    held_out_y: np.ndarray
    true_ari: float


def true_model_ari(X: list, y: np.ndarray, models: list) -> float:
    log_joint = np.column_stack([model.score_samples(X) for model in models]) + np.log(
        np.bincount(y)
    )
    return adjusted_rand_score(y, log_joint.argmax(axis=1))


def planted_problem(seed: int) -> Problem:
    """Random settings, with sequences just long enough for the true models to reach a goal."""
    rng = np.random.default_rng(seed)
    n_sources = int(rng.integers(2, 13))
    settings: dict[str, Any] = {
        "n_sources": n_sources,
        "n_states": int(rng.integers(3, 7)),
        "n_symbols": int(rng.choice([3, 4, 4, 6, 8, 12, 20])),
        "stickiness": float(rng.choice([0, 0, 0.7])),
        "concentration": float(rng.choice([0.5, 1.0])),
        "similarity": float(rng.choice([0, 0, 0.5])),
        "weights": np.geomspace(1, 6, n_sources) if rng.random() < 0.35 else None,
        "return_models": True,
        "random_state": seed,
    }
    n_samples = n_sources * int(rng.choice([30, 50, 100]))
    goal, as_sets = rng.choice([0.8, 0.85, 0.9, 0.97]), rng.random() < 0.15
    for size in np.geomspace(12, 3000, 26).astype(int).tolist():
        shape = (
            {"length": (3, 9), "set_size": size // 6}
            if as_sets
            else {"length": (size // 2, 3 * size // 2)}
        )
        X, y, models = make_hmm_sequences(2 * n_samples, **settings, **shape)
        if true_model_ari(X, y, models) >= goal:
            break
    train, test = slice(n_samples), slice(n_samples, None)
    return Problem(
        f"seed {seed}",
        X[train],
        y[train],
        X[test],
        y[test],
        true_model_ari(X[train], y[train], models),
    )


def kmer_baseline(X: list, y: np.ndarray) -> float:
    """The best ARI of KMeans and GaussianMixture, told the count, on raw and root frequencies."""
    n_clusters, scores = len(set(y)), []
    n_symbols = len(FrequencyVectorizer(ngram_length=1).fit(X).alphabet_)
    longest = 4 if n_symbols <= 4 else 3 if n_symbols <= 6 else 2
    vectorizer = FrequencyVectorizer(ngram_length=longest).fit(X)
    pooled = vectorizer.transform(X).toarray()
    lengths = np.array([len(name) for name in vectorizer.get_feature_names_out()])
    for k in np.unique(lengths):
        shares = pooled[:, lengths == k]
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)
        for features in (shares, np.sqrt(shares)):
            forms = ["diag", "full"] if features.shape[1] <= 64 else ["diag"]
            peers = [
                GaussianMixture(n_clusters, covariance_type=form, random_state=0) for form in forms
            ]
            for peer in [KMeans(n_clusters, n_init=10, random_state=0), *peers]:
                with warnings.catch_warnings(action="ignore"):
                    scores.append(adjusted_rand_score(y, peer.fit_predict(features)))
    return max(scores)
