import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from sklearn_ssom import HMMSphericalSOM, SequenceClusterer, SphericalSOM
from sklearn_ssom.datasets import load_genomes, load_proteins, make_hmm_sequences
from sklearn_ssom.metrics import topographic_error


@pytest.fixture(scope="module")
def fitted():
    X, y, truths = make_hmm_sequences(
        240, n_sources=4, n_symbols=6, weights=[1, 2, 3, 6], return_models=True, random_state=3
    )
    return SequenceClusterer(random_state=0).fit(X), X, y, truths


def test_it_finds_the_sources_their_number_and_their_models(fitted):
    model, X, y, truths = fitted
    assert model.n_clusters_ == 4 == model.criterion_.argmin() + 1
    assert adjusted_rand_score(y, model.labels_) > 0.97
    assert (model.predict(X) == model.labels_).all()
    fresh = truths[3].sample(50, 200, random_state=0)[0]
    assert model.models_[0].score_samples(fresh).sum() == pytest.approx(
        truths[3].score_samples(fresh).sum(), rel=0.01
    )


def test_the_map_is_ordered_and_agrees_with_the_clusters(fitted):
    model, X, _, _ = fitted
    assert topographic_error(model, X) <= 0.1
    assert np.mean(model.node_labels_[model.som_.predict(X)] == model.labels_) > 0.97


def test_outputs_follow_from_the_public_models(fitted):
    model, X, _, _ = fitted
    totals = np.column_stack([hmm.score_samples(X) for hmm in model.models_])
    lengths, joint = np.array([len(text) for text in X]), totals + np.log(model.weights_)
    mixture = np.logaddexp.reduce(joint, axis=1)
    np.testing.assert_allclose(model.transform(X), -totals / lengths[:, None], rtol=1e-6)
    np.testing.assert_allclose(model.score_samples(X), mixture / lengths, rtol=1e-6)
    np.testing.assert_allclose(model.predict_proba(X), np.exp(joint - mixture[:, None]), atol=1e-4)


def test_cut_equals_a_fit_at_that_count_and_leaves_the_original(fitted):
    model, X, _, _ = fitted
    cut = model.cut(2)
    assert (cut.n_clusters_, len(cut.models_), model.n_clusters_) == (2, 2, 4)
    assert (cut.labels_ == SequenceClusterer(n_clusters=2, random_state=0).fit_predict(X)).all()
    assert (cut.predict(X) == cut.labels_).all()
    with pytest.raises(ValueError, match="max_clusters"):
        model.cut(100)


def test_samples_come_from_their_clusters(fitted):
    X, labels = fitted[0].sample(100, length=300, random_state=0)
    assert np.mean(fitted[0].predict(X) == labels) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_one_source_gives_one_cluster(seed):
    X, _ = make_hmm_sequences(150, n_sources=1, n_symbols=4 + 4 * seed, random_state=seed)
    assert SequenceClusterer(random_state=0).fit(X).n_clusters_ == 1


def test_sets_are_clustered_by_either_map():
    X, y = make_hmm_sequences(30, n_symbols=3, length=(3, 9), set_size=80, random_state=5)
    for som in (None, HMMSphericalSOM()):
        assert adjusted_rand_score(y, SequenceClusterer(som, random_state=0).fit_predict(X)) == 1


def test_a_final_state_separates_sources_that_differ_only_in_length():
    rng = np.random.default_rng(0)
    X = [[rng.integers(3, size=n).tolist() for n in rng.geometric(p, 30)] for p in [0.1, 0.4] * 15]
    labels = SequenceClusterer(n_clusters=2, final_state=True, random_state=0).fit_predict(X)
    assert adjusted_rand_score([0, 1] * 15, labels) == 1


def test_real_sequences_fall_into_their_kinds():
    X, y = load_proteins()
    assert (
        adjusted_rand_score(y, SequenceClusterer(n_clusters=4, random_state=0).fit_predict(X)) > 0.7
    )
    X, y = load_genomes(2000, step=6000)
    assert adjusted_rand_score(y, SequenceClusterer(random_state=0).fit_predict(X)) > 0.4


def test_describe_names_what_was_planted():
    rng = np.random.default_rng(0)
    X = [list(rng.choice(["view", "search", "buy", "help"], 60)) for _ in range(60)]
    for row in X[:20]:
        row[10:50] = ["help", "buy"] * 20
    model = SequenceClusterer(n_clusters=2, random_state=0).fit(X)
    small = model.describe(X)[1]
    assert small.size == 20 and max(small.typical) < 20
    assert set(list(small.ngrams)[:2]) <= {"help buy", "buy help", "help buy help", "buy help buy"}
    assert small.state_durations == pytest.approx(1 / (1 - np.diag(model.models_[1].transmat_)))
    assert "help buy" in str(small)


@pytest.mark.parametrize(
    "X", [["a"], ["aaaa"] * 9, ["a", "b", "a"], ["abc", "", None, "cab"], ["ab"] * 30]
)
def test_degenerate_data_give_one_cluster(X):
    model = SequenceClusterer(random_state=0).fit(X)
    assert model.labels_.tolist() == [0] * len(X)
    assert np.isfinite(model.transform(["", "zz"])).all()
    assert model.score_samples([""]) < model.score_samples(X[:1])


def test_a_few_plainly_different_samples_are_told_apart():
    X = ["ab" * 20, "cd" * 20, "ab" * 21, "cd" * 19, "ba" * 20, "dc" * 20]
    assert adjusted_rand_score([0, 1] * 3, SequenceClusterer(random_state=0).fit_predict(X)) == 1


def test_impossible_requests_are_named():
    with pytest.raises(ValueError, match="n_clusters=3 is more"):
        SequenceClusterer(n_clusters=3).fit(["ab", "ba"])
    with pytest.raises(ValueError, match="a map of sequences"):
        SequenceClusterer(SphericalSOM()).fit(["ab", "ba"])
    with pytest.warns(ConvergenceWarning, match="only 1 distinct"):
        SequenceClusterer(n_clusters=3).fit(["ab"] * 5)


def test_grid_search_reaches_the_default_map_and_finds_the_count():
    X, _ = make_hmm_sequences(60, n_symbols=6, length=100, random_state=3)
    grid = {"som__n_nodes": [12], "n_clusters": [1, 3]}
    search = GridSearchCV(SequenceClusterer(max_clusters=6, random_state=0), grid, cv=2).fit(X)
    assert search.best_params_["n_clusters"] == 3
    assert search.best_estimator_.som_.grid_.n_nodes == 12


def test_short_click_paths_are_told_apart():
    paths = [["login", "view", "pay"], ["help", "chat", "quit"]]
    model = SequenceClusterer(random_state=0).fit(paths * 100)
    assert model.n_clusters_ == len(set(model.labels_[: len(paths)])) == len(paths)


@pytest.mark.parametrize("n_sources", [1, 3])
def test_duplicated_rows_add_no_clusters(n_sources):
    X = make_hmm_sequences(50 * n_sources, n_sources=n_sources, random_state=1)[0]
    assert SequenceClusterer(random_state=0).fit(X * 5).n_clusters_ == n_sources
