"""Each emission family against the sum over all paths, on each build of the kernels."""

import importlib
import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from sklearn_ssom import DiscreteHMM, GaussianHMM
from sklearn_ssom._kernels import supported_variants
from sklearn_ssom.hmm import _engine
from sklearn_ssom.hmm.emissions import gaussian


@pytest.fixture(params=supported_variants(), autouse=True)
def simd(request, monkeypatch):
    module = importlib.import_module(f"sklearn_ssom._kernels.{request.param}")
    for user in (_engine, gaussian):
        monkeypatch.setattr(user, "simd", module)


def assert_agrees_with_enumeration(model, sample, logs):
    """``logs`` holds the log-likelihood of each step of the sample in each state."""
    paths = np.array(list(itertools.product(range(model.n_states_), repeat=len(logs))))
    with np.errstate(divide="ignore"):
        chances = np.log(model.startprob_[paths[:, 0]])
        chances += np.log(model.transmat_[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
        chances += 0 if model.endprob_ is None else np.log(model.endprob_[paths[:, -1]])
    chances += logs[np.arange(len(logs)), paths].sum(axis=1)
    shares = np.exp(chances - logsumexp(chances))
    assert model.score_samples([sample])[0] == pytest.approx(logsumexp(chances), rel=1e-9)
    assert model.decode([sample])[0][0] == pytest.approx(chances.max(), rel=1e-9)
    posteriors = np.tensordot(shares, np.eye(model.n_states_)[paths], 1)
    np.testing.assert_allclose(model.predict_proba([sample])[0], posteriors, atol=1e-9)


@pytest.mark.parametrize("topology", ["ergodic", "left-to-right"])
@pytest.mark.parametrize("final_state", [False, True])
@pytest.mark.parametrize("order", [0, 2])
@pytest.mark.parametrize("kind", ["full", "diag", "tied", "spherical"])
def test_gaussians_with_gaps(kind, order, final_state, topology):
    rng = np.random.default_rng(order)
    X = rng.normal(size=(8, 40, 3)).cumsum(axis=1) @ rng.normal(size=(3, 3)) + [100, 0, -5]
    X[rng.random(X.shape) < 0.05] = np.nan
    settings = {"order": order, "final_state": final_state, "topology": topology}
    model = GaussianHMM(3, kind, **settings, n_iter=3, n_init=2, random_state=0).fit(X)
    sample = np.nan_to_num(X[0, :7] - [100, 0, -5]) + np.array([100, 0, -5])
    filled = sample.copy()
    sample[3, 1] = sample[5, :2] = sample[6] = np.nan
    filled[3, 1], filled[5, :2] = filled[2, 1], filled[4, :2]
    logs = np.zeros((7, 3))
    logs[:order] = model.score_samples(sample[:order])[0] / order if order else 0
    if order and final_state:
        logs[:order] -= np.log(model.startprob_ @ model.transmat_ @ model.endprob_) / order
    for step, state in itertools.product(range(order, 6), range(3)):
        seen, mean = ~np.isnan(sample[step]), model.intercepts_[state]
        mean = mean + sum(model.coefs_[state, k] @ filled[step - 1 - k] for k in range(order))
        density = multivariate_normal(mean[seen], model.covars_[state][np.ix_(seen, seen)])
        logs[step, state] = density.logpdf(sample[step, seen])
    assert_agrees_with_enumeration(model, sample, logs)


def test_a_start_that_the_first_frame_all_but_rules_out():
    model = GaussianHMM.from_parameters([1, 0], [[0.9, 0.1], [0.2, 0.8]], [[0], [100]], [1, 1])
    sample = np.array([100.0, 99, 1, 0, 101])
    logs = -((sample[:, None] - [0, 100]) ** 2 + np.log(2 * np.pi)) / 2
    assert_agrees_with_enumeration(model, sample, logs)


def in_one_state(model, state):
    """The model, held in one state for good."""
    held = DiscreteHMM()
    vars(held).update(vars(model))
    held.startprob_, held.transmat_ = np.eye(model.n_states_)[state], np.eye(model.n_states_)
    return held


@pytest.mark.parametrize("order", [1, 2, 5])
def test_contexts_with_new_ngrams_and_gaps(order):
    rng = np.random.default_rng(order)
    X = ["".join(rng.choice(list("abc"), 30, p=p)) for p in rng.dirichlet([0.5] * 3, 6)]
    model = DiscreteHMM(3, order=order, n_iter=5, random_state=0).fit(X)
    sample = ["c", "c", "b", None, "a", "c", "b"]
    logs = np.zeros((len(sample), 3))
    for step, state in itertools.product([0, 1, 2, 4, 5, 6], range(3)):
        history = sample[:step] if step != 4 else None  # at an end, a gap would be padding
        held = in_one_state(model, state)
        if history is None:
            logs[step, state] = np.diff(held.score_samples([sample[:3], sample[:5]]))[0]
        else:
            logs[step, state] = np.log(held.predict_next([history])[0, "abc".index(sample[step])])
    assert_agrees_with_enumeration(model, sample, logs)
    strings = ["".join(letters) for letters in itertools.product("abc", repeat=7)]
    assert logsumexp(model.score_samples(strings)) == pytest.approx(0, abs=1e-9)


def test_channels_with_gaps():
    rng = np.random.default_rng(0)
    X = [np.c_[rng.integers(1, 3, 30), rng.integers(1, 5, 30)] for _ in range(5)]
    model = DiscreteHMM(3, n_iter=5, random_state=0).fit(X)
    assert model.alphabet_.tolist() == [(0, 1), (0, 2), (1, 1), (1, 2), (1, 3), (1, 4)]
    sample = np.array([[1, 4], [np.nan, 2], [np.nan, np.nan], [2, 1], [2, np.nan]])
    logs = np.zeros((len(sample), 3))
    for step, channel in np.argwhere(~np.isnan(sample)):
        column = model.alphabet_.tolist().index((channel, sample[step, channel]))
        logs[step] += np.log(model.emissionprob_[:, column])
    assert_agrees_with_enumeration(model, sample, logs)
