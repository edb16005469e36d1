"""No input, and no changed attribute, makes a kernel leave its arrays. See ``make sanitize``."""

import copy
import pickle
import traceback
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


def require_deliberate(error):
    """A refusal is written as one. A ValueError from inside NumPy or SciPy is a fault."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = "sklearn" in last.filename and last.line.startswith("raise ")
    assert is_ours, f"{last.filename}:{last.lineno} let slip {error!r}"


def require_answers_or_refusals(model, X):
    for method in (method for method in OUTPUTS if hasattr(model, method)):
        try:
            answer = getattr(model, method)(X)
        except ValueError as error:
            require_deliberate(error)
            continue
        assert (answer.shape[0] if hasattr(answer, "shape") else len(answer)) == len(X)
        if isinstance(answer, np.ndarray) and answer.dtype.kind == "f":
            assert not np.isnan(answer).any(), method


@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_input_gives_an_answer_or_a_refusal(name):
    n_fitted = 0

    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    @given(st.lists(SAMPLES[kind_of(name)], min_size=1, max_size=20))
    def check(X):
        nonlocal n_fitted
        require_answers_or_refusals(fitted(name), X)
        try:
            model = small_model(name).fit(X, np.arange(len(X)) % 2)
        except ValueError as error:
            require_deliberate(error)
        else:
            n_fitted += 1
            require_answers_or_refusals(model, X)

    with warnings.catch_warnings(action="ignore"):
        check()
    assert n_fitted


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


def amid(value, filler):
    """A copy of an array in the middle of a larger one, and a view of all that is around it."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        return value, np.empty(0)
    margin = value.size + 1024
    cells = np.full((3, margin), filler, value.dtype)
    inner = cells.ravel()[2 * margin - value.size : 2 * margin].reshape(value.shape)
    inner[...] = value
    return inner, cells[::2]


def outcomes(model, X, y):
    """What each method returns, as bytes, or the kind of error that it raises."""
    calls = {method: (X,) for method in OUTPUTS} | {"partial_fit": (X, y)}
    found = {}
    for method in (method for method in calls if hasattr(model, method)):
        try:
            answer = getattr(copy.copy(model), method)(*calls[method])
            found[method] = pickle.dumps(answer) if method in OUTPUTS else b""
        except (ValueError, IndexError, ZeroDivisionError, TypeError, AttributeError) as error:
            found[method] = type(error)
    return found


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_changed_attribute_neither_reads_nor_writes_beside_its_array(name):
    X, y = (part[:5] for part in data_for(name))
    assert all(isinstance(found, bytes) for found in outcomes(fitted(name), X, y).values())
    for *path, key in fields(copy.deepcopy(fitted(name))):  # a copy has no cached values
        model = owner = copy.deepcopy(fitted(name))
        for step in path:
            owner = owner[step] if isinstance(step, int) else vars(owner)[step]
        holder = owner if isinstance(owner, list) else vars(owner)
        whole = holder[key]
        for value in damaged(whole):
            seen = []
            for filler in (1, 77) if np.size(value) < np.size(whole) else (1,):
                holder[key], around = amid(value, filler)
                with warnings.catch_warnings(action="ignore"):
                    seen.append(outcomes(model, X, y))
                assert (around == filler).all(), (*path, key)
            assert seen[0] == seen[-1], (*path, key)
