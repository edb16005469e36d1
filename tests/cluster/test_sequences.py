import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from sklearn_ssom import FrequencyHMMSphericalSOM, HMMSphericalSOM, SequenceClusterer, SphericalSOM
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
    assert adjusted_rand_score(y, model.labels_) > 0.98
    assert (model.predict(X) == model.labels_).all()
    assert model.grouped_by_ == "likelihood" and model.realism_ > 0.85
    assert model.stability_.min() > 0.95
    fresh = truths[3].sample(50, 200, random_state=0)[0]
    assert model.models_[0].score_samples(fresh).sum() == pytest.approx(
        truths[3].score_samples(fresh).sum(), rel=0.01
    )


def test_the_map_is_ordered_and_agrees_with_the_clusters(fitted):
    model, X, _, _ = fitted
    assert topographic_error(model, X) <= 0.04
    assert np.mean(model.node_labels_[model.som_.predict(X)] == model.labels_) > 0.97


def test_outputs_follow_from_the_public_models(fitted):
    model, X, _, _ = fitted
    totals = np.column_stack([hmm.score_samples(X) for hmm in model.models_])
    lengths, joint = np.array([len(text) for text in X]), totals + np.log(model.weights_)
    mixture = np.logaddexp.reduce(joint, axis=1)
    np.testing.assert_allclose(model.transform(X), -totals / lengths[:, None], rtol=1e-6)
    np.testing.assert_allclose(model.score_samples(X), mixture / lengths, atol=5e-3)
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
    assert adjusted_rand_score(y, SequenceClusterer(n_clusters=4).fit_predict(X)) > 0.88


@pytest.fixture(scope="module")
def genomes():
    X, y = load_genomes(3000)
    return SequenceClusterer(random_state=0).fit(X), X, y


def other_strand(text):
    return text[::-1].translate(str.maketrans("ACGTacgt", "TGCAtgca"))


def assert_genomes_are_told_apart(y, labels):
    """The three mammals are one locus, and overlap. Every other genome is a cluster of its own."""
    assert adjusted_rand_score(y, labels) > 0.73 and 5 <= len(set(labels)) <= 7
    for name in "e_coli", "h_pylori", "fruit_fly":
        is_own = np.asarray(y) == name
        assert (is_own != (labels == np.bincount(labels[is_own]).argmax())).sum() <= 1


def test_genomes_are_grouped_by_links_with_no_count(genomes):
    model, X, y = genomes
    assert_genomes_are_told_apart(y, model.labels_)
    assert model.grouped_by_ == "links" and model.realism_ < 0.7
    assert model.n_clusters_ == model.criterion_.argmin() + 1
    assert (model.node_labels_[model.som_.predict(X)] == model.labels_).all()


def test_neither_the_seed_the_order_nor_the_strand_matters(genomes):
    model, X, y = genomes
    order = np.random.default_rng(0).permutation(len(X))
    again = SequenceClusterer(random_state=1).fit([X[row] for row in order])
    assert (again.labels_ == model.labels_[order]).all()
    turned = list(map(other_strand, X))
    assert (model.predict(turned) == model.labels_).all()
    np.testing.assert_allclose(model.transform(turned), model.transform(X), rtol=1e-4)
    mixed = [*X[::2], *turned[1::2]]
    labels = SequenceClusterer().fit(mixed).predict(X)
    assert adjusted_rand_score(model.labels_, labels) > 0.83
    assert_genomes_are_told_apart(y, labels)


@pytest.mark.parametrize("kind", [SequenceClusterer, FrequencyHMMSphericalSOM])
def test_strands_can_be_told_apart_on_request(kind):
    rng = np.random.default_rng(0)
    X = ["".join(rng.choice(list("ACGT"), 200, p=[0.45, 0.15, 0.25, 0.15])) for _ in range(50)]
    X += map(other_strand, X.copy())
    folded, given = (kind(strands=s, random_state=0).fit_predict(X) for s in ("auto", "given"))
    assert (folded[:50] == folded[50:]).all() and not set(given[:50]) & set(given[50:])


def test_every_cut_is_full_and_has_working_models(genomes):
    model, X, _ = genomes
    for count in (1, 2, model.n_clusters_ + 1, len(model.criterion_)):
        cut = model.cut(count)
        assert len(set(cut.labels_)) == len(cut.models_) == len(cut.stability_) == count
        assert (cut.predict(X) == cut.labels_).all()
        assert (cut.predict_proba(X).argmax(axis=1) == cut.labels_).all()
        assert cut.score(X) == pytest.approx(model.score(X), abs=0.01)
    assert (SequenceClusterer(n_clusters=3).fit(X).criterion_ == model.criterion_).all()


def walks(moves, n_samples, length, rng):
    X = [rng.integers(len(moves), size=n_samples)]
    for _ in range(length - 1):
        X.append((rng.random((n_samples, 1)) > moves.cumsum(axis=1)[X[-1], :-1]).sum(axis=1))
    return np.column_stack(X) + 1


@pytest.mark.parametrize(
    "source", ["3 symbols", "80 symbols", "3000 symbols", "chain", "bacterium"]
)
def test_data_without_groups_are_one_cluster(source):
    rng = np.random.default_rng(5)
    if source == "chain":
        X = walks(0.93 * np.eye(10) + 0.007, 300, 70, rng)
    elif source == "bacterium":
        X = [x for x, name in zip(*load_genomes(1000), strict=True) if "coli" in name]
    else:
        X = rng.integers(1, int(source.split()[0]) + 1, (250, 60))
    model = SequenceClusterer().fit(X)
    assert model.n_clusters_ == 1
    if "symbols" in source:
        forced = model.cut(4)
        assert forced.stability_.mean() < 0.45 and forced.predict_proba(X).max(axis=1).mean() < 0.7


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_symbols", [40, 60, 110])
def test_brief_noise_is_not_split_by_what_its_models_learn_by_heart(n_symbols, seed):
    X = np.random.default_rng(seed).integers(1, n_symbols + 1, (320, 45))
    assert SequenceClusterer().fit(X).n_clusters_ == 1


