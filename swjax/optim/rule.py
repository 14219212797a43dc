"""Rprop, HLS and ESLA: one sign-based update rule under three noise schedules.

For step k = 1, 2, …, noise level Q(k), gradient g, weight w and that weight's step size η:

    g̃ = g + μ Q w / (1 + w²)²
    g̃ kept its sign:  η ← min(1.2 η, 50)
    g̃ changed sign:   η ← max(0.5 η + kick, 1e-6), and g̃ counts as 0 in this step and the next comparison
                      kick = 2 c ρ Q² if η < ρ Q², else 0, with c uniform in (0, 1)
    w ← w − η sign(g̃)

`update` is elementwise, so it also takes many trials at once, on a last axis of every array and hyper-parameter.
Its optional `places=` says which random numbers each element draws: see `hashing.Places`.

Apart from the cooling law, the equations of HLS and ESLA are a reconstruction, not checked against the printed paper.
"""

import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray, UInt32

from swjax.errors import InputError
from swjax.optim.hashing import Places, mix, seed_of, uniform_leaves
from swjax.optim.leaves import check_real
from swjax.optim.schedules import noise_schedule, temperature_schedule

_GROWTH, _SHRINKAGE = 1.2, 0.5
_MIN_STEP, _MAX_STEP = 1e-6, 50.0


class RpropState(NamedTuple):
    """Updates so far, the noise seed taken from the key, and each weight's step size and last direction."""

    count: Int[Array, ""]  # type: ignore[assignment]  # optax's usual name, though it hides tuple.count
    seed: UInt32[Array, ""]
    step_sizes: optax.Updates
    directions: optax.Updates


class _Noise(NamedTuple):
    key: PRNGKeyArray
    level: Callable[[Array], Array]
    weight_decay: ArrayLike
    kick: ArrayLike


def rprop(learning_rate: ArrayLike = 0.1) -> optax.GradientTransformationExtraArgs:
    """Resilient backpropagation (iRprop−), a full-batch method: the rule of this module with Q = 0.

    Args:
        learning_rate: The first step size. The rule adapts it, so it cannot be a schedule.

    Example:
        >>> tx = rprop(learning_rate=0.5)
        >>> updates, state = tx.update(jnp.array([3.0, -0.01]), tx.init(jnp.zeros(2)))
        >>> updates.tolist()
        [-0.5, 0.5]

    Reference:
        Igel and Hüsken, Improving the Rprop learning algorithm, 2000.
    """
    return _sign_descent(learning_rate, None)


def hls(
    key: PRNGKeyArray,
    learning_rate: ArrayLike = 0.1,
    *,
    q: ArrayLike = 1.7,
    temperature: ArrayLike = 2.0,
    weight_decay: ArrayLike = 0.01,
    kick: ArrayLike = 0.4,
) -> optax.GradientTransformationExtraArgs:
    """The hybrid learning scheme: `esla` without cooling, so that Q(k) = noise_schedule(k, q, temperature).

    Example:
        >>> tx, params = hls(jax.random.key(0), learning_rate=0.5), jnp.zeros(2)
        >>> tx.update(jnp.array([3.0, -0.01]), tx.init(params), params)[0].tolist()
        [-0.5, 0.5]
    """
    _check_ranges(q=q, temperature=temperature, weight_decay=weight_decay, kick=kick)
    return _sign_descent(learning_rate, _Noise(key, lambda k: noise_schedule(k, q, temperature), weight_decay, kick))


def esla(
    key: PRNGKeyArray,
    learning_rate: ArrayLike = 0.1,
    *,
    q: ArrayLike = 1.15,
    temperature: ArrayLike = 2.0,
    weight_decay: ArrayLike = 0.01,
    kick: ArrayLike = 0.4,
) -> optax.GradientTransformationExtraArgs:
    """The evolving stochastic learning algorithm: Rprop with a weight decay and random kicks that fade as it cools.

    It is a full-batch method: it reads a change of sign as an overshoot, and mini-batch noise would shrink its steps.
    Q(k) = noise_schedule(k, q, temperature_schedule(k, q, temperature)).

    Args:
        key: Seeds the kicks. Under `vmap`, build the optimiser inside, from each trial's own key.
        learning_rate: The first step size. The rule adapts it, so it cannot be a schedule.
        q: The Tsallis index, at least 1. Larger values keep the noise longer; from 2 on it never fades.
        temperature: The first temperature T₀. Hotter means that Q falls faster.
        weight_decay: μ, relative to a summed loss. With a mean loss, divide it by the number of terms.
        kick: ρ, the size of the kicks.

    Example:
        >>> x, y, params = jnp.arange(8.0), 2 * jnp.arange(8.0), {"slope": jnp.zeros(())}
        >>> tx = esla(jax.random.key(0), weight_decay=0.01 / y.size)  # the loss below is a mean
        >>> state = tx.init(params)
        >>> for _ in range(60):
        ...     grads = jax.grad(lambda p: jnp.mean((p["slope"] * x - y) ** 2))(params)
        ...     updates, state = tx.update(grads, state, params)
        ...     params = optax.apply_updates(params, updates)
        >>> round(float(params["slope"]), 2)
        2.0

    Reference:
        Anastasiadis and Magoulas, Evolving stochastic learning algorithm based on Tsallis entropic index, 2006.
    """
    _check_ranges(q=q, temperature=temperature, weight_decay=weight_decay, kick=kick)

    def level(step: Array) -> Array:
        return noise_schedule(step, q, temperature_schedule(step, q, temperature))

    return _sign_descent(learning_rate, _Noise(key, level, weight_decay, kick))


