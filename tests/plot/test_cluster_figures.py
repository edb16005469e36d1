import collections
import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from sklearn_ssom import SequenceClusterer, plot
from sklearn_ssom.preprocessing import QuantileSymbolizer

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def ragged(clustered):
    """Sequences of many lengths, with their clusters and weights."""
    model, rng = clustered[0], np.random.default_rng(0)
    X = [sample[: rng.integers(5, 15)] for sample in clustered[1]]
    return model, X, model.predict(X), rng.integers(0, 4, len(X)).astype(float)


def legend_of(display):
    return [text.get_text() for text in display.legend_.texts]


def test_each_line_of_the_index_plot_is_a_member_as_thick_as_its_weight(ragged):
    model, X, clusters, weights = ragged
    display = plot.SequenceIndexDisplay.from_estimator(model, X, sample_weight=weights)
    for cluster, ax in zip(display.clusters_, display.axes_, strict=True):
        names, lines = np.array(legend_of(display)), ax.images[0].get_array()
        drawn = collections.Counter("".join(names[line.compressed()]) for line in lines)
        expected = collections.Counter()
        for row in np.flatnonzero((clusters == cluster) & (weights > 0)):
            expected["".join(X[row])] += (
                len(lines) * weights[row] / weights[clusters == cluster].sum()
            )
        assert drawn == pytest.approx(expected, abs=1.01)


def test_the_distributions_are_weighted_shares_and_a_cut_is_told(ragged):
    model, X, clusters, weights = ragged
    display = plot.StateDistributionDisplay.from_estimator(
        model, X, sample_weight=weights, max_length=10
    )
    assert display.ax_.get_xlabel() == "position (the first 10 of up to 14)"
    shares = weights * (clusters == 1) / weights[clusters == 1].sum()
    for name, patch in zip(legend_of(display), display.axes_[1].patches, strict=True):
        top, _, bottom = patch.get_data()
        expected = [shares @ [list(x[k : k + 1]) == [name] for x in X] for k in range(10)]
        np.testing.assert_allclose(top - bottom, expected, atol=1e-12)


def test_the_graph_counts_weighted_moves_and_leaves_no_dead_end(ragged):
    model, X, clusters, weights = ragged
    display = plot.DirectlyFollowsDisplay.from_estimator(model, X, sample_weight=weights, n_edges=6)
    display.figure_.canvas.draw()
    for cluster, graph in zip(display.clusters_, display.graphs_, strict=True):
        moves = collections.Counter()
        for row in np.flatnonzero(clusters == cluster):
            for move in itertools.pairwise(["(start)", *X[row], "(end)"]):
                moves[move] += weights[row]
        drawn = {(graph.nodes[a], graph.nodes[b]): count for a, b, count in graph.edges}
        assert drawn == {move: moves[move] for move in drawn}
        assert sorted(drawn.values())[-6:] == sorted(moves.values())[-6:]
        assert graph.coverage == pytest.approx(sum(drawn.values()) / moves.total())
        assert {a for a, b in drawn if a != b} == set(graph.nodes) - {"(end)"}


def test_the_channels_of_a_step_are_shown_as_one_word():
    early = pd.DataFrame({"job": ["school", "work", "work"], "home": ["parents", "parents", "own"]})
    late = pd.DataFrame({"job": ["school"] * 4, "home": ["parents"] * 3 + ["own"]})
    model = SequenceClusterer(n_clusters=1, random_state=0).fit([early, late] * 5)
    display = plot.SequenceIndexDisplay.from_estimator(model, [early, late])
    names, lines = np.array(legend_of(display)), display.ax_.images[0].get_array()
    drawn = {tuple(names[line.compressed()]) for line in lines}
    assert drawn == {tuple(x["job"] + " + " + x["home"]) for x in (early, late)}


def test_series_are_drawn_in_their_own_units_behind_a_symbolizer():
    rng = np.random.default_rng(0)
    X = [rng.normal(1000 + 50 * (k % 2), 5, 40 + k) for k in range(12)]
    model = make_pipeline(QuantileSymbolizer(), SequenceClusterer(n_clusters=2, random_state=0))
    clusters, weights = model.fit_predict(X), np.arange(1.0, 13)
    display = plot.SeriesClusterDisplay.from_estimator(model, X, sample_weight=weights)
    *lines, mean = display.axes_[1].lines
    rows = np.flatnonzero(clusters == 1)
    for row, line in zip(rows, lines, strict=True):
        np.testing.assert_array_equal(line.get_ydata(), X[row])
    expected = np.average([X[row][:40] for row in rows], axis=0, weights=weights[rows])
    np.testing.assert_allclose(mean.get_ydata()[:40], expected)
    assert len(plot.SequenceIndexDisplay.from_estimator(model, X).axes_) == 2


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_regimes_lie_on_the_recordings_own_times(zone):
    times = pd.Timestamp("2026-01-01", tz=zone) + pd.to_timedelta([0, 1, 2, 10, 11, 30], "h")
    X = pd.DataFrame(np.arange(48.0).reshape(6, 8), times, [*"abcdefgh"])
    display = plot.RecordingDisplay.from_path(X, [2, 2, 0, 0, 2, 2])
    display.figure_.canvas.draw()
    spans = [[path.vertices[:2, 0] for path in regime.get_paths()] for regime in display.spans_[0]]
    days = date2num(times.to_pydatetime())
    np.testing.assert_allclose(spans[0], [days[[2, 4]]], rtol=1e-12)
    np.testing.assert_allclose(spans[1], [days[[0, 2]], days[[4, 5]]], rtol=1e-12)
    assert [text.get_text() for text in display.ax_.get_legend().texts] == ["state 0", "state 2"]
    assert display.ax_.get_title("left") == "6 of 8 channels"


def test_a_recording_takes_any_model_that_predicts_its_rows():
    X = np.repeat([0.0, 9, 0], 20)[:, None] + np.random.default_rng(0).normal(size=(60, 1))
    model = GaussianMixture(2, random_state=0).fit(X)
    spans = plot.RecordingDisplay.from_estimator(model, X, time=np.arange(60) / 10).spans_[0]
    (high,) = spans[model.means_.argmax()].get_paths()
    np.testing.assert_allclose(high.vertices[:2, 0], [2, 4])
    with pytest.raises(ValueError, match=r"60 rows, but path has shape \(59,\)"):
        plot.RecordingDisplay.from_path(X, np.zeros(59))
