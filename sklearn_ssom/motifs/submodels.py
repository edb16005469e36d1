"""A hierarchy of submodels, and its flattened form.

A submodel is a dict of arrays over its states: ``children`` (the submodel that each state calls,
or -1 for a production state), ``startprob``, ``transmat``, ``endprob``, and ``emissionprob`` with
a row for each production state. Submodel 0 is the root, and each submodel comes before those that
it calls. Several states may call one submodel; flattening copies it, with tied parameters.
"""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from .._input.layout import starts_of
from .engine import StateGraph

Submodel = dict[str, np.ndarray]

PRODUCTION = -1
MAX_STATES = 20_000
MAX_EDGES = 2_000_000
MAX_DEPTH = 100


def read_topology(topology: Any) -> list[np.ndarray]:
    """The ``children`` of each submodel of nested lists, depth first."""
    tree: list[np.ndarray] = []
    n_states = n_edges = 0

    def add(item: Any, depth: int) -> int:
        nonlocal n_states, n_edges
        is_count = isinstance(item, Integral) and not isinstance(item, bool)
        is_list = isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim)
        size = int(item) if is_count else len(item) if is_list else 0
        if size < 1:
            raise ValueError(
                "topology must be nested, non-empty lists of positive integers, such as "
                f"[6, [3, 4]]; it holds {item!r}."
            )
        n_states, n_edges = n_states + size, n_edges + size**2
        require_size(n_states, n_edges, depth)
        index = len(tree)
        tree.append(np.full(size, PRODUCTION))
        if is_list:
            tree[index][:] = [add(child, depth + 1) for child in item]
        return index

    add(topology, 0)
    return tree


def require_size(n_states: int, n_edges: int, depth: int) -> None:
    if n_states > MAX_STATES or n_edges > MAX_EDGES or depth >= MAX_DEPTH:
        raise ValueError(
            f"The topology is too large: the limits are {MAX_STATES:,} states, {MAX_EDGES:,} "
            f"transitions and {MAX_DEPTH} levels."
        )


def move_table(submodel: Submodel) -> np.ndarray:
    """A row for the start and for each state; a column for each state and for the end."""
    start = np.append(submodel["startprob"], 0.0)
    return np.vstack([start, np.column_stack([submodel["transmat"], submodel["endprob"]])])


def make_submodel(children: Any, moves: np.ndarray, emissions: np.ndarray) -> Submodel:
    """Normalise a move table and emissions, given as counts."""
    moves = moves / moves.sum(axis=1, keepdims=True)
    return {
        "children": np.array(children, dtype=np.int64),
        "startprob": moves[0, :-1].copy(),
        "transmat": moves[1:, :-1].copy(),
        "endprob": moves[1:, -1].copy(),
        "emissionprob": emissions / emissions.sum(axis=1, keepdims=True),
    }


def checked(submodels: Any, n_symbols: int) -> list[Submodel]:
    """Submodels that a user wrote or may have changed, as arrays that are safe to flatten."""
    result = []
    for index, given in enumerate(submodels):
        n = np.size(given.get("startprob", ()))
        children = np.asarray(given.get("children", [PRODUCTION] * n))
        later = children.dtype.kind == "i" and (children > index) & (children < len(submodels))
        if not n or children.shape != (n,) or not np.all(later | (children == PRODUCTION)):
            raise ValueError(
                f"Submodel {index} needs a startprob and, in children, an integer for each state: "
                "-1, or the index of a later submodel."
            )
        shapes = {"startprob": (n,), "transmat": (n, n), "endprob": (n,)}
        shapes["emissionprob"] = (int((children == PRODUCTION).sum()), n_symbols)
        defaults = {"endprob": np.zeros(n), "emissionprob": np.empty((0, n_symbols))}
        submodel = {"children": children.astype(np.int64)}
        for name, shape in shapes.items():
            submodel[name] = np.asarray(given.get(name, defaults.get(name)), dtype=float)
            if submodel[name].shape != shape:
                raise ValueError(f"The {name} of submodel {index} needs shape {shape}.")
        for rows in move_table(submodel), submodel["emissionprob"]:
            if not ((rows >= 0).all() and (abs(rows.sum(axis=1) - 1) <= 1e-6).all()):
                raise ValueError(
                    f"In submodel {index}, startprob, each row of emissionprob, and each row of "
                    "transmat with its endprob must be probabilities that sum to 1."
                )
        result.append(submodel)
    return result


def heights(submodels: list[Submodel]) -> np.ndarray:
    """0 for a submodel of production states, and otherwise one more than its highest child."""
    result = np.full(len(submodels) + 1, -1)
    for index in reversed(range(len(submodels))):
        result[index] = result[submodels[index]["children"]].max() + 1
    return result[:-1]


