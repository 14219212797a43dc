"""The sets of measures that a sweep records, for small graphs and large ones alike."""

import functools

import numpy as np

from swjax.topology.draws.pairs import between_layers, forward, unordered
from swjax.topology.layers import Sizes
from swjax.topology.measuring.batches import Graphs, Measures
from swjax.topology.measuring.references import RandomGraphs

HIDDEN_NAMES = ("hidden_clustering", "hidden_path_length", "small_world_index", "degree_heterogeneity")
TRIAL_NAMES = (
    *("d_global", "d_local", "clustering", "path_length", "links", "live_links", "no_input_neurons"),
    *("no_output_neurons", "io_path_length", "io_pairs_joined", "clustering_ratio", "path_length_ratio"),
    *HIDDEN_NAMES,
)


def of_whole_network(graphs: Graphs) -> Measures:
    """The directed measures that `graph_measures` gives."""
    paths, through = graphs.paths(), graphs.input_output_paths()
    return {
        "d_global": 1 / paths.efficiency(graphs.n_neurons),
        "d_local": 1 / graphs.local_efficiency(),
        "clustering": graphs.clustering(),
        "path_length": paths.mean_length(),
        **graphs.counts()._asdict(),
        "io_path_length": through.mean_length(),
        "io_pairs_joined": through.number / (graphs.sizes[0] * graphs.sizes[-1]),
    }


def of_hidden_graph(graphs: Graphs) -> Measures:
    """The undirected measures that `hidden_measures` gives, each NaN where it is undefined."""
    if len(graphs.sizes) == 2:
        return {name: np.full(graphs.n_graphs, np.nan) for name in HIDDEN_NAMES}
    hidden = graphs.undirected.hidden()
    degrees, clustering, path_length = hidden.degrees(), hidden.clustering(), hidden.paths().mean_length()
    random_clustering, random_path_length = _random_graphs(hidden.n_neurons).means(degrees.sum(axis=1) // 2)
    sigma = (clustering / random_clustering) / (path_length / random_path_length)
    values = clustering, path_length, sigma, degree_heterogeneity(graphs)
    return {name: np.where(np.isfinite(value), value, np.nan) for name, value in zip(HIDDEN_NAMES, values, strict=True)}


def degree_heterogeneity(graphs: Graphs) -> np.ndarray:
    """The standard deviation of the degrees among the hidden neurons, over their mean."""
    if len(graphs.sizes) == 2:
        return np.full(graphs.n_graphs, np.nan)
    degrees = graphs.undirected.hidden().degrees()
    return degrees.std(axis=1) / degrees.mean(axis=1)


def of_trial(graphs: Graphs) -> Measures:
    """Both of those sets, and the clustering and the path length over those of random DAGs with as many links."""
    measures = of_whole_network(graphs)
    # A graph with links within layers may have more than fit between layers, so its references get that freedom too.
    within_layers = graphs.has_links_within_layers()
    reference = np.empty((2, graphs.n_graphs))
    for within in np.unique(within_layers).tolist():
        rows = within_layers == within
        reference[:, rows] = _random_dags(graphs.sizes, within).means(measures["links"][rows])
    measures["clustering_ratio"] = measures["clustering"] / reference[0]
    measures["path_length_ratio"] = measures["path_length"] / reference[1]
    return measures | of_hidden_graph(graphs)


@functools.lru_cache(maxsize=32)
def _random_graphs(n_neurons: int) -> RandomGraphs:
    return RandomGraphs(unordered(n_neurons), (n_neurons,), directed=False)


@functools.lru_cache(maxsize=64)
def _random_dags(sizes: Sizes, within_layers: bool) -> RandomGraphs:
    if within_layers:
        return RandomGraphs(forward(sizes), sizes, directed=True)
    return RandomGraphs(between_layers(sizes), sizes, directed=True, interpolated=False, from_keys=True)
