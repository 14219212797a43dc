"""The two passes, layer by layer, for the backends that keep a dense block of weights for each layer.

The forward pass, the backward pass and the weight gradient are one contraction with its axes swapped, so such a
backend need only say how to contract.
"""

import abc
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from swjax.topology.links import AnyArray
from swjax.training.architecture import Architecture
from swjax.training.backends.base import Backward, Wires
from swjax.training.backends.dense import DenseBackend
from swjax.training.batches import Batch
from swjax.training.losses import Output
from swjax.training.parameters import Layered, flat_to_layers, layers_to_flat

Layer = Float[Array, "neurons patterns *lanes"]


class ByLayer(DenseBackend):
    """The parameters are the layered form itself."""

    @abc.abstractmethod
    def contract(self, factors: Sequence[tuple[Array, Array]], axes: tuple[int, int]) -> Array:
        """The sum, over pairs of matrices, of `tensordot(a, b, axes)`."""

    def from_flat(self, flat: Shaped[AnyArray, "*trials parameters"]) -> Layered:
        return flat_to_layers(flat, self.net)

    def to_flat(self, params: Layered) -> Shaped[AnyArray, "*trials parameters"]:
        return layers_to_flat(params)

    def as_layers(self, params: Layered, net: Architecture) -> Layered | None:
        return params if self._has_layers_of(net) else None

    def from_layers(self, layered: Layered, net: Architecture) -> Layered | None:
        return layered if self._has_layers_of(net) else None

    def forward(self, params: Layered, wires: Wires | None, batch: Batch) -> tuple[Output, list[Layer]]:
        values = [batch.x]
        for layer, parameters in zip(self.net.fed_layers, params, strict=True):
            rows_of, weights = self.net.sources(layer), parameters["w"]
            factors = [(weights[rows_of[source]], values[source]) for source in rows_of if source < layer]
            net_input = self.contract(factors, (0, 0)) + parameters["b"][:, None]
            activate = self.net.activation_of(layer).function
            if self.net.within:
                net_input = _feed_within_layer(net_input, weights[rows_of[layer]], activate)
            values.append(self.materialize(activate(net_input)))
        return self.output(net_input, values[-1]), values

    def backward(self, params: Layered, wires: Wires | None, values: list[Layer], delta: Layer) -> Backward:
        net = self.net
        deltas: dict[int, Layer] = {}
        for layer in reversed(net.fed_layers):
            slope = net.activation_of(layer).slope(values[layer])
            factors = [
                (params[later - 1]["w"][net.sources(later)[layer]], deltas[later])
                for later in deltas
                if later - layer <= net.span
            ]
            if factors:
                delta = self.contract(factors, (1, 0)) * slope
            if net.within:
                delta = _backpropagate_within_layer(delta, params[layer - 1]["w"][net.sources(layer)[layer]], slope)
            deltas[layer] = self.materialize(delta)

        # With every delta done first, the weights can be updated in place.
        deltas = self.materialize(deltas)
        grads = [
            {"w": self.contract([(sources, deltas[layer])], (1, 1)), "b": self.total(deltas[layer], 1)}
            for layer, sources in zip(net.fed_layers, self._stacked_sources(values), strict=True)
        ]
        return Backward(grads, deltas)

    def _stacked_sources(self, values: list[Layer]) -> list[Layer]:
        """For each fed layer, the values of its sources in the order of its weights. They are copied only once."""
        net = self.net
        if net.within:
            return [jnp.concatenate([values[source] for source in net.sources(layer)]) for layer in net.fed_layers]
        if net.span == 1 or len(values) == 2:
            return values[:-1]
        trailing = values[-1].shape[1:]
        nearest_first = [jnp.broadcast_to(layer, (len(layer), *trailing)) for layer in reversed(values[:-1])]
        stack = self.materialize(jnp.concatenate(nearest_first))
        stacked = []
        for layer in net.fed_layers:
            farthest = min(net.sources(layer))
            stacked.append(stack[sum(net.sizes[layer:-1]) : sum(net.sizes[farthest:-1])])
        return stacked


def _feed_within_layer(net_input: Layer, weights: Array, activate: Callable[[Array], Array]) -> Layer:
    """Adds what each neuron of a layer passes to the later ones, in a loop of fixed length."""

    def feed(neuron: Array, net_input: Layer) -> Layer:
        return net_input + weights[neuron][:, None] * activate(net_input[neuron])[None]

    return jax.lax.fori_loop(0, len(net_input) - 1, feed, net_input)


def _backpropagate_within_layer(delta: Layer, weights: Array, slope: Layer) -> Layer:
    """Passes each neuron's delta back to the earlier ones of its layer, from the last neuron to the first."""

    def backpropagate(n_done: Array, delta: Layer) -> Layer:
        neuron = len(delta) - 1 - n_done
        return delta + weights[:, neuron][:, None] * delta[neuron][None] * slope

    return jax.lax.fori_loop(0, len(delta) - 1, backpropagate, delta)
