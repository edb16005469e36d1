import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari

from sklearn_ssom import GaussianHMM

MOVES = 0.94 * np.eye(3) + 0.02
MEANS = np.array([[0.0, 0], [4, 1], [8, -3]])
COVARS = np.array([[[1, 0.5], [0.5, 1]], [[0.5, 0], [0, 2]], [[1, -0.6], [-0.6, 1]]])
TRUTH = GaussianHMM.from_parameters([0.5, 0.3, 0.2], MOVES, MEANS, COVARS)
X, PATH = TRUTH.sample(3000, random_state=0)


def fit(data, n_states=3, **settings):
    return GaussianHMM(n_states, **({"random_state": 0} | settings)).fit(data)


@pytest.mark.parametrize("kind", ["full", "diag", "tied", "spherical"])
def test_a_program_for_hmmlearn_gives_the_same_numbers(kind):
    covars = {"full": COVARS, "diag": [[1, 2]] * 3, "tied": COVARS[0], "spherical": [1, 2, 3]}
    settings = {"n_components": 3, "covariance_type": kind, "init_params": "", "n_iter": 4}
    ours = GaussianHMM(**settings, tol=-np.inf, transition_prior=0, emission_prior=0)
    peer, lengths = hmm.GaussianHMM(**settings, tol=-np.inf, covars_prior=0), [1000, 5, 1995]
    for model in (ours, peer):
        model.startprob_, model.transmat_ = TRUTH.startprob_, MOVES
        model.means_, model.covars_ = MEANS + 0.5, np.array(covars[kind], dtype=float)
    assert ours.score(X, lengths) == pytest.approx(peer.score(X, lengths), rel=1e-10)
    assert ours.decode(X, lengths)[0] == pytest.approx(peer.decode(X, lengths)[0], rel=1e-10)
    assert (ours.predict(X, lengths) == peer.predict(X, lengths)).all()
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-9)
    with pytest.warns(ConvergenceWarning, match="n_iter=4"):
        ours.fit(X, lengths)
    peer.fit(X, lengths)
    for name in ("startprob_", "transmat_", "means_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-8)
    assert ours.bic(X) == pytest.approx(peer.bic(X), rel=1e-9)
    assert ours.monitor_.history == pytest.approx(list(peer.monitor_.history))
    assert ours.get_stationary_distribution() == pytest.approx(peer.get_stationary_distribution())


def test_parameters_that_are_not_learnt_stay():
    model = GaussianHMM(n_components=3, params="tc", init_params="stc", random_state=0)
    model.means_ = MEANS[::-1]
    np.testing.assert_allclose(model.fit(X).means_, MEANS[::-1], atol=1e-12)
    assert np.mean(model.predict(X) == 2 - PATH) > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_every_seed_finds_clear_states_in_one_order(seed):
    model = fit(X, random_state=seed)
    assert np.mean(model.predict(X) == PATH) > 0.99
    np.testing.assert_allclose(model.means_, MEANS, atol=0.15)
    np.testing.assert_allclose(model.covars_, COVARS, atol=0.25)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e30, 0), (1, 1e9), ([1e-4, 1e5], 7)])
def test_units_do_not_matter(scale, offset):
    moved = X * scale + offset
    assert np.mean(fit(moved).predict(moved) == fit(X).predict(X)) > 0.999


def test_states_far_apart_keep_their_own_variance():
    far = X + 1e4 * PATH[:, None]
    np.testing.assert_allclose(fit(far).covars_, COVARS, atol=0.25)


def spoiled(how):
    rng, data = np.random.default_rng(0), X.copy()
    if how == "gaps":
        data[rng.random(X.shape) < 0.2] = np.nan
    if how == "spikes":
        data[[*rng.integers(len(X), size=20), -1], 0] = rng.choice([-9999, 80, 1e8], 21)
    extra = {"constant": X[:, 0] * 0 + 0.1, "copied": 2 * X[:, 0], "dead": X[:, 0] * np.nan}
    return np.c_[data, extra[how]] if how in extra else data


@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize("how", ["gaps", "spikes", "constant", "copied", "dead"])
def test_spoiled_data_give_the_same_states(how, kind):
    model = fit(spoiled(how), covariance_type=kind)
    assert ari(PATH, model.predict(spoiled(how))) > 0.97
    np.testing.assert_allclose(model.means_[:, :2], MEANS, atol=0.2)
    assert np.isfinite(model.score(spoiled(how)))


def test_gaps_do_not_bias_the_covariances_and_each_iteration_gains():
    model = fit(spoiled("gaps"), transition_prior=0, emission_prior=0)
    np.testing.assert_allclose(model.covars_, fit(X).covars_, atol=0.12)
    assert (np.diff(model.history_) > -1e-8).all()


def test_a_rare_state_that_lasts_is_no_spike():
    data = np.random.default_rng(0).normal(size=5000)
    data[2000:2030] += 40
    assert np.flatnonzero(fit(data, 2).predict(data)).tolist() == list(range(2000, 2030))


