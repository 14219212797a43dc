"""The clustering and path length of random graphs, against which those of a network are set."""

import functools

import numpy as np
from jaxtyping import Float, Int

from swjax.topology.draws.pairs import Pairs
from swjax.topology.draws.shortcuts import choose_links
from swjax.topology.layers import Sizes
from swjax.topology.measuring.batches import Graphs, Measures, large_graph, measure_masks
from swjax.topology.measuring.small_graphs import MOST_SMALL_NEURONS

_SIGNIFICANT_BITS = 5
_EFFORT = 0.25


class RandomGraphs:
    """One fixed sample of uniform graphs for every link count. A graph with more links continues that with fewer.

    Args:
        pairs: The pairs that may be linked.
        sizes: The widths of the layers.
        directed: Whether paths follow the links' directions.
        interpolated: Whether to measure small graphs only at counts about 5% apart, and interpolate. The error is far
            below that of the sample itself, and a thousand different counts then need a few dozen references.
        from_keys: Whether small graphs are those that `random_dag` draws from the keys 0, 1, 2 and so on.
    """

    def __init__(
        self, pairs: Pairs, sizes: Sizes, directed: bool, interpolated: bool = True, from_keys: bool = False
    ) -> None:
        self.pairs, self.sizes, self.directed, self.from_keys = pairs, sizes, directed, from_keys
        self.is_small = sum(sizes) <= MOST_SMALL_NEURONS
        self.interpolated = interpolated and self.is_small
        self._measured = functools.cache(self._measure)

    def means(self, n_links: Int[np.ndarray, " graphs"]) -> Float[np.ndarray, "2 graphs"]:
        """The mean clustering, and the mean path length, at each of these link counts."""
        counts, places = np.unique(n_links, return_inverse=True)
        return np.array([self._means(count) for count in counts.tolist()])[places].T

    def _means(self, n_links: int) -> np.ndarray:
        step = 2 ** max(n_links.bit_length() - _SIGNIFICANT_BITS, 0) if self.interpolated else 1
        below = n_links - n_links % step
        if below == n_links or n_links >= len(self.pairs):
            return self._measured(n_links)
        above = min(below + step, len(self.pairs))
        share = (n_links - below) / (above - below)
        return (1 - share) * self._measured(below) + share * self._measured(above)

    def _measure(self, n_links: int) -> np.ndarray:
        n = sum(self.sizes)
        if self.is_small:
            masks = np.zeros((len(self._orders), n * n), bool)
            np.put_along_axis(masks, self._orders[:, :n_links], True, axis=1)
            measures = measure_masks(self._of_graphs, masks.reshape(-1, n, n), self.sizes)
        else:
            (cells,) = choose_links(_first_keys(1), self.pairs, n_links)
            measures = self._of_graphs(large_graph(*np.divmod(cells, n), self.sizes, _EFFORT))
        return np.array([measures["clustering"].mean(), measures["path_length"].mean()])

    def _of_graphs(self, graphs: Graphs) -> Measures:
        paths = graphs.paths() if self.directed else graphs.undirected.paths()
        return {"clustering": graphs.clustering(), "path_length": paths.mean_length()}

    @functools.cached_property
    def _orders(self) -> Int[np.ndarray, "graphs pairs"]:
        """For each small graph of the sample, the cells of all the pairs, in the order in which it links them."""
        n_graphs = _sample_size(sum(self.sizes))
        if self.from_keys:
            return choose_links(_first_keys(n_graphs), self.pairs, len(self.pairs))
        generator = np.random.RandomState(0)  # Unlike `default_rng`, it draws the same in every version of NumPy.
        return np.stack([generator.permutation(self.pairs.all_cells()) for _ in range(n_graphs)])


def _sample_size(n_neurons: int) -> int:
    """The number of random graphs. Larger graphs vary less, and need fewer."""
    if n_neurons <= 40:
        return 64
    return 16 if n_neurons <= 160 else 1


def _first_keys(count: int) -> np.ndarray:
    """The words of `jax.random.key(0)`, `jax.random.key(1)` and so on."""
    return np.array([(0, seed) for seed in range(count)], np.uint32)
