import joblib
import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from sklearn.model_selection import cross_val_score

from sklearn_ssom import FrequencyHMMSphericalSOM, HMMSphericalSOM, SOMClassifier
from sklearn_ssom.datasets import make_hmm_sequences
from sklearn_ssom.metrics import change_points, mean_step, topographic_error, u_matrix

both_maps = pytest.mark.parametrize("Map", [HMMSphericalSOM, FrequencyHMMSphericalSOM])


@pytest.fixture(scope="module")
def planted():
    return make_hmm_sequences(240, n_sources=4, n_symbols=6, length=(150, 250), random_state=3)


@pytest.fixture(scope="module")
def sets():
    shape = {"length": (3, 9), "set_size": 50, "n_symbols": 3}
    return make_hmm_sequences(12, n_sources=3, **shape, random_state=5)


def test_transform_agrees_with_hmmlearn():
    X = np.random.default_rng(0).integers(5, size=(20, 300))
    som = HMMSphericalSOM(12, random_state=0).fit(X)
    peer = CategoricalHMM(6)
    for node, costs in enumerate(som.transform(X).T):
        peer.startprob_, peer.transmat_ = som.startprob_[node], som.transmat_[node]
        peer.emissionprob_ = som.emissionprob_[node]
        np.testing.assert_allclose(costs, [-peer.score(row[:, None]) / 300 for row in X], atol=1e-6)


@both_maps
def test_the_map_is_ordered_and_separates_sources(Map, planted):
    X, y = planted
    som = Map(random_state=0).fit(X)
    assert som.grid_.n_nodes == 92
    assert (som.transform(X).argmin(axis=1) == som.labels_).all()
    assert topographic_error(som, X) <= 0.03
    assert cross_val_score(SOMClassifier(som), X, y, cv=2).mean() > 0.93
    np.testing.assert_allclose(np.linalg.norm(som.embed(X), axis=1), 1)


@both_maps
@pytest.mark.parametrize("final_state", [False, True])
def test_the_online_winner_learns_its_sample(Map, final_state, sets):
    X, y = sets
    som = Map(42, n_states=3, algorithm="online", final_state=final_state, random_state=0).fit(X)
    assert all(len(set(y[som.labels_ == node])) == 1 for node in som.labels_)
    assert (som.predict(X) == som.transform(X).argmin(axis=1)).all()
    assert som.score(X) > 0.07
    np.testing.assert_allclose(
        som.transmat_.sum(axis=2) + (som.endprob_ if final_state else 0), 1, atol=1e-8
    )


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_positional_frequencies_tell_apart_what_pooled_ones_cannot(algorithm):
    X, params = ["abba", "baab"] * 5, {"n_states": 1, "algorithm": algorithm, "random_state": 0}
    som = FrequencyHMMSphericalSOM(12, frequency="positional", **params).fit(X)
    assert som.prototypes_.shape == (12, (2**2 + 2) * 3)
    assert som.labels_[0] != som.labels_[1]


@pytest.mark.parametrize("kind", ["frequency", "parameters", "likelihood"])
def test_each_u_matrix_rises_between_sources(kind, planted):
    X, y = planted
    som = FrequencyHMMSphericalSOM(random_state=0).fit(X)
    classes = SOMClassifier(som).fit(X, y).node_proba_.argmax(axis=1)[som.grid_.edges]
    heights, is_border = u_matrix(som, kind=kind, per="edge"), classes[:, 0] != classes[:, 1]
    assert heights[is_border].mean() > 1.8 * heights[~is_border].mean()


@both_maps
@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize(
    "X", [["a"], ["aaaa"] * 5, ["a", "b", "a"], ["abc", "", None, "cab"], ["ab"] * 30]
)
def test_degenerate_data_give_finite_results(Map, algorithm, X):
    som = Map(algorithm=algorithm, n_epochs=2, random_state=0).fit(X)
    probes = [X[0], "", "zzz", "a"]
    assert np.isfinite(
        [*som.transform(probes).ravel(), *som.embed(probes).ravel(), som.score(probes)]
    ).all()
    assert som.score_samples(probes)[1] < som.score_samples(probes)[0]


@both_maps
def test_an_unseen_symbol_lowers_the_score_and_cannot_decide_the_winner(Map, planted):
    X = [list(text) for text in planted[0]]
    som = Map(random_state=0).fit(X)
    unseen, missing = ([[*row[:9], filler, *row[9:]] for row in X] for filler in ("?", None))
    assert (som.predict(unseen) == som.predict(missing)).all()
    assert (som.score_samples(unseen) < som.score_samples(missing)).all()


def test_a_million_symbols_in_one_sequence_score_their_entropy():
    long = np.random.default_rng(0).integers(4, size=(1, 1_000_000))
    som = FrequencyHMMSphericalSOM(n_states=2, n_epochs=2, random_state=0).fit(long)
    assert som.score_samples(long) == pytest.approx([-np.log(4)], abs=1e-3)


def test_a_map_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="lower n_nodes"):
        HMMSphericalSOM(1_000_000, n_states=200).fit(["abc"])


def test_verbose_shows_progress(capsys):
    HMMSphericalSOM(verbose=True).fit(["abc", "cba"])
    assert "epochs: 100%" in capsys.readouterr().err


@both_maps
def test_a_stream_comes_close_to_the_batch_fit(Map):
    X, _ = make_hmm_sequences(1500, n_sources=5, length=60, random_state=0)
    batch, stream = Map(92, random_state=0).fit(X[:1200]), Map(92, random_state=0)
    for start in range(0, 1200, 60):
        stream.partial_fit(X[start : start + 60])
    assert stream.score_samples(X[1200:]).mean() == pytest.approx(
        batch.score_samples(X[1200:]).mean(), rel=0.01
    )


@both_maps
@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_a_saved_stream_goes_on_exactly_and_learns_new_symbols(Map, algorithm, tmp_path):
    first, later = ["abab" * 5, "aabb" * 5] * 5, ["xyxy" * 5, "abab" * 5] * 5
    som = Map(12, n_epochs=3, algorithm=algorithm, random_state=0).partial_fit(first)
    joblib.dump(som, tmp_path / "map.joblib")
    loaded = joblib.load(tmp_path / "map.joblib", mmap_mode="r")
    for _ in range(4):
        som.partial_fit(later).partial_fit([""])
        loaded.partial_fit(later)
    assert som.alphabet_.tolist() == list("abxy")
    assert som.score_samples(later[:1]) > np.log(0.3)
    np.testing.assert_array_equal(som.transform(later), loaded.transform(later))


def test_change_points_mark_where_the_source_changes(planted):
    X, y = planted
    som = FrequencyHMMSphericalSOM(random_state=0).fit(X)
    in_order = [X[row] for row in np.argsort(y, kind="stable")]
    np.testing.assert_allclose(change_points(som, in_order), [60, 120, 180], atol=1)
    assert len(change_points(som, X)) == 0
    ends = som.grid_.coordinates[som.labels_]
    assert mean_step(som, X) == pytest.approx(
        np.arccos(np.clip((ends[1:] * ends[:-1]).sum(1), -1, 1)).mean()
    )
    assert mean_step(som, in_order) < mean_step(som, X) / 2
