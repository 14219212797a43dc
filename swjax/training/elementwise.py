"""Finds out whether an optimiser treats every parameter alone and alike, and runs such a one on any layout.

Such an optimiser is traced on one scalar parameter. Its operations are then applied to whole arrays by broadcasting,
so it is as fast on a tile of `lanes`, or on the flat weights of `links`, as if it had been written for them.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core

# An operation on scalars that has no other options than these means the same on arrays.
_SHAPELESS_OPTIONS = {"accuracy", "new_dtype", "out_dtype", "rounding_method", "sharding", "weak_type", "y"}
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}


class Each(tuple):
    """A value that differs between the leaves of the parameters. Any other holds for all."""


def broadcast_call(function: Callable[..., Any], scalars: Any, arguments: Any, tree: Any, lanes: int) -> Any:
    """`function(*arguments)`, where `function` is written for `scalars`.

    A leaf of `scalars` may stand for a whole tree of parameters, with the structure `tree`. With one of `lanes`, every
    array also has a last axis of trials. Results that depend on a parameter are such trees too.
    """
    program, shapes = jax.make_jaxpr(function, return_shape=True)(*scalars)
    inputs = [
        Each(jax.tree.leaves(part)) if _is_parameters(part, scalar, tree, lanes) else part
        for part, scalar in zip(_parts(scalars, arguments), jax.tree.leaves(scalars), strict=True)
    ]

    def apply(equation: core.JaxprEqn, operands: list[Any]) -> Sequence[Any]:
        if not any(isinstance(operand, Each) for operand in operands):
            return _broadcast_bind(equation, operands)
        columns = (operand if isinstance(operand, Each) else [operand] * tree.num_leaves for operand in operands)
        results = [_broadcast_bind(equation, own) for own in zip(*columns, strict=True)]
        return list(map(Each, zip(*results, strict=True)))

    outputs = _interpret(program, inputs, apply, constant=lambda value: value)
    results = [tree.unflatten(output) if isinstance(output, Each) else output for output in outputs]
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


def computes_the_same(function: Callable[..., Any], scalars: Any, arguments: Any, tree: Any) -> bool:
    """Whether `function` does to each element of its `arguments` just what it does to `scalars`."""
    names = range(len(jax.tree.leaves(scalars)))
    expected, scalar_shapes = _terms(function, scalars, [_Term(name) for name in names])
    inputs = []
    for name, part, scalar in zip(names, _parts(scalars, arguments), jax.tree.leaves(scalars), strict=True):
        own = _is_parameters(part, scalar, tree, lanes=0)
        inputs += [_Term(name, frozenset([leaf])) for leaf in range(tree.num_leaves)] if own else [_Term(name)]
    found, shapes = _terms(function, arguments, inputs)
    parts = _parts(scalar_shapes, jax.tree.unflatten(jax.tree.structure(shapes), map(_Leaf, found)))
    return all(
        leaf.term.formula == term.formula and leaf.term.leaves <= {number}
        for term, part in zip(expected, parts, strict=True)
        for number, leaf in enumerate(jax.tree.leaves(part))
    )


class _Term(NamedTuple):
    """A hash of how a value is computed, and the leaves of the parameters that it reads."""

    formula: int
    leaves: frozenset[int] = frozenset()


class _Leaf:
    def __init__(self, term: _Term) -> None:
        self.term = term


def _terms(function: Callable[..., Any], arguments: Any, inputs: list[_Term]) -> tuple[list[_Term], Any]:
    def apply(equation: core.JaxprEqn, operands: list[_Term]) -> list[_Term]:
        if equation.primitive.name == "broadcast_in_dim" and not equation.invars[0].aval.shape:  # type: ignore[attr-defined]
            return operands
        formulas = tuple(operand.formula for operand in operands)
        formula = equation.primitive.name, str(equation.params), formulas
        leaves = frozenset().union(*(operand.leaves for operand in operands))
        return [_Term(hash((formula, number)), leaves) for number in range(len(equation.outvars))]

    def constant(value: Any) -> _Term:
        opaque = isinstance(value, jax.core.Tracer) or is_key(value)
        return _Term(id(value) if opaque else hash((np.shape(value), np.asarray(value).tobytes())))

    program, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    return _interpret(program, inputs, apply, constant), shapes


def is_key(value: Any) -> bool:
    return jnp.issubdtype(getattr(value, "dtype", float), jax.dtypes.prng_key)


def _parts(scalars: Any, arguments: Any) -> list[Any]:
    """What stands in `arguments` for each leaf of `scalars`."""
    tree: Any = jax.tree.structure(scalars)
    return tree.flatten_up_to(arguments)


def _is_parameters(part: Any, scalar: Any, tree: Any, lanes: int) -> bool:
    """Where the parameters are one bare array, only its rank tells it from a count or a key."""
    return jax.tree.structure(part) == tree and (tree.num_nodes > 1 or part.ndim > scalar.ndim + lanes)


def _interpret(program: Any, inputs: Sequence[Any], apply: Callable[..., Any], constant: Callable[..., Any]) -> list:
    """Evaluates a closed jaxpr, and those that it calls, with `apply(equation, operands)` for each operation."""
    values = dict(zip(program.jaxpr.constvars, map(constant, program.consts), strict=True))
    values |= zip(program.jaxpr.invars, inputs, strict=True)

    def read(atoms: Sequence[Any]) -> list:
        return [constant(atom.val) if isinstance(atom, core.Literal) else values[atom] for atom in atoms]

    for equation in program.jaxpr.eqns:
        if called := _CALLS.get(equation.primitive.name):
            results = _interpret(equation.params[called], read(equation.invars), apply, constant)
        else:
            results = apply(equation, read(equation.invars))
        values |= zip(equation.outvars, results, strict=True)
    return read(program.jaxpr.outvars)


def _broadcast_bind(equation: Any, operands: Sequence[Any]) -> Sequence[Any]:
    """One operation, on operands that have further axes at their ends."""
    own_shapes = [atom.aval.shape for atom in equation.invars]
    extra_shapes = [jnp.shape(operand)[len(own) :] for operand, own in zip(operands, own_shapes, strict=True)]
    extra = np.broadcast_shapes(*extra_shapes)

    def spread(operand: Any, own: tuple[int, ...], own_extra: tuple[int, ...]) -> Any:
        if own_extra == extra:
            return operand
        kept = *range(len(own)), *range(len(own) + len(extra) - len(own_extra), len(own) + len(extra))
        return jax.lax.broadcast_in_dim(operand, own + extra, kept)

    bind: Any = functools.partial(equation.primitive.bind, **equation.params)
    on_scalars = not any(atom.aval.shape or is_key(atom.aval) for atom in (*equation.invars, *equation.outvars))
    if not (on_scalars and equation.params.keys() <= _SHAPELESS_OPTIONS):
        for _ in extra:
            bind = jax.vmap(bind, -1, -1)
    results = bind(*map(spread, operands, own_shapes, extra_shapes))
    return results if equation.primitive.multiple_results else [results]
