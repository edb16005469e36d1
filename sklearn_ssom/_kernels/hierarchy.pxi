# Forward, backward and traceback on a sparse graph of emitting and silent nodes. Emitting nodes come
# first, and silent ones follow in topological order. Edges are grouped by target. Each lane reads
# its own stream of symbols, which starts and ends in node 0. hierarchy.pyi types this file.

from libc.stdint cimport int32_t
from libc.string cimport memset

import math

import numpy as np

include "vectors.pxi"
include "lanes.pxi"

cdef enum:
    WIDE = 8
    WIDE_GROUPS = WIDE // DOUBLE_LANES

# Positive values are held above this, far from the slow subnormals. Zeros stay exact.
cdef double FLOOR = 1e-150

NARROW_LANES, WIDE_LANES = DOUBLE_LANES, WIDE


def aligned(*shape):
    """An empty array that starts on a cache line, so that no vector of lanes straddles two."""
    size = math.prod(shape)
    cdef double[::1] cells = np.empty(size + 8)
    first = 8 - <size_t>&cells[0] % 64 // 8
    return cells.base[first : first + size].reshape(shape)


cdef struct Graph:
    int n_nodes, n_emitting, n_columns
    const int32_t* offsets
    const int32_t* sources
    const int32_t* columns
    const double* weights
    const double* emissions  # (n_codes, n_columns)
    doubles* emitted  # scratch: each column's scaled probability of the present symbols


cdef inline void load_emissions(
    const Graph* graph, const int32_t* codes, const double* scales, int n_streams, int lanes
) noexcept nogil:
    cdef double* emitted = <double*>graph.emitted
    cdef const double* row
    cdef double inverse
    cdef int lane, column
    for lane in range(n_streams):
        row = graph.emissions + <Py_ssize_t>codes[lane] * graph.n_columns
        inverse = 1 / scales[lane] if scales[lane] > 0 else 1
        for column in range(graph.n_columns):
            emitted[column * lanes + lane] = row[column] * inverse


cdef inline int first_active(const Graph* graph, int groups) noexcept nogil:
    """Skip node 0, with its edge from every other node, unless some string ends here."""
    cdef int lane
    for lane in range(groups * DOUBLE_LANES):
        if (<double*>graph.emitted)[lane] > 0:
            return 0
    return 1


cdef inline void gather(
    const Graph* graph, int node, const doubles* row, doubles* total, int groups, bint best
) noexcept nogil:
    cdef int edge, k
    cdef const doubles* source
    cdef doubles weight
    for k in range(groups):
        total[k] = as_doubles(0)
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        source, weight = row + graph.sources[edge] * groups, as_doubles(graph.weights[edge])
        for k in range(groups):
            if best:
                total[k] = greater(total[k], weight * source[k])
            else:
                total[k] = total[k] + weight * source[k]


cdef inline void step_forward(
    Graph graph, doubles* row, doubles* after, double* scales, int groups, bint best
) noexcept nogil:
    """Fill in the silent nodes of ``row``, and the emitting nodes of ``after``."""
    cdef doubles[WIDE_GROUPS] value, total
    cdef doubles zero = as_doubles(0), floor = as_doubles(FLOOR), product
    cdef int node, k
    for node in range(graph.n_emitting, graph.n_nodes):
        gather(&graph, node, row, value, groups, best)
        for k in range(groups):
            row[node * groups + k] = value[k]
    for k in range(groups):
        total[k] = after[k] = zero
    for node in range(first_active(&graph, groups), graph.n_emitting):
        gather(&graph, node, row, value, groups, best)
        for k in range(groups):
            product = value[k] * graph.emitted[graph.columns[node] * groups + k]
            product = product + where_less(zero, product, floor, zero)
            after[node * groups + k] = product
            total[k] = total[k] + product
    for k in range(groups):
        (<doubles*>scales)[k] = total[k]
    for k in range(groups * DOUBLE_LANES):
        if not scales[k] > 0:  # an impossible string must not spoil the next in its lane
            (<double*>after)[k] = 1


cdef inline void scatter(
    const Graph* graph, int node, const doubles* share, const doubles* row, doubles* beta,
    doubles* flows, int groups,
) noexcept nogil:
    cdef int edge, k, source
    cdef doubles weight, flow
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        source, weight = graph.sources[edge] * groups, as_doubles(graph.weights[edge])
        flow = flows[edge]
        for k in range(groups):
            flow = flow + row[source + k] * share[k]
            beta[source + k] = beta[source + k] + weight * share[k]
        flows[edge] = flow


