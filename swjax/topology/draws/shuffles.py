"""Shuffles that keep one property of a graph: its degrees, or how far its links reach."""

import numpy as np

from swjax.topology.draws.degree_shuffle import with_same_degrees
from swjax.topology.draws.pairs import Cells, between_layers, with_span
from swjax.topology.draws.sampling import MOST_LISTED, permuted, sorting_order
from swjax.topology.draws.threefry import Keys, Purpose, bits, fold_in
from swjax.topology.layers import Sizes, count_possible_links, layer_of


def span_shuffled(keys: Keys, cells: Cells, sizes: Sizes) -> Cells:
    """These graphs with each link moved to a random pair that advances as many layers, which may be none."""
    layer = layer_of(sizes)
    source, target = np.divmod(cells, sum(sizes))
    spans = layer[target] - layer[source]
    is_listed = count_possible_links(sizes) <= MOST_LISTED
    shuffled = cells.copy()
    for span in np.unique(spans).tolist():
        pairs = with_span(sizes, span)
        graph, slot = np.nonzero(spans == span)
        ranks = pairs.ranks_of(cells[graph, slot])
        if is_listed and span:
            ranks = _listed_orders(keys, sizes, span)[graph, ranks]
        else:
            for number, key in enumerate(fold_in(keys, span, Purpose.SPAN)):
                ranks[graph == number] = permuted(key, len(pairs), ranks[graph == number])
        shuffled[graph, slot] = pairs.cells_at(ranks)
    return shuffled


def _listed_orders(keys: Keys, sizes: Sizes, span: int) -> np.ndarray:
    """For each key, a random order of the pairs with this span. Every pair has its own word, shorter spans first."""
    start = count_possible_links(sizes) - len(between_layers(sizes, least_span=span))
    return sorting_order(bits(keys, len(with_span(sizes, span)), start))


def degree_shuffled(keys: Keys, cells: Cells, sizes: Sizes) -> Cells:
    """Random networks with the degrees of these, which must have equally many links within layers.

    Links between layers are shuffled among themselves, and so are links within layers. The links that tie an embedded
    graph to the inputs and outputs thus stay out of the graph.
    """
    n_graphs, n_neurons = len(keys), sum(sizes)
    is_within = with_span(sizes, 0).holds(*np.divmod(cells, n_neurons))
    between, within = cells[~is_within].reshape(n_graphs, -1), cells[is_within].reshape(n_graphs, -1)
    within_keys = fold_in(keys, 0, Purpose.WITHIN_LAYERS)
    return np.hstack(
        [
            with_same_degrees(keys, between, n_neurons, levels=layer_of(sizes)),
            # Links that cross one cut between two neurons lie in the same layer, so they stay in it.
            with_same_degrees(within_keys, within, n_neurons, levels=np.arange(n_neurons)),
        ]
    )
