"""Migrations of the estimators of symbol sequences."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .values import TAG

# Format 1 kept no lengths, so all are equally usual.
N_LENGTH_BINS = 64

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
    sums, state["_length_counts_"] = state.pop("_sums_"), np.zeros(N_LENGTH_BINS)
    state["_prototypes_"] = state.pop("prototypes_", np.empty((len(state["hits_"]), 0), np.float32))
    state["_unit_weight_"], state["_is_online_"] = 1.0, sums is None
    if sums is not None:
        state["_prior_"] = state.pop("_overall_")
        ends = state["_prior_"].size, -2, -1
        names = "counts", "roots", "lengths", "weights"
        state["_sums_"] = dict(zip(names, np.split(sums, ends, axis=1), strict=True))


def _clusterer(state: State) -> None:
    """Its groups were found by likelihood, on a map of HMMs. It has no measures of doubt."""
    state["strands"], state["order"] = "given", "auto"
    if "som_" not in state:
        return
    som, (members, weights) = state["som_"], zip(*state.pop("_levels_"), strict=True)
    models = list(map(som.parameters_.holding, state.pop("_tables_")))
    unknown = [np.full(len(own), np.nan) for own in members]
    mixtures = {TAG: "mixtures", "models": models, "members": [*members], "weights": [*weights]}
    state["_path_"] = {
        TAG: "path by likelihood",
        "mixtures": mixtures | {"stabilities": unknown, "sharpness": np.ones(len(members))},
        "criterion": state.pop("criterion_"),
        "labels": state.pop("_level_labels_"),
    }
    state["_reader_"], state["_strands_"] = som.encoder_, {TAG: "strands", "partners": []}
    state["_unigram_counts_"] = som.unigram_counts_
    state["_length_counts_"], state["_layout_"] = np.zeros(N_LENGTH_BINS), som
    state["_seen_"] = {name: value for name, value in vars(som).items() if name.endswith("_in_")}
    state["stability_"], state["realism_"] = unknown[state["n_clusters_"] - 1], np.nan


FROM_FORMAT_1: dict[str, Callable[[State], None]] = {
    "DiscreteHMM": _hmm,
    "FrequencyVectorizer": _reader,
    "HHMMTopologyEstimator": _reader,
    "HierarchicalHMM": _reader,
    "HMMSphericalSOM": _map,
    "SequenceClusterer": _clusterer,
}
