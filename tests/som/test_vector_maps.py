import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.model_selection import GridSearchCV

from sklearn_ssom import PlanarSOM, SphericalSOM
from sklearn_ssom.metrics import quantization_error, topographic_error

DIGITS = load_digits().data
BLOBS = make_blobs(600, 5, centers=4, random_state=0)[0]


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("distance", [0, 1e5])
def test_winners_and_distances_match_brute_force(dtype, metric, distance):
    X = np.vstack([BLOBS, BLOBS + distance * (metric == "euclidean")]).astype(dtype)
    som = SphericalSOM(162, metric=metric).fit(X)
    truth = cdist(X, som.prototypes_, metric)
    assert_allclose(som.transform(X), truth, rtol=1e-3, atol=1e-6)
    assert_array_equal(som.predict(X), som.transform(X).argmin(axis=1))
    assert_array_equal(som.predict(X), som.labels_)
    if metric == "euclidean":
        assert_array_equal(som.labels_, truth.argmin(axis=1))


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_extreme_scales_and_queries_stay_exact(factor):
    som = SphericalSOM(42).fit(BLOBS * factor)
    queries = np.vstack([BLOBS * factor, BLOBS])
    nearest = cdist(queries, som.prototypes_).min(axis=1)
    assert_allclose(
        np.linalg.norm(queries - som.prototypes_[som.predict(queries)], axis=1), nearest
    )


def test_an_epoch_is_the_textbook_batch_rule():
    start = BLOBS[:162]
    som = SphericalSOM(162, n_epochs=1, init=start, radius=1.5).fit(BLOBS)
    pull = np.exp(-(som.grid_.distances(np.arange(162), cdist(BLOBS, start).argmin(1)) ** 2) / 4.5)
    assert_allclose(som.prototypes_, pull @ BLOBS / pull.sum(axis=1)[:, None], atol=2e-3)


def test_an_online_step_decays_exponentially_with_the_angle():
    start = np.arange(1.0, 163)[:, None]
    som = SphericalSOM(162, algorithm="online", n_epochs=1, init=start, radius=2, initial_radius=2)
    moved = 1 - som.fit([[0.0]]).prototypes_[:, 0] / start[:, 0]
    angles = som.grid_.distances(np.array([0]), np.arange(162))[0]
    assert_allclose(moved, 0.5 * np.exp(-angles * np.sqrt(3) / 2), atol=4e-3)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("som", [SphericalSOM(92), PlanarSOM((8, 10)), PlanarSOM(toroidal=True)])
def test_training_orders_the_map(som, algorithm):
    som.set_params(algorithm=algorithm, radius=1.2, init="random", random_state=0).fit(DIGITS)
    assert topographic_error(som, DIGITS) < 0.06
    assert quantization_error(som, DIGITS) < 0.75 * cdist(DIGITS, [DIGITS.mean(axis=0)]).mean()


def test_an_offset_does_not_change_a_float32_map():
    X = DIGITS.astype(np.float32)
    near, far = (SphericalSOM(92, random_state=0).fit(X + offset) for offset in (0, 1e4))
    assert_allclose(far.prototypes_ - 1e4, near.prototypes_, atol=2e-3)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize(
    "X",
    [
        np.ones((20, 3)),
        BLOBS[:, :1],
        np.tile(BLOBS[:6], 600),
        BLOBS[:1],
        BLOBS * [1, 0, 1, np.nan, 1],
    ],
)
def test_degenerate_shapes_give_finite_results(X, algorithm):
    som = SphericalSOM(algorithm=algorithm, random_state=0).fit(X)
    assert np.isfinite(som.score_samples(X)).all()
    assert_allclose(np.linalg.norm(som.embed(X), axis=1), 1)


@pytest.mark.parametrize(("X", "words"), [(BLOBS[:, :1], "features"), ([[np.inf] * 5], "infinity")])
def test_bad_queries_are_refused(X, words):
    with pytest.raises(ValueError, match=words):
        SphericalSOM().fit(BLOBS).predict(X)


def test_gaps_are_measured_as_scikit_learn_does_and_filled_from_the_map():
    X = with_gaps(DIGITS)
    som = SphericalSOM(random_state=0).fit(X)
    assert_allclose(som.transform(X), nan_euclidean_distances(X, som.prototypes_), rtol=1e-6)
    by_mean = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    assert np.linalg.norm(som.impute(X) - DIGITS) < 0.66 * np.linalg.norm(by_mean - DIGITS)


