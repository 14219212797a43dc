"""Runs an elementwise optimiser on any layout of parameters.

The optimiser is traced on one scalar parameter. Each of its operations is then applied to whole arrays by
broadcasting, so it is as fast on a tile of `lanes`, or on the flat weights of `links`, as if it were written for them.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core
from jaxtyping import Array, PyTree

from swjax.training.optimizer.tracing import counterparts, interpret, is_key, is_parameter_tree

Shape = tuple[int, ...]

# An operation on scalars that has no other options than these means the same on arrays.
_SHAPELESS_OPTIONS = {"accuracy", "new_dtype", "out_dtype", "rounding_method", "sharding", "weak_type", "y"}


@dataclass(frozen=True)
class _PerLeaf:
    """A value that differs between the leaves of the parameters. A plain array holds for all of them."""

    arrays: Sequence[Array]


def call_on_arrays(
    function: Callable[..., PyTree],
    scalars: tuple,
    arguments: tuple,
    results_like: PyTree[Array],
    structure: jax.tree_util.PyTreeDef,
    has_lanes: bool,
) -> PyTree:
    """Computes `function(*arguments)`, where `function` is written for arguments shaped like `scalars`.

    A tree of parameters with this `structure` may stand in the place of any leaf of `scalars`. The results get the
    shapes of `results_like`. With `has_lanes`, every array has a further last axis of trials.
    """
    inputs: list[Array | _PerLeaf] = []
    for scalar, counterpart in zip(jax.tree.leaves(scalars), counterparts(scalars, arguments), strict=True):
        is_per_leaf = is_parameter_tree(counterpart, scalar.ndim + has_lanes, structure)
        inputs.append(_PerLeaf(jax.tree.leaves(counterpart)) if is_per_leaf else counterpart)

    trace, shapes = jax.make_jaxpr(function, return_shape=True)(*scalars)
    operate = functools.partial(_operate_on_leaves, n_leaves=structure.num_leaves)
    outputs = interpret(trace, inputs, operate, constant=lambda value: value)
    results = [structure.unflatten(output.arrays) if isinstance(output, _PerLeaf) else output for output in outputs]
    # A result that reads no parameter, such as a constant, is still one value for all the leaves.
    return jax.tree.map(_spread_over, jax.tree.unflatten(jax.tree.structure(shapes), results), results_like)


def _spread_over(value: jax.typing.ArrayLike, tree: PyTree[Array]) -> PyTree[Array]:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(jnp.asarray(value, leaf.dtype), leaf.shape), tree)


def _operate_on_leaves(
    operation: core.JaxprEqn, operands: list[Array | _PerLeaf], n_leaves: int
) -> Sequence[Array | _PerLeaf]:
    """Applies an operation once for each leaf of the parameters; or only once, if no operand differs between them."""

    def on_leaf(leaf: int) -> Sequence[Array]:
        arrays = [operand.arrays[leaf] if isinstance(operand, _PerLeaf) else operand for operand in operands]
        return _operate_on_arrays(operation, arrays)

    if not any(isinstance(operand, _PerLeaf) for operand in operands):
        return on_leaf(0)
    by_leaf = [on_leaf(leaf) for leaf in range(n_leaves)]
    return [_PerLeaf(result) for result in zip(*by_leaf, strict=True)]


def _operate_on_arrays(operation: Any, operands: Sequence[Array]) -> Sequence[Array]:
    """Applies an operation to operands that have further axes after those that it was traced with."""
    traced_shapes = [atom.aval.shape for atom in operation.invars]
    further_shapes = [jnp.shape(operand)[len(shape) :] for operand, shape in zip(operands, traced_shapes, strict=True)]
    further = np.broadcast_shapes(*further_shapes)

    apply: Callable[..., Any] = functools.partial(operation.primitive.bind, **operation.params)
    if not _means_the_same_on_arrays(operation):
        for _ in further:
            apply = jax.vmap(apply, -1, -1)
    results = apply(*(_spread(operand, shape, further) for operand, shape in zip(operands, traced_shapes, strict=True)))
    return results if operation.primitive.multiple_results else [results]


def _means_the_same_on_arrays(operation: Any) -> bool:
    types = [atom.aval for atom in (*operation.invars, *operation.outvars)]
    is_on_scalars = not any(kind.shape or is_key(kind) for kind in types)
    return is_on_scalars and operation.params.keys() <= _SHAPELESS_OPTIONS


def _spread(operand: Array, traced_shape: Shape, further: Shape) -> Array:
    """Broadcasts an operand to its traced axes and all the further ones, of which it may have only the last few."""
    shape, rank = traced_shape + further, jnp.ndim(operand)
    if jnp.shape(operand) == shape:
        return operand
    n_further_axes = rank - len(traced_shape)
    axes = (*range(len(traced_shape)), *range(len(shape) - n_further_axes, len(shape)))
    return jax.lax.broadcast_in_dim(operand, shape, axes)
