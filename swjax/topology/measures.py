"""Graph measures of a mask. Efficiencies follow Latora and Marchiori, as in Simard et al. 2005, Eqs. 1 to 3.

All ignore self-links. They are computed on the host, by a callback under `jit` and `vmap`.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from swjax.errors import InputError
from swjax.topology import structure
from swjax.topology.hidden import hidden_graph
from swjax.topology.layers import Layers, sizes_for_mask
from swjax.topology.paths import Graphs

Scalar = Float[Array, ""]


class DeadNeurons(NamedTuple):
    """Counts of neurons, other than inputs, that nothing feeds; and, other than outputs, with no path to an output."""

    no_input: Int[Array, ""]
    no_output: Int[Array, ""]


def global_efficiency(mask: ArrayLike, directed: bool = True) -> Scalar:
    """The mean of 1 / distance over ordered pairs of neurons. D_global is its inverse.

    Example:
        >>> import swjax
        >>> round(float(global_efficiency(swjax.regular("1-1-1"))), 4)  # (1 + 1 + 1/2) / 6
        0.4167
    """
    return _on_host(structure.distances, mask, directed)["efficiency"]


def local_efficiency(mask: ArrayLike, layers: Layers, directed: bool = True, layer_mates: bool = True) -> Scalar:
    """The mean efficiency of each neuron's subgraph. D_local is its inverse.

    The subgraph holds the neuron's in- and out-neighbours and, as in the paper, its layer mates, but not the neuron
    itself. Leaving the layer mates out gives the usual definition.

    Example:
        >>> import swjax
        >>> float(local_efficiency(swjax.regular("5x5"), "5x5", layer_mates=False))
        0.0
    """
    sizes = sizes_for_mask(layers, np.shape(mask))
    return _on_host(lambda graphs: structure.local_efficiency(graphs, sizes, layer_mates), mask, directed)["efficiency"]


def d_global(mask: ArrayLike, directed: bool = True) -> Scalar:
    """The global connectivity length, 1 / `global_efficiency`; infinite where that is 0.

    Example:
        >>> import swjax
        >>> round(float(d_global(swjax.regular("1-1-1"))), 4)
        2.4
    """
    return 1 / global_efficiency(mask, directed)


def d_local(mask: ArrayLike, layers: Layers, directed: bool = True, layer_mates: bool = True) -> Scalar:
    """The local connectivity length, 1 / `local_efficiency`; infinite where that is 0.

    Example:
        >>> import swjax
        >>> float(d_local(swjax.regular("2-2"), "2-2"))
        3.0
    """
    return 1 / local_efficiency(mask, layers, directed, layer_mates)


def clustering_coefficient(mask: ArrayLike) -> Scalar:
    """Watts and Strogatz's C: the mean share of a neuron's pairs of neighbours that are linked, ignoring direction.

    Example:
        >>> import swjax
        >>> float(clustering_coefficient(swjax.all_forward("1-1-1")))
        1.0
    """
    return _on_host(structure.clustering, mask)["clustering"]


def path_length(mask: ArrayLike, directed: bool = True) -> Scalar:
    """Watts and Strogatz's L: the mean distance between neurons that a path joins; infinite if none does.

    Example:
        >>> import swjax
        >>> round(float(path_length(swjax.regular("1-1-1"))), 4)
        1.3333
    """
    return _on_host(structure.distances, mask, directed)["path_length"]


def dead_neurons(mask: ArrayLike, layers: Layers) -> DeadNeurons:
    """Counts the neurons that nothing feeds, and those with no path to an output.

    Example:
        >>> import swjax
        >>> mask = swjax.regular("1-2-1").at[0, 1].set(False)
        >>> int(dead_neurons(mask, "1-2-1").no_input)
        1
    """
    sizes = sizes_for_mask(layers, np.shape(mask))
    measures = _on_host(lambda graphs: structure.whole_network(graphs, sizes), mask)
    return DeadNeurons(measures["no_input_neurons"], measures["no_output_neurons"])


def graph_measures(mask: ArrayLike, layers: Layers) -> dict[str, Array]:
    """Every directed measure that a sweep records for a trial.

    As in a sweep, `d_local` is estimated from a sample of subgraphs if the graph is very large.

    Example:
        >>> import swjax
        >>> int(graph_measures(swjax.regular("5x5"), "5x5")["live_links"])
        100
    """
    sizes = sizes_for_mask(layers, np.shape(mask))
    return _on_host(lambda graphs: structure.recorded(graphs, sizes), mask)


def hidden_measures(mask: ArrayLike, layers: Layers) -> dict[str, Scalar]:
    """The usual undirected measures of the graph among the hidden neurons, each NaN where it is undefined.

    They are `hidden_clustering`; `hidden_path_length`, over the pairs that a path joins; `small_world_index`, which is
    σ = (C / C_random) / (L / L_random) against random graphs with as many neurons and links; and
    `degree_heterogeneity`, the standard deviation of the degrees over their mean.

    Example:
        >>> import swjax
        >>> ring = swjax.watts_strogatz(jax.random.key(0), "5-6x6-5", p=0)
        >>> round(float(hidden_measures(ring, "5-6x6-5")["hidden_clustering"]), 4)
        0.6667

    Reference:
        Humphries and Gurney, Network 'small-world-ness', 2008.
    """
    sizes = sizes_for_mask(layers, np.shape(mask))
    return _on_host(lambda graphs: hidden_graph(graphs, sizes), mask)


def _links(mask: ArrayLike, directed: bool = True) -> Array | np.ndarray:
    links = mask.astype(bool) if isinstance(mask, jax.core.Tracer) else np.asarray(mask, bool)
    if links.ndim != 2 or links.shape[0] != links.shape[1]:
        raise InputError(f"a mask is square, not of shape {links.shape}; use jax.vmap for a stack of masks")
    return links if directed else links | links.T


def _on_host(
    measure: Callable[[Graphs], structure.Measures], mask: ArrayLike, directed: bool = True
) -> dict[str, Array]:
    """Applies a measure of stacks of graphs to one mask. Under `vmap` it gets the whole batch at once."""

    def of_masks(masks: ArrayLike) -> structure.Measures:
        *batch, n, _ = np.shape(masks)
        measures = structure.in_batches(measure, np.asarray(masks).reshape(-1, n, n))
        return {
            name: values.astype(np.float32 if values.dtype.kind == "f" else np.int32).reshape(batch)
            for name, values in measures.items()
        }

    links = _links(mask, directed)
    if not isinstance(links, jax.core.Tracer):
        return {name: jax.device_put(value) for name, value in of_masks(links).items()}
    return jax.pure_callback(of_masks, of_masks(np.zeros(links.shape, bool)), links, vmap_method="expand_dims")
