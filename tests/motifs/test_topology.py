import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks._motif_problems import make_variants, true_log_likelihood
from sklearn_ssom import DiscreteHMM, HHMMTopologyEstimator, HierarchicalHMM, SequenceSet
from sklearn_ssom.datasets import load_genomes, make_motif_sequences
from sklearn_ssom.motifs import dotplot, stages


def fit(X, **settings):
    return HHMMTopologyEstimator(random_state=0, **settings).fit(X)


@pytest.fixture(scope="module")
def phrases():
    X, planted = make_motif_sequences("h3", random_state=0)
    return fit(X), planted


@pytest.mark.parametrize("kind", ["pair", "stay", "lengths", "gaps", "dna", "h3drop"])
def test_planted_motifs_are_found_and_modelled_nearly_as_well_as_by_their_generator(kind):
    X, planted = make_motif_sequences(kind, 20, random_state=1)
    model = fit(X[:10])
    assert list(map(sorted, model.motifs_)) == list(map(sorted, planted))
    loss = true_log_likelihood(kind, planted, X[10:]) - model.score_samples(X[10:]).sum()
    assert -0.002 < loss / 10_000 < 0.01


def test_words_nest_in_phrases(phrases):
    model, planted = phrases
    assert list(map(sorted, model.motifs_)) == list(map(sorted, planted))
    assert model.n_levels_ == 3
    assert [sum(item) for item in model.topology_[:-1]] == list(map(len, model.motifs_[1]))
    for node in model.tree_:
        assert model.motifs_[node["level"]][node["index"]] == node["motif"]
        assert sum((child["motif"] for child in node["children"]), ()) == node["motif"]
    assert len(model.format_tree().splitlines()) == 1 + 6 * 4


def test_segments_name_each_occurrence_at_each_level(phrases):
    model, (words, (first, *_)) = phrases
    (found,) = model.segment(["".join(first * 2)])
    assert found["level"].tolist() == [1, 0, 0, 0] * 2
    spelt = [model.motifs_[level][index] for level, index in found[["level", "motif"]]]
    assert spelt == [first, *words[:3]] * 2
    assert spelt == [(first * 2)[start:stop] for start, stop in found[["start", "stop"]]]


def test_the_topology_can_be_handed_to_a_new_model(phrases):
    refit = HierarchicalHMM(phrases[0].topology_, n_iter=1, n_init=1).fit(["abab"])
    assert refit.state_paths_.shape == (1 + sum(map(len, phrases[1][1])), 3)


@pytest.mark.parametrize("change", ["symbol", "word", "drop"])
def test_a_variant_stays_in_its_motif(change):
    X, n_motifs = make_variants(change, seed=0, n_symbols=4000)
    model = fit(X)
    assert list(map(len, model.motifs_)) == [n_motifs]
    (variant,) = (variant for node in model.tree_ for variant in node["variants"])
    assert 0.3 < variant["share"] < 0.7


def test_noise_has_no_motif():
    model = fit(np.random.default_rng(0).integers(6, size=(10, 1000)))
    assert (model.motifs_, model.n_levels_, model.topology_) == ([], 1, [1])
    assert_allclose(model.transform([[0, 1, 2]]), [[1]])


