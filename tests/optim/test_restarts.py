import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import swjax
from swjax.optim.restarts import RestartState

KEY = jax.random.key(0)


def feed(losses):
    """The weights before each update, and the state after it."""
    tx = swjax.with_restarts(KEY, swjax.rprop(), patience=3, min_progress=0.1, scale=2.0)
    params = jnp.full(50, 10.0)
    state, history = tx.init(params), []
    for loss in losses:
        updates, state = tx.update(jnp.ones(50), state, params, value=loss)
        history.append((params, state))
        params = optax.apply_updates(params, updates)
    return history


def test_steady_progress_never_restarts():
    assert feed(0.95 ** np.arange(12))[-1][1].restarts == 0


def test_a_stall_redraws_the_weights_resets_the_optimiser_and_keeps_the_best():
    history = feed([5, 4, 1, 1, 0.95, 0.96, *[7] * 7])
    assert [int(state.restarts) for _, state in history] == [0] * 5 + [1] * 6 + [2] * 2
    first, second = history[6][0], history[12][0]
    assert 1.5 < abs(first).max() <= 2
    assert not np.allclose(first, second)
    assert history[5][1].inner_state.count == 0
    np.testing.assert_array_equal(history[5][1].inner_state.step_sizes, np.float32(0.1))
    np.testing.assert_array_equal(history[-1][1].best_params, history[4][0])


def test_the_state_and_the_parameters_can_be_donated():
    tx, params = swjax.esla_restart(KEY), {"w": jnp.ones(3)}

    def step(params, state):
        updates, state = tx.update(params, state, params, value=1.0)
        return optax.apply_updates(params, updates), state

    expected = step(*step(params, tx.init(params)))
    donating = jax.jit(step, donate_argnums=(0, 1))
    chex.assert_trees_all_close(donating(*donating(params, tx.init(params))), expected, rtol=1e-6)


@pytest.mark.parametrize("second", [optax.sgd(1.0), swjax.rprop_restart(KEY)])
def test_best_params_gathers_every_part_of_a_partition(second):
    tx = optax.multi_transform({"a": swjax.rprop_restart(KEY), "b": second}, {"a": "a", "b": "b"})
    params = {"a": jnp.zeros(2), "b": {"deep": jnp.zeros(1)}}
    state, history = tx.init(params), []
    for loss in (3.0, 1.0, 2.0):
        history.append(params)
        updates, state = tx.update(jax.tree.map(jnp.ones_like, params), state, params, value=loss)
        params = optax.apply_updates(params, updates)
    both_restart = isinstance(second.init(params), RestartState)
    expected = {"a": history[1]["a"], "b": (history[1] if both_restart else params)["b"]}
    chex.assert_trees_all_equal(swjax.best_params(state, params), expected)


def test_bad_use():
    tx = swjax.rprop_restart(KEY)
    with pytest.raises(swjax.InputError, match="value=loss"):
        tx.update(jnp.ones(2), tx.init(jnp.ones(2)), jnp.ones(2))
    for name, value in (("patience", 0), ("min_progress", 1)):
        with pytest.raises(swjax.InputError, match=f"{name}={value}"):
            swjax.with_restarts(KEY, tx, **{name: value})
