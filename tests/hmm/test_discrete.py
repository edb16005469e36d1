import itertools

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_ssom import DiscreteHMM, SequenceSet

START, MOVES = [0.6, 0.3, 0.1], [[0.9, 0.07, 0.03], [0.05, 0.85, 0.1], [0.1, 0.1, 0.8]]
EMISSIONS = [[0.8, 0.1, 0.05, 0.05], [0.05, 0.8, 0.1, 0.05], [0.05, 0.05, 0.3, 0.6]]


@pytest.fixture
def truth():
    return DiscreteHMM.from_parameters(START, MOVES, EMISSIONS)


@pytest.fixture
def thesis():
    """Niina's worked example; D takes the rest of each emission row."""
    moves = [[0.2, 0.8, 0], [0, 0.5, 0.5], [0, 0, 0.7]]
    emissions = [[0.3, 0, 0, 0.7], [0.7, 0.1, 0, 0.2], [0, 0.3, 0.2, 0.5]]
    return DiscreteHMM.from_parameters([1, 0, 0], moves, emissions, list("ABCD"), [0, 0, 0.3])


def plain_steps(model, n_iter):
    return model.set_params(
        warm_start=True, n_iter=n_iter, tol=0, transition_prior=0, emission_prior=0
    )


def assert_valid(model):
    leaving = model.transmat_.sum(axis=1) + (0 if model.endprob_ is None else model.endprob_)
    for sums in (model.startprob_.sum(), leaving, model.emissionprob_.sum(axis=1)):
        np.testing.assert_allclose(sums, 1)


def test_the_thesis_likelihood_and_viterbi_path(thesis):
    assert np.exp(thesis.score_samples(["AABC"])) == pytest.approx([0.0013536])
    (log_probability,), (path,) = thesis.decode(["AABC"])
    assert np.exp(log_probability) == pytest.approx(0.0010584)
    assert path.tolist() == [0, 1, 2, 2]


def test_the_thesis_baum_welch_step(thesis):
    plain_steps(thesis, 1).fit(["AABC"])
    assert np.diag(thesis.transmat_) == pytest.approx(
        [0.03092783, 0.15695067, 0.43880597], abs=1e-7
    )
    assert thesis.emissionprob_[[1, 2], [0, 1]] == pytest.approx([0.8161435, 0.43880597], abs=1e-7)
    assert thesis.transmat_[1, 0] == 0


def test_scores_paths_posteriors_and_training_agree_with_hmmlearn(truth):
    X = [row[: 20 + 7 * k] for k, row in enumerate(truth.sample(20, 200, random_state=0)[0])]
    flat, lengths = np.concatenate(X)[:, None], [len(row) for row in X]
    peer = CategoricalHMM(3, init_params="", n_iter=5, tol=-np.inf)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = map(np.array, (START, MOVES, EMISSIONS))
    assert truth.score_samples(X).sum() == pytest.approx(peer.score(flat, lengths), rel=1e-12)
    assert truth.decode(X)[0].sum() == pytest.approx(peer.decode(flat, lengths)[0], rel=1e-12)
    assert truth.bic(X) == pytest.approx(peer.bic(flat, lengths))
    assert truth.aic(X) == pytest.approx(peer.aic(flat, lengths))
    posteriors = peer.predict_proba(flat, lengths)
    np.testing.assert_allclose(np.vstack(truth.predict_proba(X)), posteriors, atol=1e-10)
    np.testing.assert_allclose(truth.transform(X)[0], posteriors[:20].mean(axis=0))
    assert (np.concatenate(truth.decode(X, "posterior")[1]) == posteriors.argmax(axis=1)).all()

    plain_steps(truth, 5).fit(X)
    peer.fit(flat, lengths)
    np.testing.assert_allclose(truth.transmat_, peer.transmat_, atol=1e-9)
    np.testing.assert_allclose(truth.emissionprob_, peer.emissionprob_, atol=1e-9)


def test_a_missing_symbol_is_summed_out(truth):
    filled = truth.score_samples([[0, symbol, 3] for symbol in range(4)])
    assert truth.score_samples([[0, None, 3]]) == pytest.approx([np.logaddexp.reduce(filled)])


def test_auto_finds_the_planted_model(truth):
    X = truth.sample(60, 200, random_state=1)[0]
    model = DiscreteHMM("auto", random_state=0).fit(X)
    assert model.n_states_ == 3 and model.converged_
    errors = [
        abs(model.emissionprob_[list(order)] - EMISSIONS).max()
        for order in itertools.permutations(range(3))
    ]
    assert min(errors) < 0.015
    assert not DiscreteHMM(3, n_iter=2, random_state=0).fit(X).converged_


