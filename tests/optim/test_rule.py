import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import swjax
from swjax.optim.hashing import Places, mix, seed_of, uniform

KEY = jax.random.key(3)
FACTORIES = {
    "rprop": swjax.rprop,
    **{name: functools.partial(getattr(swjax, name), KEY) for name in ("hls", "esla", "rprop_restart", "esla_restart")},
}
every_optimizer = pytest.mark.parametrize("factory", FACTORIES.values(), ids=FACTORIES)


def bumpy(w):
    return 2 * (w - np.array([1.0, -2.0, 0.3, 0.0])) + 3 * jnp.cos(4 * w)


def path_of(tx, w, gradient, steps):
    def step(carry, _):
        w, state = carry
        updates, state = tx.update(jax.tree.map(gradient, w), state, w, value=jnp.float32(1))
        w = optax.apply_updates(w, updates)
        return (w, state), w

    return jax.lax.scan(step, (w, tx.init(w)), length=steps)[1]


def test_rprop_by_hand():
    tx, steps = swjax.rprop(0.1), []
    state = tx.init(jnp.zeros(()))
    for gradient in (1e-30, 1e-30, 5.0, -1.0, -1e-30, -7.0):
        update, state = tx.update(jnp.float32(gradient), state)
        steps.append(update)
    np.testing.assert_allclose(steps, [-0.1, -0.12, -0.144, 0, 0.072, 0.0864], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "q"), [("rprop", 1), *[(name, q) for name in ("hls", "esla") for q in (1, 1.15, 1.7, 2.3)]]
)
def test_trajectories_match_float64_numpy(name, q):
    steps, start = np.arange(1, 61), [0.5, 1.5, -1.0, 2.0]
    temperatures = oracles.cooled(steps, q, 2.0) if name == "esla" else 2.0
    levels = oracles.noise(steps, q, temperatures) * (name != "rprop")
    coins = [np.asarray(uniform(mix(mix(seed_of(KEY), k), 0), (4,)), float) for k in steps]
    with jax.enable_x64():
        expected, kicks = oracles.sign_descent(lambda w: np.asarray(bumpy(w)), start, levels, coins)
        path = path_of(FACTORIES[name](**({} if name == "rprop" else {"q": q})), jnp.array(start), bumpy, len(steps))
    np.testing.assert_allclose(path, expected, atol=1e-10)
    assert kicks or name != "esla" or q < 1.7


@given(st.floats(1, 3), st.floats(0.1, 10), st.integers(1, 10**5))
def test_schedules_match_their_equations_even_near_q_1(q, temperature, k):
    q = float(np.float32(q))
    assert swjax.temperature_schedule(k, q, temperature) == pytest.approx(oracles.cooled(k, q, temperature), rel=1e-4)
    assert swjax.noise_schedule(k, q, temperature) == pytest.approx(
        oracles.noise(k, q, temperature), rel=1e-3, abs=1e-30
    )


@every_optimizer
@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16, jnp.float32])
def test_any_pytree_and_dtype_under_strict_promotion(factory, dtype):
    params = {"a": [jnp.full((2, 3), 4, dtype), None], "b": (jnp.array(-3, dtype),)}
    tx = factory()
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        path = path_of(tx, params, lambda w: w - 1, 40)
    final = jax.tree.map(lambda steps: steps[-1], path)
    chex.assert_trees_all_equal_shapes_and_dtypes(final, params)
    chex.assert_trees_all_close(final, jax.tree.map(jnp.ones_like, params), atol=0.1)
    assert optax.tree.get(tx.init(params), "step_sizes")["b"][0].dtype == jnp.float32


@pytest.mark.parametrize("name", FACTORIES)
def test_chain_inject_hyperparams_and_vmap_change_nothing(name):
    def run(tx):
        return path_of(tx, jnp.arange(4.0), bumpy, 20)

    factory, key = FACTORIES[name], {} if name == "rprop" else {"key": KEY}
    expected = run(factory(learning_rate=0.25))
    np.testing.assert_allclose(run(optax.chain(optax.scale(1.0), factory(learning_rate=0.25))), expected, atol=1e-5)
    injected = optax.inject_hyperparams(getattr(swjax, name))(**key, learning_rate=0.25)
    np.testing.assert_allclose(run(injected), expected, atol=1e-5)
    both = jax.vmap(lambda rate: run(factory(learning_rate=rate)))(jnp.array([0.25, 0.5]))
    np.testing.assert_allclose(both[0], expected, atol=1e-5)


