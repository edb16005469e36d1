# Fuzzy memberships of values in envelopes. The lanes hold different series.

import numpy as np

cdef enum:
    LOWER, CENTRE, UPPER, SLOPE_BELOW, SLOPE_ABOVE, RAMP_SIZE


cdef inline doubles membership(
    doubles value, const double* ramp, doubles top_below, doubles top_above
) noexcept nogil:
    cdef doubles centre = as_doubles(ramp[<int> CENTRE]), one = as_doubles(1)
    cdef doubles below = (centre - value) * as_doubles(ramp[<int> SLOPE_BELOW])
    cdef doubles above = (value - centre) * as_doubles(ramp[<int> SLOPE_ABOVE])
    below = where_less(below, top_below, below, top_below)
    above = where_less(above, top_above, above, top_above)
    below = where_less(as_doubles(ramp[<int> LOWER]), value, below, one)
    above = where_less(value, as_doubles(ramp[<int> UPPER]), above, one)
    return where_less(value, centre, below, where_less(centre, value, above, as_doubles(0)))


def envelope_memberships(
    const double[:, ::1] series,
    const double[:, :, ::1] ramps,
    double top_below,
    double top_above,
    bint average,
):
    """Memberships (n_series, n_envelopes, n_values), or their means with a last axis of one.

    ``ramps`` is (n_envelopes, n_values, RAMP_SIZE).
    """
    cdef Py_ssize_t n_series = series.shape[0], n_values = series.shape[1]
    cdef Py_ssize_t block, first, n_lanes, lane, envelope, i
    if ramps.shape[1] != n_values or ramps.shape[2] != RAMP_SIZE:
        raise ValueError("The envelopes and the series disagree in shape; fit the model again.")
    result = np.empty((n_series, ramps.shape[0], 1 if average else n_values))
    cdef double[:, :, ::1] out = result
    cdef double[:, ::1] by_lane = np.zeros((n_values, DOUBLE_LANES))
    cdef const doubles* values = <doubles*> &by_lane[0, 0]
    cdef doubles below = as_doubles(top_below), above = as_doubles(top_above), total, found
    with nogil:
        for block in range((n_series + DOUBLE_LANES - 1) // DOUBLE_LANES):
            first = block * DOUBLE_LANES
            n_lanes = min(<Py_ssize_t> DOUBLE_LANES, n_series - first)
            for lane in range(n_lanes):
                for i in range(n_values):
                    by_lane[i, lane] = series[first + lane, i]
            for envelope in range(ramps.shape[0]):
                if average:
                    total = as_doubles(0)
                    for i in range(n_values):
                        total += membership(values[i], &ramps[envelope, i, 0], below, above)
                    found = total
                    for lane in range(n_lanes):
                        out[first + lane, envelope, 0] = (<double*> &found)[lane] / n_values
                else:
                    for i in range(n_values):
                        found = membership(values[i], &ramps[envelope, i, 0], below, above)
                        for lane in range(n_lanes):
                            out[first + lane, envelope, i] = (<double*> &found)[lane]
    return result
