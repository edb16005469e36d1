"""Drawing sequences in which each step depends on those before it."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


cdef class Uniforms:
    """A NumPy generator's uniform numbers, fetched in blocks."""

    cdef object rng
    cdef double[::1] block
    cdef Py_ssize_t n_used

    def __init__(self, rng):
        self.rng, self.n_used = rng, 4096

    cdef double next(self) except -1:
        if self.n_used == 4096:
            self.block, self.n_used = self.rng.random(4096), 0
        self.n_used += 1
        return self.block[self.n_used - 1]


cdef inline Py_ssize_t first_above(const double* sums, Py_ssize_t size, double value) noexcept:
    cdef Py_ssize_t low = 0, middle
    while low < size:
        middle = (low + size) >> 1
        if sums[middle] > value:
            size = middle
        else:
            low = middle + 1
    return low


def walk(const double[:, ::1] moves, const int64_t[::1] lengths, int64_t limit, rng):
    """Strings of states, end to end, and where each starts. A length of -1 runs to the end.

    ``moves`` holds running sums of the chances of each state and then of the end: a row from each
    state, and a last row for the start.
    """
    cdef Py_ssize_t n = moves.shape[0] - 1, string, state, size = 0, stop
    if moves.shape[1] != n + 1:
        raise ValueError("The moves must be square.")
    cdef int64_t[::1] path = np.empty(np.maximum(lengths, 0).sum() + 1, np.int64)
    starts = np.zeros(lengths.shape[0] + 1, np.int64)
    cdef Uniforms uniforms = Uniforms(rng)
    cdef bint is_free
    cdef double total
    for string in range(lengths.shape[0]):
        is_free, state = lengths[string] < 0, n
        stop = size + (limit if is_free else lengths[string])
        while size < stop:
            total = moves[state, n - 1 + is_free]
            if not total > 0:
                raise ValueError(
                    f"This model cannot go on for {lengths[string]} symbols; omit length."
                )
            state = first_above(&moves[state, 0], n - 1 + is_free, total * uniforms.next())
            if state == n:
                break
            if size == path.shape[0]:
                path = np.concatenate([path, path])
            path[size] = state
            size += 1
        if is_free and size == stop:
            raise ValueError(f"No end came within {limit:,} symbols; pass length.")
        starts[string + 1] = size
    return np.asarray(path[:size]), starts


def draw_in_context(
    contexts, const double[:, ::1] sums, const int64_t[::1] path, const int64_t[::1] starts, rng
):
    """The symbol at each step. Row s of ``sums`` holds, from 0, the running sums over the cells of
    the chances that state s gives them without a shorter context."""
    cdef const int64_t[:, ::1] followers = contexts.followers
    cdef const int64_t[::1] parents = contexts.parents, after = contexts.context_after
    cdef const int32_t[::1] symbols = contexts.symbols
    if (
        sums.shape[1] != symbols.shape[0] + 1
        or not 0 <= contexts.start_cell < after.shape[0] == symbols.shape[0]
        or np.max(followers) > symbols.shape[0]
        or (np.asarray(parents)[1:] >= np.arange(1, parents.shape[0])).any()
        or np.max(path, initial=0) >= sums.shape[0]
        or np.max(starts) > path.shape[0]
    ):
        raise ValueError("The parameters do not match the contexts.")
    result = np.empty(path.shape[0], np.int64)
    cdef int64_t[::1] codes = result
    cdef Uniforms uniforms = Uniforms(rng)
    cdef Py_ssize_t string, t, deepest, context, first, stop, cell, other
    cdef Py_ssize_t opening = after[<Py_ssize_t>contexts.start_cell]
    cdef const double* row
    for string in range(starts.shape[0] - 1):
        deepest = opening
        for t in range(starts[string], starts[string + 1]):
            context, row = deepest, &sums[path[t], 0]
            while True:
                first, stop = followers[context, 0], followers[context, 1]
                cell = first + first_above(row + first + 1, stop - first, row[first] + uniforms.next())
                if cell < stop or context == 0:
                    break
                context = parents[context]
            cell = min(cell, stop - 1)
            codes[t] = symbols[cell]
            # After an escape, a longer n-gram than the cell may still be known.
            while deepest > context:
                for other in range(followers[deepest, 0], followers[deepest, 1]):
                    if symbols[other] == codes[t]:
                        cell, deepest = other, 0
                deepest = parents[deepest]
            deepest = after[cell]
    return result


def add_lags(
    double[:, ::1] frames, const double[:, :, ::1] weights, const int64_t[::1] path,
    const int64_t[::1] steps,
):
    """At these steps in turn, add the state's weights times the earlier frames, latest first."""
    cdef Py_ssize_t d = frames.shape[1], order = weights.shape[2] // d, k, t, i, j, lag
    if (
        weights.shape[1] != d
        or path.shape[0] != frames.shape[0]
        or np.max(path, initial=0) >= weights.shape[0]
        or np.min(steps, initial=order) < order
        or np.max(steps, initial=-1) >= frames.shape[0]
    ):
        raise ValueError("The weights do not match the frames.")
    with nogil:
        for k in range(steps.shape[0]):
            t = steps[k]
            for i in range(d):
                for lag in range(order):
                    for j in range(d):
                        frames[t, i] += weights[path[t], i, lag * d + j] * frames[t - 1 - lag, j]
