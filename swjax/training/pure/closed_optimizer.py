"""A user's optax transformation as a value that `jit` can recognise when it meets it again."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

from swjax.training.optimizer.rule import OptState, Rule, is_elementwise, optax_rule, scalar_like, update_shapes
from swjax.training.optimizer.tracing import fingerprint
from swjax.training.optimizer.views import LayoutView, View
from swjax.training.parameters import Parameters


@dataclasses.dataclass(frozen=True)
class ClosedOptimizer:
    """A rule whose arguments are the arrays that the transformation closes over, which `vmap` may be tracing.

    Two are equal if they compute the same, even if they were built apart, so `train` compiles once for both.
    """

    fingerprint: str
    rule: Rule = dataclasses.field(compare=False)


def close_optimizer(
    optimizer: optax.GradientTransformation, params: Parameters, view: View
) -> tuple[ClosedOptimizer, list[Array]]:
    """The optimiser and its arguments. If it is not elementwise, it is shown the parameters in this view."""
    rule = optax_rule(lambda _: optimizer)
    elementwise = is_elementwise(rule, None, params)
    _, *shapes = update_shapes(rule, None, scalar_like(params) if elementwise else params, with_places=elementwise)
    trace, result_shapes = jax.make_jaxpr(functools.partial(rule.update, None), return_shape=True)(*shapes)
    program, structure, state_shapes = trace.jaxpr, jax.tree.structure(result_shapes), result_shapes[1]

    def update(constants: list[Array], *arguments: PyTree) -> PyTree:
        return jax.tree.unflatten(structure, jax.core.eval_jaxpr(program, constants, *jax.tree.leaves(arguments)))

    def init(_constants: list[Array], _params: PyTree) -> OptState:
        """Only its shapes are asked for."""
        return jax.tree.map(jnp.zeros_like, state_shapes)

    constants = list(trace.consts)
    constant_shapes = [jax.ShapeDtypeStruct(jnp.shape(value), jax.typeof(value).dtype) for value in constants]
    closed = Rule(init, update, LayoutView() if elementwise else view)
    return ClosedOptimizer(fingerprint(update, constant_shapes, *shapes), closed), constants
