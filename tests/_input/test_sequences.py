import numpy as np
import pandas as pd
import polars as pl
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sklearn_ssom import DiscreteHMM, SequenceSet

WORDS = ["abca", "cb", "bbacc"]


def read(X, **params):
    """Each sample's strings as lists of symbols, with None where one is missing."""
    reader = DiscreteHMM(**params)
    packed = reader._read_training(X)
    symbols = np.array([*reader.alphabet_, None], dtype=object)[packed.symbols]
    strings = [part.tolist() for part in np.split(symbols, packed.string_starts[1:-1])]
    return [
        strings[a:b] for a, b in zip(packed.sample_starts, packed.sample_starts[1:], strict=False)
    ]


def padded(filler):
    return [[*word, *[filler] * (5 - len(word))] for word in WORDS]


@pytest.mark.parametrize(
    "X",
    [
        WORDS,
        tuple(WORDS),
        np.array(WORDS),
        np.array(WORDS, dtype="S"),
        np.array(WORDS, dtype=object)[:, None],
        pd.Series(WORDS, index=[7, 3, 5]),
        pd.Series(WORDS, dtype="category"),
        pd.DataFrame({"sequence": WORDS}),
        pd.DataFrame({"sequence": [list(word) for word in WORDS]}),
        pl.Series(WORDS),
        pl.DataFrame({"sequence": [list(word) for word in WORDS]}),
        [list(word) for word in WORDS],
        [np.array(list(word)) for word in WORDS],
        [pd.Series(list(word)) for word in WORDS],
        [Seq(word) for word in WORDS],
        [SeqRecord(Seq(word)) for word in WORDS],
        ["abca", ("c", "b"), np.array(list("bbacc"))],
        padded(None),
        padded(np.nan),
        np.array(padded("")),
        pd.DataFrame(padded(None)),
        pd.DataFrame(padded(pd.NA), dtype="string"),
        np.ma.masked_equal(padded("x"), "x"),
    ],
)
def test_every_container_gives_the_same_sequences(X):
    assert read(X) == [[list(word)] for word in WORDS]


@pytest.mark.parametrize(
    "X",
    [
        [[1, 2.0, 4], [2]],
        np.array([[1, 2, 4], [2, np.nan, np.nan]], dtype=np.float32),
        [np.array([1, 2, 4], dtype=np.int8), np.array([2], dtype=np.int16)],
        [np.array([1, 2, 4]), np.array([2.0])],
        pd.DataFrame([[1, 2, 4], [2, None, None]], dtype="Int64"),
    ],
)
def test_whole_numbers_are_one_symbol_in_any_type(X):
    assert read(X) == [[[1, 2, 4]], [[2]]]


@pytest.mark.parametrize(
    "values",
    [
        [-1, 5, 3],
        [2**40, -(2**40), 0],
        [300, 301, 302],
        ["é", "語", "😀"],
        [("a", 1), ("b", 2), "c"],
    ],
)
def test_any_hashable_value_is_a_symbol(values):
    rows = [[values[k] for k in row] for row in ([0, 1, 2, 0], [2, 0, 1, 1])]
    assert read(rows) == [[row] for row in rows]
    if not isinstance(values[0], tuple):
        assert read(np.array(rows)) == [[row] for row in rows]


def test_sets_come_wrapped_or_as_lists_of_lists():
    expected = [[list("ab"), list("c")], [list("ca")]]
    assert read([SequenceSet(["ab", "c"]), SequenceSet(["ca"])]) == expected
    assert read(pd.Series([SequenceSet(["ab", "c"]), SequenceSet(["ca"])])) == expected
    assert read([[Seq("ab"), Seq("c")], [Seq("ca")]]) == expected
    assert read(expected) == expected
    assert read([["login", "buy"]]) == [[["login", "buy"]]]


def test_missing_values_are_gaps_inside_and_padding_at_the_end():
    assert read(["a?b??", None, "", "??"], missing_values="?") == [
        [["a", None, "b"]],
        [[]],
        [[]],
        [[]],
    ]


def test_nucleotides_are_folded_unless_taken_as_is():
    X = ["acg-uNAC\nGTACGTACGTACGTRn"]
    assert read(X) == [[[*"ACGT", None, *"ACGTACGTACGTACGT"[:16]]]]
    assert read(X, alphabet="as-is") == [[list(X[0])]]
    assert read(["ACGacg"]) == [[list("ACGacg")]]
    assert read(["MKTAYIAKQRCGN"]) == [[list("MKTAYIAKQRCGN")]]


IDS = [f"user{k}" for k in range(30)]


@pytest.mark.parametrize(
    ("X", "cure"),
    [
        (pd.DataFrame({"id": IDS, "sequence": [f"{k:b}" * 3 for k in range(30)]}), "Select only"),
        (
            pd.DataFrame({"label": ["x", "y"], "sequence": ["ACGT" * 20, "GGCA" * 20]}),
            "Select only",
        ),
        (
            pd.DataFrame({"id": IDS, **{step: ["buy", "view"] * 15 for step in range(9)}}),
            "id column",
        ),
        ([["ACCB", "BCC", "AB"], ["CCA", "ABCAB", "AB"]], "SequenceSet"),
        (np.array([[1, 2, 0, 0], [2, 1, 1, 0], [1, 1, 2, 2]]), "missing_values=0"),
        (np.array([[-1, -1, 0, 1], [-1, 1, 0, 0], [1, 0, 1, 1]]), "missing_values=-1"),
    ],
)
def test_ambiguous_input_is_refused_with_its_cures(X, cure):
    with pytest.raises(ValueError, match=f"{cure}.*as-is"):
        read(X)
    assert len(read(X, alphabet="as-is")) == len(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("ACGT", r"pass \[X\]"),
        ([1, 2, 3], r"X\[0\] holds 1 where"),
        ([], "0 samples"),
        (["", None], "no observed symbol"),
        ([[1, 2], [1, 2.5]], r"X\[1\] holds fractional.*TrendSymbolizer"),
        (np.array([[1, 2], [np.inf, 1]]), r"X\[1\] holds infinity"),
        ([["a"], ["b", {}]], r"X\[1\] holds an item"),
        (["ab", {"a", "b"}], r"X\[1\] holds a set"),
        ({"first": "ab"}, "got dict"),
        (sparse.eye(3), "sparse"),
    ],
)
def test_bad_input_is_refused_with_the_sample_and_the_cause(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(X)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.lists(st.lists(st.sampled_from([1, 2, 3, None]), max_size=5), min_size=1, max_size=3),
        max_size=5,
    )
)
def test_reading_only_drops_trailing_padding(groups):
    def trimmed(string):
        return trimmed(string[:-1]) if string[-1:] == [None] else string

    groups = [[[1]], *groups]
    found = read([SequenceSet(group) for group in groups], alphabet="as-is")
    assert found == [[trimmed(string) for string in group] for group in groups]
