"""Every estimator's public calls with default settings, on small data and on ten times as much."""

import inspect
import subprocess
import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.utils import get_tags

import sklearn_ssom
from sklearn_ssom import preprocessing
from sklearn_ssom.datasets import make_hmm_sequences

from ._harness import seconds, table

SMALL, LARGE, LENGTH = 300, 3000, 100
READING_CALLS = (
    *("predict", "predict_proba", "transform", "score_samples", "embed"),
    *("decode", "predict_next", "segment", "describe"),
)


def estimators() -> Iterator[type]:
    for module in sklearn_ssom, preprocessing:
        items = (getattr(module, name) for name in module.__all__)
        yield from (k for k in items if inspect.isclass(k) and issubclass(k, BaseEstimator))


def data_for(kind: type, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Three classes, as an array."""
    tags, name = get_tags(kind()).input_tags, kind.__name__
    if tags.categorical or name == "WindowSetTransformer":
        X, y = make_hmm_sequences(n, n_sources=3, length=LENGTH, random_state=11)
        return np.array([list(text) for text in X]), y
    if tags.three_d_array or name.endswith(("Symbolizer", "GaussianHMM")):
        rng, y = np.random.default_rng(11), np.arange(n) % 3
        X = np.sin(np.outer(1 + y, np.linspace(0, 6, LENGTH))) + rng.normal(0, 0.5, (n, LENGTH))
        return (X.reshape(-1, 1), None) if name == "GaussianHMM" else (X, y)
    return make_blobs(10 * n, 10, centers=3, random_state=11)


def row(kind: type) -> list[object]:
    fits = []
    for n in SMALL, LARGE:
        X, y = data_for(kind, n)
        model = kind(**{"random_state": 0} if "random_state" in kind().get_params() else {})
        fits.append(seconds(lambda model=model, X=X, y=y: model.fit(X, y), 2, 1.0))
    times = {}
    for container, given in ("", X), (", list", X.tolist()), (", DataFrame", pd.DataFrame(X)):
        for name in (name for name in READING_CALLS if hasattr(model, name)):
            call = getattr(model, name)
            times[name + container] = seconds(lambda f=call, X=given: f(X), 2, 0.3)
    slowest = max(times, key=times.get)
    return [kind.__name__, *fits, slowest, times[slowest], min(times.values())]


def import_seconds(module: str) -> float:
    return seconds(lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True))


def run() -> Iterator[str]:
    with warnings.catch_warnings(action="ignore"):
        rows = [row(kind) for kind in estimators()]
    yield table(
        f"Seconds to fit {SMALL} and {LARGE:,} samples of {LENGTH} steps, or ten times as many "
        "rows of 10 columns, and for the other calls on the larger, as array, list and DataFrame",
        ["estimator", "small fit", "large fit", "slowest other call", "its time", "fastest call"],
        rows,
    )
    modules = "sklearn.cluster", "sklearn_ssom", "sklearn_ssom.plot"
    yield table("Seconds to start Python and import", modules, [list(map(import_seconds, modules))])
