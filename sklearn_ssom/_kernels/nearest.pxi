# Exact nearest-prototype search around one matrix product, and sums by winner.
#
# The product gives rounded squared distances. Any node that comes within the rounding error of the
# best is measured again directly, in float64. NaN marks a missing feature.

from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

ctypedef fused feature_t:
    float
    double

ctypedef fused product_t:
    float
    double

cdef enum:
    PARTIAL_SUMS = 8  # Independent sums let the compiler vectorise without reordering.


cdef inline double _squared_distance(
    const feature_t* row, const double* prototype, Py_ssize_t n_features
) noexcept nogil:
    """The sum over the observed features."""
    cdef double partial[PARTIAL_SUMS]
    cdef double step, total = 0
    cdef Py_ssize_t j, part, lane, n_parts = n_features // PARTIAL_SUMS
    for lane in range(PARTIAL_SUMS):
        partial[lane] = 0
    for part in range(n_parts):
        for lane in range(PARTIAL_SUMS):
            step = row[part * PARTIAL_SUMS + lane] - prototype[part * PARTIAL_SUMS + lane]
            partial[lane] += step * step
    for j in range(n_parts * PARTIAL_SUMS, n_features):
        step = row[j] - prototype[j]
        total += step * step
    for lane in range(PARTIAL_SUMS):
        total += partial[lane]
    if total != total:
        total = 0
        for j in range(n_features):
            step = row[j] - prototype[j]
            total += step * step if step == step else 0
    return total


def pack_rows(
    const feature_t[:, ::1] rows,
    const double[::1] centre,
    double scale,
    product_t[:, ::1] packed,
    int32_t[::1] n_missing,
):
    """Write each row as [x, |x|^2, 1], where x is centred and scaled, and 0 where missing."""
    cdef Py_ssize_t i, j, n_features = rows.shape[1]
    cdef const feature_t* row
    cdef const double* middle = &centre[0]
    cdef product_t* out
    cdef product_t value
    cdef int32_t gaps
    with nogil:
        for i in range(rows.shape[0]):
            row, out, gaps = &rows[i, 0], &packed[i, 0], 0
            for j in range(n_features):
                value = <product_t>((row[j] - middle[j]) * scale)
                gaps += value != value
                out[j] = value if value == value else 0
            out[n_features] = _squared_distance(row, middle, n_features) * scale * scale
            out[n_features + 1] = 1
            n_missing[i] = gaps


cdef inline double _lowest(const product_t* values, int n_values) noexcept nogil:
    """The minimum, or 0 if that is negative. Positive floats order as their bits do."""
    cdef int32_t bits32, low32 = 0x7F800000
    cdef int64_t bits64, low64 = 0x7FF0000000000000LL
    cdef product_t lowest
    cdef int k
    if product_t is float:
        for k in range(n_values):
            memcpy(&bits32, values + k, 4)
            low32 = min(low32, bits32)
        memcpy(&lowest, &low32, 4)
    else:
        for k in range(n_values):
            memcpy(&bits64, values + k, 8)
            low64 = min(low64, bits64)
        memcpy(&lowest, &low64, 8)
    return lowest if lowest > 0 else 0


