import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ssom import FuzzyEnvelopeClassifier

PUBLISHED = {"max_envelopes": 1, "widening": 0}


@pytest.mark.usefixtures("each_variant")
def test_the_patents_worked_memberships_are_reproduced():
    # The patent's text gives the values for the first four timestamps. The curves that it leaves
    # to a figure are filled in here, and do not affect the answer.
    curves = [
        [9.5, 9.0, 7.5, 7.0],
        [9.6, 9.3, 8.0, 7.2],
        [10.0, 9.7, 8.54, 7.9],
        [10.4, 10.15, 9.0, 8.46],
        [10.6, 10.5, 9.3, 8.8],
    ]
    model = FuzzyEnvelopeClassifier(
        membership="plateau", percentiles=(25, 75), representative="median", delta=0.1, **PUBLISHED
    ).fit(curves, [2] * 5)
    found = model.memberships([[9.4, 10.2, 8.18, 8.3]])
    assert_allclose(found.ravel(), [1, 0.1, 0.33, 0.07], atol=0.005)


@pytest.mark.usefixtures("each_variant")
@pytest.mark.parametrize("membership", ["linear", "plateau"])
def test_memberships_follow_the_published_functions(membership):
    rng = np.random.default_rng(0)
    X, unseen = rng.normal(size=(30, 7)), rng.normal(0, 2, (21, 7))
    model = FuzzyEnvelopeClassifier(membership=membership, alpha=0.7, delta=0.2, **PUBLISHED)
    found = model.fit(X, [0] * 30).memberships(unseen)[:, 0, :, 0]
    for column, values, memberships in zip(X.T, unseen.T, found.T, strict=True):
        low, high = np.percentile(column, (10, 90) if membership == "plateau" else (0, 100))
        expected = np.interp(values, [low, column.mean(), high], [0.7, 0, 0.2])
        expected[(values <= column.min()) | (values >= column.max())] = 1
        assert_allclose(memberships, expected)


@pytest.mark.parametrize(
    ("representative", "centre"), [("mean", 7), ("median", 4), ("mode", 2), ("midrange", 10)]
)
def test_each_representative_gives_its_centre(representative, centre):
    model = FuzzyEnvelopeClassifier(representative=representative, **PUBLISHED)
    model.fit(np.c_[[0, 2, 2, 4, 9, 12, 20]], [0] * 7)
    assert model.envelopes_.ravel().tolist() == [0, 0, centre, 20, 20]


def test_an_envelope_of_no_width_holds_only_its_centre():
    model = FuzzyEnvelopeClassifier(**PUBLISHED).fit([[0.1, 0.1, 0.1]] * 3, [0] * 3)
    assert model.memberships([[0.1, 0.2, 0]]).ravel().tolist() == [0, 1, 1]


def test_memberships_explain_the_distances_and_point_at_a_fault(waves):
    model = FuzzyEnvelopeClassifier(random_state=0).fit(*waves(90))
    X, y = waves(seed=1)
    X[0, 17] = 50
    memberships = model.memberships(X)
    assert_allclose(memberships.mean(axis=(2, 3)), model.transform(X))
    assert memberships[0, y[0]].argmax() == 17
    assert_array_equal(model.envelope_classes_[model.nearest_envelopes(X)], [[0, 1, 2]] * 30)


def test_other_lengths_are_stretched_linearly():
    model = FuzzyEnvelopeClassifier().fit(np.eye(5), [0, 0, 0, 1, 1])
    assert_allclose(model.resample([[0, 4], [7]])[..., 0], [[0, 1, 2, 3, 4], [7] * 5])


@pytest.mark.parametrize("membership", ["linear", "plateau"])
@pytest.mark.parametrize(("n_small", "n_large"), [(20, 200), (10, 30), (30, 1000)])
def test_class_size_does_not_decide(n_small, n_large, membership):
    rng, shape = np.random.default_rng(0), np.cos(np.arange(80) / 4)
    y, truth = np.arange(n_small + n_large) < n_small, np.arange(400) % 2 == 0
    X, unseen = (rng.normal(size=(len(k), 80)) + np.outer(k, shape) for k in (y, truth))
    model = FuzzyEnvelopeClassifier(membership=membership, random_state=0).fit(X, y)
    right = model.predict(unseen) == truth
    assert min(right[truth].mean(), right[~truth].mean()) > 0.94
    assert np.bincount(model.envelope_classes_).max() <= 16
