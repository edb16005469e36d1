import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import AffinityPropagation, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sklearn_ssom import HMMSphericalSOM, SOMClassifier, SOMClusterer, SOMRegressor, SphericalSOM
from sklearn_ssom.metrics import quantization_error, u_matrix

X, y = make_blobs(800, centers=20 * np.eye(4), random_state=0)
LINKAGES = ["ward", "single", "complete", "average"]


@pytest.mark.parametrize(
    "params",
    [{"linkage": linkage} for linkage in ["gaussian", *LINKAGES]]
    + [{"clusterer": model, "n_clusters": 4} for model in (KMeans(n_init=5), GaussianMixture())]
    + [{"clusterer": AffinityPropagation(damping=0.9, preference=-5000)}],
)
def test_separate_blobs_are_found(params):
    model = SOMClusterer(random_state=0, **params).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.criterion_.argmin() + 1 == model.n_clusters_ == 4
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)


def test_a_cut_equals_a_fit_at_that_count_and_leaves_the_original():
    model = SOMClusterer(random_state=0).fit(X)
    assert_array_equal(
        model.cut(7).labels_, SOMClusterer(n_clusters=7, random_state=0).fit_predict(X)
    )
    assert model.n_clusters_ == 4
    assert model.score(X) > model.cut(2).score(X)
    with pytest.raises(ValueError, match="nodes that won"):
        model.cut(5000)


@pytest.mark.parametrize("names", [[10, 20, 30, 45], ["ant", "bee", "cat", "dog"]])
def test_class_labels_come_back_as_given(names):
    labels = np.array(names)[y]
    assert_array_equal(SOMClassifier().fit(X, labels).predict(X), labels)


@pytest.mark.parametrize("smoothing", [0, 0.5])
def test_nodes_that_won_nothing_have_sound_probabilities(smoothing):
    model = SOMClassifier(SphericalSOM(2562), smoothing=smoothing).fit(X[:40], y[:40])
    assert (model.som_.hits_ == 0).any()
    assert_allclose(model.node_proba_.sum(axis=1), 1)
    assert model.score(X, y) > 0.98
    assert u_matrix(model).shape == (2562,)


def test_well_filled_nodes_keep_their_own_mean():
    target = np.sin(X[:, 0])
    model = SOMRegressor().set_params(som__n_nodes=12).fit(X, target)
    node = model.som_.hits_.argmax()
    assert model.node_values_[node] == pytest.approx(
        target[model.som_.labels_ == node].mean(), abs=0.01
    )


def test_wrappers_and_metrics_work_over_a_sequence_map():
    rng = np.random.default_rng(0)
    biases = np.repeat([0.1, 0.9], 20)
    sequences = ["".join(rng.choice(["x", "y"], 60, p=[bias, 1 - bias])) for bias in biases]
    som = HMMSphericalSOM(n_nodes=12, random_state=0)
    model = SOMClassifier(som).fit(sequences, biases > 0.5)
    assert model.score(sequences, biases > 0.5) == 1
    assert SOMRegressor(som).fit(sequences, biases).score(sequences, biases) > 0.98
    best = model.transform(sequences).min(axis=1)
    assert quantization_error(model, sequences) == pytest.approx(best.mean(), rel=1e-5)
    assert u_matrix(model, kind="likelihood", per="edge").shape == (30,)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("metric", "fill"), [("euclidean", np.nan), ("cosine", 0.0)])
def test_blank_rows_change_neither_size_nor_count_nor_targets(container, metric, fill):
    padded = container(np.vstack([X, np.full((4000, 4), fill)]))
    som = SphericalSOM(metric=metric, random_state=0)
    assert SOMClusterer(som).fit(padded).n_clusters_ == SOMClusterer(som).fit(X).n_clusters_
    regressor = SOMRegressor(som).fit(padded, np.r_[y, np.full(4000, 99)])
    assert regressor.som_.grid_.n_nodes == som.fit(X).grid_.n_nodes
    assert regressor.node_values_.max() < 3.001


def test_a_blank_batch_leaves_the_map_alone():
    som = SphericalSOM(42, random_state=0).fit(X)
    before = som.score_samples(X)
    assert_array_equal(som.partial_fit(np.full((500, 4), np.nan)).score_samples(X), before)


def test_the_seed_of_the_map_fixes_the_clusters():
    clusterer = SOMClusterer(SphericalSOM(162, random_state=0), n_clusters=9)
    assert_array_equal(clusterer.fit_predict(X), clusterer.fit_predict(X))


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("boolean", "b")])
def test_nullable_labels_keep_their_type(dtype, kind):
    labels = pd.Series(y % 2).astype(dtype)
    assert SOMClassifier().fit(X, labels).predict(X).dtype.kind == kind


@pytest.mark.parametrize("estimator", [SOMClassifier, SOMRegressor])
@pytest.mark.parametrize(
    "targets",
    [
        ["a", np.nan, "b"],
        ["a", None, "b"],
        pd.Series(["a", None, "b"], dtype="string"),
        np.ma.masked_equal([0, -1, 1], -1),
    ],
)
def test_a_missing_target_is_refused_by_row(estimator, targets):
    with pytest.raises(ValueError, match="no value in row 1"):
        estimator().fit(X[:3], targets)


@pytest.mark.parametrize("column", [["a", "b", "c"], pd.date_range("2020", periods=3)])
def test_a_column_without_numbers_is_named(column):
    with pytest.raises(ValueError, match="Column 'extra'"):
        SOMClusterer().fit(pd.DataFrame({"size": [1.0, 2.0, 3.0], "extra": column}))


def test_a_polars_column_of_text_is_named():
    frame = pytest.importorskip("polars").DataFrame({"size": [1.0, 2.0], "extra": ["a", "b"]})
    with pytest.raises(ValueError, match="Column 'extra'"):
        SOMClusterer().fit(frame)


def test_repeated_rows_add_no_clusters():
    X = np.repeat(make_blobs(300, 4, centers=4, random_state=0)[0], 10, axis=0)
    assert SOMClusterer(random_state=0).fit(X).n_clusters_ == 4
