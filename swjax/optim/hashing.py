"""Random numbers as a hash of a seed and counters.

Unlike `jax.random`, this fuses into the loop that uses it, which matters when a whole epoch takes a microsecond.
"""

import functools
import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray, UInt32


def seed_of(key: PRNGKeyArray) -> UInt32[Array, ""]:
    """A seed from a typed key or a `PRNGKey` array."""
    return functools.reduce(mix, jnp.moveaxis(jax.random.key_data(key), -1, 0), jnp.uint32(0))


def mix(seed: UInt32[Array, "..."], counter: ArrayLike) -> UInt32[Array, "..."]:
    """A fresh seed for each counter: a golden-ratio stride, then MurmurHash3's finaliser."""
    bits = seed ^ (jnp.asarray(counter).astype(jnp.uint32) + 1) * jnp.uint32(0x9E3779B9)
    bits = (bits ^ bits >> 16) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * jnp.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def uniform(seed: UInt32[Array, "*lanes"], shape: tuple[int, ...]) -> Array:
    """Float32 numbers in (0, 1). Each depends on its flat index, so adding rows leaves the earlier ones alone.

    `shape` ends with the shape of `seed`, and each seed fills its own lane.
    """
    own_shape = shape[: len(shape) - seed.ndim]
    index = jnp.arange(math.prod(own_shape), dtype=jnp.uint32).reshape(own_shape + (1,) * seed.ndim)
    return ((mix(jnp.broadcast_to(seed, shape), index) >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23
