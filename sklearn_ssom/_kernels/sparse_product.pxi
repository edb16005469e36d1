# The two products of a batch epoch on sparse float32 statistics.


cdef check_indices(const int64_t[::1] indices, Py_ssize_t size):
    cdef Py_ssize_t k
    for k in range(indices.shape[0]):
        if not 0 <= indices[k] < size:
            raise ValueError(f"Index {indices[k]} is outside the range of {size}.")


def add_sparse_product(rows, const float[:, ::1] dense, float[:, ::1] product):
    """product += rows @ dense, for CSR rows and a width that is a multiple of 64."""
    cdef const float[::1] data = rows.data
    cdef const int32_t[::1] indices = rows.indices, indptr = rows.indptr
    cdef Py_ssize_t block, column, row, entry
    cdef const floats* source
    cdef floats* target
    cdef floats a, b, c, d
    if (
        rows.shape != (product.shape[0], dense.shape[0])
        or product.shape[1] != dense.shape[1]
        or dense.shape[1] % 64
    ):
        raise ValueError("The shapes of the product do not match.")
    with nogil:
        # A strip of columns stays in cache while all rows pass over it.
        for block in range(dense.shape[1] // (4 * FLOAT_LANES)):
            column = block * 4 * FLOAT_LANES
            for row in range(indptr.shape[0] - 1):
                target = <floats*>&product[row, column]
                a, b, c, d = target[0], target[1], target[2], target[3]
                for entry in range(indptr[row], indptr[row + 1]):
                    source = <const floats*>&dense[indices[entry], column]
                    a = a + source[0] * data[entry]
                    b = b + source[1] * data[entry]
                    c = c + source[2] * data[entry]
                    d = d + source[3] * data[entry]
                target[0], target[1], target[2], target[3] = a, b, c, d


def add_rows_by_group(rows, const double[::1] weights, const int64_t[::1] groups, float[:, :] sums):
    """Add each CSR row, weighted, to the row of ``sums`` that its group names."""
    cdef const float[::1] data = rows.data
    cdef const int32_t[::1] indices = rows.indices, indptr = rows.indptr
    cdef Py_ssize_t row, entry
    if not rows.shape[0] == groups.shape[0] == weights.shape[0] or rows.shape[1] > sums.shape[1]:
        raise ValueError("The rows do not match their groups or the sums.")
    check_indices(groups, sums.shape[0])
    with nogil:
        for row in range(indptr.shape[0] - 1):
            for entry in range(indptr[row], indptr[row + 1]):
                sums[groups[row], indices[entry]] += data[entry] * <float>weights[row]