@pytest.mark.parametrize("length", [40, 500])
def test_sequences_of_another_composition_are_no_motif_and_hide_none(length):
    rng = np.random.default_rng(0)
    alphabets = [list("abcd"), list("cdefgh")] * (2000 // length)
    X = ["".join(rng.choice(letters, length)) for letters in alphabets]
    assert fit(X).motifs_ == []
    word = "ahbgcfdehb"
    X = [word.join(x[k : k + 20] for k in range(0, length, 20)) for x in X]
    assert fit(X).motifs_ == [[tuple(word)]]


def test_the_main_traces_of_a_log_are_motifs_although_a_chain_spells_them():
    paid = ["open case", "check", "approve", "pay", "close case"]
    refused = ["open case", "check", "refuse", "send letter"]
    model = fit([paid] * 300 + [refused] * 100 + [["open case"]] * 40)
    found = {node["motif"]: node["count"] for node in model.tree_}
    assert found.keys() == {tuple(paid), tuple(refused)}
    assert found[tuple(refused)] == 100
    assert "] open case > check > refuse > send letter  (x100)" in model.format_tree()


@pytest.mark.parametrize(("n_symbols", "n_samples"), [(2, 200), (4, 50)])
def test_short_noise_has_no_motif_although_its_samples_recur(n_symbols, n_samples):
    assert fit(np.random.default_rng(0).integers(n_symbols, size=(n_samples, 3))).motifs_ == []


def test_an_ending_that_most_copies_lack_is_no_part_of_the_motif():
    rng, word = np.random.default_rng(0), "ahbgcfdehb"
    heads = ["".join(rng.choice(list("abcdefgh"), 30)) for _ in range(100)]
    X = [head + word + "ccag" * (k % 5 == 0) for k, head in enumerate(heads)]
    assert fit(X).tree_[0]["motif"] == tuple(word)


def test_every_motif_of_a_genome_occurs_in_it():
    loci, _ = load_genomes(window=None)
    model = fit([locus[:5000] for locus in loci[-2:]])
    assert model.tree_
    assert all(node["count"] > 0 for node in model.tree_)


def test_a_chain_over_too_many_symbols_for_the_background_has_no_motif():
    moves = np.random.default_rng(0).dirichlet(np.full(120, 0.01), 120)
    chain = DiscreteHMM.from_parameters(np.full(120, 1 / 120), moves, np.eye(120))
    assert fit(chain.sample(10, 300, random_state=0)[0], max_submodels=25).motifs_ == []


def test_a_markov_chain_has_no_motif_but_hides_none():
    moves = np.random.default_rng(0).dirichlet(np.ones(5), 5)
    chain = DiscreteHMM.from_parameters(np.full(5, 0.2), moves, np.eye(5), "abcde")
    X = chain.sample(40, 100, random_state=0)[0]
    model = fit(X)
    assert model.motifs_ == []
    assert_allclose(model.score_samples(X).sum(), chain.score_samples(X).sum(), rtol=0.01)
    assert fit([x[:50] + "adbbecadce" + x[50:] for x in X]).motifs_ == [[tuple("adbbecadce")]]


@pytest.mark.parametrize("seed", [0, 6, 8, 12])
def test_tokens_sets_and_missing_values_are_read(seed):
    routine = ["login", "search", "view", "buy", "logout"]
    rng = np.random.default_rng(seed)
    X = [[*rng.choice(routine, 4), None, *routine, *rng.choice(routine, 4)] for _ in range(40)]
    model = fit([SequenceSet(X[:20]), *X[20:], []])
    assert model.motifs_ == [[tuple(routine)]]
    as_set, empty = model.segment([SequenceSet([routine, ["new", *routine]]), []])
    assert [found["start"].tolist() for found in as_set] == [[0], [1]]
    assert len(empty) == 0


@pytest.mark.parametrize("algorithm", ["mdl", "dotplot"])
@pytest.mark.parametrize("X", [["a"], ["a" * 60], ["ab" * 30, ""], [[1, None, None, 2]]])
def test_degenerate_input_gives_a_working_model(X, algorithm):
    model = fit(X, algorithm=algorithm)
    assert np.isfinite(model.score(X))
    assert model.transform(X).shape == (len(X), len(model.get_feature_names_out()))


def test_max_submodels_and_the_budget_bound_the_search(monkeypatch):
    X, _ = make_motif_sequences("h3", 3, random_state=0)
    assert sum(map(len, fit(X, max_submodels=4).motifs_)) == 4
    monkeypatch.setattr(stages, "WORK_PER_SUBMODEL", 1e6)
    assert not fit(X).converged_


def test_the_bound_has_the_papers_values():
    assert_allclose([dotplot.similarity_bound(s) for s in (3, 4)], [0.8683, 0.9032], atol=1e-4)


def test_similarity_and_frequency_follow_the_paper():
    a, b = tuple(b"ABCDECD"), tuple(b"ABCECD")
    assert_allclose(dotplot.similarity(a, b), 6 / 7)
    assert dotplot.soft_frequency([a] * 4) == 4
    assert_allclose(dotplot.soft_frequency([a, a, b]), 2 * 6 / 7 + (6 / 7) ** 2)


def test_the_dot_plot_joins_near_copies_and_recurses():
    word = "abcdefghijkl"
    model = fit([word, word, word, word.replace("f", "")], algorithm="dotplot")
    (top,) = model.tree_
    assert (top["motif"], top["count"]) == (tuple(word), 4)
    assert model.n_levels_ > 2


def test_the_dot_plot_refuses_more_than_its_limit():
    with pytest.raises(ValueError, match="at most 1,000 symbols"):
        fit(["ab" * 501], algorithm="dotplot")


def test_motif_shares_serve_a_classifier():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    pads = ["".join(row) for row in rng.choice(list("abcd"), (120, 15))]
    X = [pads[i] + ["abcdabdc", "cdbadcab"][label] + pads[60 + i] for i, label in enumerate(y)]
    steps = HHMMTopologyEstimator(random_state=0), StandardScaler(), LogisticRegression()
    grid = {"hhmmtopologyestimator__min_count": [3, 100]}
    best = GridSearchCV(make_pipeline(*steps), grid, cv=2).fit(X, y)
    assert best.best_params_ == {"hhmmtopologyestimator__min_count": 3}
    assert best.best_score_ > 0.9


@pytest.mark.parametrize("kind", [HierarchicalHMM, HHMMTopologyEstimator])
def test_models_clone_repeat_and_survive_saving(kind, tmp_path):
    X, _ = make_motif_sequences("pair", 3, length=100, random_state=0)
    with pytest.raises(NotFittedError):
        kind().segment(X)
    model = kind(random_state=0).fit(X)
    assert b"sklearn_ssom.motifs" not in pickle.dumps(model)
    joblib.dump(model, tmp_path / "model")
    for other in joblib.load(tmp_path / "model", mmap_mode="r"), clone(model).fit(X):
        assert_array_equal(other.predict(X), model.predict(X))
        assert other.score(X) == model.score(X)
