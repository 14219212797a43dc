"""Counts each parameter's steps in an optimiser's state, which starts afresh for a link that has just grown."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax


class AgeState(NamedTuple):
    """One more than the number of steps that each parameter has taken."""

    age: optax.Params


def count_age() -> optax.GradientTransformation:
    """Keeps the `age` that a rule of plasticity may name, for a loop of your own. It leaves the updates as they are.

    Example:
        >>> optimizer, params = optax.chain(optax.sgd(0.1), count_age()), jnp.zeros(2)
        >>> _, state = optimizer.update(params, optimizer.init(params))
        >>> state[1].age.tolist()
        [2, 2]
    """

    def init(params: optax.Params) -> AgeState:
        return AgeState(optax.tree.ones_like(params, dtype=jnp.int32))

    def update(updates: optax.Updates, state: AgeState, params: optax.Params = None) -> tuple[optax.Updates, AgeState]:
        return updates, AgeState(jax.tree.map(optax.safe_increment, state.age))

    return optax.GradientTransformation(init, update)