class Flattened:
    """The graph of a hierarchy: a node for each production state, and two for each call.

    Moves of probability zero get no edge. A step thus costs the sum of the submodels' own moves,
    where the equivalent flat HMM would cost the square of all the production states.
    """

    def __init__(self, submodels: list[Submodel]) -> None:
        self.tables = [move_table(submodel) for submodel in submodels]
        self.children = [submodel["children"] for submodel in submodels]
        self.final_state = bool(submodels[0]["endprob"].any())
        self._cell_starts = starts_of(np.array([table.size for table in self.tables]))
        self._row_starts = starts_of(np.array([len(s["emissionprob"]) for s in submodels]))
        self._edges: list[np.ndarray] = []
        self._routes: list[list[tuple[int, int]]] = []
        self._columns = [0]
        self._silent: list[int] = []
        self.n_edges = 0
        self._expand(0, [])

        n_emitting = len(self._columns)
        if not self.final_state:  # a string may stop anywhere
            self._add_edges(np.arange(1, n_emitting), 0, 0, -1)
        self._add_edges(np.zeros(1, dtype=int), 0, 0, -1)
        # Exits, deepest first, come before entries, shallowest first.
        ranks = np.argsort(np.argsort(self._silent, kind="stable"))
        numbers = np.concatenate([np.arange(n_emitting), n_emitting + ranks[::-1]])
        sources, targets, depths, self._cells = np.concatenate(self._edges, axis=1)
        self._ends = numbers[sources], numbers[targets]
        self._graph = StateGraph.of_edges(*self._ends, depths, np.array(self._columns))

        # For each production state and depth: the submodel, and its state. -1 pads.
        routes = np.full((n_emitting - 1, max(map(len, self._routes)), 2), -1)
        for state, route in enumerate(self._routes):
            routes[state, : len(route)] = route
        self.submodel_paths, self.state_paths = routes[..., 0], routes[..., 1]

    def _add_edges(self, *fields: Any) -> None:
        self._edges.append(np.array(np.broadcast_arrays(*fields)))

    def _expand(self, index: int, route: list[tuple[int, int]]) -> tuple[int, int]:
        """Add a copy of a submodel, and return its entry and exit. Silent nodes count from -1."""
        depth, table = len(route), self.tables[index]
        rows, columns = np.nonzero(table)
        self.n_edges += len(rows)
        require_size(len(self._columns), self.n_edges, depth)
        first = last = 0
        if route:
            self._silent += [depth, -depth]
            first, last = 1 - len(self._silent), -len(self._silent)
        entries, exits = [], [first]
        column = self._row_starts[index]
        for state, child in enumerate(self.children[index].tolist()):
            if child == PRODUCTION:
                column += 1
                ends = len(self._columns), len(self._columns)
                self._columns.append(column)
                self._routes.append([*route, (index, state)])
            else:
                ends = self._expand(child, [*route, (index, state)])
            entries.append(ends[0])
            exits.append(ends[1])
        cells = self._cell_starts[index] + rows * len(table) + columns
        self._add_edges(np.array(exits)[rows], np.array([*entries, last])[columns], depth, cells)
        return first, last

    def _weights(self, submodels: list[Submodel]) -> np.ndarray:
        return np.concatenate([*(move_table(s).ravel() for s in submodels), [1]])[self._cells]

    def graph(self, submodels: list[Submodel]) -> StateGraph:
        """The graph under these parameters. The code after the alphabet is a missing symbol."""
        emissions = np.concatenate([submodel["emissionprob"] for submodel in submodels]).T
        table = np.vstack([emissions, np.ones(emissions.shape[1])])
        return self._graph.with_parameters(self._weights(submodels), table)

    def split(self, edges: np.ndarray, emissions: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """The engine's counts as a move table and emissions for each submodel."""
        cells = np.bincount(self._cells + 1, edges, self._cell_starts[-1] + 1)[1:]
        moves = np.split(cells, self._cell_starts[1:-1])
        rows = np.split(emissions[:-1].T, self._row_starts[1:-1])
        return [(m.reshape(t.shape), r) for m, t, r in zip(moves, self.tables, rows, strict=True)]

    def emissions(self, submodels: list[Submodel]) -> np.ndarray:
        """A row for each production state."""
        rows = np.concatenate([submodel["emissionprob"] for submodel in submodels])
        return rows[np.array(self._columns[1:]) - 1]

    def moves(self, submodels: list[Submodel]) -> sparse.csr_array:
        """Moves among the boundary and the production states, summed over the silent paths."""
        n, size = len(self._columns), len(self._graph.offsets) - 1
        step = sparse.csr_array((self._weights(submodels), self._ends), shape=(size, size))
        total, pending = step[:n, :n], step[:n, n:]
        while pending.nnz:
            total, pending = total + pending @ step[n:, :n], pending @ step[n:, n:]
        return total

    def membership(self) -> sparse.csr_array:
        """Which submodels each production state lies in; the root has only its own."""
        inside = self.submodel_paths > 0
        inside[:, 0] = ~inside.any(axis=1)
        places = np.nonzero(inside)[0], self.submodel_paths[inside]
        shape = len(inside), len(self.tables)
        return sparse.csr_array((np.ones(inside.sum()), places), shape=shape)
