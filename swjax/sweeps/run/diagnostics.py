"""The graph measures that a result records for each trial."""

import functools

import jax
import numpy as np

from swjax.results.packing import pack_masks
from swjax.sweeps.batched import on_host
from swjax.topology import structure
from swjax.topology.hidden import hidden_graph
from swjax.topology.layers import Sizes, forward_pairs, spans
from swjax.topology.links import Links, to_mask
from swjax.topology.paths import Graphs
from swjax.topology.references import RandomGraphs, sample_size, shuffled


def measure_links(links: Links) -> dict[str, np.ndarray]:
    """The measures of each of the graphs [graph, room]."""
    return measure_graphs(to_mask(links), links.layers)


def measure_graphs(masks: np.ndarray, sizes: Sizes) -> dict[str, np.ndarray]:
    """`graph_measures` and `hidden_measures` of each mask, and clustering and path length over those of random DAGs.

    Example:
        >>> measure_graphs(np.triu(np.ones((2, 3, 3), bool), 1), (1, 1, 1))["clustering_ratio"]
        array([1., 1.], dtype=float32)
    """
    first_like: dict[bytes, int] = {}
    firsts = [first_like.setdefault(mask.tobytes(), row) for row, mask in enumerate(pack_masks(masks))]
    distinct, twin = np.unique(firsts, return_inverse=True)
    measures = structure.in_batches(functools.partial(_measure, sizes=sizes), masks[distinct])
    return {name: values.astype(np.float32)[twin] for name, values in measures.items()}


def _measure(graphs: Graphs, sizes: Sizes) -> structure.Measures:
    measures = structure.recorded(graphs, sizes)
    # A graph with links within layers may have more than fit between layers, so its references get that freedom too.
    is_layered = ~(graphs & (spans(sizes) <= 0)).any((1, 2))
    reference = np.empty((2, len(graphs)))
    for rows, random_dags in ((is_layered, _dags_between_layers), (~is_layered, _dags_within_layers_too)):
        if rows.any():
            reference[:, rows] = random_dags(sizes).means(measures["links"][rows])
    measures["clustering_ratio"] = measures["clustering"] / reference[0]
    measures["path_length_ratio"] = measures["path_length"] / reference[1]
    return measures | hidden_graph(graphs, sizes)


@functools.lru_cache(maxsize=32)
def _dags_between_layers(sizes: Sizes) -> RandomGraphs:
    """The graphs that `random_dag` draws from the keys 0, 1, 2 and so on."""
    links = np.flatnonzero(spans(sizes) > 0).astype(np.int32)
    with on_host():
        orders = _shuffle(np.arange(sample_size(sum(sizes)), dtype=np.uint32), links)
    return RandomGraphs(np.asarray(orders), sum(sizes), directed=True, interpolated=False)


@functools.lru_cache(maxsize=32)
def _dags_within_layers_too(sizes: Sizes) -> RandomGraphs:
    return RandomGraphs(shuffled(forward_pairs(sizes)), sum(sizes), directed=True)


@functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})  # It runs once for each shape.
@functools.partial(jax.vmap, in_axes=(0, None))
def _shuffle(seed: jax.Array, links: jax.Array) -> jax.Array:
    return jax.random.permutation(jax.random.key(seed, impl="threefry2x32"), links)
