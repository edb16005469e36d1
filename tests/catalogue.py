"""Every public estimator, found by discovery, with a small model and data of its own kind."""

import functools
import inspect

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

import sklearn_ssom
from sklearn_ssom import preprocessing
from sklearn_ssom.datasets import make_hmm_sequences

ESTIMATORS = {
    name: item
    for module in (sklearn_ssom, preprocessing)
    for name in module.__all__
    if inspect.isclass(item := getattr(module, name)) and issubclass(item, BaseEstimator)
}
SMALL = {"n_nodes": 12, "shape": (3, 4), "som__n_nodes": 42, "max_clusters": 4, "random_state": 0}
OUTPUTS = ("predict", "predict_proba", "transform", "score_samples", "embed")


def kind_of(name):
    tags = get_tags(ESTIMATORS[name]()).input_tags
    if tags.categorical or name == "WindowSetTransformer":
        return "symbols"
    if name == "GaussianHMM":
        return "recordings"
    return "series" if tags.three_d_array or name.endswith("Symbolizer") else "vectors"


def small_model(name):
    model = ESTIMATORS[name]()
    known = model.get_params()
    return model.set_params(**{k: v for k, v in SMALL.items() if k.partition("__")[0] in known})


def data_for(name):
    """Two classes. Sequences and series are ragged."""
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    if kind_of(name) == "symbols":
        X, y = make_hmm_sequences(60, n_sources=2, n_symbols=6, length=(20, 60), random_state=0)
        return [f"{text[:9]}XYZZWX{text[9:]}" for text in X], y
    if kind_of(name) in {"series", "recordings"}:
        times = [np.linspace(0, 6, rng.integers(10, 20)) for _ in y]
        return [
            np.sin((1 + k) * t) + rng.normal(0, 0.1, len(t)) for k, t in zip(y, times, strict=True)
        ], y
    return rng.normal(size=(60, 3)) + 5 * y[:, None], y


@functools.cache
def fitted(name):
    """Shared between tests, so copy it before changing it."""
    return small_model(name).fit(*data_for(name))


def outputs(model, X):
    """What each method gives, as a plain list with an item for each sample."""
    results = {method: getattr(model, method)(X) for method in OUTPUTS if hasattr(model, method)}
    return {
        method: [_plain(row) for row in (rows.toarray() if hasattr(rows, "toarray") else rows)]
        for method, rows in results.items()
    }


def _plain(row):
    return row.sequences if isinstance(row, sklearn_ssom.SequenceSet) else np.asarray(row).tolist()


def assert_same_outputs(found, expected, tolerance=1e-5):
    assert found.keys() == expected.keys()
    for method, rows in expected.items():
        for ours, theirs in zip(found[method], rows, strict=True):
            if np.asarray(theirs).dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=method)
            else:
                assert ours == theirs, method
