"""Rows in which different features depend on each other in different regimes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base import make_generator
from .._parameters import NONE, Rule, integer

# A relation rewrites some columns of uniform rows in place, and returns those that now depend.
Relation = Callable[[np.ndarray, np.random.Generator], list[int]]


def _linear(source: int, slope: float, spread: float, offset: float = 0.0) -> Relation:
    def relate(X: np.ndarray, rng: np.random.Generator) -> list[int]:
        X[:, 1] = slope * X[:, source] + spread * rng.random(len(X)) + offset
        return [source, 1]

    return relate


def _curve(shape: Callable[..., np.ndarray], columns: list[int], noise: float) -> Relation:
    def relate(X: np.ndarray, rng: np.random.Generator) -> list[int]:
        X[:, columns[-1]] = shape(*X[:, columns[:-1]].T) + rng.normal(0, noise, len(X))
        return columns

    return relate


def _ring(columns: list[int], centre: float, radius: float, noise: float) -> Relation:
    def relate(X: np.ndarray, rng: np.random.Generator) -> list[int]:
        angles = 2 * np.pi * rng.random(len(X))
        points = radius * np.column_stack([np.cos(angles), np.sin(angles)])
        X[:, columns] = rng.normal(centre + points, noise)
        return columns

    return relate


def _parabola(x: np.ndarray) -> np.ndarray:
    return 4 * (x - 0.5) ** 2


def _weak(X: np.ndarray, rng: np.random.Generator) -> list[int]:
    X[:] = rng.standard_normal(X.shape)
    X[:, 1] = 0.3 * X[:, 0] + np.sqrt(1 - 0.3**2) * X[:, 1]
    return [0, 1]


def _two_pairs(X: np.ndarray, rng: np.random.Generator) -> list[int]:
    return _curve(np.positive, [0, 1], 0.1)(X, rng) + _curve(_parabola, [2, 3], 0.1)(X, rng)


_THREE = [
    _curve(np.positive, [0, 1], 0.05),
    _curve(_parabola, [2, 3], 0.05),
    _ring([4, 5], 0.5, 0.45, 0.03),
]

# The fewest features, the column whose value picks the regime (None: chance), and the regimes.
_MODELS: dict[int | str, tuple[int, int | None, list[Relation]]] = {
    1: (3, None, [_linear(0, 3, 1)]),
    2: (3, 0, [_linear(0, 3, 1), _linear(0, -2, 1)]),
    3: (3, 0, [_linear(0, 3, 2), _linear(2, -2, 1, 2)]),
    "parabola": (2, None, [_curve(_parabola, [0, 1], 0.1)]),
    "circle": (2, None, [_ring([0, 1], 0, 1, 0.1)]),
    "weak": (2, None, [_weak]),
    "two_pairs": (4, None, [_two_pairs]),
    "sum": (3, None, [_curve(np.add, [0, 1, 2], 0.1)]),
    "three_switched": (7, -1, _THREE),
    "two_hidden": (4, None, _THREE[:2]),
    "three_hidden": (6, None, _THREE),
}
_MODEL = Rule(
    " or ".join(map(repr, _MODELS)),
    lambda value: (isinstance(value, str) or integer(1).accepts(value)) and value in _MODELS,
)


def make_causal_mixture(
    n_samples: int = 1000,
    *,
    model: int | str = 3,
    n_features: int | None = None,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows from a mixture of regimes, and the features that depend on each other in each row.

    Parameters
    ----------
    n_samples : int, default=1000
    model : int or str, default=3
        1, 2 and 3 are the models of Niina (2016). U is uniform on (0, 1), as is every column that
        is not named, and G is standard normal.

        - 1: ``x1 = 3 x0 + U``.
        - 2: the same where ``x0 < 0.5``, and elsewhere ``x1 = -2 x0 + U``.
        - 3: ``x1 = 3 x0 + 2 U`` where ``x0 < 0.5``, and elsewhere ``x1 = -2 x2 + U + 2``.
        - "parabola": ``x1 = 4 (x0 - 0.5)**2 + 0.1 G``.
        - "circle": (x0, x1) lies on the unit circle, plus ``0.1 G``.
        - "weak": all columns are G, and x0 and x1 have correlation 0.3.
        - "two_pairs": a line in (x0, x1) and a parabola in (x2, x3), plus ``0.1 G``.
        - "sum": ``x2 = x0 + x1 + 0.1 G``.
        - "three_hidden": by chance, a line in (x0, x1), a parabola in (x2, x3) or a circle in
          (x4, x5). The regimes overlap, so no method can place every row.
        - "two_hidden": the first two of those.
        - "three_switched": all three, chosen by the thirds of the last column.
    n_features : int, default=None
        Pad with independent columns to this width; by default, the least that the model takes.
    random_state : int or RandomState, default=None

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
    masks : ndarray of int, of the same shape
        1 for the features that depend on each other in that row's regime.

    Examples
    --------
    >>> from sklearn_ssom.datasets import make_causal_mixture
    >>> X, masks = make_causal_mixture(model=1, n_features=4, random_state=0)
    >>> masks[0].tolist()
    [1, 1, 0, 0]
    """
    integer(1).check("n_samples", n_samples)
    _MODEL.check("model", model)
    fewest, switch, relations = _MODELS[model]
    (NONE | integer(fewest)).check(f"n_features of model {model!r}", n_features)
    rng = make_generator(random_state)

    X = rng.random((n_samples, n_features or fewest))
    regimes = (len(relations) * (rng.random(n_samples) if switch is None else X[:, switch])) // 1
    masks = np.zeros(X.shape, dtype=int)
    for regime, relate in enumerate(relations):
        rows = np.flatnonzero(regimes == regime)
        part = X[rows]
        masks[rows[:, None], relate(part, rng)] = 1
        X[rows] = part
    return X, masks
