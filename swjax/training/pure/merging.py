"""Makes a `vmap` over a function's inputs into more rows of one call.

Equinox, for one, writes a model for one example and maps it over the batch. The kernel would take those examples for as
many networks, and keep a gradient for each. `jax.custom_batching.custom_vmap` cannot help, since `grad` does not pass
through it, so this is an operation of our own.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Float, PyTree

Rows = Float[Array, "rows width"]

_on_rows = Primitive("swjax_on_rows")


def on_merged_rows(function: Callable[[PyTree, Rows], Rows], shared: PyTree, rows: Rows) -> Rows:
    """Computes `function(shared, rows)`, which must treat each row by itself and close over no traced value."""
    leaves, structure = jax.tree.flatten(shared)
    return _on_rows.bind(*leaves, rows, function=function, structure=structure)


def _call(*operands: Array, function: Callable[[PyTree, Rows], Rows], structure: Any) -> Rows:
    *leaves, rows = operands
    return function(jax.tree.unflatten(structure, leaves), rows)


def _type_of_result(*operands: Any, **parameters: Any) -> Any:
    return jax.make_jaxpr(lambda *operands: _call(*operands, **parameters))(*operands).out_avals[0]


def _differentiate(operands: Sequence[Array], tangents: Sequence[Any], **parameters: Any) -> tuple[Rows, Rows]:
    """Only the operands that vary are differentiated, so that no pass goes on to inputs that nobody asked about."""
    varying = {number: tangent for number, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero)}

    def call_with(changed: dict[int, Array]) -> Rows:
        return _call(*(changed.get(number, operand) for number, operand in enumerate(operands)), **parameters)

    return jax.jvp(call_with, ({number: operands[number] for number in varying},), (varying,))


def _batch(operands: Sequence[Array], axes: Sequence[int | None], **parameters: Any) -> tuple[Array, int]:
    *leaves, rows = operands
    *axes_of_leaves, axis_of_rows = axes
    if axis_of_rows is None or any(axis is not None for axis in axes_of_leaves):  # These are several networks.
        return jax.vmap(lambda *operands: _call(*operands, **parameters), tuple(axes))(*operands), 0
    stack = jax.numpy.moveaxis(rows, axis_of_rows, 0)
    result = _on_rows.bind(*leaves, stack.reshape(-1, stack.shape[-1]), **parameters)
    return result.reshape(*stack.shape[:-1], result.shape[-1]), 0


_on_rows.def_impl(_call)
_on_rows.def_abstract_eval(_type_of_result)
mlir.register_lowering(_on_rows, mlir.lower_fun(_call, multiple_results=False))
ad.primitive_jvps[_on_rows] = _differentiate
batching.primitive_batchers[_on_rows] = _batch
