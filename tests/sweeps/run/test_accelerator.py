"""The GPU's backend and its way of running, on a CPU; and what can be known of other platforms without having one."""

import dataclasses
import functools
import threading
from types import SimpleNamespace

import jax
import numpy as np
import optax
import oracles
import pytest
from running import SMALL, splits, sweep

import swjax
from swjax.settings.checking import check
from swjax.sweeps import sweep as sweep_module
from swjax.sweeps.plan import memory
from swjax.sweeps.plan.groups import group_arms
from swjax.sweeps.plan.pieces import Piece, cut
from swjax.sweeps.run import hardware, pool, workers
from swjax.sweeps.run.preparation import prepare
from swjax.sweeps.sweep import Sweep
from swjax.training import epoch, trial
from swjax.training.architecture import Architecture
from swjax.training.backends import choice, options
from swjax.training.backends.accelerator import Accelerator
from swjax.training.backends.work import Hardware, Work
from swjax.training.data import Data
from swjax.training.objective import Objective
from swjax.training.pure import reach

pytestmark = pytest.mark.slow

GPU = Hardware("gpu", memory=2**34)


def as_on_a_gpu(work, *_):
    return Accelerator.propose(dataclasses.replace(work, hardware=GPU))


@pytest.fixture
def gpu_backend(monkeypatch):
    monkeypatch.setattr(choice, "choose_backend", as_on_a_gpu)


def groups_on(machine, **settings):
    return group_arms(Sweep(check(SMALL | settings)).cells, machine, {})


def weights(result):
    return np.stack([swjax.network(result, trial=number).params["w"] for number in result.trial.values])


def descend(network, x, y, rate, epochs, *activations):
    """The parameters and the mean squared error before each epoch, and after the last."""
    params = {name: np.array(value, float) for name, value in network.params.items()}
    for _ in range(epochs + 1):
        yield params, ((oracles.outputs(params, network.mask, x, network.layers, *activations) - y) ** 2).mean()
        grads = oracles.finite_differences(params, network.mask, x, y, network.layers, *activations)
        params = {name: params[name] - rate * grads[name] for name in params}


@pytest.mark.parametrize(
    ("settings", "activations"),
    [
        ({"epochs": 150}, ()),  # From epoch 120 on there is a whole stride.
        ({"epochs": 4, "patterns": 200, "layers": "17-2-1-3", "activation": "tanh", "learning_rate": 0.005}, ["tanh"]),
    ],
)
def test_a_sweep_descends_as_the_oracle_does(gpu_backend, settings, activations):
    settings = {"trials": 3, "learning_rate": 0.1, "init_scale": 0.5} | settings
    start, end = sweep(**settings | {"epochs": 0}), sweep(**settings)
    network, (x, y) = swjax.network(start, trial=2), splits(**settings)[2].train
    path, errors = zip(
        *descend(network, x, y, settings["learning_rate"], settings["epochs"], *activations), strict=True
    )
    for name, values in swjax.network(end, trial=2).params.items():
        np.testing.assert_allclose(values, path[-1][name], atol=2e-5)
    np.testing.assert_allclose(end.mse_curve.sel(trial=2), np.array(errors)[end.epoch], rtol=1e-4)
    assert (end.epochs_run == settings["epochs"]).all()


def test_a_trial_stops_at_the_oracles_epoch(gpu_backend):
    settings = {"trials": 3, "learning_rate": 0.1}
    network, (x, y) = swjax.network(sweep(**settings, epochs=0), trial=1), splits(**settings)[1].train
    errors = [error for _, error in descend(network, x, y, 0.1, 13)]
    end = sweep(**settings, target_mse=float(np.mean(errors[-2:]))).sel(trial=1)
    assert (end.epochs_run, end.converged) == (13, True)


def table():
    x = np.random.default_rng(0).normal(size=(60, 3))
    return x, np.array(list("abc"))[x.argmax(1)]


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "esla", "learning_rate": 0.001, "q": 1.9, "kick": 2.0, "epochs": 8},
        {"optimizer": "adam", "batch_size": 4},
        {"optimizer": {"whole": optax.chain(optax.clip_by_global_norm(0.1), optax.sgd(0.5))}},
        {"task": table(), "layers": "3-4-3", "n_rewire": 2, "patterns": None, "loss": "cross_entropy"},
    ],
    ids=["noise", "batches", "not elementwise", "softmax and validation"],
)
def test_a_sweep_agrees_with_the_cpus_backends(monkeypatch, settings):
    expected = sweep(**settings)
    monkeypatch.setattr(choice, "choose_backend", as_on_a_gpu)
    result = sweep(**settings)
    np.testing.assert_allclose(weights(result), weights(expected), atol=1e-4)
    np.testing.assert_allclose(result.mse_curve, expected.mse_curve, rtol=1e-3)
    np.testing.assert_array_equal(result.epochs_run, expected.epochs_run)


