"""The clustering and path length of random graphs, which those of a network are set against."""

import functools
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from swjax.topology import structure
from swjax.topology.paths import Graphs

# For each graph of a sample, the candidate links as i * N + j, in the order in which the graph takes them.
Orders = Int[np.ndarray, "graphs candidates"]

_SIGNIFICANT_BITS = 5


class RandomGraphs:
    """One fixed sample of uniform graphs for every link count. A graph with more links continues that with fewer.

    Args:
        orders: The sample.
        n_neurons: The neurons of each graph.
        directed: Whether paths follow the links' directions.
        interpolated: Whether to measure only counts about 5% apart, and interpolate. The error is far below that of
            the sample itself, and a thousand graphs with different counts then need a few dozen references.

    Example:
        >>> RandomGraphs(np.array([[1, 2, 5]]), 3, directed=False).means(np.array([2, 3])).round(2).tolist()
        [[0.0, 1.0], [1.33, 1.0]]
    """

    def __init__(self, orders: Orders, n_neurons: int, directed: bool, interpolated: bool = True) -> None:
        self.orders, self.n_neurons = orders, n_neurons
        self.directed, self.interpolated = directed, interpolated
        self._measured: Callable[[int], np.ndarray] = functools.cache(self._measure)

    def means(self, n_links: Int[np.ndarray, " graphs"]) -> Float[np.ndarray, "2 graphs"]:
        """The mean clustering, and the mean path length, at each of these link counts."""
        return np.reshape([self._means(count) for count in n_links.tolist()], (-1, 2)).T

    def _means(self, n_links: int) -> np.ndarray:
        step = 2 ** max(n_links.bit_length() - _SIGNIFICANT_BITS, 0) if self.interpolated else 1
        below = n_links - n_links % step
        if below == n_links:
            return self._measured(n_links)
        above = min(below + step, self.orders.shape[1])
        share = (n_links - below) / (above - below)
        return (1 - share) * self._measured(below) + share * self._measured(above)

    def _measure(self, n_links: int) -> np.ndarray:
        masks = np.zeros((len(self.orders), self.n_neurons**2), bool)
        np.put_along_axis(masks, self.orders[:, :n_links], True, axis=1)
        measures = structure.in_batches(self._of_graphs, masks.reshape(-1, self.n_neurons, self.n_neurons))
        return np.array([measures["clustering"].mean(), measures["path_length"].mean()])

    def _of_graphs(self, graphs: Graphs) -> structure.Measures:
        return structure.clustering(graphs) | structure.distances(
            graphs if self.directed else structure.undirected(graphs)
        )


def sample_size(n_neurons: int) -> int:
    """Larger graphs vary less, and need fewer.

    Example:
        >>> sample_size(25), sample_size(120), sample_size(300)
        (64, 16, 1)
    """
    return 64 if n_neurons <= 40 else 16 if n_neurons <= 160 else 1


def shuffled(candidates: np.ndarray) -> Orders:
    """A sample over the links that are true in this square array.

    Example:
        >>> shuffled(np.triu(np.ones((3, 3), bool), 1)).shape
        (64, 3)
    """
    generator = np.random.RandomState(0)  # Unlike `default_rng`, it draws the same in every version of NumPy.
    links = np.flatnonzero(candidates).astype(np.int32)
    return np.stack([generator.permutation(links) for _ in range(sample_size(len(candidates)))])
