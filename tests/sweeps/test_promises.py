"""The promises of docs/methods.md, one by one."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from running import SMALL, assert_same_numbers, force_backend, python, splits, sweep

import swjax
from swjax.sweeps.run import pool, workers

pytestmark = pytest.mark.slow


def networks(result, **arm):
    return [swjax.network(result, trial=trial, **arm) for trial in result.trial.values]


def stacked(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


@pytest.fixture(params=[("lanes", 16), ("matmul", 5), ("kernel", 5)], ids=lambda param: param[0])
def each_backend(request, monkeypatch):
    name, tile = request.param
    force_backend(monkeypatch, name, tile=tile)
    return name


@pytest.mark.parametrize(("name", "tx"), [("sgd", optax.sgd(0.1)), ("adam", optax.adam(0.1)), ("rprop", swjax.rprop())])
def test_a_sweep_matches_jit_of_vmap_of_train_step(name, tx):
    start, end = (sweep(optimizer=name, learning_rate=0.1, epochs=epochs) for epochs in (0, 8))
    masks, params = stacked((network.mask, network.params) for network in networks(start))
    x, y = stacked(split.train for split in splits())
    step = jax.jit(jax.vmap(lambda *arguments: swjax.train_step(*arguments, layers="3x4", optimizer=tx)))
    state = jax.vmap(tx.init)(params)
    for _ in range(8):
        params, state, _ = step(params, state, masks, x, y)
    np.testing.assert_allclose(stacked(network.params for network in networks(end))["w"], params["w"], atol=1e-4)


def test_variables_describe_each_trials_own_network():
    result, start = sweep(), sweep(epochs=0)
    assert result.epoch.values.tolist() == [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30]
    np.testing.assert_array_equal(result.error_curve.isel(epoch=[0, -1]), np.transpose([start.error, result.error]))
    trial, network, (x, y) = result.sel(trial=5), swjax.network(result, trial=5), splits()[5].train
    residual = oracles.outputs(network.params, network.mask, x, network.layers) - y
    assert (trial.error, trial.mse) == pytest.approx((abs(residual).mean(), (residual**2).mean()), rel=1e-5)
    assert trial.d_global == pytest.approx(swjax.d_global(network.mask))
    assert trial.d_local == pytest.approx(swjax.d_local(network.mask, "3x4"))
    assert (trial.parameters, trial.epochs_run, trial.status, trial.converged) == (36, 30, "out_of_epochs", False)
    grads = oracles.finite_differences(swjax.network(start, trial=5).params, network.mask, x, y, network.layers)
    norms = np.sqrt(((grads["w"] ** 2).sum(0) + grads["b"] ** 2).reshape(4, 3).sum(1))
    np.testing.assert_allclose(trial.initial_gradient_norm, norms[1:], rtol=1e-4)


def test_arms_share_initial_weights_and_graphs_continue():
    result = sweep(n_rewire=[0, 8, 9], epochs=0)
    for regular, before, after in zip(*(networks(result, n_rewire=n) for n in (0, 8, 9)), strict=True):
        both = regular.mask & before.mask
        np.testing.assert_array_equal(regular.params["w"][both], before.params["w"][both])
        assert (before.mask != after.mask).sum() <= 2
    assert len(np.unique(result.link_target.sel(n_rewire=8), axis=0)) == 16


def test_arms_share_patterns_and_batch_order():
    # The two arms compile apart, but do the same thing.
    optimizers = ["sgd", {"own": optax.sgd}]
    result = sweep(optimizer=optimizers, batch_size=[0, 4], learning_rate=2.0)
    np.testing.assert_allclose(*result.error_curve.transpose("optimizer", ...), rtol=1e-4)
    assert abs(result.error.diff("batch_size")).mean() > 1e-3


def test_draws_depend_on_the_seed_and_not_on_what_runs_beside():
    alone = sweep(trials=3, optimizer="esla", q=1.7, epochs=8)
    among = sweep(n_rewire=[30, 8], q=[1.2, 1.7], seed=[1, 0], optimizer="esla", epochs=8).isel(trial=slice(3))
    np.testing.assert_allclose(among.weights.sel(n_rewire=8, q=1.7, seed=0), alone.weights, atol=1e-5)
    assert not np.allclose(among.weights.sel(n_rewire=8, q=1.7, seed=1), alone.weights, atol=0.1)


@pytest.mark.parametrize("settings", [{"optimizer": "esla_restart", "q": 2.0}, {"batch_size": 4, "learning_rate": 1.0}])
@pytest.mark.parametrize(("name", "changes"), [("matmul", {"block": 4, "stride": 5}), ("kernel", {})])
def test_draws_do_not_depend_on_the_backend_or_the_span(settings, name, changes, monkeypatch):
    force_backend(monkeypatch, "lanes", tile=16)
    expected = sweep(n_rewire=[0, 8], epochs=12, **settings).sel(n_rewire=0)
    force_backend(monkeypatch, name, tile=5, **changes)
    np.testing.assert_allclose(sweep(n_rewire=0, epochs=12, **settings).weights, expected.weights, atol=1e-4)


@pytest.mark.real_compiler
def test_a_trial_is_bit_identical_in_any_lane_beside_any_neighbours(each_backend, monkeypatch):
    settings = {"optimizer": "esla", "q": 1.3, "epochs": 150, "trials": 21}
    alone = sweep(target_mse=0.01, **settings)
    assert len(np.unique(alone.epochs_run)) > 5
    monkeypatch.setattr(pool, "_CHUNK_SECONDS", 1e-9)  # One epoch a chunk, with packing after each.
    among = sweep(target_mse=[0.2, 0.01, 0.0], **settings)
    assert_same_numbers(among.sel(target_mse=0.01), alone)


@pytest.mark.real_compiler
@pytest.mark.parametrize("company", [{"trials": 21}, {"wiring": ["small_world", "all_forward", "mlp"]}])
def test_an_extended_run_keeps_its_backend_and_its_numbers(each_backend, company, monkeypatch, tmp_path):
    settings = {"optimizer": "esla", "q": 1.3, "epochs": 150, "target_mse": 0.01, "trials": 21}
    expected = sweep(**settings)
    sweep(**settings | {"trials": 7}, out=tmp_path)
    force_backend(monkeypatch, "kernel" if each_backend == "lanes" else "lanes")
    extended = sweep(**settings | company, out=tmp_path)
    own = extended.sel(wiring="small_world") if "wiring" in company else extended
    assert json.loads(own.arm_settings.item())["layout"] == json.loads(expected.arm_settings.item())["layout"]
    np.testing.assert_array_equal(own.error_curve, expected.error_curve)


@pytest.mark.real_compiler
@pytest.mark.parametrize("layers", ["1-1", "3x4"])
def test_lanes_round_alike_in_narrow_and_wide_tiles(layers, monkeypatch):
    force_backend(monkeypatch, "lanes")
    settings = {"layers": layers, "patterns": 1 if layers == "1-1" else 16, "n_rewire": 0}
    few, many = sweep(trials=8, **settings), sweep(trials=64, **settings)
    np.testing.assert_array_equal(few.weights, many.weights[:8])


@pytest.mark.real_compiler
def test_a_trial_is_bit_identical_beside_denser_graphs(each_backend):
    settings = {"optimizer": "esla", "q": 1.3, "epochs": 150, "target_mse": 0.01, "trials": 21}
    among = sweep(wiring=["all_forward", "small_world"], **settings).sel(wiring="small_world")
    np.testing.assert_array_equal(among.error_curve, sweep(**settings).error_curve)


def test_trials_never_mix_and_a_failed_one_stays():
    def clipped(learning_rate):
        return optax.chain(optax.clip_by_global_norm(0.1), optax.sgd(learning_rate))

    settings = {"optimizer": {"clipped": clipped}, "activation": "linear", "output_activation": "linear", "trials": 8}
    both = sweep(learning_rate=[0.5, 1e30], **settings)
    assert_same_numbers(both.sel(learning_rate=0.5), sweep(learning_rate=[0.5, 0.1], **settings).sel(learning_rate=0.5))
    failed = both.sel(learning_rate=1e30)
    assert (failed.status == "non_finite").all()
    assert (failed.epochs_run == 1).all()
    assert np.isfinite(failed.weights).all()
    np.testing.assert_array_equal(failed.error, failed.error_curve.sel(epoch=0))
    # Clipping saw one trial's gradient: the first step has just the clipped length.
    before, after = (sweep(learning_rate=[0.5, 0.1], epochs=n, **settings).weights[0, 0] for n in (0, 1))
    np.testing.assert_allclose(np.linalg.norm(after - before, axis=-1), 0.05, rtol=1e-3)


def test_an_optimiser_gets_its_trials_key_step_count_and_loss():
    def probe(key):
        def update(grads, state, params, *, value):
            count, key = state
            step = jnp.where(count == 0, jax.random.uniform(key) + 10, value)
            return jax.tree.map(lambda g: jnp.full_like(g, step), grads), (count + 1, key)

        return optax.GradientTransformationExtraArgs(lambda _: (jnp.int32(0), key), update)

    runs = [sweep(optimizer=probe, epochs=epochs) for epochs in (0, 1, 2)]
    first, second = np.diff([run.weights.values[:, 0] for run in runs], axis=0)
    assert len(np.unique(first)) == 16
    np.testing.assert_allclose(second, runs[1].mse * 6 * 3 / 2, rtol=1e-4)
    # It moved absent links too, yet they count for nothing.
    network, (x, y) = swjax.network(runs[1], trial=0), splits()[0].train
    assert abs(network(x) - y).mean() == pytest.approx(runs[1].error[0].item(), rel=1e-5)


def test_absent_links_stay_absent_through_restarts():
    result = sweep(optimizer="rprop_restart", epochs=400, patterns=30)
    for network, split, error in zip(networks(result), splits(patterns=30), result.error.values, strict=True):
        assert abs(network(split.train.x) - split.train.y).mean() == pytest.approx(error, rel=1e-3)
    assert (result.mse <= result.mse_curve.isel(epoch=slice(-1)).min("epoch") + 1e-6).all()
    assert (result.mse_curve.diff("epoch") > 0.01).any()  # The curves show each restart.
    assert (result.kept_epoch < 399).any()
    assert (result.error >= result.error_floor - 1e-6).all()
    assert (result.error_floor > 0).all()


def test_a_trainer_on_shared_rows_is_compiled_once(monkeypatch):
    monkeypatch.setattr(pool, "_CHUNK_SECONDS", 1e-9)  # Each epoch is then a call, which takes the last one's results.
    compiled = []

    def listen(event, *_, fun_name="", **__):
        if "backend_compile" in event:
            compiled.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    sweep(task="xor", patterns=None, layers="2-11-1", optimizer="sgd", trials=2, epochs=3)
    jax.monitoring.unregister_event_duration_listener(listen)
    assert compiled.count("jit(advance_tile)") == 1


def test_more_values_cost_no_compilation():
    sweep(optimizer="esla", trials=64)
    events = []

    def listen(event, *_, **__):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    sweep(optimizer="esla", n_rewire=[0, 5, 50], learning_rate=[0.1, 0.2], q=[1, 2], temperature=[1, 2], epochs=7)
    jax.monitoring.unregister_event_duration_listener(listen)
    assert not [event for event in events if "backend_compile" in event]


def test_an_ignored_setting_repeats_no_work(monkeypatch):
    prepared, prepare = [], workers.prepare
    monkeypatch.setattr(workers, "prepare", lambda piece: prepared.append(len(piece.trials)) or prepare(piece))
    result = sweep(wiring=["mlp", "small_world"], n_rewire=[3, 8], optimizer=["sgd", "esla"], q=[1.1, 1.2, 1.3])
    assert sum(prepared) == (1 + 2) * (1 + 3) * SMALL["trials"]
    plain = result.sel(wiring="mlp", optimizer="sgd")
    assert plain.error.shape == (2, 3, 16)
    assert (plain.error == plain.error[0, 0]).all()
    assert "q" not in json.loads(plain.arm_settings[0, 0].item())


def test_several_devices_share_the_work():
    code = f"""
