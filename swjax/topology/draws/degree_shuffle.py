"""The shuffle that keeps every degree, for networks and for directed and undirected graphs.

Two links drawn at random from a deep network can seldom exchange their ends, as one of them would then run backward.
Links that cross the same cut between two levels always can. So each round gives every link one of the cuts that it
crosses, and the links of a cut form a block, in which they trade as `trades.py` describes.
"""

import math

import numpy as np

from swjax.topology.draws.pairs import Cells
from swjax.topology.draws.sampling import permutation, sorting_order, word_stream
from swjax.topology.draws.threefry import Keys
from swjax.topology.draws.trades import traded

# A trade may halve a link's length, so the rounds that a graph needs grow with the logarithm of its depth.
_LEAST_ROUNDS = 48
_ROUNDS_PER_DOUBLING_OF_DEPTH = 20

_PART_BITS = 10  # A block of 16 million links has 1,000 parts.


def with_same_degrees(
    keys: Keys, cells: Cells, n_nodes: int, levels: np.ndarray | None = None, is_directed: bool = True
) -> Cells:
    """For each key and graph, a random graph with the same degrees, in which no link repeats or is a self-link.

    Args:
        keys: A key for each graph.
        cells: The links of each graph.
        n_nodes: The number of nodes in a graph.
        levels: A number for each node, if every link runs from a lower level to a higher and must go on doing so.
        is_directed: Whether links have a direction. Those that have none are given back from their lower ends.
    """
    n_links = cells.shape[1]
    if n_links < 2:
        return cells
    depth = 1 if levels is None else int(levels.max()) + 1
    n_rounds = max(_LEAST_ROUNDS, round(_ROUNDS_PER_DOUBLING_OF_DEPTH * math.log2(depth)))
    source, target = np.divmod(cells.astype(np.int64), n_nodes)
    if is_directed and levels is None:
        source, target = _with_like_nodes_exchanged(keys, source, target, n_nodes)

    for number, words in enumerate(word_stream(keys, 1 + n_nodes + n_links, n_rounds)):
        shift_word, node_words, link_words = words[:, :1], words[:, 1 : 1 + n_nodes], words[:, 1 + n_nodes :]
        # Nodes trade with their neighbours in number, so each round numbers them anew.
        node_with_label = sorting_order(node_words)
        label_of_node = sorting_order(node_with_label)
        source_label, target_label = _look_up(label_of_node, source, target)

        if levels is not None:
            # The shift gives every cut its chance to be the roundest.
            shift = shift_word % 2 ** depth.bit_length()
            block = _roundest_cut(levels[source] + shift, levels[target] + shift)
        else:
            # The labels stand in for levels. A cut lies between a block's sources and targets, so no self-link arises.
            if not is_directed:
                source_label, target_label = _lower_first(source_label, target_label)
            block = 2 * _roundest_cut(*_lower_first(source_label, target_label)) + (source_label < target_label)

        source_label, target_label = _after_round(number, block, source_label, target_label, link_words)
        source, target = _look_up(node_with_label, source_label, target_label)

    if not is_directed:
        source, target = _lower_first(source, target)
    return source * n_nodes + target


def _with_like_nodes_exchanged(
    keys: Keys, source: np.ndarray, target: np.ndarray, n_nodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The links after nodes of equal degrees change places at random. Trades alone cannot reverse every triangle."""
    out_degree, in_degree = (
        np.stack([np.bincount(ends, minlength=n_nodes) for ends in side]) for side in (source, target)
    )
    degrees = out_degree * n_nodes + in_degree
    place_by_degrees = sorting_order(sorting_order(degrees))
    random_order_by_degrees = np.lexsort((permutation(keys, n_nodes), degrees))
    new_node = np.take_along_axis(random_order_by_degrees, place_by_degrees, axis=1)
    return _look_up(new_node, source, target)


def _roundest_cut(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Of the numbers above `lower` and up to `upper`, the one that ends in most binary zeros.

    A link's cut lies just below that level. Links with the same cut still have it after they exchange their ends.

    Example:
        >>> _roundest_cut(np.array([4, 4, 3, 7]), np.array([5, 7, 7, 15])).tolist()
        [5, 6, 4, 8]
    """
    _, n_bits_that_differ = np.frexp(lower ^ upper)
    n_zeros = n_bits_that_differ - 1
    return upper >> n_zeros << n_zeros


def _after_round(
    number: int, block: np.ndarray, source: np.ndarray, target: np.ndarray, words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sources and targets after the round with this number. Kinds of round take turns, as no one suits all graphs.

    In a block that is nearly full, only hands that lack a link can trade, and they find each other by their size. A
    hub gives a small partner only a few links, so it needs many partners, and has one in each part of a block.
    """
    sources_trade = number % 2 == 0
    pairs_like_sizes = number % 3 == 0
    row, column = (source, target) if sources_trade else (target, source)
    if not pairs_like_sizes:
        block = _split_by_column(block, column)
    row, column = traded(block, row, column, words, pairs_like_sizes)
    return (row, column) if sources_trade else (column, row)


def _split_by_column(block: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Smaller blocks, each with a part of the columns. A full square block gives parts of four columns."""
    block_in_batch = block + np.arange(len(block))[:, None] * (block.max() + 1)
    block_sizes = np.bincount(block_in_batch.ravel())
    n_parts = np.maximum(np.sqrt(block_sizes) / 4, 1).astype(np.int64)
    return block << _PART_BITS | column % n_parts[block_in_batch]


def _look_up(table: np.ndarray, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries of a table [graph, node] for both ends [graph, link] of the links."""
    graph_starts = np.arange(len(table))[:, None] * table.shape[1]
    return table.take(graph_starts + source), table.take(graph_starts + target)


def _lower_first(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.minimum(one, other), np.maximum(one, other)
