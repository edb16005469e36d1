# The scaled forward and backward recursions, written once for two number types: a double, for one
# model, and a vector of floats, for one model in each lane.
#
# A model's chain is a table with a column for each state. Its rows are the start probabilities, the
# transitions from each state, and the end probabilities. Each step has a code, which names a row of
# emission likelihoods. Expected counts have the same layouts.

from libc.math cimport INFINITY, M_LN2, exp, log, logf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

import numpy as np

ctypedef fused number:
    double
    floats

cdef enum:
    STATE_LIMIT = 256

MAX_STATES = STATE_LIMIT

cdef union FloatBits:
    floats value
    ints bits

cdef union DoubleBits:
    double value
    int64_t bits

# The powers of two that scaling has taken out of a sample's likelihood.
cdef struct Exponents:
    int64_t single
    ints recent
    int64_t settled[16]

# What a pass over one string needs. The pointers are to the pass's number type.
cdef struct Pass:
    const void* table      # the chain
    const void* emissions
    void* counts      # of the chain; NULL for a forward pass alone
    void* visits      # to the rows of emissions; may be NULL
    void* reverse     # the transposed transitions
    void* pairs       # transition counts, still to be multiplied by the transitions
    void* trellis     # a row a step: forward probabilities, then the scale; ends as posteriors
    double weight
    double tiny       # give up below this positive probability; 0 turns the check off
    int period        # steps from one rescaling to the next: a power of two
    Exponents exponents


cdef inline number take_scale(number total, Exponents* exponents) noexcept nogil:
    """The power of two that brings ``total`` into [1, 2). Unlike a division, it is exact."""
    cdef FloatBits lanes
    cdef DoubleBits single
    if number is double:
        single.value = total
        single.bits = single.bits >> 52
        exponents.single += single.bits - 1023
        single.bits = (2046 - single.bits) << 52
        return single.value
    else:
        lanes.value = total
        lanes.bits = lanes.bits >> 23
        exponents.recent += lanes.bits - 127
        lanes.bits = (254 - lanes.bits) << 23
        return lanes.value


cdef void settle(Exponents* exponents) noexcept nogil:
    """Move the lanes' 32-bit exponents into 64 bits, before they can overflow."""
    cdef int lane
    for lane in range(FLOAT_LANES):
        exponents.settled[lane] += (<int*>&exponents.recent)[lane]
    memset(&exponents.recent, 0, sizeof(ints))


cdef inline number add_up(const number* values, int n) noexcept nogil:
    cdef number total = values[0]
    cdef int i
    for i in range(1, n):
        total = total + values[i]
    return total


