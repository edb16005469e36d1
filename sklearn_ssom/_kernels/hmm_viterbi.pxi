# The most likely state path, with a group of states in each vector. Rows of logarithms are padded
# with -inf to a whole number of vectors.


cdef inline int padded_width(int n) noexcept nogil:
    """Vectors in a row. Beyond four, they are worked on four at a time."""
    cdef int width = (n + DOUBLE_LANES - 1) // DOUBLE_LANES
    return width if width <= 4 else (width + 3) & ~3


cdef inline double best_path(
    const doubles* logs, const int32_t* symbols, int64_t length,
    unsigned char* origins, int64_t* path, int n,
) noexcept nogil:
    cdef int width = padded_width(n), group = min(width, 4), i, k, strip, block
    cdef doubles[STATE_LIMIT] before, after, sources
    cdef doubles[4] best, source
    cdef doubles value
    cdef const doubles* emission = logs + (n + 2 + <int64_t>symbols[0]) * width
    cdef double* scores = <double*>&before[0]
    cdef const double* ends = <const double*>(logs + (n + 1) * width)
    cdef int64_t t, state = 0
    for block in range(width):
        before[block] = logs[block] + emission[block]
    for t in range(1, length):
        emission = logs + (n + 2 + <int64_t>symbols[t]) * width
        for strip in range(width // group):
            block = strip * group
            for k in range(group):
                best[k] = logs[width + block + k] + scores[0]
                source[k] = as_doubles(0)
            for i in range(1, n):
                for k in range(group):
                    value = logs[(1 + i) * width + block + k] + scores[i]
                    source[k] = where_less(best[k], value, as_doubles(i), source[k])
                    best[k] = greater(value, best[k])
            for k in range(group):
                after[block + k], sources[block + k] = best[k] + emission[block + k], source[k]
        for block in range(width):
            before[block] = after[block]
        for i in range(n):
            origins[t * n + i] = <int>(<double*>&sources[0])[i]
    for i in range(n):
        if scores[i] + ends[i] > scores[state] + ends[state]:
            state = i
    path[length - 1] = i = state
    for t in range(length - 1, 0, -1):
        path[t - 1] = state = origins[t * n + state]
    return scores[i] + ends[i]


cdef double best_path_of_size(
    const doubles* logs, const int32_t* symbols, int64_t length,
    unsigned char* origins, int64_t* path, int n,
) noexcept nogil:
    if n == 2:
        return best_path(logs, symbols, length, origins, path, 2)
    if n == 3:
        return best_path(logs, symbols, length, origins, path, 3)
    if n == 4:
        return best_path(logs, symbols, length, origins, path, 4)
    if n == 5:
        return best_path(logs, symbols, length, origins, path, 5)
    if n == 6:
        return best_path(logs, symbols, length, origins, path, 6)
    if n == 8:
        return best_path(logs, symbols, length, origins, path, 8)
    if n == 16:
        return best_path(logs, symbols, length, origins, path, 16)
    if padded_width(n) >= 4:  # the same call, but compiled for full groups
        return best_path(logs, symbols, length, origins, path, n)
    return best_path(logs, symbols, length, origins, path, n)


def viterbi(const double[:, ::1] logs, sequences):
    """Return each sample's best log-probability, and the state of each symbol on that path."""
    cdef int n = logs.shape[1], width = padded_width(n) * DOUBLE_LANES
    cdef Samples samples = Samples(sequences, logs.shape[0], n)
    result = np.zeros(samples.size), np.empty(samples.symbols.shape[0], np.int64)
    cdef double[::1] totals = result[0]
    cdef int64_t[::1] path = result[1]
    cdef list owners = []
    cdef double* padded = <double*>allocate(owners, logs.shape[0] * width * sizeof(double))
    cdef unsigned char* origins = <unsigned char*>allocate(owners, samples.longest_string() * n)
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
                        <doubles*>padded, &samples.symbols[first], length, origins, &path[first], n
                    )
    return result
