import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from scipy import stats

import swjax
from swjax.optim.hashing import mix, seed_of
from swjax.training.parameters import link_form_to_dense
from swjax.training.pure.whole_trials import train_trial
from swjax.training.shuffling import shuffled_order

SIZES, KEY = (3, 4, 3, 2), jax.random.key(1)
MASK = swjax.rewire(KEY, swjax.regular(SIZES), SIZES, 12)
PARAMS = swjax.init_params(KEY, MASK, SIZES)
LINKS = swjax.to_links(MASK, SIZES, room=35)
LINK_PARAMS = swjax.init_params(KEY, LINKS, SIZES)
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
    outputs = swjax.apply(PARAMS, MASK, X, SIZES, loss="squared")
    np.testing.assert_allclose(outputs, oracles.outputs(PARAMS, MASK, X, SIZES), rtol=1e-5)
    assert swjax.apply(PARAMS, MASK, X[0], SIZES, loss="squared").shape == (2,)
    grads = jax.grad(lambda p: 0.5 * ((swjax.apply(p, MASK, X, SIZES, loss="squared") - Y) ** 2).sum())(PARAMS)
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


def dense(link_params):
    return link_form_to_dense(link_params, LINKS)


def test_first_weights_are_those_of_one_array_of_jaxs_draws():
    draws = 0.5 * jax.random.uniform(KEY, (13, 12), minval=-1)
    np.testing.assert_array_equal(PARAMS["w"], draws[1:] * MASK)
    np.testing.assert_array_equal(PARAMS["b"][3:], draws[0, 3:])
    np.testing.assert_array_equal(dense(LINK_PARAMS)["w"], PARAMS["w"])


@pytest.mark.parametrize("transform", [lambda function: function, jax.jit], ids=["seen", "traced"])
def test_links_give_what_their_mask_gives(transform):
    tx = optax.sgd(0.5)

    def everything(params, links):
        def loss(params):
            return 0.5 * ((swjax.apply(params, links, X, SIZES, loss="squared") - Y) ** 2).sum()

        stepped, _, _ = swjax.train_step(params, tx.init(params), links, X, Y, SIZES, tx)
        trained = swjax.train(KEY, params, links, X, Y, SIZES, tx, epochs=1)
        return loss(params), jax.grad(loss)(params), stepped, trained.params

    loss, grads, stepped, trained = transform(everything)(LINK_PARAMS, LINKS)
    assert loss == pytest.approx(oracles.summed_loss(PARAMS, MASK, X, Y, SIZES), rel=1e-5)
    np.testing.assert_allclose(dense(grads)["w"], oracles.finite_differences(PARAMS, MASK, X, Y, SIZES)["w"], atol=1e-6)
    for name, expected in descend(PARAMS, slice(None), 0.5).items():
        np.testing.assert_allclose(dense(stepped)[name], expected, atol=1e-6)
        np.testing.assert_allclose(dense(trained)[name], expected, atol=1e-6)


def test_wide_rows_are_gathered_into_the_same_batches():
    sizes, x = (40, 3, 2), np.random.default_rng(0).random((7, 40), np.float32)
    mask = np.asarray(swjax.regular(sizes))
    params = swjax.init_params(KEY, mask, sizes)
    done = swjax.train(KEY, params, mask, x, Y, sizes, optax.sgd(0.3), epochs=1, batch_size=3)
    for rows in np.split(np.asarray(shuffled_order(mix(seed_of(KEY), 0), 7)), [3, 6]):
        grads = oracles.backpropagation(params, mask, x[rows], Y[rows], sizes)
        params = {name: params[name] - 0.3 * grads[name] for name in params}
    np.testing.assert_allclose(done.params["w"], params["w"], atol=1e-5)


def test_apply_must_be_told_whether_several_outputs_are_a_softmax():
    with pytest.raises(swjax.InputError, match="sigmoids or a softmax"):
        swjax.apply(PARAMS, MASK, X, SIZES)
    expected = oracles.outputs(PARAMS, MASK, X, SIZES, output_activation="softmax")
    np.testing.assert_allclose(swjax.apply(PARAMS, MASK, X, SIZES, loss="cross_entropy"), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("params", "wiring"),
    [(PARAMS, MASK.at[8, 4].set(True)), (LINK_PARAMS, swjax.Links(LINKS.target, LINKS.source, SIZES))],
    ids=["mask", "links"],
)
def test_a_traced_wiring_with_backward_links_gives_nan_and_a_status(params, wiring):
    def both(wiring):
        done = swjax.train(KEY, params, wiring, X, Y, SIZES, optax.sgd(0.5), epochs=1)
        return swjax.apply(params, wiring, X, SIZES, loss="squared"), done.status

    outputs, status = jax.jit(both)(wiring)
    assert np.isnan(outputs).all()
    assert status == swjax.Status.NON_FINITE


def test_train_step_leaves_absent_links_at_zero():
    everywhere, tx = jax.tree.map(jnp.ones_like, PARAMS), optax.sgd(0.1)
    params, _, _ = swjax.train_step(everywhere, tx.init(everywhere), MASK, X, Y, SIZES, tx)
    np.testing.assert_array_equal(params["w"] != 0, MASK)


def test_train_compiles_once_for_optimisers_that_compute_the_same():
    def train(key, rate):
        tx = optax.chain(swjax.esla(key), optax.scale(rate))
        return swjax.train(key, PARAMS, MASK, X, Y, SIZES, tx, epochs=2).params["w"]

    first = train(KEY, 1.0)
    n_programs = train_trial._cache_size()
    train(jax.random.key(2), 1.0)
    assert train_trial._cache_size() == n_programs
    assert not np.allclose(train(KEY, 0.5), first)


@pytest.mark.parametrize("tx", [optax.optimistic_adam_v2(0.1), optax.contrib.sam(optax.sgd(0.1), optax.sgd(0.01))])
def test_unusual_optimisers_train_as_they_do_by_hand(tx):
    params, state = PARAMS, tx.init(PARAMS)
    for _ in range(2):
        grads = jax.tree.map(np.float32, oracles.backpropagation(params, np.asarray(MASK), X, Y, SIZES))
        updates, state = tx.update(grads, state, params)
        params = optax.apply_updates(params, updates)
    done = swjax.train(KEY, PARAMS, MASK, X, Y, SIZES, tx, epochs=2)
    np.testing.assert_allclose(done.params["w"], params["w"], atol=1e-4)


def test_no_patterns_give_no_outputs_and_cannot_be_trained_on():
    assert swjax.apply(PARAMS, MASK, X[:0], SIZES, loss="squared").shape == (0, 2)
    with pytest.raises(swjax.InputError, match="no patterns"):
        swjax.train(KEY, PARAMS, MASK, X[:0], Y[:0], SIZES, optax.sgd(0.1), epochs=1)
