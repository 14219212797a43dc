"""Masks to and from networkx graphs, for which the `networkx` extra is needed."""

import collections
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from swjax.errors import InputError
from swjax.topology.layers import Layers, Sizes, layer_of, parse_layers, sizes_for_mask


def to_networkx(mask: ArrayLike, layers: Layers, weights: ArrayLike | None = None) -> Any:
    """A `networkx.DiGraph` whose nodes have a `layer`, and whose edges have a `weight` if weights are given.

    Example:
        >>> import swjax
        >>> graph = to_networkx(swjax.regular("2-3-1"), "2-3-1")
        >>> graph.number_of_edges(), graph.nodes[5]
        (9, {'layer': 2})
    """
    import networkx as nx

    graph = nx.DiGraph()
    sizes = sizes_for_mask(layers, np.shape(mask))
    graph.add_nodes_from((neuron, {"layer": layer}) for neuron, layer in enumerate(layer_of(sizes).tolist()))
    links = np.argwhere(np.asarray(mask)).tolist()
    if weights is None:
        graph.add_edges_from(links)
    else:
        values = np.asarray(weights)
        graph.add_weighted_edges_from((i, j, float(values[i, j])) for i, j in links)
    return graph


def from_networkx(graph: Any) -> tuple[np.ndarray, Sizes]:
    """The mask and layer widths of a directed acyclic graph.

    Nodes go in the layers that their `layer` attributes name, in the graph's order. Without those attributes a node's
    layer is its longest distance from a source, and all sinks form the output layer.

    Example:
        >>> import networkx as nx
        >>> mask, layers = from_networkx(nx.DiGraph([("a", "b"), ("b", "c"), ("a", "c")]))
        >>> layers, int(mask.sum())
        ((1, 1, 1), 3)
    """
    import networkx as nx

    if not graph.is_directed():
        raise InputError("the graph is undirected; a wiring is a networkx.DiGraph whose edges run towards the outputs")
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        raise InputError(
            f"the graph has a cycle, {' -> '.join(map(str, [*cycle, cycle[0]]))}, so it cannot feed forward"
        )
    layer = nx.get_node_attributes(graph, "layer")
    if not layer:
        generations = list(nx.topological_generations(graph))
        layer = {node: depth for depth, nodes in enumerate(generations) for node in nodes}
        layer |= {node: len(generations) - 1 for node in graph if graph.in_degree(node) and not graph.out_degree(node)}
    for node in graph:
        if node not in layer:
            raise InputError(f"node {node!r} has no 'layer' attribute; give one to every node, or to none")
    for source, target in graph.edges():
        if layer[source] >= layer[target]:
            raise InputError(f"the edge {source!r} -> {target!r} does not run to a later layer")
    nodes = sorted(graph, key=layer.__getitem__)
    sizes = parse_layers(tuple(collections.Counter(layer[node] for node in nodes).values()))
    return nx.to_numpy_array(graph, nodelist=nodes, weight=None) != 0, sizes
