"""Migrations of the estimators of symbol sequences."""

from collections.abc import Callable
from typing import Any

import numpy as np

State = dict[str, Any]


def _reader(state: State) -> None:
    if "alphabet_" in state:
        state["channels_"] = ()


def _hmm(state: State) -> None:
    _reader(state)
    state["order"] = 0
    if "startprob_" in state:
        state["order_"] = 0


def _map(state: State) -> None:
    _hmm(state)
    state["strands"] = "given"
    if "grid_" not in state:
        return
    sums = state.pop("_sums_")
    state["_prototypes_"] = state.pop("prototypes_", np.empty((len(state["hits_"]), 0), np.float32))
    state["_unit_weight_"], state["_is_online_"] = 1.0, sums is None
    if sums is not None:
        state["_prior_"] = state.pop("_overall_")
        ends = state["_prior_"].size, -2, -1
        names = "counts", "roots", "lengths", "weights"
        state["_sums_"] = dict(zip(names, np.split(sums, ends, axis=1), strict=True))


FROM_FORMAT_1: dict[str, Callable[[State], None]] = {
    "DiscreteHMM": _hmm,
    "FrequencyVectorizer": _reader,
    "HHMMTopologyEstimator": _reader,
    "HierarchicalHMM": _reader,
    "HMMSphericalSOM": _map,
}
