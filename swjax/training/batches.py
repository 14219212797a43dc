"""Patterns in batches: windows of them, and their order in each epoch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.optim.hashing import mix


class Batch(NamedTuple):
    """Inputs and targets as [neuron, pattern]. Where `counted` is given, the patterns false in it are ignored."""

    x: Array
    y: Array
    counted: Array | None = None

    @property
    def size(self) -> int:
        return self.x.shape[1]


def pattern_numbers(batch: Batch) -> Array:
    """0, 1, 2, …, shaped as `counted` is."""
    return jnp.arange(batch.size, dtype=jnp.int32).reshape(-1, *[1] * (batch.x.ndim - 2))


def window(batch: Batch, number: Array, size: int) -> Batch:
    """The `number`-th run of `size` patterns. A short last one is filled with earlier patterns that do not count."""
    start = jnp.minimum(number * size, batch.size - size)
    x, y = (jax.lax.dynamic_slice_in_dim(values, start, size, axis=1) for values in (batch.x, batch.y))
    counted = None if batch.counted is None else jax.lax.dynamic_slice_in_dim(batch.counted, start, size)
    if batch.size % size:
        new = start + pattern_numbers(Batch(x, y)) >= number * size
        counted = new if counted is None else counted & new
    return Batch(x, y, counted)


def shuffled_order(seed: Array, size: int) -> Array:
    """A random permutation of range(size) for each seed, on the first axis.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway, which needs no sort: each round pairs up the places
    and tosses a coin for each pair.
    """

    def swap_or_not(round_number: Array, order: Array) -> Array:
        round_seed = mix(seed, round_number)
        partner = (round_seed % size).astype(jnp.int32)[None] - order
        partner = jnp.where(partner < 0, partner + size, partner)
        return jnp.where(mix(round_seed[None], jnp.maximum(order, partner)) & 1 == 1, partner, order)

    order = jax.lax.broadcasted_iota(jnp.int32, (size, *seed.shape), 0)
    return jax.lax.fori_loop(0, size.bit_length() + 16, swap_or_not, order)


def reorder(batch: Batch, order: Array) -> Batch:
    """The patterns of each trial in that trial's order."""

    def take(values: Array) -> Array:
        return jnp.take_along_axis(values, order[None], axis=1, mode="promise_in_bounds")

    return Batch(take(batch.x), take(batch.y), None if batch.counted is None else take(batch.counted[None])[0])