def _sign_descent(learning_rate: ArrayLike, noise: _Noise | None) -> optax.GradientTransformationExtraArgs:
    if callable(learning_rate):
        raise InputError("learning_rate is the first step size, which the rule then adapts; it cannot be a schedule")
    _check_ranges(learning_rate=learning_rate)

    def init(params: optax.Params) -> RpropState:
        check_real(params)
        zeros = jax.tree.map(lambda leaf: jnp.zeros_like(leaf, _working_dtype(leaf)), params)
        return RpropState(
            count=jnp.zeros((), jnp.int32),
            seed=seed_of(noise.key) if noise else jnp.zeros((), jnp.uint32),
            step_sizes=jax.tree.map(lambda zero: jnp.full_like(zero, learning_rate), zeros),
            directions=zeros,
        )

    def update(
        grads: optax.Updates, state: RpropState, params: Any = None, *, places: Places | None = None, **_: Any
    ) -> tuple[Any, RpropState]:
        if noise and params is None:
            raise InputError("the weight decay of hls and esla needs the parameters: call update(grads, state, params)")
        check_real(grads, "gradient")
        count = optax.safe_increment(state.count)
        tree: Any
        leaves, tree = jax.tree.flatten(grads)
        level = noise.level(count) if noise else None
        coins = uniform_leaves(mix(state.seed, count), grads, places) if noise else []
        updates, step_sizes, directions = [], tree.flatten_up_to(state.step_sizes), tree.flatten_up_to(state.directions)
        weights = _leaves_beside(grads, params) if noise else []
        for i, leaf in enumerate(leaves):
            chex.assert_shape(step_sizes[i], jnp.shape(leaf))
            dtype = step_sizes[i].dtype
            gradient, kick = jnp.asarray(leaf, dtype), jnp.zeros((), dtype)
            if noise:
                decay, kick = _perturbations(noise, level, coins[i], jnp.asarray(weights[i], dtype), step_sizes[i])
                gradient += decay
            step_sizes[i], directions[i] = _adapt(jnp.sign(gradient), directions[i], step_sizes[i], kick)
            updates.append((-step_sizes[i] * directions[i]).astype(jnp.result_type(leaf)))
        return tree.unflatten(updates), RpropState(count, state.seed, *map(tree.unflatten, (step_sizes, directions)))

    return optax.GradientTransformationExtraArgs(init, update)


def _leaves_beside(grads: optax.Updates, params: optax.Params) -> list[Any]:
    """The parameters that have a gradient. A whole Equinox model has others, whose gradient is None."""
    paired = jax.tree.map(
        lambda grad, leaf: None if grad is None else leaf, grads, params, is_leaf=lambda node: node is None
    )
    return jax.tree.leaves(paired)


def _perturbations(noise: _Noise, level: Any, coin: Array, weight: Array, step_size: Array) -> tuple[Array, Array]:
    """What the noise adds to the gradient, and to a step size that shrinks."""
    level, decay, kick = (jnp.asarray(value, weight.dtype) for value in (level, noise.weight_decay, noise.kick))
    threshold = kick * level**2
    random_kick = 2 * threshold * coin.astype(weight.dtype)
    return decay * level * weight / (1 + weight**2) ** 2, jnp.where(step_size < threshold, random_kick, 0)


def _adapt(sign: Array, last_direction: Array, step_size: Array, kick: Array) -> tuple[Array, Array]:
    agreement = sign * last_direction  # Signs, since the product of two tiny gradients underflows.
    grown = jnp.minimum(_GROWTH * step_size, _MAX_STEP)
    shrunk = jnp.maximum(_SHRINKAGE * step_size + kick, _MIN_STEP)
    step_size = jnp.where(agreement > 0, grown, jnp.where(agreement < 0, shrunk, step_size))
    return step_size, jnp.where(agreement < 0, 0, sign)


def _working_dtype(leaf: ArrayLike) -> Any:
    """At least float32: half precision cannot hold the smallest steps."""
    return jnp.float64 if jnp.result_type(leaf) == jnp.float64 else jnp.float32


def _check_ranges(**values: ArrayLike) -> None:
    for name, value in values.items():
        least = 1 if name == "q" else 0
        if isinstance(value, numbers.Real) and not value >= least:
            raise InputError(f"{name}={value} must be at least {least}")
