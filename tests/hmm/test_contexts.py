"""Orders, channels, known states and weighted scores, on one HMM and on the maps."""

import collections

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import homogeneity_score
from sklearn.model_selection import GridSearchCV

from sklearn_ssom import (
    DiscreteHMM,
    FrequencyHMMSphericalSOM,
    HierarchicalHMM,
    HMMSphericalSOM,
    SOMClassifier,
)
from sklearn_ssom.datasets import load_genomes, load_proteins, make_hmm_sequences


def turning(path, rng):
    """State 0 mostly counts up and state 1 down, so that each shows every symbol equally."""
    moves = np.where(rng.random(len(path)) < 0.8, 1 - 2 * path, rng.integers(5, size=len(path)))
    return moves.cumsum() % 5 + 1


PATH = np.arange(1000) // 100 % 2
TURNS = [turning(PATH, np.random.default_rng(seed)) for seed in range(8)]


def test_auto_finds_states_that_differ_only_in_context():
    model = DiscreteHMM("auto", order="auto", random_state=0).fit(TURNS)
    assert (model.n_states_, model.order_) == (2, 1)
    assert ari(PATH, model.predict(TURNS)[0]) > 0.96
    np.testing.assert_allclose(model.emissionprob_, 0.2, atol=0.02)
    assert model.predict_next([[1, 2, 3, 4, 5, 1, 2]])[0, 2] == pytest.approx(0.84, abs=0.03)


def test_auto_keeps_order_0_for_a_plain_hmm():
    X = make_hmm_sequences(100, n_sources=1, n_states=3, stickiness=0.7, random_state=0)[0]
    assert DiscreteHMM(3, order="auto", random_state=0).fit(X).order_ == 0


def chain_score(training, held_out, order, pseudo_count):
    """Each context's counts, with pseudo-counts shared as the next shorter context says."""
    grams, n_symbols = collections.Counter(), len(set("".join(training)))
    for text in ("^" * order + text for text in training):
        for t, k in np.ndindex(len(text) - order, order + 1):
            grams.update([(text[t + order - k : t + order], s) for s in (text[t + order], None)])
    total = 0
    for text in ("^" * order + text for text in held_out):
        for t in range(order, len(text)):
            chance = 1 / n_symbols
            for context in (text[t - k : t] for k in range(order + 1)):
                chance = grams[context, text[t]] + pseudo_count * chance
                chance /= grams[context, None] + pseudo_count
            total += np.log(chance)
    return total


def test_real_sequences_are_predicted_better_than_by_markov_chains():
    X = load_proteins()[0]
    training, held_out = X[::2], [text for text in X[1::2] if set(text) <= set("".join(X[::2]))]
    ours = DiscreteHMM(order="auto", random_state=0).fit(training).score_samples(held_out).sum()
    assert ours > max(chain_score(training, held_out, k, c) for k in (1, 2) for c in (5, 50))


def test_a_needlessly_high_order_costs_little():
    X = load_genomes(2000)[0][:60]
    low, high = (DiscreteHMM(1, order=order).fit(X[::2]).score(X[1::2]) for order in (2, 8))
    assert high > low - 0.005


def test_the_scale_of_the_weights_does_not_change_the_smoothing():
    X = load_proteins()[0]
    models = [DiscreteHMM(1, order=2).fit(X[::2], sample_weight=w) for w in (1, 99)]
    scores = [model.score_samples(X[1::2]) for model in models]
    assert scores[0] == pytest.approx(scores[1])


def test_only_contexts_that_occur_take_memory():
    X = np.random.default_rng(0).integers(1, 20_000, (100, 200))
    model = DiscreteHMM(2, order=3, n_iter=2, n_init=2, random_state=0).fit(X)
    assert model.parameters_.table.size < 20 * X.size
    np.testing.assert_allclose(model.predict_next(X[:3]).sum(axis=1), 1)


@pytest.mark.parametrize("final_state", [False, True])
@pytest.mark.parametrize("order", [0, 2])
def test_the_next_symbol_and_the_samples_follow_the_likelihood(order, final_state):
    model = DiscreteHMM(2, order=order, final_state=final_state, n_iter=9, random_state=0)
    model.fit(["abcab", "abb", "cabca", "abcc", "bca"])
    drawn = model.sample(20_000, None if final_state else 4, random_state=0)[0]
    for text, count in collections.Counter(drawn).most_common(30):
        expected = 20_000 * np.exp(model.score_samples([text])[0])
        assert abs(count - expected) < 4 * np.sqrt(expected)
    for text in ("", "ab", "ccb"):
        following = [s[len(text) : len(text) + 1] for s in drawn if s.startswith(text)]
        shares = [following.count(symbol) / len(following) for symbol in "abc"]
        assert model.predict_next([text])[0] == pytest.approx(shares, abs=2 / len(following) ** 0.5)


