import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sklearn_ssom import DiscreteHMM, FuzzyEnvelopeClassifier, HMMSphericalSOM, SOMClassifier
from sklearn_ssom.datasets import load_proteins
from sklearn_ssom.preprocessing import QuantileSymbolizer, WindowSetTransformer

pytestmark = pytest.mark.filterwarnings("error:(?!.*converge):UserWarning")

PROTEINS = load_proteins()[0][:30]
LOG = pd.DataFrame(
    {"user": [1, 1, 2], "time": pd.date_range("2026-01-01", periods=3), "event": ["a", "b", "a"]}
)


def fit(X, **parameters):
    return DiscreteHMM(1, n_iter=1, **parameters).fit(X)


@pytest.mark.parametrize(
    ("X", "cure"),
    [
        ([text.ljust(2000, "-") for text in PROTEINS], "missing_values='-'"),
        ([["a", "b", "<PAD>"], ["b", "<PAD>", "<PAD>"], ["a", "a", "b"]], "missing_values='<PAD>'"),
        (LOG, "sequences_from_log"),
        (["['view', 'pay']", "['view']"], "literal_eval"),
        ([str(np.arange(k, 14)) for k in range(5)], r"strip\("),
        (LOG.assign(time=LOG["time"].dt.strftime("%d/%m/%Y %H:%M")), "holds the time"),
        ([pd.DataFrame({"at": ["2026-01-01T09:00"] * 3, "do": [*"aba"]})], "holds the time"),
        ([">one\n", "ACGT" * 500 + "\n"], "FASTA header"),
        ([f">protein {k}\n{text}" for k, text in enumerate(PROTEINS)], "FASTA header"),
        (["data/human.fa.gz", "data/dog.fasta"], "names of files"),
        (["EM-FE", "FE-HE", "EM", "HE-EM"], "joined by '-'"),
    ],
)
def test_ambiguous_input_is_refused_with_its_cure_unless_taken_as_is(X, cure):
    with pytest.raises(ValueError, match=cure):
        fit(X)
    assert np.isfinite(fit(X, alphabet="as-is").score(X))


def test_a_groupby_and_a_spent_iterator_are_named():
    with pytest.raises(ValueError, match="sequences_from_log"):
        fit(LOG.groupby("user")["event"])
    with pytest.raises(ValueError, match=r"list\(X\)"):
        DiscreteHMM().fit_transform(iter(PROTEINS))


def test_large_ids_in_a_pandas_array_with_a_null_keep_their_digits():
    ids = [2**60 + 1, 2**60 + 2]
    assert fit([pd.array([ids[0], None, ids[1]], dtype="Int64")]).alphabet_.tolist() == ids


def test_a_lazy_frame_is_named():
    with pytest.raises(ValueError, match=r"X\.collect"):
        fit(pl.LazyFrame({"s": PROTEINS}))


@pytest.mark.parametrize(
    "X",
    [
        [f"www.{text[:8].lower()}.com" for text in PROTEINS] + ["www.news.co.uk"],
        ["CC(=O)OC1=CC=CC=C1C(=O)O", "C1=CC=CC=C1", "CC(=O)NC1=CC=C(O)C=C1", "CC1=CC=CC=C1"],
        [f"MKVLE-DAPKDLS-ATEV{letter}" for letter in "QSETAV"],
        [">><<>", "><>><"],
    ],
)
def test_a_mark_within_a_string_need_not_join_states(X):
    assert set(fit(X).alphabet_) == set("".join(X))


@pytest.mark.parametrize("kind", [int, bool])
def test_a_binary_table_that_ends_in_zeros_is_not_padded(kind):
    is_alive = np.arange(12) < draw(range(1, 13), (60, 1))
    assert fit(is_alive.astype(kind)).alphabet_.tolist() == [0, 1]


def test_doubtful_input_gets_a_warning():
    with pytest.warns(UserWarning, match="lower case"):
        fit(PROTEINS + [text.lower() for text in PROTEINS])
    with pytest.warns(UserWarning, match="one column"):
        fit(np.arange(50)[:, None] % 3)
    with pytest.warns(UserWarning, match="new to the model, such as 'a'"):
        fit(PROTEINS).predict([text.lower() for text in PROTEINS])


def test_a_stream_is_seen_to_be_dna_once_all_bases_have_come():
    som = HMMSphericalSOM(12).partial_fit(["AACCTT"]).partial_fit(["acgtACGT"])
    assert sorted(som.alphabet_) == [*"ACGT"]


def draw(values, shape=(60, 30), p=None):
    return np.random.default_rng(0).choice(values, shape, p=p)


