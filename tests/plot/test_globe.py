import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ssom import PlanarSOM, SOMClassifier, SOMClusterer, SOMRegressor, SphericalSOM
from sklearn_ssom.grid import GeodesicGrid
from sklearn_ssom.metrics import u_matrix
from sklearn_ssom.plot import MapDisplay, plot_globe
from sklearn_ssom.plot._layers import Layer
from sklearn_ssom.plot._relief import Relief
from sklearn_ssom.plot._territories import cut_territories

IRIS = load_iris(as_frame=True)


def points(trace):
    return np.column_stack([trace.x, trace.y, trace.z]).astype(float)


def menu(figure):
    return [button.label for button in figure.layout.updatemenus[0].buttons]


def test_the_relief_is_closed_and_follows_the_u_matrix(clustered):
    model = clustered[0]
    mesh, grid = plot_globe(model, height=1.3).data[0], model.som_.grid_
    radii = np.linalg.norm(points(mesh), axis=1)
    assert len(mesh.i) == 2 * len(radii) - 4
    np.testing.assert_allclose([radii.min(), radii.max()], [1, 1.3], rtol=1e-6)
    units = KDTree(points(mesh) / radii[:, None]).query(grid.coordinates[grid.edges].mean(axis=1))[
        1
    ]
    assert np.corrcoef(radii[units], u_matrix(model, per="edge"))[0, 1] > 0.85


def test_samples_stand_on_the_surface_at_their_embedding(clustered):
    model, X, y = clustered
    figure = plot_globe(model, X, y, path=True)
    surface = points(figure.data[0])
    for label in range(3):
        marks = points(next(figure.select_traces({"name": str(label)})))
        directions = marks / np.linalg.norm(marks, axis=1, keepdims=True)
        np.testing.assert_allclose(directions, model.som_.embed(X)[y == label], atol=1e-5)
    line = points(next(figure.select_traces({"name": "path"})))
    assert KDTree(surface).query(line)[0].max() < 0.06


@pytest.mark.parametrize(
    ("model", "entry"),
    [
        (SphericalSOM(42), "hits"),
        (SOMClusterer(SphericalSOM(42)), "clusters"),
        (SOMClassifier(), "classes"),
        (SOMRegressor(), "prediction"),
    ],
)
def test_the_menu_suits_the_model_and_names_its_features(model, entry):
    pipeline = make_pipeline(StandardScaler(), model).fit(IRIS.data, IRIS.target)
    assert {entry, "feature petal width (cm)"} <= set(menu(plot_globe(pipeline, IRIS.data)))


def test_many_samples_are_thinned_to_a_small_file_that_says_so():
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    labels = np.where(np.arange(len(X)) < 5, "rare", "common")
    names = [f"a rather long name for sample number {row}" for row in range(len(X))]
    figure = plot_globe(SphericalSOM(2562).fit(X[:3000]), X, labels, names=names, path=True)
    assert "50,000 of 100,000" in figure.layout.annotations[0].text
    assert len(next(figure.select_traces({"name": "rare"})).x) == 5
    assert len(figure.to_html().encode()) < 15e6


def test_wrong_arguments_are_named(clustered):
    model, X, y = clustered
    with pytest.raises(ValueError, match="labels has 89"):
        plot_globe(model, X, y[1:])
    with pytest.raises(ValueError, match="no feature 'ZZ'"):
        plot_globe(model, features=["ZZ"])
    with pytest.raises(ValueError, match="MapDisplay"):
        plot_globe(PlanarSOM().fit(IRIS.data))


def test_importing_loads_no_plotting_library():
    code = (
        "import sys, sklearn_ssom.plot; sys.exit(bool({'plotly', 'matplotlib'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_missing_library_names_the_extra(clustered, monkeypatch):
    for module in ("plotly.graph_objects", "matplotlib.pyplot"):
        monkeypatch.setitem(sys.modules, module, None)
    for draw in (plot_globe, MapDisplay.from_estimator):
        with pytest.raises(ImportError, match=r"sklearn-ssom\[plot\]"):
            draw(clustered[0])


def test_borders_are_smooth_and_every_node_keeps_its_territory():
    grid = GeodesicGrid(642)
    codes = 1 * (grid.coordinates @ [0.36, 0.48, 0.8] > 0)
    relief = Relief(grid, Layer("", np.ones(grid.n_nodes)), 1)
    borders = cut_territories(relief, Layer("", codes)).borders
    assert np.linalg.norm(np.diff(borders, axis=1), axis=2).sum() < 1.07 * 2 * np.pi

    codes[[5, 300]] = 1 - codes[5], 2
    cut = cut_territories(relief, Layer("", codes))
    at_node = cut.triangles[:, 0] < grid.n_nodes
    np.testing.assert_array_equal(cut.codes[at_node], codes[cut.triangles[at_node, 0]])
    assert 2 in cut.codes


def test_a_paths_marks_stand_at_its_ends_and_changes_and_its_arrows_point_ahead(clustered):
    model, X, _ = clustered
    stops = [
        X[np.flatnonzero(model.labels_ == cluster)[k]] for cluster, k in [(0, 0), (0, 1), (1, 0)]
    ]
    places = model.som_.embed(stops)
    figure = plot_globe(model, stops, path=True)
    for name, row in {"start": 0, "change": 2, "end": 2}.items():
        (mark,) = points(next(figure.select_traces({"name": name})))
        np.testing.assert_allclose(mark / np.linalg.norm(mark), places[row], atol=1e-5)
    arrows = points(
        next(plot_globe(model, stops[1:], path=True).select_traces({"name": "direction"}))
    )
    arrows /= np.linalg.norm(arrows, axis=1, keepdims=True)
    assert (arrows[1::4] @ places[2] > (arrows[::4] + arrows[2::4]) @ places[2] / 2).all()