def test_a_blank_row_is_never_a_good_match():
    X = np.vstack([BLOBS, [np.nan] * 5])
    som = SphericalSOM().fit(X)
    assert som.transform(X).min(axis=1).argmax() == som.score_samples(X).argmin() == len(BLOBS)
    assert_array_equal(som.labels_, som.predict(X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("X", [DIGITS[:400], with_gaps(DIGITS[:400])])
def test_sparse_input_gives_the_dense_map(X, metric):
    X = np.vstack([X, np.zeros(64)])
    dense, thin = (SphericalSOM(42, metric=metric).fit(data) for data in (X, sparse.csr_array(X)))
    assert_allclose(thin.prototypes_, dense.prototypes_, atol=1e-8)
    assert_allclose(thin.impute(sparse.csr_array(X)).toarray(), dense.impute(X), atol=1e-8)


def test_weights_act_as_repeats():
    weights = np.random.default_rng(0).integers(0, 4, len(BLOBS))
    weighted = SphericalSOM(42).fit(BLOBS, sample_weight=weights)
    repeated = SphericalSOM(42).fit(BLOBS.repeat(weights, axis=0))
    assert_allclose(weighted.prototypes_, repeated.prototypes_, atol=1e-8)


def test_the_pca_start_spans_the_leading_axes():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    X = rng.normal(size=(2000, 6)) * [9, 6, 4, 0.1, 0.1, 0.1] @ axes + 500
    spread = ((SphericalSOM(42, n_epochs=0).fit(X).prototypes_ - 500) @ axes.T).std(axis=0)
    assert_allclose(spread, [9, 6, 4, 0, 0, 0], atol=0.4)


def test_predict_changes_nothing_and_ignores_block_borders():
    som = SphericalSOM(2562).fit(BLOBS)
    saved, block = pickle.dumps(som), 2**20 // (2562 + 5)
    for n_rows in block - 1, block, block + 1:
        assert_array_equal(som.predict(BLOBS[:n_rows]), som.labels_[:n_rows])
    assert pickle.dumps(som) == saved


def test_one_seed_gives_one_map_on_any_number_of_threads():
    X = make_blobs(40_000, 16, random_state=0)[0]
    one, two = (SphericalSOM(642, random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    assert_array_equal(one.prototypes_, two.prototypes_)
    assert_array_equal(one.labels_, two.predict(X))
    assert_array_equal(one.transform(X), two.transform(X))


@pytest.mark.parametrize("shape", [(50_000, 6), (5000, 200)])
def test_shortcuts_keep_a_small_distant_cluster(shape):
    X = make_blobs(*shape, centers=8, random_state=0)[0]
    X[:10, 0] += 300
    fast, plain = (SphericalSOM(252, shortcuts=on, random_state=0).fit(X) for on in (True, False))
    assert quantization_error(fast, X[:10]) < 1.1 * quantization_error(plain, X[:10])
    assert not np.isin(fast.labels_[10:], fast.labels_[:10]).any()


def test_a_stream_nears_the_batch_fit_and_survives_saving():
    X = np.random.default_rng(0).random((20_000, 4))
    som, saved = SphericalSOM(92, random_state=0), SphericalSOM(92, random_state=0)
    for batch in np.array_split(X, 40):
        som.partial_fit(batch)
        saved = pickle.loads(pickle.dumps(saved.partial_fit(batch)))
    assert_array_equal(som.prototypes_, saved.prototypes_)
    assert quantization_error(som, X) < 1.02 * quantization_error(
        SphericalSOM(92, random_state=0).fit(X), X
    )
    assert np.isfinite(som.partial_fit(with_gaps(X)).partial_fit(X[:1]).prototypes_).all()


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).random((100_000, 64)))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    SphericalSOM(42).fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


def test_scores_are_a_mixture_density():
    som = SphericalSOM(12).fit(BLOBS)
    shares = (som.hits_ + 0.1) / (som.hits_ + 0.1).sum()
    exponents = -cdist(BLOBS, som.prototypes_, "sqeuclidean") / (2 * som.variance_)
    truth = logsumexp(exponents, b=shares, axis=1) - 2.5 * np.log(2 * np.pi * som.variance_)
    assert_allclose(som.score_samples(BLOBS), truth, rtol=1e-5)


def test_grid_search_does_not_pick_the_largest_map():
    grid = {"n_nodes": [12, 92, 2562], "radius": [0.3, 0.7]}
    assert GridSearchCV(SphericalSOM(), grid, cv=3).fit(BLOBS).best_params_["n_nodes"] <= 92


def test_tables_go_in_and_come_out():
    frame = pd.DataFrame(BLOBS, columns=list("abcde"))
    som = PlanarSOM((2, 3)).set_output(transform="pandas").fit(frame)
    distances = som.transform(frame)
    assert list(distances.columns) == [f"planarsom{node}" for node in range(6)]
    assert_array_equal(som.inverse_transform(distances), som.inverse_transform(som.labels_))


def test_pandas_na_in_a_list_is_a_gap_and_polars_times_are_refused():
    np.testing.assert_allclose(
        SphericalSOM(12).fit([[1, pd.NA], [3, 3], [None, 4]]).mean_, [2, 3.5]
    )
    times = pl.DataFrame({"day": np.array(["2026-01-01", "2026-01-02"], "M8[D]"), "x": [1.0, 2.0]})
    with pytest.raises(ValueError, match="Column 'day'"):
        SphericalSOM(12).fit(times)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_column_is_imputed_only_once_it_has_been_seen(container):
    complete = np.random.default_rng(0).normal(50, 1, (100, 3))
    X = complete.copy()
    X[:, 2] = X[0] = np.nan
    som = SphericalSOM(12).fit(container(X))
    assert_array_equal(np.isnan(som.impute(X)), np.tile([False, False, True], (100, 1)))
    assert_allclose(som.partial_fit(complete).impute(X), 50, atol=5)
