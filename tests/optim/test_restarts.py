import jax
import jax.numpy as jnp
import numpy as np
import optax

import swjax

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
