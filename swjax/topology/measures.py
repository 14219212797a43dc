"""Graph measures of a mask, or of `Links`. Efficiencies follow Latora and Marchiori, as in Simard et al. 2005.

All ignore self-links. They are computed on the host, by a callback under `jit` and `vmap`. The single measures are
exact up to 4,096 neurons, and estimated from samples above that. With `Links`, `layers` may be left out.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from swjax.errors import InputError
from swjax.topology.layers import Layers, Sizes, sizes_for_mask
from swjax.topology.links import Links, check_links, is_traced, sizes_of
from swjax.topology.measuring import recorded
from swjax.topology.measuring.batches import Graphs, Measure, Measures, measure_lists, measure_masks
from swjax.topology.measuring.small_graphs import MOST_SMALL_NEURONS

MOST_EXACT_NEURONS = 4096

Scalar = Float[Array, ""]


class DeadNeurons(NamedTuple):
    """The numbers of neurons that take no part in the network's output.

    Attributes:
        no_input: The neurons, other than inputs, that nothing feeds.
        no_output: The neurons, other than outputs, with no path to an output.
    """

    no_input: Int[Array, ""]
    no_output: Int[Array, ""]


def global_efficiency(mask: ArrayLike | Links, directed: bool = True) -> Scalar:
    """The mean of 1 / distance over ordered pairs of neurons. D_global is its inverse.

    Example:
        >>> import swjax
        >>> round(float(global_efficiency(swjax.regular("1-1-1"))), 4)  # (1 + 1 + 1/2) / 6
        0.4167
    """
    return _single(lambda graphs: graphs.paths().efficiency(graphs.n_neurons), mask, _any_sizes(mask), directed)


def local_efficiency(
    mask: ArrayLike | Links, layers: Layers | None = None, directed: bool = True, layer_mates: bool = True
) -> Scalar:
    """The mean efficiency of each neuron's subgraph. D_local is its inverse.

    The subgraph holds the neuron's in- and out-neighbours and, as in the paper, its layer mates, but not the neuron
    itself. Leaving the layer mates out gives the usual definition.

    Example:
        >>> import swjax
        >>> float(local_efficiency(swjax.regular("5x5"), "5x5", layer_mates=False))
        0.0
    """
    return _single(lambda graphs: graphs.local_efficiency(layer_mates), mask, _sizes(mask, layers), directed)


def d_global(mask: ArrayLike | Links, directed: bool = True) -> Scalar:
    """The global connectivity length, 1 / `global_efficiency`; infinite where that is 0.

    Example:
        >>> import swjax
        >>> round(float(d_global(swjax.regular("1-1-1"))), 4)
        2.4
    """
    return 1 / global_efficiency(mask, directed)


def d_local(
    mask: ArrayLike | Links, layers: Layers | None = None, directed: bool = True, layer_mates: bool = True
) -> Scalar:
    """The local connectivity length, 1 / `local_efficiency`; infinite where that is 0.

    Example:
        >>> import swjax
        >>> float(d_local(swjax.regular("2-2"), "2-2"))
        3.0
    """
    return 1 / local_efficiency(mask, layers, directed, layer_mates)


def clustering_coefficient(mask: ArrayLike | Links) -> Scalar:
    """Watts and Strogatz's C: the mean share of a neuron's pairs of neighbours that are linked, ignoring direction.

    Example:
        >>> import swjax
        >>> float(clustering_coefficient(swjax.all_forward("1-1-1")))
        1.0
    """
    return _single(lambda graphs: graphs.clustering(), mask, _any_sizes(mask))


def path_length(mask: ArrayLike | Links, directed: bool = True) -> Scalar:
    """Watts and Strogatz's L: the mean distance between neurons that a path joins; infinite if none does.

    Example:
        >>> import swjax
        >>> round(float(path_length(swjax.regular("1-1-1"))), 4)
        1.3333
    """
    return _single(lambda graphs: graphs.paths().mean_length(), mask, _any_sizes(mask), directed)


def dead_neurons(mask: ArrayLike | Links, layers: Layers | None = None) -> DeadNeurons:
    """Counts the neurons that nothing feeds, and those with no path to an output.

    Example:
        >>> import swjax
        >>> mask = swjax.regular("1-2-1").at[0, 1].set(False)
        >>> int(dead_neurons(mask, "1-2-1").no_input)
        1
    """
    measures = _on_host(lambda graphs: graphs.counts()._asdict(), mask, _sizes(mask, layers), MOST_SMALL_NEURONS)
    return DeadNeurons(measures["no_input_neurons"], measures["no_output_neurons"])


def graph_measures(mask: ArrayLike | Links, layers: Layers | None = None) -> dict[str, Array]:
    """Every directed measure that a sweep records for a trial.

    As in a sweep, all but the counts are estimated from samples if the network has more than 400 neurons.

    Example:
        >>> import swjax
        >>> int(graph_measures(swjax.regular("5x5"), "5x5")["live_links"])
        100
    """
    return _on_host(recorded.of_whole_network, mask, _sizes(mask, layers), MOST_SMALL_NEURONS)


def hidden_measures(mask: ArrayLike | Links, layers: Layers | None = None) -> dict[str, Scalar]:
    """The usual undirected measures of the graph among the hidden neurons, each NaN where it is undefined.

    They are `hidden_clustering`; `hidden_path_length`, over the pairs that a path joins; `small_world_index`, which is
    σ = (C / C_random) / (L / L_random) against random graphs with as many neurons and links; and
    `degree_heterogeneity`, the standard deviation of the degrees over their mean. As in a sweep, the first three are
    estimated from samples if there are more than 400 hidden neurons.

    Example:
        >>> import swjax
        >>> ring = swjax.watts_strogatz(jax.random.key(0), "5-6x6-5", p=0)
        >>> round(float(hidden_measures(ring, "5-6x6-5")["hidden_clustering"]), 4)
        0.6667

    Reference:
        Humphries and Gurney, Network 'small-world-ness', 2008.
    """
    return _on_host(recorded.of_hidden_graph, mask, _sizes(mask, layers), MOST_SMALL_NEURONS)


def _single(
    measure: Callable[[Graphs], np.ndarray], mask: ArrayLike | Links, sizes: Sizes, directed: bool = True
) -> Scalar:
    def named(graphs: Graphs) -> Measures:
        return {"value": measure(graphs if directed else graphs.undirected)}

    return _on_host(named, mask, sizes, MOST_EXACT_NEURONS)["value"]


def _sizes(mask: ArrayLike | Links, layers: Layers | None) -> Sizes:
    """The layers of the wiring, for the measures that depend on them."""
    if isinstance(mask, Links):
        return sizes_of(mask, layers)
    if layers is None:
        raise InputError("this measure of a mask needs its layers")
    return sizes_for_mask(layers, np.shape(mask))


def _any_sizes(mask: ArrayLike | Links) -> Sizes:
    """The layers of `Links`. A mask has none, so all its neurons count as one layer."""
    if isinstance(mask, Links):
        return sizes_of(mask)
    shape = np.shape(mask)
    if len(shape) != 2 or not 0 < shape[0] == shape[1]:
        raise InputError(f"a mask is square, not of shape {shape}; use jax.vmap for a stack of masks")
    return (shape[0],)


def _on_host(measure: Measure, mask: Any, sizes: Sizes, most_exact: int) -> dict[str, Array]:
    """Applies a measure of many graphs to one wiring. Under `vmap` it gets the whole batch at once."""

    def of_batch(wirings: Any) -> Measures:
        if isinstance(wirings, Links):
            source, target = np.broadcast_arrays(wirings.source, wirings.target)
            batch = source.shape[:-1]
            shape = math.prod(batch), wirings.room
            measures = measure_lists(measure, Links(source.reshape(shape), target.reshape(shape), sizes), most_exact)
        else:
            *batch, n, _ = wirings.shape
            measures = measure_masks(measure, np.asarray(wirings, bool).reshape(-1, n, n), sizes, most_exact)
        return {
            name: values.astype(np.float32 if values.dtype.kind == "f" else np.int32).reshape(batch)
            for name, values in measures.items()
        }

    if isinstance(mask, Links):
        check_links(mask, "the wiring")
    else:
        mask = mask.astype(bool) if is_traced(mask) else np.asarray(mask, bool)
    if not is_traced(mask):
        return {name: jax.device_put(value) for name, value in of_batch(mask).items()}
    # The measures of a graph without links tell JAX the names and types of the results.
    empty = jax.tree.map(lambda array: np.zeros(array.shape, array.dtype), mask)
    return jax.pure_callback(of_batch, of_batch(empty), mask, vmap_method="expand_dims")