def test_train_under_vmap_takes_the_backend_on_a_gpu(monkeypatch):
    mask, tx = swjax.all_forward("2-3-1"), optax.sgd(0.5)
    x, y = np.random.default_rng(0).random((5, 2)), np.eye(5, 1)

    def train(key):
        return swjax.train(key, swjax.init_params(key, mask, "2-3-1"), mask, x, y, "2-3-1", tx, epochs=3).params["w"]

    used, keys = set(), jax.random.split(jax.random.key(0), 3)
    monkeypatch.setattr(reach, "Hardware", lambda *_, **__: GPU)
    monkeypatch.setattr(epoch, "Objective", lambda chosen, *rest: used.add(chosen.name) or Objective(chosen, *rest))
    trained = jax.vmap(train)(keys)
    start = SimpleNamespace(params=swjax.init_params(keys[1], mask, "2-3-1"), mask=np.asarray(mask), layers=(2, 3, 1))
    *_, (expected, _) = descend(start, x, y, 0.5, 3)
    np.testing.assert_allclose(trained[1], expected["w"], atol=1e-5)
    assert "accelerator" in used


@pytest.mark.parametrize(
    ("platform", "net", "name"),
    [
        ("gpu", Architecture((15,) * 8, 7), "accelerator"),
        ("gpu", Architecture((5,) * 40, 1), "accelerator"),
        ("gpu", Architecture((5,) * 40, 39), "matmul"),
        ("gpu", Architecture((64,) * 4, 1), "matmul"),
        ("gpu", Architecture((5,) * 4, 3, within=True), "matmul"),
        ("tpu", Architecture((5,) * 4, 3), "matmul"),
    ],
)
def test_the_choice_of_backend(platform, net, name):
    assert choice.choose_backend(Work(net, 100, 100, 20, 20, 448, 1000, Hardware(platform))).name == name


@pytest.mark.parametrize(
    ("platform", "settings", "name"),
    [
        ("gpu", {"optimizer": "esla", "target_mse": 0.01}, "accelerator"),
        ("gpu", {"wiring": "erdos_renyi", "n_rewire": None}, "matmul"),
        ("tpu", {"batch_size": 2}, "matmul"),
    ],
)
def test_training_lowers_in_full_precision_with_loops_of_fixed_length(platform, settings, name):
    ((program, arms),) = groups_on(Hardware(platform), trials=2, **settings)
    backend, start = program.backend, prepare(Piece(program, arms * 2, np.arange(2)))
    tile = jax.tree.map(lambda leaf: np.moveaxis(leaf, 0, backend.trial_axis), (start.state, start.problem))
    advance = functools.partial(trial.advance_tile, backend, program.protocol, program.updater)
    traced = jax.jit(advance).trace(*tile, Data(), trial.Epochs(*np.int32([-1, 9, 9])))
    text = traced.lower(lowering_platforms=({"gpu": "cuda"}.get(platform, platform),)).as_text()
    assert (backend.name, backend.net.within) == (name, "wiring" in settings)
    assert text.count("stablehlo.dot_general") == text.count("precision = [HIGHEST, HIGHEST]")
    assert "callback" not in text
    # Only the loops over the marks, the strides and the epochs left over have no fixed length.
    assert str(traced.jaxpr).count("while[") == 3


def test_no_compiler_option_is_set_on_an_accelerator():
    assert options.compiler_options("gpu") == options.compiler_options("tpu") == {}


def test_processes_with_a_gpu_each_share_the_trials_equally(a_gpu):
    for process in range(4):
        planned = Sweep(check(SMALL | {"trials": 10_000, "shard": (process, 4), "dry_run": True}))
        assert [len(piece.trials) for piece in planned._pieces()] == [planned.groups[0].program.backend.tile] == [2500]


