# The most likely state path. Only scores are stored: finding the best predecessor again on the way
# back costs one row a step, where keeping it would slow the whole matrix.


cdef inline double best_path(
    const double* logs, const double* reverse, const int32_t* symbols, int64_t length,
    double* trellis, int64_t* path, int n,
) noexcept nogil:
    cdef double[STATE_LIMIT] reach, score
    cdef const double* onward = logs + (n + 1) * n
    cdef double value, best, total = 0
    cdef int64_t t, state
    cdef int i, j
    for j in range(n):
        reach[j] = logs[j]
    for t in range(length):
        for j in range(n):
            score[j] = reach[j] + logs[(n + 2 + <int64_t>symbols[t]) * n + j]
            trellis[t * n + j] = score[j]
        for j in range(n):
            reach[j] = score[0] + logs[n + j]
        for i in range(1, n):
            for j in range(n):
                value = score[i] + logs[n + i * n + j]
                reach[j] = value if value > reach[j] else reach[j]
    for t in range(length - 1, -1, -1):
        best = trellis[t * n] + onward[0]
        for i in range(1, n):
            value = trellis[t * n + i] + onward[i]
            best = value if value > best else best
        state = 0
        for i in range(n):  # arithmetic in place of a branch that cannot be predicted
            state = max(state, (n - i) * (trellis[t * n + i] + onward[i] == best))
        state = (n - state) if state else 0
        path[t] = state
        onward = reverse + state * n
        if t == length - 1:
            total = best
    return total


def viterbi(const double[:, ::1] logs, sequences):
    """Return each sample's best log-probability, and the state of each symbol on that path."""
    cdef int n = logs.shape[1]
    cdef Samples samples = Samples(sequences, logs.shape[0], n)
    result = np.zeros(samples.size), np.empty(samples.symbols.shape[0], np.int64)
    cdef double[::1] totals = result[0]
    cdef int64_t[::1] path = result[1]
    cdef const double[:, ::1] reverse = np.asarray(logs)[1 : n + 1].T.copy()
    cdef double[::1] trellis = np.empty(samples.longest_string() * n)
    cdef Py_ssize_t sample, string, first, length
    with nogil:
        for sample in range(samples.size):
            for string in range(samples.sample_starts[sample], samples.sample_starts[sample + 1]):
                first = samples.string_starts[string]
                length = samples.string_starts[string + 1] - first
                if length:
                    totals[sample] += best_path_of_size(
                        &logs[0, 0], &reverse[0, 0], &samples.symbols[first], length,
                        &trellis[0], &path[first], n,
                    )
    return result


cdef double best_path_of_size(
    const double* logs, const double* reverse, const int32_t* symbols, int64_t length,
    double* trellis, int64_t* path, int n,
) noexcept nogil:
    if n == 2:
        return best_path(logs, reverse, symbols, length, trellis, path, 2)
    if n == 3:
        return best_path(logs, reverse, symbols, length, trellis, path, 3)
    if n == 4:
        return best_path(logs, reverse, symbols, length, trellis, path, 4)
    if n == 8:
        return best_path(logs, reverse, symbols, length, trellis, path, 8)
    if n == 16:
        return best_path(logs, reverse, symbols, length, trellis, path, 16)
    return best_path(logs, reverse, symbols, length, trellis, path, n)
