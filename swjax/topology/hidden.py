"""The undirected measures of the graph among a network's hidden neurons, for stacks of graphs, in NumPy."""

import functools

import numpy as np

from swjax.topology import structure
from swjax.topology.layers import Sizes, hidden_slice
from swjax.topology.paths import Graphs
from swjax.topology.references import RandomGraphs, shuffled

NAMES = ("hidden_clustering", "hidden_path_length", "small_world_index", "degree_heterogeneity")


def hidden_graph(graphs: Graphs, sizes: Sizes) -> structure.Measures:
    """The measures that `measures.hidden_measures` lists.

    Example:
        >>> hidden_graph(np.triu(np.ones((1, 5, 5), bool), 1), (1, 3, 1))["small_world_index"]
        array([1.])
    """
    if len(sizes) == 2:
        return {name: np.full(len(graphs), np.nan) for name in NAMES}
    hidden = structure.undirected(graphs[:, hidden_slice(sizes), hidden_slice(sizes)])
    degree = hidden.sum(2)
    clustering = structure.clustering(hidden)["clustering"]
    path_length = structure.distances(hidden)["path_length"]
    random_clustering, random_path_length = _random_graphs(hidden.shape[1]).means(degree.sum(1) // 2)
    sigma = (clustering / random_clustering) / (path_length / random_path_length)
    values = clustering, path_length, sigma, degree.std(1) / degree.mean(1)
    return {name: np.where(np.isfinite(value), value, np.nan) for name, value in zip(NAMES, values, strict=True)}


@functools.lru_cache(maxsize=32)
def _random_graphs(n_neurons: int) -> RandomGraphs:
    return RandomGraphs(shuffled(~np.tri(n_neurons, dtype=bool)), n_neurons, directed=False)
