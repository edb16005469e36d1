import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

from sklearn_ssom.grid import GeodesicGrid, PlanarGrid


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


@pytest.mark.parametrize(("lattice", "degree"), [("hexagonal", 6), ("rectangular", 4)])
def test_only_a_flat_grid_has_a_border(lattice, degree):
    flat, torus = (
        np.bincount(PlanarGrid((6, 7), lattice, on).edges.ravel()) for on in (False, True)
    )
    assert (torus == degree).all()
    assert (flat == degree).sum() >= 4 * 5
    assert flat.min() == 2


def test_a_hexagonal_torus_needs_even_rows():
    with pytest.raises(ValueError, match="even number of rows"):
        PlanarGrid((5, 6), toroidal=True)


def test_positions_blend_across_the_seam():
    grid = PlanarGrid((4, 6), "rectangular", toroidal=True)
    assert_allclose(grid.blend(np.array([[0, 5]]), np.array([[0.75, 0.25]])), [[5.75, 0]])


@pytest.mark.parametrize("radius", [0.5, 2, 30])
@pytest.mark.parametrize(
    "grid",
    [GeodesicGrid(42), GeodesicGrid(362), PlanarGrid((9, 20)), PlanarGrid((12, 15), toroidal=True)],
)
def test_smoothing_matches_the_dense_gaussian(grid, radius):
    nodes, values = np.arange(grid.n_nodes), np.random.default_rng(0).random((grid.n_nodes, 3))
    truth = np.exp(-0.5 * (grid.distances(nodes, nodes) / radius) ** 2) @ values
    assert_allclose(grid.smooth(values, nodes, nodes, radius), truth, rtol=1e-3)
