"""How a simplified `NamedGraph` becomes a whole network. `embedding.py` makes it the hidden part of one."""

import numpy as np

from swjax.errors import InputError
from swjax.topology.layers import Sizes, parse_layers
from swjax.topology.links import Links, from_pairs
from swjax.topology.named_graph import NamedGraph, forward_order, sorted_names, successors


def as_whole_network(graph: NamedGraph, layer: np.ndarray) -> Links:
    """The network in which each node lies in the layer given for it."""
    neuron_of = np.argsort(nodes_by_neuron(graph, layer))
    return from_pairs(neuron_of[graph.source], neuron_of[graph.target], sizes_of(layer))


def sizes_of(layer: np.ndarray) -> Sizes:
    """The widths of the layers, given each node's layer."""
    return parse_layers(tuple(np.bincount(layer).tolist()))


def nodes_by_neuron(graph: NamedGraph, layer: np.ndarray) -> np.ndarray:
    """The nodes of a whole network by layer, and then by name as far as the links within a layer allow."""
    return forward_order(graph, np.argsort(layer, kind="stable"))


def natural_layers(graph: NamedGraph) -> np.ndarray:
    """Each node's layer: the one that its attribute names, or else its longest distance from a source.

    Without attributes, all sinks lie in the last layer.
    """
    order = _check_whole_network(graph)
    if graph.given_layers:
        return _given_layers(graph)
    depth = np.zeros(graph.n_nodes, int)
    fed_by = successors(graph)
    for node in order:
        depth[fed_by[node]] = np.maximum(depth[fed_by[node]], depth[node] + 1)
    return np.where(graph.is_sink & ~graph.is_source, depth.max(), depth)


def merged_layers(graph: NamedGraph) -> np.ndarray:
    """Each node's layer, if the sources come first, the sinks last, and all others share one layer."""
    _check_whole_network(graph)
    is_hidden = ~graph.is_source & ~graph.is_sink
    last_layer = 2 if is_hidden.any() else 1
    return np.select([graph.is_source, is_hidden], [0, 1], default=last_layer)


def _check_whole_network(graph: NamedGraph) -> np.ndarray:
    """Refuses a graph that cannot be a whole network. Returns its nodes in an order in which links run forward."""
    if not graph.directed:
        raise InputError("the graph is undirected, so it has no inputs or outputs; swjax.embed gives it some")
    if not graph.n_links and not graph.given_layers:
        raise InputError("the graph has no edges, so it has no outputs")
    return forward_order(graph, np.arange(graph.n_nodes))


def _given_layers(graph: NamedGraph) -> np.ndarray:
    """The layers that the nodes' attributes name, counted from 0."""
    given = graph.given_layers
    for name in graph.names:
        if name not in given:
            raise InputError(f"node {name!r} has no 'layer' attribute; give one to every node, or to none")
    number_of = {label: number for number, label in enumerate(sorted_names(set(given.values())))}
    layer = np.array([number_of[given[name]] for name in graph.names])
    faults = {
        "runs back to an earlier layer": layer[graph.source] > layer[graph.target],
        "ends in the first layer; nothing may feed an input": layer[graph.target] == 0,
    }
    for fault, has_fault in faults.items():
        if has_fault.any():
            link = np.argmax(has_fault)
            source, target = graph.names[graph.source[link]], graph.names[graph.target[link]]
            raise InputError(f"the edge {source!r} -> {target!r} {fault}")
    return layer
