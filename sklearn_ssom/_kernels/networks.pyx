"""Growing self-organising incremental networks, and the moments of pools of rows."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

cdef struct Edge:
    int64_t a, b, age, uses

cdef struct Network:
    Py_ssize_t n_nodes, n_edges, n_features
    double* nodes
    int64_t* wins
    Edge* edges
    int64_t* scratch  # one for each node


cdef inline double squared_distance(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


cdef inline double* position(const Network* net, Py_ssize_t node) noexcept nogil:
    return net.nodes + node * net.n_features


cdef bint is_beyond(const Network* net, Py_ssize_t node, double distance) noexcept nogil:
    """Whether a squared distance passes the farthest neighbour or, with none, the nearest node."""
    cdef Py_ssize_t i, n = net.n_features
    cdef bint linked = False
    cdef Edge edge
    for i in range(net.n_edges):
        edge = net.edges[i]
        if edge.a == node or edge.b == node:
            linked = True
            if distance <= squared_distance(position(net, edge.a), position(net, edge.b), n):
                return False
    if linked:
        return True
    for i in range(net.n_nodes):
        if i != node and distance > squared_distance(position(net, node), position(net, i), n):
            return True
    return False


cdef inline void move(Network* net, Py_ssize_t node, const double* row, double rate) noexcept nogil:
    cdef double* at = position(net, node)
    cdef Py_ssize_t i
    for i in range(net.n_features):
        at[i] += rate * (row[i] - at[i])


cdef void learn(
    Network* net, const double* row, int64_t max_edge_age, int64_t min_nodes
) noexcept nogil:
    """Take one input, which adds one node or one edge at most."""
    cdef Py_ssize_t i, winner = 0, second = 0
    cdef double distance, least = INFINITY, next_least = INFINITY, rate
    cdef Edge* edge
    for i in range(net.n_nodes):
        distance = squared_distance(row, position(net, i), net.n_features)
        if distance < least:
            second, next_least, winner, least = winner, least, i, distance
        elif distance < next_least:
            second, next_least = i, distance

    if least > 0 and (
        net.n_nodes < min_nodes
        or is_beyond(net, winner, least)
        or is_beyond(net, second, next_least)
    ):
        for i in range(net.n_features):
            position(net, net.n_nodes)[i] = row[i]
        net.wins[net.n_nodes] = 1
        net.n_nodes += 1
        return

    net.wins[winner] += 1
    rate = 1.0 / net.wins[winner]
    move(net, winner, row, rate)
    cdef bint linked = winner == second
    for i in reversed(range(net.n_edges)):
        edge = net.edges + i
        if edge.a == winner or edge.b == winner:
            edge.age += 1
            move(net, edge.a + edge.b - winner, row, rate / 100)
            if edge.a + edge.b - winner == second:
                edge.age, edge.uses, linked = 0, edge.uses + 1, True
            elif edge.age > max_edge_age:
                net.n_edges -= 1
                edge[0] = net.edges[net.n_edges]
    if not linked:
        net.edges[net.n_edges] = Edge(min(winner, second), max(winner, second), 0, 1)
        net.n_edges += 1
        move(net, second, row, rate / 100)


cdef void prune(Network* net) noexcept nogil:
    """Drop nodes with no edge, and those with one and few wins, unless under two would stay."""
    cdef Py_ssize_t i, feature, n_kept = 0
    cdef int64_t* degrees = net.scratch
    cdef int64_t* new_index = net.scratch
    cdef double mean_wins = 0
    cdef Edge edge
    for i in range(net.n_nodes):
        degrees[i] = 0
        mean_wins += net.wins[i] / <double> net.n_nodes
    for i in range(net.n_edges):
        degrees[net.edges[i].a] += 1
        degrees[net.edges[i].b] += 1
    for i in range(net.n_nodes):
        if degrees[i] > 1 or (degrees[i] == 1 and net.wins[i] >= mean_wins / 2):
            new_index[i] = n_kept
            n_kept += 1
        else:
            new_index[i] = -1
    if n_kept < 2:
        return

    for i in range(net.n_nodes):
        if new_index[i] >= 0:
            net.wins[new_index[i]] = net.wins[i]
            for feature in range(net.n_features):
                position(net, new_index[i])[feature] = position(net, i)[feature]
    net.n_nodes, n_kept = n_kept, 0
    for i in range(net.n_edges):
        edge = net.edges[i]
        edge.a, edge.b = new_index[edge.a], new_index[edge.b]
        if edge.a >= 0 and edge.b >= 0:
            net.edges[n_kept] = edge
            n_kept += 1
    net.n_edges = n_kept


def grow(
    const double[:, ::1] rows,
    const int64_t[::1] order,
    nodes,
    wins,
    edges,
    int64_t n_seen,
    int64_t max_edge_age,
    int64_t prune_every,
    int64_t min_nodes,
):
    """Feed ``rows[order]`` to a network, and return its nodes, wins and (a, b, age, uses) edges."""
    cdef Py_ssize_t i, n_inputs = order.shape[0], n_features = rows.shape[1]
    ends = edges[:, :2]
    if (
        nodes.shape != (len(wins), n_features)
        or edges.shape[1] != 4
        or ((ends < 0) | (ends >= len(nodes))).any()
    ):
        raise ValueError("The network's nodes, wins and edges disagree; fit the model again.")
    cdef Py_ssize_t n_nodes = len(nodes), n_edges = len(edges)
    nodes = np.concatenate([nodes, np.zeros((n_inputs, n_features))])
    wins = np.concatenate([wins, np.zeros(n_inputs, np.int64)])
    edges = np.concatenate([edges, np.zeros((n_inputs, 4), np.int64)])
    cdef Network net = empty_network(nodes, wins, edges, scratch := np.empty_like(wins))
    net.n_nodes, net.n_edges = n_nodes, n_edges
    with nogil:
        for i in range(n_inputs):
            learn(&net, &rows[order[i], 0], max_edge_age, min_nodes)
            if (n_seen + i + 1) % prune_every == 0:
                prune(&net)
    return nodes[: net.n_nodes].copy(), wins[: net.n_nodes].copy(), edges[: net.n_edges].copy()


cdef Network empty_network(
    double[:, ::1] nodes, int64_t[::1] wins, int64_t[:, ::1] edges, int64_t[::1] scratch
):
    return Network(0, 0, nodes.shape[1], &nodes[0, 0], &wins[0], <Edge*> &edges[0, 0], &scratch[0])


def grow_each(
    const double[:, ::1] rows,
    const int64_t[::1] order,
    const int64_t[::1] n_inputs,
    int64_t max_edge_age,
):
    """Grow one network from each run of ``n_inputs`` in ``order``, pruning midway and at the end.

    Returns the nodes of all, the network of each node, and the edges of all.
    """
    cdef Py_ssize_t network, i, fed = 0, n_nodes = 0, n_edges = 0, room = order.shape[0] + 1
    nodes, edges = np.empty((room, rows.shape[1])), np.empty((room, 4), np.int64)
    owners, wins, scratch = np.empty((3, room), np.int64)
    cdef int64_t[::1] owner = owners
    cdef Network net = empty_network(nodes, wins, edges, scratch)
    with nogil:
        for network in range(n_inputs.shape[0]):
            for i in range(n_inputs[network]):
                learn(&net, &rows[order[fed + i], 0], max_edge_age, 2)
                if i + 1 == n_inputs[network] // 2 or i + 1 == n_inputs[network]:
                    prune(&net)
            fed += n_inputs[network]
            for i in range(net.n_nodes):
                owner[n_nodes + i] = network
            for i in range(net.n_edges):
                net.edges[i].a += n_nodes
                net.edges[i].b += n_nodes
            n_nodes += net.n_nodes
            n_edges += net.n_edges
            net.nodes += net.n_nodes * net.n_features
            net.edges += net.n_edges
            net.n_nodes = net.n_edges = 0
    return nodes[:n_nodes], owners[:n_nodes], edges[:n_edges, :2]


def pool_moments(
    const double[:, ::1] rows,
    const int64_t[::1] members,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
):
    """Mean and covariance of each ``rows[members[start:stop]]``."""
    cdef Py_ssize_t n = rows.shape[1], pool, i, a, b
    means, covariances = np.zeros((starts.shape[0], n)), np.zeros((starts.shape[0], n, n))
    cdef double[:, ::1] mean = means
    cdef double[:, :, ::1] covariance = covariances
    cdef double[::1] gap = np.empty(n)
    cdef double share, weighted
    with nogil:
        for pool in range(starts.shape[0]):
            share = 1.0 / (stops[pool] - starts[pool])
            for i in range(starts[pool], stops[pool]):
                for a in range(n):
                    mean[pool, a] += share * rows[members[i], a]
            for i in range(starts[pool], stops[pool]):
                for a in range(n):
                    gap[a] = rows[members[i], a] - mean[pool, a]
                for a in range(n):
                    weighted = share * gap[a]
                    for b in range(n):
                        covariance[pool, a, b] += weighted * gap[b]
    return means, covariances