def frames(path, rng):
    weather = np.where(rng.random(len(path)) < 0.2 + 0.6 * path, "rain", "sun")
    table = pd.DataFrame({"weather": weather, "turn": turning(path, rng)}, dtype=object)
    return table.mask(rng.random(table.shape) < 0.1)


def test_channels_add_their_evidence_and_keep_their_names():
    X = [frames(PATH, np.random.default_rng(seed)) for seed in range(6)]
    model = DiscreteHMM(2, order=1, random_state=0).fit(X)
    assert model.channels_ == ("weather", "turn")
    assert ari(PATH, model.predict(X)[0]) > 0.97
    assert model.predict_next(X).sum(axis=1) == pytest.approx(2)
    assert model.sample(2, 30)[0][0].shape == (30, 2)
    with pytest.raises(ValueError, match="in that order"):
        model.predict([X[0][["turn", "weather"]]])
    with pytest.raises(ValueError, match="1 channel"):
        model.predict([["rain", "sun"]])
    with pytest.raises(ValueError, match="takes one"):
        HierarchicalHMM().fit(X)


def test_known_states_give_the_counted_model():
    model = DiscreteHMM(2, transition_prior=0, emission_prior=0)
    model.fit(["aab", "bba", "ab"], states=[[1, 1, 0], [0, 0, 0], [1, 1]])
    np.testing.assert_allclose(model.transmat_, [[1, 0], [1 / 3, 2 / 3]], atol=1e-9)
    np.testing.assert_allclose(model.emissionprob_, [[0.25, 0.75], [0.75, 0.25]], atol=1e-9)
    with pytest.raises(ValueError, match=r"states\[1\] has 2 states"):
        model.fit(["a", "abc"], states=[None, [0, 1]])
    with pytest.raises(ValueError, match="states holds 2"):
        model.fit(["ab"], states=[[0, 2]])


@pytest.mark.parametrize("path", [PATH, 1 - PATH])
def test_one_labelled_sequence_names_the_states(path):
    model = DiscreteHMM(2, order=1, random_state=0).fit(TURNS, states=[path, *[None] * 7])
    assert np.mean(model.predict(TURNS)[5] == path) > 0.99


@pytest.mark.parametrize("model", [DiscreteHMM(2), HMMSphericalSOM(12)])
def test_a_weighted_search_scores_as_with_copies(model):
    X, weights = make_hmm_sequences(20, length=30, random_state=0)[0], np.arange(20) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = GridSearchCV(model, {"random_state": [0]}, cv=2).fit(X, sample_weight=weights)
    assert np.isfinite(search.best_score_)
    best = search.best_estimator_
    assert best.score(X, sample_weight=weights) == pytest.approx(best.score(np.repeat(X, weights)))


@pytest.mark.parametrize("order", [1, "auto"])
@pytest.mark.parametrize("as_channels", [False, True])
def test_a_map_with_an_order_parts_chains_and_goes_on_to_new_symbols(as_channels, order):
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = [turning(np.full(40, k), rng) for k in y]
    X = [np.c_[row, rng.integers(1, 3, 40)] for row in X] if as_channels else X
    som = HMMSphericalSOM(12, n_states=1, order=order, random_state=0)
    assert SOMClassifier(som).fit(X[:60], y[:60]).score(X[60:], y[60:]) == 1
    later = [row + 10 for row in X[:20]]
    before = som.fit(X).score_samples(later[:9])
    assert (som.partial_fit(later).score_samples(later[:9]) > before + 10).all()
    assert homogeneity_score(y, som.predict(X)) > 0.89


@pytest.mark.parametrize("Map", [HMMSphericalSOM, FrequencyHMMSphericalSOM])
def test_weights_reach_a_map_of_sequences(Map):
    X, weights = ["abab" * 5, "aabb" * 5, "cdcd" * 5] * 10, [5, 1, 0] * 10
    som = SOMClassifier(Map(12, random_state=0)).fit(X, [0, 1, 2] * 10, weights).som_
    assert som.hits_.sum() == pytest.approx(60) and som.hits_[som.labels_[0]] == pytest.approx(50)
    assert som.score_samples(X[2:3]) < -3
