"""Facts that hold for both classifiers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from sklearn_ssom import FuzzyEnvelopeClassifier, SOINNDPClassifier


@pytest.fixture(params=[SOINNDPClassifier, FuzzyEnvelopeClassifier])
def model(request):
    return request.param(random_state=0)


def test_short_ragged_lists_give_probabilities(model):
    X = [[1, 2, 3, 4], [1, 2, 3], [2, 5, 6, 7, 8, 9]]
    probabilities = model.fit(X, [0, 0, 1]).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert model.predict(X).tolist() == [0, 0, 1]


@pytest.mark.parametrize("length", [1, 2, 40])
def test_predict_is_the_most_probable_class(model, length):
    X, unseen = np.random.default_rng(0).normal(size=(2, 30, length))
    model.fit(X, np.arange(30) % 3)
    assert_array_equal(model.predict(unseen), model.predict_proba(unseen).argmax(axis=1))


@pytest.mark.parametrize("length", [1, 2, 30])
@pytest.mark.parametrize("copies", [1, 20])
def test_constant_series_are_told_apart_by_level(model, length, copies):
    y = np.repeat([0, 1, 2], copies)
    X = np.outer(y, np.ones(length))
    assert_array_equal(model.fit(X, y).predict(X), y)


def test_identical_classes_tie_and_the_first_wins(model):
    model.fit(np.full((6, 9), 0.1), list("ababab"))
    assert_allclose(model.predict_proba([[0.1, 0.1]]), 0.5)
    assert model.predict([[0.1, 0.1]]) == ["a"]


def test_one_series_for_each_class_is_enough(model, waves):
    assert model.fit(*waves(3)).score(*waves(seed=1)) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1, 1e9), (1e60, 0), (1e-200, 0)])
def test_units_do_not_matter(model, waves, scale, offset):
    (X, y), (unseen, _) = waves(), waves(seed=1)
    expected = model.fit(X, y).transform(unseen)
    found = model.fit(X * scale + offset, y).transform(unseen * scale + offset)
    assert_allclose(found, expected, rtol=0.01, atol=0.01)


def masked(X):
    return np.ma.masked_equal(np.pad(X, [(0, 0), (0, 2)], constant_values=-32768), -32768)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.int16),
        lambda X: X.astype(np.float32),
        lambda X: X[:, :, None],
        lambda X: np.pad(X, [(0, 0), (0, 3)], constant_values=np.nan),
        lambda X: [[*row, *[None] * (i % 3)] for i, row in enumerate(X)],
        lambda X: pd.Series(list(X)),
        lambda X: pd.DataFrame({"series": list(X)}),
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pl.Series(X.tolist()),
        lambda X: list(masked(X)),
        masked,
        np.asfortranarray,
        np.ndarray.tolist,
        pl.DataFrame,
    ],
)
def test_container_dtype_and_padding_do_not_matter(model, waves, convert):
    X, y = waves(12)
    X = np.round(X * 15_000)
    expected = model.fit(X, y).transform(X)
    assert_array_equal(model.fit(convert(X), y).transform(convert(X)), expected)


def test_swapped_axes_are_refused_until_channel_axis_is_given(model, waves):
    X, y = waves()
    X = np.stack([X, X**2], axis=2)
    expected = model.fit(X, y).transform(X)
    swapped = X.swapaxes(1, 2)
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match=r"n_timesteps, n_channels\).*channel_axis"):
            call(swapped)
    model.set_params(channel_axis=1)
    assert_array_equal(model.fit(swapped, y).transform(list(swapped)), expected)


def test_a_table_keeps_its_width_and_a_list_need_not(model, waves):
    longer, y = waves(length=90, seed=1)
    model.fit(*waves())
    for table in (longer, pd.DataFrame(longer)):
        with pytest.raises(ValueError, match="pass a list instead"):
            model.predict(table)
    assert model.score(list(longer), y) == 1


def test_ragged_multivariate_series_with_gaps_cross_validate(model, waves):
    rng = np.random.default_rng(0)
    X, y = [], np.arange(30) % 3
    for index, label in enumerate(y):
        signal = waves(3, rng.integers(30, 60), index)[0][label]
        frames = np.column_stack([signal, rng.normal(size=len(signal))])
        X.append(np.where(rng.random(frames.shape) < 0.15, np.nan, frames))
    assert cross_val_score(model, X, y, cv=3).mean() > 0.95


@pytest.mark.parametrize("size", [10, 1e90])
def test_spikes_do_not_change_the_class(model, waves, size):
    X, y = waves(length=100, seed=1)
    X += size * (np.random.default_rng(0).random(X.shape) < 0.05)
    assert model.fit(*waves(length=100)).score(X, y) == 1


def test_the_saved_model_does_not_grow_with_the_training_set(model, waves):
    small, large = (pickle.dumps(model.fit(*waves(size, 20))) for size in (600, 2400))
    assert len(large) < 1.2 * len(small)
    assert b"timeseries._" not in large


def test_results_do_not_depend_on_n_jobs(model, waves, monkeypatch):
    monkeypatch.setattr("sklearn_ssom.timeseries._scoring.WORK_PER_TASK", 1e7)
    monkeypatch.setattr("sklearn_ssom.timeseries._fuzzy.MEMBERSHIPS_PER_TASK", 50_000)
    X, y = waves(300)
    expected = model.fit(X, y).transform(X)
    assert_array_equal(model.set_params(n_jobs=2).fit(X, y).transform(X), expected)


def test_reordered_channels_are_refused(model, waves):
    X, y = waves(6)
    tables = [pd.DataFrame({"a": row, "b": row**2}) for row in X]
    reordered = tables[-1][["b", "a"]]
    with pytest.raises(ValueError, match=r"X\[5\] has the channels"):
        model.fit([*tables[:-1], reordered], y)
    with pytest.raises(ValueError, match=r"X\[0\] has the channels"):
        model.fit(tables, y).predict([reordered])
    assert not hasattr(model.fit(X, y), "channel_names_in_")


def test_pandas_na_is_a_gap(model, waves):
    X, y = waves(6)
    X[::2, 3] = np.nan
    table = pd.DataFrame(X).astype("Float64").astype(object)
    assert_array_equal(model.fit(X, y).transform(X), model.transform(table))
    X = np.stack([X, X**2], axis=2)
    tables = [pd.DataFrame(frames).astype("Float64") for frames in X]
    assert_array_equal(model.fit(X, y).transform(X), model.transform(tables))


def test_several_columns_of_series_are_refused_with_the_cure(model, waves):
    X, y = waves(6)
    nested = pd.DataFrame({"a": list(X), "b": list(X)})
    with pytest.raises(ValueError, match="column_stack"):
        model.fit(nested, y)
    assert model.fit([np.column_stack(row) for row in np.asarray(nested)], y).n_channels_ == 2


def test_a_missing_string_label_is_refused_by_position(model):
    with pytest.raises(ValueError, match=r"y\[1\] is None"):
        model.fit(np.eye(3), ["a", None, "b"])


@pytest.mark.parametrize(
    "places", [np.s_[0, 7], np.s_[0, 0], np.s_[4, 10:16], np.s_[::2, -1], np.s_[:, 20]]
)
@pytest.mark.parametrize("sentinel", [-9999, 1e30])
def test_a_sentinel_in_training_does_no_harm(model, waves, places, sentinel):
    X, y = waves()
    X[places] = sentinel
    unseen, truth = waves(seed=1)
    assert model.fit(X, y).predict_proba(unseen)[range(30), truth].min() > 0.93


def test_the_tall_pulses_of_a_small_class_are_not_wild(model):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [50, 5, 5])
    X = rng.normal(0, 0.01, (2, 60, 50))
    X[..., 20:23] += y[:, None]
    assert model.fit(X[0], y).score(X[1], y) == 1


def test_a_series_of_no_known_class_scores_low(model, waves):
    (X, y), (unseen, truth) = waves(), waves(seed=1)
    scores = model.fit(X[y != 1], y[y != 1]).score_samples(unseen)
    noise = np.random.default_rng(0).normal(size=X.shape)
    strangers = [scores[truth == 1], *map(model.score_samples, (noise, 100 * noise, 0 * noise))]
    assert np.hstack(strangers).max() < scores[truth != 1].min()


@pytest.mark.parametrize("hum", [0, 0.01])
def test_a_dead_sensor_scores_low_among_noisy_classes(model, hum):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(2, 60, 50, 2)) * (1 + y[:, None, None])
    dead = hum * rng.normal(size=(10, 50, 2))
    assert model.fit(X[0], y).score_samples(dead).max() < model.score_samples(X[1]).min()
