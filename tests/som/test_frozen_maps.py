import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score

from sklearn_ssom import FrequencyHMMSphericalSOM, SOMClassifier, SOMRegressor, SphericalSOM
from sklearn_ssom.datasets import make_hmm_sequences

X, Y = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


@pytest.mark.parametrize(
    ("som", "data"),
    [
        (SphericalSOM(42), (X, Y)),
        (
            FrequencyHMMSphericalSOM(12, random_state=0),
            make_hmm_sequences(90, n_sources=2, length=300, random_state=0)[:2],
        ),
    ],
)
def test_a_few_labels_name_the_nodes_of_a_frozen_map(som, data):
    X, y = data
    before = joblib.hash(som.fit(X))
    model = SOMClassifier(FrozenEstimator(som), random_state=5)
    assert cross_val_score(model, X[:45], y[:45], cv=3).mean() > 0.95
    assert_array_equal(model.fit(X[:30], y[:30]).transform(X), som.transform(X))
    assert joblib.hash(som) == before


def test_a_frozen_map_gives_the_targets_of_one_fitted_inside_even_after_it_is_refitted():
    som = SphericalSOM(42, random_state=0).fit(X)
    model = SOMRegressor(FrozenEstimator(som)).fit(X, Y)
    som.fit(-X)
    assert_allclose(model.predict(X), SOMRegressor(som).fit(X, Y).predict(X))


def test_a_frozen_map_must_be_fitted():
    with pytest.raises(NotFittedError):
        SOMClassifier(FrozenEstimator(SphericalSOM())).fit(X, Y)
