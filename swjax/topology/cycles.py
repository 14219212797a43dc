"""Orders the nodes of a directed graph so that few of its links run backward."""

import heapq

import numpy as np

from swjax.topology.named_graph import NamedGraph, named_graph, successors

_SINK, _SOURCE, _OTHER = range(3)  # The order in which nodes are taken.


def without_cycles(graph: NamedGraph) -> NamedGraph:
    """The graph without the links that run backward in `greedy_order`. An acyclic graph loses none."""
    place = np.argsort(greedy_order(graph))
    return graph.with_links(place[graph.source] < place[graph.target])


def greedy_order(graph: NamedGraph) -> np.ndarray:
    """The nodes in an order in which at most half of the links run backward.

    Nodes leave the graph one at a time. A sink goes to the back, and a source to the front. If there is neither, the
    node whose out-degree most exceeds its in-degree goes to the front. Ties go to the first name.

    Reference:
        Eades, Lin and Smyth, A fast and effective heuristic for the feedback arc set problem, 1993.
    """
    fed_by = successors(graph)
    feeding = successors(named_graph(range(graph.n_nodes), graph.target, graph.source, directed=True))
    out_degree = [len(nodes) for nodes in fed_by]
    in_degree = [len(nodes) for nodes in feeding]

    def priority(node: int) -> tuple[int, int, int]:
        if not out_degree[node]:
            return _SINK, 0, node
        if not in_degree[node]:
            return _SOURCE, 0, node
        return _OTHER, in_degree[node] - out_degree[node], node

    queue = sorted(map(priority, range(graph.n_nodes)))
    is_left = np.ones(graph.n_nodes, bool)
    front: list[int] = []
    back: list[int] = []
    while queue:
        entry = heapq.heappop(queue)
        kind, _, node = entry
        if not is_left[node] or entry != priority(node):
            continue  # The node's degrees have changed since this entry was queued.
        is_left[node] = False
        (back if kind == _SINK else front).append(node)
        for neighbours, degree in ((fed_by[node], in_degree), (feeding[node], out_degree)):
            for neighbour in neighbours[is_left[neighbours]].tolist():
                degree[neighbour] -= 1
                heapq.heappush(queue, priority(neighbour))
    return np.array(front + back[::-1])
