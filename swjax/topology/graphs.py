"""Masks to and from networkx graphs. Imports no JAX."""

import collections
import numbers
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from swjax.errors import InputError
from swjax.topology.layers import ENDS, MAX_NEURONS, Layers, Sizes, hidden_slice, layer_of, parse_layers, sizes_for_mask

# A graph attribute: how its owner can drop its directions, where that is not by a line of Python.
HOW_TO_UNDIRECT = "how_to_undirect"

_NODES_OF_A_CYCLE_SHOWN = 8


def to_networkx(mask: ArrayLike, layers: Layers, weights: ArrayLike | None = None) -> nx.DiGraph:
    """A `networkx.DiGraph` whose nodes have a `layer`, and whose edges have a `weight` if weights are given.

    Example:
        >>> import swjax
        >>> graph = to_networkx(swjax.regular("2-3-1"), "2-3-1")
        >>> graph.number_of_edges(), graph.nodes[5]
        (9, {'layer': 2})
    """
    graph = nx.DiGraph()
    sizes = sizes_for_mask(layers, np.shape(mask))
    if weights is not None and np.shape(weights) != np.shape(mask):
        raise InputError(f"weights of shape {np.shape(weights)} do not fit a mask of shape {np.shape(mask)}")
    graph.add_nodes_from((neuron, {"layer": layer}) for neuron, layer in enumerate(layer_of(sizes).tolist()))
    links = np.argwhere(np.asarray(mask)).tolist()
    if weights is None:
        graph.add_edges_from(links)
    else:
        values = np.asarray(weights)
        graph.add_weighted_edges_from((i, j, float(values[i, j])) for i, j in links)
    return graph


def from_networkx(graph: nx.DiGraph) -> tuple[NDArray[np.bool_], Sizes]:
    """The mask and layer widths of a directed acyclic graph that is a whole network, inputs and outputs included.

    Nodes go in the layers that their `layer` attributes name, in the graph's order as far as edges within a layer
    allow. Without those attributes a node's layer is its longest distance from a source, and all sinks form the output
    layer.

    Example:
        >>> mask, layers = from_networkx(nx.DiGraph([("a", "b"), ("b", "c"), ("a", "c")]))
        >>> layers, int(mask.sum())
        ((1, 1, 1), 3)
    """
    _check_whole_network(graph)
    layer = nx.get_node_attributes(graph, "layer")
    if not layer:
        generations = list(nx.topological_generations(graph))
        layer = {node: depth for depth, nodes in enumerate(generations) for node in nodes}
        layer |= {node: len(generations) - 1 for node in graph if graph.in_degree(node) and not graph.out_degree(node)}
    for node in graph:
        if node not in layer:
            raise InputError(f"node {node!r} has no 'layer' attribute; give one to every node, or to none")
    inputs = min(layer.values())
    for source, target in graph.edges():
        if layer[source] > layer[target]:
            raise InputError(f"the edge {source!r} -> {target!r} runs back to an earlier layer")
        if layer[target] == inputs:
            raise InputError(f"the edge {source!r} -> {target!r} ends in the first layer; nothing may feed an input")
    return _in_layers(graph, layer)


def dag_network(graph: nx.DiGraph) -> tuple[NDArray[np.bool_], Sizes]:
    """The mask and widths of a directed acyclic graph whose sources are the inputs, and whose sinks are the outputs.

    All other nodes form one hidden layer, with links within it, so graphs of different depths share a shape.

    Example:
        >>> dag_network(nx.path_graph(5, nx.DiGraph))[1]
        (1, 3, 1)
    """
    _check_whole_network(graph)
    return _in_layers(graph, {node: 0 if not graph.pred[node] else 1 if graph.succ[node] else 2 for node in graph})


def embed(graph: nx.Graph, n_inputs: int, n_outputs: int, ends: str = ENDS[0]) -> tuple[NDArray[np.bool_], Sizes]:
    """The mask and widths of a network whose one hidden layer is this graph, undirected or acyclic.

    Nodes are numbered in the order of their names, "n2" before "n10", as far as directed edges allow. An undirected
    edge runs from the lower number to the higher. Self-links and repeated links are dropped, and weights are ignored.

    Args:
        graph: The hidden neurons and their links.
        n_inputs: The width of the input layer.
        n_outputs: The width of the output layer.
        ends: With "all", every input feeds every node and every node feeds every output, so that all graphs of a size
            have the same end links. With "sources_sinks", the inputs feed only the nodes that no other feeds, and only
            the nodes that feed no other feed the outputs, as in RandWire (Xie et al. 2019).

    Example:
        >>> mask, layers = embed(nx.cycle_graph(4), n_inputs=3, n_outputs=2)
        >>> layers, int(mask.sum())  # 3 * 4 + 4 + 4 * 2
        ((3, 4, 2), 24)
    """
    if ends not in ENDS:
        raise InputError(f"ends={ends!r} is not one of {', '.join(ENDS)}")
    graph = simplified(graph)[0]
    sizes = parse_layers((n_inputs, len(graph), n_outputs))
    links = _links_among(graph, _in_order_of_names(graph))
    hidden = hidden_slice(sizes)
    mask = np.zeros((sum(sizes), sum(sizes)), bool)
    mask[hidden, hidden] = links
    mask[: hidden.start, hidden] = True if ends == "all" else ~links.any(0)
    mask[hidden, hidden.stop :] = True if ends == "all" else ~links.any(1, keepdims=True)
    return mask, sizes


