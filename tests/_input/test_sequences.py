import enum
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from Bio import SeqIO
from Bio.Align import Alignment, MultipleSeqAlignment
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


def test_biopython_alignments_and_readers_give_their_sequences():
    rows = ["MKV-LE", "MRVILE"]
    forms = [
        lambda: MultipleSeqAlignment([SeqRecord(Seq(row)) for row in rows]),
        lambda: Alignment([Seq("MKVLE"), Seq(rows[1])], np.array([[0, 3, 3, 5], [0, 3, 4, 6]])),
        lambda: SeqIO.parse(io.StringIO("".join(f">r\n{row}\n" for row in rows)), "fasta"),
    ]
    for form in forms:
        assert read(form()) == [[list(row)] for row in rows]
        assert read([form(), form()]) == [[*map(list, rows)]] * 2


def test_no_object_is_read_from_its_printed_form():
    class Word(str, enum.Enum):  # noqa: UP042
        FIRST = "ab"

    assert read([Word.FIRST, SeqRecord(None), "ba"]) == [[["a", "b"]], [[]], [["b", "a"]]]
    with pytest.raises(ValueError, match="where a sequence is expected"):
        read([SeqRecord(Seq("ab")).annotations.get, "ab"])


BIG = [[2**60 + 1, None, 2**60 + 2], [2**60 + 2, 2**60 + 1, 2**60 + 1]]
BIG_COLUMNS = {f"t{step}": list(column) for step, column in enumerate(zip(*BIG, strict=True))}


@pytest.mark.parametrize(
    "X",
    [
        pl.Series(BIG),
        pl.Series(BIG, dtype=pl.Array(pl.Int64, 3)),
        pl.DataFrame({"ids": BIG}),
        pl.DataFrame(BIG_COLUMNS),
        [pl.Series(row) for row in BIG],
        pa.array(BIG),
        list(pa.array(BIG)),
        pa.table({"ids": BIG}),
        pa.table(BIG_COLUMNS),
        pd.Series(BIG, dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
        pd.DataFrame(BIG_COLUMNS, dtype="Int64"),
        [pd.Series(row, dtype="Int64") for row in BIG],
    ],
)
def test_large_ids_keep_their_digits_beside_a_null(X):
    assert read(X) == [[row] for row in BIG]


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_channels_are_named_and_exact_in_every_kind_of_frame(frame):
    model = DiscreteHMM(1).fit([frame({"page": BIG[0], "act": ["b", "a", None]})])
    pairs = [("page", 2**60 + 1), ("page", 2**60 + 2), ("act", "a"), ("act", "b")]
    assert model.alphabet_.tolist() == pairs


def test_a_null_among_arrow_categories_is_missing():
    rows, kind = [["a", "b"], [None, "a"], ["b", "b"]], pa.dictionary(pa.int8(), pa.string())
    columns = [pa.array(column, kind) for column in zip(*rows, strict=True)]
    for X in (
        pa.table(columns, ["t1", "t2"]),
        [pa.chunked_array([pa.array(row, kind)]) for row in rows],
        pa.array(rows, pa.list_(kind)),
        pa.table({"events": pa.array(rows, pa.list_(kind))}),
    ):
        assert read(X) == [[row] for row in rows]


def test_a_frame_with_repeated_column_names_is_a_table():
    assert read(pd.DataFrame([[1, 2], [2, 2]], columns=["t", "t"])) == [[[1, 2]], [[2, 2]]]
