import pytest
from numpy.testing import assert_allclose

from sklearn_ssom import PlanarSOM
from sklearn_ssom.metrics import quantization_error, topographic_error, u_matrix


@pytest.mark.parametrize("n_rows", [1, 2, 50])
def test_quantization_error_is_the_mean_distance(n_rows):
    som = PlanarSOM((1, 1)).fit([[1, 2, 3, 4]])
    assert quantization_error(som, [[5, 6, 7, 8]] * n_rows) == pytest.approx(8)


def test_topographic_error_and_u_matrix_follow_the_edges():
    som = PlanarSOM((1, 3), init=[[0.0], [10.0], [1.0]], n_epochs=0).fit([[0.0]])
    assert topographic_error(som, [[0.2], [9.0]]) == 0.5
    assert_allclose(u_matrix(som, per="edge"), [10, 9])
    assert_allclose(u_matrix(som), [10, 9.5, 9])
