# Gaussian densities and moments, with a step in each lane. A block of frames is turned so that each
# column is a run of vectors; column 0 is all ones, and the rest are in standard units.

cdef enum:
    RUN = 8  # vectors in a block: enough independent sums to keep the CPU busy


cdef extern from *:
    """
    static CYTHON_INLINE void turn_four(const double* from, Py_ssize_t p, double* to, Py_ssize_t q) {
    #ifdef __AVX2__
        for (int half = 0; half < 4; half += 2) {
            __m256d even = _mm256_loadu2_m128d(from + 2 * p + half, from + half);
            __m256d odd = _mm256_loadu2_m128d(from + 3 * p + half, from + p + half);
            _mm256_storeu_pd(to + half * q, _mm256_unpacklo_pd(even, odd));
            _mm256_storeu_pd(to + (half + 1) * q, _mm256_unpackhi_pd(even, odd));
        }
    #else
        for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) to[j * q + i] = from[i * p + j];
    #endif
    }
    """
    # Transposes four rows of four, which lie p apart, into rows that lie q apart.
    void turn_four(const double* source, Py_ssize_t p, double* target, Py_ssize_t q) noexcept nogil


cdef check_units(const double[:, ::1] frames, const double[::1] centre, const double[::1] factors):
    if not frames.shape[1] == centre.shape[0] == factors.shape[0]:
        raise ValueError("The frames do not match the model's channels.")


cdef inline void turn(
    const double* source, Py_ssize_t n_steps, Py_ssize_t width, doubles* columns
) noexcept nogil:
    """Copy rows into columns of a block, with zeros after the last step."""
    cdef Py_ssize_t t, j, n_turned = 0
    if n_steps < RUN * DOUBLE_LANES:
        memset(columns, 0, width * RUN * sizeof(doubles))
    elif width == 1:
        memcpy(columns, source, RUN * sizeof(doubles))
        return
    else:
        n_turned = width & ~3
        for j in range(0, n_turned, 4):
            for t in range(0, RUN * DOUBLE_LANES, 4):
                turn_four(
                    source + t * width + j, width, <double*>(columns + j * RUN) + t,
                    RUN * DOUBLE_LANES,
                )
    for j in range(n_turned, width):
        for t in range(n_steps):
            (<double*>(columns + j * RUN))[t] = source[t * width + j]


cdef inline void turn_back(
    const doubles* columns, Py_ssize_t n_steps, Py_ssize_t width, double* target
) noexcept nogil:
    cdef Py_ssize_t t, j, n_turned = width & ~3 if n_steps == RUN * DOUBLE_LANES else 0
    for t in range(0, RUN * DOUBLE_LANES, 4):
        for j in range(0, n_turned, 4):
            turn_four(
                <const double*>(columns + j * RUN) + t, RUN * DOUBLE_LANES, target + t * width + j,
                width,
            )
    for j in range(n_turned, width):
        for t in range(n_steps):
            target[t * width + j] = (<const double*>(columns + j * RUN))[t]


cdef inline void load_block(
    const double* frames, Py_ssize_t n_steps, Py_ssize_t width, const double* centre,
    const double* factors, doubles* columns,
) noexcept nogil:
    cdef Py_ssize_t j, k
    turn(frames, n_steps, width, columns + RUN)
    for k in range(RUN):
        columns[k] = as_doubles(1)
    for j in range(width):
        for k in range(RUN):
            columns[(1 + j) * RUN + k] = (columns[(1 + j) * RUN + k] - centre[j]) * factors[j]


