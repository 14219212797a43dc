"""Shuffles that keep one property of a graph: its degrees, or how far its links reach."""

import numpy as np

from swjax.topology.draws.pairs import Cells, Pairs, between_layers, with_span
from swjax.topology.draws.sampling import MOST_LISTED, numpy_generator, permuted, random_steps, sorting_order
from swjax.topology.draws.threefry import Keys, Purpose, Words, bits, fold_in
from swjax.topology.layers import Sizes, count_possible_links, layer_of

_SWAPS_PER_LINK = 20

# Up to this many links, swaps are tried one after another. Above it, every link tries one in each round.
MOST_SWAPPED_IN_TURN = 20_000
_ROUNDS = 20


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
    """These graphs with the targets of random pairs of links swapped. They must have equally many links within layers.

    Links between layers swap among themselves, and so do links within layers. An embedded graph is thus shuffled as
    thoroughly however many links tie it to the inputs and outputs.
    """
    cells = np.sort(cells)
    between, within = between_layers(sizes), with_span(sizes, 0)
    is_within = within.holds(*np.divmod(cells, sum(sizes)))
    within_keys = fold_in(keys, 0, Purpose.WITHIN_LAYERS)
    return np.hstack(
        [
            _swap_targets(keys, cells[~is_within].reshape(len(keys), -1), between),
            _swap_targets(within_keys, cells[is_within].reshape(len(keys), -1), within),
        ]
    )


def _swap_targets(keys: Keys, cells: Cells, pairs: Pairs) -> Cells:
    """Tries the swaps, and skips any that would repeat a link or make one outside `pairs`."""
    n_links = cells.shape[1]
    if n_links < 2:
        return cells
    if n_links > MOST_SWAPPED_IN_TURN:
        return np.stack([_swap_in_rounds(key, graph, pairs) for key, graph in zip(keys, cells, strict=True)])
    firsts, seconds = random_steps(keys, np.arange(_SWAPS_PER_LINK * n_links), (n_links, n_links))
    return np.stack([_swap_in_turn(*walk, pairs) for walk in zip(cells, firsts, seconds, strict=True)])


def _swap_in_turn(cells: np.ndarray, firsts: np.ndarray, seconds: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Tries to swap the targets of each first and second link, one pair after another."""
    source, target = np.divmod(cells, pairs.n_neurons)
    rows, targets = (cells - target).tolist(), target.tolist()
    least, stop = pairs.first[source].tolist(), pairs.stop[source].tolist()
    linked = set(cells.tolist())
    for a, b in zip(firsts.tolist(), seconds.tolist(), strict=True):
        target_a, target_b = targets[a], targets[b]
        if not (least[a] <= target_b < stop[a] and least[b] <= target_a < stop[b]):
            continue
        new_a, new_b = rows[a] + target_b, rows[b] + target_a
        if new_a in linked or new_b in linked:
            continue
        linked.remove(rows[a] + target_a)
        linked.remove(rows[b] + target_b)
        linked.add(new_a)
        linked.add(new_b)
        targets[a], targets[b] = target_b, target_a
    return np.add(rows, targets)


def _swap_in_rounds(key: Words, cells: np.ndarray, pairs: Pairs) -> np.ndarray:
    """The links stand in a random order. In each round they pair off at a random distance, and try a swap."""
    generator, n = numpy_generator(key), pairs.n_neurons
    source, target = np.divmod(generator.permutation(cells), n)
    n_swaps = len(cells) // 2
    for _ in range(_ROUNDS):
        slots = np.roll(np.arange(len(cells)), generator.randint(len(cells)))
        partners = np.stack([slots[:n_swaps], np.roll(slots[-n_swaps:], generator.randint(n_swaps))])
        sources, new_targets = source[partners], target[partners[::-1]]
        allowed = np.flatnonzero(pairs.holds(sources, new_targets).all(axis=0))
        proposed = (sources * n + new_targets).take(allowed, axis=1)
        is_new = occurs_once(np.concatenate([proposed.ravel(), source * n + target]))[: proposed.size]
        made = allowed[is_new.reshape(proposed.shape).all(axis=0)]
        target[partners.take(made, axis=1)] = new_targets.take(made, axis=1)
    return source * n + target


def occurs_once(cells: np.ndarray) -> np.ndarray:
    """Which of the cells equal no other."""
    order = sorting_order(cells)
    twins = np.flatnonzero(np.diff(cells[order]) == 0)
    once = np.ones(len(cells), bool)
    once[order[twins]] = once[order[twins + 1]] = False
    return once
