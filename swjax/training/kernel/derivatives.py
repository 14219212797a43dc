"""Gives JAX's transformations a way through the kernel, which is opaque to them.

A gradient comes from the kernel's own backward pass. Any other derivative, in forward mode or of a higher order, comes
from a slow definition in JAX. `jax.custom_vjp` would forbid those, so the tangent is an operation of our own: JAX runs
it as the definition's tangent, and transposes it into the backward pass.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, PyTree

_tangent = Primitive("swjax_tangent")


def with_derivatives_of(definition: Callable[..., PyTree], quick: Callable[..., PyTree]) -> Callable[..., PyTree]:
    """The `quick` function, which JAX differentiates as it does the `definition` of the same."""
    function = jax.custom_jvp(quick)
    function.defjvp(functools.partial(jax.jvp, definition))
    return function


def with_backward_pass(
    quick: Callable[[PyTree, PyTree], Array],
    definition: Callable[[PyTree, PyTree], Array],
    forward: Callable[[PyTree, PyTree, PyTree[bool]], tuple[Array, PyTree]],
    backward: Callable[[PyTree, Array, PyTree[bool]], PyTree],
) -> Callable[[PyTree, PyTree], Array]:
    """The function `quick(varying, fixed)`, with a quick gradient by `varying`.

    Args:
        quick: What runs where nothing is differentiated.
        definition: The same function, written in JAX.
        forward: Gives its result, and what the backward pass needs. It also takes `wanted`, which is like `varying`,
            and says for each leaf whether its gradient is asked for.
        backward: Takes that, the result's cotangent, and `wanted`. It gives the gradients, and may give anything of the
            right shape for the others.
    """

    def tangent_of(varying: PyTree, fixed: PyTree, tangents: PyTree) -> Array:
        return jax.jvp(lambda varying: definition(varying, fixed), (varying,), (tangents,))[1]

    def run_forward(varying: PyTree, fixed: PyTree, wanted: PyTree[bool]) -> tuple[Array, PyTree]:
        def by_definition(varying: PyTree, fixed: PyTree) -> tuple[Array, PyTree]:
            return definition(varying, fixed), forward(jax.lax.stop_gradient(varying), fixed, wanted)[1]

        def quickly(varying: PyTree, fixed: PyTree) -> tuple[Array, PyTree]:
            return forward(varying, fixed, wanted)

        return with_derivatives_of(by_definition, quickly)(varying, fixed)

    def pull_back(varying: PyTree, fixed: PyTree, saved: PyTree, cotangent: Array, wanted: PyTree[bool]) -> PyTree:
        def by_definition(varying: PyTree, fixed: PyTree, _: PyTree, cotangent: Array) -> PyTree:
            return jax.vjp(lambda varying: definition(varying, fixed), varying)[1](cotangent)[0]

        def quickly(varying: PyTree, fixed: PyTree, saved: PyTree, cotangent: Array) -> PyTree:
            return backward(saved, cotangent, wanted)

        return with_derivatives_of(by_definition, quickly)(varying, fixed, saved, cotangent)

    function = jax.custom_jvp(quick)

    @functools.partial(function.defjvp, symbolic_zeros=True)
    def with_tangent(arguments: tuple, tangents: tuple) -> tuple[Array, Array]:
        all_tangents = jax.tree.leaves(tangents[0])
        wanted = [not isinstance(tangent, jax.custom_derivatives.SymbolicZero) for tangent in all_tangents]
        varying, fixed = arguments
        wanted_of_varying = jax.tree.unflatten(jax.tree.structure(varying), wanted)
        result, saved = run_forward(varying, fixed, wanted_of_varying)
        constants, structure = jax.tree.flatten((*arguments, saved))

        def apply(constants: Sequence[Array], given: Sequence[Array]) -> Array:
            varying, fixed, _ = jax.tree.unflatten(structure, constants)
            remaining, zeros = iter(given), map(jax.numpy.zeros_like, jax.tree.leaves(varying))
            filled = [next(remaining) if is_wanted else zero for is_wanted, zero in zip(wanted, zeros, strict=True)]
            return tangent_of(varying, fixed, jax.tree.unflatten(jax.tree.structure(varying), filled))

        def transpose(constants: Sequence[Array], cotangent: Array) -> list[Array]:
            varying, fixed, saved = jax.tree.unflatten(structure, constants)
            gradients = jax.tree.leaves(pull_back(varying, fixed, saved, cotangent, wanted_of_varying))
            return [gradient for gradient, is_wanted in zip(gradients, wanted, strict=True) if is_wanted]

        given = [tangent for tangent, is_wanted in zip(all_tangents, wanted, strict=True) if is_wanted]
        return result, _tangent.bind(*constants, *given, apply=apply, transpose=transpose, n_constants=len(constants))

    return function


# The operation takes constants and then tangents, and is linear in the latter.


def _apply(*operands: Array, apply: Callable[..., Array], n_constants: int, **_: Any) -> Array:
    return apply(operands[:n_constants], operands[n_constants:])


def _type_of_result(*operands: Any, **parameters: Any) -> Any:
    return jax.make_jaxpr(functools.partial(_apply, **parameters))(*operands).out_avals[0]


def _transpose(cotangent: Array, *operands: Any, transpose: Callable[..., list], n_constants: int, **_: Any) -> list:
    gradients = transpose(operands[:n_constants], ad.instantiate_zeros(cotangent))
    pairs = zip(gradients, operands[n_constants:], strict=True)
    return [None] * n_constants + [gradient if ad.is_undefined_primal(operand) else None for gradient, operand in pairs]


def _differentiate(operands: Sequence[Array], tangents: Sequence[Any], **parameters: Any) -> tuple[Array, Array]:
    def filled(operand: Array, tangent: Any) -> Any:
        is_float = jax.numpy.issubdtype(operand.dtype, np.floating)
        return ad.instantiate_zeros(tangent) if is_float else np.zeros(operand.shape, jax.dtypes.float0)

    return jax.jvp(functools.partial(_apply, **parameters), tuple(operands), tuple(map(filled, operands, tangents)))


def _batch(
    operands: Sequence[Array], axes: Sequence[Any], apply: Callable, transpose: Callable, n_constants: int
) -> tuple[Array, int]:
    """The constants keep their axes. Every tangent gets a first one, so that each gradient has one too."""
    size = next(operand.shape[axis] for operand, axis in zip(operands, axes, strict=True) if axis is not None)
    pairs = zip(operands[n_constants:], axes[n_constants:], strict=True)
    tangents = [batching.bdim_at_front(tangent, axis, size) for tangent, axis in pairs]
    apply, transpose = (jax.vmap(function, (tuple(axes[:n_constants]), 0)) for function in (apply, transpose))
    return _tangent.bind(
        *operands[:n_constants], *tangents, apply=apply, transpose=transpose, n_constants=n_constants
    ), 0


_tangent.def_impl(_apply)
_tangent.def_abstract_eval(_type_of_result)
mlir.register_lowering(_tangent, mlir.lower_fun(_apply, multiple_results=False))
ad.primitive_transposes[_tangent] = _transpose
ad.primitive_jvps[_tangent] = _differentiate
batching.primitive_batchers[_tangent] = _batch
