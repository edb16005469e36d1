import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ssom import PlanarSOM, SOMClassifier, SOMRegressor, SphericalSOM

RNG = np.random.default_rng(0)
X, Y, WEIGHTS = RNG.normal(size=(200, 3)), RNG.integers(3, size=200), RNG.integers(6, size=200)


@pytest.mark.parametrize("som", [None, SphericalSOM(42), PlanarSOM((5, 6))])
@pytest.mark.parametrize(
    ("kind", "method"), [(SOMClassifier, "predict_proba"), (SOMRegressor, "predict")]
)
def test_weights_act_as_copies(som, kind, method):
    weighted = kind(som).fit(X, Y, WEIGHTS)
    copied = kind(som).fit(X.repeat(WEIGHTS, axis=0), Y.repeat(WEIGHTS))
    assert_allclose(getattr(weighted, method)(X), getattr(copied, method)(X), atol=1e-9)


def test_weights_that_sum_to_one_are_not_drowned_by_smoothing():
    shares = SOMRegressor().fit(X, Y, np.full(len(X), 1 / len(X)))
    assert_allclose(shares.predict(X), SOMRegressor().fit(X, Y).predict(X), atol=1e-9)
