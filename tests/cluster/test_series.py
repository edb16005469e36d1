import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score as ari

from sklearn_ssom import GaussianHMM, GaussianHMMSphericalSOM, SeriesClusterer, SOMClassifier
from sklearn_ssom.metrics import change_points, topographic_error, u_matrix
from sklearn_ssom.preprocessing import cut_series


def autoregressive(factor, shape, rng):
    noise = rng.normal(size=(shape[0], shape[1] + 50, *shape[2:]))
    return lfilter([1], [1, -factor], noise, axis=1)[:, 50:]


RNG, Y = np.random.default_rng(0), np.arange(60) // 30
X = np.vstack([autoregressive(factor, (30, 90, 2), RNG) for factor in (0.8, -0.5)])


@pytest.fixture(scope="module")
def fitted():
    return SeriesClusterer().fit(X)


def test_autoregressive_sources_get_their_count_and_their_models(fitted):
    assert ari(Y, fitted.labels_) == 1 and fitted.grouped_by_ == "likelihood"
    model = fitted.models_[fitted.labels_[0]]
    assert (model.n_states_, model.order_) == (1, 1)
    np.testing.assert_allclose(model.coefs_[0, 0], 0.8 * np.eye(2), atol=0.05)
    totals = np.column_stack([hmm.score_samples(X) for hmm in fitted.models_])
    np.testing.assert_allclose(fitted.transform(X), -totals / 90)
    drawn, labels = fitted.sample(20, random_state=0)
    assert (fitted.predict(drawn) == labels).all()


