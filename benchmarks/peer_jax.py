"""Plain JAX: `vmap` of `grad`, written as a competent user would."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from workload import Timing, Workload, best_of

import swjax
from swjax.topology.layers import layer_slices


def transformation(name: str, key: Any, learning_rate: float) -> optax.GradientTransformation:
    return swjax.esla(key) if name == "esla" else getattr(optax, name)(learning_rate)


def masked(work: Workload, epochs: int, optimizer: str = "sgd", online: bool = False) -> Timing:
    """One masked N×N matrix for each network. The faster of 16 networks at a time, and all at once."""
    layers = layer_slices(work.sizes)[1:]

    def loss(params: Any, mask: Any, h: Any, y: Any) -> Any:
        w, b = params[0] * mask, params[1]
        for own in layers:
            h = jnp.concatenate(
                [h, jax.nn.sigmoid(jnp.matmul(h, w[: own.start, own], precision="highest") + b[own])], 1
            )
        return 0.5 * ((h[:, layers[-1]] - y) ** 2).sum()

    def train(key: Any, mask: Any, w: Any, b: Any, x: Any, y: Any) -> Any:
        tx = transformation(optimizer, key, work.learning_rate)

        def step(state: Any, batch: Any) -> Any:
            updates, opt_state = tx.update(jax.grad(loss)(state[0], mask, *batch), state[1], state[0])
            return (optax.apply_updates(state[0], updates), opt_state), None

        def epoch(state: Any, number: Any) -> Any:
            if not online:
                return step(state, (x, y))
            order = jax.random.permutation(jax.random.fold_in(key, number), len(x))
            return jax.lax.scan(step, state, (x[order, None], y[order, None]))[0], None

        (params, _), _ = jax.lax.scan(epoch, ((w, b), tx.init((w, b))), jnp.arange(epochs))
        return 2 * loss(params, mask, x, y) / y.size

    def timing(count: int) -> Timing:
        seconds, mse = _time(jax.vmap(train), _keys(count), *work.first(count)[2:])
        return Timing(count * epochs / seconds, mse)

    return max(map(timing, {min(16, len(work.w)), len(work.w)}), key=lambda timing: timing.rate)


def to_target(work: Workload, epochs: int, target_mse: float) -> tuple[float, np.ndarray]:
    """A per-layer MLP under ESLA in a vmapped `while_loop`, on shared data. The seconds, and who converged."""
    x, y = work.x[0], work.y[0]

    def loss(params: Any) -> Any:
        output = functools.reduce(lambda h, layer: jax.nn.sigmoid(h @ layer[0] + layer[1]), params, x)
        return 0.5 * ((output - y) ** 2).sum()

    def train(key: Any, params: Any) -> Any:
        tx = swjax.esla(key)

        def step(state: Any) -> Any:
            epoch, params, opt_state, _ = state
            value, grads = jax.value_and_grad(loss)(params)
            updates, opt_state = tx.update(grads, opt_state, params)
            return epoch + 1, optax.apply_updates(params, updates), opt_state, 2 * value / y.size <= target_mse

        return jax.lax.while_loop(lambda s: (s[0] <= epochs) & ~s[3], step, (0, params, tx.init(params), False))[3]

    params = [(work.w[:, before, own], work.b[:, own]) for before, own in itertools.pairwise(layer_slices(work.sizes))]
    return _time(jax.vmap(train), _keys(len(work.w)), params)


def _keys(count: int) -> Any:
    return jax.random.split(jax.random.key(0), count)


def _time(function: Callable[..., Any], *arguments: Any) -> tuple[float, np.ndarray]:
    arguments = jax.device_put(arguments)
    compiled = jax.jit(function).lower(*arguments).compile()
    seconds, result = best_of(lambda: np.asarray(compiled(*arguments)), repeats=1, warm_up=lambda: None)
    return (
        best_of(lambda: np.asarray(compiled(*arguments)), warm_up=lambda: None) if seconds < 0.7 else (seconds, result)
    )
