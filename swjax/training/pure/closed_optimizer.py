"""A user's optax transformation as a value that `jit` can recognise when it meets it again."""

import dataclasses
import functools
from collections.abc import Callable

import jax
import optax
from jaxtyping import Array, PyTree

from swjax.training.optimizer.tracing import fingerprint
from swjax.training.optimizer.updater import (
    OptState,
    Updater,
    is_elementwise,
    optax_updater,
    scalar_like,
    update_shapes,
)
from swjax.training.optimizer.views import LayoutView, View
from swjax.training.parameters import Parameters

# The arrays that `init` and `update` close over, which `vmap` may be tracing.
Constants = tuple[list[Array], list[Array]]


@dataclasses.dataclass(frozen=True)
class ClosedOptimizer:
    """A user's optimiser, whose updater takes the transformation's `Constants` as its arguments.

    Two are equal if they compute the same, even if they were built apart, so `train` compiles once for both.
    """

    fingerprint: str
    updater: Updater = dataclasses.field(compare=False)


def close_optimizer(
    optimizer: optax.GradientTransformation, params: Parameters, view: View
) -> tuple[ClosedOptimizer, Constants]:
    """The optimiser and its arguments. If it is not elementwise, it is shown the parameters in this view."""
    updater = optax_updater(lambda _: optimizer)
    elementwise = is_elementwise(updater, None, params)
    _, *shapes = update_shapes(updater, None, scalar_like(params) if elementwise else params, with_places=elementwise)
    closed_init, init_constants = _closed(functools.partial(updater.init, None), shapes[0])
    closed_update, update_constants = _closed(functools.partial(updater.update, None), *shapes)

    def init(constants: Constants, params: PyTree) -> OptState:
        return closed_init(constants[0], params)

    def update(constants: Constants, *arguments: PyTree) -> PyTree:
        return closed_update(constants[1], *arguments)

    def init_and_update(constants: Constants, grads: PyTree, *rest: PyTree) -> PyTree:
        return init(constants, grads), update(constants, grads, *rest)

    constants = init_constants, update_constants
    digest = fingerprint(init_and_update, constants, *shapes, origin=optimizer)
    return ClosedOptimizer(digest, Updater(init, update, LayoutView() if elementwise else view)), constants


def _closed(function: Callable[..., PyTree], *shapes: PyTree) -> tuple[Callable[..., PyTree], list[Array]]:
    """A function that takes first the arrays that this one closes over; and those arrays."""
    trace, result_shapes = jax.make_jaxpr(function, return_shape=True)(*shapes)
    program, structure = trace.jaxpr, jax.tree.structure(result_shapes)

    def closed(constants: list[Array], *arguments: PyTree) -> PyTree:
        return jax.tree.unflatten(structure, jax.core.eval_jaxpr(program, constants, *jax.tree.leaves(arguments)))

    return closed, list(trace.consts)
