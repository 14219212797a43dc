"""What is fixed of a masked network, and its parameters in their dense and their layered form."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.layers import Sizes, forward_pairs, layer_slices, spans
from swjax.training.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS, Activation
from swjax.training.losses import LOSSES

Dense = dict[str, Array]  # {"w": [N, N], "b": [N]}
Layered = list[dict[str, Array]]  # For each layer after the input, {"w": [its sources, width], "b": [width]}.


@dataclass(frozen=True)
class Architecture:
    """What is fixed when a network is compiled.

    Attributes:
        span: No link advances more layers than this.
        within: Whether links may also join the neurons of one layer, from the lower number to the higher.
    """

    sizes: Sizes
    span: int
    activation: str = "sigmoid"
    output_activation: str = "sigmoid"
    loss: str = "squared"
    within: bool = False

    def __post_init__(self) -> None:
        tables: dict[str, dict] = {"activation": ACTIVATIONS, "output_activation": OUTPUT_ACTIVATIONS, "loss": LOSSES}
        for setting, table in tables.items():
            if getattr(self, setting) not in table:
                raise InputError(f"unknown {setting} {getattr(self, setting)!r}; choose from {', '.join(table)}")
        suited = LOSSES[self.loss].output_activations
        if self.output_activation not in suited:
            raise InputError(f"loss={self.loss} needs an output_activation of {' or '.join(suited)}")
        if self.output_activation == "softmax" and self.sizes[-1] == 1:
            raise InputError("a softmax of one output is always 1; use output_activation=sigmoid")

    @property
    def fed_layers(self) -> range:
        return range(1, len(self.sizes))

    @property
    def n_neurons(self) -> int:
        return sum(self.sizes)

    @property
    def n_weights(self) -> int:
        """Every link that the layered form has room for, and the biases."""
        ends = np.cumsum([0, *self.sizes])
        layer = np.arange(1, len(self.sizes))
        n_sources = ends[layer + self.within] - ends[np.maximum(layer - self.span, 0)]
        return int((n_sources + 1) @ self.sizes[1:])

    @property
    def n_blocks(self) -> int:
        """The pairs of different layers that may be linked, with which a program that goes layer by layer grows."""
        return sum(min(layer, self.span) for layer in self.fed_layers)

    def sources(self, layer: int) -> dict[int, slice]:
        """The layers that may feed `layer`, each with its rows of that layer's weights.

        The nearest comes first and the layer itself last, so that a link keeps its place, and its noise, whatever the
        span.
        """
        layers = [*range(layer - 1, max(layer - self.span, 0) - 1, -1), *[layer] * self.within]
        return dict(zip(layers, layer_slices(tuple(self.sizes[source] for source in layers)), strict=True))

    def activation_of(self, layer: int) -> Activation:
        return OUTPUT_ACTIVATIONS[self.output_activation if layer == len(self.sizes) - 1 else self.activation]

    def layered_shapes(self) -> list[dict[str, jax.ShapeDtypeStruct]]:
        n = self.n_neurons
        dense = {"w": np.empty((n, n), bool), "b": np.empty(n, bool)}
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, jnp.float32), to_layers(dense, self))  # type: ignore[arg-type]

    def merged(self) -> "Architecture":
        """The same networks with all hidden neurons as one layer, which holds any feed-forward mask."""
        hidden = sum(self.sizes[1:-1])
        sizes = (self.sizes[0], *[hidden] * bool(hidden), self.sizes[-1])
        return replace(self, sizes=sizes, span=len(sizes) - 1, within=True)


def reach(mask: np.ndarray, sizes: Sizes) -> tuple[int, bool]:
    """The `span` and `within` that hold a mask. Links within layers take the full span: see `Architecture.sources`."""
    advances = spans(sizes)[mask]
    within = bool((advances == 0).any())
    return len(sizes) - 1 if within else int(advances.max(initial=1)), within


def parameter_masks(mask: Any, sizes: Sizes) -> Dense:
    """Which weights and biases exist. Here and below, NumPy arrays stay NumPy, and leading axes are kept."""
    xp = mask.__array_namespace__()
    fed = xp.arange(sum(sizes)) >= sizes[0]
    return {"w": mask & xp.broadcast_to(forward_pairs(sizes), mask.shape), "b": xp.broadcast_to(fed, mask.shape[:-1])}


def keep(masks: Any, values: Any) -> Any:
    """Zero outside the masks, whatever was there: a product would let NaN through."""
    return jax.tree.map(lambda mask, value: jnp.where(mask, value, 0), masks, values)


def draw_parameters(key: PRNGKeyArray, mask: Array, sizes: Sizes, ranges: Array) -> Dense:
    """Each neuron's weights and bias, uniform in ± its entry of `ranges`. The draws do not depend on the mask."""
    draws = jax.random.uniform(key, (sum(sizes) + 1, sum(sizes)), jnp.float32, -1, 1) * ranges[None]
    return keep(parameter_masks(mask, sizes), {"w": draws[1:], "b": draws[0]})


def fan_in_ranges(mask: Any, net: Architecture) -> Any:
    """The ranges that give each neuron's net input a variance of about its activation's squared gain.

    The outputs feed no later layer, so they need no gain.
    """
    xp = mask.__array_namespace__()
    hidden = xp.arange(net.n_neurons) < net.n_neurons - net.sizes[-1]
    gain = xp.broadcast_to(xp.where(hidden, ACTIVATIONS[net.activation].gain, 1.0), mask.shape[:-1])
    return (gain * xp.sqrt(3 / (1 + mask.sum(-2)))).astype(xp.float32)  # The bias counts as a link.


def to_layers(dense: Dense, net: Architecture) -> Layered:
    """Parameters, or their masks, as the layers use them."""
    neurons, xp = layer_slices(net.sizes), dense["w"].__array_namespace__()
    layered = []
    for layer in net.fed_layers:
        blocks = [dense["w"][..., neurons[source], neurons[layer]] for source in net.sources(layer)]
        layered.append({"w": xp.concat(blocks, axis=-2), "b": dense["b"][..., neurons[layer]]})
    return layered


def to_dense(params: Layered, net: Architecture) -> Dense:
    """The inverse of `to_layers`."""
    neurons, xp = layer_slices(net.sizes), params[0]["w"].__array_namespace__()
    leading = [(0, 0)] * (params[0]["b"].ndim - 1)
    columns = []
    for layer, own in zip(net.fed_layers, params, strict=True):
        sources = net.sources(layer)
        ascending = xp.concat([own["w"][..., sources[source], :] for source in sorted(sources)], axis=-2)
        other_rows = neurons[min(sources)].start, net.n_neurons - neurons[max(sources)].stop
        columns.append(xp.pad(ascending, [*leading, other_rows, (0, 0)]))
    inputs = net.sizes[0], 0
    return {
        "w": xp.pad(xp.concat(columns, axis=-1), [*leading, (0, 0), inputs]),
        "b": xp.pad(xp.concat([own["b"] for own in params], axis=-1), [*leading, inputs]),
    }
