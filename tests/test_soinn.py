import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from benchmarks._shapes import noisy_shapes
from sklearn_ssom import SOINN


def agreement(model, X, shapes):
    return adjusted_rand_score(shapes[shapes >= 0], model.predict(X[shapes >= 0]))


@pytest.mark.parametrize("seed", range(3))
def test_rings_a_band_and_blobs_are_found_under_noise(seed):
    X, shapes = noisy_shapes(5000, seed)
    model = SOINN(random_state=seed).fit(X)
    assert model.n_clusters_ == 5
    assert agreement(model, X, shapes) > 0.98
    assert np.mean(model.transform(X[shapes >= 0]).min(axis=0) < 0.02) > 0.95
    assert_array_equal(*model.node_labels_[model.edges_].T)
    assert model.score(X[shapes >= 0]) > model.score(X[shapes < 0]) + 4


def test_a_stream_gives_one_network_however_it_is_cut():
    X, shapes = noisy_shapes(50_000, seed=0)
    whole, pieces = SOINN().partial_fit(X), SOINN()
    for batch in np.split(X, [1, 2, 500, 20_001]):
        pieces.partial_fit(batch)
    assert_array_equal(pieces.nodes_, whole.nodes_)
    assert agreement(pieces, X, shapes) > 0.98


def test_a_new_cluster_is_learnt_and_the_old_ones_are_kept():
    X, blobs = make_blobs(15_000, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    model = SOINN().partial_fit(X[blobs < 2]).partial_fit(X[blobs == 2])
    assert agreement(model, X, blobs) > 0.98


def test_a_few_inputs_follow_the_published_steps():
    # 0 and 10 start the network; 2 links them and pulls both; 50 is too far and becomes a node.
    model = SOINN(separation=None).partial_fit([[0], [10], [2], [50]])
    assert_allclose(model.nodes_.ravel(), [1, 10 - 8 / 200])
    assert model.edges_.tolist() == [[0, 1]]
    assert_allclose(model.partial_fit([[48]]).nodes_.ravel(), [1, 10 - 8 / 200])


def test_blobs_in_ten_dimensions_are_counted():
    X, blobs = make_blobs(2000, 10, centers=8, random_state=0)
    assert agreement(SOINN(random_state=0).fit(X), X, blobs) == 1


@pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((50, 2))])
def test_one_distinct_point_is_one_cluster(X):
    model = SOINN().fit(X)
    assert model.n_clusters_ == 1
    assert np.isfinite(model.score(X))


def test_damaged_edges_are_refused():
    X, _ = noisy_shapes(500, seed=0)
    model = SOINN().fit(X)
    model._network_[2][0, 0] = 10**6
    with pytest.raises(ValueError, match="fit the model again"):
        model.partial_fit(X)


def test_masked_values_are_refused():
    with pytest.raises(ValueError, match="masked values"):
        SOINN().fit(np.ma.masked_equal([[0, 1], [2, -999]], -999))


@pytest.mark.parametrize("decimals", [1, 9])
def test_copies_of_rows_make_no_clusters(decimals):
    X, blobs = make_blobs(150, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    model = SOINN(random_state=0).fit(X.round(decimals).repeat(30, axis=0))
    assert adjusted_rand_score(blobs.repeat(30), model.labels_) > 0.98


@pytest.mark.parametrize("n_features", [2, 10])
def test_many_clusters_are_found_or_else_missed_aloud(n_features):
    centres = 15 * np.pad(list(np.ndindex(9, 9)), [(0, 0), (0, n_features - 2)])
    X, blobs = make_blobs(5000, centers=centres, random_state=0)
    assert agreement(SOINN(random_state=0).fit(X), X, blobs) > 0.99
    for call in (SOINN().partial_fit, SOINN(min_cluster_share=0.02, random_state=0).fit):
        with pytest.warns(UserWarning, match="81 separate groups.*prune_every"):
            call(X)
