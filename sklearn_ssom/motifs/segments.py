"""Reading the calls of submodels off a path."""

import itertools
from typing import Any

import numpy as np

from .._input.sequences import Sequences
from .engine import Path


def calls(path: Path, submodel_paths: np.ndarray) -> np.ndarray:
    """Rows of starts, stops, depths and submodels, by start and then by depth."""
    found = [np.empty((4, 0), dtype=np.int64)]
    for depth in range(1, submodel_paths.shape[1]):
        # Whatever runs at this depth starts afresh when a higher submodel moves.
        bounds = np.append(np.flatnonzero(path.tops < depth), len(path.tops))
        called = submodel_paths[path.states[bounds[:-1]], depth]
        table = np.array([bounds[:-1], bounds[1:], np.full(len(called), depth), called])
        found.append(table[:, called > 0])
    table = np.concatenate(found, axis=1)
    return table[:, np.argsort(table[0], kind="stable")]


def occurrences(
    path: Path, submodel_paths: np.ndarray, sequences: Sequences, labels: dict[str, np.ndarray]
) -> list[Any]:
    """A structured array of calls for each string, with a field for each label of a submodel."""
    starts, stops, depths, called = calls(path, submodel_paths)
    cuts = np.searchsorted(starts, sequences.string_starts)
    firsts = sequences.string_starts[:-1]
    if sequences.locate:
        given = sequences.locate()
        starts, stops = given.places[starts], given.places[stops - 1] + 1
        firsts = given.string_starts[:-1]
    origins = np.repeat(firsts, np.diff(cuts))
    fields = {"start": starts - origins, "stop": stops - origins}
    fields |= {name: values[called] for name, values in labels.items()} | {"depth": depths}
    records = np.empty(len(starts), dtype=[(name, np.int64) for name in fields])
    for name, values in fields.items():
        records[name] = values
    strings = [records[first:stop] for first, stop in itertools.pairwise(cuts.tolist())]
    groups = itertools.pairwise(sequences.sample_starts.tolist())
    return [
        strings[first:stop] if is_set else strings[first]
        for (first, stop), is_set in zip(groups, sequences.is_set, strict=True)
    ]
