import numpy as np
from scipy import sparse

from sklearn_ssom import SequenceClusterer
from sklearn_ssom.cluster.summary import ClusterSummary, distinctive_ngrams


def test_an_ngram_that_only_echoes_a_better_one_gives_way():
    school = np.array([0.8, 0.2, 0.6, 0.4, 0, 0])
    job = np.array([0.1, 0.3, 0.1, 0.3, 0.01, 0.01])
    frequencies = sparse.csr_matrix(np.column_stack([school, school * 0.95, job, school == 0]))
    names = np.array(["school", "school school", "job", "idle"])
    found = distinctive_ngrams(frequencies, np.full(6, 100), school > 0, names, 2)
    assert list(found) == ["school", "job"]


def test_steady_ngrams_of_long_sequences_are_no_echoes():
    inside, rng = np.arange(60) < 30, np.random.default_rng(0)
    frequencies = sparse.csr_matrix(rng.normal(0.1 + 0.1 * inside[:, None], 0.001, (60, 4)))
    frequencies = sparse.hstack([frequencies, 1 - frequencies.sum(axis=1)], format="csr")
    found = distinctive_ngrams(frequencies, np.full(60, 10**5), inside, np.array([*"abcde"]), 5)
    assert sorted(found) == [*"abcd"]


def test_a_summary_spells_large_numbers_out_and_judges_what_it_prints():
    text = str(ClusterSummary(0, 5, {}, [], [], 0.5, 9, 0.748, {"heat": (2500.2, 20.04)}))
    assert "stable (0.75)" in text
    assert "heat 2,500 (others 20)" in text


def test_the_example_is_a_common_trace_and_no_blend_of_several():
    X = [["open", "pay"]] * 60 + [["open", "remind", "collect"]] * 30
    X += [["open", "remind", "pay", "open", "pay", "collect"]]
    (summary,) = SequenceClusterer(n_clusters=1).fit(X).describe(X)
    assert summary.example == "open > pay"
