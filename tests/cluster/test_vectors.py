from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_digits, load_iris, make_blobs, make_circles, make_moons
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score as ari

from sklearn_ssom import SOMClusterer, SphericalSOM
from sklearn_ssom.plot import write_report

X, y = make_blobs(600, centers=15 * np.eye(3), random_state=1)


def fit(X, **parameters):
    return SOMClusterer(random_state=1, **parameters).fit(X)


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "count"), [(150, 300, 5), (90, 60, 1), (50, 80, 2), (80, 200, 10)]
)
def test_blobs_in_many_columns_are_counted(n_rows, n_columns, count):
    X, y = make_blobs(n_rows, n_columns, centers=count, random_state=3)
    assert ari(y, fit(X).labels_) == 1


@pytest.mark.parametrize(("count", "n_rows"), [(1, 500), (2, 500), (4, 2000)])
def test_yes_or_no_answers_are_grouped_by_their_source(count, n_rows):
    y = np.arange(n_rows) % count
    chances = np.where(np.arange(12) % count == y[:, None], 0.92, 0.08)
    answers = np.random.default_rng(1).random(chances.shape) < chances
    assert ari(y, fit(1.0 * answers).labels_) > 0.9


def test_even_noise_is_one_cluster():
    assert fit(np.random.default_rng(1).random((4000, 2))).n_clusters_ == 1


@pytest.mark.parametrize("bulk", ["normal", "uniform", "exponential"])
def test_a_far_rare_group_is_found_in_any_bulk(bulk):
    X = getattr(np.random.default_rng(1), bulk)(size=(60_000, 6))
    X[:20] -= 14 * X.std()
    model = fit(X)
    assert ari(np.arange(len(X)) < 20, model.cut(2).labels_) == 1
    assert model.n_clusters_ > 1
    assert model.cut(2).stability_.min() > 0.99


def test_the_count_grows_and_a_ceiling_warns():
    centres = 25 * np.column_stack(np.divmod(np.arange(49), 7))
    X, y = make_blobs(3000, centers=centres, random_state=1)
    assert ari(y, fit(X).labels_) == 1
    with pytest.warns(UserWarning, match="limit of 20; raise max_clusters"):
        assert fit(X, max_clusters=20).n_clusters_ <= 20


def test_links_judge_digits_and_gaussians_judge_irises():
    X, y = load_digits(return_X_y=True)
    model = fit(X)
    assert model.grouped_by_ == "links"
    assert model.criterion_.argmin() + 1 == model.n_clusters_
    assert ari(y, model.labels_) > 0.65
    assert_array_equal(model.cut(12).labels_, fit(X, n_clusters=12).labels_)
    for count in 1, 24, 40:
        assert_array_equal(np.unique(model.cut(count).labels_), np.arange(count))
    X, y = load_iris(return_X_y=True)
    model = fit(X, n_clusters=3)
    assert model.grouped_by_ == "likelihood"
    assert ari(y, model.labels_) > 0.85


@pytest.mark.parametrize("linkage", ["gaussian", "ward"])
def test_true_groups_are_stable_and_sure_and_forced_ones_are_not(linkage):
    model = fit(X, linkage=linkage)
    forced = model.cut(9)
    assert_allclose(model.stability_, np.ones(3))
    assert model.predict_proba(X).max(axis=1).min() > 0.99
    assert forced.stability_.shape == (9,)
    assert forced.stability_.mean() < 0.75
    chances = forced.predict_proba(X)
    assert chances.max(axis=1).mean() < 0.9
    assert_allclose(chances.sum(axis=1), 1)
    assert_array_equal(chances.argmax(axis=1), forced.labels_)


@pytest.mark.parametrize("make", [make_moons, partial(make_circles, factor=0.5)])
def test_curved_groups_with_a_gap_are_kept_whole(make):
    X, y = make(1500, noise=0.04, random_state=7)
    model = fit(X)
    assert ari(y, model.cut(2).labels_) == 1
    assert ari(y, model.labels_) > 0.99
    assert model.stability_.min() > 0.75
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.labels_)
    assert_array_equal(model.cut(9).cut("auto").labels_, model.labels_)
    assert model.cut(9).n_clusters_ == 9


