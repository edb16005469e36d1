"""Regimes that share a mask, and the shapes of pairs."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sklearn_ssom import CausalSOM
from sklearn_ssom.datasets import make_causal_mixture


def regimes_of(som):
    return som.node_regimes_[som.labels_]


@pytest.mark.parametrize(
    ("relate", "shapes", "least"),
    [
        (lambda x, k: (x + 4 * k, x - 4 * k), ["rising", "rising"], 0.95),
        (lambda x, k: (x, x + 3 * k), ["rising", "rising"], 0.9),
        (lambda x, k: (x, (2 * k - 1) * x), ["falling", "rising"], 0.5),
    ],
    ids=["a trend that reverses within groups", "parallel lines", "crossing lines"],
)
def test_relations_among_the_same_features_stay_apart(relate, shapes, least):
    rng, groups = np.random.default_rng(3), np.arange(800) % 2
    X = rng.normal(0, 0.2, (800, 3))
    X[:, :2] += np.column_stack(relate(rng.normal(size=800), groups))
    som = CausalSOM(12).fit(X)
    assert sorted(shape for regime in som.regimes_ for shape in regime.shapes) == shapes
    assert (som.filters_ == [1, 1, 0]).all()
    assert adjusted_rand_score(groups, regimes_of(som)) > least
    assert len(CausalSOM(12, max_regimes=1).fit(X).regimes_) == 1


def test_overlapping_groups_that_differ_in_their_correlations_stay_apart():
    rng, groups = np.random.default_rng(0), np.arange(2000) % 2
    loadings = np.array([[1] * 8, [1, -1] * 4])[groups]
    X = rng.normal(size=(2000, 1)) * loadings + rng.normal(0, 0.3, (2000, 8))
    X[:, :2] += 1.5 * groups[:, None]
    assert adjusted_rand_score(groups, regimes_of(CausalSOM(12).fit(X))) > 0.8


@pytest.mark.parametrize("noise", [0.01, 0.3])
@pytest.mark.parametrize("shape", [(180, 13), (1000, 6)])
def test_one_common_factor_is_one_regime(shape, noise):
    rng = np.random.default_rng(0)
    X = rng.random((shape[0], 1)) + rng.normal(0, noise, shape)
    assert len(CausalSOM(12).fit(X).regimes_) == 1


@pytest.mark.parametrize("model", ["parabola", "circle"])
def test_a_bend_is_neither_rising_nor_falling(model):
    (regime,) = CausalSOM(12).fit(make_causal_mixture(model=model, random_state=0)[0]).regimes_
    assert regime.shapes == ("non-monotonic",)
