import pickle
from dataclasses import replace
from pathlib import Path

import joblib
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
    "despike": False, "correction": 0, "global_density": "nodes", "max_states": None,
    "random_state": 0,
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


@pytest.mark.usefixtures("each_variant")
@pytest.mark.parametrize("length", [21, 40, 70])
def test_asymmetric_steps_follow_equation_17(waves, length):
    changes = {"alpha": 0, "global_density": "frames", "steps": "asymmetric"}
    model = SOINNDPClassifier(**PUBLISHED | changes).fit(*waves())
    series, template = waves(3, length, seed=1)[0][1], model.templates_[1]
    frames = (series - model.offset_) / model.scale_
    costs = -norm.logpdf(frames[:, None], template.means.T, 1 / template.factors.T)
    costs -= np.log(2 * np.pi) / 2
    totals = {(0, 0): costs[0, 0]}
    for i, j in list(np.ndindex(costs.shape))[1:]:
        two, one, skip = template.step_costs[j]
        totals[i, j] = costs[i, j] + min(
            totals.get((i - 2, j - 1), np.inf) + costs[i - 1, j] + two,
            totals.get((i - 1, j - 1), np.inf) + one,
            totals.get((i - 1, j - 2), np.inf) + skip,
        )
    (alignment,) = model.align([series], [1])
    assert alignment.cost == pytest.approx(totals[length - 1, 39] / length, rel=1e-4)
    assert_array_equal(alignment.path[:, 0], range(length))
    assert_allclose(np.exp(-template.step_costs).sum(axis=1), 1, rtol=1e-5)
    assert template.step_costs.mean(axis=0).argmin() == 1


@pytest.mark.parametrize("length", [12, 200])
def test_asymmetric_steps_reach_series_of_any_length(waves, length):
    X, y = waves(length=length, seed=1)
    model = SOINNDPClassifier(steps="asymmetric", random_state=0).fit(*waves())
    assert model.score(list(X), y) > 0.96


def test_long_series_get_coarse_states_and_paths_on_their_own_timesteps(waves):
    model = SOINNDPClassifier(random_state=0).fit(*waves(9, 1003))
    X, y = waves(6, 1003, seed=1)
    assert model.score(X, y) == 1
    (alignment,) = model.align(X[:1])
    assert alignment.path[[0, -1]].tolist() == [[0, 0], [1002, 62]]
    assert np.isin(np.diff(alignment.path, axis=0), [0, 1]).all()
    timesteps, states = alignment.path.T
    assert np.std(X[0, timesteps] - model.templates_[alignment.template].mean[states, 0]) < 0.24


def test_patterns_see_a_texture_that_coarse_states_average_away():
    y = np.arange(80) % 2
    noise = np.random.default_rng(0).normal(size=(80, 1001))
    X = noise[:, 1:] + 0.3 * (2 * y[:, None] - 1) * noise[:, :-1]
    assert SOINNDPClassifier(random_state=0).fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.95


def test_confidence_matches_accuracy_on_hard_problems(waves):
    gaps = []
    for seed, noise in enumerate([1, 1.5, 2, 3]):
        X, y = waves(390, seed=seed)
        X += np.random.default_rng(seed + 9).normal(0, noise, X.shape)
        model = SOINNDPClassifier(random_state=0).fit(X[:90], y[:90])
        gaps.append(model.predict_proba(X[90:]).max(axis=1).mean() - model.score(X[90:], y[90:]))
    assert abs(np.mean(gaps)) < 0.05


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_a_stream_adds_classes_and_keeps_a_bounded_sample(waves, start):
    X, y = waves(90)
    order = np.argsort(-y, kind="stable")
    X, labels = X[order], np.array(["a", "bb", "c"])[y[order]]
    model = getattr(SOINNDPClassifier(max_kept=8, random_state=0), start)(X[:1], labels[:1])
    for batch in np.array_split(np.arange(1, 90), 9):
        model.partial_fit(X[batch], labels[batch])
    unseen, truth = waves(seed=1)
    assert_array_equal(model.predict(unseen), model.classes_[truth])
    assert [template.n_series for template in model.templates_][-1] <= 8
    assert all(labels[t.medoid] == model.classes_[t.class_index] for t in model.templates_)
    with pytest.raises(ValueError, match="string and number"):
        model.partial_fit(unseen, truth)


def test_only_partial_fit_keeps_series(waves):
    X, y = waves(60)

    def held(model):
        saved = pickle.dumps(model)
        return [index for index, series in enumerate(X) if series.tobytes() in saved]

    # A template of one series is that series, so each class gets one template.
    model = SOINNDPClassifier(max_templates=1, random_state=0)
    assert held(model.fit(X[:30], y[:30])) == []
    assert held(model.partial_fit(X[30:], y[30:])) == list(range(30, 60))
    assert held(model.fit(X, y)) == []
    assert SOINNDPClassifier().fit(X, y)._memory_ is None


@pytest.mark.parametrize("new", range(3))
def test_partial_fit_after_fit_adds_a_class_and_keeps_the_others(waves, new):
    (X, y), (unseen, truth) = waves(60), waves(seed=1)
    model = SOINNDPClassifier(random_state=0).fit(X[y != new], y[y != new])
    before = model.decision_function(unseen)
    for batch in np.array_split(X[y == new], 2):
        model = pickle.loads(pickle.dumps(model.partial_fit(batch, [new] * len(batch))))
    assert_array_equal(model.predict(unseen), truth)
    assert_allclose(np.diff(np.delete(model.transform(unseen), new, axis=1))[:, 0], before)
    assert [model.templates_[one.template].class_index for one in model.align(unseen)] == [*truth]


def test_a_model_of_release_0_1_learns_a_new_class():
    saved = joblib.load(Path(__file__).parents[1] / "saved/format_1/SOINNDPClassifier.joblib")
    model, X = saved["model"], saved["X"]
    new, before = [series + 10 for series in X], model.predict(X)
    model.partial_fit(new[:4], [7] * 4)
    assert model.predict(X + new[4:]).tolist() == [*before, 7, 7]


def test_a_small_class_is_not_outvoted():
    rng, recalls = np.random.default_rng(0), []
    y = np.repeat([0, 1, 0], [20, 200, 100])
    for seed in range(3):
        X = np.cos(np.linspace(0, 9, 50) + 0.6 * y[:, None]) + rng.normal(0, 0.7, (320, 50))
        model = SOINNDPClassifier(random_state=seed).fit(X[:220], y[:220])
        recalls.append(model.score(X[220:], y[220:]))
    assert np.mean(recalls) > 0.7


def test_spikes_in_pairs_and_at_the_ends_barely_move_the_scores(waves):
    model, (X, _) = SOINNDPClassifier(random_state=0).fit(*waves(length=100)), waves(6, 100, 1)
    spiked = X + 50 * np.isin(range(100), [0, 40, 41, 99])
    clean = model.transform(X)
    assert_allclose(model.transform(spiked), clean, atol=0.1 * np.ptp(clean, axis=1).mean())
