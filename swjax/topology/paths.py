"""Shortest paths, by many breadth-first searches at once: one for each bit of an array of machine words."""

import functools
import operator
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from swjax.topology.batching import batch_max

WORD = 32
_FEEDERS_PER_TURN = 4


class Feeders(NamedTuple):
    """Column j of `table` lists the neurons that feed j, padded with j itself; `most` is the longest list."""

    table: Int[Array, "rank neurons"]
    most: Int[Array, ""]


class Paths(NamedTuple):
    """For each neuron and word: the searches that reached it, and sums over those that started elsewhere."""

    reached: UInt32[Array, "neurons words"]
    number: Float[Array, "neurons words"]
    distance: Float[Array, "neurons words"]
    closeness: Float[Array, "neurons words"]  # The sum of 1 / distance.


def ranks(chosen: Bool[Array, "n m"]) -> Int[Array, "n m"]:
    """How many entries above each one are true. A product compiles and runs faster than `cumsum`."""
    above = jnp.tri(len(chosen), k=-1, dtype=jnp.float32)
    return jnp.matmul(above, chosen.astype(jnp.float32), precision="highest").astype(jnp.int32)


def feeders_of(links: Bool[Array, "neurons neurons"]) -> Feeders:
    n, rank = len(links), ranks(links)
    neuron = jnp.arange(n, dtype=jnp.int32)
    table = jnp.broadcast_to(neuron, (n + _FEEDERS_PER_TURN, n))
    table = table.at[jnp.where(links, rank, len(table)), neuron].set(neuron[:, None], mode="drop")
    return Feeders(table, batch_max(rank[-1].max() + 1))


def search(feeders: Feeders, start: UInt32[Array, "neurons words"], allowed: Array | bool = True) -> Paths:
    """Spreads each bit of `start` along the links, through the `allowed` entries only."""

    def deepen(state: tuple[Paths, Array, Array]) -> tuple[Paths, Array, Array]:
        paths, depth, _ = state

        def gather(turn: Array, further: Array) -> Array:
            rows = jax.lax.dynamic_slice_in_dim(feeders.table, turn * _FEEDERS_PER_TURN, _FEEDERS_PER_TURN)
            theirs = (paths.reached.at[row].get(mode="promise_in_bounds", wrap_negative_indices=False) for row in rows)
            return functools.reduce(operator.or_, theirs, further)

        further = jax.lax.fori_loop(0, -(-feeders.most // _FEEDERS_PER_TURN), gather, paths.reached)
        further = jnp.where(allowed, further, 0)
        new = jax.lax.population_count(further ^ paths.reached).astype(jnp.float32)
        paths = Paths(further, paths.number + new, paths.distance + new * depth, paths.closeness + new / depth)
        return paths, depth + 1, batch_max(new.max().astype(jnp.int32))

    zeros = jnp.zeros(start.shape, jnp.float32)
    first = Paths(start, zeros, zeros, zeros), jnp.float32(1), jnp.int32(1)
    return jax.lax.while_loop(lambda state: state[2] > 0, deepen, first)[0]
