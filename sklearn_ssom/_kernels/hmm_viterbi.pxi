# The most likely state path, with a group of states in each vector. The chain's logarithms are
# padded with -inf to a whole number of vectors. Rows of emissions are not padded, so a vector may
# run on into the next row, in lanes that the chain holds at -inf.


SPARE_ROWS = 8


cdef inline int padded_width(int n) noexcept nogil:
    """Vectors in a row. Beyond four, they are worked on four at a time."""
    cdef int width = (n + DOUBLE_LANES - 1) // DOUBLE_LANES
    return width if width <= 4 else (width + 3) & ~3


cdef inline int best_state(
    const double* scores, const double* steps, int stride, int n
) noexcept nogil:
    cdef int i, state = 0
    cdef double value, best = scores[0] + steps[0]
    for i in range(1, n):
        value = scores[i] + steps[i * stride]
        state ^= (state ^ i) & -<int>(value > best)  # a branch here would often be mispredicted
        best = max(value, best)
    return state


cdef inline double best_path(
    const doubles* logs, const double* rows, const int32_t* symbols, int64_t length,
    doubles* trellis, int64_t* path, int n,
) noexcept nogil:
    """The way forward keeps only scores. The way back finds one state's origin at each step."""
    cdef int width = padded_width(n), group = min(width, 4), i, k, strip, block
    cdef doubles[4] even, odd, origins
    cdef doubles best, value
    cdef const doubles* emission = <const doubles*>(rows + <int64_t>symbols[0] * n)
    cdef const doubles* moves
    cdef const double* scores = <double*>trellis
    cdef const double* ends = <const double*>(logs + (n + 1) * width)
    cdef int64_t t, state
    cdef double total
    for block in range(width):
        trellis[block] = logs[block] + emission[block]
    for t in range(1, length):
        emission = <const doubles*>(rows + <int64_t>symbols[t] * n)
        for strip in range(width // group):
            block = strip * group
            moves = logs + width + block
            for k in range(group):
                even[k] = moves[k] + scores[0]
                odd[k] = moves[(n - 1) * width + k] + scores[n - 1]
            for i in range(1, n - 1, 2):
                for k in range(group):
                    even[k] = greater(moves[i * width + k] + scores[i], even[k])
                    odd[k] = greater(moves[(i + 1) * width + k] + scores[i + 1], odd[k])
            for k in range(group):
                trellis[t * width + block + k] = greater(even[k], odd[k]) + emission[block + k]
        scores = <double*>(trellis + t * width)
    path[length - 1] = state = best_state(scores, ends, 1, n)
    total = scores[state] + ends[state]
    for t in range(length - 2, -1, -1):
        scores = <double*>(trellis + t * width)
        if width > 2:
            state = best_state(scores, <double*>(logs + width) + state, width * DOUBLE_LANES, n)
        else:  # finding all the origins is quicker, since it need not wait for the state
            for k in range(width):
                best, origins[k] = logs[width + k] + scores[0], as_doubles(0)
                for i in range(1, n):
                    value = logs[(1 + i) * width + k] + scores[i]
                    origins[k] = where_less(best, value, as_doubles(i), origins[k])
                    best = greater(value, best)
            state = <int>(<double*>&origins[0])[state]
        path[t] = state
    return total


cdef double best_path_of_size(
    const doubles* logs, const double* rows, const int32_t* symbols, int64_t length,
    doubles* trellis, int64_t* path, int n,
) noexcept nogil:
    if n == 2:
        return best_path(logs, rows, symbols, length, trellis, path, 2)
    if n == 3:
        return best_path(logs, rows, symbols, length, trellis, path, 3)
    if n == 4:
        return best_path(logs, rows, symbols, length, trellis, path, 4)
    if n == 5:
        return best_path(logs, rows, symbols, length, trellis, path, 5)
    if n == 6:
        return best_path(logs, rows, symbols, length, trellis, path, 6)
    if n == 8:
        return best_path(logs, rows, symbols, length, trellis, path, 8)
    if n == 16:
        return best_path(logs, rows, symbols, length, trellis, path, 16)
    if padded_width(n) >= 4:  # the same call, but compiled for full groups
        return best_path(logs, rows, symbols, length, trellis, path, n)
    return best_path(logs, rows, symbols, length, trellis, path, n)


def viterbi(const double[:, ::1] logs, const double[:, ::1] rows, steps):
    """Return each sample's best log-probability, and the state of each step on that path.

    ``logs`` are the chain's logarithms. Those of the emissions end with ``SPARE_ROWS`` finite rows.
    """
    cdef int n = count_states(logs, rows), width = padded_width(n) * DOUBLE_LANES
    cdef Samples samples = Samples(steps, rows.shape[0] - SPARE_ROWS, n)
    result = np.zeros(samples.size), np.empty(samples.symbols.shape[0], np.int64)
    cdef double[::1] totals = result[0]
    cdef int64_t[::1] path = result[1]
    cdef list owners = []
    cdef double* padded = <double*>allocate(owners, logs.shape[0] * width * sizeof(double))
    cdef doubles* trellis = <doubles*>allocate(
        owners, samples.longest_string() * width * sizeof(double)
    )
    cdef Py_ssize_t row, j, sample, string, first, length
    with nogil:
        for row in range(logs.shape[0]):
            for j in range(width):
                padded[row * width + j] = logs[row, j] if j < n else -INFINITY
        for sample in range(samples.size):
            for string in range(samples.sample_starts[sample], samples.sample_starts[sample + 1]):
                first = samples.string_starts[string]
                length = samples.string_starts[string + 1] - first
                if length:
                    totals[sample] += best_path_of_size(
                        <doubles*>padded, &rows[0, 0], &samples.symbols[first], length, trellis,
                        &path[first], n,
                    )
    return result
