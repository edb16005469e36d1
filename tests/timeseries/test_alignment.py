import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sklearn_ssom.timeseries import align


@pytest.mark.usefixtures("each_variant")
@pytest.mark.parametrize("band", [None, 0, 0.1, 0.4])
def test_cost_and_path_match_the_plain_recursion(band, plain_warp):
    rng = np.random.default_rng(0)
    for n, m in [(1, 1), (1, 9), (9, 1), (2, 70), (70, 2), *rng.integers(2, 80, (8, 2))]:
        a, b = rng.normal(size=(n, 2)), rng.normal(size=(m, 2))
        distances = cdist(a, b)
        path, cost, _ = align(a, b, band)
        steps = np.diff(path, axis=0, prepend=-1)
        assert cost == pytest.approx(plain_warp(distances, band), rel=1e-5)
        assert cost == pytest.approx(steps.sum(axis=1) @ distances[*path.T] / (n + m), rel=1e-5)
        assert np.isin(steps, [0, 1]).all()
        assert path[-1].tolist() == [n - 1, m - 1]
        assert cost == pytest.approx(align(b, a, band).cost, rel=1e-5)


def test_a_band_of_zero_is_the_diagonal():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    path, cost, _ = align(a, b, band=0)
    assert path.tolist() == [[i, i] for i in range(50)]
    assert cost == pytest.approx(np.abs(a - b).mean())


def test_a_large_offset_loses_no_precision():
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    assert align(a + 1e9, b + 1e9).cost == pytest.approx(align(a, b).cost, rel=1e-5)


def test_series_past_the_length_limit_are_refused():
    with pytest.raises(ValueError, match=r"10,001 timesteps.*downsample"):
        align(np.zeros(10_001), [1, 2])
