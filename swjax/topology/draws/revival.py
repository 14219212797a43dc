"""Revives dead neurons by moving links to them, so that no link is wasted and their number stays.

A neuron that nothing feeds takes over a link from a neuron that has several. So does a neuron that feeds nothing. Once
each neuron has a link in and a link out, all of them lie on paths from the inputs to the outputs.
"""

from typing import Literal

import numpy as np

from swjax.topology.draws.pairs import Cells
from swjax.topology.draws.sampling import numpy_generator
from swjax.topology.draws.threefry import Keys, Purpose, fold_in
from swjax.topology.layers import Sizes, layer_of

DEAD_NEURON_RULES = ("revive", "keep")

# Whether links may run only to the next layer, to the one after it too, to any later one, or also within a layer.
Reach = Literal["next", "after_next", "later", "within"]


def revived(keys: Keys, cells: Cells, sizes: Sizes, reach: Reach) -> Cells:
    """These graphs without dead neurons, as far as their links suffice. A graph that has none stays as it is."""
    n_neurons = sum(sizes)
    sources, targets = np.divmod(np.sort(cells), n_neurons)
    for key, source, target in zip(fold_in(keys, 0, Purpose.REVIVAL), sources, targets, strict=True):
        is_fed, feeds = np.bincount(target, minlength=n_neurons), np.bincount(source, minlength=n_neurons)
        if is_fed[sizes[0] :].all() and feeds[: -sizes[-1]].all():
            continue
        order = numpy_generator(key).permutation(len(source))
        target[:] = _with_every_neuron_fed(source, target, order, sizes, reach)
        # In the mirrored network, the neurons that feed nothing are those that nothing feeds.
        last = n_neurons - 1
        source[:] = last - _with_every_neuron_fed(last - target, last - source, order, sizes[::-1], reach)
    return sources * n_neurons + targets


def _with_every_neuron_fed(
    source: np.ndarray, target: np.ndarray, order: np.ndarray, sizes: Sizes, reach: Reach
) -> np.ndarray:
    """The links' targets, after each neuron without a link in has taken a spare one that stays forward."""
    target, layer = target.copy(), layer_of(sizes)
    n_links_in = np.bincount(target, minlength=len(layer))
    unfed = np.flatnonzero((n_links_in == 0) & (layer > 0))
    for unfed_layer in np.unique(layer[unfed]).tolist():
        offered = _links_on_offer(layer[source], layer[target], order, unfed_layer, len(sizes) - 1, reach)
        for neuron in unfed[layer[unfed] == unfed_layer].tolist():
            for place in reversed(range(len(offered))):
                link = offered[place]
                if source[link] >= neuron:
                    continue
                del offered[place]
                if n_links_in[target[link]] > 1:
                    n_links_in[target[link]] -= 1
                    target[link], n_links_in[neuron] = neuron, 1
                    break
    return target


def _links_on_offer(
    source_layer: np.ndarray, target_layer: np.ndarray, order: np.ndarray, layer: int, last_layer: int, reach: Reach
) -> list[int]:
    """The links that may end in this layer. Those that already end nearest to it come last, in the random `order`."""
    may_move = target_layer == layer
    if reach == "later":
        may_move |= source_layer < layer
    elif reach == "within" and layer < last_layer:  # A family's links among hidden neurons stay among them.
        may_move |= (source_layer > 0) & (source_layer <= layer) & (target_layer < last_layer)
    links = order[may_move[order]]
    return links[np.argsort(-np.abs(target_layer[links] - layer), kind="stable")].tolist()