def simplified(graph: nx.Graph) -> tuple[nx.Graph, int, int]:
    """The graph without self-links and repeated links, and how many there were of each. A directed cycle is refused.

    Example:
        >>> graph, self_links, repeated = simplified(nx.MultiGraph([(0, 1), (1, 0), (1, 1)]))
        >>> list(graph.edges), self_links, repeated
        ([(0, 1)], 1, 1)
    """
    _check_size(graph)
    n_self_links, n_repeated = nx.number_of_selfloops(graph), 0
    if n_self_links or graph.is_multigraph():
        n_links = graph.number_of_edges() - n_self_links
        graph = nx.DiGraph(graph) if graph.is_directed() else nx.Graph(graph)
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        n_repeated = n_links - graph.number_of_edges()
    if graph.is_directed():
        _check_acyclic(graph)
    return graph, n_self_links, n_repeated


def _check_size(graph: nx.Graph) -> None:
    if not isinstance(graph, nx.Graph):
        raise InputError(f"the graph must be a networkx graph, not {type(graph).__name__}")
    if not 1 <= len(graph) <= MAX_NEURONS:
        raise InputError(f"the graph has {len(graph):,} nodes; a network has from 1 to {MAX_NEURONS:,} neurons")


def _check_whole_network(graph: nx.DiGraph) -> None:
    _check_size(graph)
    if not graph.is_directed():
        raise InputError("the graph is undirected, so it has no inputs or outputs; swjax.embed gives it some")
    _check_acyclic(graph)
    if nx.is_empty(graph) and not nx.get_node_attributes(graph, "layer"):
        raise InputError("the graph has no edges, so it has no outputs")


def _check_acyclic(graph: nx.DiGraph) -> None:
    if nx.is_directed_acyclic_graph(graph):
        return
    cycle = [" ".join(str(edge[0]).split()) for edge in nx.find_cycle(graph)]
    shown = cycle if len(cycle) <= _NODES_OF_A_CYCLE_SHOWN else [*cycle[:_NODES_OF_A_CYCLE_SHOWN], "..."]
    raise InputError(
        f"the graph has a cycle, {' -> '.join([*shown, cycle[0]])}, so it cannot feed forward; remove a link of every "
        f"cycle, or drop the directions: {graph.graph.get(HOW_TO_UNDIRECT, 'pass graph.to_undirected()')}"
    )


def _in_layers(graph: nx.DiGraph, layer: Mapping[Hashable, Any]) -> tuple[NDArray[np.bool_], Sizes]:
    nodes = sorted(graph, key=layer.__getitem__)
    sizes = parse_layers(tuple(collections.Counter(layer[node] for node in nodes).values()))
    return _links_among(graph, nodes), sizes


def _links_among(graph: nx.Graph, nodes: Sequence[Hashable]) -> NDArray[np.bool_]:
    """The upper triangle of the adjacency matrix, with the nodes as near to this order as directed edges allow."""
    number = {node: number for number, node in enumerate(nodes)}
    if graph.is_directed():
        nodes = nx.lexicographical_topological_sort(graph, key=number.__getitem__)
        number = {node: number for number, node in enumerate(nodes)}
    links = np.zeros((len(graph), len(graph)), bool)
    for node, neighbours in graph.adjacency():  # Several times quicker than `nx.to_numpy_array`.
        links[number[node], [number[other] for other in neighbours]] = True
    return np.triu(links, 1)


def _in_order_of_names(graph: nx.Graph) -> list[Hashable]:
    """Sorted, so that the order in which a graph was built or written does not matter. Other objects keep theirs."""
    kinds = {type(node) for node in graph}
    if all(issubclass(kind, numbers.Real) for kind in kinds):
        return sorted(graph)
    if all(issubclass(kind, numbers.Real | str | tuple) for kind in kinds):
        return sorted(graph, key=_natural_key)
    return list(graph)


def _natural_key(node: Hashable) -> tuple[list[Any], str]:
    """Runs of digits compare as numbers."""
    parts: list[Any] = re.split(r"([0-9]{1,18})", str(node))
    parts[1::2] = map(int, parts[1::2])
    return parts, repr(node)
