"""Finds out whether an optimiser is elementwise: whether it treats every parameter alone and alike.

The optimiser is traced twice, on one scalar parameter and on the real ones. Each result of a trace is summed up as a
formula. It is elementwise if both traces give the same formulas, and no leaf's result reads another leaf.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import numpy as np
from jax.extend import core
from jaxtyping import PyTree

from swjax.training.optimizer.tracing import counterparts, interpret, is_key, is_parameter_tree


@dataclass(frozen=True)
class _Formula:
    """How a value is computed.

    Attributes:
        digest: A hash of the operations that lead to it, which does not depend on the shapes of arrays.
        leaves_read: The numbers of the parameters' leaves that it depends on.
    """

    digest: int
    leaves_read: frozenset[int] = frozenset()


def computes_elementwise(
    function: Callable[..., PyTree], scalars: tuple, arguments: tuple, structure: jax.tree_util.PyTreeDef
) -> bool:
    """Whether `function` does to each element of `arguments` just what it does to `scalars`.

    In `arguments`, a tree of parameters with this `structure` may stand in the place of any leaf of `scalars`.
    """
    scalar_inputs, real_inputs = [], []
    pairs = zip(jax.tree.leaves(scalars), counterparts(scalars, arguments), strict=True)
    for number, (scalar, counterpart) in enumerate(pairs):
        scalar_inputs.append(_Formula(number))
        if is_parameter_tree(counterpart, scalar.ndim, structure):
            real_inputs += [_Formula(number, frozenset([leaf])) for leaf in range(structure.num_leaves)]
        else:
            real_inputs.append(_Formula(number))

    on_scalars = _formulas_of_results(function, scalars, scalar_inputs)
    on_arguments = _formulas_of_results(function, arguments, real_inputs)
    for expected, found in zip(jax.tree.leaves(on_scalars), counterparts(on_scalars, on_arguments), strict=True):
        for leaf, formula in enumerate(jax.tree.leaves(found)):
            if formula.digest != expected.digest or not formula.leaves_read <= {leaf}:
                return False
    return True


def _formulas_of_results(function: Callable[..., PyTree], arguments: tuple, inputs: list[_Formula]) -> PyTree[_Formula]:
    trace, results = jax.make_jaxpr(function, return_shape=True)(*arguments)
    formulas = interpret(trace, inputs, _formulas_of_operation, _formula_of_constant)
    return jax.tree.unflatten(jax.tree.structure(results), formulas)


def _formulas_of_operation(operation: core.JaxprEqn, operands: list[_Formula]) -> list[_Formula]:
    name = operation.primitive.name
    if name == "broadcast_in_dim" and not getattr(operation.invars[0].aval, "shape", ()):
        return operands  # Spreading a scalar over an array changes nothing for any one element.
    digest = hash((name, str(operation.params), *(operand.digest for operand in operands)))
    leaves_read = frozenset().union(*(operand.leaves_read for operand in operands))
    return [_Formula(hash((digest, result)), leaves_read) for result in range(len(operation.outvars))]


def _formula_of_constant(value: jax.typing.ArrayLike) -> _Formula:
    if isinstance(value, jax.core.Tracer) or is_key(value):  # Its numbers cannot be read.
        return _Formula(id(value))
    return _Formula(hash((np.shape(value), np.asarray(value).tobytes())))
