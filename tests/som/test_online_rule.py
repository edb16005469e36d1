"""The online rule of the sequence maps orders the sphere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ssom import FrequencyHMMSphericalSOM, HMMSphericalSOM
from sklearn_ssom.datasets import make_hmm_sequences
from sklearn_ssom.metrics import mean_step, topographic_error

both_maps = pytest.mark.parametrize("Map", [HMMSphericalSOM, FrequencyHMMSphericalSOM])


def fit(Map, X, seed=0, **parameters):
    settings = {"n_states": 3, "n_epochs": 6, "algorithm": "online", "random_state": seed}
    return Map(42, **settings | parameters).fit(X)


@both_maps
@pytest.mark.parametrize("seed", range(3))
def test_unseen_samples_land_in_order_among_their_own_source(Map, seed):
    X, y = make_hmm_sequences(120, n_sources=3, n_symbols=6, length=200, random_state=seed)
    som = fit(Map, X[:30], seed)
    assert topographic_error(som, X[30:]) < 0.2
    nearest = (som.embed(X[30:]) @ som.embed(X[:30]).T).argmax(axis=1)
    assert (y[nearest] == y[30:]).mean() > 0.9


@both_maps
def test_a_source_that_drifts_draws_a_smooth_path(Map):
    rng = np.random.default_rng(0)
    phases = np.linspace(0, 2 * np.pi, 40)[:, None] + 2 * np.pi * np.arange(3) / 3
    X = [rng.choice(3, 300, p=chances) for chances in (1 + 0.8 * np.cos(phases)) / 3]
    som = fit(Map, X)
    assert mean_step(som, X) < 0.4  # Unrelated places are 1.57 apart.
    first, opposite = som.embed([X[0], X[20]])
    assert first @ opposite < -0.5


def test_nodes_keep_starting_in_their_first_state():
    som = fit(HMMSphericalSOM, make_hmm_sequences(10, random_state=0)[0])
    assert_allclose(som.startprob_[:, 0], 1, atol=1e-6)


def test_each_node_moves_by_the_published_pull():
    """With one state, Baum-Welch's result is the sample's frequencies."""
    som = fit(HMMSphericalSOM, ["aaab", "abbb", "ab"], n_states=1, radius=2.0, learning_rate=0.8)
    before = som.emissionprob_[:, 0, 0].copy()
    som.partial_fit(["a" * 19 + "b"])
    pulls = (som.emissionprob_[:, 0, 0] - before) / (0.95 - before)
    angles = np.arccos(
        np.clip(som.grid_.coordinates @ som.grid_.coordinates[before.argmax()], -1, 1)
    )
    assert_allclose(pulls, 0.08 * np.exp(-angles / (2 * som.grid_.spacing)), rtol=0.01)
