"""Masks and links to and from networkx graphs."""

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from swjax.errors import InputError
from swjax.topology.embedding import Embedding, as_network, place
from swjax.topology.embedding_names import EMBEDDINGS
from swjax.topology.ends import Ends
from swjax.topology.layers import ENDS, Layers, Sizes, layer_of, sizes_for_mask
from swjax.topology.links import Links, to_mask
from swjax.topology.named_graph import NamedGraph, from_networkx_graph, simplified
from swjax.topology.placement import as_whole_network, merged_layers, natural_layers

WiringAndLayers = tuple[NDArray[np.bool_] | Links, Sizes]


def to_networkx(mask: ArrayLike | Links, layers: Layers | None = None, weights: ArrayLike | None = None) -> nx.DiGraph:
    """A `networkx.DiGraph` whose nodes have a `layer`, and whose edges have a `weight` if weights are given.

    Args:
        mask: A boolean [N, N] array, or the `Links` of one graph.
        layers: The widths of the layers. `Links` need none.
        weights: An [N, N] array for a mask, and one number for each slot of `Links`.

    Example:
        >>> import swjax
        >>> graph = to_networkx(swjax.regular("2-3-1"), "2-3-1")
        >>> graph.number_of_edges(), graph.nodes[5]
        (9, {'layer': 2})
    """
    if isinstance(mask, Links):
        if mask.source.ndim != 1:
            raise InputError(f"to_networkx takes the links of one graph, not a stack of shape {mask.source.shape}")
        sizes = sizes_for_mask(mask.layers if layers is None else layers, (mask.n_neurons, mask.n_neurons))
        present = np.asarray(mask.present)
        source, target = np.asarray(mask.source)[present], np.asarray(mask.target)[present]
    else:
        if layers is None:
            raise InputError("to_networkx needs the layers of a mask")
        sizes = sizes_for_mask(layers, np.shape(mask))
        present = np.asarray(mask, bool)
        source, target = np.nonzero(present)
    if weights is not None and np.shape(weights) != present.shape:
        raise InputError(f"weights of shape {np.shape(weights)} do not fit a wiring of shape {present.shape}")

    graph = nx.DiGraph()
    graph.add_nodes_from((neuron, {"layer": layer}) for neuron, layer in enumerate(layer_of(sizes).tolist()))
    if weights is None:
        graph.add_edges_from(zip(source.tolist(), target.tolist(), strict=True))
    else:
        values = np.asarray(weights, float)[present]
        graph.add_weighted_edges_from(zip(source.tolist(), target.tolist(), values.tolist(), strict=True))
    return graph


def from_networkx(graph: nx.DiGraph, *, as_links: bool = False) -> WiringAndLayers:
    """The mask and layer widths of a directed acyclic graph that is a whole network, inputs and outputs included.

    Nodes go in the layers that their `layer` attributes name. Without those attributes a node's layer is its longest
    distance from a source, and all sinks form the output layer. Within a layer, nodes are in the order of their names,
    as far as edges within it allow. With `as_links`, `Links` take the place of the mask.

    Example:
        >>> mask, layers = from_networkx(nx.DiGraph([("a", "b"), ("b", "c"), ("a", "c")]))
        >>> layers, int(mask.sum())
        ((1, 1, 1), 3)
    """
    named = _without_repeats(graph)
    return _with_layers(as_whole_network(named, natural_layers(named)), as_links)


def dag_network(graph: nx.DiGraph, *, as_links: bool = False) -> WiringAndLayers:
    """The mask and widths of a directed acyclic graph whose sources are the inputs, and whose sinks are the outputs.

    All other nodes form one hidden layer, with links within it, so graphs of different depths share a shape. Nodes are
    ordered as by `from_networkx`. With `as_links`, `Links` take the place of the mask.

    Example:
        >>> dag_network(nx.path_graph(5, nx.DiGraph))[1]
        (1, 3, 1)
    """
    named = _without_repeats(graph)
    return _with_layers(as_whole_network(named, merged_layers(named)), as_links)


def embed(
    graph: nx.Graph,
    n_inputs: int,
    n_outputs: int,
    ends: Ends = ENDS[0],
    *,
    embedding: str = EMBEDDINGS[0],
    rounds: int | None = None,
    node_width: int | None = None,
    as_links: bool = False,
) -> WiringAndLayers:
    """The mask and widths of a network whose hidden neurons are the nodes of this graph.

    Nodes are numbered in the order of their names, "n2" before "n10", as far as directed edges allow.
    Self-links and repeated links are dropped, and weights are ignored.

    Args:
        graph: The hidden neurons and their links.
        n_inputs: The width of the input layer.
        n_outputs: The width of the output layer.
        ends: With "all", every input feeds every node and every node feeds every output, so that all graphs of a size
            have the same end links. With "sources_sinks", the inputs feed only the nodes that no other feeds, and only
            the nodes that feed no other feed the outputs, as in RandWire (Xie et al. 2019). A dict names the nodes
            under "inputs" and "outputs".
        embedding: With "direct", the graph is one hidden layer. It may have no directed cycle, and an undirected edge
            runs from the lower number to the higher. "break_cycles" first drops the links that run backward in the
            order of Eades, Lin and Smyth (1993). "unroll" gives each node a block of neurons in each of several layers,
            which feeds that node's block and its neighbours' blocks in the next layer (You et al. 2020).
        rounds: The number of hidden layers of an unrolled graph, by default 3.
        node_width: The number of neurons in a node's block, by default 1.
        as_links: Whether `Links` take the place of the mask. They need far less memory for a large sparse graph.

    Example:
        >>> mask, layers = embed(nx.cycle_graph(4), n_inputs=3, n_outputs=2)
        >>> layers, int(mask.sum())  # 3 * 4 + 4 + 4 * 2
        ((3, 4, 2), 24)
        >>> embed(nx.cycle_graph(4, nx.DiGraph), 3, 2, embedding="unroll", rounds=2, node_width=5)[1]
        (3, 20, 20, 2)
    """
    named, _, _ = simplified(from_networkx_graph(graph))
    rule = Embedding.of(embedding, ends, rounds, node_width)
    return _with_layers(as_network(place(named, rule), rule, (n_inputs, n_outputs)), as_links)


def _without_repeats(graph: nx.DiGraph) -> NamedGraph:
    """The graph with each link once. Its self-links stay, and are refused later as cycles."""
    named = from_networkx_graph(graph)
    return named.with_links(~named.is_repeat)


def _with_layers(links: Links, as_links: bool) -> WiringAndLayers:
    return (links if as_links else to_mask(links)), links.layers
