# Spreading data over a grid's neighbourhoods: batch smoothing and the online rule.
#
# Points are held as three rows of coordinates, in node spacings. ``periods`` holds the length
# after which each of the first two axes wraps, and ``diameter`` is a sphere's, or 0 on a plane.

from libc.math cimport asinf, expf, fabsf, sinf, sqrtf
from libc.stdint cimport int32_t


cdef inline void _squared_chords(
    const float[:, ::1] points, const float* origin, Py_ssize_t origin_stride,
    const float* periods, float* chords,
) noexcept nogil:
    cdef const float* xs = &points[0, 0]
    cdef const float* ys = &points[1, 0]
    cdef const float* zs = &points[2, 0]
    cdef float x0 = origin[0], y0 = origin[origin_stride], z0 = origin[2 * origin_stride]
    cdef float x, y, z, x_around, y_around, width = periods[0], height = periods[1]
    cdef Py_ssize_t k
    for k in range(points.shape[1]):
        x, y, z = fabsf(xs[k] - x0), fabsf(ys[k] - y0), zs[k] - z0
        x_around, y_around = width - x, height - y
        x, y = min(x, x_around), min(y, y_around)
        chords[k] = x * x + y * y + z * z


cdef inline float _squared_arc(float squared_chord, float diameter) noexcept nogil:
    if diameter == 0:
        return squared_chord
    cdef float share = squared_chord / (diameter * diameter), arc
    if share < 0.1:  # The series of asin(x)^2, which is exact to float32 here.
        return squared_chord * (1 + share * (1 / 3.0 + share * (8 / 45.0 + share * (
            4 / 35.0 + share * (128 / 1575.0 + share * (128 / 2079.0))))))
    arc = diameter * asinf(sqrtf(min(share, <float>1)))
    return arc * arc


def add_gaussians(
    const double[:, ::1] values,
    const float[:, ::1] sources,
    const float[:, ::1] targets,
    const float[::1] periods,
    float diameter,
    double radius,
    double depth,
    double max_depth,
    float[::1] chords,
    int32_t[::1] members,
    double[:, ::1] smoothed,
):
    """Add the sources' values to each target, weighted by exp(-distance^2 / (2 radius^2)).

    A term is left out if its exponent lies ``depth`` below the nearest source's, or below
    ``-max_depth``. ``chords`` and ``members`` are work space, three longer than the sources.
    """
    cdef Py_ssize_t target, j, part, n_values = values.shape[1]
    cdef int k, n_members, n_sources = sources.shape[1]
    cdef float reach, spread = 2 * radius * radius
    cdef double a, b, c, d
    cdef const double* rows[4]
    cdef double* out
    with nogil:
        for target in range(targets.shape[1]):
            _squared_chords(sources, &targets[0, target], targets.shape[1], &periods[0], &chords[0])
            reach = _squared_arc(_lowest(&chords[0], n_sources), diameter)
            reach = min(reach + depth * spread, max_depth * spread)
            if diameter > 0:
                reach = (1.001 * diameter * sinf(min(sqrtf(reach) / diameter, 1.5708))) ** 2
            n_members = 0
            for k in range(n_sources):
                members[n_members] = k
                n_members += chords[k] <= reach
            for k in range(n_members):
                chords[k] = expf(-_squared_arc(chords[members[k]], diameter) / spread)
            for k in range(n_members, n_members + 3):
                chords[k], members[k] = 0, 0
            out = &smoothed[target, 0]
            for part in range((n_members + 3) // 4):
                for k in range(4):
                    rows[k] = &values[members[4 * part + k], 0]
                a, b = chords[4 * part], chords[4 * part + 1]
                c, d = chords[4 * part + 2], chords[4 * part + 3]
                for j in range(n_values):
                    out[j] += a * rows[0][j] + b * rows[1][j] + c * rows[2][j] + d * rows[3][j]


def learn_online(
    const float[:, ::1] rows,
    float[:, :, ::1] blocks,
    int n_nodes,
    const float[:, ::1] points,
    const float[::1] periods,
    const float[::1] rates,
    float bins_per_spacing,
    float[::1] work,
):
    """For each row in turn, move the winner and its neighbours toward the row.

    ``blocks`` holds the prototypes as (block, feature, lane), in a multiple of four blocks, and
    ``work`` has a place for each lane. ``rates`` is the step by chord length; the last is 0.
    """
    cdef Py_ssize_t i, j, part, block, n_features = rows.shape[1]
    cdef int k, winner, last_bin = rates.shape[0] - 1
    cdef floats a, b, c, d, step
    cdef floats* nodes
    cdef floats* lanes = <floats*>&work[0]
    cdef float value, reach = (last_bin / bins_per_spacing) ** 2
    cdef const float* row
    cdef float* share
    with nogil:
        for i in range(rows.shape[0]):
            row = &rows[i, 0]
            for part in range(blocks.shape[0] // 4):
                nodes = <floats*>&blocks[4 * part, 0, 0]
                a = b = c = d = nodes[0] - nodes[0]
                for j in range(n_features):
                    value = row[j]
                    if value == value:
                        step = nodes[j] - value
                        a += step * step
                        step = nodes[n_features + j] - value
                        b += step * step
                        step = nodes[2 * n_features + j] - value
                        c += step * step
                        step = nodes[3 * n_features + j] - value
                        d += step * step
                lanes[4 * part], lanes[4 * part + 1] = a, b
                lanes[4 * part + 2], lanes[4 * part + 3] = c, d
            value = _lowest(&work[0], n_nodes)
            winner = n_nodes - 1
            for k in range(n_nodes):
                winner = min(winner, k | (-(work[k] != value) & 0x7FFFFFFF))

            _squared_chords(points, &points[0, winner], points.shape[1], &periods[0], &work[0])
            for block in range(blocks.shape[0]):
                share = &work[block * FLOAT_LANES]
                if _lowest(share, FLOAT_LANES) >= reach:
                    continue
                for k in range(FLOAT_LANES):
                    share[k] = sqrtf(share[k]) * bins_per_spacing
                for k in range(FLOAT_LANES):
                    share[k] = rates[min(<int>share[k], last_bin)]
                step, nodes = lanes[block], <floats*>&blocks[block, 0, 0]
                for j in range(n_features):
                    value = row[j]
                    if value == value:
                        nodes[j] += step * (value - nodes[j])
