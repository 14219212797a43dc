"""The two passes of the `links` schedule: loops over the neurons and their links, with the patterns in SIMD lanes.

Here a "fed" number counts the neurons after the inputs from 0. A bias is a link from one more neuron, whose value is 1.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Shaped, UInt32

from swjax.training.architecture import Architecture
from swjax.training.batches import ColumnScaling
from swjax.training.schedules.native import for_each, get_row, index, set_row
from swjax.training.schedules.neuron_lists import NeuronLists

Rows = Float[Array, "neurons patterns"]
Row = Float[Array, " patterns"]


class Tables(NamedTuple):
    """The lists of the fed neurons. The weights lie in the entries of `incoming`.

    Attributes:
        incoming: Each neuron's sources, by their numbers in the network.
        owners: The fed neuron of each group of `incoming`.
        outgoing: Each neuron's targets, by their fed numbers.
        outgoing_weights: For each entry of `outgoing`, the entry of its weight.
    """

    incoming: NeuronLists
    owners: UInt32[Array, " groups"]
    outgoing: NeuronLists
    outgoing_weights: UInt32[Array, " entries"]


class Shape(NamedTuple):
    """What a kernel is compiled for: the network, and the number of links that it takes at a time."""

    net: Architecture
    group: int


def forward(
    shape: Shape,
    weights: Float[Array, " entries"],
    incoming: NeuronLists,
    x: Shaped[Array, "inputs patterns"],
    scaling: ColumnScaling | None,
) -> tuple[Rows, Rows]:
    """The values of all neurons, with the biases' row of ones after them; and the outputs' net inputs."""
    net = shape.net
    n_inputs, n_outputs = net.sizes[0], net.sizes[-1]
    n_hidden = net.n_fed - n_outputs

    def read_input(neuron: Array, values: Rows) -> Rows:
        value = get_row(x, neuron)
        if scaling:
            value = jax.tree.map(lambda column: get_row(column, neuron), scaling)(value)
        return set_row(values, value.astype(values.dtype), neuron)

    def net_input_of(fed: Array, values: Rows) -> Row:
        return _weighted_sum(shape.group, incoming, fed, functools.partial(_entry, shape.group, weights), values)

    def feed_hidden(fed: Array, values: Rows) -> Rows:
        value = net.activation_of(1).function(net_input_of(fed, values))
        return set_row(values, value, fed + index(n_inputs))

    def feed_output(output: Array, state: tuple[Rows, Rows]) -> tuple[Rows, Rows]:
        values, net_inputs = state
        net_input = net_input_of(output + index(n_hidden), values)
        value = net.activation_of(len(net.sizes) - 1).function(net_input)
        return set_row(values, value, output + index(n_inputs + n_hidden)), set_row(net_inputs, net_input, output)

    values = jnp.ones((net.n_neurons + 1, x.shape[1]), weights.dtype)
    values = for_each(0, n_inputs, read_input, values)
    values = for_each(0, n_hidden, feed_hidden, values)
    return for_each(0, n_outputs, feed_output, (values, jnp.zeros((n_outputs, x.shape[1]), weights.dtype)))


def backward(
    shape: Shape, weights: Float[Array, " entries"], tables: Tables, values: Rows, loss_deltas: Rows
) -> tuple[Float[Array, " entries"], Rows]:
    """The gradient; and the deltas of the fed neurons, with a row of zeros after them for empty entries to read."""
    net, group = shape
    n_inputs, n_outputs = net.sizes[0], net.sizes[-1]
    output_layer = len(net.sizes) - 1

    def outgoing_weight(group_number: Array, position: int) -> Array:
        return get_row(weights, _entry(group, tables.outgoing_weights, group_number, position))

    def backpropagate(layer: int, n_done: Array, deltas: Rows) -> Rows:
        fed = index(net.n_fed - 1) - n_done
        slope = net.activation_of(layer).slope(get_row(values, fed + index(n_inputs)))
        delta = _weighted_sum(group, tables.outgoing, fed, outgoing_weight, deltas) * slope
        if layer == output_layer:
            delta += get_row(loss_deltas, index(n_outputs - 1) - n_done)
        return set_row(deltas, delta, fed)

    def differentiate(group_number: Array, grads: Array) -> Array:
        delta = get_row(deltas, get_row(tables.owners, group_number))
        products = tuple(row * delta for row in _rows_of(group, tables.incoming, group_number, values))
        # One loop for the whole group reads the delta once.
        zeros = (np.zeros((), delta.dtype),) * group
        sums = lax.reduce(products, zeros, lambda a, b: tuple(map(lax.add, a, b)), (0,))
        for position, total in enumerate(sums):
            start = group_number, index(position)
            grads = lax.dynamic_update_slice(grads, total[None, None], start, allow_negative_indices=False)
        return grads

    deltas = jnp.zeros((net.n_fed + 1, values.shape[1]), values.dtype)
    deltas = for_each(0, n_outputs, functools.partial(backpropagate, output_layer), deltas)
    deltas = for_each(n_outputs, net.n_fed, functools.partial(backpropagate, 1), deltas)
    grads = jnp.zeros_like(weights).reshape(-1, group)
    return lax.fori_loop(index(0), tables.incoming.first[-1], differentiate, grads).ravel(), deltas


def _entry(group: int, table: Array, group_number: Array, position: int) -> Array:
    """One entry of a group. Read as a table of groups, XLA checks the bounds once for all of a group's entries."""
    start = group_number, index(position)
    return lax.dynamic_slice(table.reshape(-1, group), start, (1, 1), allow_negative_indices=False)[0, 0]


def _rows_of(group: int, lists: NeuronLists, group_number: Array, rows: Rows) -> list[Row]:
    """The rows of the neurons at the other ends of a group's links."""
    return [get_row(rows, _entry(group, lists.other, group_number, position)) for position in range(group)]


def _weighted_sum(group: int, lists: NeuronLists, fed: Array, weight: Callable[[Array, int], Array], rows: Rows) -> Row:
    """The sum over one neuron's list of each link's weight times the row at its other end."""

    def sum_of_group(group_number: Array) -> Row:
        others = _rows_of(group, lists, group_number, rows)
        terms = [weight(group_number, position) * row for position, row in enumerate(others)]
        return sum(terms[1:], terms[0])

    # The first group starts the sum: filling it with zeros would cost as much as a group.
    start, stop = get_row(lists.first, fed), get_row(lists.first, fed + index(1))
    return lax.fori_loop(
        start + index(1), stop, lambda number, total: total + sum_of_group(number), sum_of_group(start)
    )
