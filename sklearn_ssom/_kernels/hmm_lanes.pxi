# Many models at once, in float32, one in each SIMD lane. A table holds a chain and then rows of
# emissions. The model index is last, padded to a multiple of 16.
# No probability may lie below 1e-10, which keeps all products in range.


def lane_pass(
    const float[:, :, ::1] tables,
    int period,
    steps,
    double[:, :] log_likelihoods,
    float[:, :, ::1] counts=None,
    const double[::1] weights=None,
    Py_ssize_t first_model=0,
):
    """Fill ``log_likelihoods[sample, model - first_model]``, and ``counts`` if it is given."""
    cdef int n = tables.shape[1]
    cdef Samples samples = Samples(steps, tables.shape[0] - n - 2, n)
    cdef Py_ssize_t n_cells = tables.shape[0] * n, n_models = log_likelihoods.shape[1]
    cdef Py_ssize_t block, model, cell, sample, string, lane
    cdef bint counting = counts is not None
    cdef list owners = []
    cdef floats* table = <floats*>allocate(owners, n_cells * sizeof(floats))
    cdef floats mantissa, likelihood
    cdef Pass work
    memset(&work, 0, sizeof(Pass))
    work.table, work.emissions, work.period = table, table + (n + 2) * n, period
    if counting:
        work.counts = allocate(owners, n_cells * sizeof(floats))
        work.visits = <floats*>work.counts + (n + 2) * n
        allocate_counting(&work, owners, samples.longest_string(), n, sizeof(floats))

    with nogil:
        for block in range((n_models + FLOAT_LANES - 1) // FLOAT_LANES):
            model = block * FLOAT_LANES
            for cell in range(n_cells):
                table[cell] = (<const floats*>(
                    &tables[0, 0, first_model + model] + cell * tables.shape[2]
                ))[0]
            if counting:
                memset(work.counts, 0, n_cells * sizeof(floats))
                begin_counting(&work, table, n)
            for sample in range(samples.size):
                memset(&work.exponents, 0, sizeof(Exponents))
                work.weight = 1 if weights is None else weights[sample]
                mantissa = as_floats(1)
                for string in range(samples.sample_starts[sample], samples.sample_starts[sample + 1]):
                    if samples.string_starts[string] < samples.string_starts[string + 1]:
                        run_string(
                            &work, &samples.symbols[0], samples.string_starts[string],
                            samples.string_starts[string + 1], &likelihood, n,
                        )
                        mantissa = mantissa * likelihood
                        mantissa = mantissa * take_scale(mantissa, &work.exponents)
                settle(&work.exponents)
                for lane in range(min(<Py_ssize_t>FLOAT_LANES, n_models - model)):
                    log_likelihoods[sample, model + lane] = (
                        logf((<float*>&mantissa)[lane]) + M_LN2 * work.exponents.settled[lane]
                    )
            if counting:
                end_counting(&work, table, n)
                for cell in range(n_cells):
                    (<floats*>(
                        &counts[0, 0, first_model + model] + cell * counts.shape[2]
                    ))[0] = (<floats*>work.counts)[cell]
