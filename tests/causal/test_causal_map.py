import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_ssom import CausalSOM, metrics
from sklearn_ssom._kernels import dependence
from sklearn_ssom.datasets import make_causal_mixture


def accuracy(filters, masks):
    return (filters == masks).all(axis=1).mean()


@pytest.fixture(scope="module")
def data():
    return make_causal_mixture(model=3, n_features=5, random_state=0)


@pytest.fixture(scope="module")
def som(data):
    return CausalSOM(random_state=0).fit(data[0])


@parametrize_with_checks([CausalSOM(12, algorithm="online", n_epochs=2)])
def test_scikit_learn_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "n_regimes", "least"),
    [
        *((model, 1, 0.99) for model in (1, "parabola", "circle", "weak", "two_pairs", "sum")),
        (2, 2, 0.99),
        (3, 2, 0.99),
        ("three_switched", 3, 0.99),
        ("two_hidden", 2, 0.9),
        ("three_hidden", 3, 0.79),
    ],
)
def test_unseen_rows_get_the_planted_masks(model, n_regimes, least):
    X, masks = make_causal_mixture(3000, model=model, n_features=10, random_state=1)
    som = CausalSOM().fit(X[:1000])
    assert len(som.regimes_) == n_regimes
    assert accuracy(som.transform(X[1000:]), masks[1000:]) >= least


