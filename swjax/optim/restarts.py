"""Restarts from fresh weights when progress stalls. Our extension: the ESLA paper leaves it as future work."""

import numbers
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, UInt32

from swjax.errors import InputError
from swjax.optim.hashing import Places, mix, seed_of, uniform_leaves
from swjax.optim.leaves import check_real
from swjax.optim.rule import esla, rprop


class RestartState(NamedTuple):
    """`best_params` are those with the lowest loss of any attempt: use them when training ends.

    The function `best_params` finds them inside a chained, masked or partitioned optimiser.
    """

    inner_state: optax.OptState
    seed: UInt32[Array, ""]
    restarts: Int[Array, ""]
    age: Int[Array, ""]  # Updates in this attempt.
    attempt_value: Float[Array, ""]  # The lowest loss of this attempt,
    earlier_value: Float[Array, ""]  # and what that was at the last check.
    best_value: Float[Array, ""]
    best_params: optax.Params
    n_updates: Int[Array, ""]  # Over all attempts.
    best_step: Int[Array, ""]  # The number of updates that came before `best_params`.


def with_restarts(
    key: PRNGKeyArray,
    inner: optax.GradientTransformation,
    *,
    patience: ArrayLike = 25,
    min_progress: ArrayLike = 0.01,
    scale: ArrayLike = 4.0,
) -> optax.GradientTransformationExtraArgs:
    """Wraps a full-batch optimiser so that it starts again when it stalls. Its `update` needs the loss as `value=`.

    Args:
        key: Seeds the fresh weights.
        inner: The optimiser, whose state is reset at each restart.
        patience: Updates between checks.
        min_progress: An attempt has stalled if its lowest loss fell by less than this fraction since the last check.
        scale: Fresh weights are uniform in ±scale.

    Example:
        >>> tx = with_restarts(jax.random.key(0), rprop(), patience=2)
        >>> params = jnp.zeros(3)
        >>> state = tx.init(params)
        >>> for _ in range(4):  # a flat loss
        ...     updates, state = tx.update(jnp.zeros(3), state, params, value=1.0)
        ...     params = optax.apply_updates(params, updates)
        >>> int(state.restarts), state.best_params.tolist()
        (1, [0.0, 0.0, 0.0])
    """
    if isinstance(patience, numbers.Real) and not (patience >= 1 and patience % 1 == 0):
        raise InputError(f"patience={patience} must be a whole number, at least 1")
    if isinstance(min_progress, numbers.Real) and not 0 <= float(min_progress) < 1:
        raise InputError(f"min_progress={min_progress} must be at least 0 and below 1")
    inner = optax.with_extra_args_support(inner)

    def init(params: optax.Params) -> RestartState:
        check_real(params)
        zero, unknown = jnp.zeros((), jnp.int32), jnp.full((), jnp.inf, jnp.float32)
        seed = mix(seed_of(key), 0)  # A stream apart from that of an inner optimiser with the same key.
        state = RestartState(inner.init(params), seed, zero, zero, unknown, unknown, unknown, params, zero, zero)
        return jax.tree.map(jnp.copy, state)  # No two leaves may share a buffer, if they are to be donated to `jit`.

    def update(
        grads: Any, state: RestartState, params: Any = None, *, value: ArrayLike | None = None, **extra: Any
    ) -> tuple[Any, RestartState]:
        if params is None or value is None:
            raise InputError("restarts need the parameters and the loss: call update(grads, state, params, value=loss)")
        # A whole Equinox model may come as the parameters, though only its floats came to `init`.
        params = jax.tree.map(_if_trained, state.best_params, params, is_leaf=_is_placeholder)
        updates, inner_state = inner.update(grads, state.inner_state, params, value=value, **extra)
        loss, age = jnp.asarray(value, jnp.float32), state.age + 1
        attempt_value = jnp.fmin(state.attempt_value, loss)
        due = age % patience == 0
        progress = jnp.abs(attempt_value) * jnp.asarray(min_progress / (1 - min_progress), jnp.float32)
        stalled = due & ~(state.earlier_value - attempt_value > progress)
        fresh = _fresh_weights(mix(state.seed, state.restarts), params, scale, extra.get("places"))
        return optax.tree.where(stalled, jax.tree.map(jnp.subtract, fresh, params), updates), RestartState(
            inner_state=optax.tree.where(stalled, inner.init(fresh), inner_state),
            seed=state.seed,
            restarts=state.restarts + stalled.astype(jnp.int32),
            age=jnp.where(stalled, 0, age),
            attempt_value=jnp.where(stalled, jnp.inf, attempt_value),
            earlier_value=jnp.where(stalled, jnp.inf, jnp.where(due, attempt_value, state.earlier_value)),
            best_value=jnp.fmin(state.best_value, loss),
            best_params=optax.tree.where(loss < state.best_value, params, state.best_params),
            n_updates=state.n_updates + 1,
            best_step=jnp.where(loss < state.best_value, state.n_updates, state.best_step),
        )

    return optax.GradientTransformationExtraArgs(init, update)


