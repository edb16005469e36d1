import numpy as np
import pytest
from scipy.spatial import ConvexHull

from sklearn_ssom.grid import GeodesicGrid


@pytest.mark.parametrize(("asked", "size"), [(1, 12), (12, 12), (13, 42), (100, 162), (642, 642)])
def test_the_grid_is_the_triangulated_hull_of_a_geodesic_number_of_unit_vectors(asked, size):
    grid = GeodesicGrid(asked)
    assert grid.coordinates.shape == (size, 3) and grid.edges.shape == (3 * size - 6, 2)
    np.testing.assert_allclose(np.linalg.norm(grid.coordinates, axis=1), 1)
    assert set(map(frozenset, grid.faces)) == set(
        map(frozenset, ConvexHull(grid.coordinates).simplices)
    )
    assert (np.linalg.det(grid.coordinates[grid.faces]) > 0).all()
    assert np.sort(np.bincount(grid.edges.ravel())).tolist() == [5] * 12 + [6] * (size - 12)
