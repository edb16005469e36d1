from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import norm

from sklearn_ssom import SOINNDPClassifier
from sklearn_ssom.timeseries import align

PUBLISHED = {
    "segment_length": "auto", "max_templates": 1, "max_candidates": None, "n_refinements": 0,
    "context": (), "band": None, "step_penalty": 0, "shrinkage": None, "max_cost": None,
    "despike": False, "correction": 0, "global_density": "nodes", "random_state": 0,
}  # fmt: skip


@pytest.mark.usefixtures("each_variant")
def test_scores_match_the_blended_densities_written_plainly(waves, plain_warp):
    model = SOINNDPClassifier(max_templates=1, context=(), correction=0, max_cost=3, random_state=0)
    X, y = waves(60)
    X = np.stack([X, X + 3 * (np.arange(60) % 2)[:, None], X**2], axis=2)
    series = X[0, 3:]
    frames = (series - model.fit(X, y).offset_) / model.scale_ @ model.whitener_.T
    for template, score in zip(model.templates_, model.transform([series])[0], strict=True):
        assert np.diff(template.cluster_bounds).max() > 1
        costs = np.empty((len(frames), len(template.means)))
        for state, clusters in enumerate(
            np.split(template.clusters, template.cluster_bounds[1:-1])
        ):
            factor = np.zeros((3, 3))
            factor[np.tril_indices(3)] = template.factors[state]
            whole = (((frames - template.means[state]) @ factor.T) ** 2).sum(axis=1) / 2
            whole -= np.log(np.linalg.det(factor))
            each = cdist(frames, clusters[:, :3], "sqeuclidean") * clusters[:, 3] + clusters[:, 4]
            costs[:, state] = 0.55 * whole - 0.45 * logsumexp(-each, axis=1)
        excess = (costs - 4.5).clip(0)
        costs += 4.5 * excess / (4.5 + excess) - excess
        assert -score == pytest.approx(plain_warp(costs, 0.15, 0.3 * 3), rel=1e-4)


def test_stochastic_dp_matches_a_plain_build_from_the_medoid(waves, plain_warp):
    X, y = waves(24, 20)
    X = (X - X.mean()) / X.std()
    changes = {"alpha": 0, "global_density": "frames", "segment_length": 2}
    model = SOINNDPClassifier(**PUBLISHED | changes).fit(X, y)
    members = X[y == 1]
    medoid = members[np.argmin([sum(align(a, b).cost for a in members) for b in members])]
    paths = [align(one, medoid).path for one in members]
    values = np.concatenate([one[path[:, 0]] for one, path in zip(members, paths, strict=True)])
    states = np.concatenate(paths)[:, 1]
    pools = [values[(states == j) | (states == j + 1)] for j in range(20)]
    costs = np.column_stack([-norm.logpdf(X[0], pool.mean(), pool.std()) for pool in pools])

    template = model.templates_[1]
    assert_array_equal(X[template.medoid], medoid)
    assert_allclose(template.mean[:, 0], [values[states == j].mean() for j in range(20)])
    expected = plain_warp(costs) - np.log(2 * np.pi) / 2
    assert -model.transform(X[:1])[0, 1] == pytest.approx(expected, abs=1e-3)


def test_the_published_method_learns(waves):
    assert SOINNDPClassifier(**PUBLISHED).fit(*waves()).score(*waves(seed=1)) > 0.9


def test_the_soinn_term_sees_two_modes_where_a_gaussian_sees_one():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    two_modes = rng.choice([-1, 1], (400, 30)) + rng.normal(0, 0.05, (400, 30))
    X = np.where(y[:, None], two_modes, rng.normal(size=(400, 30)))
    plain = PUBLISHED | {"band": 0, "segment_length": 1, "global_density": "frames"}
    gaussian, local = (
        SOINNDPClassifier(**plain | {"alpha": alpha}).fit(X[:200], y[:200]) for alpha in (0, 1)
    )
    middle, on_a_mode = np.zeros(30), np.ones(30)
    assert np.diff(gaussian.transform([middle, on_a_mode])[:, 1]) < 0
    assert np.diff(local.transform([middle, on_a_mode])[:, 1]) > 0


def test_an_alignment_leads_to_the_best_template_of_a_class(waves):
    model = SOINNDPClassifier(correction=0, random_state=0).fit(*waves())
    X, y = waves(6, length=55, seed=1)
    X, scores = list(X), model.transform(list(X))
    for classes, alignments in ((y, model.align(X)), (2 - y, model.align(X, 2 - y))):
        assert_array_equal([model.templates_[a.template].class_index for a in alignments], classes)
        assert_allclose([-a.cost for a in alignments], scores[range(6), classes], rtol=1e-6)
        assert all(a.path[[0, -1]].tolist() == [[0, 0], [54, 39]] for a in alignments)
    with pytest.raises(ValueError, match="one of classes_"):
        model.align(X, y + 5)


def test_a_band_of_zero_aligns_on_the_diagonal(waves):
    X, y = waves()
    (alignment,) = SOINNDPClassifier(band=0).fit(X, y).align(X[:1])
    assert_array_equal(*alignment.path.T)


@pytest.mark.parametrize("field", ["means", "factors", "constants", "clusters", "cluster_bounds"])
def test_a_damaged_template_is_refused(waves, field):
    X, y = waves(6)
    model = SOINNDPClassifier().fit(X, y)
    first = model.templates_[0]
    model.templates_[0] = replace(first, **{field: getattr(first, field)[:-1]})
    with pytest.raises(ValueError, match="fit the model again"):
        model.predict(X)


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="use fewer channels"):
        SOINNDPClassifier(channel_axis=2).fit(np.zeros((2, 50, 20_000)), [0, 1])