@pytest.fixture
def a_gpu(monkeypatch):
    """Sweeps find a GPU with 16 GB for a tile, whose work the CPU does."""
    gpu = SimpleNamespace(platform="gpu", device_kind="mock")
    find, describe, run = hardware.find_workers, hardware.describe_hardware, workers.run_pieces
    monkeypatch.setattr(sweep_module, "find_workers", lambda name: find(name) if name == "cpu" else [gpu])
    monkeypatch.setattr(sweep_module, "describe_hardware", lambda found: GPU if found == [gpu] else describe(found))
    monkeypatch.setattr(sweep_module, "run_pieces", lambda pieces, _, *rest: run(pieces, find("cpu")[:1], *rest))


LARGE = {"layers": "3-30000-30000-3", "density": 1e-4, "n_rewire": 0, "trials": 1, "dry_run": True}


def test_links_within_a_layer_train_on_the_cpu_beside_the_gpus_arms(a_gpu, capsys):
    settings = {"wiring": ["mlp", "erdos_renyi"], "n_rewire": None, "trials": 2}
    result = sweep(**settings)
    assert "Training 1 of 2 arms on the CPU: links within a layer" in capsys.readouterr().err
    assert result.device == "gpu: mock; cpu: cpu"
    np.testing.assert_allclose(result.mse_curve, sweep(**settings, platform="cpu").mse_curve, rtol=1e-4)
    assert {program.platform for program, _ in Sweep(check(SMALL | settings | {"platform": "gpu"})).groups} == {"gpu"}


def test_what_cannot_fit_on_the_gpu_goes_to_the_cpu_unless_the_gpu_is_required(a_gpu, capsys):
    sweep(**LARGE)
    printed = capsys.readouterr()
    assert "on the CPU: a trial of layers=3-30000-30000-3 would take" in printed.err
    assert "(kernel, tiles of 1)" in printed.out
    with pytest.raises(swjax.InputError, match=r"platform=gpu, but a trial .* GB .*leave platform unset"):
        sweep(**LARGE, platform="gpu")


def test_arms_that_differ_in_traced_values_share_a_tile():
    ((program, arms),) = groups_on(GPU, n_rewire=[0, 8], learning_rate=[0.1, 0.2, 0.3], trials=100)
    assert (program.backend.tile, len(arms)) == (600, 6)


@pytest.mark.parametrize("layers", ["3x4", "40x3"])
@pytest.mark.parametrize(("free", "host"), [(2**36, 2**37), (2**28, 2**37), (2**36, 2**31)])
def test_tiles_fit_the_device_and_the_host(monkeypatch, layers, free, host):
    stats = {"bytes_limit": 2**36, "bytes_in_use": 2**36 - free}
    cells = Sweep(check(SMALL | {"layers": layers})).cells
    arm = dataclasses.replace(cells[0], settings=dataclasses.replace(cells[0].settings, trials=2**17))
    monkeypatch.setattr(memory, "host_memory", lambda: host)
    device = SimpleNamespace(platform="tpu", memory_stats=lambda: stats)  # A GPU's driver would be asked too.
    machine = hardware.describe_hardware([device])._replace(platform="gpu")
    groups = group_arms([arm], machine, {})
    program, pieces = groups[0].program, cut(groups, 2**17, {}, [], (0, 1), {"gpu": 1})
    largest = max(len(piece.trials) for piece in pieces)
    assert sum(len(piece.trials) for piece in pieces) == 2**17
    assert largest == program.backend.tile <= 2**16
    assert largest * program.trial_bytes <= min(free / 4, host / 6)


def test_the_host_measures_one_piece_while_the_next_trains(monkeypatch):
    """The first record waits for the last piece to train, which one thread alone could never bring about."""
    ((program, arms),) = groups_on(GPU, trials=4)
    pieces = [Piece(program, arms * 4, np.arange(4) + first) for first in (0, 4, 8)]
    all_trained, records_of, advance, counts = threading.Barrier(3), workers.records_of, pool.Pool.advance, []
    training = set()

    def counted(self):
        training.add(self)
        counts.append(len(training))
        advance(self)
        training.remove(self)

    def once_all_have_trained(*arguments):
        all_trained.wait(timeout=60)
        return records_of(*arguments)

    monkeypatch.setattr(workers, "records_of", once_all_have_trained)
    monkeypatch.setattr(pool.Pool, "advance", counted)
    records = sorted(
        workers.run_pieces(pieces, jax.devices("cpu")[:1], None, False), key=lambda piece: piece["trial"][0]
    )
    monkeypatch.undo()
    np.testing.assert_allclose(
        np.concatenate([piece["mse_curve"] for piece in records]), sweep().mse_curve[:12], rtol=1e-4
    )
    assert max(counts) <= 2
