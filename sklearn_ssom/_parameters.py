"""Rules for the values that parameters may take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A test for a value, and the words that describe it. Join alternatives with ``|``."""

    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.description}; got {value!r}.")


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"


def integer(low: int, high: float = math.inf) -> Rule:
    return Rule(
        f"an integer {_span(low, high)}",
        lambda value: _is_number(value, Integral) and low <= value <= high,
    )


def number(low: float, high: float = math.inf) -> Rule:
    return Rule(
        f"a number {_span(low, high)}",
        lambda value: _is_number(value, Real) and math.isfinite(value) and low <= value <= high,
    )


def one_of(*options: str) -> Rule:
    return Rule(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str) and value in options
    )


NONE = Rule("None", lambda value: value is None)
AUTO = one_of("auto")
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
POSITIVE = Rule("a positive number", lambda value: _is_number(value, Real) and 0 < value < math.inf)

# Rules for the parameters that mean the same in every estimator.
COMMON_RULES = {
    "random_state": NONE
    | integer(0, 2**32 - 1)
    | Rule("a RandomState", lambda value: isinstance(value, np.random.RandomState)),
    "n_jobs": NONE
    | Rule("an integer other than 0", lambda value: _is_number(value, Integral) and value != 0),
    "verbose": BOOLEAN | integer(0),
}
