from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_ssom import DiscreteHMM, SequenceClusterer, SequenceSet
from sklearn_ssom.metrics import change_points
from sklearn_ssom.preprocessing import (
    FrequencyVectorizer,
    QuantileSymbolizer,
    TrendSymbolizer,
    WindowSetTransformer,
    cut_series,
)


def test_the_thesis_positional_vectors():
    vectorizer = FrequencyVectorizer("positional").fit(["ACCB", "BCC"])
    accb, bcc, both = vectorizer.transform(["ACCB", "BCC", SequenceSet(["ACCB", "BCC"])]).toarray()
    assert "".join(f"{slot:.0f}" for slot in accb) == "000001000000000000000001000000000010"
    assert "".join(f"{slot:.0f}" for slot in bcc) == "000000001000000000000001" + "0" * 12
    np.testing.assert_allclose(both, (accb + bcc) / 2)
    assert vectorizer.get_feature_names_out()[vectorizer.transform(["B"]).indices].tolist() == [
        "B@0"
    ]


@pytest.mark.parametrize("max_ngrams", [3, 25, 2000])
def test_pooled_frequencies_equal_plain_counting(max_ngrams):
    rng = np.random.default_rng(0)
    X = [
        ["".join(rng.choice(list("abcd?"), n, p=[0.4, 0.3, 0.2, 0.05, 0.05])) for n in (1, 40, 9)]
        for _ in range(5)
    ]
    vectorizer = FrequencyVectorizer(ngram_length=4, max_ngrams=max_ngrams, missing_values="?")
    found = vectorizer.fit_transform([SequenceSet(group) for group in X]).toarray()
    names = vectorizer.get_feature_names_out()
    counts = [
        Counter(s[i : i + k] for s in group for k in range(1, 5) for i in range(len(s) - k + 1))
        for group in X
    ]
    expected = np.array([[count[name] for name in names] for count in counts])
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True))
    totals = sorted(
        (n for ngram, n in sum(counts, Counter()).items() if "?" not in ngram), reverse=True
    )
    assert sorted(expected.sum(axis=0), reverse=True) == totals[:max_ngrams]


def test_trends_use_the_training_thresholds_and_repeat_steep_moves():
    symbolizer = TrendSymbolizer(max_repeats=3).fit([np.cumsum([0, *range(1, 11)])])
    assert (symbolizer.steady_threshold_, symbolizer.steep_threshold_) == pytest.approx(
        (4, 8.2), rel=1e-5
    )
    X = [np.cumsum([0, 5, -1, -9, 100]), [7.0], [0, 5, np.nan]]
    assert symbolizer.transform(X).tolist() == ["USDDUUU", "", "U"]
    assert TrendSymbolizer().fit_transform([[0, 1, 2, 1, 0]]).tolist() == ["UUDD"]


def test_relative_trends_ignore_the_price_level():
    prices = np.exp(np.random.default_rng(0).normal(0, 0.02, 200).cumsum())
    cheap, dear = TrendSymbolizer(relative=True).fit_transform([prices, 1000 * prices])
    assert cheap == dear


def test_quantile_bins_are_equally_full_and_sax_ignores_scale():
    X = np.random.default_rng(0).exponential(size=(10, 40))
    assert Counter("".join(QuantileSymbolizer(5).fit_transform(X))) == dict.fromkeys("abcde", 80)
    sax = QuantileSymbolizer(2, segment_length=2, standardize=True)
    assert (
        sax.fit_transform(
            [[1, 2, 8, 9, 0, 1, 9, 9], [110, 120, 180, 190, 100, 110, 190, 190]]
        ).tolist()
        == ["abab"] * 2
    )
    assert QuantileSymbolizer(2).fit_transform([[1, 1, 1, 0]]).tolist() == ["bbba"]


def test_windows_of_text_and_of_padded_numbers():
    assert WindowSetTransformer(3).transform(["ACGTA", "AC"]).tolist() == [
        SequenceSet(["ACG", "CGT", "GTA"]),
        SequenceSet(["AC"]),
    ]
    assert WindowSetTransformer(2, step=2).transform(np.array([[1, 2, 3, 4, np.nan, np.nan]]))[
        0
    ] == SequenceSet([[1, 2], [3, 4]])
    assert WindowSetTransformer(1, max_windows=3).transform(["abcde"])[0] == SequenceSet(
        ["a", "c", "e"]
    )


def test_cut_series_aligns_each_sample_with_what_followed():
    X, y = cut_series(pd.Series(range(10), index=range(5, 15)), 3, step=2, horizon=2)
    assert X.tolist() == [[0, 1, 2], [2, 3, 4], [4, 5, 6]] and y.tolist() == [4, 6, 8]
    X, y = cut_series("abcd", 2, step=1, horizon=0, targets=[10, 11, 12, 13])
    assert X == ["ab", "bc", "cd"] and y.tolist() == [11, 12, 13]


def test_windows_do_not_overlap_and_keep_their_channels_and_times():
    table = pd.DataFrame(np.arange(14).reshape(7, 2), pd.date_range("2020", periods=7))
    X, ends = cut_series(table, 3, horizon=0, targets=table.index)
    assert X.tolist() == table[:6].to_numpy().reshape(2, 3, 2).tolist()
    assert (ends == table.index[[2, 5]]).all()


def test_a_random_walk_shows_no_regimes_groups_or_changes():
    prices = 50 * np.exp(np.random.default_rng(7).normal(0, 0.02, 3000).cumsum())
    (moves,) = TrendSymbolizer(relative=True).fit_transform([prices])
    assert len(moves) == 2999 and DiscreteHMM("auto", random_state=0).fit([moves]).n_states_ == 1
    X = TrendSymbolizer(relative=True).fit_transform(cut_series(prices, 25)[0])
    model = SequenceClusterer().fit(X)
    assert model.n_clusters_ == 1 and len(change_points(model, X)) <= 2


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_leads_from_prices_to_groups(output):
    moves = np.random.default_rng(0).normal(np.repeat([1.5, -1.5], 15)[:, None], size=(30, 14))
    steps = (
        WindowSetTransformer(5),
        TrendSymbolizer(),
        SequenceClusterer(n_clusters=2, random_state=0),
    )
    labels = make_pipeline(*steps).set_output(transform=output).fit_predict(moves.cumsum(axis=1))
    assert len(set(labels[:15])) == len(set(labels[15:])) == 1 and labels[0] != labels[-1]


def test_tied_moves_keep_their_direction():
    assert TrendSymbolizer(max_repeats=1).fit_transform([[0, 1, 2, 3, 2, 1, 0, 0, 2]]) == "UUUDDDSU"


def test_a_window_inside_a_gap_is_left_out():
    (windows,) = WindowSetTransformer(2).fit_transform([[1, None, None, 4, 5]])
    assert list(windows) == [[1, None], [None, 4], [4, 5]]