def test_sources_of_many_symbols_and_a_rare_group_are_found():
    rng = np.random.default_rng(3)
    X = np.vstack([rng.choice(300, (80, 60), p=p) for p in rng.dirichlet([0.5] * 300, 4)]) + 1
    assert adjusted_rand_score(np.arange(320) // 80, SequenceClusterer().fit_predict(X)) > 0.98
    X = rng.integers(1, 5, (2000, 150))
    X[:15] = rng.choice(4, (15, 150), p=[0.1, 0.1, 0.65, 0.15]) + 1
    assert np.flatnonzero(SequenceClusterer().fit_predict(X)).tolist() == list(range(15))


def test_life_courses_are_told_apart_by_when_things_happen():
    rng, y = np.random.default_rng(1), np.arange(300) % 2
    ages = np.where(y, rng.integers(5, 10, 300), rng.integers(30, 37, 300))
    X = [["school"] * age + ["work"] * (45 - age) for age in ages]
    assert adjusted_rand_score(y, SequenceClusterer().fit_predict(X)) == 1
    y = np.arange(300) % 3
    ages = rng.integers(8, 13, (300, 2)) + np.array([[0, 0], [15, 0], [0, 20]])[y]
    X = [["home"] * a + ["alone"] * b + ["married"] * (50 - a - b) for a, b in ages]
    model = SequenceClusterer().fit(X)
    assert adjusted_rand_score(y, model.cut(3).labels_) == 1 and 3 <= model.n_clusters_ <= 5


def test_a_few_common_traces_fill_the_clusters_that_are_asked_for():
    X = [list(trace) for trace in ("xyz", "xyw", "xuv", "xyzw", "xyzu")] * 40
    for count in (2, 3, 5):
        assert len(set(SequenceClusterer(n_clusters=count).fit_predict(X))) == count


def test_weights_set_shares_and_make_no_clusters(fitted):
    _, X, y, _ = fitted
    model = SequenceClusterer().fit(X, sample_weight=np.where(y == 0, 100.0, 1) * (y != 1))
    assert model.n_clusters_ == 3 and (model.labels_[y == 0] == 0).all()
    assert model.weights_[0] == pytest.approx(2000 / 2180, abs=0.01)


def test_channels_and_a_given_order_reach_the_models():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    moves = [np.array([[0.9, 0.1], [0.1, 0.9]]), np.full((2, 2), 0.5)]
    X = [walks(moves[k], 2, 80, rng).T for k in y]
    model = SequenceClusterer(order=1).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1 and model.models_[0].order_ == 1


@pytest.mark.parametrize("kind", [SequenceClusterer, FrequencyHMMSphericalSOM, HMMSphericalSOM])
def test_whatever_is_unlike_the_data_scores_low(kind):
    X = load_genomes(1000, step=5000)[0]
    model = kind(random_state=0).fit(X)
    odd = ["A" * 1000, "AT" * 500, "ACGT" * 250, X[0][:12]]
    assert model.score_samples(odd).max() < np.quantile(model.score_samples(X), 0.02)


def test_a_given_or_frozen_map_of_hmms_becomes_the_clusterers_map(fitted):
    _, X, y, _ = fitted
    som = HMMSphericalSOM(42, n_states=4, random_state=0)
    for given in (som, FrozenEstimator(clone(som).fit(X[::2]))):
        model = SequenceClusterer(given, max_clusters=8).fit(X)
        assert model.som_.transmat_.shape == (42, 4, 4) and model.models_[0].n_states_ == 4
        assert adjusted_rand_score(y, model.node_labels_[model.som_.predict(X)]) > 0.7


def test_describe_names_what_was_planted():
    rng = np.random.default_rng(0)
    X = [list(rng.choice(["view", "search", "buy", "help"], 60)) for _ in range(60)]
    for row in X[:20]:
        row[10:50] = ["help", "buy"] * 20
    model = SequenceClusterer(n_clusters=2, random_state=0).fit(X)
    small = model.describe(X)[1]
    assert small.size == 20 and max(small.typical) < 20
    assert set(list(small.ngrams)[:2]) <= {"help buy", "buy help", "help buy help", "buy help buy"}
    assert max(small.state_durations) <= 60
    assert "help buy" in str(small)


def test_describe_takes_the_labels_that_are_known(fitted):
    model, X, _, _ = fitted
    assert model.describe(X, labels=model.labels_) == model.describe(X)
    assert model.describe(X, labels=3 - model.labels_)[3].size == (model.labels_ == 0).sum()
    for labels in model.labels_[1:], model.labels_ + 1, ["a"] * len(X):
        with pytest.raises(ValueError, match="from 0 to 3 for each of the 240"):
            model.describe(X, labels=labels)


def test_describe_parts_tokens_with_spaces_and_shows_no_copies():
    usual = ["ER Triage", "Lab Test", "Go Home"]
    X = [usual] * 30 + [usual + ["Call Back"] * k for k in (1, 2, 3)] + [["Walk In", "Leave"]] * 20
    first = SequenceClusterer(n_clusters=2).fit(X).describe(X)[0]
    assert len({tuple(X[row]) for row in first.typical}) == len(first.typical) == 4
    assert "ER Triage > Lab Test" in str(first)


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
