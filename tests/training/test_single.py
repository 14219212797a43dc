import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from scipy import stats

import swjax
from swjax.optim.hashing import mix, seed_of
from swjax.training.batches import shuffled_order

SIZES, KEY = (3, 4, 3, 2), jax.random.key(1)
MASK = swjax.rewire(KEY, swjax.regular(SIZES), SIZES, 12)
PARAMS = swjax.init_params(KEY, MASK, SIZES)
X, Y = np.random.default_rng(0).random((7, 3), np.float32), np.random.default_rng(1).random((7, 2), np.float32)


def descend(params, rows, rate):
    grads = oracles.finite_differences(params, MASK, X[rows], Y[rows], SIZES)
    return {name: np.asarray(params[name], float) - rate * grads[name] for name in params}


def test_initial_weights_are_uniform_and_shared_between_masks():
    full = swjax.init_params(KEY, swjax.all_forward(SIZES), SIZES)
    np.testing.assert_array_equal(PARAMS["w"], full["w"] * MASK)
    np.testing.assert_array_equal(PARAMS["b"], full["b"])
    weights = swjax.init_params(KEY, swjax.regular("30-30"), "30-30", init_scale=2.0)["w"][:30, 30:]
    assert stats.kstest(weights.ravel(), "uniform", (-2, 4)).pvalue > 0.001


def test_apply_matches_numpy_and_can_be_differentiated():
    np.testing.assert_allclose(swjax.apply(PARAMS, MASK, X, SIZES), oracles.outputs(PARAMS, MASK, X, SIZES), rtol=1e-5)
    assert swjax.apply(PARAMS, MASK, X[0], SIZES).shape == (2,)
    grads = jax.grad(lambda p: 0.5 * ((swjax.apply(p, MASK, X, SIZES) - Y) ** 2).sum())(PARAMS)
    np.testing.assert_allclose(grads["w"], oracles.finite_differences(PARAMS, MASK, X, Y, SIZES)["w"], atol=1e-6)


def test_train_step_descends_the_summed_loss():
    tx = optax.sgd(0.5)
    params, _, loss = swjax.train_step(PARAMS, tx.init(PARAMS), MASK, X, Y, layers=SIZES, optimizer=tx)
    assert loss == pytest.approx(0.5 * ((oracles.outputs(PARAMS, MASK, X, SIZES) - Y) ** 2).sum(), rel=1e-5)
    for name, expected in descend(PARAMS, slice(None), 0.5).items():
        np.testing.assert_allclose(params[name], expected, atol=1e-6)


def test_an_absent_link_stays_absent_under_a_noisy_optimiser():
    tx = optax.chain(optax.add_noise(1.0, 0.0, KEY), optax.sgd(0.1))
    params, _, _ = swjax.train_step(PARAMS, tx.init(PARAMS), MASK, X, Y, SIZES, tx)
    np.testing.assert_array_equal(params["w"] != 0, MASK)
    assert not params["b"][:3].any()


@pytest.mark.parametrize("batch_size", [0, 1, 3])
def test_a_whole_trial_matches_numpy(batch_size):
    done = swjax.train(KEY, PARAMS, MASK, X, Y, SIZES, optax.sgd(0.3), epochs=7, batch_size=batch_size)
    params, errors = PARAMS, []
    for epoch in range(8):
        errors.append(abs(oracles.outputs(params, MASK, X, SIZES) - Y).mean())
        order, final = np.asarray(shuffled_order(mix(seed_of(KEY), epoch), 7)), params
        for rows in np.split(order, range(batch_size or 7, 7, batch_size or 7)):
            params = descend(params, rows, 0.3)
    np.testing.assert_allclose(done.params["w"], final["w"], atol=1e-5)
    np.testing.assert_allclose(done.error_curve, errors, rtol=1e-5)
    assert (done.epochs_run, done.status) == (7, swjax.Status.OUT_OF_EPOCHS)


def test_each_trial_under_vmap_stops_at_its_own_target():
    def run(epochs, target=None):
        return swjax.train(KEY, PARAMS, MASK, X, Y, SIZES, optax.sgd(0.3), epochs=epochs, target_mse=target)

    curve = run(6).mse_curve
    done = jax.vmap(lambda target: run(6, target))(jnp.array([1, *(curve[2:4].mean(), curve[5:].mean()), 0]))
    assert done.epochs_run.tolist() == [0, 3, 6, 6]
    assert done.status.tolist() == [swjax.Status.TARGET_REACHED] * 3 + [swjax.Status.OUT_OF_EPOCHS]
    np.testing.assert_allclose(done.mse_curve[1], curve[np.minimum(np.arange(7), 3)], rtol=1e-6)


def test_targets_of_the_wrong_shape_are_not_broadcast():
    with pytest.raises(swjax.InputError, match=r"y has shape \(7,\)"):
        swjax.train_step(PARAMS, (), MASK, X, Y[:, 0], SIZES, optax.sgd(0.1))