def life_courses():
    """Spells of the states 0 to 4, each left for good."""
    return np.minimum(np.cumsum(draw([0, 1], (200, 16), [0.8, 0.2]), axis=1), 4)


DAYS = pd.date_range("2026-01-01", periods=60)
PROSE = [
    "The river rose in the night, and by morning the lower field was gone.",
    "Nobody in the village had seen the water stand so high in June.",
    "We moved the sheep to the hill, then sat down to wait for the rain to stop.",
]


@pytest.mark.parametrize(
    "values",
    [
        ["AAA", "AA", "A", "BBB", "BB", "B", "CCC", "D"],
        ["XS", "S", "M", "L", "XL", "XXL", "XXXL"],
        ["I", "II", "III", "IV", "V", "VI", "VII", "VIII"],
        [f"https://example.org/catalogue/products/{k}?from=search" for k in range(900)],
        ["a", "A", "b", "c"],
        [f"command{k}" for k in range(300)] + ["mail", "Mail"],
    ],
)
def test_tokens_that_recur_are_symbols_however_they_are_spelt(values):
    X = draw(values)
    for form in (X, X.tolist(), pd.DataFrame(X).add_prefix("t")):
        assert set(fit(form).alphabet_) == set(X.ravel())


def test_a_first_state_coded_zero_is_no_padding():
    X = life_courses()
    assert fit(X).alphabet_.tolist() == [0, 1, 2, 3, 4]
    assert fit(X[X[:, -1] > 0]).alphabet_.tolist() == [0, 1, 2, 3, 4]
    returning = np.where(X > 2, X - 2, X)
    assert fit(returning).alphabet_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("spell", [1, 5])
