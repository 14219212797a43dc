"""The regular network, whole or thinned, from which every built-in wiring starts."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from swjax.topology.allocation import Allocation, allocate, describe_thinning
from swjax.topology.draws.pairs import Cells, with_span
from swjax.topology.draws.sampling import choose
from swjax.topology.draws.threefry import Keys, Purpose, fold_in
from swjax.topology.layers import Layers, Sizes, check_link_limit, count_regular_links, format_widths, parse_layers


class Regular(NamedTuple):
    """A network whose links all join adjacent layers. `counts` are the links into each layer after the input."""

    sizes: Sizes
    counts: tuple[int, ...]

    @classmethod
    def of(cls, layers: Layers, density: float | None = None, allocation: Allocation | None = None) -> "Regular":
        """The network with these settings. It is refused if it has too many links."""
        sizes = parse_layers(layers)
        counts = allocate(sizes, density, allocation)
        what = ", ".join(filter(None, (f"layers={format_widths(sizes)}", describe_thinning(density, allocation))))
        check_link_limit(sum(counts), what, "; give it a lower density")
        return cls(sizes, counts)

    @property
    def n_neurons(self) -> int:
        """The number of neurons, inputs and outputs included."""
        return sum(self.sizes)

    @property
    def n_links(self) -> int:
        """The number of links."""
        return sum(self.counts)

    @property
    def is_full(self) -> bool:
        """Whether each layer is fully linked to the next, so that nothing is left to chance."""
        return self.n_links == count_regular_links(self.sizes)


def draw_regular(keys: Keys, regular: Regular) -> Cells:
    """The regular network, in which each layer keeps a uniform sample of its links."""
    if regular.is_full:
        return for_every_key(keys, with_span(regular.sizes, 1).all_cells())
    return draw_layers(keys, regular, range(len(regular.counts)))


def draw_layers(keys: Keys, regular: Regular, layers: Iterable[int]) -> Cells:
    """The links that run from each of these layers to the next. They do not depend on which others are drawn."""
    starts = list(itertools.accumulate(regular.sizes, initial=0))
    parts = []
    for layer in layers:
        n_sources, n_targets = regular.sizes[layer : layer + 2]
        n_pairs, count = n_sources * n_targets, regular.counts[layer]
        if count == n_pairs:
            kept = for_every_key(keys, np.arange(n_pairs))
        else:
            kept = choose(fold_in(keys, layer, Purpose.THINNING), n_pairs, count)
        source, target = np.divmod(kept, n_targets)
        parts.append((starts[layer] + source) * regular.n_neurons + starts[layer + 1] + target)
    return np.hstack(parts)


def for_every_key(keys: Keys, cells: np.ndarray) -> Cells:
    """One graph's links as those of every key's graph."""
    return np.broadcast_to(cells, (len(keys), len(cells)))
