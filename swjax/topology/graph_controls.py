"""The controls of a user's graph: the same nodes with shuffled links, with random links, or with none."""

import dataclasses

import numpy as np

from swjax.topology.draws.degree_shuffle import with_same_degrees
from swjax.topology.draws.pairs import between_layers, unordered, with_span
from swjax.topology.draws.sampling import choose
from swjax.topology.draws.shortcuts import choose_links
from swjax.topology.draws.shuffles import degree_shuffled
from swjax.topology.draws.threefry import Keys, fold_in
from swjax.topology.embedding import PlacedGraph
from swjax.topology.links import Links, from_cells

RANDOM_CONTROLS = ("degree_shuffle", "random")


def control_graph(graph: PlacedGraph, control: str, keys: Keys) -> PlacedGraph:
    """The graph with its links replaced. Its nodes and its ends stay. `keys` holds one key."""
    if control == "none":
        return graph
    if control == "degree_shuffle":
        source, target = _shuffled_links(graph, keys)
    elif control == "random":
        source, target = _random_links(graph, keys)
    else:
        source, target = graph.source[:0], graph.target[:0]
    return dataclasses.replace(graph, source=source, target=target)


def control_network(links: Links, control: str, keys: Keys) -> Links:
    """A whole network with its links replaced. As many of them as before lie within layers. `keys` holds one key."""
    if control == "none":
        return links
    sizes = links.layers
    source, target = links.source[links.present], links.target[links.present]
    cells = source.astype(np.int64) * links.n_neurons + target
    if control == "degree_shuffle":
        return from_cells(degree_shuffled(keys, cells[None], sizes)[0], sizes)
    if control == "random":
        within = with_span(sizes, 0)
        n_within = int(within.holds(source, target).sum())
        drawn_between = choose_links(fold_in(keys, 0), between_layers(sizes), len(cells) - n_within)
        drawn_within = choose_links(fold_in(keys, 1), within, n_within)
        return from_cells(np.concatenate([drawn_between[0], drawn_within[0]]), sizes)
    return from_cells(cells[:0], sizes)


def _random_links(graph: PlacedGraph, keys: Keys) -> tuple[np.ndarray, np.ndarray]:
    """As many links as the graph has, drawn uniformly from the pairs that it may link."""
    n_nodes, n_links = len(graph.names), len(graph.source)
    if not n_links:
        return graph.source, graph.target
    if graph.kind != "directed":
        return np.divmod(choose_links(keys, unordered(n_nodes), n_links)[0], n_nodes)
    source, other = np.divmod(choose(keys, n_nodes * (n_nodes - 1), n_links)[0], n_nodes - 1)
    return source, other + (other >= source)


def _shuffled_links(graph: PlacedGraph, keys: Keys) -> tuple[np.ndarray, np.ndarray]:
    """Random links that give each node the degrees that it has in the graph."""
    n_nodes = len(graph.names)
    cells = graph.source.astype(np.int64) * n_nodes + graph.target
    levels = np.arange(n_nodes) if graph.kind == "forward" else None
    shuffled = with_same_degrees(keys, cells[None], n_nodes, levels, is_directed=graph.kind != "undirected")
    return np.divmod(shuffled[0], n_nodes)