@pytest.mark.parametrize("cloud", ["lognormal", "exponential"])
@pytest.mark.parametrize("shape", [(2000, 2), (1000, 5), (20_000, 4)])
def test_a_skewed_cloud_is_one_cluster_but_for_its_farthest_rows(cloud, shape):
    X = getattr(np.random.default_rng(1), cloud)(size=shape)
    assert (fit(X).labels_ == 0).mean() > 0.99


def test_one_skewed_column_seldom_loses_its_tail():
    columns = (np.random.default_rng(seed).lognormal(size=(2000, 1)) for seed in range(6))
    assert sum((fit(X).labels_ == 0).mean() > 0.98 for X in columns) >= 5


def test_skewed_groups_are_each_one_cluster():
    rng, y = np.random.default_rng(1), np.arange(600) % 3
    assert ari(y, fit(rng.lognormal(0, 0.6, (600, 2)) + 8 * np.eye(3, 2)[y]).labels_) > 0.95


@pytest.mark.parametrize(("count", "n_rows", "distance"), [(2, 200, 4), (3, 1200, 4), (9, 900, 5)])
def test_groups_that_overlap_across_a_dip_stay_apart(count, n_rows, distance):
    centres = distance * np.column_stack(np.divmod(np.arange(count), 3))
    assert fit(make_blobs(n_rows, centers=centres, random_state=1)[0]).n_clusters_ == count


@pytest.mark.parametrize("seed", range(4))
def test_two_small_groups_with_a_shallow_dip_stay_apart(seed):
    assert fit(make_blobs(150, centers=[[0, 0], [0, 3.8]], random_state=seed)[0]).n_clusters_ == 2


def test_scattered_rows_are_no_bridge_between_groups():
    X, y = make_blobs(900, centers=[[0, 0], [8, 0], [4, 8]], random_state=1)
    scattered = np.random.default_rng(1).uniform(-8, 16, (150, 2))
    assert ari(y, fit(np.vstack([X, scattered])).labels_[:900]) > 0.95


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_chances_do_not_depend_on_the_unit(unit):
    chances = fit(X * unit).predict_proba(X * unit)
    assert chances.max(axis=1).min() > 0.99


@pytest.mark.parametrize("count", [2, 4])
def test_a_few_repeated_rows_are_sure_of_their_groups(count):
    X = np.repeat(np.eye(count), 40, axis=0)
    assert_allclose(fit(X, n_clusters=count).predict_proba(X).max(axis=1), 1)


def test_a_redraw_that_is_all_noise_does_not_fail_the_fit():
    assert fit(X[:20], clusterer=DBSCAN(100, min_samples=19)).n_clusters_ == 1


def test_a_frozen_map_is_grouped_by_the_new_rows_and_left_alone():
    som = SphericalSOM(162, random_state=0).fit(X)
    before = joblib.hash(som)
    model = fit(X[y < 2], som=FrozenEstimator(som))
    assert joblib.hash(som) == before
    assert_array_equal(model.som_.prototypes_, som.prototypes_)
    assert ari(y[y < 2], model.labels_) == 1


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_rows_get_the_clusters_and_chances_of_dense_ones(container):
    model = fit(container(X))
    assert ari(y, model.labels_) == 1
    assert_allclose(model.predict_proba(container(X)), model.predict_proba(X), atol=1e-6)


def test_copies_of_rounded_rows_add_no_clusters():
    assert ari(np.tile(y, 8), fit(np.tile(X.round(1), (8, 1))).labels_) == 1


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_repeated_rows_are_each_a_group(count):
    y = np.arange(200) % count
    assert ari(y, fit(X[y]).labels_) == 1


def test_a_model_of_format_1_has_no_stability_and_can_be_cut():
    saved = joblib.load(Path(__file__).parents[1] / "saved/format_1/SOMClusterer.joblib")
    for model in saved["model"], saved["model"].cut(4):
        assert_array_equal(model.stability_, np.full(model.n_clusters_, np.nan))
        chances = model.predict_proba(saved["X"])
        assert_array_equal(chances.argmax(axis=1), model.predict(saved["X"]))


def test_the_report_shows_stability(tmp_path):
    model = fit(X, n_clusters=7)
    page = write_report(model, X, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "clusters often change" in page
    for overlap in model.stability_:
        assert f"{overlap:.2f}" in page
