"""A network's parameters in their three forms, and the ways between them.

Link form:  {"w": [slot], "b": [neuron]}, with the weight of each slot of a `Links`, and 0 in an empty slot.
Dense form: {"w": [source, target], "b": [neuron]}, beside a mask.
Layered:    for each layer after the input, {"w": [its sources, its width], "b": [its width]}.

The inputs have no biases, so their entries of "b" are 0. Sweeps use the link form, and backends lay it out.
"""

import math
from typing import TypedDict

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PyTree, Shaped

from swjax.topology.layers import Sizes, layer_of, layer_slices
from swjax.topology.links import AnyArray, Links, to_matrix
from swjax.training.architecture import Architecture
from swjax.training.arrays import for_each_trial, namespace


class Parameters(TypedDict):
    """Weights and biases, or any values that lie beside them, such as gradients or masks."""

    w: Shaped[AnyArray, "..."]
    b: Shaped[AnyArray, "*trials neurons"]


Layered = list[Parameters]


def keep(masks: PyTree[Bool[Array, "..."]], values: PyTree[Array]) -> PyTree[Array]:
    """The values where the masks are true, and 0 elsewhere. A product would let NaN through."""
    xp = namespace(masks, values)
    return jax.tree.map(lambda mask, value: xp.where(mask, value, xp.zeros_like(value)), masks, values)


def existing(wiring: Links | Bool[AnyArray, "neurons neurons"], sizes: Sizes) -> Parameters:
    """Which weights and biases exist: in link form for links, and in dense form for a mask."""
    has_bias = np.arange(sum(sizes)) >= sizes[0]
    if isinstance(wiring, Links):
        return {"w": wiring.present, "b": for_each_trial(has_bias, like=wiring.target)}
    return {"w": wiring, "b": has_bias}


def dense_to_link_form(dense: Parameters, links: Links) -> Parameters:
    """One trial's dense parameters, read at its links."""
    weights = jnp.asarray(dense["w"])[links.source, links.target]
    return {"w": keep(links.present, weights), "b": dense["b"]}


def link_form_to_dense(parameters: Parameters, links: Links) -> Parameters:
    """The inverse of `dense_to_link_form`, with 0 for absent links."""
    return {"w": to_matrix(links, parameters["w"]), "b": parameters["b"]}


def dense_to_layers(dense: Parameters, net: Architecture) -> Layered:
    """Dense parameters as the layers use them. Leading axes are kept."""
    neurons = layer_slices(net.sizes)
    layered: Layered = []
    for layer in net.fed_layers:
        blocks = [dense["w"][..., neurons[source], neurons[layer]] for source in net.sources(layer)]
        layered.append({"w": jnp.concatenate(blocks, axis=-2), "b": dense["b"][..., neurons[layer]]})
    return layered


def layers_to_dense(layered: Layered, net: Architecture) -> Parameters:
    """The inverse of `dense_to_layers`."""
    neurons = layer_slices(net.sizes)
    leading = [(0, 0)] * (layered[0]["b"].ndim - 1)
    columns = []
    for layer, parameters in zip(net.fed_layers, layered, strict=True):
        rows_of = net.sources(layer)
        in_order = jnp.concatenate([parameters["w"][..., rows_of[source], :] for source in sorted(rows_of)], axis=-2)
        rows_before, rows_after = neurons[min(rows_of)].start, net.n_neurons - neurons[max(rows_of)].stop
        columns.append(jnp.pad(in_order, [*leading, (rows_before, rows_after), (0, 0)]))
    inputs = (net.sizes[0], 0)
    return {
        "w": jnp.pad(jnp.concatenate(columns, axis=-1), [*leading, (0, 0), inputs]),
        "b": jnp.pad(jnp.concatenate([parameters["b"] for parameters in layered], axis=-1), [*leading, inputs]),
    }


def layered_shapes(net: Architecture) -> Layered:
    """The shapes of one trial's layered form."""
    shapes: Layered = []
    for layer in net.fed_layers:
        width = net.sizes[layer]
        n_sources = sum(net.sizes[source] for source in net.sources(layer))
        weights, biases = (jax.ShapeDtypeStruct(shape, jnp.float32) for shape in ((n_sources, width), (width,)))
        shapes.append({"w": weights, "b": biases})
    return shapes


def layers_to_flat(layered: Layered) -> Shaped[AnyArray, "*trials parameters"]:
    """The leaves of the layered form, end to end. NumPy arrays stay NumPy arrays, and leading axes are kept."""
    biases = layered[0]["b"]
    leaves = [leaf.reshape(*biases.shape[:-1], -1) for leaf in jax.tree.leaves(layered)]
    return namespace(layered).concat(leaves, axis=-1)


def flat_to_layers(flat: Shaped[AnyArray, "*trials parameters"], net: Architecture) -> Layered:
    """The inverse of `layers_to_flat`."""
    shapes, tree = jax.tree.flatten(layered_shapes(net))
    parts = layer_slices(tuple(math.prod(leaf.shape) for leaf in shapes))
    leaves = [flat[..., part].reshape(*flat.shape[:-1], *leaf.shape) for part, leaf in zip(parts, shapes, strict=True)]
    return jax.tree.unflatten(tree, leaves)


def place_in_layers(
    sizes: Sizes, source: Int[AnyArray, "..."], target: Int[AnyArray, "..."]
) -> tuple[Int[AnyArray, "..."], Int[AnyArray, "..."]]:
    """For each link, the number of its leaf in the layered form and its flat index there, whatever the span.

    A source of N, one past the last neuron, stands for the target's bias.
    """
    xp = namespace(source, target)
    layers = np.append(layer_of(sizes), [0])
    starts = np.cumsum([0, *sizes[:-1]])
    layer, start, width = (xp.asarray(table, np.int32) for table in (layers, starts[layers], np.take(sizes, layers)))

    # `Architecture.sources` puts the nearest earlier layer first, and the target's own layer last.
    from_earlier_layer = layer[source] < layer[target]
    first_row = start[target] - xp.where(from_earlier_layer, start[source] + width[source], 0)
    is_weight = source < sum(sizes)
    row = xp.where(is_weight, first_row + source - start[source], 0)
    leaf = 2 * (layer[target] - 1) + is_weight.astype(np.int32)  # Each layer's "b" comes before its "w".
    return leaf, row * width[target] + target - start[target]
