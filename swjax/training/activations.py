"""Activation functions, each with its slope in terms of its output."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array


class Activation(NamedTuple):
    function: Callable[[Array], Array]
    slope: Callable[[Array], Array]


ACTIVATIONS = {
    "sigmoid": Activation(jax.lax.logistic, lambda out: out * (1 - out)),
    "tanh": Activation(jnp.tanh, lambda out: 1 - out**2),
    "relu": Activation(jax.nn.relu, lambda out: (out > 0).astype(out.dtype)),
    "softsign": Activation(jax.nn.soft_sign, lambda out: (1 - jnp.abs(out)) ** 2),
    "linear": Activation(lambda net: net, jnp.ones_like),
}