def test_a_rare_brief_state_is_kept_if_the_user_names_it():
    rng = np.random.default_rng(0)
    is_rare = rng.random(3000) < 0.02
    data, preset = rng.normal(size=3000) + 50 * is_rare, GaussianHMM(2, init_params="stc")
    preset.means_ = np.array([[0.0], [45]])
    for model in (GaussianHMM(2).fit(data, states=is_rare * 1), preset.fit(data)):
        assert model.means_.ravel() == pytest.approx([0, 50], abs=0.4)
    assert fit(data, 2).n_spikes_ == is_rare.sum()


@pytest.mark.parametrize("wild", [-9999, 1e9, 9.97e36])
def test_a_wild_value_spoils_neither_the_path_nor_the_choice_of_model(wild):
    data = X.copy()
    data[700, 0] = wild
    assert np.mean(TRUTH.predict(data) == PATH) > 0.99
    assert np.argmin([fit(data, n, n_init=4).bic(data) for n in (1, 2, 3)]) == 2


def test_lists_of_rows_are_one_table_where_nothing_else_can_be_meant():
    model = GaussianHMM(3, random_state=0).fit(X.tolist(), [1000.0, 2000.0])
    assert (model.n_components, model.n_features) == (3, 2)
    assert (model.predict(X[:5].tolist()) == model.predict(X[:5])).all()


def test_heavy_tailed_returns_have_a_calm_and_a_wild_regime_on_their_dates():
    rng, wild = np.random.default_rng(0), np.repeat([0, 1, 0, 1, 0], [900, 200, 700, 150, 500])
    dates = pd.bdate_range("2010", periods=len(wild))
    returns = pd.Series(rng.standard_t(6, len(wild)) * np.where(wild, 0.02, 0.006), dates, name="r")
    path = fit(returns, 2).predict(returns)
    assert path.index.equals(dates) and np.mean(path == wild) > 0.98
    assert fit(returns, 2).predict([returns[:9], returns[9:]])[1].index.equals(dates[9:])


def test_auto_finds_the_states_and_the_order_of_switching_dynamics():
    rng, path = np.random.default_rng(0), np.arange(4000) // 200 % 2
    data = rng.normal(size=len(path))
    for step in range(1, len(path)):
        data[step] += (0.8, -0.8)[path[step]] * data[step - 1]
    model = fit(data, "auto", order="auto")
    assert (model.n_states_, model.order_) == (2, 1)
    assert np.sort(model.coefs_.ravel()) == pytest.approx([-0.8, 0.8], abs=0.04)
    assert ari(path, model.predict(data)) > 0.95
    assert model.predict_next(data[:150])[0, 0] == pytest.approx(0.8 * data[149], abs=0.15)
    again = fit(model.sample(8000, random_state=0)[0], 2, order=1)
    assert np.sort(again.coefs_.ravel()) == pytest.approx([-0.8, 0.8], abs=0.05)
    plain = fit(X, "auto", order="auto")
    assert (plain.n_states_, plain.order_) == (3, 0)


def test_a_left_to_right_model_follows_time():
    rng = np.random.default_rng(0)
    paths = [np.repeat([0, 1, 2], rng.integers(5, 20, 3)) for _ in range(30)]
    data = [rng.normal(np.array([5, -5, 0])[path]) for path in paths]
    model = fit(data, topology="left-to-right", final_state=True)
    assert np.mean(np.concatenate(model.predict(data)) == np.concatenate(paths)) > 0.99
    assert not np.tril(model.transmat_, -1).any()


def test_a_few_known_states_name_them_all():
    known = np.where(np.arange(len(X)) % 100, -1, (PATH + 1) % 3)
    model = GaussianHMM(3, random_state=0).fit(X, states=known)
    assert np.mean(model.predict(X) == (PATH + 1) % 3) > 0.99


def test_weights_act_as_copies():
    parts = np.split(X, 3)
    weighted = GaussianHMM(3, random_state=0).fit(parts, sample_weight=[1, 0, 2])
    copied = fit([parts[0], parts[2], parts[2]])
    np.testing.assert_allclose(weighted.means_, copied.means_, atol=1e-3)
    assert copied.score(parts, sample_weight=[1, 0, 2]) == pytest.approx(
        copied.score([parts[0], parts[2], parts[2]])
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.r_[X[:, 0], np.inf], "infinity"),
        ([X, np.r_[X, [[0, -np.inf]]]], r"X\[1\] holds -inf"),
        (X * np.nan, "observed value"),
        (X.tolist(), "asarray"),
        (pd.DataFrame({"day": pd.date_range("2020", periods=9), "x": 1.0}), "'day'"),
    ],
)
def test_bad_input_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        fit(data)


def test_bad_parameters_are_named():
    with pytest.raises(ValueError, match="positive definite"):
        GaussianHMM.from_parameters([1], [[1]], [[0, 0]], [[[1, 2], [2, 1]]])
    with pytest.raises(ValueError, match="add up to the 3000 rows"):
        TRUTH.score(X, [10, 10])
    with pytest.raises(ValueError, match="expecting 2"):
        TRUTH.predict(X[:, 0])


def test_short_nested_lists_get_both_readings():
    rows = np.random.default_rng(0).normal(size=(30, 3)).tolist()
    with pytest.raises(ValueError, match=r"steps of one recording.*each is a recording"):
        GaussianHMM(2).fit(rows)
