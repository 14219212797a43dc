"""`links`: loops over the neurons and the links that are present, with the patterns in the SIMD lanes.

It needs only a topological order, so one short program serves any feed-forward mask, at any depth.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array

from swjax.training.architecture import Architecture, parameter_masks
from swjax.training.losses import Output
from swjax.training.schedules.base import Wires, Work
from swjax.training.schedules.flat import Flat, with_biases
from swjax.training.schedules.link_lists import GROUP, LinkList, list_links

_VECTOR = 8
_BLOCK = 384
# LLVM unrolls a shorter loop over patterns, and then leaves it scalar.
_LEAST_VECTORS = 2

# Unsigned indices spare each access a test for negative ones.
_index = np.uint32
_row = functools.partial(lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
_set_row = functools.partial(lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)


class Tables(NamedTuple):
    """The lists of the neurons after the inputs. The weights lie in the slots of `incoming`."""

    incoming: LinkList
    outgoing: LinkList
    outgoing_weights: Any  # For each slot of `outgoing`, that of its weight.


class Links(Flat):
    name = "links"

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        if work.hardware.platform != "cpu":
            return None
        return cls(work.net, work.equal_tiles(8), block=_BLOCK, most_links=work.most_links)

    def step_seconds(self, work: Work) -> float:
        net = self.net
        slots = work.mean_links + (GROUP + 1) / 2 * sum(net.sizes[1:])
        arithmetic = _width(work.batch) * (8.4e-11 * slots + 5e-10 * net.n_neurons)
        indexing = 4e-9 * slots * -(-work.batch // self.block)
        update = 1e-10 * self.n_parameters * work.update_cost
        unpacking = 3e-9 * net.n_neurons**2 if work.layered_update else 0
        return self.tile * ((arithmetic + update) * work.hardware.vector_time + indexing + unpacking + 4e-7)

    def compile_seconds(self, work: Work) -> float:
        views = 0.01 * len(self.net.sizes) * self.net.span if work.layered_update else 0
        listing = work.trials_per_worker * (1e-4 + 3e-8 * self.net.n_neurons**2)
        return 1.05 + 0.06 * work.update_cost + views + listing

    @property
    def n_parameters(self) -> int:
        """Each neuron may leave a group nearly empty. The last slot always is: outgoing slots with no link read it."""
        n_fed = self.net.n_neurons - self.net.sizes[0]
        return GROUP * (self.most_links // GROUP + n_fed + 1)

    def wire(self, mask: Any) -> Wires:
        xp, n_inputs, n_groups = mask.__array_namespace__(), self.net.sizes[0], self.n_parameters // GROUP
        linked = with_biases(parameter_masks(mask, self.net.sizes))
        incoming, slots = list_links(linked[..., n_inputs:].mT, n_groups)
        outgoing, _ = list_links(linked[..., n_inputs:-1, :], n_groups)
        source = xp.repeat(outgoing.owner, GROUP, axis=-1).astype(xp.int32) + n_inputs
        target = outgoing.other.astype(xp.int32) - n_inputs
        own_slots = xp.take_along_axis(slots.reshape(*slots.shape[:-2], -1), target * slots.shape[-1] + source, axis=-1)
        weights = xp.where(outgoing.present, own_slots, self.n_parameters - 1).astype(xp.uint32)
        # An empty slot reads the row after the last neuron, which holds zeros.
        outgoing = outgoing._replace(other=xp.where(outgoing.present, outgoing.other, self.net.n_neurons))
        return Wires(incoming.present, Tables(incoming, outgoing, weights))

    def ends(self, wires: Wires) -> tuple[Any, Any]:
        incoming, xp = wires.tables.incoming, wires.present.__array_namespace__()
        target = xp.repeat(incoming.owner, GROUP, axis=-1).astype(xp.int32) + self.net.sizes[0]
        return incoming.other.astype(xp.int32), target

    def over_tile(self, function: Callable[[Any, Any], Any], own: Any, shared: Any) -> Any:
        """One trial after another, each in the cache by itself."""
        return lax.map(lambda trial: function(trial, shared), own)

    def block_size(self, n_patterns: int) -> int:
        return min(n_patterns, -(-super().block_size(n_patterns) // _VECTOR) * _VECTOR)

    def forward(self, params: Array, wires: Wires, x: Array) -> tuple[Output, Array]:
        incoming, n_patterns = wires.tables.incoming, x.shape[1]
        values, net_input = _in_one_kernel(_forward, self.net, params, incoming.first, incoming.other, _widened(x))
        activated = values[-1 - self.net.sizes[-1] : -1]
        return self.output(net_input[:, :n_patterns], activated[:, :n_patterns]), values

    def backward(self, params: Array, wires: Wires, saved: Array, delta: Array) -> Array:
        incoming, outgoing, weights = wires.tables
        lists = (incoming.first, incoming.owner, incoming.other), (outgoing.first, outgoing.other, weights)
        return _in_one_kernel(_backward, self.net, params, *lists, saved, _widened(delta))


def _width(n_patterns: int) -> int:
    """Whole vectors; but so few patterns that they would fill only half of one stay scalar."""
    return n_patterns if 2 * n_patterns <= _VECTOR else _VECTOR * max(_LEAST_VECTORS, -(-n_patterns // _VECTOR))


def _widened(values: Array) -> Array:
    return jnp.pad(values, ((0, 0), (0, _width(values.shape[1]) - values.shape[1])))


def _in_one_kernel(function: Callable[..., Any], net: Architecture, *arrays: Any) -> Any:
    """Has XLA's CPU back end compile the loops natively. Without that the result is the same, and far slower.

    XLA aborts if such a kernel ignores an argument, so each is read, and the barrier keeps constants out of it.
    """
    results = jax.jit(function, static_argnums=0)(net, *lax.optimization_barrier(arrays))
    return set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")


def _slot(table: Array, group: Array, place: int) -> Array:
    """As a table of groups, so that XLA checks the bounds once for all the slots of a group."""
    start = group, _index(place)
    return lax.dynamic_slice(table.reshape(-1, GROUP), start, (1, 1), allow_negative_indices=False)[0, 0]


def _rows_of(values: Array, others: Array, group: Array) -> list[Array]:
    return [_row(values, _slot(others, group, place)) for place in range(GROUP)]


def _weighted_sum(
    owner: Array, first: Array, others: Array, weight: Callable[[Array, int], Array], values: Array
) -> Array:
    def of_group(group: Array) -> Array:
        terms = [weight(group, place) * row for place, row in enumerate(_rows_of(values, others, group))]
        return sum(terms[1:], terms[0])

    # The first group starts the sum: filling it with zeros would cost as much as a group.
    start, stop = _row(first, owner), _row(first, owner + _index(1))
    return lax.fori_loop(start + _index(1), stop, lambda group, total: total + of_group(group), of_group(start))


def _for_each(start: int, stop: int, body: Callable[[Any, Any], Any], state: Any) -> Any:
    return lax.while_loop(
        lambda carry: carry[0] < _index(stop),
        lambda carry: (carry[0] + _index(1), body(*carry)),
        (_index(start), state),
    )[1]


def _forward(net: Architecture, weights: Array, first: Array, sources: Array, x: Array) -> tuple[Array, Array]:
    """The values of all neurons, with the biases' row of ones after them; and the outputs' net inputs."""
    n_inputs, n_outputs, n_hidden = net.sizes[0], net.sizes[-1], sum(net.sizes[1:-1])

    def net_input(fed: Array, values: Array) -> Array:
        return _weighted_sum(fed, first, sources, functools.partial(_slot, weights), values)

    def feed_hidden(fed: Array, values: Array) -> Array:
        return _set_row(values, net.activation_of(1).function(net_input(fed, values)), fed + _index(n_inputs))

    def feed_output(output: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        values, net_inputs = state
        own = net_input(output + _index(n_hidden), values)
        activated = net.activation_of(len(net.sizes) - 1).function(own)
        return _set_row(values, activated, output + _index(n_inputs + n_hidden)), _set_row(net_inputs, own, output)

    values = jnp.ones((net.n_neurons + 1, x.shape[1]), x.dtype)
    values = _for_each(0, n_inputs, lambda neuron, values: _set_row(values, _row(x, neuron), neuron), values)
    values = _for_each(0, n_hidden, feed_hidden, values)
    return _for_each(0, n_outputs, feed_output, (values, jnp.zeros((n_outputs, x.shape[1]), x.dtype)))


def _backward(
    net: Architecture, weights: Array, incoming: tuple, outgoing: tuple, values: Array, seeds: Array
) -> Array:
    """The gradient, given what the loss adds to each output's delta."""
    n_inputs, n_outputs, n_fed = net.sizes[0], net.sizes[-1], sum(net.sizes[1:])
    first_in, owners, sources = incoming
    first_out, targets, weight_slots = outgoing

    def weight(group: Array, place: int) -> Array:
        return _row(weights, _slot(weight_slots, group, place))

    def blame(layer: int, done: Array, deltas: Array) -> Array:
        fed = _index(n_fed - 1) - done
        neuron = fed + _index(n_inputs)
        slope = net.activation_of(layer).slope(_row(values, neuron))
        delta = _weighted_sum(fed, first_out, targets, weight, deltas) * slope
        if layer == len(net.sizes) - 1:
            delta += _row(seeds, _index(n_outputs - 1) - done)
        return _set_row(deltas, delta, neuron)

    def differentiate(group: Array, grads: Array) -> Array:
        delta = _row(deltas, _row(owners, group) + _index(n_inputs))
        products = tuple(row * delta for row in _rows_of(values, sources, group))
        # One loop for the whole group reads the delta once.
        zeros = (np.zeros((), delta.dtype),) * GROUP
        sums = lax.reduce(products, zeros, lambda a, b: tuple(map(lax.add, a, b)), (0,))
        for place, total in enumerate(sums):
            start = group, _index(place)
            grads = lax.dynamic_update_slice(grads, total[None, None], start, allow_negative_indices=False)
        return grads

    deltas = _for_each(0, n_outputs, functools.partial(blame, len(net.sizes) - 1), jnp.zeros_like(values))
    deltas = _for_each(n_outputs, n_fed, functools.partial(blame, 1), deltas) if n_fed > n_outputs else deltas
    return lax.fori_loop(_index(0), first_in[-1], differentiate, jnp.zeros_like(weights).reshape(-1, GROUP)).ravel()
