"""The masked network with shortcuts: its forward and backward passes, layer by layer.

Activations are [neuron, pattern], weights [source, target] and biases [neuron]. Under the `lanes` schedule every array
has one more axis, the last, for the trials.
"""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array

from swjax.errors import InputError
from swjax.topology.layers import Sizes, layer_slices
from swjax.training.activations import ACTIVATIONS, Activation
from swjax.training.schedule import Schedule, contract, settle, total

Dense = dict[str, Array]  # {"w": [N, N], "b": [N]}
Layered = list[dict[str, Array]]  # For each layer after the input, {"w": [its sources, width], "b": [width]}.


@dataclass(frozen=True)
class Architecture:
    """What is fixed when a network is compiled. No link advances more than `span` layers."""

    sizes: Sizes
    span: int
    activation: str = "sigmoid"
    output_activation: str = "sigmoid"

    def __post_init__(self) -> None:
        for name in (self.activation, self.output_activation):
            if name not in ACTIVATIONS:
                raise InputError(f"unknown activation {name!r}; choose from {', '.join(ACTIVATIONS)}")

    @property
    def fed_layers(self) -> range:
        return range(1, len(self.sizes))

    def sources(self, layer: int) -> dict[int, slice]:
        """The layers that may feed `layer`, each with its rows of that layer's weights.

        The nearest comes first, so that a link keeps its place, and its noise, whatever the span.
        """
        layers = range(layer - 1, max(layer - self.span, 0) - 1, -1)
        return dict(zip(layers, layer_slices(tuple(self.sizes[source] for source in layers)), strict=True))

    def activation_of(self, layer: int) -> Activation:
        return ACTIVATIONS[self.output_activation if layer == len(self.sizes) - 1 else self.activation]


def to_layers(dense: Dense, net: Architecture) -> Layered:
    """Parameters, or their masks, as the passes use them. NumPy arrays stay NumPy, and leading axes are kept."""
    neurons, xp = layer_slices(net.sizes), dense["w"].__array_namespace__()
    return [
        {
            "w": xp.concat(
                [dense["w"][..., neurons[source], neurons[layer]] for source in net.sources(layer)], axis=-2
            ),
            "b": dense["b"][..., neurons[layer]],
        }
        for layer in net.fed_layers
    ]


def to_dense(params: Layered, net: Architecture) -> Dense:
    """The inverse of `to_layers`."""
    neurons, xp = layer_slices(net.sizes), params[0]["w"].__array_namespace__()
    leading, columns = [(0, 0)] * (params[0]["b"].ndim - 1), []
    for layer, own in zip(net.fed_layers, params, strict=True):
        sources = net.sources(layer)
        ascending = xp.concat([own["w"][..., rows, :] for rows in reversed(sources.values())], axis=-2)
        other_rows = neurons[min(sources)].start, sum(net.sizes[layer:])
        columns.append(xp.pad(ascending, [*leading, other_rows, (0, 0)]))
    inputs = net.sizes[0], 0
    return {
        "w": xp.pad(xp.concat(columns, axis=-1), [*leading, (0, 0), inputs]),
        "b": xp.pad(xp.concat([own["b"] for own in params], axis=-1), [*leading, inputs]),
    }


def forward(params: Layered, x: Array, net: Architecture, schedule: Schedule) -> list[Array]:
    """The activations of every layer, from the input to the output."""
    outputs = [x]
    for layer, own in zip(net.fed_layers, params, strict=True):
        factors = [(own["w"][rows], outputs[source]) for source, rows in net.sources(layer).items()]
        net_input = contract(factors, (0, 0), schedule) + own["b"][:, None]
        outputs.append(settle(net.activation_of(layer).function(net_input), schedule))
    return outputs


def backward(params: Layered, outputs: list[Array], residual: Array, net: Architecture, schedule: Schedule) -> Layered:
    """The gradient of ½ Σ residual², where `residual` is the output less its target."""
    deltas: dict[int, Array] = {}
    for layer in reversed(net.fed_layers):
        factors = [
            (params[later - 1]["w"][net.sources(later)[layer]], delta)
            for later, delta in deltas.items()
            if later - layer <= net.span
        ]
        blame = contract(factors, (1, 0), schedule) if factors else residual
        deltas[layer] = settle(blame * net.activation_of(layer).slope(outputs[layer]), schedule)

    # With every delta done first, the weights can be updated in place.
    deltas = settle(deltas, schedule)
    return [
        {"w": contract([(sources, deltas[layer])], (1, 1), schedule), "b": total(deltas[layer], 1, schedule)}
        for layer, sources in zip(net.fed_layers, _stacked_sources(outputs, net, schedule), strict=True)
    ]


def _stacked_sources(outputs: list[Array], net: Architecture, schedule: Schedule) -> list[Array]:
    """For each fed layer, the activations of its sources in the order of its weights; copied only once."""
    if net.span == 1 or len(outputs) == 2:
        return outputs[:-1]
    trailing = outputs[-1].shape[1:]
    stack = settle(jnp.concatenate([jnp.broadcast_to(h, (len(h), *trailing)) for h in outputs[-2::-1]]), schedule)
    return [stack[sum(net.sizes[layer:-1]) : sum(net.sizes[min(net.sources(layer)) : -1])] for layer in net.fed_layers]
