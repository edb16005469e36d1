"""Distances from rows to a set of prototypes."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._input.vectors import Vectors
from ..._kernels import simd
from ..._work import even_chunks

MAX_SPREAD = 1e140


class _Screened(NamedTuple):
    """A block of dense rows, their rounded squared distances and their exact winners."""

    place: slice
    rows: np.ndarray
    packed: np.ndarray
    table: np.ndarray
    gap_norm: float
    winners: np.ndarray
    n_missing: np.ndarray


class Codebook:
    """Prototypes, ready to be searched.

    A row with gaps is measured on its observed features, scaled up to the full width. A blank row
    gets the distances to expect of a random sample, given the data's ``centre`` and its
    ``scatter``, the mean squared distance from the centre.
    """

    def __init__(self, prototypes: np.ndarray, centre: np.ndarray, scatter: float = 0.0) -> None:
        self.prototypes = np.ascontiguousarray(prototypes, dtype=np.float64)
        self.centre = np.ascontiguousarray(centre, dtype=np.float64)
        self.scatter = scatter
        if self.prototypes.shape[1:] != self.centre.shape or not self.prototypes.size:
            raise ValueError(
                f"Prototypes of shape {self.prototypes.shape} do not suit data with "
                f"{self.centre.size} features; fit the map again."
            )
        self.n_nodes, self.n_features = self.prototypes.shape
        self._norms = np.empty(self.n_nodes)
        first = np.zeros(self.n_nodes, dtype=np.intp)
        simd.winner_errors(self.prototypes, self.centre[None], first, self._norms)
        spread = math.sqrt(self._norms.max())
        check_spread(spread)
        # A power of two brings the prototypes near 1 without rounding them.
        self.scale = 2.0 ** -math.frexp(spread)[1]
        self._factors: dict[type, np.ndarray] = {}

    def winners(self, samples: Vectors) -> np.ndarray:
        """The nearest prototype of each row, exact to float64."""
        if samples.is_sparse:
            return self.match(samples)[0]
        winners = np.empty(len(samples), dtype=np.intp)
        for block in self._screen(samples, np.float32):
            winners[block.place] = block.winners
        return winners

    def match(self, samples: Vectors) -> tuple[np.ndarray, np.ndarray]:
        """The winner of each row, and the squared distance to it."""
        winners, errors = np.empty(len(samples), dtype=np.intp), np.empty(len(samples))
        if samples.is_sparse:
            for place in self._blocks(samples):
                distances = self._sparse_distances(samples[place])
                winners[place] = distances.argmin(axis=1)
                errors[place] = np.square(distances.min(axis=1), dtype=np.float64)
            return winners, errors
        for block in self._screen(samples, np.float32):
            winners[block.place], part = block.winners, errors[block.place]
            simd.winner_errors(block.rows, self.prototypes, block.winners, part)
            if block.gap_norm:
                part *= self._stretch(block.n_missing)
                part[block.n_missing == self.n_features] = self._blank_costs().min()
        return winners, errors

    def errors(self, samples: Vectors) -> np.ndarray:
        """The squared distance from each row to its winner."""
        return self.match(samples)[1]

    def distances(self, samples: Vectors, out: np.ndarray | None = None) -> np.ndarray:
        """The distance from each row to each prototype. The winner's is the first of the least."""
        shape = len(samples), self.n_nodes
        distances: np.ndarray = np.empty(shape, dtype=samples.dtype) if out is None else out
        if distances.shape != shape:
            raise ValueError(f"The grid does not have {self.n_nodes} nodes; fit the map again.")
        if samples.is_sparse:
            for place in self._blocks(samples):
                distances[place] = self._sparse_distances(samples[place])
            return distances
        for block in self._screen(samples, samples.dtype):
            place, rows, packed, table, gap_norm, winners, n_missing = block
            stretch, part = np.sqrt(self._stretch(n_missing)), distances[place]
            simd.finish_distances(
                table, packed, rows, self.prototypes, gap_norm, winners, stretch, self.scale, part
            )
            if gap_norm:
                part[n_missing == self.n_features] = self._blank_distances(samples.dtype)
        return distances

    def costs(self, samples: Vectors) -> np.ndarray:
        """Squared distances, which stay finite however far out a row lies."""
        costs = np.minimum(self.distances(samples), MAX_SPREAD * 1e5, dtype=np.float64)
        return np.square(costs, out=costs)

    def _blocks(self, samples: Vectors) -> list[slice]:
        """Blocks of a few megabytes: tall enough for a fast product, and to seldom need the GIL."""
        width = self.n_nodes if samples.is_sparse else self.n_nodes + self.n_features
        return even_chunks(len(samples), 2**20 // width)

    def _screen(self, samples: Vectors, dtype: type) -> Iterator[_Screened]:
        """Search dense rows block by block. Each block overwrites the tables of the last."""
        if samples.n_features != self.n_features:
            raise ValueError(f"X has {samples.n_features} features, not {self.n_features}.")
        factors, blocks = self._node_factors(dtype), self._blocks(samples)
        tables: np.ndarray = np.empty((blocks[0].stop, self.n_nodes), dtype=dtype)
        packs: np.ndarray = np.empty((blocks[0].stop, self.n_features + 2), dtype=dtype)
        for place in blocks:
            rows = samples[place].dense()
            table, packed = tables[: len(rows)], packs[: len(rows)]
            winners, n_missing = np.empty(len(rows), np.intp), np.empty(len(rows), np.int32)
            simd.pack_rows(rows, self.centre, self.scale, packed, n_missing)
            gap_norm = 1.0 if np.count_nonzero(n_missing) else 0.0
            # The kernel measures directly any row so far out that its products overflow.
            with np.errstate(over="ignore", invalid="ignore"):
                np.matmul(packed, factors, out=table)
                if gap_norm:
                    gappy = np.flatnonzero(n_missing)
                    table[gappy] -= np.isnan(rows[gappy]).astype(dtype) @ (factors[:-2] / 2) ** 2
            simd.pick_winners(table, packed, rows, self.prototypes, gap_norm, winners)
            if gap_norm:
                winners[n_missing == self.n_features] = self._blank_distances(
                    samples.dtype
                ).argmin()
            yield _Screened(place, rows, packed, table, gap_norm, winners, n_missing)

    def _node_factors(self, dtype: type) -> np.ndarray:
        """Columns [-2w, 1, |w|^2], whose product with a packed row is a squared distance."""
        if dtype not in self._factors:
            packed: np.ndarray = np.empty((self.n_nodes, self.n_features + 2), dtype=dtype)
            unused = np.empty(self.n_nodes, dtype=np.int32)
            simd.pack_rows(self.prototypes, self.centre, -2 * self.scale, packed, unused)
            packed[:, -2], packed[:, -1] = 1, self._norms * self.scale * self.scale
            self._factors[dtype] = packed.T
        return self._factors[dtype]

    @functools.cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.einsum("ij,ij->i", self.prototypes, self.prototypes)
        return np.multiply(self.prototypes.T, -2, order="C"), lengths

    def _sparse_distances(self, samples: Vectors) -> np.ndarray:
        values, gaps, blank = samples.split()
        columns, lengths = self._columns
        costs = values @ columns
        costs += lengths
        costs += values.power(2).sum(axis=1)[:, None]
        if gaps.nnz:
            costs -= gaps @ (columns / 2) ** 2
            costs *= self._stretch(np.diff(gaps.indptr))[:, None]
        costs[blank] = self._blank_costs()
        np.sqrt(np.maximum(costs, 0, out=costs), out=costs)
        return costs.astype(samples.dtype, copy=False)

    def _stretch(self, n_missing: np.ndarray) -> np.ndarray:
        return self.n_features / np.maximum(self.n_features - n_missing, 1)

    def _blank_costs(self) -> np.ndarray:
        return self._norms + self.scatter

    def _blank_distances(self, dtype: type) -> np.ndarray:
        return np.sqrt(self._blank_costs()).astype(dtype)


def check_spread(spread: float) -> None:
    """Refuse data whose squared distances would overflow."""
    if not spread < MAX_SPREAD:
        raise ValueError(
            f"X holds values more than {MAX_SPREAD:.0e} apart, whose squares overflow; "
            "rescale the data."
        )


def log_mixture(
    shares: np.ndarray, variances: np.ndarray | float, n_features: int, costs: np.ndarray
) -> np.ndarray:
    """Log-density of a mixture of round Gaussians. Overwrites the squared distances ``costs``."""
    costs *= -0.5 / variances
    costs += np.log(shares) - 0.5 * n_features * np.log(2 * np.pi * variances)
    peak = np.maximum(costs.max(axis=1), np.finfo(float).min)
    costs -= peak[:, None]
    # The floor avoids subnormal numbers, which are very slow.
    terms = np.exp(np.maximum(costs, -60, out=costs), dtype=np.float32)
    return peak + np.log(terms.sum(axis=1, dtype=np.float64))
