"""The small-world rewiring of Simard, Nadeau and Kröger (2005).

Think of a list of all the pairs in different layers, with the linked ones first. A step swaps one of those with a later
entry. The list is never made: each linked place is followed back through the swaps, to where its entry stood at first.
"""

import numpy as np

from swjax.topology.draws.pairs import Cells, between_layers
from swjax.topology.draws.regular import Regular, draw_regular
from swjax.topology.draws.sampling import random_steps, sorting_order
from swjax.topology.draws.threefry import Keys
from swjax.topology.layers import Sizes

_STEPS_AT_ONCE = 2**17


def draw_small_world(keys: Keys, regular: Regular, n_rewire: int) -> Cells:
    """The regular network after `n_rewire` steps."""
    return rewired(keys, draw_regular(keys, regular), regular.sizes, n_rewire)


def rewired(keys: Keys, cells: Cells, sizes: Sizes, n_rewire: int) -> Cells:
    """These graphs, whose links must all run between layers, after `n_rewire` steps."""
    n_links = cells.shape[1]
    if not (n_links and n_rewire):
        return cells
    pairs, cells = between_layers(sizes), np.sort(cells)
    origins = _origins(keys, n_links, len(pairs), n_rewire)
    origins = np.sort(origins.astype(np.uint32)).astype(np.int64)  # The searches below are much faster in order.

    # The links that are new are those whose entries stood among the absent pairs.
    graph, slot = np.nonzero(origins >= n_links)
    ranks = _absent_ranks(pairs.ranks_of(cells), len(pairs), graph, origins[graph, slot] - n_links)
    cells = np.take_along_axis(cells, np.minimum(origins, n_links - 1), axis=1)
    cells[graph, slot] = pairs.cells_at(ranks)
    return cells


def _origins(keys: Keys, n_links: int, n_pairs: int, n_steps: int) -> np.ndarray:
    """For each graph and linked place, where the entry that ends there stood before the first step."""
    list_starts = np.arange(len(keys))[:, None] * n_pairs  # The graphs' lists lie end to end.
    places = (list_starts + np.arange(n_links)).ravel()
    steps_at_once = max(_STEPS_AT_ONCE // len(keys), n_links)
    for start in reversed(range(0, n_steps, steps_at_once)):
        steps = np.arange(start, min(start + steps_at_once, n_steps))
        cut, choice = random_steps(keys, steps, (n_links, n_pairs - n_links + 1))
        added = np.where(choice == 0, cut, n_links - 1 + choice)  # The choice 0 puts back the link just cut.
        places = _before_swaps(places, np.stack([list_starts + cut, list_starts + added], axis=-1).ravel())
    return places.reshape(len(keys), n_links) - list_starts


def _before_swaps(places: np.ndarray, touched: np.ndarray) -> np.ndarray:
    """Where the entries at these places stood before some swaps. `touched` lists each swap's two places in turn."""
    by_place = sorting_order(touched)
    sorted_places = touched[by_place]
    # For each touch, the one before it at the same place, or -1.
    previous = np.full(len(touched), -1)
    previous[by_place[1:]] = np.where(sorted_places[1:] == sorted_places[:-1], by_place[:-1], -1)

    last = np.searchsorted(sorted_places, places, side="right") - 1
    moving = np.flatnonzero(sorted_places[last] == places)
    touches, places = by_place[last[moving]], places.copy()
    while len(moving):
        partners = touches ^ 1  # The entry came from the other place of the same swap.
        places[moving] = touched[partners]
        touches = previous[partners]
        moving, touches = moving[touches >= 0], touches[touches >= 0]
    return places


def _absent_ranks(linked_ranks: np.ndarray, n_pairs: int, graph: np.ndarray, number: np.ndarray) -> np.ndarray:
    """The rank of the `number`-th pair that is absent from `graph`, given each graph's sorted ranks of links."""
    n_graphs, n_links = linked_ranks.shape
    absent_before = linked_ranks - np.arange(n_links) + np.arange(n_graphs)[:, None] * n_pairs
    links_before = np.searchsorted(absent_before.ravel(), graph * n_pairs + number, side="right") - graph * n_links
    return number + links_before
