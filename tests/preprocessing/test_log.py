import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import train_test_split

from sklearn_ssom import DiscreteHMM
from sklearn_ssom.plot._layers import sample_names
from sklearn_ssom.preprocessing import sequences_from_log

each_frame = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
LOG = {"who": ["b", "a", "b", "a"], "what": ["x", "y", None, "x"], "when": [2, 5, 1, 5]}
EXPECTED = {"a": ["y", "x"], "b": [None, "x"]}


def read(log, **names):
    return sequences_from_log(log, **{"case": "who", "event": "what", "time": "when"} | names)


@each_frame
@pytest.mark.parametrize("name", [lambda k: f"case {k}", lambda k: 2**60 + k])
@pytest.mark.parametrize(
    "moment",
    [
        float,
        lambda k: datetime.date(2026, 1, 1 + k),
        lambda k: datetime.datetime(2026, 1, 1, k, tzinfo=datetime.UTC),
        datetime.time,
        datetime.timedelta,
    ],
)
def test_tied_times_keep_the_order_of_their_rows(frame, name, moment):
    rows = np.random.default_rng(0).integers([30, 9, 4], size=(2000, 3)).tolist()
    expected = {}
    for case, event, _ in sorted(rows, key=lambda row: (name(row[0]), row[2])):
        expected.setdefault(name(case), []).append(event)
    cases, events, times = zip(*rows, strict=True)
    log = frame({"who": [*map(name, cases)], "what": list(events), "when": [*map(moment, times)]})
    assert list(read(log).items()) == list(expected.items())


@each_frame
def test_the_result_is_keyed_by_case_and_goes_into_an_estimator(frame):
    X = read(frame(LOG))
    assert dict(X) == EXPECTED
    assert sample_names(X, None, 2) == ["a", "b"]
    assert DiscreteHMM(1).fit(X).alphabet_.tolist() == ["x", "y"]
    assert read(frame(LOG), time=None)["b"] == ["x", None]


@pytest.mark.parametrize(
    "log",
    [
        pd.DataFrame(LOG, index=[3, 3, 0, 1]).astype({"who": "category", "what": "category"}),
        pd.DataFrame(LOG, dtype=object),
        pd.DataFrame(LOG).convert_dtypes(),
        pd.DataFrame(LOG).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(LOG).assign(when=pd.PeriodIndex(["2002", "2005", "2001", "2005"], freq="Y")),
        pl.DataFrame(LOG).cast({"who": pl.Categorical, "what": pl.Enum(["y", "x", "z"])}),
        pa.table(LOG | {name: pa.array(LOG[name]).dictionary_encode() for name in ("who", "what")}),
    ],
)
def test_the_type_of_a_column_does_not_matter(log):
    assert dict(read(log)) == EXPECTED


@each_frame
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"when": ["9:00", "10:00", "9:30", "11:00"]}, r"'when'.*text.*to_datetime"),
        ({"when": [1, 2, None, 3]}, r"'when'.*missing.*row 2"),
        ({"when": [1.0, np.nan, 2.0, 3.0]}, r"'when'.*missing.*row 1"),
        ({"who": ["a", None, "b", "b"]}, r"'who'.*missing.*row 1.*keep_default_na"),
        ({"who": ["a", "b", "b", ""]}, r"'who'.*missing.*row 3"),
        ({"who": [1.0, 2.0, np.nan, 1.0]}, r"'who'.*missing.*row 2"),
        ({"who": [], "what": [], "when": []}, "no rows"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(frame, change, message):
    with pytest.raises(ValueError, match=message):
        read(frame(LOG | change))


def test_arrow_categories_of_numbers_stay_numbers():
    columns = {"who": [7, 7, 3], "what": [2, None, 1], "when": [1, 2, 3]}
    log = pa.table({name: pa.array(cells).dictionary_encode() for name, cells in columns.items()})
    assert read(log) == {3: [1], 7: [2, None]}


def test_splitting_the_dict_names_the_cure():
    with pytest.raises(KeyError, match=r"list\(X.values"):
        train_test_split(read(pl.DataFrame(LOG)))


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match=r"case='user'.*\['who', 'what', 'when'\]"):
        read(pd.DataFrame(LOG), case="user")
    with pytest.raises(TypeError, match="event takes one column"):
        read(pd.DataFrame(LOG), event=["what", "who"])
    with pytest.raises(ValueError, match="reset_index"):
        read(pd.DataFrame(LOG).set_index("when"))
    with pytest.raises(ValueError, match="times as text, such as '9:00'"):
        read(pd.DataFrame(LOG | {"when": [datetime.time(8)] * 3 + ["9:00"]}))
    with pytest.raises(TypeError, match="got dict"):
        read(LOG)
    with pytest.raises(ValueError, match="one type"):
        read(pd.DataFrame(LOG | {"who": [1, "a", 1, "a"]}))
    with pytest.warns(UserWarning, match="outer spaces, such as 'a '"):
        read(pd.DataFrame(LOG | {"who": ["a", "a ", "b", "b"]}))
