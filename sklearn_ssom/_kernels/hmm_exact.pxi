# One model for each sample, in float64. Exact zeros stay exact. With zeros among the transitions, a
# state can fall out of float64's range and still matter later; such a string is redone in logarithms.


cdef inline double log_sum(const double* terms, int n) noexcept nogil:
    cdef double top = -INFINITY, total = 0
    cdef int i
    for i in range(n):
        top = max(top, terms[i])
    for i in range(n):
        if terms[i] > top - 40:
            total += exp(terms[i] - top)
    return top + log(total)


cdef double run_in_logarithms(
    Pass* work, const double* logs, const int32_t* symbols, int64_t length, int n
) noexcept nogil:
    """Do the work of ``run_string`` from the table's logarithms; return the log-likelihood."""
    cdef double* counts = <double*>work.counts
    cdef double[STATE_LIMIT] alpha, beta, ahead, terms
    cdef double* row
    cdef double total
    cdef int64_t t, emission
    cdef int i, j
    memcpy(ahead, logs, n * sizeof(double))
    for t in range(length):
        for j in range(n):
            alpha[j] = ahead[j] + logs[(n + 2 + <int64_t>symbols[t]) * n + j]
        if counts != NULL:
            memcpy(<double*>work.trellis + t * (n + 1), alpha, n * sizeof(double))
        for j in range(n):
            for i in range(n):
                terms[i] = alpha[i] + logs[n + i * n + j]
            ahead[j] = log_sum(terms, n)
    for j in range(n):
        terms[j] = alpha[j] + logs[(n + 1) * n + j]
    total = log_sum(terms, n)
    if counts == NULL or total == -INFINITY:
        return total

    for j in range(n):
        beta[j] = logs[(n + 1) * n + j] - total
        counts[(n + 1) * n + j] += work.weight * exp(terms[j] - total)
    for t in range(length - 1, -1, -1):
        row = <double*>work.trellis + t * (n + 1)
        emission = (n + 2 + <int64_t>symbols[t]) * n
        for j in range(n):
            ahead[j] = beta[j] + logs[emission + j]
            row[j] = work.weight * exp(row[j] + beta[j])
            counts[emission + j] += row[j]
            if t == 0:
                counts[j] += row[j]
        for i in range(n if t else 0):
            for j in range(n):
                terms[j] = logs[n + i * n + j] + ahead[j]
                if terms[j] > -INFINITY:
                    counts[n + i * n + j] += work.weight * exp(row[i - n - 1] + terms[j])
            beta[i] = log_sum(terms, n)
    return total


def exact_pass(
    const double[:, ::1] table,
    sequences,
    double[:, ::1] counts=None,
    const double[::1] weights=None,
    double[:, ::1] posteriors=None,
):
    """Return each sample's log-likelihood under one model.

    Weighted expected counts are added to ``counts`` if it is given; ``posteriors``, which needs
    ``counts``, gets a row for each symbol. A string that cannot occur adds to neither.
    """
    cdef int n = table.shape[1]
    cdef Samples samples = Samples(sequences, table.shape[0], n)
    result = np.zeros(samples.size)
    cdef double[::1] log_likelihoods = result
    cdef const double[:, ::1] logs = table
    cdef Py_ssize_t sample, string, first, stop, t
    cdef double likelihood, string_total
    cdef list owners = []
    cdef Pass work
    memset(&work, 0, sizeof(Pass))
    probabilities = np.asarray(table)
    # A load that straddles two cache lines costs double.
    cdef void* aligned = allocate(owners, probabilities.nbytes)
    work.table, work.period = memcpy(aligned, &table[0, 0], probabilities.nbytes), 4
    if ((probabilities > 0) & (probabilities < 1e-30)).any():
        work.tiny = INFINITY
    elif not probabilities[1 : n + 1].all():
        work.tiny = 1e-100
    if work.tiny > 0:
        work.period = 1
        with np.errstate(divide="ignore"):
            logs = np.log(probabilities)
    if counts is not None:
        work.counts = &counts[0, 0]
        allocate_counting(&work, owners, samples.longest_string(), n, sizeof(double))
        begin_counting(&work, &table[0, 0], n)

    with nogil:
        for sample in range(samples.size):
            work.weight = 1 if weights is None else weights[sample]
            for string in range(samples.sample_starts[sample], samples.sample_starts[sample + 1]):
                first, stop = samples.string_starts[string], samples.string_starts[string + 1]
                if first == stop:
                    continue
                work.exponents.single = 0
                if work.tiny < INFINITY and run_string(
                    &work, &samples.symbols[0], first, stop, &likelihood, n
                ):
                    string_total = log(likelihood) + M_LN2 * work.exponents.single
                else:
                    string_total = run_in_logarithms(
                        &work, &logs[0, 0], &samples.symbols[first], stop - first, n
                    )
                log_likelihoods[sample] += string_total
                if posteriors is not None and string_total > -INFINITY:
                    for t in range(stop - first):
                        memcpy(
                            &posteriors[first + t, 0], <double*>work.trellis + t * (n + 1),
                            n * sizeof(double),
                        )
        if work.counts != NULL:
            end_counting(&work, &table[0, 0], n)
    return result