@pytest.mark.parametrize("n_terms", [2, 3])
@pytest.mark.parametrize("seed", range(8))
def test_a_sum_is_not_cut_into_slices(n_terms, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((1000, n_terms + 2))
    X[:, 0] = X[:, 1:-1].sum(axis=1) + rng.normal(0, 0.1, len(X))
    assert accuracy(CausalSOM(12).fit(X).filters_, [1] * (n_terms + 1) + [0]) == 1


def test_rows_beyond_the_search_sample_reveal_a_faint_pair():
    X, masks = make_causal_mixture(40_000, model=3, n_features=5, random_state=0)
    X[:, 4] += 0.07 * X[:, 3]
    masks[:, 3:] = 1
    assert accuracy(CausalSOM(12, n_epochs=2).fit(X).filters_, masks) > 0.99


def test_a_leak_at_a_border_is_no_pair_however_many_rows_there_are():
    rng = np.random.default_rng(0)
    X = rng.random((100_000, 3))
    linked = X[:, 2] < 0.5
    X[linked, 1] = X[linked, 0] + rng.normal(0, 0.05, linked.sum())
    assert accuracy(CausalSOM(12, n_epochs=1).fit(X).filters_, np.outer(linked, [1, 1, 0])) > 0.99


def test_filters_ignore_increasing_transforms_column_order_and_the_seed():
    X = make_causal_mixture(1500, model="three_hidden", random_state=0)[0]
    order = [4, 0, 5, 2, 1, 3]
    bent = np.column_stack([np.exp(5 * X[:, :2]), 1e-9 * X[:, 2:4], X[:, 4:] ** 3])[:, order]
    filters = CausalSOM(random_state=0).fit(X[:1000]).transform(X)
    assert_array_equal(
        CausalSOM(random_state=1).fit(bent[:1000]).transform(bent), filters[:, order]
    )


NOISES = {
    "skewed": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "counts": lambda rng, shape: rng.poisson(1.5, shape),
    "binary": lambda rng, shape: rng.random(shape) < 0.5,
    "rare": lambda rng, shape: rng.random(shape) < 0.005,
    "constant": lambda rng, shape: np.ones(shape),
    "blank rows": lambda rng, shape: np.where(
        rng.random((shape[0], 1)) < 0.6, np.nan, rng.random(shape)
    ),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("shape", [(1, 3), (4, 30), (200, 1), (1000, 20)])
def test_independent_features_get_empty_filters(noise, shape):
    rng = np.random.default_rng(0)
    for _ in range(5):
        assert not CausalSOM(12, n_epochs=1).fit(NOISES[noise](rng, shape)).filters_.any()


def test_odd_columns_get_the_right_mask():
    rng = np.random.default_rng(0)
    value, count, flag = rng.random(1000), rng.poisson(2, 1000), rng.random(1000) < 0.5
    related = [value, value, count, rng.poisson(count + 0.5), flag, flag ^ (rng.random(1000) < 0.2)]
    unrelated = [np.ones(1000), np.full(1000, np.nan), rng.poisson(2, 1000)]
    som = CausalSOM().fit(np.column_stack(related + unrelated))
    assert accuracy(som.filters_, [1] * 6 + [0] * 3) == 1
    assert np.isfinite(som.prototypes_).all()


def test_gaps_cost_little(data):
    X, masks = data
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    assert accuracy(CausalSOM().fit(X).filters_, masks) > 0.95


def test_the_summary_names_pairs_and_measures_them_as_correlations():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((3000, 3)), columns=["rain", "price", "mud"])
    frame["mud"] = -0.8 * frame["rain"] + 0.6 * frame["mud"]
    som = CausalSOM().set_output(transform="pandas").fit(frame)
    (regime,) = som.regimes_
    assert (regime.share, regime.features) == (1, ("rain", "mud"))
    assert regime.pairs == (("rain", "mud", pytest.approx(0.8, abs=0.03)),)
    assert regime.shapes == ("falling",)
    assert_allclose(regime.correlations, stats.spearmanr(frame)[0][::2, ::2], atol=0.005)
    assert "rain ~ mud" in str(regime) and "falling" in str(regime)
    assert som.transform(frame).sum().to_dict() == {"rain": 3000, "price": 0, "mud": 3000}


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_fitted_attributes_agree(data, algorithm):
    X = data[0]
    som = CausalSOM(algorithm=algorithm, random_state=0).fit(X)
    assert_array_equal(som.labels_, som.predict(X))
    assert_array_equal(som.filters_, som.transform(sparse.csr_array(X)))
    assert_array_equal(som.hits_, np.bincount(som.labels_, minlength=162))
    for mask, regime in zip(som.masks_, som.node_regimes_, strict=True):
        assert som.regimes_[regime].features == tuple(f"x{j}" for j in np.flatnonzero(mask))
    shares = [regime.share for regime in som.regimes_]
    assert shares == sorted(shares, reverse=True)
    assert_allclose(shares, np.bincount(som.node_regimes_, som.hits_) / len(X))


def test_prototypes_follow_their_regimes_relation(som):
    x0, x1, x2 = som.prototypes_[:, :3].T
    expected = np.where(som.masks_[:, 0], 3 * x0 + 1, 2.5 - 2 * x2)
    assert (np.abs(x1 - expected) < np.where(som.masks_[:, 0], 1, 0.5)).all()


def test_rows_are_embedded_near_their_winners(som, data):
    places = som.embed(data[0])
    assert_allclose(np.linalg.norm(places, axis=1), 1)
    cosines = (places * som.grid_.coordinates[som.labels_]).sum(axis=1)
    assert cosines.min() > np.cos(som.grid_.spacing)


def test_the_u_matrix_is_high_between_regimes(som):
    heights = metrics.u_matrix(som, per="edge")
    border = np.not_equal(*som.node_regimes_[som.grid_.edges.T])
    assert border.mean() < 0.2
    assert heights[border].min() > np.median(heights[~border])


def test_the_globe_offers_the_masks(som, data):
    pytest.importorskip("plotly")
    from sklearn_ssom.plot import plot_globe

    assert "x1, x2" in plot_globe(som, data[0]).to_json()


def test_scores_are_likelihood_ratios_to_independence(som, data):
    rng = np.random.default_rng(0)
    independent = rng.permuted(np.tile(data[0], (50, 1)), axis=0)
    assert np.exp(som.score_samples(independent)).mean() == pytest.approx(1, abs=0.05)
    assert som.score(independent) < 0 < som.score(data[0])


def test_saving_and_threads_change_nothing(som, data):
    saved = pickle.dumps(som)
    assert b"causal." not in saved
    X = np.tile(data[0], (15, 1))
    loaded = pickle.loads(saved).set_params(n_jobs=2)
    assert_array_equal(loaded.predict(X), som.predict(X))
    assert_array_equal(loaded.score_samples(X), som.score_samples(X))


@pytest.mark.parametrize(("model", "least"), [(1, 0.95), (2, 0.95), (3, 0.7)])
def test_the_published_rule_nears_its_published_accuracy_at_any_scale(model, least):
    X, masks = make_causal_mixture(model=model, random_state=0)
    X = np.column_stack([X * [1000, 1, 0.001], np.ones(len(X))])
    filters = CausalSOM(algorithm="online", random_state=0).fit(X).filters_
    assert accuracy(filters, np.pad(masks, [(0, 0), (0, 1)])) >= least


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({}, np.zeros((5, 501)), "at most 500"),
        ({}, [[np.inf, 1.0]], "infinity"),
        ({}, pd.DataFrame({"town": ["a", "b"], "size": [1, 2]}), "'town'"),
        ({"max_regimes": 13}, [[1.0]], "max_regimes"),
        ({"algorithm": "online"}, [[np.nan, 1.0]], "NaN"),
        ({"algorithm": "online", "n_nodes": 3000}, np.zeros((5, 3)), "2,562 nodes"),
    ],
)
def test_a_refused_fit_names_the_cause_and_loses_nothing(som, data, parameters, X, message):
    copy = pickle.loads(pickle.dumps(som)).set_params(**parameters)
    with pytest.raises(ValueError, match=message):
        copy.fit(X)
    assert_array_equal(copy.transform(data[0]), som.filters_)