cdef inline void step_backward(
    Graph graph, const doubles* row, const doubles* after, doubles* ahead, doubles* beta,
    doubles* flows, doubles* visits, int groups,
) noexcept nogil:
    """Compute ``beta`` from ``ahead``, which is left holding the nodes' posteriors."""
    cdef doubles[WIDE_GROUPS] share
    cdef doubles zero = as_doubles(0)
    cdef int node, k, cell, column
    memset(beta, 0, graph.n_nodes * groups * sizeof(doubles))
    memset(visits, 0, graph.n_columns * groups * sizeof(doubles))
    for node in range(first_active(&graph, groups), graph.n_emitting):
        for k in range(groups):
            cell, column = node * groups + k, graph.columns[node] * groups + k
            share[k] = where_less(zero, after[cell], ahead[cell] * graph.emitted[column], zero)
            ahead[cell] = ahead[cell] * after[cell]
            visits[column] = visits[column] + ahead[cell]
        scatter(&graph, node, share, row, beta, flows, groups)
    for node in range(graph.n_nodes - 1, graph.n_emitting - 1, -1):
        for k in range(groups):
            share[k] = beta[node * groups + k]
        scatter(&graph, node, share, row, beta, flows, groups)


cdef inline int choose_edge(
    const Graph* graph, int node, const double* row, int lanes, double draw
) noexcept nogil:
    """An edge into the node: the heaviest if ``draw`` is negative, and otherwise a random one."""
    cdef int edge, chosen = -1
    cdef double mass, total = 0, top = 0
    for edge in range(graph.offsets[node], graph.offsets[node + 1]):
        mass = graph.weights[edge] * row[graph.sources[edge] * lanes]
        total += mass
        if mass > top:
            top, chosen = mass, edge
    if draw >= 0:
        total *= draw
        for edge in range(graph.offsets[node], graph.offsets[node + 1]):
            total -= graph.weights[edge] * row[graph.sources[edge] * lanes]
            if total < 0:
                return edge
    return chosen


cdef require(bint holds):
    if not holds:
        raise ValueError("The graph, its codes and the trellis do not match.")


cdef bint are_below(const int32_t* values, Py_ssize_t n, Py_ssize_t limit) noexcept nogil:
    cdef Py_ssize_t i
    cdef bint inside = True
    for i in range(n):
        inside &= (values[i] >= 0) & (values[i] < limit)
    return inside


cdef bint is_sound(const Graph* graph, Py_ssize_t n_edges) noexcept nogil:
    """Whether all edges exist, and those into a silent node come from earlier nodes."""
    cdef int node, first, stop
    for node in range(graph.n_nodes):
        first, stop = graph.offsets[node], graph.offsets[node + 1]
        if not 0 <= first <= stop <= n_edges or not are_below(
            graph.sources + first, stop - first, graph.n_nodes if node < graph.n_emitting else node
        ):
            return False
    return are_below(graph.columns, graph.n_emitting, graph.n_columns)


