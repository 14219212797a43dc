"""Finds out whether an optimiser is elementwise: whether it treats every parameter alone and alike.

The optimiser is traced twice, on one scalar parameter and on the real ones. Each result of a trace is summed up as a
formula. It is elementwise if both traces give the same formulas, and no leaf's result reads another leaf.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.extend import core
from jaxtyping import PyTree

from swjax.training.optimizer.moments import lies_beside
from swjax.training.optimizer.tracing import is_key

# The operations that only call another trace, each with the name of the parameter that holds it.
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}


@dataclass(frozen=True)
class _Formula:
    """How a value is computed.

    Attributes:
        digest: A hash of the operations that lead to it, which does not depend on the shapes of arrays.
        leaves_read: The numbers of the parameters' leaves that it depends on.
    """

    digest: int
    leaves_read: frozenset[int] = frozenset()


def computes_elementwise(function: Callable[..., PyTree], scalars: tuple, arguments: tuple, params: PyTree) -> bool:
    """Whether `function` does to each element of `arguments` just what it does to `scalars`.

    In `arguments`, a tree like `params` may stand in the place of any leaf of `scalars`.
    """
    scalar_inputs, real_inputs = [], []
    for number, (_, part) in enumerate(_pairs(scalars, arguments)):
        scalar_inputs.append(_Formula(number))
        if lies_beside(part, params):
            real_inputs += [_Formula(number, frozenset([leaf])) for leaf in range(len(jax.tree.leaves(params)))]
        else:
            real_inputs.append(_Formula(number))

    on_scalars = _formulas_of_results(function, scalars, scalar_inputs)
    on_arguments = _formulas_of_results(function, arguments, real_inputs)
    for expected, found in _pairs(on_scalars, on_arguments):
        for leaf, formula in enumerate(jax.tree.leaves(found)):
            if formula.digest != expected.digest or not formula.leaves_read <= {leaf}:
                return False
    return True


def _pairs(scalars: PyTree, real: PyTree) -> Iterator[tuple[Any, PyTree]]:
    """Each leaf of `scalars`, with the leaf or the tree that stands in its place in `real`."""
    structure: Any = jax.tree.structure(scalars)
    return zip(jax.tree.leaves(scalars), structure.flatten_up_to(real), strict=True)


def _formulas_of_results(function: Callable[..., PyTree], arguments: tuple, inputs: list[_Formula]) -> PyTree[_Formula]:
    trace, results = jax.make_jaxpr(function, return_shape=True)(*arguments)
    formulas = _formulas_of_trace(trace, inputs)
    return jax.tree.unflatten(jax.tree.structure(results), formulas)


def _formulas_of_trace(trace: core.ClosedJaxpr, inputs: list[_Formula]) -> list[_Formula]:
    formulas = dict(zip(trace.jaxpr.constvars, map(_formula_of_constant, trace.consts), strict=True))
    formulas.update(zip(trace.jaxpr.invars, inputs, strict=True))

    def read(atom: Any) -> _Formula:
        return _formula_of_constant(atom.val) if isinstance(atom, core.Literal) else formulas[atom]

    for operation in trace.jaxpr.eqns:
        results = _formulas_of_operation(operation, [read(atom) for atom in operation.invars])
        formulas.update(zip(operation.outvars, results, strict=True))
    return [read(atom) for atom in trace.jaxpr.outvars]


def _formulas_of_operation(operation: core.JaxprEqn, operands: list[_Formula]) -> list[_Formula]:
    name = operation.primitive.name
    if name in _CALLS:
        return _formulas_of_trace(operation.params[_CALLS[name]], operands)
    if name == "broadcast_in_dim" and not getattr(operation.invars[0].aval, "shape", ()):
        return operands  # Spreading a scalar over an array changes nothing for any one element.
    digest = hash((name, str(operation.params), *(operand.digest for operand in operands)))
    leaves_read = frozenset().union(*(operand.leaves_read for operand in operands))
    return [_Formula(hash((digest, result)), leaves_read) for result in range(len(operation.outvars))]


def _formula_of_constant(value: jax.typing.ArrayLike) -> _Formula:
    if isinstance(value, jax.core.Tracer) or is_key(value):  # Its numbers cannot be read.
        return _Formula(id(value))
    return _Formula(hash((np.shape(value), np.asarray(value).tobytes())))
