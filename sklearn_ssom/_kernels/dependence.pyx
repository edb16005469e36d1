"""Weighted tables of binned features, and the published rule of the causal map."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np


def weighted_counts(const uint8_t[:, ::1] codes, const float[::1] weights):
    """The sums of the weights and of their squares, by row of ``codes`` and by code."""
    result = np.zeros((codes.shape[0], 256, 2))
    cdef double[:, :, ::1] sums = result
    cdef Py_ssize_t j, a
    cdef double weight
    with nogil:
        for j in range(codes.shape[0]):
            for a in range(min(codes.shape[1], weights.shape[0])):
                weight = weights[a]
                sums[j, codes[j, a], 0] += weight
                sums[j, codes[j, a], 1] += weight * weight
    return result


def expand(const uint8_t[:, ::1] codes, const float[:, :, ::1] basis, const float[::1] scales):
    """``basis[j, codes[j, a], p] * scales[a]`` at ``[a, 4 * j + p]``, for codes in range."""
    result = np.empty((codes.shape[1], 4 * codes.shape[0]), np.float32)
    cdef float[:, ::1] rows = result
    cdef const float* terms
    cdef float* out
    cdef float scale, t0, t1, t2, t3
    cdef Py_ssize_t j, a
    with nogil:
        for a in range(codes.shape[1]):
            scale = scales[a]
            for j in range(codes.shape[0]):
                terms, out = &basis[j, codes[j, a], 0], &rows[a, 4 * j]
                t0, t1, t2, t3 = terms[0], terms[1], terms[2], terms[3]
                out[0], out[1], out[2], out[3] = t0 * scale, t1 * scale, t2 * scale, t3 * scale
    return result


def left_out_ratios(
    const uint8_t[::1] first,
    const uint8_t[::1] second,
    const float[::1] weights,
    const float[:, :, ::1] joint,
    const float[:, ::1] rows,
    const float[:, ::1] columns,
    const float[:, ::1] own,
    float total,
):
    """For each width and sample, joint over independent density, with the sample left out.

    ``joint``, ``rows`` and ``columns`` are smoothed counts, and ``own`` is what a unit weight adds
    to its own cell along one axis. A cell past the tables is a gap, and gives 1.
    """
    result = np.ones((joint.shape[0], weights.shape[0]), np.float32)
    cdef float[:, ::1] ratios = result
    cdef Py_ssize_t h, a, i, j
    cdef float w, rest, together, apart
    with nogil:
        for a in range(weights.shape[0]):
            i, j, w = first[a], second[a], weights[a]
            if i >= joint.shape[1] or j >= joint.shape[2]:
                continue
            rest = max(total - w, <float>1)
            for h in range(joint.shape[0]):
                together = max(joint[h, i, j] - w * own[h, i] * own[h, j], <float>0)
                apart = (rows[h, i] - w * own[h, i]) * (columns[h, j] - w * own[h, j])
                ratios[h, a] = (together + <float>1) * rest / (apart + rest)
    return result


cdef Py_ssize_t _winner(
    const double[::1] row,
    const double[::1] row_filter,
    const double[:, ::1] prototypes,
    const double[:, ::1] masks,
) noexcept nogil:
    cdef Py_ssize_t node, j, best = 0
    cdef double w, gap, distance, norm, least = 1e300
    for node in range(prototypes.shape[0]):
        distance, norm = 0, 1e-12
        for j in range(row.shape[0]):
            w = masks[node, j]
            gap = w * (row_filter[j] * row[j] - w * prototypes[node, j])
            distance += gap * gap
            norm += w * w
        if distance < least * norm:
            best, least = node, distance / norm
    return best


cdef double _second_least(const double[::1] spreads) noexcept nogil:
    """The spread of feature m. At m = 2 the sum of equation 35 is 1/2, which meets any threshold."""
    cdef Py_ssize_t j
    cdef double least = 1e300, second = 1e300
    for j in range(spreads.shape[0]):
        second = min(second, max(least, spreads[j]))
        least = min(least, spreads[j])
    return second


def train_masks(
    const double[:, ::1] X,
    const int64_t[::1] order,
    const double[:, ::1] cosines,
    double[:, ::1] prototypes,
    double[:, ::1] masks,
    double[:, ::1] filters,
    int64_t[::1] winners,
    double field,
    double reach,
    double learning_rate,
    double mask_rate,
    double spread_rate,
    double margin,
):
    """Present the rows in ``order``. ``field`` and ``reach`` are cosines; a winner of -1 is none."""
    cdef Py_ssize_t n_features = X.shape[1], step, a, node, best, j, n_near
    cdef double[::1] spreads = np.empty(n_features)
    cdef double cutoff
    cdef bint settled
    cdef int64_t[::1] hits = np.bincount(np.add(winners, 1), minlength=len(masks) + 1)[1:]
    with nogil:
        for step in range(order.shape[0]):
            a = order[step]
            best = _winner(X[a], filters[a], prototypes, masks)
            if winners[a] >= 0:
                hits[winners[a]] -= 1
            winners[a] = best
            hits[best] += 1
            spreads[:] = 0
            n_near = 0
            for node in range(prototypes.shape[0]):
                if node != best and hits[node] and cosines[best, node] >= field:
                    n_near += 1
                    for j in range(n_features):
                        spreads[j] += abs(prototypes[node, j] - prototypes[best, j])
            if n_near:
                cutoff = _second_least(spreads)
                settled = True
                for j in range(n_features):
                    masks[best, j] += mask_rate * ((spreads[j] <= cutoff) - masks[best, j])
                    settled = settled and not margin <= masks[best, j] <= 1 - margin
                if settled:
                    for j in range(n_features):
                        masks[best, j] = masks[best, j] > 0.5
                        filters[a, j] = masks[best, j]
            for node in range(prototypes.shape[0]):
                if cosines[best, node] >= reach:
                    for j in range(n_features):
                        prototypes[node, j] += learning_rate * (X[a, j] - prototypes[node, j])
                        masks[node, j] += spread_rate * (masks[best, j] - masks[node, j])
