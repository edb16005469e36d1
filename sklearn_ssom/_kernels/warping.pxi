# Dynamic programming of series against a chain of states: symmetric in a band, or asymmetric.
# The lanes hold consecutive frames of one series, so the states need no special layout.

from libc.math cimport INFINITY, ceil, floor, sqrtf
from libc.stdint cimport int64_t, uint8_t

import numpy as np

cdef enum:
    STRETCH = 32  # frames whose costs are found together
    STRETCH_VECTORS = STRETCH // FLOAT_LANES

cdef enum:
    FROM_BOTH, FROM_LAST_STATE, FROM_LAST_FRAME

cdef enum:
    TWO_FRAMES, ONE_FRAME, SKIP_STATE  # the asymmetric steps

cdef struct Chain:
    Py_ssize_t n_states, n_features
    const float* means
    # Without factors, a frame costs its Euclidean distance from the mean, and the rest is unused.
    const float* factors
    const float* constants
    const int64_t* cluster_bounds
    const float* clusters
    float alpha, max_cost


cdef inline void squared_distances(
    const float* frames, Py_ssize_t stride, const float* centre, Py_ssize_t n_features, floats* out
) noexcept nogil:
    cdef Py_ssize_t feature, v
    cdef floats gap
    for v in range(STRETCH_VECTORS):
        out[v] = as_floats(0)
    for feature in range(n_features):
        for v in range(STRETCH_VECTORS):
            gap = (<const floats*> (frames + feature * stride))[v] - as_floats(centre[feature])
            out[v] += gap * gap


