"""Tables that tempt the search into a wrong regime or pair. Each needs one of its safeguards."""

import numpy as np
import pytest

from sklearn_ssom import CausalSOM
from sklearn_ssom.datasets import make_causal_mixture


def fit(X):
    return CausalSOM(12, n_epochs=1).fit(X)


def common_factor(rng, n_rows, n_features, noise):
    return rng.normal(size=(n_rows, 1)) + rng.normal(0, noise, (n_rows, n_features))


def exact_sum(rng):
    terms = rng.random((2, 1000))
    return np.column_stack([*terms, terms.sum(axis=0)])


ONE_RELATION = {
    "rounded values": lambda rng: np.round(2 * common_factor(rng, 1000, 2, 0.25)),
    "few rows of many features": lambda rng: common_factor(rng, 150, 80, 0.7),
    "an exact sum": exact_sum,
    "two round groups": lambda rng: rng.normal(size=(1000, 2)) + np.tile([[0], [8]], (500, 1)),
}


@pytest.mark.parametrize("table", ONE_RELATION)
@pytest.mark.parametrize("seed", range(2))
def test_one_relation_is_one_regime(table, seed):
    som = fit(ONE_RELATION[table](np.random.default_rng(seed)))
    assert len(som.regimes_) == 1
    assert som.filters_.all()


@pytest.mark.parametrize("seed", range(3))
def test_features_that_are_often_zero_are_not_divided_by_their_zeros(seed):
    X = np.maximum(common_factor(np.random.default_rng(seed), 1000, 5, 0.4), 0)
    assert len(fit(X).regimes_) <= 2


@pytest.mark.parametrize("seed", range(3))
def test_every_stretch_of_a_helix_marks_all_its_features(seed):
    rng = np.random.default_rng(seed)
    t = rng.random(1000)
    X = np.column_stack([t, np.sin(12 * t), np.cos(12 * t)]) + rng.normal(0, 0.05, (1000, 3))
    assert fit(X).filters_.all()


@pytest.mark.parametrize("seed", range(3))
def test_crossing_lines_are_told_apart_in_few_rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=300)
    X = np.column_stack([x, x * np.tile([1, -1], 150)]) + rng.normal(0, 0.2, (300, 2))
    assert sorted(regime.shapes for regime in fit(X).regimes_) == [("falling",), ("rising",)]


def test_two_rare_values_that_meet_twice_are_no_pair():
    X = np.zeros((1000, 2))
    X[:2] = 1
    assert not fit(X).filters_.any()


@pytest.mark.parametrize("seed", range(3))
def test_many_pairs_that_are_always_linked_hide_no_regime(seed):
    rng = np.random.default_rng(seed)
    X, masks = make_causal_mixture(model=3, random_state=0)
    twins = np.repeat(rng.normal(size=(1000, 6)), 2, axis=1) + rng.normal(0, 0.1, (1000, 12))
    filters = fit(np.hstack([X, twins])).filters_
    assert (filters == np.hstack([masks, np.ones_like(twins)])).all(axis=1).mean() > 0.97


@pytest.mark.parametrize("seed", range(40, 44))
def test_overlapping_regimes_are_found_in_more_rows_than_the_search_sees(seed):
    X, masks = make_causal_mixture(8000, model="three_hidden", random_state=seed)
    assert (fit(X).filters_ == masks).all(axis=1).mean() > 0.8
