"""Wirings that add links to the regular network, cut some from it, or only keep its number of links."""

import numpy as np

from swjax.topology.draws.pairs import Cells, Pairs, between_layers, with_span
from swjax.topology.draws.regular import Regular, draw_regular, for_every_key
from swjax.topology.draws.sampling import choose
from swjax.topology.draws.threefry import Keys
from swjax.topology.layers import Sizes, count_possible_links, count_regular_links


def draw_all_forward(keys: Keys, regular: Regular) -> Cells:
    """The regular network and every shortcut. A thinned network keeps the same share of the shortcuts."""
    if regular.is_full:
        return for_every_key(keys, between_layers(regular.sizes).all_cells())
    return draw_newman_watts(keys, regular, count_forward_shortcuts(regular))


def count_forward_shortcuts(regular: Regular) -> int:
    """The number of links that `draw_all_forward` adds."""
    return round(count_shortcuts(regular.sizes) * regular.n_links / count_regular_links(regular.sizes))


def count_shortcuts(sizes: Sizes) -> int:
    """The number of pairs that skip a layer or more."""
    return count_possible_links(sizes) - count_regular_links(sizes)


def draw_residual(keys: Keys, regular: Regular) -> Cells:
    """The regular network, and a link from the k-th neuron of each layer to the k-th of the layer after next."""
    return np.hstack([draw_regular(keys, regular), for_every_key(keys, _residual_pairs(regular.sizes).all_cells())])


def count_residual_links(regular: Regular) -> int:
    """The number of links that `draw_residual` adds."""
    return len(_residual_pairs(regular.sizes))


def _residual_pairs(sizes: Sizes) -> Pairs:
    two_layers_on = with_span(sizes, 2)
    target = two_layers_on.first + np.concatenate([np.arange(size) for size in sizes])
    return Pairs(target, np.minimum(target + 1, two_layers_on.stop))


def draw_input_output(keys: Keys, regular: Regular) -> Cells:
    """The regular network, and a link from every input to every output."""
    return np.hstack([draw_regular(keys, regular), for_every_key(keys, _input_output_pairs(regular.sizes).all_cells())])


def count_input_output_links(regular: Regular) -> int:
    """The number of links that `draw_input_output` adds: none, if the network has no hidden layer."""
    return len(_input_output_pairs(regular.sizes))


def _input_output_pairs(sizes: Sizes) -> Pairs:
    return between_layers(sizes, least_span=max(len(sizes) - 1, 2))


def draw_newman_watts(keys: Keys, regular: Regular, n_rewire: int) -> Cells:
    """The regular network and `n_rewire` random shortcuts."""
    shortcuts = choose_links(keys, between_layers(regular.sizes, least_span=2), n_rewire)
    return np.hstack([draw_regular(keys, regular), shortcuts])


def draw_cut_only(keys: Keys, regular: Regular, n_rewire: int) -> Cells:
    """The regular network less `n_rewire` random links."""
    kept = choose(keys, regular.n_links, regular.n_links)[:, n_rewire:]
    return np.take_along_axis(np.sort(draw_regular(keys, regular)), kept, axis=1)


def draw_random_dag(keys: Keys, regular: Regular) -> Cells:
    """As many links as the regular network has, drawn uniformly from the pairs in different layers."""
    return choose_links(keys, between_layers(regular.sizes), regular.n_links)


def choose_links(keys: Keys, pairs: Pairs, count: int) -> Cells:
    """A uniform sample of `count` pairs, or all there are. With one key, a larger sample holds the smaller."""
    return pairs.cells_at(choose(keys, len(pairs), min(count, len(pairs))))