@pytest.mark.parametrize("lanes", [(), (3,)])
def test_places_give_flat_parameters_the_same_kicks_and_restarts(lanes):
    tx = swjax.with_restarts(KEY, swjax.esla(KEY, q=1.7), patience=7)
    order = np.array([4, 0, 6, 2, 1, 5, 3])
    places = Places(np.uint32([0, 0, 0, 0, 1, 1, 1])[order], np.uint32([0, 1, 2, 3, 0, 1, 2])[order])

    def run(params, **extra):
        def step(carry, _):
            w, state = carry
            updates, state = tx.update(jax.tree.map(jnp.sin, w), state, w, value=jnp.ones(lanes), **extra)
            return (optax.apply_updates(w, updates), state), None

        spread = jax.tree.map(lambda leaf: jnp.tile(leaf.reshape(leaf.shape + (1,) * len(lanes)), lanes), params)
        state = jax.vmap(tx.init, -1, -1)(spread) if lanes else tx.init(spread)
        return jax.lax.scan(step, (spread, state), length=20)[0]

    start = jnp.linspace(-1, 1, 7)
    (matrix, vector), state = run([start[:4].reshape(2, 2), start[4:]])
    assert (state.restarts == 1).all()
    expected = jnp.concatenate([matrix.reshape(4, *lanes), vector])[order]
    np.testing.assert_allclose(run(start[order], places=places)[0], expected, atol=1e-6)


def test_the_key_drives_the_kicks():
    def run(key):
        return path_of(swjax.esla(key, q=1.7), jnp.arange(4.0), bumpy, 40)

    np.testing.assert_array_equal(run(KEY), run(jax.random.PRNGKey(3)))
    assert not np.allclose(run(KEY), run(jax.random.key(4)))


def test_noise_is_uniform_and_uncorrelated():
    draws = np.asarray(jax.vmap(lambda k: uniform(mix(seed_of(KEY), k), (200,)))(jnp.arange(200)))
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    for a, b in ((draws[1:], draws[:-1]), (draws[:, 1:], draws[:, :-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.02


@every_optimizer
def test_a_schedule_is_refused(factory):
    with pytest.raises(ValueError, match="cannot be a schedule"):
        factory(learning_rate=optax.constant_schedule(0.1))


def test_bad_use():
    with pytest.raises(ValueError, match=r"q=0\.5"):
        swjax.esla(KEY, q=0.5)
    tx = swjax.hls(KEY)
    with pytest.raises(ValueError, match="needs the parameters"):
        tx.update(jnp.ones(2), tx.init(jnp.ones(2)))


@every_optimizer
@pytest.mark.parametrize(
    ("leaf", "message"), [(jnp.ones(2) * 1j, "complex"), (jnp.arange(2), "int32"), (KEY, "key"), ("tanh", "str")]
)
def test_leaves_that_cannot_be_trained_are_named(factory, leaf, message):
    with pytest.raises(swjax.InputError, match=rf"parameter \['odd'\] is {message}"):
        factory().init({"fine": 1.0, "odd": leaf})


@every_optimizer
def test_an_equinox_model(factory):
    eqx = pytest.importorskip("equinox")
    model, tx = eqx.nn.MLP(1, 1, 3, 1, jnp.tanh, key=KEY), factory()
    with pytest.raises(swjax.InputError, match=r"\.activation .* equinox.filter"):
        tx.init(model)

    @eqx.filter_jit
    def step(model, state):
        loss, grads = eqx.filter_value_and_grad(lambda model: (model(jnp.ones(1))[0] - 2) ** 2)(model)
        updates, state = tx.update(grads, state, model, value=loss)
        return eqx.apply_updates(model, updates), state

    state = tx.init(eqx.filter(model, eqx.is_inexact_array))
    for _ in range(40):
        model, state = step(model, state)
    assert swjax.best_params(state, model)(jnp.ones(1))[0] == pytest.approx(2, abs=0.05)
