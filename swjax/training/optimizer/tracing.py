"""Tools for telling what a function computes from its trace."""

import hashlib
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import PyTree

# Whatever a fingerprint names by its id stays alive, since Python would give that id to a later object.
_NAMED_BY_ID: dict[int, object] = {}


def fingerprint(function: Callable[..., PyTree], *shapes: PyTree, origin: object) -> str:
    """A hash of what a function computes on arguments of these shapes, its constants included.

    A program does not say what Python does in a callback. One that has any is told apart by its `origin`, the user's
    object that it was made from.
    """

    def nameless(*arguments: PyTree) -> PyTree:
        return function(*arguments)

    # Inside `shard_map` a program cannot be lowered by itself, so it is traced as if outside.
    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
        traced = jax.jit(nameless, keep_unused=True).trace(*shapes_of(shapes))
        program = traced.lower(lowering_platforms=("cpu",)).as_text()
    if "callback" in program:
        _NAMED_BY_ID[id(origin)] = origin
        program += str(id(origin))
    return hashlib.sha256(program.encode()).hexdigest()[:16]


def shapes_of(tree: PyTree) -> PyTree[jax.ShapeDtypeStruct]:
    """Each array's shape and type, without its place on any device."""
    described = jax.eval_shape(lambda given: given, tree)
    return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), described)


def is_key(value: object) -> bool:
    """Whether this is a typed random key, or the shape of one."""
    return jnp.issubdtype(getattr(value, "dtype", float), jax.dtypes.prng_key)
