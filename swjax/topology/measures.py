"""Graph measures of a mask. Efficiencies follow Latora and Marchiori, as in Simard et al. 2005, Eqs. 1 to 3."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from swjax.errors import InputError
from swjax.topology.batching import batch_max
from swjax.topology.layers import Layers, Sizes, layer_of, sizes_for_mask
from swjax.topology.paths import WORD, Paths, feeders_of, ranks, search
from swjax.topology.wirings import Mask


class DeadNeurons(NamedTuple):
    """Counts of neurons, other than inputs, that nothing feeds; and, other than outputs, with no path to an output."""

    no_input: Array
    no_output: Array


def global_efficiency(mask: ArrayLike, directed: bool = True) -> Array:
    """The mean of 1 / distance over ordered pairs of neurons. D_global is its inverse.

    Example:
        >>> import swjax
        >>> round(float(global_efficiency(swjax.regular("1-1-1"))), 4)  # (1 + 1 + 1/2) / 6
        0.4167
    """
    return _efficiency(_all_paths(_links(mask, directed)))


def local_efficiency(mask: ArrayLike, layers: Layers, directed: bool = True, layer_mates: bool = True) -> Array:
    """The mean efficiency of each neuron's subgraph. D_local is its inverse.

    The subgraph holds the neuron's in- and out-neighbours and, as in the paper, its layer mates, but not the neuron
    itself. Leaving the layer mates out gives the usual definition.

    Example:
        >>> import swjax
        >>> float(local_efficiency(swjax.regular("5x5"), "5x5", layer_mates=False))
        0.0
    """
    return _local_efficiency(_links(mask, directed), sizes_for_mask(layers, np.shape(mask)), layer_mates)


def d_global(mask: ArrayLike, directed: bool = True) -> Array:
    """The global connectivity length, 1 / `global_efficiency`; infinite where that is 0.

    Example:
        >>> import swjax
        >>> round(float(d_global(swjax.regular("1-1-1"))), 4)
        2.4
    """
    return 1 / global_efficiency(mask, directed)


def d_local(mask: ArrayLike, layers: Layers, directed: bool = True, layer_mates: bool = True) -> Array:
    """The local connectivity length, 1 / `local_efficiency`; infinite where that is 0.

    Example:
        >>> import swjax
        >>> float(d_local(swjax.regular("2-2"), "2-2"))
        3.0
    """
    return 1 / local_efficiency(mask, layers, directed, layer_mates)


def clustering_coefficient(mask: ArrayLike) -> Array:
    """Watts and Strogatz's C: the mean share of a neuron's pairs of neighbours that are linked, ignoring direction.

    Example:
        >>> import swjax
        >>> float(clustering_coefficient(swjax.all_forward("1-1-1")))
        1.0
    """
    links = _links(mask, directed=False).astype(jnp.float32)
    degree = links.sum(1)
    closed = (jnp.matmul(links, links, precision="highest") * links).sum(1)
    return (closed / jnp.maximum(degree * (degree - 1), 1)).mean()


def path_length(mask: ArrayLike, directed: bool = True) -> Array:
    """Watts and Strogatz's L: the mean distance between neurons that a path joins; infinite if none does.

    Example:
        >>> import swjax
        >>> round(float(path_length(swjax.regular("1-1-1"))), 4)
        1.3333
    """
    return _mean_distance(_all_paths(_links(mask, directed)))


def dead_neurons(mask: ArrayLike, layers: Layers) -> DeadNeurons:
    """Counts the neurons that nothing feeds, and those with no path to an output.

    Example:
        >>> import swjax
        >>> mask = swjax.regular("1-2-1").at[0, 1].set(False)
        >>> int(dead_neurons(mask, "1-2-1").no_input)
        1
    """
    links = _links(mask)
    sizes = sizes_for_mask(layers, links.shape)
    return _dead_neurons(links, _reaches_output(_all_paths(links, sizes[0]), sizes), sizes)


def graph_measures(mask: ArrayLike, layers: Layers) -> dict[str, Array]:
    """Every directed measure that a sweep records for a trial, from one search of the graph.

    Example:
        >>> import swjax
        >>> int(graph_measures(swjax.regular("5x5"), "5x5")["live_links"])
        100
    """
    links = _links(mask)
    sizes = sizes_for_mask(layers, links.shape)
    paths = _all_paths(links, sizes[0])
    from_inputs = jax.tree.map(lambda sums: sums[:, : -(-sizes[0] // WORD)], paths)
    input_to_output = jax.tree.map(lambda sums: sums[-sizes[-1] :], from_inputs)
    reaches_output = _reaches_output(paths, sizes)
    dead = _dead_neurons(links, reaches_output, sizes)
    return {
        "d_global": 1 / _efficiency(paths),
        "d_local": d_local(links, sizes),
        "clustering": clustering_coefficient(links),
        "path_length": _mean_distance(paths),
        "links": links.sum(),
        "live_links": (links & from_inputs.reached.any(1)[:, None] & reaches_output[None, :]).sum(),
        "no_input_neurons": dead.no_input,
        "no_output_neurons": dead.no_output,
        "io_path_length": _mean_distance(input_to_output),
        "io_pairs_joined": input_to_output.number.sum() / (sizes[0] * sizes[-1]),
    }


def _links(mask: ArrayLike, directed: bool = True) -> Mask:
    links = jnp.asarray(mask, bool)
    if links.ndim != 2 or links.shape[0] != links.shape[1]:
        raise InputError(f"a mask is square, not of shape {links.shape}; use jax.vmap for a stack of masks")
    return links if directed else links | links.T


def _own_bits(n_neurons: int, n_inputs: int) -> np.ndarray:
    """[neuron, word] with one bit for each neuron. The inputs share no word with the others."""
    place = np.arange(n_neurons)
    place[n_inputs:] += -n_inputs % WORD
    return np.where(place[:, None] // WORD == np.arange(place[-1] // WORD + 1), 1 << place[:, None] % WORD, 0).astype(
        np.uint32
    )


@functools.partial(jax.jit, static_argnames="n_inputs")
def _all_paths(links: Mask, n_inputs: int = 0) -> Paths:
    return search(feeders_of(links), jnp.asarray(_own_bits(len(links), n_inputs)))


def _efficiency(paths: Paths) -> Array:
    n = len(paths.closeness)
    return paths.closeness.sum() / max(n * (n - 1), 1)


def _mean_distance(paths: Paths) -> Array:
    count = paths.number.sum()
    return jnp.where(count > 0, paths.distance.sum() / jnp.maximum(count, 1), jnp.inf)


def _reaches_output(paths: Paths, sizes: Sizes) -> Array:
    return (jnp.bitwise_or.reduce(paths.reached[-sizes[-1] :])[None] & _own_bits(sum(sizes), sizes[0])).any(1)


def _dead_neurons(links: Mask, reaches_output: Array, sizes: Sizes) -> DeadNeurons:
    return DeadNeurons(no_input=(~links[:, sizes[0] :].any(0)).sum(), no_output=(~reaches_output).sum())


@functools.partial(jax.jit, static_argnames=("sizes", "layer_mates"))
def _local_efficiency(links: Mask, sizes: Sizes, layer_mates: bool) -> Array:
    # Word s of each neuron searches the subgraph of neuron s, from 32 of its members at a time.
    layer = jnp.asarray(layer_of(sizes))
    members = (links | links.T | ((layer[:, None] == layer[None, :]) & layer_mates)) & ~jnp.eye(len(links), dtype=bool)
    feeders, rank = feeders_of(links), ranks(members)
    n_members = rank[-1] + members[-1].astype(jnp.int32)

    def add_searches(turn: Array, closeness: Array) -> Array:
        start = jnp.where(members & (rank // WORD == turn), jnp.uint32(1) << (rank % WORD).astype(jnp.uint32), 0)
        return closeness + search(feeders, start, allowed=members).closeness

    n_turns = batch_max(-(-n_members.max() // WORD))
    closeness = jax.lax.fori_loop(0, n_turns, add_searches, jnp.zeros(links.shape, jnp.float32))
    return (closeness.sum(0) / jnp.maximum(n_members * (n_members - 1), 1).astype(jnp.float32)).mean()
