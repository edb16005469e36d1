# One model for each sample, in float64. Exact zeros stay exact. With zeros among the transitions, a
# state can fall out of float64's range and still matter later; such a string is redone in logarithms.


# Above these, four steps stay within range, and the floor on a ratio moves no likelihood.
LEAST_MOVE, LEAST_RATIO = 1e-30, 1e-100


cdef bint has_small_entry(const double[:, ::1] table, bint with_zeros):
    cdef double least = LEAST_MOVE, above = -1 if with_zeros else 0
    cdef const double* values = &table[0, 0]
    cdef Py_ssize_t k, n_small = 0
    for k in range(table.shape[0] * table.shape[1]):
        n_small += (values[k] > above) & (values[k] < least)
    return n_small > 0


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
    Pass* work, const double* logs, const double* rows, const int32_t* symbols, int64_t length,
    int n,
) noexcept nogil:
    """Do the work of ``run_string`` from the chain's and the rows' logarithms; return the log-likelihood."""
    cdef double* counts = <double*>work.counts
    cdef double[STATE_LIMIT] alpha, beta, ahead, terms
    cdef double* row
    cdef double total
    cdef int64_t t, emission
    cdef int i, j
    memcpy(ahead, logs, n * sizeof(double))
    for t in range(length):
        for j in range(n):
            alpha[j] = ahead[j] + rows[<int64_t>symbols[t] * n + j]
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
        emission = <int64_t>symbols[t] * n
        for j in range(n):
            ahead[j] = beta[j] + rows[emission + j]
            row[j] = work.weight * exp(row[j] + beta[j])
            if work.visits != NULL:
                (<double*>work.visits)[emission + j] += row[j]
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
    const double[:, ::1] chain,
    const double[:, ::1] rows,
    steps,
    str form,
    double[:, :, ::1] counts=None,
    const double[::1] weights=None,
    double[:, ::1] visits=None,
    double[:, ::1] posteriors=None,
):
    """Return each sample's log-likelihood under one model.

    ``form`` says what the rows hold: "probabilities", "logarithms", or "ratios" to each row's
    largest, floored at ``LEAST_RATIO``, which need a chain with no move below ``LEAST_MOVE``.

    The chain's weighted expected counts are added to ``counts``, which holds one table, or one for
    each sample. With it, the rows' counts are added to ``visits``, and ``posteriors`` gets a
    weighted row for each step. It may be ``rows`` itself if no two steps share a row. A string
    that cannot occur adds nothing.
    """
    cdef int n = count_states(chain, rows)
    cdef Samples samples = Samples(steps, rows.shape[0], n)
    result = np.zeros(samples.size)
    cdef double[::1] log_likelihoods = result
    cdef const double[:, ::1] logs = chain, log_rows = rows
    cdef Py_ssize_t sample, string, first, stop, t, j
    cdef double likelihood, string_total
    cdef double* trellis
    cdef list owners = []
    cdef Pass work
    memset(&work, 0, sizeof(Pass))
    if (
        (counts is not None and np.shape(counts) not in [(k, n + 2, n) for k in (1, samples.size)])
        or (weights is not None and weights.shape[0] != samples.size)
        or (visits is not None and (counts is None or np.shape(visits) != np.shape(rows)))
        or posteriors is not None
        and (counts is None or np.shape(posteriors) != (samples.symbols.shape[0], n))
    ):
        raise ValueError("The counts, weights or posteriors do not match the model and its steps.")
    # A load that straddles two cache lines costs double.
    cdef Py_ssize_t n_bytes = (n + 2) * n * sizeof(double)
    work.table = memcpy(allocate(owners, n_bytes), &chain[0, 0], n_bytes)
    work.emissions, work.period = &rows[0, 0], 4
    if form == "logarithms":
        work.tiny = INFINITY
    elif form == "probabilities":
        if has_small_entry(chain, False) or has_small_entry(rows, False):
            work.tiny = INFINITY
        elif has_small_entry(chain[1 : n + 1], True):
            work.tiny = 1e-100
    if work.tiny > 0:
        work.period = 1
        with np.errstate(divide="ignore"):
            logs, log_rows = np.log(chain), rows if form == "logarithms" else np.log(rows)
    if counts is not None:
        work.counts = &counts[0, 0, 0]
        work.visits = NULL if visits is None else &visits[0, 0]
        allocate_counting(&work, owners, samples.longest_string(), n, sizeof(double))
        begin_counting(&work, &chain[0, 0], n)
    trellis = <double*>work.trellis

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
                        &work, &logs[0, 0], &log_rows[0, 0], &samples.symbols[first],
                        stop - first, n,
                    )
                log_likelihoods[sample] += string_total
                if posteriors is not None:
                    if string_total == -INFINITY:
                        memset(trellis, 0, (stop - first) * (n + 1) * sizeof(double))
                    for t in range(stop - first):
                        for j in range(n):
                            posteriors[first + t, j] = trellis[t * (n + 1) + j]
            if work.counts != NULL and (counts.shape[0] > 1 or sample == samples.size - 1):
                end_counting(&work, &chain[0, 0], n)
                begin_counting(&work, &chain[0, 0], n)
                work.counts = <double*>work.counts + (n + 2) * n
    return result


def sparse_counts(const double[:, :, ::1] tables, const int64_t[::1] models, steps):
    """Each sample's expected counts under its own model, as (data, indices, indptr) of CSR rows.

    A table holds a chain and then rows of emissions, with no zeros.
    """
    cdef int n = tables.shape[2]
    cdef Py_ssize_t n_rows = min(tables.shape[1], n + 2 + steps.n_codes)
    cdef Samples samples = Samples(steps, n_rows - n - 2, n)
    if models.shape[0] != samples.size:
        raise ValueError("Each sample needs one model.")
    check_indices(models, tables.shape[0])
    capacity = n * int(np.minimum(steps.lengths + n + 2, n_rows).sum())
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
    work.counts, work.visits = &counts[0, 0], &counts[n + 2, 0]
    work.weight, work.period = 1, 4
    allocate_counting(&work, owners, samples.longest_string(), n, sizeof(double))

    with nogil:
        for sample in range(samples.size):
            work.table = table = &tables[models[sample], 0, 0]
            work.emissions = table + (n + 2) * n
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
                for j in range(n):
                    if counts[row, j] > 1e-6:
                        data[size], indices[size] = counts[row, j], row * n + j
                        size += 1
                    counts[row, j] = 0
            indptr[sample + 1] = size
    return arrays[0][:size], arrays[1][:size], arrays[2]
