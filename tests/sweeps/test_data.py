"""Sweeps on data: validation, early stopping, units and baselines."""

import jax
import numpy as np
import optax
import oracles
import pytest
from running import force_backend, splits, sweep
from sklearn import datasets

import swjax
from swjax.sweeps.parts.built_in import OPTIMIZERS

pytestmark = pytest.mark.slow

IRIS = {"task": datasets.load_iris(return_X_y=True), "patterns": None, "layers": None, "hidden": "8", "n_rewire": 0}


# Unoptimised lanes are slow over so many epochs, so they take only the optimiser with the most state.
@pytest.mark.parametrize(("backend", "optimizers"), [("kernel", list(OPTIMIZERS)), ("lanes", ["esla_restart"])])
def test_every_optimiser_learns_iris_at_its_defaults(backend, optimizers, monkeypatch):
    force_backend(monkeypatch, backend)
    result = sweep(**IRIS, optimizer=optimizers, epochs=2000)
    assert (result.test_accuracy.mean("trial") > 0.9).all()
    assert (abs(result.constant_test_accuracy - 1 / 3) < 0.03).all()
    assert (result.linear_test_accuracy.mean("trial") > 0.9).all()
    x, y = IRIS["task"]
    for optimizer in optimizers:
        assert (swjax.network(result, optimizer=optimizer, trial=0)(x).argmax(1) == y).mean() > 0.9


def test_regression_errors_are_in_the_targets_units():
    x, y = datasets.load_diabetes(return_X_y=True)
    settings = IRIS | {"task": (x, y), "epochs": 300}
    result = sweep(**settings)
    split, network = splits(**settings)[3], swjax.network(result, trial=3)
    raw = split.test.x * split.scaling.input_scale + split.scaling.input_offset
    truth = split.test.y * split.scaling.output_scale + split.scaling.output_offset
    assert abs(network(raw) - truth).mean() == pytest.approx(result.test_error[3].item(), rel=1e-4)
    assert 35 < result.test_error.mean() < 50 < result.constant_test_error.mean()
    assert "test_accuracy" not in result


@pytest.mark.parametrize(("rate", "reasons"), [(0.2, {"loss"}), (1e-6, {"progress"})])
def test_early_stopping_follows_prechelt(rate, reasons):
    settings = IRIS | {"optimizer": "adam", "learning_rate": rate, "max_generalization_loss": 5, "loss": "squared"}
    start, result, tx = sweep(**settings | {"epochs": 0}), sweep(**settings | {"epochs": 300}), optax.adam(rate)
    step = jax.jit(lambda *arguments: swjax.train_step(*arguments, layers="4-8-3", optimizer=tx))
    seen = set()
    for trial, split in enumerate(splits(**settings)[:4]):
        network = swjax.network(start, trial=trial)
        params, state, best = network.params, tx.init(network.params), (np.inf, None)
        for epoch in range(5, 301, 5):  # noqa: B007
            strip = []
            for _ in range(5):
                params, state, loss = step(params, state, network.mask, *split.train)
                strip.append(float(loss))
            error = (
                (oracles.outputs(params, network.mask, split.validation.x, (4, 8, 3)) - split.validation.y) ** 2
            ).mean()
            best = min(best, (error, params), key=lambda pair: pair[0])
            reason = (
                "loss"
                if 100 * (error / best[0] - 1) > 5
                else "progress" * bool(1000 * (np.mean(strip) / min(strip) - 1) < 0.1)
            )
            if reason:
                seen.add(reason)
                break
        assert result.epochs_run[trial] == epoch
        assert result.status[trial] == ("stopped_early" if reason else "out_of_epochs")
        np.testing.assert_allclose(swjax.network(result, trial=trial).params["w"], best[1]["w"], atol=5e-3)
    assert reasons <= seen


def test_patterns_are_added_in_equal_stages():
    start, end = (sweep(add_patterns=2, learning_rate=1.0, epochs=epochs) for epochs in (0, 6))
    network, (x, y) = swjax.network(start, trial=0), splits()[0].train
    params = network.params
    for count in (2, 2, 4, 4, 6, 6):
        grads = oracles.finite_differences(params, network.mask, x[:count], y[:count], network.layers)
        params = jax.tree.map(np.subtract, params, grads)
    np.testing.assert_allclose(swjax.network(end, trial=0).params["w"], params["w"], atol=1e-5)


def test_restarts_solve_xor_where_rprop_stalls():
    result = sweep(
        task="xor",
        patterns=None,
        layers="2-2-1",
        n_rewire=0,
        optimizer=["rprop", "esla_restart"],
        target_mse=1e-5,
        epochs=2000,
        trials=64,
    )
    plain, restarted = result.converged.mean("trial")
    assert 0.3 < plain < 0.8
    assert restarted > 0.95
    assert (result.mse.where(result.converged, 0) <= 1.0001e-5).all()
    assert (result.accuracy.where(result.converged, 1) == 1).all()


def test_a_target_is_judged_on_all_the_patterns():
    result = sweep(add_patterns=1, target_mse=0.2, learning_rate=1.0, epochs=60)
    assert result.converged.any()
    assert (result.mse.where(result.converged, 0) <= 0.2).all()
    assert (result.epochs_run >= 50).all()


def test_a_ready_split_keeps_its_test_rows():
    x, y = IRIS["task"]
    for split in splits(**IRIS | {"task": (x[::2], y[::2], x[1::2], y[1::2]), "trials": 2}):
        raw = split.test.x * split.scaling.input_scale + split.scaling.input_offset
        np.testing.assert_allclose(np.sort(raw, axis=0), np.sort(x[1::2], axis=0), atol=1e-5)


def test_a_network_of_a_fixed_split_takes_raw_rows():
    x, y = IRIS["task"]
    result = sweep(**IRIS | {"task": (x[::3], y[::3], x[1::3], y[1::3], x[2::3], y[2::3]), "epochs": 100, "trials": 2})
    predicted = swjax.network(result, trial=1).predict(x[2::3])
    assert (predicted == y[2::3]).mean() == pytest.approx(result.test_accuracy[1].item())
    assert result.test_accuracy.min() > 0.8