def test_grid_search_prefers_enough_states(truth):
    X = truth.sample(30, 100, random_state=2)[0]
    search = GridSearchCV(DiscreteHMM(random_state=0), {"n_states": [1, 2, 3]}, cv=3).fit(X)
    assert search.best_params_ == {"n_states": 3}
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(0, abs=1e-3)


def test_a_final_state_learns_lengths(thesis):
    X = thesis.sample(3000, random_state=0)[0]
    model = DiscreteHMM(3, final_state=True, topology="left-to-right", random_state=0).fit(X)
    assert_valid(model)
    assert model.score_samples(X).mean() == pytest.approx(thesis.score_samples(X).mean(), abs=0.02)
    assert not np.tril(model.transmat_, -1).any() and model.startprob_[0] == 1


def test_a_mask_keeps_its_zeros(truth):
    mask = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1]])
    model = DiscreteHMM(3, topology=mask, random_state=0).fit(truth.sample(10, random_state=0)[0])
    assert ((model.transmat_ > 0) == mask).all()


def test_weights_act_as_copies(truth):
    X = truth.sample(3, 50, random_state=0)[0]
    copied = plain_steps(DiscreteHMM.from_parameters(START, MOVES, EMISSIONS), 4).fit(
        [X[0], X[2], X[2]]
    )
    plain_steps(truth, 4).fit(X, sample_weight=[1, 0, 2])
    np.testing.assert_allclose(truth.transmat_, copied.transmat_)


@pytest.mark.parametrize("final_state", [False, True])
@pytest.mark.parametrize(
    "X", [["ab"], ["aaaab", "aaab"], ["a", "b", "a"], ["a" * 500 + "b"], ["aaa"]]
)
def test_thin_data_leave_valid_rows_even_without_priors(X, final_state):
    model = DiscreteHMM(
        6, final_state=final_state, transition_prior=0, emission_prior=0, random_state=0
    )
    assert_valid(model.fit(X))
    assert np.isfinite(model.score_samples(["ba", "abba", "c"])).all()


def test_an_unseen_symbol_lowers_the_score_and_a_declared_one_is_kept():
    model = DiscreteHMM(2, alphabet=["z", "a", "b"], random_state=0).fit(["abab", "bbab"])
    assert clone(model).fit(["ab"]).alphabet_.tolist() == ["z", "a", "b"]
    assert -np.inf < model.score(["abxab"]) < model.score(["abab"])
    with pytest.raises(ValueError, match=r"X\[1\] holds 'x'"):
        model.fit(["ab", "ax"])


def test_an_empty_sequence_leaves_the_others_alone(truth):
    X = [[0, 1, 1], [], [3, 2]]
    assert truth.score_samples(X).tolist() == np.insert(truth.score_samples(X[::2]), 1, 0).tolist()
    assert [len(path) for path in truth.predict(X)] == [3, 0, 2]
    np.testing.assert_allclose(truth.transform(X).sum(axis=1), 1)


def test_a_set_scores_as_the_sum_of_its_strings(truth):
    strings = [[0, 1, 1], [3, 2]]
    assert truth.score_samples([SequenceSet(strings)]) == pytest.approx(
        [truth.score_samples(strings).sum()]
    )
    assert [len(path) for path in truth.predict([SequenceSet(strings)])[0]] == [3, 2]


def test_an_impossible_sequence_is_reported_and_never_spoils_a_fit(thesis):
    X = ["AABC", "CA"]
    assert thesis.score_samples(X)[1] == -np.inf
    with pytest.raises(ValueError, match=r"cannot produce X\[1\]"):
        thesis.predict(X)
    assert_valid(plain_steps(thesis, 3).fit(X))


def test_samples_follow_the_model(truth):
    X, paths = map(np.array, truth.sample(200, 300, random_state=0))
    assert np.mean(X[paths == 2] == 3) == pytest.approx(0.6, abs=0.02)
    assert np.mean(paths[:, 1:][paths[:, :-1] == 0] == 0) == pytest.approx(0.9, abs=0.01)


def test_parameters_that_are_not_probabilities_are_refused(truth):
    with pytest.raises(ValueError, match="Row 1 of transmat"):
        DiscreteHMM.from_parameters([1, 0], [[1, 0], [0.5, 0.4]], [[1], [1]])
    truth.emissionprob_ = truth.emissionprob_[:, :2]
    with pytest.raises(ValueError, match="do not match"):
        truth.score([[3]])