def esla_restart(
    key: PRNGKeyArray,
    learning_rate: ArrayLike = 0.1,
    *,
    q: ArrayLike = 1.2,
    temperature: ArrayLike = 2.0,
    weight_decay: ArrayLike = 0.01,
    kick: ArrayLike = 0.4,
) -> optax.GradientTransformationExtraArgs:
    """This is `esla` inside `with_restarts`.

    Example:
        >>> tx, params = esla_restart(jax.random.key(0), learning_rate=0.5), jnp.zeros(2)
        >>> updates, state = tx.update(jnp.array([3.0, -0.01]), tx.init(params), params, value=7.0)
        >>> updates.tolist(), float(state.best_value)
        ([-0.5, 0.5], 7.0)
    """
    inner = esla(key, learning_rate, q=q, temperature=temperature, weight_decay=weight_decay, kick=kick)
    return with_restarts(key, inner)


def rprop_restart(key: PRNGKeyArray, learning_rate: ArrayLike = 0.1) -> optax.GradientTransformationExtraArgs:
    """This is `rprop` inside `with_restarts`: the control for `esla_restart`, with the same fresh weights.

    Example:
        >>> tx, params = rprop_restart(jax.random.key(0), learning_rate=0.5), jnp.zeros(2)
        >>> updates, state = tx.update(jnp.array([3.0, -0.01]), tx.init(params), params, value=7.0)
        >>> updates.tolist(), float(state.best_value)
        ([-0.5, 0.5], 7.0)
    """
    return with_restarts(key, rprop(learning_rate))


def best_params(state: optax.OptState, params: optax.Params) -> optax.Params:
    """`params`, with the best weights of every restarting optimiser in `state` in place of those that it trains.

    It looks inside chains, `optax.masked` and `optax.multi_transform`. There an optimiser's own `best_params` has
    placeholders for the leaves that it does not train. These keep their latest values, so the whole may be a mixture
    of different steps.

    Example:
        >>> tx = optax.masked(rprop_restart(jax.random.key(0)), {"a": True, "b": False})
        >>> state = tx.init({"a": 1.0, "b": 2.0})
        >>> jax.tree.map(float, best_params(state, {"a": 10.0, "b": 20.0}))
        {'a': 1.0, 'b': 20.0}
    """
    for restarting in reversed(_restart_states(state)):  # Where two train one leaf, the first has the last word.
        params = jax.tree.map(_unless_placeholder, restarting.best_params, params, is_leaf=_is_placeholder)
    return params


def best_step(state: optax.OptState) -> Int[Array, ""]:
    """The number of updates that came before the best weights of the first restarting optimiser in `state`."""
    return _restart_states(state)[0].best_step


def forget_best(state: optax.OptState, fresh: optax.OptState) -> optax.OptState:
    """Gives every restarting optimiser in `state` the best weights and loss that it has in the `fresh` state.

    Weights that were best on an earlier wiring mean nothing on a new one.
    """

    def forget(node: Any, fresh_node: Any) -> Any:
        if not isinstance(node, RestartState):
            return node
        return node._replace(
            best_value=fresh_node.best_value, best_params=fresh_node.best_params, best_step=node.n_updates
        )

    return jax.tree.map(forget, state, fresh, is_leaf=lambda node: isinstance(node, RestartState))


def _restart_states(state: optax.OptState) -> list[RestartState]:
    nodes = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, RestartState))
    return [node for node in nodes if isinstance(node, RestartState)]


def _is_placeholder(node: Any) -> bool:
    return node is None or isinstance(node, optax.MaskedNode)


def _if_trained(best: Any, latest: Any) -> Any:
    return best if _is_placeholder(best) else latest


def _unless_placeholder(best: Any, latest: Any) -> Any:
    return latest if _is_placeholder(best) else best


def _fresh_weights(seed: Array, params: optax.Params, scale: ArrayLike, places: Places | None) -> optax.Params:
    leaves, tree = jax.tree.flatten(params)
    draws = (scale * (2 * draw - 1) for draw in uniform_leaves(seed, params, places))
    return jax.tree.unflatten(tree, [d.astype(jnp.result_type(leaf)) for d, leaf in zip(draws, leaves, strict=True)])
