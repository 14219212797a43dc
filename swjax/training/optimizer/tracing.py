"""Tools for reading what a function computes from its trace, which JAX calls a jaxpr."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.extend import core
from jaxtyping import PyTree

Value = TypeVar("Value")

# The operations that only call another trace, each with the name of the parameter that holds it.
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}


def interpret(
    trace: core.ClosedJaxpr,
    inputs: Sequence[Value],
    operate: Callable[[core.JaxprEqn, list[Value]], Sequence[Value]],
    constant: Callable[[Any], Value],
) -> list[Value]:
    """Runs a trace on values of any kind.

    Args:
        trace: The program.
        inputs: A value for each of its inputs.
        operate: Gives the results of one operation, from its operands.
        constant: Turns a constant of the program into a value.
    """
    values = dict(zip(trace.jaxpr.constvars, map(constant, trace.consts), strict=True))
    values.update(zip(trace.jaxpr.invars, inputs, strict=True))

    def read(atom: Any) -> Value:
        return constant(atom.val) if isinstance(atom, core.Literal) else values[atom]

    for operation in trace.jaxpr.eqns:
        operands = [read(atom) for atom in operation.invars]
        if operation.primitive.name in _CALLS:
            called = operation.params[_CALLS[operation.primitive.name]]
            results: Sequence[Value] = interpret(called, operands, operate, constant)
        else:
            results = operate(operation, operands)
        values.update(zip(operation.outvars, results, strict=True))
    return [read(atom) for atom in trace.jaxpr.outvars]


def fingerprint(function: Callable[..., PyTree], *shapes: PyTree) -> str:
    """A hash of what a function computes on arguments of these shapes, its constants included."""

    def nameless(*arguments: PyTree) -> PyTree:
        return function(*arguments)

    # Inside `shard_map` a program cannot be lowered by itself, so it is traced as if outside.
    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
        traced = jax.jit(nameless, keep_unused=True).trace(*shapes_of(shapes))
        program = traced.lower(lowering_platforms=("cpu",)).as_text()
    if "callback" in program:  # The text does not say what Python does there.
        program += str(id(function))
    return hashlib.sha256(program.encode()).hexdigest()[:16]


def shapes_of(tree: PyTree) -> PyTree[jax.ShapeDtypeStruct]:
    """Each array's shape and type, without its place on any device."""
    described = jax.eval_shape(lambda given: given, tree)
    return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), described)


def is_key(value: object) -> bool:
    """Whether this is a typed random key, or the shape of one."""
    return jnp.issubdtype(getattr(value, "dtype", float), jax.dtypes.prng_key)
