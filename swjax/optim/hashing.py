"""Random numbers as a hash of a seed and counters.

Unlike `jax.random`, this fuses into the loop that uses it, which matters when a whole epoch takes a microsecond.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, PRNGKeyArray, UInt32


class Places(NamedTuple):
    """Where each element of the parameters would be in another layout: the number of its leaf, and its flat index.

    Both are uint32 pytrees shaped like the parameters. Given to `update`, they make parameters that are stored flat or
    padded draw the numbers that they would draw in that layout.
    """

    leaf: optax.Params
    index: optax.Params  # type: ignore[assignment]  # It hides tuple.index.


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

    `shape` ends with the shape of `seed`, and each seed fills one lane.
    """
    shape_of_a_lane = shape[: len(shape) - seed.ndim]
    index = jnp.arange(math.prod(shape_of_a_lane), dtype=jnp.uint32).reshape(shape_of_a_lane + (1,) * seed.ndim)
    return _unit_interval(mix(jnp.broadcast_to(seed, shape), index))


def uniform_leaves(seed: UInt32[Array, "*lanes"], params: optax.Params, places: Places | None = None) -> list[Array]:
    """`uniform` numbers for each leaf of `params`, each of which depends on the seed and its element's place only."""
    shapes = [jnp.shape(leaf) for leaf in jax.tree.leaves(params)]
    if places is None:
        return [uniform(mix(seed, leaf), shape) for leaf, shape in enumerate(shapes)]
    return [
        _unit_interval(mix(mix(jnp.broadcast_to(seed, shape), _with_lanes(leaf, shape)), _with_lanes(index, shape)))
        for shape, leaf, index in zip(shapes, jax.tree.leaves(places.leaf), jax.tree.leaves(places.index), strict=True)
    ]


def _with_lanes(place: Array, shape: tuple[int, ...]) -> Array:
    """Places are alike in every lane, so they may come without that axis."""
    return jnp.expand_dims(place, range(jnp.ndim(place), len(shape)))


def _unit_interval(bits: UInt32[Array, "..."]) -> Array:
    return ((bits >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23