cdef class Trellis:
    """One pass over ``codes`` (n_steps, n_streams), a block of steps at a time.

    Row i of ``rows`` holds the nodes before the block's symbol i, with a lane for each stream and
    any others idle. ``scales[t + 1]`` becomes the probability of symbol t given the past.
    """

    cdef Graph graph
    cdef object owners
    cdef const int32_t[:, ::1] codes
    cdef double[:, :, ::1] rows, betas
    cdef double[:, ::1] scales
    cdef int lanes, n_streams
    cdef Py_ssize_t n_edges, n_codes

    def __init__(self, graph, const int32_t[:, ::1] codes, double[:, :, ::1] rows,
                 double[:, ::1] scales):
        cdef const int32_t[::1] offsets = graph.offsets, sources = graph.sources
        cdef const int32_t[::1] columns = graph.columns
        cdef const double[::1] weights = graph.weights
        cdef const double[:, ::1] emissions = graph.emissions
        cdef double[:, ::1] emitted = aligned(emissions.shape[1], rows.shape[2])
        emitted[:] = 0
        self.owners = graph, emitted
        self.graph = Graph(
            offsets.shape[0] - 1, columns.shape[0], emissions.shape[1], &offsets[0], &sources[0],
            &columns[0], &weights[0], &emissions[0, 0], <doubles*>&emitted[0, 0],
        )
        self.codes, self.rows, self.scales = codes, rows, scales
        self.lanes, self.n_streams = rows.shape[2], codes.shape[1]
        self.n_edges = sources.shape[0]
        require(0 < self.graph.n_emitting <= self.graph.n_nodes == rows.shape[1])
        require(weights.shape[0] == self.n_edges and is_sound(&self.graph, self.n_edges))
        require((self.lanes == WIDE or self.lanes == DOUBLE_LANES) and self.n_streams <= self.lanes)
        require(scales.shape[0] == codes.shape[0] + 1 and scales.shape[1] == self.n_streams)
        require(are_below(&codes[0, 0], codes.shape[0] * codes.shape[1], emissions.shape[0]))
        self.n_codes = emissions.shape[0]
        self.betas = aligned(2, self.graph.n_nodes, self.lanes)
        self.betas[:] = 0

    cdef require_block(self, Py_ssize_t first, Py_ssize_t stop):
        require(0 <= first <= stop <= self.codes.shape[0] and stop - first < self.rows.shape[0])

    cdef require_steps(self, const int32_t[:, ::1] table, Py_ssize_t n_more):
        require(table.shape[0] == self.codes.shape[0] + n_more and table.shape[1] == self.n_streams)

    cdef void load(self, Py_ssize_t t) noexcept nogil:
        load_emissions(&self.graph, &self.codes[t, 0], &self.scales[t, 0], self.n_streams, self.lanes)

    def forward(self, Py_ssize_t first, Py_ssize_t stop, bint best):
        """Run on from ``rows[0]``. With ``best``, take maxima in place of sums."""
        cdef Py_ssize_t t
        cdef doubles* row
        cdef doubles* after
        cdef double[WIDE] scales
        cdef int lane
        self.require_block(first, stop)
        with nogil:
            for t in range(first, stop):
                self.load(t)
                row = <doubles*>&self.rows[t - first, 0, 0]
                after = <doubles*>&self.rows[t - first + 1, 0, 0]
                if self.lanes == WIDE and best:
                    step_forward(self.graph, row, after, scales, WIDE_GROUPS, True)
                elif self.lanes == WIDE:
                    step_forward(self.graph, row, after, scales, WIDE_GROUPS, False)
                elif best:
                    step_forward(self.graph, row, after, scales, 1, True)
                else:
                    step_forward(self.graph, row, after, scales, 1, False)
                for lane in range(self.n_streams):
                    self.scales[t + 1, lane] = scales[lane]

    def backward(
        self, Py_ssize_t first, Py_ssize_t stop, double[:, ::1] flows, double[:, ::1] emission_counts,
        const int32_t[:, ::1] owners, double[:, ::1] occupancy,
    ):
        """Add a block's expected counts; blocks must come last to first.

        An edge's count is its weight times the sum of its row of ``flows``. ``occupancy``, unless
        None, gets the emitting nodes' posteriors in the row that ``owners`` names.
        """
        cdef double[:, ::1] visits = aligned(self.graph.n_columns, self.lanes)
        cdef Py_ssize_t t
        cdef int lane, i
        cdef doubles* row
        cdef doubles* after
        cdef doubles* ahead
        cdef doubles* beta
        self.require_block(first, stop)
        self.require_steps(owners, 0)
        require(flows.shape[0] == self.n_edges and flows.shape[1] == DOUBLE_LANES)
        require(emission_counts.shape[0] == self.n_codes)
        require(emission_counts.shape[1] == self.graph.n_columns)
        require(occupancy is None or occupancy.shape[1] == self.graph.n_emitting)
        with nogil:
            if stop == self.codes.shape[0]:
                for lane in range(self.n_streams):
                    self.betas[stop & 1, 0, lane] = 1 / self.rows[stop - first, 0, lane]
            for t in range(stop - 1, first - 1, -1):
                self.load(t)
                row = <doubles*>&self.rows[t - first, 0, 0]
                after = <doubles*>&self.rows[t - first + 1, 0, 0]
                ahead = <doubles*>&self.betas[(t + 1) & 1, 0, 0]
                beta = <doubles*>&self.betas[t & 1, 0, 0]
                if self.lanes == WIDE:
                    step_backward(
                        self.graph, row, after, ahead, beta, <doubles*>&flows[0, 0],
                        <doubles*>&visits[0, 0], WIDE_GROUPS,
                    )
                else:
                    step_backward(
                        self.graph, row, after, ahead, beta, <doubles*>&flows[0, 0],
                        <doubles*>&visits[0, 0], 1,
                    )
                for lane in range(self.n_streams):
                    for i in range(self.graph.n_columns):
                        emission_counts[self.codes[t, lane], i] += visits[i, lane]
                    if occupancy is not None and 0 <= owners[t, lane] < occupancy.shape[0]:
                        for i in range(1, self.graph.n_emitting):
                            occupancy[owners[t, lane], i] += self.betas[(t + 1) & 1, i, lane]

    def trace(
        self, Py_ssize_t first, Py_ssize_t stop, const int32_t[::1] depths,
        const double[:, ::1] draws, int32_t[:, ::1] nodes, int32_t[:, ::1] tops,
    ):
        """Follow a path back through a block: the best one or, with ``draws``, a random one.

        ``nodes[t + 1]`` emits symbol t, and ``tops[t]`` is the least depth of the edges that
        lead there. Blocks must come last to first.
        """
        cdef Py_ssize_t t
        cdef int lane, node, edge, top
        cdef double draw
        self.require_block(first, stop)
        self.require_steps(nodes, 1)
        self.require_steps(tops, 1)
        require(are_below(&nodes[stop, 0], self.n_streams, self.graph.n_emitting))
        require(depths.shape[0] == self.n_edges)
        require(draws is None or (draws.shape[0] >= stop and draws.shape[1] == self.n_streams))
        with nogil:
            for t in range(stop - 1, first - 1, -1):
                for lane in range(self.n_streams):
                    node, top = nodes[t + 1, lane], 1 << 30
                    draw = -1 if draws is None else draws[t, lane]
                    while True:
                        edge = choose_edge(
                            &self.graph, node, &self.rows[t - first, 0, lane], self.lanes, draw
                        )
                        if edge < 0:
                            node = top = 0
                            break
                        node, top = self.graph.sources[edge], min(top, depths[edge])
                        if node < self.graph.n_emitting:
                            break
                        if draw >= 0:  # the later digits of a draw are another draw
                            draw = draw * 1024 - <int>(draw * 1024)
                    nodes[t, lane], tops[t, lane] = node, top
