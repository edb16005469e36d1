"""Symbols that depend on those before them: finding each step's n-gram, and smoothing counts.

A cell is an n-gram. Cells 0 to n_symbols - 1 are the symbols, the next two stand for a missing
symbol and the start of a string, and longer n-grams follow, each found by a 64-bit hash.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

# An n-gram's key is that of its prefix plus its last symbol plus one, all times this odd number.
MULTIPLIER = 0x9E3779B97F4A7C15
START_KEY = 0xD1B54A32D192ED03


def hash_slots(const uint64_t[::1] keys):
    """An open-addressed table, mostly empty, of the positions of the keys."""
    cdef int n_bits = max(2, int(keys.shape[0] * (8 if keys.shape[0] < 2**16 else 3)).bit_length())
    result = np.full(1 << n_bits, -1, np.int32)
    cdef int32_t[::1] slots = result
    cdef Py_ssize_t cell, slot
    for cell in range(keys.shape[0]):
        slot = keys[cell] >> (64 - n_bits)
        while slots[slot] >= 0:
            slot = (slot + 1) & (slots.shape[0] - 1)
        slots[slot] = cell
    return result


def find_cells(sequences, const uint64_t[::1] keys, const int32_t[::1] slots, int order):
    """The longest cell that ends at each step, and the steps where a longer one was looked for."""
    cdef const int32_t[::1] symbols = sequences.symbols
    cdef const int64_t[::1] starts = sequences.string_starts
    cdef int32_t missing = sequences.n_symbols, cell
    if order < 0 or keys.shape[0] < missing + 2 or np.max(slots) >= keys.shape[0]:
        raise ValueError("The contexts do not match the alphabet.")
    arrays = np.empty(symbols.shape[0], np.int32), np.empty(symbols.shape[0], np.int64)
    cdef int32_t[::1] cells = arrays[0]
    cdef int64_t[::1] short = arrays[1]
    cdef uint64_t key, multiplier = MULTIPLIER, start_key = START_KEY
    cdef int shift = 65 - int(slots.shape[0]).bit_length()
    cdef Py_ssize_t mask = slots.shape[0] - 1, n_short = 0
    cdef Py_ssize_t string, t, u, first, earliest, longest, oldest, slot
    with nogil:
        for string in range(starts.shape[0] - 1):
            first = starts[string]
            earliest = first - 1  # where the start mark stands
            for t in range(first, starts[string + 1]):
                if symbols[t] == missing:
                    cells[t], earliest = missing, t + 1
                    continue
                oldest = longest = max(earliest, t - order)
                cell = -1
                while oldest < t:
                    key = start_key if oldest < first else (symbols[oldest] + 1) * multiplier
                    for u in range(oldest + 1, t + 1):
                        key = (key + symbols[u] + 1) * multiplier
                    slot = key >> shift
                    cell = slots[slot]
                    while cell >= 0 and keys[cell] != key:
                        slot = (slot + 1) & mask
                        cell = slots[slot]
                    if cell >= 0:
                        break
                    oldest += 1
                cells[t] = cell if cell >= 0 else symbols[t]
                if oldest > longest:
                    short[n_short] = t
                    n_short += 1
    return arrays[0], arrays[1][:n_short]


def smooth(
    double[:, :, ::1] counts,
    const int32_t[::1] shorter,
    const int64_t[:, ::1] followers,
    double discount,
    double strength,
    double pooling,
):
    """Turn counts of shape (n_models, n_cells, n_states) into probabilities, in place.

    Row c of ``followers`` is the range of cells that context c predicts, and shorter contexts come
    first. Returns the share that each context leaves to the next shorter one.
    """
    cdef Py_ssize_t n_cells = counts.shape[1], n = counts.shape[2], n_contexts = followers.shape[0]
    if (
        shorter.shape[0] != n_cells or followers.shape[1] != 2
        or not 0 <= np.min(shorter) <= np.max(shorter) < n_cells
        or not 0 <= np.min(followers) <= np.max(followers) <= n_cells
    ):
        raise ValueError("The counts do not match the contexts.")
    result = np.zeros((counts.shape[0], n_contexts, n))
    cdef double[:, :, ::1] left = result
    cdef double[::1] pooled = np.empty(n_cells), totals = np.empty(n)
    cdef Py_ssize_t model, context, cell, first, stop, s
    cdef double total, kinds, count, once, passed, taken, borrowed, doubt, inverse
    cdef double* row
    cdef double* lower
    cdef double* rest
    with nogil:
        for model in range(counts.shape[0]):
            for context in range(n_contexts - 1, -1, -1):
                first, stop = followers[context, 0], followers[context, 1]
                rest, total, kinds = &left[model, context, 0], 0, 1e-300
                for cell in range(first, stop):
                    row, count = &counts[model, cell, 0], 1e-300
                    for s in range(n):
                        count += row[s]
                    pooled[cell] = count
                    total += count
                    kinds += min(count, 1.0)
                doubt = strength / (strength + total)
                borrowed = pooling * kinds / (pooling * kinds + total)
                for s in range(n):
                    rest[s] = totals[s] = strength
                for cell in range(first, stop):
                    row, lower = &counts[model, cell, 0], &counts[model, shorter[cell], 0]
                    once = 1 / max(pooled[cell], 1.0)
                    # A shorter context learns from each n-gram once, and from doubted repeats.
                    passed = once + (1 - once) * doubt if context else 0
                    taken = discount * once
                    for s in range(n):
                        lower[s] += row[s] * passed
                        count = row[s] + borrowed * (pooled[cell] - row[s])
                        totals[s] += count
                        rest[s] += count * taken
                        row[s] = count * (1 - taken)
                for s in range(n):
                    inverse = 1 / totals[s]
                    rest[s] *= inverse
                    for cell in range(first, stop):
                        counts[model, cell, s] *= inverse
            for context in range(n_contexts):
                first, stop = followers[context, 0], followers[context, 1]
                rest = &left[model, context, 0]
                for cell in range(first, stop):
                    row, lower = &counts[model, cell, 0], &counts[model, shorter[cell], 0]
                    for s in range(n):
                        row[s] += rest[s] * (lower[s] if context else 1.0 / (stop - first))
    return result
