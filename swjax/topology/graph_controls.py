"""The controls of a user's graph: the same nodes with shuffled links, with random links, or with none."""

import dataclasses

import numpy as np

from swjax.topology.draws.pairs import between_layers, unordered, with_span
from swjax.topology.draws.sampling import choose, numpy_generator
from swjax.topology.draws.shortcuts import choose_links
from swjax.topology.draws.shuffles import degree_shuffled, occurs_once
from swjax.topology.draws.threefry import Keys, fold_in
from swjax.topology.embedding import PlacedGraph
from swjax.topology.links import Links, from_cells

RANDOM_CONTROLS = ("degree_shuffle", "random")

_ROUNDS_OF_SWAPS = 40
# Some swaps are left untried, or a graph of two links would always end after an even number of them.
_SHARE_OF_SWAPS_TRIED = 0.9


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
    cells = links.source.astype(np.int64) * links.n_neurons + links.target
    if control == "degree_shuffle":
        return from_cells(degree_shuffled(keys, cells[None], sizes)[0], sizes)
    if control == "random":
        within = with_span(sizes, 0)
        n_within = int(within.holds(links.source, links.target).sum())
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
    """The links after many rounds, in each of which they pair off at random and try to swap their targets.

    Reference:
        Maslov and Sneppen, Specificity and stability in topology of protein networks, 2002.
    """
    generator, n_nodes = numpy_generator(keys[0]), len(graph.names)
    links = np.stack([graph.source, graph.target]).astype(np.int64)
    n_links = links.shape[1]

    def cells(pairs: np.ndarray) -> np.ndarray:
        source, target = np.sort(pairs, axis=0) if graph.kind == "undirected" else pairs
        return (source * n_nodes + target).ravel()

    for _ in range(_ROUNDS_OF_SWAPS if n_links > 1 else 0):
        if graph.kind == "undirected":  # Either end of such a link may be the one that is swapped.
            links = np.where(generator.rand(n_links) < 0.5, links, links[::-1])
        partners = generator.permutation(n_links)[: n_links // 2 * 2].reshape(2, -1)
        source, new_target = links[0, partners], links[1, partners[::-1]]
        is_allowed = source < new_target if graph.kind == "forward" else source != new_target
        is_tried = is_allowed.all(axis=0) & (generator.rand(n_links // 2) < _SHARE_OF_SWAPS_TRIED)
        partners, proposed = partners[:, is_tried], np.stack([source, new_target])[..., is_tried]
        is_new = occurs_once(np.concatenate([cells(proposed), cells(links)]))[: partners.size]
        is_made = is_new.reshape(partners.shape).all(axis=0)
        links[1, partners[:, is_made]] = proposed[1][:, is_made]
    return np.divmod(cells(links), n_nodes)
