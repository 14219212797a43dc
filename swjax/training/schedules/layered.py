"""The two passes, layer by layer, for the schedules that keep a dense block of weights for each layer.

The forward pass, the backward pass and the weight gradient are one contraction with its axes swapped, so such a
schedule need only say how to contract.
"""

import abc
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.optim.hashing import Places
from swjax.training.architecture import Dense, Layered, parameter_masks, to_dense, to_layers
from swjax.training.losses import Output
from swjax.training.schedules.base import Schedule, Wires


class ByLayer(Schedule):
    @abc.abstractmethod
    def contract(self, factors: Sequence[tuple[Array, Array]], axes: tuple[int, int]) -> Array:
        """The sum, over pairs of matrices, of `tensordot(a, b, axes)`."""

    @property
    def n_parameters(self) -> int:
        return self.net.n_weights

    def wire(self, mask: Any) -> Wires:
        return Wires(to_layers(parameter_masks(mask, self.net.sizes), self.net))

    def pack(self, dense: Dense, wires: Wires) -> Layered:
        return to_layers(dense, self.net)

    def unpack(self, params: Layered, wires: Wires) -> Dense:
        return to_dense(params, self.net)

    def places(self, wires: Wires) -> Places:
        leaves, tree = jax.tree.flatten(wires.present)
        shapes = [(*leaf.shape[:-1], 1) if self.trial_axis else leaf.shape for leaf in leaves]
        indices = [jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape) for shape in shapes]
        return Places(jax.tree.unflatten(tree, map(jnp.uint32, range(len(leaves)))), jax.tree.unflatten(tree, indices))

    def forward(self, params: Layered, wires: Wires | None, x: Array) -> tuple[Output, list[Array]]:
        activations = [x]
        for layer, own in zip(self.net.fed_layers, params, strict=True):
            rows = self.net.sources(layer)
            factors = [(own["w"][rows[source]], activations[source]) for source in rows if source < layer]
            net_input = self.contract(factors, (0, 0)) + own["b"][:, None]
            function = self.net.activation_of(layer).function
            if layer in rows:
                net_input = _feed_in_turn(net_input, own["w"][rows[layer]], function)
            activations.append(self.settle(function(net_input)))
        return self.output(net_input, activations[-1]), activations

    def backward(self, params: Layered, wires: Wires, saved: list[Array], delta: Array) -> Layered:
        net = self.net
        deltas: dict[int, Array] = {}
        for layer in reversed(net.fed_layers):
            slope = net.activation_of(layer).slope(saved[layer])
            factors = [
                (params[later - 1]["w"][net.sources(later)[layer]], deltas[later])
                for later in deltas
                if later - layer <= net.span
            ]
            if factors:
                delta = self.contract(factors, (1, 0)) * slope
            if net.within:
                delta = _blame_in_turn(delta, params[layer - 1]["w"][net.sources(layer)[layer]], slope)
            deltas[layer] = self.settle(delta)

        # With every delta done first, the weights can be updated in place.
        deltas = self.settle(deltas)
        return [
            {"w": self.contract([(sources, deltas[layer])], (1, 1)), "b": self.total(deltas[layer], 1)}
            for layer, sources in zip(net.fed_layers, self._stacked_sources(saved), strict=True)
        ]

    def _stacked_sources(self, activations: list[Array]) -> list[Array]:
        """For each fed layer, the activations of its sources in the order of its weights; copied only once."""
        net = self.net
        if net.within:
            return [jnp.concatenate([activations[source] for source in net.sources(layer)]) for layer in net.fed_layers]
        if net.span == 1 or len(activations) == 2:
            return activations[:-1]
        trailing = activations[-1].shape[1:]
        nearest_first = [jnp.broadcast_to(values, (len(values), *trailing)) for values in activations[-2::-1]]
        stack = self.settle(jnp.concatenate(nearest_first))
        return [
            stack[sum(net.sizes[layer:-1]) : sum(net.sizes[min(net.sources(layer)) : -1])] for layer in net.fed_layers
        ]


def _feed_in_turn(net_input: Array, weights: Array, function: Any) -> Array:
    """Adds what each neuron of a layer passes to the later ones, in a loop of fixed length."""

    def feed(neuron: Array, net_input: Array) -> Array:
        return net_input + weights[neuron][:, None] * function(net_input[neuron])[None]

    return jax.lax.fori_loop(0, len(net_input) - 1, feed, net_input)


def _blame_in_turn(delta: Array, weights: Array, slope: Array) -> Array:
    """The reverse of `_feed_in_turn`."""

    def blame(done: Array, delta: Array) -> Array:
        neuron = len(delta) - 1 - done
        return delta + weights[:, neuron][:, None] * delta[neuron][None] * slope

    return jax.lax.fori_loop(0, len(delta) - 1, blame, delta)
