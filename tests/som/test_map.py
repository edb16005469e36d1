"""What every map offers to metrics, figures and the estimators built on it."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

from sklearn_ssom import PlanarSOM, SphericalSOM

from ..catalogue import ESTIMATORS, data_for, fitted

MAPS = [name for name in ESTIMATORS if name.endswith("SOM")]
KINDS = {"Series": "traits", "Gaussian": "traits", "HMM": "frequencies", "Sequence": "frequencies"}
X = np.random.default_rng(0).normal(size=(200, 3))


@pytest.mark.parametrize("name", [*MAPS, "SequenceClusterer", "SeriesClusterer"])
def test_a_map_declares_its_features_geometry_and_costs(name):
    som, X = fitted(name) if name in MAPS else fitted(name).som_, data_for(name)[0]
    values, names, kind = som.node_features()
    assert kind == next((KINDS[word] for word in KINDS if word in name), "columns")
    assert values.shape == (som.grid_.n_nodes, 3 if kind == "columns" else len(names))
    geometry, (ends, others) = som.node_geometry(), som.grid_.edges.T
    assert len(geometry.places) == som.grid_.n_nodes
    for compare in geometry.distances.values():
        assert compare(ends, others).max() > 0
        assert_allclose(compare(ends, ends), 0, atol=1e-6)
    assert_array_equal(som.reduce_costs(X, lambda costs: costs.argmin(axis=1)), som.predict(X))
    if name != "CausalSOM":  # whose transform gives filters
        assert_allclose(som.winner_distances(X), som.transform(X).min(axis=1), atol=1e-6)


@pytest.mark.parametrize("name", MAPS)
def test_an_unfitted_map_declares_nothing(name):
    som = ESTIMATORS[name]()
    for call in som.node_features, som.node_geometry, lambda: som.winner_distances(X):
        with pytest.raises(NotFittedError):
            call()


def test_a_recount_keeps_the_prototypes_and_describes_the_new_rows():
    som = SphericalSOM(12).fit(X)
    again, rows = copy.copy(som).recount(X[:50] + 1), X[:50] + 1
    winners = cdist(rows, som.prototypes_).argmin(axis=1)
    assert_array_equal(again.prototypes_, som.prototypes_)
    assert_array_equal(again.hits_, np.bincount(winners, minlength=12))
    means, _, variances = again.quantizer_.node_moments()
    groups = [rows[winners == node] for node in np.unique(winners)]
    assert_allclose(means, [group.mean(axis=0) for group in groups])
    assert_allclose(variances, [group.var(axis=0).mean() for group in groups], atol=1e-12)


def test_a_size_for_auto_yields_to_a_given_one():
    assert PlanarSOM().fit_at_size(X, 400).grid_.n_nodes == 400
    assert SphericalSOM(12).fit_at_size(X, 400).grid_.n_nodes == 12
    with pytest.raises(ValueError, match="auto_size must be"):
        PlanarSOM().fit_at_size(X, 0)