def gaussian_rows(
    const double[:, ::1] frames,
    const double[::1] centre,
    const double[::1] factors,
    const double[:, :, ::1] whitening,
    const double[::1] constants,
    bint is_diagonal,
    double[:, ::1] rows,
    double[::1] tops=None,
):
    """Fill ``rows[t, s]`` with ``constants[s] - |whitening[s] @ [1, frame t]|^2``.

    The last columns of ``whitening[s]`` are a lower triangle, or a diagonal. Given ``tops``, it
    gets each row's largest value, and the row gets the floored ratios of the exponentials to it.
    """
    cdef Py_ssize_t n = whitening.shape[0], d = whitening.shape[1], width = frames.shape[1]
    check_units(frames, centre, factors)
    if (
        whitening.shape[2] != width + 1 or d > width or constants.shape[0] != n or n == 0
        or rows.shape[0] < frames.shape[0] or rows.shape[1] != n
        or (tops is not None and tops.shape[0] != frames.shape[0])
    ):
        raise ValueError("The frames do not match the model's channels and states.")
    cdef list owners = []
    cdef doubles* columns = <doubles*>allocate(owners, (width + 1) * RUN * sizeof(doubles))
    cdef doubles* logs = <doubles*>allocate(owners, n * RUN * sizeof(doubles))
    cdef doubles[RUN] white, top
    cdef doubles least = as_doubles(log(LEAST_RATIO))
    cdef const double* weights
    cdef Py_ssize_t block, first, size, s, i, j, k, last
    with nogil:
        for block in range((frames.shape[0] + RUN * DOUBLE_LANES - 1) // (RUN * DOUBLE_LANES)):
            first = block * RUN * DOUBLE_LANES
            size = min(frames.shape[0] - first, <Py_ssize_t>(RUN * DOUBLE_LANES))
            load_block(&frames[first, 0], size, width, &centre[0], &factors[0], columns)
            for s in range(n):
                for k in range(RUN):
                    logs[s * RUN + k] = as_doubles(constants[s])
                for i in range(d):
                    weights, last = &whitening[s, i, 0], width - d + i + 1
                    for k in range(RUN):
                        white[k] = columns[last * RUN + k] * weights[last] + weights[0]
                    if not is_diagonal:
                        for j in range(1, last):
                            for k in range(RUN):
                                white[k] = white[k] + columns[j * RUN + k] * weights[j]
                    for k in range(RUN):
                        logs[s * RUN + k] = logs[s * RUN + k] - white[k] * white[k]
            if tops is not None:
                for k in range(RUN):
                    top[k] = logs[k]
                for s in range(1, n):
                    for k in range(RUN):
                        top[k] = greater(logs[s * RUN + k], top[k])
                for s in range(n):
                    for k in range(RUN):
                        logs[s * RUN + k] = exponential(greater(logs[s * RUN + k] - top[k], least))
                memcpy(&tops[first], &top[0], size * sizeof(double))
            turn_back(logs, size, n, &rows[first, 0])


def gaussian_moments(
    const double[:, ::1] frames,
    const double[::1] centre,
    const double[::1] factors,
    const int64_t[:, ::1] pairs,
    const double[:, ::1] posteriors,
    const int64_t[::1] bounds,
):
    """Sums of posteriors times products of columns, as (n_segments, n_pairs, n_states)."""
    cdef Py_ssize_t n = posteriors.shape[1], width = frames.shape[1], n_pairs = pairs.shape[0]
    check_units(frames, centre, factors)
    check_indices(np.ravel(pairs), width + 1)
    check_indices(bounds, frames.shape[0] + 1)
    if posteriors.shape[0] != frames.shape[0] or pairs.shape[1] != 2:
        raise ValueError("The posteriors do not match the frames.")
    result = np.zeros((bounds.shape[0] - 1, n_pairs, n))
    cdef double[:, :, ::1] moments = result
    cdef list owners = []
    cdef doubles* columns = <doubles*>allocate(owners, (width + 1) * RUN * sizeof(doubles))
    cdef doubles* shares = <doubles*>allocate(owners, n * RUN * sizeof(doubles))
    cdef doubles* sums = <doubles*>allocate(owners, n_pairs * n * sizeof(doubles))
    cdef doubles[RUN] product
    cdef doubles even, odd
    cdef Py_ssize_t segment, first, size, s, pair, k
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            memset(sums, 0, n_pairs * n * sizeof(doubles))
            first = bounds[segment]
            while first < bounds[segment + 1]:
                size = min(bounds[segment + 1] - first, <Py_ssize_t>(RUN * DOUBLE_LANES))
                load_block(&frames[first, 0], size, width, &centre[0], &factors[0], columns)
                turn(&posteriors[first, 0], size, n, shares)
                for pair in range(n_pairs):
                    for k in range(RUN):
                        product[k] = (
                            columns[pairs[pair, 0] * RUN + k] * columns[pairs[pair, 1] * RUN + k]
                        )
                    for s in range(n):
                        even = sums[pair * n + s] + product[0] * shares[s * RUN]
                        odd = product[1] * shares[s * RUN + 1]
                        for k in range(2, RUN, 2):
                            even = even + product[k] * shares[s * RUN + k]
                            odd = odd + product[k + 1] * shares[s * RUN + k + 1]
                        sums[pair * n + s] = even + odd
                first += size
            for pair in range(n_pairs):
                for s in range(n):
                    moments[segment, pair, s] = add_up(<double*>(sums + pair * n + s), DOUBLE_LANES)
    return result