import jax, swjax
from swjax.sweeps.run import pool
used, advance = set(), pool.Pool.advance
def watched(self):
    advance(self)
    used.update(state.closed.device for state, _ in self._tiles if isinstance(state.closed, jax.Array))
pool.Pool.advance, pool._CHUNK_SECONDS = watched, 1e-9
print(swjax.sweep(**{SMALL | {"trials": 192}}).error.values.tolist(), len(used), sep="\\n")
"""
    errors, n_devices = python(code, JAX_NUM_CPU_DEVICES="3", JAX_PLATFORMS="cpu").splitlines()
    np.testing.assert_allclose(json.loads(errors), sweep(trials=192).error, rtol=1e-5)
    assert n_devices == "3"


def test_importing_has_no_side_effects():
    code = """
import sys, swjax
assert not {"jax", "numpy", "absl"} & sys.modules.keys()
import chex, jax, optax  # They define flags of their own.
from absl import flags
options, known = dict(jax.config.values), set(flags.FLAGS)
print([name for name in swjax.__all__ if ">>>" not in getattr(swjax, name).__doc__])
assert {name: jax.config.values[name] for name in options} == options and set(flags.FLAGS) == known
assert not jax._src.xla_bridge.backends_are_initialized()
"""
    assert python(code) == "[]\n"


def test_a_plain_run_opens_no_socket():
    code = f"import psutil, swjax; swjax.sweep(**{SMALL}); print(psutil.Process().net_connections('inet'))"
    assert python(code) == "[]\n"
