"""Counting symbols, and the n-grams of a vocabulary."""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

import numpy as np


ctypedef fused code:
    uint8_t
    uint16_t
    int32_t
    int64_t


def count_codes(const code[::1] codes, Py_ssize_t n_codes):
    """``bincount`` for codes that are known to be in range, without its copy and extra passes."""
    # With four tallies, a run of one code does not wait on a single counter.
    cdef int64_t[:, ::1] tallies = np.zeros((n_codes, 4), np.int64)
    cdef Py_ssize_t t
    with nogil:
        for t in range(codes.shape[0]):
            tallies[codes[t], t & 3] += 1
    return np.asarray(tallies).sum(axis=1)


def recode(const code[::1] codes, const int32_t[::1] lookup):
    """``lookup[codes]``, for codes that are known to be in range."""
    result = np.empty(codes.shape[0], np.int32)
    cdef int32_t[::1] recoded = result
    cdef Py_ssize_t t
    with nogil:
        for t in range(codes.shape[0]):
            recoded[t] = lookup[codes[t]]
    return result


def count_ngrams(sequences, const int32_t[::1] unigrams, const int32_t[:, ::1] extensions, int order):
    """Each sample's n-gram counts, as (data, indices, indptr) of CSR rows.

    ``unigrams[symbol]`` is a column, and ``extensions[column, unigram]`` is the column of that
    n-gram with one more symbol. The last row of ``extensions`` stands for "not in the vocabulary".
    """
    cdef const int32_t[::1] symbols = sequences.symbols
    cdef const int64_t[::1] string_starts = sequences.string_starts
    cdef const int64_t[::1] sample_starts = sequences.sample_starts
    cdef int32_t absent = extensions.shape[0] - 1, outside = extensions.shape[1] - 1
    if (
        order < 1
        or unigrams.shape[0] != sequences.n_symbols + 1
        or not 0 <= np.min(unigrams) <= np.max(unigrams) <= absent
    ):
        raise ValueError("The n-grams do not match the alphabet.")
    capacity = int(np.minimum(sequences.lengths * order, absent).sum()) + 2
    arrays = np.empty(capacity), np.empty(capacity, np.int32), np.zeros(len(sequences) + 1, np.int32)
    cdef double[::1] data = arrays[0]
    cdef int32_t[::1] indices = arrays[1], indptr = arrays[2]
    cdef int64_t[::1] counts = np.zeros(absent + 1, np.int64)
    cdef int32_t[::1] ending = np.empty(order, np.int32)  # columns of the n-grams that end here
    cdef Py_ssize_t sample, string, t, k, entry, size = 0
    cdef int32_t unigram, column
    counts[absent] = 1  # so that it never looks new
    with nogil:
        for sample in range(sample_starts.shape[0] - 1):
            for string in range(sample_starts[sample], sample_starts[sample + 1]):
                for k in range(order):
                    ending[k] = absent
                for t in range(string_starts[string], string_starts[string + 1]):
                    unigram = unigrams[symbols[t]]
                    for k in range(order - 1, -1, -1):
                        if k:
                            column = extensions[ending[k - 1], min(unigram, outside)]
                        else:
                            column = unigram
                        ending[k] = column
                        indices[size] = column
                        size += counts[column] == 0
                        counts[column] += 1
            for entry in range(indptr[sample], size):
                data[entry] = counts[indices[entry]]
                counts[indices[entry]] = 0
            indptr[sample + 1] = size
    return arrays[0][:size], arrays[1][:size], arrays[2]


def self_information(sequences):
    """The nats that each sample takes when it is coded with no model, learning as it goes.

    One code learns the symbols' frequencies, another also what follows each three; the shorter wins.
    """
    cdef const int32_t[::1] symbols = sequences.symbols
    cdef const int64_t[::1] bounds = sequences.bounds
    cdef Py_ssize_t missing = sequences.n_symbols, sample, t, slot, k
    result = np.zeros(bounds.shape[0] - 1)
    cdef double[::1] nats = result
    # Counts of symbols, then of hashed contexts and n-grams; each beside the sample it belongs to.
    cdef int64_t[:, ::1] counts = np.zeros((missing + 2**16, 2), np.int64)
    cdef double[3] seen
    cdef double plain, deep, chance, n_seen
    cdef uint64_t recent, multiplier = 0x9E3779B97F4A7C15
    with nogil:
        for sample in range(nats.shape[0]):
            plain = deep = n_seen = recent = 0
            for t in range(bounds[sample], bounds[sample + 1]):
                if symbols[t] == missing:
                    continue
                recent = (recent << 16) + symbols[t] + 1
                for k in range(3):
                    slot = symbols[t]
                    if k:
                        slot = missing + (((recent >> 16 * (k - 1)) + k) * multiplier >> 48)
                    seen[k] = counts[slot, 0] if counts[slot, 1] == sample else 0
                    counts[slot, 0], counts[slot, 1] = <int64_t>seen[k] + 1, sample
                chance = (seen[0] + 1.0 / missing) / (n_seen + 1)
                plain -= log(chance)
                deep -= log((min(seen[1], seen[2]) + chance) / (seen[2] + 1))
                n_seen += 1
            nats[sample] = min(plain, deep)
    return result