def test_a_zero_padded_table_gets_both_readings(side, spell):
    X = np.repeat(draw([1, 2, 3], (60, 40 // spell)), spell, axis=1)
    X = np.where(np.arange(40) < draw(range(10, 41), (60, 1)), X, 0)[:, ::side]
    for form in (X, np.stack([X, X], axis=2)):
        with pytest.raises(ValueError, match=r"is padding, pass missing_values=0.*is a state"):
            fit(form)


@pytest.mark.parametrize("mark", ["-", ",", ", ", " > ", "|", ";", "\t", "_"])
@pytest.mark.parametrize("states", [["EM", "FE", "HE"], ["log in", "pay"], [*"XYZ"]])
def test_joined_states_are_refused_with_their_separator(mark, states):
    with pytest.raises(ValueError, match="joined by") as caught:
        fit([mark.join(row) for row in draw(states)])
    assert f"split({mark!r})" in str(caught.value)


def test_states_joined_by_spaces_are_told_from_prose():
    with pytest.raises(ValueError, match="joined by ' '"):
        fit(["12 7 33", "7 140 5 12"])
    with pytest.warns(UserWarning, match="joined by ' '"):
        fit([" ".join(row) for row in draw(["login", "search", "buy"])])
    aligned = ["".join(row) for row in draw([*"MKVLE-"])]
    for X in (PROSE, PROSE * 100, aligned):
        assert set(fit(X).alphabet_) == set("".join(X))


@pytest.mark.parametrize("other", ["café", "Café ", "CAFÉ", "Cafe\u0301", "\uff23afé"])
def test_a_token_in_two_spellings_is_pointed_out(other):
    X = [["Café", "Shop"]] * 20 + [[other, "Shop"]]
    with pytest.warns(UserWarning, match=r"X\[20\] holds.*one spelling"):
        fit(X)
    with pytest.warns(UserWarning, match="one spelling"):
        fit([pd.DataFrame({"place": row, "mood": ["up", "down"]}) for row in X])


def test_a_letter_in_two_unicode_forms_and_a_number_as_text_are_pointed_out():
    with pytest.warns(UserWarning, match="NFC"):
        fit(["café", unicodedata.normalize("NFD", "café")])
    with pytest.warns(UserWarning, match="one spelling"):
        fit([[1, 2, 1], ["1", 2, 2]])


def test_the_steps_of_one_sequence_are_not_taken_for_samples():
    for X in (list("ACGT" * 10), pd.Series(list("UD" * 30), DAYS), list("ABABAB")):
        with pytest.raises(ValueError, match=r"single letter.*\[X\]"):
            fit(X)
    with pytest.warns(UserWarning, match="time index"):
        fit(pd.Series(draw(["rain", "sun"], 60), DAYS))
    assert fit(pd.Series(PROTEINS, DAYS[:30])).alphabet_.size >= 20
    assert fit(pd.DataFrame(draw([1, 2], (60, 24)), DAYS)).alphabet_.size == 2


@pytest.mark.parametrize("model", [QuantileSymbolizer(), FuzzyEnvelopeClassifier()])
def test_a_time_indexed_series_is_not_read_as_one_sample_a_day(model):
    prices, y = pd.Series(np.arange(60.0), DAYS), np.arange(60) % 2
    for X in (prices, prices.to_frame("price"), prices.to_period("D")):
        with pytest.raises(ValueError, match=r"time index.*\[X\]"):
            model.fit(X, y)
    with pytest.warns(UserWarning, match=r"time index.*X\.T"):
        model.fit(pd.DataFrame({"open": prices, "low": prices / 2, "close": prices}), y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_times_is_refused_in_every_kind_of_frame(frame):
    table = frame({"when": DAYS.to_numpy().astype("M8[ns]"), "level": np.arange(60) % 3})
    for X in (table, [table]):
        with pytest.raises(ValueError, match="holds the time"):
            fit(X)
        with pytest.raises(ValueError, match=r"'when'.*times"):
            QuantileSymbolizer().fit(X)
    with pytest.raises(ValueError, match=r"'when'.*times"):
        SOMClassifier().fit(table, np.arange(60) % 2)


def test_one_sample_of_channels_is_not_pooled_in_silence():
    frame = pd.DataFrame({"work": draw(["job", "none"], 60), "home": draw(["own", "rent"], 60)})
    with pytest.raises(ValueError, match=r"share no symbol.*\[X\]"):
        fit(frame)
    with pytest.warns(UserWarning, match=r"look like variables.*\[X\]"):
        fit(pd.DataFrame(draw([1, 2], (60, 2)), columns=["work", "home"]))
    with pytest.warns(UserWarning, match="'work' of X has symbols of its own"):
        fit(pd.DataFrame(life_courses()[:60]).add_prefix("age").assign(work=frame["work"]))
    with pytest.warns(UserWarning, match="Column 0 of X has symbols of its own"):
        fit(np.hstack([draw(["yes", "no"], (60, 3)), draw(["job", "school", "none"])]))
    with pytest.raises(ValueError, match="steps by channels"):
        WindowSetTransformer().transform([frame])
    assert fit([frame]).channels_ == ("work", "home")


def test_a_header_that_was_read_as_a_row_is_pointed_out():
    with pytest.warns(UserWarning, match=r"X\[0\].*'age0'.*header"):
        fit(np.vstack([[f"age{k}" for k in range(30)], draw(["job", "school"])]))


def test_channels_that_are_ids_or_transposed_are_pointed_out():
    with pytest.raises(ValueError, match="channel 'row'"):
        fit([pd.DataFrame({"row": range(60), "state": draw([1, 2], 60)})])
    with pytest.warns(UserWarning, match="transpose"):
        fit(draw([1, 2], (10, 2, 30)))


def test_states_that_resemble_bases_are_never_dropped_in_silence():
    def texts(others, share):
        return [
            "".join(r) for r in draw([*"ACGT", *others], p=[0.25 - share / 2] * 4 + [share] * 2)
        ]

    for X in (texts("DS", 0.03), [*map(list, texts("DS", 0.002))]):
        with pytest.warns(UserWarning, match=r"missing_values=\['D', 'S'\].*as-is"):
            assert fit(X).is_nucleotide_
    with pytest.warns(UserWarning, match=r"missing_values=\['D'\]"):
        fit(texts("DE", 0.003))
    assert fit(texts("DS", 0.03), missing_values=["D", "S"]).is_nucleotide_
    assert "".join(fit(texts("DE", 0.03)).alphabet_) == "ACDEGT"
    for X in (texts("KW", 0.002), texts("RY", 0.03), texts("?N", 0.03)):
        assert "".join(fit(X).alphabet_) == "ACGT"
    assert "".join(fit([text.lower() for text in texts("*-", 0.03)]).alphabet_) == "*ACGT"


@pytest.mark.parametrize(
    "X", [PROTEINS, pd.Series(PROTEINS), pl.DataFrame({"s": PROTEINS}), [*map(list, PROTEINS)]]
)
def test_a_vector_map_given_sequences_names_the_sequence_map(X):
    y = np.arange(30) % 2
    with pytest.raises(ValueError, match=r"som=HMMSphericalSOM\(\)"):
        SOMClassifier().fit(X, y)
    assert len(SOMClassifier(som=HMMSphericalSOM(12)).fit(X, y).predict(X)) == 30
