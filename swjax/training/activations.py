"""The table of activation functions. Imports JAX only on use, since the settings take their choices from it.

The same functions run in JAX, in NumPy and in the kernel, so they may use only what `kernel/vectors.py` offers.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jax import Array


class Activation(NamedTuple):
    """An activation function, and what the defaults need to know of it.

    Attributes:
        slope: The derivative, as a function of the activation's output.
        gain: Initial weights that follow the fan-in have a standard deviation of gain / √fan-in.
        power: Roughly what such a hidden neuron adds to the curvature of the loss, for SGD's default rate.
        saturates: Whether its output stays small however large the inputs are.
    """

    function: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    gain: float
    power: float
    saturates: bool = True


def _sigmoid(net: Array) -> Array:
    import jax

    from swjax.training.sigmoid import quick_sigmoid, sigmoid

    return sigmoid(net) if isinstance(net, jax.Array) else quick_sigmoid(net)


def _tanh(net: Array) -> Array:
    return net.__array_namespace__().tanh(net)


def _relu(net: Array) -> Array:
    return net.__array_namespace__().where(net <= 0, 0, net)


def _softsign_slope(out: Array) -> Array:
    return (1 - abs(out)) * (1 - abs(out))


def _one(out: Array) -> Array:
    return out.__array_namespace__().ones_like(out)


ACTIVATIONS = {
    "sigmoid": Activation(_sigmoid, lambda out: out * (1 - out), gain=2.0, power=0.25),
    "tanh": Activation(_tanh, lambda out: 1 - out * out, gain=1.0, power=0.25),
    "relu": Activation(_relu, lambda out: (out > 0).astype(out.dtype), gain=2**0.5, power=0.5, saturates=False),
    "softsign": Activation(lambda net: net / (1 + abs(net)), _softsign_slope, gain=1.0, power=0.25),
    "linear": Activation(lambda net: net, _one, gain=1.0, power=0.5, saturates=False),
}
# A softmax is linear outputs that are then normalised together.
OUTPUT_ACTIVATIONS = ACTIVATIONS | {"softmax": ACTIVATIONS["linear"]}
