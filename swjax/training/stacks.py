"""Gathers the trials of any `vmap`s around a function into one stack, and runs a stack in a schedule's tiles."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.training.schedules.base import Schedule


def over_all_trials(function: Callable[[int, Any], Any], arguments: Any) -> Any:
    """One trial's result from `function(count, stack)`, which `vmap` calls once for all its trials.

    Each array of the stack has a first axis of length `count`, or of length 1 if all the trials share it.
    """

    @jax.custom_batching.custom_vmap
    def stacked(stack: Any) -> Any:
        return function(_count(stack), stack)

    @stacked.def_vmap
    def merge(size: int, is_batched: list[Any], stack: Any) -> tuple[Any, Any]:
        inner = max(jax.tree.leaves(jax.tree.map(lambda leaf, own: leaf.shape[int(own)], stack, is_batched[0])))

        def merged(leaf: Array, batched: bool) -> Array:
            if not batched and len(leaf) == 1:
                return leaf
            own_shape = leaf.shape[1 + batched :]
            return jnp.broadcast_to(leaf if batched else leaf[None], (size, inner, *own_shape)).reshape(-1, *own_shape)

        results = stacked(jax.tree.map(merged, stack, is_batched[0]))
        results = jax.tree.map(lambda leaf: leaf.reshape(size, inner, *leaf.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    return jax.tree.map(lambda leaf: leaf[0], stacked(jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], arguments)))


def in_tiles(schedule: Schedule, function: Callable[[Any], Any], count: int, stack: Any) -> Any:
    """Calls `function` on one tile of the stack after another. The last trial fills the last tile."""
    n_tiles = -(-count // schedule.tile)

    def tiled(leaf: Array) -> Array:
        filling = jnp.broadcast_to(leaf[-1:], (n_tiles * schedule.tile - len(leaf), *leaf.shape[1:]))
        return jnp.concatenate([leaf, filling]).reshape(n_tiles, schedule.tile, *leaf.shape[1:])

    tiles = jax.tree.map(tiled, stack)
    results = jax.lax.map(function, tiles)
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:count], results)


def to_trial_axis(schedule: Schedule, tile: Any) -> Any:
    """From trials on the first axis to the schedule's layout."""
    return schedule.settle(jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, schedule.trial_axis), tile))


def from_trial_axis(schedule: Schedule, tile: Any) -> Any:
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, schedule.trial_axis, 0), schedule.settle(tile))


def _count(stack: Any) -> int:
    return max(map(len, jax.tree.leaves(stack)))