cdef inline void global_costs(
    const Chain* chain, Py_ssize_t state, const float* frames, Py_ssize_t stride, floats* gaps,
    floats* out,
) noexcept nogil:
    """Negative log density under the state's Gaussian."""
    cdef Py_ssize_t n = chain.n_features, row, column, v
    cdef const float* factor = chain.factors + state * (n * (n + 1) // 2)
    cdef floats[STRETCH_VECTORS] whitened
    cdef floats mean
    for v in range(STRETCH_VECTORS):
        out[v] = as_floats(0)
    for row in range(n):
        mean = as_floats(chain.means[state * n + row])
        for v in range(STRETCH_VECTORS):
            gaps[row * STRETCH_VECTORS + v] = (<const floats*> (frames + row * stride))[v] - mean
            whitened[v] = gaps[row * STRETCH_VECTORS + v] * as_floats(factor[row])
        for column in range(row):
            for v in range(STRETCH_VECTORS):
                whitened[v] += gaps[column * STRETCH_VECTORS + v] * as_floats(factor[column])
        factor += row + 1
        for v in range(STRETCH_VECTORS):
            out[v] += whitened[v] * whitened[v]
    for v in range(STRETCH_VECTORS):
        out[v] = out[v] * as_floats(0.5) + as_floats(chain.constants[state])


cdef inline void local_costs(
    const Chain* chain, Py_ssize_t state, const float* frames, Py_ssize_t stride, floats* out
) noexcept nogil:
    """Negative log density under the mixture of the state's spherical clusters."""
    cdef Py_ssize_t n = chain.n_features, first = chain.cluster_bounds[state], index, v
    cdef floats[STRETCH_VECTORS] squares
    cdef floats cost
    cdef const float* cluster
    for v in range(STRETCH_VECTORS):
        out[v] = as_floats(0)
    for index in range(first, chain.cluster_bounds[state + 1]):
        cluster = chain.clusters + index * (n + 2)
        squared_distances(frames, stride, cluster, n, squares)
        for v in range(STRETCH_VECTORS):
            cost = squares[v] * as_floats(cluster[n]) + as_floats(cluster[n + 1])
            out[v] = cost if index == first else soft_minimum(out[v], cost)


cdef inline void stretch_costs(
    const Chain* chain, Py_ssize_t state, const float* frames, Py_ssize_t stride, floats* gaps,
    float* costs,
) noexcept nogil:
    cdef Py_ssize_t v
    cdef floats[STRETCH_VECTORS] whole
    cdef floats[STRETCH_VECTORS] local
    cdef floats kept, excess, knee = as_floats(chain.max_cost / 2)
    cdef floats softness = as_floats(2 / chain.max_cost)
    if chain.factors == NULL:
        squared_distances(
            frames, stride, chain.means + state * chain.n_features, chain.n_features, whole
        )
        for v in range(STRETCH):
            costs[v] = sqrtf((<float*> whole)[v])
        return
    global_costs(chain, state, frames, stride, gaps, whole)
    if chain.alpha > 0:
        local_costs(chain, state, frames, stride, local)
        for v in range(STRETCH_VECTORS):
            whole[v] = as_floats(1 - chain.alpha) * whole[v] + as_floats(chain.alpha) * local[v]
    for v in range(STRETCH_VECTORS):
        # From half the cap, a cost only approaches it, so that far series can still be ranked.
        kept = lesser(whole[v], knee)
        excess = whole[v] - kept
        (<floats*> costs)[v] = kept + excess / (as_floats(1) + excess * softness)


cdef inline void cheapest_path(
    const Chain* chain, const float* frames, Py_ssize_t length, double band, double penalty,
    floats* gaps, double* totals, uint8_t* steps, double* stages, Py_ssize_t n_stages,
) noexcept nogil:
    """Fill ``stages``. ``frames`` is (n_features, length + STRETCH); ``steps`` may be NULL."""
    cdef Py_ssize_t state, first, stop, block, i, stage = 0
    cdef double slope = 0, reach = length, cost, both, last_state, last_frame, corner, best
    cdef float[STRETCH] costs
    if chain.n_states > 1:
        slope = (length - 1.0) / (chain.n_states - 1)
        # Half a step of the shorter side is the least that leaves a path open.
        reach = max(band * (length - 1), 0.5, slope / 2) + 1e-9

    # totals[i + 1] is the cost up to frame i at the latest state, and totals[0] the way in.
    for i in range(length):
        totals[i + 1] = INFINITY
    totals[0] = 0
    cdef Py_ssize_t last_first = -1
    for state in range(chain.n_states):
        first = max(0, <Py_ssize_t> ceil(slope * state - reach))
        stop = min(length, <Py_ssize_t> floor(slope * state + reach) + 1)
        corner = totals[first] if first > last_first else INFINITY
        last_first = first
        best = INFINITY
        block = first
        while block < stop:
            stretch_costs(chain, state, frames + block, length + STRETCH, gaps, costs)
            for i in range(block, min(block + STRETCH, stop)):
                cost = costs[i - block]
                both = corner + 2 * cost
                corner = totals[i + 1]
                last_state = corner + (cost + penalty)
                last_frame = best + (cost + penalty)
                best = min(last_frame, min(last_state, both))
                totals[i + 1] = best
                if steps != NULL:
                    steps[state * length + i] = (best != both) * (1 + (best != last_state))
            block += STRETCH
        while stage < n_stages - 1 and (state + 1) * n_stages >= (stage + 1) * chain.n_states:
            best = INFINITY
            for i in range(first, stop):
                best = min(best, totals[i + 1] / (i + state + 2))
            stages[stage] = best
            stage += 1
    stages[n_stages - 1] = totals[length] / (length + chain.n_states)


cdef inline Py_ssize_t trace_back(
    const uint8_t* steps, Py_ssize_t length, Py_ssize_t n_states, int64_t start, int64_t* path
) noexcept nogil:
    """Write (frame, state) pairs, last first, and return their number."""
    cdef Py_ssize_t i = length - 1, state = n_states - 1, count = 0
    cdef uint8_t step
    while i >= 0 and state >= 0:
        path[2 * count], path[2 * count + 1] = start + i, state
        count += 1
        step = steps[state * length + i]
        i -= step != FROM_LAST_STATE
        state -= step != FROM_LAST_FRAME
    return count


cdef inline void cheapest_asymmetric_path(
    const Chain* chain, const float* frames, Py_ssize_t length, const float* step_costs,
    floats* gaps, double* totals, uint8_t* steps, double* stages, Py_ssize_t n_stages,
) noexcept nogil:
    """As ``cheapest_path``, but each frame is paid for once. ``totals`` holds three columns."""
    cdef Py_ssize_t state, i, stage = 0, height = length + 2
    cdef double cost = 0, last_cost, two, one, skip, best
    cdef float[STRETCH] costs
    # Each column begins with two cells that no path reaches.
    cdef double* now = totals + 2
    cdef double* last = now + height
    cdef double* before = last + height
    for i in range(3 * height):
        totals[i] = INFINITY
    for state in range(chain.n_states):
        now, last, before = before, now, last
        best = INFINITY
        for i in range(length):
            if i % STRETCH == 0:
                stretch_costs(chain, state, frames + i, length + STRETCH, gaps, costs)
            last_cost, cost = cost, costs[i % STRETCH]
            two = last[i - 2] + last_cost + step_costs[3 * state + TWO_FRAMES]
            one = last[i - 1] + step_costs[3 * state + ONE_FRAME] if i or state else 0
            skip = before[i - 1] + step_costs[3 * state + SKIP_STATE]
            now[i] = cost + min(one, two, skip)
            best = min(best, now[i] / (i + 1))
            if steps != NULL:
                steps[state * length + i] = (
                    ONE_FRAME if one <= min(two, skip) else TWO_FRAMES if two <= skip else SKIP_STATE
                )
        while stage < n_stages - 1 and (state + 1) * n_stages >= (stage + 1) * chain.n_states:
            stages[stage] = best
            stage += 1
    stages[n_stages - 1] = now[length - 1] / length


cdef inline Py_ssize_t trace_back_asymmetric(
    const uint8_t* steps, Py_ssize_t length, Py_ssize_t n_states, int64_t start, int64_t* path
) noexcept nogil:
    """Write a (frame, state) pair for each frame, last first, and return their number."""
    cdef Py_ssize_t i = length - 1, state = n_states - 1, count = 0, _repeat
    cdef uint8_t step
    while i >= 0 and state >= 0:
        step = steps[state * length + i]
        for _repeat in range(2 if step == TWO_FRAMES and i else 1):
            path[2 * count], path[2 * count + 1] = start + i, state
            count += 1
            i -= 1
        state -= 2 if step == SKIP_STATE else 1
    return count


def warp(
    const float[:, ::1] frames,
    const int64_t[::1] starts,
    const int64_t[::1] lengths,
    const float[:, ::1] means,
    double band,
    bint trace,
    Py_ssize_t n_stages,
    double penalty=0,
    const float[:, ::1] factors=None,
    const float[::1] constants=None,
    const int64_t[::1] cluster_bounds=None,
    const float[:, ::1] clusters=None,
    float alpha=0,
    float max_cost=INFINITY,
    const float[:, ::1] step_costs=None,
):
    """Each series' costs per step, and the (row of frames, state) pairs of all paths.

    The costs are of the cheapest path through one stage of the states, through two, and so on. Only
    the last must end on the last frame.

    A row of ``factors`` is the packed lower triangle that whitens a state's frames. A row of
    ``clusters`` is a centre, the factor of a squared distance from it, and a constant.
    ``step_costs``, of the three steps into each state, selects the asymmetric recursion.
    """
    cdef Chain chain
    cdef Py_ssize_t n_states = means.shape[0], n = means.shape[1]
    cdef Py_ssize_t series, length, i, row, feature, longest = 0, n_pairs = 0
    cdef bint sound = n_states > 0 and n == frames.shape[1] and 0 <= band <= 1
    if factors is not None:
        sound &= factors.shape[0] == constants.shape[0] == n_states
        sound &= factors.shape[1] == n * (n + 1) // 2
    if factors is not None and alpha > 0:
        sound &= cluster_bounds.shape[0] == n_states + 1 and clusters.shape[1] == n + 2
        for i in range(cluster_bounds.shape[0] - 1):
            sound &= 0 <= cluster_bounds[i] < cluster_bounds[i + 1] <= clusters.shape[0]
    if step_costs is not None:
        sound &= step_costs.shape[0] == n_states and step_costs.shape[1] == 3
    sound &= lengths.shape[0] == starts.shape[0] and n_stages > 0
    for series in range(starts.shape[0] if sound else 0):
        sound &= 0 <= starts[series] < starts[series] + lengths[series] <= frames.shape[0]
    if not sound:
        raise ValueError("A template's arrays disagree in shape; fit the model again.")
    for series in range(starts.shape[0]):
        longest = max(longest, lengths[series])
        n_pairs += lengths[series] + n_states

    chain = Chain(n_states, n, &means[0, 0], NULL, NULL, NULL, NULL, alpha, max_cost)
    if factors is not None:
        chain.factors, chain.constants = &factors[0, 0], &constants[0]
        if alpha > 0:
            chain.cluster_bounds, chain.clusters = &cluster_bounds[0], &clusters[0, 0]

    cdef float[::1] by_feature = np.zeros(n * (longest + 2 * STRETCH), np.float32)
    cdef floats* gaps = <floats*> &by_feature[n * (longest + STRETCH)]
    cdef double[::1] totals = np.empty(3 * (longest + 2))
    cdef uint8_t[::1] steps = np.zeros(longest * n_states if trace else 0, np.uint8)
    costs = np.empty((starts.shape[0], n_stages))
    path = np.empty((n_pairs if trace else 0, 2), np.int64)
    cdef double[:, ::1] stages = costs
    cdef int64_t[:, ::1] pairs = path
    n_pairs = 0
    with nogil:
        for series in reversed(range(starts.shape[0])):
            length = lengths[series]
            for i in range(length):
                row = starts[series] + i
                for feature in range(n):
                    by_feature[feature * (length + STRETCH) + i] = frames[row, feature]
            if step_costs is not None:
                cheapest_asymmetric_path(
                    &chain, &by_feature[0], length, &step_costs[0, 0], gaps, &totals[0],
                    &steps[0] if trace else NULL, &stages[series, 0], n_stages,
                )
                if trace:
                    n_pairs += trace_back_asymmetric(
                        &steps[0], length, n_states, starts[series], &pairs[n_pairs, 0]
                    )
            elif trace:
                cheapest_path(
                    &chain, &by_feature[0], length, band, penalty, gaps, &totals[0], &steps[0],
                    &stages[series, 0], n_stages,
                )
                n_pairs += trace_back(
                    &steps[0], length, n_states, starts[series], &pairs[n_pairs, 0]
                )
            else:
                cheapest_path(
                    &chain, &by_feature[0], length, band, penalty, gaps, &totals[0], NULL,
                    &stages[series, 0], n_stages,
                )
    return costs, path[:n_pairs][::-1]
