"""What every estimator shares: parameter checks, all-or-nothing fits and the saved format."""

import copy
import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from . import _formats
from ._formats.values import from_plain, to_plain
from ._parameters import COMMON_RULES, Rule

Method = TypeVar("Method", bound=Callable[..., Any])


class Estimator(BaseEstimator):
    """Base of all estimators. Fitted attributes, private ones too, end in an underscore."""

    _rules: ClassVar[dict[str, Rule]] = {}

    def _check_parameters(self) -> None:
        rules = COMMON_RULES | self._rules
        for name, value in self.get_params(deep=False).items():
            if name in rules:
                rules[name].check(name, value)

    @property
    def _resumes(self) -> bool:
        """Whether ``fit`` goes on from the present fitted state."""
        return getattr(self, "warm_start", False)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: to_plain(value) for name, value in super().__getstate__().items()}
        return state | {"format_version": _formats.FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _formats.migrate(type(self), state)
        super().__setstate__({name: from_plain(value) for name, value in state.items()})


def atomic(method: Method) -> Method:
    """Run ``fit`` or ``partial_fit`` on a draft, which replaces the estimator only on success.

    The draft has checked parameters. For ``partial_fit`` or a warm start it holds a copy of the
    fitted state, and otherwise none.
    """

    @functools.wraps(method)
    def run_on_draft(self: Estimator, *args: Any, **kwargs: Any) -> Estimator:
        self._check_parameters()
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        draft: Any = object.__new__(type(self))
        vars(draft).update({name: vars(self)[name] for name in vars(self) if name not in fitted})
        if method.__name__ == "partial_fit" or self._resumes:
            vars(draft).update(copy.deepcopy(fitted))
        method(draft, *args, **kwargs)
        self.__dict__ = vars(draft)
        return self

    return cast(Method, run_on_draft)


def make_generator(random_state: Any) -> np.random.Generator:
    """Turn a scikit-learn ``random_state`` into a NumPy generator."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
