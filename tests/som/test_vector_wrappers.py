import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import AffinityPropagation, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sklearn_ssom import HMMSphericalSOM, SOMClassifier, SOMClusterer, SOMRegressor, SphericalSOM
from sklearn_ssom.metrics import quantization_error, u_matrix
from sklearn_ssom.som._vector.linkage import cut_tree, merge_tree

X, y = make_blobs(800, centers=20 * np.eye(4), random_state=0)
LINKAGES = ["ward", "single", "complete", "average"]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_weighted_linkage_matches_scipy_on_repeated_points(linkage):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(40, 3)), rng.integers(1, 5, 40)
    tree = hierarchy.linkage(points.repeat(weights, axis=0), linkage)
    merges = merge_tree(cdist(points, points), weights, linkage)
    for count in 2, 5, 11:
        truth = hierarchy.fcluster(tree, count, "maxclust")
        assert adjusted_rand_score(truth, cut_tree(merges, count).repeat(weights)) == 1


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
    assert SOMRegressor(som).fit(sequences, biases).score(sequences, biases) > 0.9
    best = model.transform(sequences).min(axis=1)
    assert quantization_error(model, sequences) == pytest.approx(best.mean(), rel=1e-5)
    assert u_matrix(model, kind="likelihood", per="edge").shape == (30,)
