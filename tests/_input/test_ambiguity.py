import numpy as np
import pandas as pd
import pytest

from sklearn_ssom import DiscreteHMM, HMMSphericalSOM
from sklearn_ssom.datasets import load_proteins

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
        (LOG, "groupby"),
        (["['view', 'pay']", "['view']"], "literal_eval"),
    ],
)
def test_ambiguous_input_is_refused_with_its_cure_unless_taken_as_is(X, cure):
    with pytest.raises(ValueError, match=cure):
        fit(X)
    assert np.isfinite(fit(X, alphabet="as-is").score(X))


def test_a_groupby_and_a_spent_iterator_are_named():
    with pytest.raises(ValueError, match=r"agg\(list\)"):
        fit(LOG.groupby("user")["event"])
    with pytest.raises(ValueError, match=r"list\(X\)"):
        DiscreteHMM().fit_transform(iter(PROTEINS))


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