def test_sources_that_differ_only_in_how_long_states_last():
    models = [
        GaussianHMM.from_parameters([0.5, 0.5], [[p, 1 - p], [1 - p, p]], [-2, 2], [1, 1])
        for p in (0.6, 0.85, 0.97)
    ]
    series = [x for seed, m in enumerate(models) for x in m.sample(30, 250, seed)[0]]
    assert ari(np.arange(90) // 30, SeriesClusterer().fit_predict(series)) > 0.96


@pytest.mark.parametrize("factor", [0, 0.9])
def test_one_stationary_source_is_one_cluster(factor):
    assert SeriesClusterer().fit(autoregressive(factor, (80, 100), RNG)).n_clusters_ == 1


def test_shapes_that_no_hmm_explains_are_grouped_by_links_at_any_length():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    waves = [np.sin, lambda t: np.sign(np.sin(t)), lambda t: t % 6.28 / 3 - 1]
    times = [np.arange(rng.integers(100, 200)) * 0.3 + rng.random() * 6 for _ in y]
    series = [waves[k](t) + rng.normal(0, 0.05, len(t)) for k, t in zip(y, times, strict=True)]
    model = SeriesClusterer().fit(series)
    assert ari(y, model.labels_) == 1 and model.grouped_by_ == "links"
    assert model.stability_.min() > 0.95
    for count in (1, 5):
        cut = model.cut(count)
        assert len(set(cut.labels_)) == count and (cut.predict(series) == cut.labels_).all()
        assert cut.score(series) == pytest.approx(model.score(series), abs=0.2)


def test_classes_that_differ_by_when_something_happens():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    middles = np.where(y, 25, 75) + rng.integers(-4, 5, 80)
    bumps = 4 * np.exp(-(((np.arange(100) - middles[:, None]) / 8) ** 2))
    labels = SeriesClusterer(n_clusters=2).fit_predict(bumps + rng.normal(0, 0.1, bumps.shape))
    assert ari(y, labels) == 1


@pytest.mark.parametrize("how", ["gaps", "spike", "offset", "constant channel", "levels"])
def test_flaws_in_the_data_make_no_clusters(how):
    rng, data = np.random.default_rng(1), X.copy()
    if how == "gaps":
        data[::2][rng.random(data[::2].shape) < 0.2] = np.nan
    elif how == "spike":
        data[3, 5, 0] = -9999
    elif how == "offset":
        data += 1e9
    else:
        data = np.dstack([data, 0 * data[..., :1]]) if how == "constant channel" else data
        data = data + 10 * rng.normal(size=(60, 1, data.shape[2]))
    model = SeriesClusterer(ignore_level=how in {"constant channel", "levels"}).fit(data)
    assert ari(Y, model.labels_) == 1


@pytest.mark.parametrize("kind", [SeriesClusterer, GaussianHMMSphericalSOM])
def test_a_stuck_or_wild_sensor_scores_low(kind):
    model = kind(random_state=0).fit(X)
    odd = [np.zeros((90, 2)), 5 * X[0], X[40] + 8]
    assert model.score_samples(odd).max() < model.score_samples(X).min()


def test_describe_speaks_of_the_users_channels():
    frames = [
        pd.DataFrame(x * [1, 1 + 4 * k], columns=["left", "right"])
        for x, k in zip(X, Y, strict=True)
    ]
    model = SeriesClusterer(n_clusters=2).fit(frames)
    summary = model.describe(frames, n_top=8)[model.labels_[-1]]
    here, elsewhere = summary.traits["step size of right"]
    assert here > 5 * elsewhere and min(summary.typical) >= 30
    assert "step size of" in str(summary)
    with pytest.raises(ValueError, match="in that order"):
        model.predict([frames[0][["right", "left"]]])


@pytest.mark.parametrize("order", [0, 1])
def test_the_map_is_ordered_and_parts_the_sources(order):
    som = GaussianHMMSphericalSOM(n_states=2, order=order, random_state=0)
    model = SOMClassifier(som).fit(X[::2], Y[::2])
    assert model.score(X[1::2], Y[1::2]) == 1 and topographic_error(model, X[::2]) <= 0.04
    assert np.isfinite(u_matrix(model, kind="likelihood")).all()


def test_a_stream_comes_close_to_the_batch_fit():
    order = np.random.default_rng(0).permutation(60)
    batch, stream = (GaussianHMMSphericalSOM(12, order=1, random_state=0) for _ in range(2))
    for rows in np.split(order, 4):
        stream.partial_fit(X[rows])
    assert stream.score(X) == pytest.approx(batch.fit(X).score(X), rel=0.02)


@pytest.mark.parametrize("kind", [SeriesClusterer, GaussianHMMSphericalSOM])
def test_a_change_of_regime_is_found_at_its_time(kind):
    rng = np.random.default_rng(2)
    values = np.vstack([autoregressive(factor, (1, 2000, 2), rng)[0] for factor in (0.9, -0.4)])
    recording = pd.DataFrame(values, pd.date_range("2024", periods=4000, freq="s"))
    windows, ends = cut_series(recording, 50, horizon=0, targets=recording.index)
    (change,) = change_points(kind(random_state=0).fit(windows), windows)
    assert ends[change] == recording.index[2049]


@pytest.mark.parametrize("seed", range(2))
def test_random_walks_are_grouped_by_their_steps_and_not_by_where_they_wander(seed):
    steps, y = np.random.default_rng(seed).normal(size=(100, 150)), np.arange(100) % 2
    windows = steps.cumsum().reshape(steps.shape)
    assert SeriesClusterer().fit(windows).n_clusters_ == 1
    walks = (steps * (1 + y[:, None])).cumsum(axis=1)
    assert ari(y, SeriesClusterer().fit_predict(walks)) > 0.95


def test_series_of_a_few_steps_are_grouped():
    y, shapes = np.arange(60) % 3, np.repeat([[0, 4, 0], [4, 0, 4], [0, 0, 4]], 2, axis=1)
    noises = np.random.default_rng(0).normal(0, 0.7, (5, 60, 6))
    found = [SeriesClusterer(n_clusters=3).fit_predict(shapes[y] + noise) for noise in noises]
    assert np.mean([ari(y, labels) for labels in found]) > 0.7


def test_changes_are_found_among_a_few_dozen_windows():
    rng, periods = np.random.default_rng(0), np.repeat([5, 11, 23, 47], 8)
    phases = np.arange(200) / periods[:, None] + rng.random((32, 1))
    X = np.sin(2 * np.pi * phases) + rng.normal(0, 0.2, phases.shape)
    model = SeriesClusterer().fit(X)
    assert change_points(model, X).tolist() == [8, 16, 24]
    assert not len(change_points(model, rng.permutation(X)))


def test_one_column_of_numbers_is_no_set_of_series():
    with pytest.raises(ValueError, match="one step"):
        SeriesClusterer().fit(np.random.default_rng(0).normal(size=(50, 1)))
