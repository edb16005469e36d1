import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError

from sklearn_ssom import (
    SOINN,
    CausalSOM,
    DiscreteHMM,
    FuzzyEnvelopeClassifier,
    HHMMTopologyEstimator,
    HierarchicalHMM,
    PlanarSOM,
    SOINNDPClassifier,
    SOMClusterer,
    SphericalSOM,
    plot,
)
from sklearn_ssom.datasets import make_causal_mixture, make_motif_sequences
from sklearn_ssom.grid import GeodesicGrid
from sklearn_ssom.plot._canvas import HammerCanvas, OrthographicCanvas

pytestmark = pytest.mark.filterwarnings("error")
BLOBS = make_blobs(300, 3, centers=4, random_state=0)[0]


def shown_text(display):
    display.figure_.canvas.draw()
    return [text.get_text().replace(r"\$", "$") for text in display.figure_.findobj(Text)]


def value_at(image, places):
    left, right, bottom, top = image.get_extent()
    pixels = image.get_array()
    cells = (places - [left, bottom]) / [right - left, top - bottom] * pixels.shape[::-1]
    return pixels[cells[:, 1].astype(int), cells[:, 0].astype(int)]


def test_the_projection_keeps_areas():
    points = np.random.default_rng(0).normal(size=(200_000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    places = HammerCanvas(GeodesicGrid(12), np.ones(12), None).project(points)
    # Each square of side 0.25 inside an ellipse of area 2 pi gets its share.
    counts = np.histogram2d(*places.T, bins=(8, 4), range=[(-1, 1), (-0.5, 0.5)])[0]
    np.testing.assert_allclose(counts, len(points) * 0.25**2 / (2 * np.pi), rtol=0.1)


@pytest.mark.parametrize("projection", ["equal-area", "orthographic"])
def test_each_node_lies_on_its_own_colour(projection):
    som = SphericalSOM(162, random_state=0).fit(BLOBS)
    display = plot.MapDisplay.from_estimator(som, feature=1, projection=projection)
    places = display.canvas.project(som.grid_.coordinates)
    seen = np.isfinite(places[:, 0])
    assert seen.mean() == pytest.approx(1 if projection == "equal-area" else 0.5, abs=0.02)
    found, values = value_at(display.surface_, 0.999 * places[seen]), som.prototypes_[:, 1]
    assert abs(found - values[seen]).max() < 0.08 * np.ptp(values)
    assert np.isfinite(display.surface_.get_array()).all()


def test_the_seam_avoids_samples_and_no_line_crosses_it():
    model = SOMClusterer(SphericalSOM(642, radius=2), 4, random_state=0).fit(BLOBS)
    display = plot.MapDisplay.from_estimator(model, BLOBS, path=True)

    def n_near_rim(display):
        places = np.vstack([marks.get_offsets() for marks in display.markers_])
        return (((places / [2, 1]) ** 2).sum(axis=1) > 0.9).sum()

    others = [plot.MapDisplay.from_estimator(model, BLOBS, center=node) for node in (0, 200, 400)]
    assert n_near_rim(display) < np.mean([*map(n_near_rim, others)])
    for line in (display.path_, display.borders_):
        assert np.nanmax(np.linalg.norm(np.diff(line.get_xydata(), axis=0), axis=1)) < 0.2


def test_the_chosen_centre_faces_the_reader():
    som = SphericalSOM(42, random_state=0).fit(BLOBS)
    for node in (3, 17):
        canvas = plot.MapDisplay.from_estimator(som, center=node).canvas
        np.testing.assert_allclose(canvas.project(som.grid_.coordinates[[node]]), 0, atol=1e-7)


@pytest.mark.parametrize("lattice", ["hexagonal", "rectangular"])
@pytest.mark.parametrize("toroidal", [False, True])
def test_a_planar_map_has_a_cell_for_each_node_and_a_side_for_each_border(lattice, toroidal):
    som = PlanarSOM((6, 7), lattice=lattice, toroidal=toroidal)
    model = SOMClusterer(som, 4, random_state=0).fit(BLOBS)
    display = plot.MapDisplay.from_estimator(model, BLOBS, color="hits", path=True)
    np.testing.assert_array_equal(display.surface_.get_array(), model.som_.hits_)
    corners = np.vstack([cell.vertices for cell in display.surface_.get_paths()])
    ends = display.borders_.get_xydata()
    ends = ends[np.isfinite(ends[:, 0])]
    assert len(ends) == 4 * np.not_equal(*model.node_labels_[model.som_.grid_.edges.T]).sum()
    assert np.linalg.norm(ends[:, None] - corners, axis=2).min(axis=1).max() < 1e-9


def test_names_do_not_overlap_even_after_resizing():
    som, X = SphericalSOM(42, random_state=0).fit(BLOBS), BLOBS[np.arange(40) % 20]
    display = plot.MapDisplay.from_estimator(som, X, names=[f"sample {k}" for k in range(40)])
    for size in [(9, 5), (7, 4)]:
        display.figure_.set_size_inches(size)
        display.figure_.canvas.draw()
        boxes = [Text.get_window_extent(name) for name in display.names_ if name.get_visible()]
        assert len(boxes) >= 36
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_users_text_stays_text(awkward_labels):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=awkward_labels)
    som = SphericalSOM(12).fit(table)
    hmm = DiscreteHMM(2, alphabet="as-is").fit([awkward_labels])
    labels = [label[:12] for label in awkward_labels]
    displays = [
        plot.MapDisplay.from_estimator(som, table, awkward_labels * 4),
        plot.MapDisplay.from_estimator(som, table[:5], names=awkward_labels),
        plot.ComponentPlanesDisplay.from_estimator(som),
        plot.HMMDisplay.from_estimator(hmm),
        plot.StatePathDisplay.from_estimator(hmm, [awkward_labels] * 5, names=awkward_labels),
    ]
    for display in displays:
        assert set(labels) <= {text[:12] for text in shown_text(display)}


def test_the_merge_path_has_its_lowest_point_at_the_chosen_count():
    model = SOMClusterer(random_state=0).fit(BLOBS)
    counts, values = plot.MergePathDisplay.from_estimator(model).line_.get_data()
    assert counts[values.argmin()] == model.n_clusters_


def test_an_hmm_and_its_paths_are_drawn_as_they_are(clustered):
    hmm, X = clustered[0].models_[0], [clustered[1][0][:30], "", clustered[1][1][:10]]
    figure, (left, right) = plt.subplots(1, 2)
    moves, emissions = plot.HMMDisplay.from_estimator(hmm, ax=left).images_
    np.testing.assert_array_equal(moves.get_array()[1:], hmm.transmat_)
    np.testing.assert_array_equal(emissions.get_array(), hmm.emissionprob_)
    display = plot.StatePathDisplay.from_estimator(hmm, X, ax=right)
    assert display.figure_ is figure
    for row, path in zip(display.image_.get_array(), hmm.predict(X), strict=True):
        np.testing.assert_array_equal(row.compressed(), path)


def test_series_figures_show_the_series_and_its_class():
    X = np.sin(np.outer(np.arange(12) % 2 + 1, np.linspace(0, 6, 30)))
    X += np.random.default_rng(0).normal(0, 0.05, X.shape)
    y = np.array(["slow", "fast"] * 6)
    envelopes = plot.EnvelopeDisplay.from_estimator(
        FuzzyEnvelopeClassifier().fit(X, y), X, sample=1
    )
    assert envelopes.axes_[0].get_title("left").startswith("class fast")
    assert [len(ax.lines[2].get_xdata()) > 0 for ax in envelopes.axes_] == [False, True]
    alignment = plot.AlignmentDisplay.from_estimator(SOINNDPClassifier().fit(X, y), X, sample=2)
    assert "Alignment to class slow" in shown_text(alignment)
    np.testing.assert_array_equal(alignment.axes_[0].lines[0].get_ydata(), X[2])


def test_the_network_shows_every_node_under_the_users_names():
    X = pd.DataFrame(make_moons(500, noise=0.05, random_state=0)[0], columns=["east", "north"])
    model = SOINN(random_state=0).fit(X)
    display = plot.NetworkDisplay.from_estimator(model, X, features=["north", "east"])
    first = model.nodes_[model.node_labels_ == 0]
    np.testing.assert_allclose(display.nodes_[0].get_offsets(), first[:, ::-1])
    assert display.ax_.get_xlabel() == "north"


def test_the_tree_and_the_segmentation_show_the_motifs():
    X = make_motif_sequences("h3", random_state=0)[0]
    model = HHMMTopologyEstimator(random_state=0).fit(X)
    motifs = {"".join(motif) for level in model.motifs_ for motif in level}
    labels = [text.get_text() for text in plot.HierarchyDisplay.from_estimator(model).labels_]
    assert {label.split()[1] for label in labels[1:]} == motifs
    short = plot.HierarchyDisplay.from_estimator(model, max_rows=2)
    assert short.labels_[-1].get_text().endswith("more")

    display = plot.SegmentationDisplay.from_estimator(model, X[:1])
    (found,), codes = model.segment(X[:1]), display.image_.get_array()[0]
    for start, stop, level, motif, _ in found[found["depth"] == 1]:
        names = {display.categories[code] for code in codes[start:stop]}
        assert names == {f"[{level}][{motif}] " + "".join(model.motifs_[level][motif])}


def test_a_topology_written_by_hand_is_drawn(clustered):
    model = HierarchicalHMM([2, [1, 3]], n_init=1, tol=1e3).fit(clustered[1])
    labels = [text.get_text() for text in plot.HierarchyDisplay.from_estimator(model).labels_]
    assert labels[:3] == ["root", "submodel 1: 2 emitting states", "submodel 2"]
    display = plot.SegmentationDisplay.from_estimator(model, clustered[1][:3], depth=2)
    assert set(display.categories) <= {"submodel 1", "submodel 3", "submodel 4"}


def test_regimes_show_their_pairs_under_the_users_names():
    X = pd.DataFrame(make_causal_mixture(model=1, random_state=0)[0][:, :3], columns=[*"abc"])
    model = CausalSOM(42, random_state=0).fit(X)
    display = plot.RegimeDisplay.from_estimator(model)
    assert "a ~ b" in shown_text(display)
    assert display.bars_[0][0].get_width() == model.regimes_[0].pairs[0][2]
    assert "a, b" in shown_text(plot.MapDisplay.from_estimator(model, X, color="groups"))


def test_the_wrong_model_is_named():
    with pytest.raises(TypeError, match="needs a fitted DiscreteHMM or GaussianHMM; got SOINN"):
        plot.HMMDisplay.from_estimator(SOINN())
    with pytest.raises(NotFittedError):
        plot.MapDisplay.from_estimator(SphericalSOM())
    with pytest.raises(ValueError, match="color, for a SphericalSOM"):
        plot.MapDisplay.from_estimator(SphericalSOM(12).fit(BLOBS), color="groups")


@pytest.mark.parametrize(
    ("labels", "entries"),
    [
        ([(1, "x"), (2, "x")] * 2, ["(1, 'x')", "(2, 'x')"]),
        (pd.Categorical([*"lhlm"], [*"lmh"]), ["l", "m", "h"]),
        (pd.Series([1, None, 2, 2], dtype="Int64"), ["1", "2", "no label"]),
        ([0.5, np.nan, 1.5, 2.5], ["no label"]),
        (np.array(["2026-01-02"] * 4, "datetime64[ns]"), ["2026-01-02 00:00:00"]),
    ],
)
def test_both_libraries_list_labels_as_users_know_them(labels, entries):
    som = SphericalSOM(12).fit(BLOBS)
    legend = plot.MapDisplay.from_estimator(som, BLOBS[:4], labels).ax_.get_legend()
    assert [text.get_text() for text in legend.texts] == entries
    traces = plot.plot_globe(som, BLOBS[:4], labels).select_traces({"showlegend": True})
    assert [trace.name for trace in traces] == entries


def test_a_thinned_cycle_shows_both_its_states():
    hmm = DiscreteHMM.from_parameters([1, 0], [[0, 1], [1, 0]], np.eye(2), alphabet="AB")
    display = plot.StatePathDisplay.from_estimator(hmm, ["AB" * 3000])
    assert display.image_.get_array().mean() == pytest.approx(0.5, abs=0.05)


def test_the_frequencies_of_single_symbols_sum_to_one(clustered):
    display = plot.ComponentPlanesDisplay.from_estimator(clustered[0], [*"ABCDEF"])
    np.testing.assert_allclose(sum(layer.values for layer in display.layers), 1, rtol=1e-5)


def test_flat_borders_have_no_teeth():
    grid = GeodesicGrid(642)
    canvas = OrthographicCanvas(grid, np.ones(642), np.array([0.0, 0.6, 0.8]))
    line = canvas.borders((grid.coordinates @ [0.95, 0.25, -0.1875] > 0).astype(int))
    # Seen from above, this great circle is a diameter.
    line[np.linalg.norm(line, axis=1) > 0.7] = np.nan
    assert 1.3 < np.nansum(np.linalg.norm(np.diff(line, axis=0), axis=1)) < 1.07 * 1.4
