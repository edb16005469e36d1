import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ssom._copies import independent_rows


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(300, 2)),
        lambda rng: rng.normal(size=(300, 5)).round(1),
        lambda rng: rng.normal(size=(300, 2)).round(1),
        lambda rng: rng.integers(2, size=(300, 40)),
    ],
)
@pytest.mark.parametrize("evenly", [True, False])
def test_a_copied_table_gives_each_row_once(draw, evenly):
    rng = np.random.default_rng(0)
    X = draw(rng).repeat(5 if evenly else rng.integers(1, 9, 300), axis=0)
    distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
    assert_array_equal(independent_rows(X), range(0, 1500, 5) if evenly else distinct)


@pytest.mark.parametrize("n_copies", [2, 7])
def test_copies_of_a_coarse_table_keep_its_own_repeats(n_copies):
    X = np.random.default_rng(0).normal(size=(1000, 3)).round()
    copied = np.tile(X, (n_copies, 1))
    found, expected = copied[independent_rows(copied)], X[independent_rows(X)]
    assert len(expected) > 990
    assert sorted(found.tolist()) == sorted(expected.tolist())


def test_one_row_copied_many_times_counts_once():
    X = np.random.default_rng(0).normal(size=(300, 4))
    assert_array_equal(independent_rows(np.vstack([X, X[[7] * 500]])), range(300))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.poisson(1.5, (2000, 4)),
        lambda rng: rng.integers(5, size=(2000, 4)),
        lambda rng: rng.random((2000, 20)) < 0.01,
        lambda rng: np.eye(4)[rng.integers(4, size=(2000, 4))].reshape(2000, -1),
        lambda rng: rng.normal(size=(50_000, 3)).round(1),
    ],
)
def test_rows_that_are_equal_by_chance_all_count(draw):
    X = draw(np.random.default_rng(0))
    assert len(independent_rows(X)) > 0.995 * len(X)
