"""The table of losses. Imports no JAX, since the settings take their choices from it.

Arrays are [output, pattern, ...]. A loss is summed over the outputs and patterns of a batch.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from swjax.training.activations import OUTPUT_ACTIVATIONS

if TYPE_CHECKING:
    from jax import Array


class Output(NamedTuple):
    """The output neurons' net inputs, and their values after the named activation."""

    net: Array
    value: Array
    activation: str


class Loss(NamedTuple):
    """`function(output, targets)` gives the terms of the loss, and its derivative by each net input."""

    function: Callable[[Output, Array], tuple[Array, Array]]
    output_activations: Collection[str]


def log_softmax(net: Array) -> Array:
    xp = net.__array_namespace__()
    shifted = net - net.max(0, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(0, keepdims=True))


def through_outputs(activation: str, value: Array, by_value: Array) -> Array:
    """A derivative by the outputs' net inputs, from that by their values."""
    if activation == "softmax":
        return value * (by_value - (by_value * value).sum(0, keepdims=True))
    return by_value * OUTPUT_ACTIVATIONS[activation].slope(value)


def _squared(output: Output, y: Array) -> tuple[Array, Array]:
    """Each term is ½ (output − target)²."""
    residual = output.value - y
    return residual**2 / 2, through_outputs(output.activation, output.value, residual)


def _cross_entropy(output: Output, y: Array) -> tuple[Array, Array]:
    """The cross-entropy of a softmax, or of each sigmoid by itself. Taken from the net inputs, it stays finite."""
    if output.activation == "softmax":
        return -y * log_softmax(output.net), output.value * y.sum(0, keepdims=True) - y
    return output.net.__array_namespace__().logaddexp(output.net, 0) - y * output.net, output.value - y


LOSSES = {
    "squared": Loss(_squared, OUTPUT_ACTIVATIONS.keys()),
    "cross_entropy": Loss(_cross_entropy, ("softmax", "sigmoid")),
}


def usual_output(loss: str, n_outputs: int) -> str:
    """The activation of outputs whose targets are classes."""
    return "softmax" if loss == "cross_entropy" and n_outputs > 1 else "sigmoid"
