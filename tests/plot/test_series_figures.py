"""The figures on the estimators of numeric series, and on what the clusterers now measure."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num

from sklearn_ssom import DiscreteHMM, GaussianHMM, GaussianHMMSphericalSOM, plot
from sklearn_ssom.plot._hmm import hmm_in_words
from sklearn_ssom.plot._report.pictures import hmm_picture


@pytest.fixture(scope="module", params=["clusterer", "map"])
def fitted(request, waves):
    model, X, y = waves
    if request.param == "map":
        model = GaussianHMMSphericalSOM(42, n_states=2, random_state=0).fit(X)
    return model, X, y


def test_the_globe_stands_each_series_at_its_place(fitted):
    model, X, y = fitted
    figure = plot.plot_globe(model, X, np.array(["slow", "fast"])[y])
    (fast,) = [trace for trace in figure.data if trace.name == "fast"]
    points = np.column_stack([fast.x, fast.y, fast.z])
    places = getattr(model, "som_", model).embed(X)[y == 1]
    cosines = places @ (points / np.linalg.norm(points, axis=1, keepdims=True)).T
    assert len(points) == 20
    assert cosines.max(axis=1).min() > 0.9999
    assert "feature mean of heat" in [b.label for b in figure.layout.updatemenus[0].buttons]


def test_the_globes_hover_names_the_traits_that_describe_does(waves):
    model, X, _ = waves
    surface = plot.plot_globe(model, X).data[0]
    for summary in model.describe(X, 3):
        node = np.flatnonzero(model.node_labels_ == summary.cluster)[0]
        assert len(summary.traits) == 3
        assert all(trait in surface.customdata[node] for trait in summary.traits)


def test_a_flat_map_shows_a_channel_in_its_own_units(fitted):
    model, X, y = fitted
    display = plot.MapDisplay.from_estimator(model, X, labels=y, feature="mean of heat", path=True)
    values = display.surface_.get_array()
    assert 0 < values.min() < 700
    assert 1800 < values.max() < 2520


def test_by_links_the_merge_path_is_a_share_on_a_plain_axis(waves):
    model = waves[0]
    assert model.grouped_by_ == "links"
    display = plot.MergePathDisplay.from_estimator(model)
    np.testing.assert_array_equal(display.line_.get_ydata(), model.criterion_)
    assert display.ax_.get_yscale() == "linear"
    assert "another count is better" in display.ax_.get_ylabel()


def test_a_gaussian_hmm_shows_its_means_and_its_regimes_on_their_dates():
    dates = pd.date_range("2020-01-01", periods=300)
    level = np.repeat([10, 50, 10], 100) + np.random.default_rng(0).normal(size=300)
    recording = pd.DataFrame({"level": level}, dates)
    model = GaussianHMM(2, random_state=0).fit(recording)
    means = plot.HMMDisplay.from_estimator(model).axes_[1]
    assert [label.get_text() for label in means.get_xticklabels()] == ["level"]
    printed = sorted(float(text.get_text()) for text in means.texts)
    np.testing.assert_allclose(printed, [10, 50], atol=0.3)
    spans = plot.RecordingDisplay.from_estimator(model, recording).spans_[0]
    (high,) = spans[model.means_.argmax()].get_paths()
    np.testing.assert_array_equal(np.unique(high.vertices[:, 0]), date2num(dates[[100, 200]]))


def test_a_chain_with_an_order_is_not_passed_off_as_a_table_of_frequencies():
    chain = DiscreteHMM(1, order=2, random_state=0).fit(["AAB" * 30])
    assert hmm_in_words(chain).startswith("One state. Each step depends on the 2 before it")
    assert "the order is 2" in plot.HMMDisplay.from_estimator(chain).axes_[1].get_title()
    (table,) = hmm_picture(chain)["data"]
    np.testing.assert_allclose(table["z"], [[2 / 3, 1 / 3]], atol=0.03)
    assert "independent" in hmm_in_words(DiscreteHMM(1, random_state=0).fit(["AAB" * 30]))