def sparse_counts(const double[:, :, ::1] tables, const int64_t[::1] models, sequences):
    """Each sample's expected counts under its own model, as (data, indices, indptr) of CSR rows.

    The models must have no zeros. The row for missing symbols is left out.
    """
    cdef int n = tables.shape[2]
    cdef Py_ssize_t n_rows = tables.shape[1]
    cdef Samples samples = Samples(sequences, n_rows, n)
    if models.shape[0] != samples.size:
        raise ValueError("Each sample needs one model.")
    check_indices(models, tables.shape[0])
    capacity = n * int(np.minimum(sequences.lengths + n + 2, n_rows).sum())
    arrays = (
        np.empty(capacity, np.float32), np.empty(capacity, np.int32),
        np.zeros(samples.size + 1, np.int32),
    )
    cdef float[::1] data = arrays[0]
    cdef int32_t[::1] indices = arrays[1], indptr = arrays[2]
    cdef double[:, ::1] counts = np.zeros((n_rows, n))
    cdef Py_ssize_t sample, string, first, stop, t, row, j, size = 0
    cdef bint few_symbols
    cdef double likelihood
    cdef const double* table
    cdef list owners = []
    cdef Pass work
    memset(&work, 0, sizeof(Pass))
    work.counts, work.weight, work.period = &counts[0, 0], 1, 4
    allocate_counting(&work, owners, samples.longest_string(), n, sizeof(double))

    with nogil:
        for sample in range(samples.size):
            work.table = table = &tables[models[sample], 0, 0]
            begin_counting(&work, table, n)
            for string in range(samples.sample_starts[sample], samples.sample_starts[sample + 1]):
                first, stop = samples.string_starts[string], samples.string_starts[string + 1]
                if first < stop:
                    run_string(&work, &samples.symbols[0], first, stop, &likelihood, n)
            end_counting(&work, table, n)

            # Visit the sample's symbols or the alphabet, whichever is shorter.
            first = samples.string_starts[samples.sample_starts[sample]]
            stop = samples.string_starts[samples.sample_starts[sample + 1]]
            few_symbols = n + 2 + stop - first < n_rows
            for t in range(n + 2 + stop - first if few_symbols else n_rows):
                row = n + 2 + samples.symbols[first + t - n - 2] if few_symbols and t >= n + 2 else t
                for j in range(n if row < n_rows - 1 else 0):
                    if counts[row, j] > 1e-6:
                        data[size], indices[size] = counts[row, j], row * n + j
                        size += 1
                    counts[row, j] = 0
            indptr[sample + 1] = size
    return arrays[0][:size], arrays[1][:size], arrays[2]
