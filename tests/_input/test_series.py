import numpy as np
import pytest
from numpy import nan
from sklearn.base import BaseEstimator

from sklearn_ssom._input.series import read_series


def read(X):
    return read_series(BaseEstimator(), X, channel_axis=None)


def test_padding_is_dropped_and_gaps_are_filled_within_each_series():
    X = np.array([[nan, 1, nan, 3, nan], [nan, nan, 8, nan, 4]])
    series = read(X)
    assert series.lengths.tolist() == [4, 5]
    assert series.frames.ravel().tolist() == [1, 1, 2, 3, 8, 8, 8, 6, 4]
    assert np.isnan(X).sum() == 6


def test_a_frame_is_padding_only_if_all_its_channels_are_missing():
    series = read([[[1, 2], [3, nan], [nan, nan]], [[5, 6]]])
    assert series.frames.tolist() == [[1, 2], [3, 2], [5, 6]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], []], r"X\[1\] has shape \(0,\)"),
        ([[1, 2], 3], r"X\[1\] has shape \(\)"),
        ([[1, 2], [nan, nan]], r"X\[1\] holds only NaN"),
        ([[1, 2], [1, np.inf, 3]], r"X\[1\] holds inf"),
        ([[1, 2], [1, 1e200]], r"X\[1\] holds 1e\+200"),
        ([[1, 2], "abc"], r"X\[1\] is not a series of real numbers"),
        ([[1, 2], [1j]], r"X\[1\] is not a series of real numbers"),
        ([np.ones((2, 9)), np.ones((2, 8))], r"X\[1\] has 8 channels.*channel_axis"),
        (np.ones((2, 3, 2, 2)), "two or three axes"),
        (np.ones((2, 0, 2)), "none of them empty"),
        ([1.0, 2.0], "Reshape your data"),
    ],
)
def test_bad_input_is_refused_by_name(X, message):
    with pytest.raises(ValueError, match=message):
        read(X)