def pick_winners(
    const product_t[:, ::1] table,
    const product_t[:, ::1] packed,
    const feature_t[:, ::1] rows,
    const double[:, ::1] prototypes,
    double gap_norm,
    Py_ssize_t[::1] winners,
):
    """Find the nearest prototype of each row, the first if several tie.

    ``gap_norm`` bounds the squared norm that was taken off the table for missing features.
    """
    cdef Py_ssize_t i, n_features = rows.shape[1]
    cdef int k, n_close, winner, close, n_nodes = table.shape[1]
    cdef double epsilon = FLT_EPSILON if product_t is float else DBL_EPSILON
    cdef double lowest, norm, best, distance
    cdef product_t limit
    cdef const product_t* costs
    with nogil:
        for i in range(table.shape[0]):
            costs, norm = &table[i, 0], packed[i, n_features]
            lowest = _lowest(costs, n_nodes)
            # Twice the error bound of a dot product, for a prototype as near as the best.
            limit = lowest + (n_features + 8) * epsilon * (8 * norm + 2 * (lowest + gap_norm) + 1e-24)
            if not norm < 1e30:
                limit = INFINITY
            n_close = winner = 0
            for k in range(n_nodes):
                close = costs[k] <= limit
                n_close += close
                winner |= k & -close
            if n_close != 1 or limit == INFINITY:
                best, winner = INFINITY, 0
                for k in range(n_nodes):
                    if not costs[k] > limit:
                        distance = _squared_distance(&rows[i, 0], &prototypes[k, 0], n_features)
                        if distance < best:
                            best, winner = distance, k
            winners[i] = winner


def winner_errors(
    const feature_t[:, ::1] rows,
    const double[:, ::1] prototypes,
    const Py_ssize_t[::1] winners,
    double[::1] errors,
):
    """Write the squared distance from each row to its winner."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            errors[i] = _squared_distance(&rows[i, 0], &prototypes[winners[i], 0], rows.shape[1])


def finish_distances(
    const feature_t[:, ::1] table,
    const feature_t[:, ::1] packed,
    const feature_t[:, ::1] rows,
    const double[:, ::1] prototypes,
    double gap_norm,
    const Py_ssize_t[::1] winners,
    const double[::1] stretch,
    double scale,
    feature_t[:, ::1] distances,
):
    """Turn the table into distances, times ``stretch``, of which the winner's is the least."""
    cdef Py_ssize_t i, n_features = rows.shape[1]
    cdef int k, n_nodes = table.shape[1]
    cdef double epsilon = FLT_EPSILON if feature_t is float else DBL_EPSILON
    cdef double best, exact, norm
    cdef feature_t factor, floor, unsafe, value
    cdef const feature_t* costs
    cdef feature_t* out
    with nogil:
        for i in range(table.shape[0]):
            costs, out, norm = &table[i, 0], &distances[i, 0], packed[i, n_features]
            best = _squared_distance(&rows[i, 0], &prototypes[winners[i], 0], n_features)
            factor = stretch[i] / scale
            floor = sqrt(best) * stretch[i] * (1 + 4 * epsilon) + 1e-18 * factor
            for k in range(n_nodes):
                value = (sqrtf(costs[k]) if feature_t is float else sqrt(costs[k])) * factor
                out[k] = value if value > floor else floor
            # Entries this small have lost too many digits to cancellation.
            unsafe = (norm + gap_norm) * (2e-3 if feature_t is float else 1e-6)
            if not norm < 1e30:
                unsafe = INFINITY
            if best * scale * scale <= unsafe:
                for k in range(n_nodes):
                    if not costs[k] > unsafe:
                        exact = _squared_distance(&rows[i, 0], &prototypes[k, 0], n_features)
                        out[k] = max(sqrt(exact) * stretch[i], floor)
            out[winners[i]] = sqrt(best) * stretch[i]


def add_rows(
    const feature_t[:, ::1] rows,
    const Py_ssize_t[::1] winners,
    const double[::1] weights,
    bint gaps,
    double[:, ::1] sums,
):
    """Add each row, then its weight, to its winner. With ``gaps`` each feature has a weight."""
    cdef Py_ssize_t i, j, n_features = rows.shape[1]
    cdef const feature_t* row
    cdef double* total
    cdef double weight
    with nogil:
        for i in range(rows.shape[0]):
            row, weight, total = &rows[i, 0], weights[i], &sums[winners[i], 0]
            if gaps:
                for j in range(n_features):
                    if row[j] == row[j]:
                        total[j] += weight * row[j]
                        total[n_features + j] += weight
            elif weight > 0:
                total[n_features] += weight
                for j in range(n_features):
                    total[j] += weight * row[j]
