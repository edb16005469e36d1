"""No input, and no changed attribute, makes a kernel leave its arrays. See ``make sanitize``."""

import contextlib
import copy
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .catalogue import ESTIMATORS, OUTPUTS, data_for, fitted, kind_of, small_model

NUMBERS = st.floats(-1e6, 1e6) | st.sampled_from([0.0, 1.0, np.nan, np.inf, 1e300, 1e-300])
SYMBOLS = st.sampled_from([*"ACGTNa-é", None, 0, -1, 2**40, 255, 256])
SAMPLES = {
    "symbols": st.lists(SYMBOLS, max_size=40) | st.text("AB日", max_size=70),
    "series": st.lists(NUMBERS, min_size=1, max_size=12),
    "recordings": st.lists(NUMBERS, min_size=1, max_size=40),
    "vectors": st.lists(NUMBERS, min_size=3, max_size=3),
}


def answers_or_raises(model, X, errors):
    """Each method gives an answer for every sample, or one of these errors."""
    for method in (method for method in OUTPUTS if hasattr(model, method)):
        try:
            answer = getattr(model, method)(X)
        except errors:
            continue
        assert (answer.shape[0] if hasattr(answer, "shape") else len(answer)) == len(X)


@pytest.mark.parametrize("name", ESTIMATORS)
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_any_input_gives_an_answer_or_a_value_error(name, data):
    X = data.draw(st.lists(SAMPLES[kind_of(name)], min_size=1, max_size=20))
    with warnings.catch_warnings(action="ignore"):
        answers_or_raises(fitted(name), X, ValueError)
        try:
            model = small_model(name).fit(X, np.arange(len(X)) % 2)
        except ValueError:
            return
        answers_or_raises(model, X, ValueError)


def fields(owner, path=()):
    """The path to each array and integer in a fitted model."""
    is_list = isinstance(owner, list | tuple)
    for key, value in enumerate(owner[:2]) if is_list else vars(owner).items():
        if isinstance(value, np.ndarray) or type(value) is int:
            yield (*path, key)
        elif isinstance(value, list) or type(value).__module__.startswith("sklearn_ssom"):
            yield from fields(value, (*path, key))


def damaged(value):
    if not isinstance(value, np.ndarray):
        yield from (-1, 0, value + 1)
        return
    for axis, size in enumerate(value.shape):
        yield value.take(range(size // 2), axis)
        yield value.take(range(0), axis)
        yield np.concatenate([value] * 3, axis)
    for fill in {"i": [-5, 100_000], "f": [np.nan, -1.0, 0.0, np.inf]}.get(value.dtype.kind, []):
        yield np.full(value.shape, fill).astype(value.dtype)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_changed_attribute_gives_an_answer_or_an_error(name):
    X = data_for(name)[0][:5]
    for *path, key in fields(copy.deepcopy(fitted(name))):  # a copy has no cached values
        model = owner = copy.deepcopy(fitted(name))
        for step in path:
            owner = owner[step] if isinstance(step, int) else vars(owner)[step]
        holder = owner if isinstance(owner, list) else vars(owner)
        for value in damaged(holder[key]):
            holder[key] = value
            with warnings.catch_warnings(action="ignore"):
                answers_or_raises(model, X, Exception)
                if hasattr(model, "partial_fit"):
                    with contextlib.suppress(Exception):
                        copy.copy(model).partial_fit(X)
