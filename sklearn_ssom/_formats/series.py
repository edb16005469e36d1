"""Migrations of the estimators of numeric series."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _classifier(state: dict[str, Any]) -> None:
    if "n_channels_" in state:
        state["_least_spreads_"] = np.zeros(state["n_channels_"])


def _soinn_dp(state: dict[str, Any]) -> None:
    _classifier(state)
    state.update(max_states=None, steps="symmetric", pattern_weight=0.0, max_kept=100)
    if "templates_" in state:
        # The first template of a class describes all its series.
        sizes = {one.class_index: one.n_series for one in reversed(state["templates_"])}
        state.update(
            stride_=1,
            value_range_=np.outer([-np.inf, np.inf], np.ones(state["n_channels_"])),
            _sharpness_=1.0,
            _patterns_=None,
            _pattern_coef_=np.empty((len(state["classes_"]), 0)),
            _memory_=None,
            _parts_=[],
            _n_seen_=sum(sizes.values()),
        )


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {
    "FuzzyEnvelopeClassifier": _classifier,
    "SOINNDPClassifier": _soinn_dp,
}
