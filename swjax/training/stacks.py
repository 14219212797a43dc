"""Gathers the trials of any `vmap`s around a function into one stack, and runs a stack in tiles."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, mlir
from jaxtyping import Array, PyTree

from swjax.arithmetic import ceil_div


def over_all_trials(function: Callable[[int, PyTree], PyTree], arguments: PyTree) -> PyTree:
    """One trial's result from `function(count, stack)`, which `vmap` calls once for all its trials.

    Each array of the stack has a first axis of length `count`, or of length 1 if all the trials share it.
    """

    @jax.custom_batching.custom_vmap
    def stacked(stack: PyTree) -> PyTree:
        return _on_any_shard(functools.partial(function, _count(stack)), stack)

    @stacked.def_vmap
    def merge(size: int, is_batched: list[PyTree], stack: PyTree) -> tuple[PyTree, PyTree]:
        inner = max(jax.tree.leaves(jax.tree.map(lambda leaf, batched: leaf.shape[int(batched)], stack, is_batched[0])))

        def merged(leaf: Array, batched: bool) -> Array:
            if not batched and len(leaf) == 1:
                return leaf
            shape = leaf.shape[1 + batched :]
            return jnp.broadcast_to(leaf if batched else leaf[None], (size, inner, *shape)).reshape(-1, *shape)

        results = stacked(jax.tree.map(merged, stack, is_batched[0]))
        results = jax.tree.map(lambda leaf: leaf.reshape(size, inner, *leaf.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    return jax.tree.map(lambda leaf: leaf[0], stacked(jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], arguments)))


def unshared(count: int, stack: PyTree) -> PyTree:
    """The stack with a row for each trial in every array."""
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *leaf.shape[1:])), stack)


def in_tiles(function: Callable[[PyTree], PyTree], stack: PyTree, tile_size: int, trial_axis: int) -> PyTree:
    """Calls `function` on one tile after another, with its trials on `trial_axis`. The last trial fills the last tile.

    The trials change their axis outside the loop. Inside it, XLA would leave them in place and read with strides.
    """
    count = _count(stack)
    n_tiles, axis = ceil_div(count, tile_size), trial_axis or 1

    def tiled(leaf: Array) -> Array:
        filling = jnp.broadcast_to(leaf[-1:], (n_tiles * tile_size - count, *leaf.shape[1:]))
        tiles = jnp.concatenate([leaf, filling]).reshape(n_tiles, tile_size, *leaf.shape[1:])
        return jnp.moveaxis(tiles, 1, axis)

    def stacked(leaf: Array) -> Array:
        tiles = jnp.moveaxis(leaf, axis, 1)
        return tiles.reshape(-1, *tiles.shape[2:])[:count]

    def run(tile: PyTree, number: Array) -> tuple[PyTree, PyTree]:
        # A tile is cut out one turn ahead. XLA would otherwise fuse that into its kernels, and leave them scalar.
        return jax.tree.map(lambda leaf: leaf[jnp.minimum(number + 1, n_tiles - 1)], tiles), function(tile)

    tiles = jax.tree.map(tiled, stack)
    _, results = jax.lax.scan(run, jax.tree.map(lambda leaf: leaf[0], tiles), jnp.arange(n_tiles))
    return jax.tree.map(stacked, results)


def varying_together(tree: PyTree, others: PyTree = ()) -> PyTree:
    """The tree, marked as varying along every axis of a `shard_map` along which it or one of the others does."""
    axes = {axis for leaf in jax.tree.leaves((tree, others)) for axis in _varying_axes(leaf)}

    def varying(leaf: Array) -> Array:
        lacking = axes - _varying_axes(leaf)
        return jax.lax.pcast(leaf, tuple(lacking), to="varying") if lacking else leaf

    return jax.tree.map(varying, tree)


def _on_any_shard(function: Callable[[PyTree], PyTree], arguments: PyTree) -> PyTree:
    """Calls a function that knows nothing of `shard_map`, and has its results vary wherever its arguments do.

    JAX's check of which values vary between devices would refuse every loop that starts from constants. So the function
    gets its arguments without that mark.
    """
    if not any(map(_varying_axes, jax.tree.leaves(arguments))):
        return function(arguments)

    @jax.jit  # Outside a compiled program, JAX would keep only one device's copy of an unmarked value.
    def unmarked(arguments: PyTree) -> PyTree:
        return varying_together(function(jax.tree.map(_unmark.bind, arguments)), arguments)

    return unmarked(arguments)


def _varying_axes(value: Array) -> frozenset:
    return jax.typeof(value).manual_axis_type.varying


def _count(stack: PyTree) -> int:
    return max(map(len, jax.tree.leaves(stack)))


# This operation leaves a value as it is, and drops from its type the axes along which it varies.
_unmark = Primitive("swjax_unmark")
_unmark.def_abstract_eval(lambda kind: kind.update(manual_axis_type=jax.sharding.ManualAxisType()))
mlir.register_lowering(_unmark, lambda _, value: [value])
ad.defjvp(_unmark, lambda tangent, _: _unmark.bind(tangent))
