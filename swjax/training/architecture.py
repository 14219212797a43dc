"""What is fixed of a network when it is compiled: its layers, how far its links may reach, and its activations."""

from dataclasses import dataclass, replace

import numpy as np

from swjax.errors import InputError
from swjax.topology.layers import Sizes, layer_slices
from swjax.training.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS, Activation
from swjax.training.losses import LOSSES


@dataclass(frozen=True)
class Architecture:
    """The parts of a network that a compiled program cannot change.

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
        """The numbers of the layers after the input."""
        return range(1, len(self.sizes))

    @property
    def n_neurons(self) -> int:
        return sum(self.sizes)

    @property
    def n_fed(self) -> int:
        """The number of neurons after the inputs, each of which has a bias."""
        return sum(self.sizes[1:])

    @property
    def n_weights(self) -> int:
        """The number of links that the layered form has room for, with the biases."""
        ends = np.cumsum([0, *self.sizes])
        layer = np.arange(1, len(self.sizes))
        n_sources = ends[layer + self.within] - ends[np.maximum(layer - self.span, 0)]
        return int((n_sources + 1) @ self.sizes[1:])

    @property
    def n_blocks(self) -> int:
        """The number of pairs of layers that may be linked. A program that goes layer by layer grows with it."""
        return sum(min(layer, self.span) for layer in self.fed_layers)

    def sources(self, layer: int) -> dict[int, slice]:
        """The layers that may feed `layer`, each with its rows of that layer's weights.

        The nearest comes first and the layer itself last, so that a link keeps its place, and its noise, whatever the
        span. For that reason a network with links within its layers always has the full span.
        """
        farthest = max(layer - self.span, 0)
        layers = list(reversed(range(farthest, layer)))
        if self.within:
            layers.append(layer)
        widths = tuple(self.sizes[source] for source in layers)
        return dict(zip(layers, layer_slices(widths), strict=True))

    def activation_of(self, layer: int) -> Activation:
        is_output = layer == len(self.sizes) - 1
        return OUTPUT_ACTIVATIONS[self.output_activation if is_output else self.activation]

    def with_any_link(self) -> "Architecture":
        """The same layers, with room for every feed-forward link."""
        return replace(self, span=len(self.sizes) - 1, within=True)

    def merged(self) -> "Architecture":
        """The same neurons with the hidden ones as one layer, which holds any feed-forward link in a short program."""
        n_inputs, *hidden, n_outputs = self.sizes
        sizes = (n_inputs, sum(hidden), n_outputs) if hidden else self.sizes
        return replace(self, sizes=sizes).with_any_link()
