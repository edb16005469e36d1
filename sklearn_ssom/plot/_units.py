"""From the columns that a model sees back to those that the user gave."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
)

from ._models import flat_steps


class Table(NamedTuple):
    names: list[str]
    values: np.ndarray  # (n_rows, len(names))


def in_user_units(steps: list[Any], values: np.ndarray, given: Any = None) -> Table:
    """Undo ``steps``, last first. Columns behind one that cannot be undone are named after it.

    ``given`` names the input of the first step. Columns that a step dropped are left out.
    """
    names = names_along(steps, given)
    for depth in reversed(range(len(steps))):
        step = steps[depth]
        if isinstance(step, ColumnTransformer) and depth == 0:
            return _join_parts(step, values, names[0])
        if (undone := _undo(step, values)) is None:
            return _table(names[depth + 1], values, f" (after {type(step).__name__})")
        values = undone
    return _table(names[0], values)


def names_along(steps: list[Any], given: Any = None) -> list[Any]:
    """The names of the columns before each step and after the last; None where unknown."""
    names = [getattr(steps[0], "feature_names_in_", given) if steps else given]
    for step in steps:
        has_names = hasattr(step, "get_feature_names_out")
        names.append(step.get_feature_names_out(names[-1]) if has_names else None)
    return names


def column_titles(names: Any, values: np.ndarray) -> list[str]:
    """The names, or for None those that scikit-learn gives to unnamed columns."""
    return [f"x{column}" for column in range(values.shape[1])] if names is None else list(names)


def _table(names: Any, values: np.ndarray, suffix: str = "") -> Table:
    names, kept = column_titles(names, values), np.flatnonzero(~np.isnan(values).all(axis=0))
    return Table([f"{names[column]}{suffix}" for column in kept], values[:, kept])


def _undo(step: Any, values: np.ndarray) -> np.ndarray | None:
    if isinstance(step, SelectorMixin):
        undone = np.full((len(values), step.n_features_in_), np.nan)
        undone[:, step.get_support()] = values
        return undone
    if isinstance(step, SimpleImputer | KNNImputer):
        return values if values.shape[1] == step.n_features_in_ else None
    if isinstance(step, FunctionTransformer) and step.inverse_func is None:
        return values if step.func is None else None
    # Means of codes stand for no category.
    if isinstance(step, OneHotEncoder | OrdinalEncoder | KBinsDiscretizer):
        return None
    try:
        undone = np.asarray(step.inverse_transform(values.astype(float)), dtype=float)
    except (AttributeError, TypeError, ValueError):  # no inverse, or none for such values
        return None
    return undone if undone.ndim == 2 else None


def _join_parts(step: ColumnTransformer, values: np.ndarray, names: Any) -> Table:
    every = np.array([f"x{k}" for k in range(step.n_features_in_)] if names is None else names)
    parts = []
    for name, part, columns in step.transformers_:
        if (block := values[:, step.output_indices_[name]]).size:
            if isinstance(columns, slice) and str in map(type, (columns.start, columns.stop)):
                given = None  # the part knows them
            else:
                given = np.atleast_1d(every[columns] if isinstance(columns, slice) else columns)
                given = (every[given] if given.dtype.kind in "biu" else given).astype(object)
            parts.append(in_user_units(flat_steps(part), block, given))
    joined = [name for part in parts for name in part.names]
    return Table(joined, np.hstack([part.values for part in parts]))
