# The nearest of 128 words, with a word in each lane. Unlike BLAS, it rounds every row alike.

cdef enum:
    N_WORDS = 128


def nearest_words(const float[:, ::1] windows, const float[:, ::1] words):
    """For each row of ``windows``, the index of the nearest column of ``words``."""
    cdef Py_ssize_t width = windows.shape[1], t, j, k, group
    if words.shape[0] != width or words.shape[1] != N_WORDS:
        raise ValueError("The windows do not match the words.")
    result = np.empty(windows.shape[0], np.int32)
    cdef int32_t[::1] nearest = result
    cdef const float[::1] norms = np.square(words).sum(axis=0)
    cdef const int32_t[::1] indices = np.arange(N_WORDS, dtype=np.int32)
    cdef const floats* column
    cdef floats[8] costs
    cdef FloatBits cost, best
    cdef float own, value
    cdef int least
    with nogil:
        for t in range(windows.shape[0]):
            own = 1e-3  # keeps every cost positive, so that its bits sort as it does
            for j in range(width):
                own += <float>1.001 * windows[t, j] * windows[t, j]
            best.value = as_floats(1e38)
            for group in range(N_WORDS // (8 * FLOAT_LANES)):
                for k in range(8):
                    costs[k] = (<const floats*>&norms[0])[8 * group + k]
                for j in range(width):
                    column, value = <const floats*>&words[j, 0] + 8 * group, -2 * windows[t, j]
                    for k in range(8):
                        costs[k] = costs[k] + column[k] * value
                for k in range(8):  # the lowest bits of a cost carry its index
                    cost.value = costs[k] + own
                    cost.bits = (cost.bits & -N_WORDS) | (<const ints*>&indices[0])[8 * group + k]
                    best.value = lesser(cost.value, best.value)
            least = (<int*>&best.bits)[0]
            for k in range(1, FLOAT_LANES):
                least = min(least, (<int*>&best.bits)[k])
            nearest[t] = least & (N_WORDS - 1)
    return result
