import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from sklearn_ssom.cluster.linkage import cut_tree, merge_tree


@pytest.mark.parametrize("linkage", ["ward", "single", "complete", "average"])
def test_weighted_linkage_matches_scipy_on_repeated_points(linkage):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(40, 3)), rng.integers(1, 5, 40)
    tree = hierarchy.linkage(points.repeat(weights, axis=0), linkage)
    merges = merge_tree(cdist(points, points), weights, linkage)
    for count in 2, 5, 11:
        truth = hierarchy.fcluster(tree, count, "maxclust")
        assert adjusted_rand_score(truth, cut_tree(merges, count).repeat(weights)) == 1
