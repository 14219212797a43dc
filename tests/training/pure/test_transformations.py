"""`train`, `train_step` and `apply` under a user's own transformations."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from running import python

import swjax
from swjax.topology.layers import forward_pairs
from swjax.training.backends import choice
from swjax.training.backends.choice import BACKENDS
from swjax.training.pure.whole_trials import train_trial

pytestmark = pytest.mark.slow

SIZES, TRIALS = (3, 4, 3, 2), 10
RNG, KEYS = np.random.default_rng(0), jax.random.split(jax.random.key(1), TRIALS)
LAYERED = (RNG.random((TRIALS, 12, 12)) < 0.6) & np.asarray(swjax.all_forward(SIZES))
WITHIN = (RNG.random((TRIALS, 12, 12)) < 0.6) & forward_pairs(SIZES)
X, Y = RNG.random((7, 3), np.float32), RNG.random((7, 2), np.float32)


def start(masks):
    return jax.vmap(lambda key, mask: swjax.init_params(key, mask, SIZES))(KEYS, masks)


def pick(tree, *index):
    return jax.tree.map(lambda leaf: leaf[index], tree)


def descend(params, mask, rate, epochs):
    for _ in range(epochs):
        grads = oracles.backpropagation(params, mask, X, Y, SIZES)
        params = {name: np.asarray(params[name], float) - rate * grads[name] for name in params}
    return params


@pytest.fixture(params=["lanes", "matmul", "kernel"])
def backend(request, monkeypatch):
    def choose(work, kinds=None):
        if kinds:  # `train_step` on a mask allows only dense backends.
            return BACKENDS["matmul"].propose(work)
        return BACKENDS[request.param].propose(work) or BACKENDS["kernel"].propose(work)

    monkeypatch.setattr(choice, "choose_backend", choose)
    train_trial.clear_cache()


def test_nested_vmap_of_train_with_traced_rates_and_shared_data(backend):
    def trial(rate, params, mask):
        return swjax.train(KEYS[0], params, mask, X, Y, SIZES, optax.sgd(rate), epochs=4).params

    rates, compiled = jnp.array([0.1, 0.5]), jax.jit(jax.vmap(jax.vmap(trial, (None, 0, 0)), (0, None, None)))
    for masks in (LAYERED, WITHIN):
        params = start(masks)
        trained = compiled(rates, params, masks)
        for rate, number in ((0, 0), (1, TRIALS - 1)):
            expected = descend(pick(params, number), masks[number], float(rates[rate]), 4)
            np.testing.assert_allclose(pick(trained, rate, number)["w"], expected["w"], atol=1e-5)


def test_training_continues_from_its_state_with_the_same_noise(backend):
    def trial(key, params, state):
        tx = swjax.esla(key, q=1.9)
        return swjax.train(key, params, LAYERED[0], X, Y, SIZES, tx, epochs=6, opt_state=state)

    params = start(LAYERED[[0] * TRIALS])
    fresh = jax.vmap(lambda key, own: swjax.esla(key).init(own))(KEYS, params)
    compiled = swjax.jit(jax.vmap(trial))
    half = compiled(KEYS, params, fresh)
    done = compiled(KEYS, half.params, half.opt_state)
    whole = swjax.train(KEYS[3], pick(params, 3), LAYERED[0], X, Y, SIZES, swjax.esla(KEYS[3], q=1.9), epochs=12)
    np.testing.assert_allclose(done.params["w"][3], whole.params["w"], atol=1e-5)
    np.testing.assert_allclose(done.opt_state.step_sizes["w"][3], whole.opt_state.step_sizes["w"], rtol=1e-5)
    assert (done.opt_state.count == 12).all()


def test_an_optimiser_that_is_not_elementwise_sees_what_train_step_shows_it(backend):
    tx = optax.multi_transform(
        {"weights": optax.chain(optax.clip_by_block_rms(0.01), optax.adam(0.1)), "biases": optax.sgd(0.5)},
        {"w": "weights", "b": "biases"},
    )
    params = start(LAYERED)
    done = jax.vmap(lambda *own: swjax.train(*own, X, Y, SIZES, tx, epochs=3))(KEYS, params, LAYERED)
    own = pick(params, 2)
    state = tx.init(own)
    for _ in range(3):
        own, state, _ = swjax.train_step(own, state, LAYERED[2], X, Y, SIZES, tx)
    np.testing.assert_allclose(done.params["w"][2], own["w"], atol=1e-5)
    np.testing.assert_allclose(done.params["b"][2], own["b"], atol=1e-5)


def test_train_ends_at_its_target_however_many_epochs_remain():
    params = pick(start(LAYERED), 0)
    done = swjax.train(KEYS[0], params, LAYERED[0], X, Y, SIZES, optax.adam(0.1), epochs=10**9, target_mse=0.02)
    assert done.status == swjax.Status.TARGET_REACHED
    assert done.mse_curve[-1] <= 0.02
    assert done.opt_state[0].count == done.epochs_run < 1000


@pytest.mark.parametrize("masks", [LAYERED, WITHIN], ids=["layered", "within"])
def test_train_step_in_a_scan_and_grad_through_apply(masks):
    tx, params = optax.sgd(0.3), start(masks)

    def three_steps(params, mask):
        def step(params, _):
            return swjax.train_step(params, tx.init(params), mask, X, Y, SIZES, tx)[0], None

        return jax.lax.scan(step, params, length=3)[0]

    trained = jax.jit(jax.vmap(three_steps))(params, masks)
    np.testing.assert_allclose(trained["w"][4], descend(pick(params, 4), masks[4], 0.3, 3)["w"], atol=1e-5)

    gradient = jax.grad(
        lambda params, mask: 0.5 * ((swjax.apply(params, mask, X, SIZES, loss="squared") - Y) ** 2).sum()
    )
    expected = oracles.backpropagation(pick(params, 4), masks[4], X, Y, SIZES)
    np.testing.assert_allclose(jax.jit(jax.vmap(gradient))(params, masks)["w"][4], expected["w"], atol=1e-5)


def test_train_step_can_be_differentiated():
    params, mask = pick(start(LAYERED), 0), LAYERED[0]

    def moved(rate):
        tx = optax.sgd(rate)
        return swjax.train_step(params, tx.init(params), mask, X * rate, Y, SIZES, tx)[0]["b"].sum()

    np.testing.assert_allclose(jax.grad(moved)(1.0), (moved(1.01) - moved(0.99)) / 0.02, rtol=1e-2)


def test_a_whole_trial_has_forward_mode_derivatives():
    links = swjax.to_links(WITHIN[0], SIZES)
    params = swjax.init_params(KEYS[0], links, SIZES)

    def error(rate):
        return swjax.train(KEYS[0], params, links, X, Y, SIZES, optax.sgd(rate), epochs=2).mse

    def exact_error(rate):
        trained = descend(swjax.init_params(KEYS[0], WITHIN[0], SIZES), WITHIN[0], rate, 2)
        return ((oracles.outputs(trained, WITHIN[0], X, SIZES) - Y) ** 2).mean()

    expected = (exact_error(0.301) - exact_error(0.299)) / 0.002
    assert jax.jvp(error, (0.3,), (1.0,))[1] == pytest.approx(expected, rel=1e-3)


def test_a_deep_network_applies_and_trains():
    sizes = (2,) * 200
    mask = swjax.residual(sizes)
    params = swjax.init_params(KEYS[0], mask, sizes, init_scale=None)
    x = X[:, :2]
    outputs = swjax.apply(params, mask, x, sizes, loss="squared")
    np.testing.assert_allclose(outputs, oracles.outputs(params, mask, x, sizes), rtol=1e-4)
    done = swjax.train(KEYS[0], params, mask, x, Y, sizes, optax.sgd(0.5), epochs=1)
    grads = oracles.backpropagation(params, np.asarray(mask), x, Y, sizes)
    np.testing.assert_allclose(done.params["w"], params["w"] - 0.5 * grads["w"], atol=1e-5)


def test_cross_entropy_takes_a_softmax_and_stays_finite():
    params, y = pick(start(LAYERED), 0), np.eye(2)[Y.argmax(1)]
    tx = optax.sgd(0.1)
    loss = swjax.train_step(params, tx.init(params), LAYERED[0], X, y, SIZES, tx, loss="cross_entropy")[2]
    assert loss == pytest.approx(
        oracles.summed_loss(params, LAYERED[0], X, y, SIZES, "sigmoid", "softmax", "cross_entropy"), rel=1e-5
    )
    huge = jax.tree.map(lambda leaf: 1e4 * leaf, params)
    assert 100 < swjax.train_step(huge, tx.init(huge), LAYERED[0], X, y, SIZES, tx, loss="cross_entropy")[2] < np.inf


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mask": LAYERED[0].T}, "transposed"),
        ({"loss": "hinge"}, "unknown loss 'hinge'"),
        ({"loss": "cross_entropy", "output_activation": "linear"}, "softmax or sigmoid"),
        ({"epochs": -1}, "epochs=-1"),
        ({"optimizer": swjax.rprop_restart(KEYS[0]), "batch_size": 2}, "restarts compare losses"),
        ({"optimizer": optax.lookahead(optax.sgd(0.1), 5, 0.5)}, "lookahead"),
    ],
)
def test_what_cannot_train_is_refused(changes, message):
    given = {"params": pick(start(LAYERED), 0), "mask": LAYERED[0], "optimizer": optax.sgd(0.1), "epochs": 1}
    with pytest.raises(swjax.InputError, match=message):
        swjax.train(KEYS[0], x=X, y=Y, layers=SIZES, **given | changes)


@pytest.mark.real_compiler
def test_trials_can_be_sharded_over_devices():
    code = """
import jax, numpy as np, optax, swjax
x, tx, keys = np.eye(3), optax.adam(0.1), jax.random.split(jax.random.key(0), 4)
def trial(key):
    mask = swjax.rewire(key, swjax.regular("3x3"), "3x3", 4)
    params = swjax.init_params(key, mask, "3x3")
    params, state, _ = swjax.train_step(params, tx.init(params), mask, x, x, "3x3", tx)
    params = swjax.train(key, params, mask, x, x, "3x3", tx, epochs=3, opt_state=state).params
    return swjax.apply(params, mask, x, "3x3", loss="squared")
mesh, spec = jax.sharding.Mesh(jax.devices(), "trials"), jax.P("trials")
sharded = jax.jit(jax.shard_map(jax.vmap(trial), mesh=mesh, in_specs=spec, out_specs=spec))(keys)
print(len(sharded.devices()), np.allclose(sharded[3], trial(keys[3]), atol=1e-5))
"""
    assert python(code, JAX_NUM_CPU_DEVICES="2", JAX_PLATFORMS="cpu") == "2 True\n"