cdef inline void multiply_wide(
    const double* vector, const double* matrix, double* product, int n
) noexcept nogil:
    """Four vectors of columns at a time, in two half sums each: enough to keep the CPU busy."""
    cdef int i, j, k, strip, width = 4 * DOUBLE_LANES
    cdef doubles[4] even, odd
    for strip in range((n + width - 1) // width):
        j = min(strip * width, n - width)  # the last strip overlaps
        for k in range(4):
            even[k] = (<const doubles*>(matrix + j))[k] * vector[0]
            odd[k] = (<const doubles*>(matrix + n + j))[k] * vector[1]
        for i in range(2, n - 1, 2):
            for k in range(4):
                even[k] = even[k] + (<const doubles*>(matrix + i * n + j))[k] * vector[i]
                odd[k] = odd[k] + (<const doubles*>(matrix + (i + 1) * n + j))[k] * vector[i + 1]
        for k in range(4):
            if n & 1:
                even[k] = even[k] + (<const doubles*>(matrix + (n - 1) * n + j))[k] * vector[n - 1]
            (<doubles*>(product + j))[k] = even[k] + odd[k]


cdef inline void multiply(
    const number* vector, const number* matrix, number* product, int n
) noexcept nogil:
    """product = vector @ matrix."""
    cdef int i, j, block
    cdef number a, b, c, d
    cdef doubles even, odd
    if number is double:
        if n >= 4 * DOUBLE_LANES and n > 8:
            multiply_wide(vector, matrix, product, n)
            return
        if n > 6 and n >= DOUBLE_LANES:
            for block in range((n + DOUBLE_LANES - 1) // DOUBLE_LANES):
                j = min(block * DOUBLE_LANES, n - DOUBLE_LANES)  # the last block overlaps
                even = (<const doubles*>(matrix + j))[0] * vector[0]
                odd = (<const doubles*>(matrix + n + j))[0] * vector[1]
                for i in range(2, n - 1, 2):
                    even = even + (<const doubles*>(matrix + i * n + j))[0] * vector[i]
                    odd = odd + (<const doubles*>(matrix + (i + 1) * n + j))[0] * vector[i + 1]
                if n & 1:
                    even = even + (<const doubles*>(matrix + (n - 1) * n + j))[0] * vector[n - 1]
                (<doubles*>(product + j))[0] = even + odd
            return
    if n == 4:  # two half sums shorten the wait for the next step
        for j in range(4):
            a = vector[0] * matrix[j] + vector[1] * matrix[4 + j]
            product[j] = a + (vector[2] * matrix[8 + j] + vector[3] * matrix[12 + j])
        return
    if n <= 8:  # all sums fit in registers
        for j in range(n):
            product[j] = vector[0] * matrix[j]
        for i in range(1, n):
            for j in range(n):
                product[j] = product[j] + vector[i] * matrix[i * n + j]
        return
    for block in range(n >> 2):
        j = 4 * block
        a = vector[0] * matrix[j]
        b = vector[0] * matrix[j + 1]
        c = vector[0] * matrix[j + 2]
        d = vector[0] * matrix[j + 3]
        for i in range(1, n):
            a = a + vector[i] * matrix[i * n + j]
            b = b + vector[i] * matrix[i * n + j + 1]
            c = c + vector[i] * matrix[i * n + j + 2]
            d = d + vector[i] * matrix[i * n + j + 3]
        product[j], product[j + 1], product[j + 2], product[j + 3] = a, b, c, d
    for j in range(n & ~3, n):
        a = vector[0] * matrix[j]
        for i in range(1, n):
            a = a + vector[i] * matrix[i * n + j]
        product[j] = a


cdef inline bint forward(
    Pass* work, const int32_t* symbols, int64_t first, int64_t stop, number* likelihood, int n
) noexcept nogil:
    """Find a string's scaled likelihood. False means that a probability fell below ``tiny``."""
    cdef const number* table = <const number*>work.table
    cdef const number* emissions = <const number*>work.emissions
    cdef const number* emission
    cdef number* row = <number*>work.trellis
    cdef bint keep = work.counts != NULL
    cdef double tiny = work.tiny
    cdef number[STATE_LIMIT] alpha, reach
    cdef number one = table[0] * 0 + 1, scale = one
    cdef int64_t t, skipped = work.period - 1
    cdef int j
    for j in range(n):
        reach[j] = table[j]
    for t in range(first, stop):
        emission = emissions + <int64_t>symbols[t] * n
        for j in range(n):
            alpha[j] = reach[j] * emission[j]
        if keep:
            for j in range(n):
                row[j] = alpha[j]
            row[n] = scale
            row += n + 1
        if number is double:
            if tiny > 0:
                for j in range(n):
                    if 0 < alpha[j] < tiny:
                        return False
        elif t & 0xFFFF == 0:
            settle(&work.exponents)
        if t + 1 == stop:
            break
        multiply(&alpha[0], table + n, &reach[0], n)
        scale = one
        if t & skipped == 0:
            scale = take_scale(add_up(&alpha[0], n), &work.exponents)
            for j in range(n):
                reach[j] = reach[j] * scale
    for j in range(n):
        alpha[j] = alpha[j] * table[(n + 1) * n + j]
    likelihood[0] = add_up(&alpha[0], n)
    return True


cdef inline void backward(
    Pass* work, const int32_t* symbols, int64_t first, int64_t stop, number likelihood, int n
) noexcept nogil:
    """Add a string's expected counts, and turn its trellis into weighted posteriors."""
    cdef const number* table = <const number*>work.table
    cdef const number* reverse = <const number*>work.reverse
    cdef number* counts = <number*>work.counts
    cdef const number* emissions = <const number*>work.emissions
    cdef number* visits = <number*>work.visits
    cdef number* pairs = <number*>work.pairs
    cdef number* row = <number*>work.trellis + (stop - first - 1) * (n + 1)
    cdef number[STATE_LIMIT] beta, ahead
    cdef number before, share
    cdef bint guarded = work.tiny > 0
    cdef int64_t t, emission
    cdef int i, j
    if number is double:
        share = work.weight / likelihood
    else:
        share = (likelihood * 0 + <float>work.weight) / likelihood
    for j in range(n):
        beta[j] = table[(n + 1) * n + j] * share
        counts[(n + 1) * n + j] += row[j] * beta[j]
    for t in range(stop - 1, first - 1, -1):
        if number is double:
            if guarded:  # unreachable states would overflow, and hopeless ones turn subnormal
                for j in range(n):
                    if row[j] == 0 or beta[j] < 1e-200:
                        beta[j] = 0
        emission = <int64_t>symbols[t] * n
        for j in range(n):
            ahead[j] = beta[j] * (emissions[emission + j] * row[n])
        for j in range(n):
            share = row[j] * beta[j]
            row[j] = share
            if number is not double or visits != NULL:
                visits[emission + j] += share
        if t == first:
            break
        row -= n + 1
        multiply(&ahead[0], reverse, &beta[0], n)
        for i in range(n):
            before = row[i]
            for j in range(n):
                pairs[i * n + j] += before * ahead[j]
    for j in range(n):
        counts[j] += row[j]


cdef inline bint run_both(
    Pass* work, const int32_t* symbols, int64_t first, int64_t stop, number* likelihood, int n
) noexcept nogil:
    if not forward(work, symbols, first, stop, likelihood, n):
        return False
    if number is double:
        if likelihood[0] == 0:
            return True
    if work.counts != NULL:
        backward(work, symbols, first, stop, likelihood[0], n)
    return True


cdef bint run_string(
    Pass* work, const int32_t* symbols, int64_t first, int64_t stop, number* likelihood, int n
) noexcept nogil:
    """Pass over a non-empty string. A constant size lets the compiler unroll small models."""
    if n == 2:
        return run_both(work, symbols, first, stop, likelihood, 2)
    if n == 3:
        return run_both(work, symbols, first, stop, likelihood, 3)
    if n == 4:
        return run_both(work, symbols, first, stop, likelihood, 4)
    if n == 5:
        return run_both(work, symbols, first, stop, likelihood, 5)
    if n == 6:
        return run_both(work, symbols, first, stop, likelihood, 6)
    if n == 8:
        return run_both(work, symbols, first, stop, likelihood, 8)
    if number is double:
        if n == 16 and work.counts == NULL:  # unrolled, the backward pass is slower
            return forward(work, symbols, first, stop, likelihood, 16)
    return run_both(work, symbols, first, stop, likelihood, n)


cdef void begin_counting(Pass* work, const number* table, int n) noexcept nogil:
    cdef int i, j
    memset(work.pairs, 0, n * n * sizeof(number))
    for i in range(n):
        for j in range(n):
            (<number*>work.reverse)[j * n + i] = table[n + i * n + j]


cdef void end_counting(Pass* work, const number* table, int n) noexcept nogil:
    cdef int cell
    for cell in range(n * n):
        (<number*>work.counts)[n + cell] += (<number*>work.pairs)[cell] * table[n + cell]


cdef class Samples:
    """A typed view of coded steps, checked against the rows of emissions that they name."""

    cdef const int32_t[::1] symbols
    cdef const int64_t[::1] string_starts, sample_starts
    cdef Py_ssize_t size

    def __init__(self, steps, Py_ssize_t n_rows, Py_ssize_t n_states):
        if not 0 < n_states <= STATE_LIMIT or n_rows != steps.n_codes:
            raise ValueError("The model's parameters do not match its alphabet and states.")
        self.symbols = steps.codes
        self.string_starts = steps.string_starts
        self.sample_starts = steps.sample_starts
        self.size = self.sample_starts.shape[0] - 1

    cdef int64_t longest_string(self) noexcept nogil:
        cdef int64_t string, longest = 1
        for string in range(self.string_starts.shape[0] - 1):
            longest = max(longest, self.string_starts[string + 1] - self.string_starts[string])
        return longest


cdef int count_states(const double[:, ::1] chain, const double[:, ::1] rows) except -1:
    if chain.shape[0] != chain.shape[1] + 2 or rows.shape[1] != chain.shape[1]:
        raise ValueError("The model's transitions and emissions do not match.")
    return chain.shape[1]


cdef void* allocate(list owners, Py_ssize_t n_bytes) except NULL:
    """Scratch memory on a cache line's edge, which lives as long as ``owners``."""
    cdef unsigned char[::1] memory = np.empty(n_bytes + 64, dtype=np.uint8)
    owners.append(memory)
    return <void*>((<size_t>&memory[0] + 63) & ~<size_t>63)


cdef void allocate_counting(
    Pass* work, list owners, Py_ssize_t n_steps, Py_ssize_t n, Py_ssize_t item_size
) except *:
    work.reverse = allocate(owners, n * n * item_size)
    work.pairs = allocate(owners, n * n * item_size)
    work.trellis = allocate(owners, n_steps * (n + 1) * item_size)