def test_left_out_ratios_match_refitting_without_each_sample():
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, 4, (2, 30), dtype=np.uint8)
    weights = rng.random(30, dtype=np.float32)
    kernel = np.exp(-np.abs(np.subtract.outer(range(4), range(4)))).astype(np.float32)
    down, across = kernel[first], kernel[second]
    tables = (down.T * weights) @ across, weights @ down, weights @ across, np.diag(kernel).copy()
    ratios = dependence.left_out_ratios(
        first, second, weights, *(table[None] for table in tables), weights.sum()
    )
    for a, ratio in enumerate(ratios[0]):
        rest = np.where(np.arange(30) == a, 0, weights)
        one, other = down[:, first[a]], across[:, second[a]]
        apart = (rest @ one) * (rest @ other) / rest.sum()
        assert ratio == pytest.approx((rest @ (one * other) + 1) / (apart + 1), rel=1e-4)


def test_the_third_model_follows_its_formulas(data):
    (x0, x1, x2, *_), masks = data[0].T, data[1]
    assert_array_equal(masks, np.where(x0[:, None] < 0.5, [1, 1, 0, 0, 0], [0, 1, 1, 0, 0]))
    noise = np.where(x0 < 0.5, (x1 - 3 * x0) / 2, x1 + 2 * x2 - 2)
    assert stats.kstest(noise, "uniform").pvalue > 0.001


@pytest.mark.parametrize("arguments", [{"model": 4}, {"model": [1]}, {"n_features": 2}])
def test_the_generator_refuses_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        make_causal_mixture(**arguments)


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("n_copies", [3, 20])
def test_copied_rows_invent_no_dependence(n_copies, decimals):
    X = np.random.default_rng(0).standard_normal((1200 // n_copies, 5))
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]
    filters = CausalSOM(12).fit(np.repeat(X.round(decimals), n_copies, axis=0)).filters_
    assert_array_equal(filters, np.tile([1, 1, 0, 0, 0], (1200, 1)))


def test_repeated_rows_of_one_hot_codes_stay_evidence():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=(2000, 4))
    labels[:1000, 1] = labels[:1000, 0]
    som = CausalSOM(12, max_regimes=1).fit(np.eye(4)[labels].reshape(2000, 16))
    assert {pair[:2] for pair in som.regimes_[0].pairs} >= {("x0", "x4"), ("x1", "x5")}


def test_gaps_do_not_weaken_a_pair():
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 2000)
    X[rng.random(X.shape) < 0.4] = np.nan
    assert CausalSOM(12).fit(X).regimes_[0].pairs[0][2] == pytest.approx(0.9, abs=0.03)


def test_features_that_are_always_linked_hide_no_regime(data):
    rng = np.random.default_rng(0)
    block = rng.standard_normal((1000, 1)) + 0.1 * rng.standard_normal((1000, 8))
    filters = CausalSOM(12).fit(np.hstack([data[0], block])).filters_
    assert accuracy(filters, np.hstack([data[1], np.ones_like(block)])) > 0.98


def test_the_published_rule_refuses_a_range_that_overflows():
    with pytest.raises(ValueError, match="column 1"):
        CausalSOM(12, algorithm="online").fit([[0, -1e308], [1, 1e308]])
