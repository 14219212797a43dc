"""The pairs of neurons that a wiring may link, numbered without being listed."""

import numpy as np
from jaxtyping import Int

from swjax.topology.layers import Sizes, layer_of

# The links of some graphs, each link as source * N + target, in any order.
Cells = Int[np.ndarray, "graphs links"]


class Pairs:
    """The pairs in which neuron i feeds a neuron from `first[i]` to below `stop[i]`.

    A pair's rank is its place among them, by source and then by target.

    Example:
        >>> pairs = between_layers((1, 1, 1))
        >>> len(pairs), [divmod(cell, 3) for cell in pairs.cells_at(np.arange(3)).tolist()]
        (3, [(0, 1), (0, 2), (1, 2)])
    """

    def __init__(self, first: np.ndarray, stop: np.ndarray | int) -> None:
        self.n_neurons = len(first)
        self.first = first.astype(np.int64)
        self.stop = np.maximum(stop, self.first)
        self._ranks_so_far = np.cumsum(self.stop - self.first)
        # A source's cells and ranks both rise by one from pair to pair, so they differ by a constant.
        self._cell_less_rank = np.arange(self.n_neurons) * self.n_neurons + self.stop - self._ranks_so_far

    def __len__(self) -> int:
        return int(self._ranks_so_far[-1])

    def cells_at(self, ranks: np.ndarray) -> np.ndarray:
        """The cells of the pairs with these ranks."""
        return ranks + self._cell_less_rank[np.searchsorted(self._ranks_so_far, ranks, side="right")]

    def ranks_of(self, cells: np.ndarray) -> np.ndarray:
        """The ranks of these cells, which must be among the pairs."""
        return cells - self._cell_less_rank[cells // self.n_neurons]

    def holds(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Which of these links are among the pairs."""
        return (self.first[source] <= target) & (target < self.stop[source])

    def all_cells(self) -> np.ndarray:
        """The cell of every pair."""
        return np.arange(len(self)) + np.repeat(self._cell_less_rank, self.stop - self.first)


def between_layers(sizes: Sizes, least_span: int = 1) -> Pairs:
    """The pairs that advance at least so many layers."""
    return Pairs(_start_of_layer_ahead(sizes, least_span), sum(sizes))


def with_span(sizes: Sizes, span: int) -> Pairs:
    """The pairs that advance exactly so many layers. Those of span 0 run forward within a layer after the input."""
    first = _start_of_layer_ahead(sizes, span) if span else forward(sizes).first
    return Pairs(first, _start_of_layer_ahead(sizes, span + 1))


def forward(sizes: Sizes) -> Pairs:
    """Every pair that a feed-forward network may link: to a higher number, but never to an input."""
    return Pairs(np.maximum(np.arange(sum(sizes)) + 1, sizes[0]), sum(sizes))


def unordered(n_neurons: int) -> Pairs:
    """Every pair of so many neurons once, from the lower number to the higher."""
    return Pairs(np.arange(n_neurons) + 1, n_neurons)


def _start_of_layer_ahead(sizes: Sizes, span: int) -> np.ndarray:
    """For each neuron, the first neuron so many layers on, or N where the network ends before that."""
    starts = np.cumsum((0, *sizes))
    return starts[np.minimum(layer_of(sizes) + span, len(sizes))]
