"""Migrations of the estimators of numeric series."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _soinn_dp(state: dict[str, Any]) -> None:
    state.update(max_states=None, steps="symmetric", pattern_weight=0.0, max_kept=100)
    if "templates_" in state:
        state.update(
            stride_=1,
            value_range_=np.outer([-np.inf, np.inf], np.ones(state["n_channels_"])),
            _sharpness_=1.0,
            _patterns_=None,
            _pattern_coef_=np.empty((len(state["classes_"]), 0)),
            _memory_=tuple(np.empty((4, 0))),
            _n_seen_=0,
        )


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {"SOINNDPClassifier": _soinn_dp}
