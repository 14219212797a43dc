"""The settings of the descent, the curves, and large data, against float64 NumPy."""

import math

import numpy as np
import oracles
import pytest
from running import assert_same_numbers, force_backend, splits, sweep

import swjax
from swjax.sweeps.run import pool, workers
from swjax.training import data

pytestmark = pytest.mark.slow

FACTORS = {"cosine": lambda done: (1 + math.cos(math.pi * done)) / 2, "step": lambda done: 0.1 ** int(3 * done)}


@pytest.mark.parametrize(("backend", "rate_schedule"), [("lanes", "cosine"), ("kernel", "step")])
def test_momentum_a_penalty_a_mean_loss_and_a_falling_rate(backend, rate_schedule, monkeypatch):
    force_backend(monkeypatch, backend)
    settings = {"learning_rate": 2.0, "momentum": 0.9, "l2": 0.01, "reduction": "mean", "trials": 2}
    settings["learning_rate_schedule"] = rate_schedule
    network, (x, y) = swjax.network(sweep(**settings, epochs=0), trial=1), splits()[1].train
    params, velocity = {name: np.array(value, float) for name, value in network.params.items()}, {"w": 0, "b": 0}
    for epoch in range(8):
        grads = {
            name: grad / len(x) for name, grad in oracles.backpropagation(params, network.mask, x, y, (3,) * 4).items()
        }
        grads["w"] += 0.01 * params["w"]
        for name, grad in grads.items():
            velocity[name] = 0.9 * velocity[name] + grad
            params[name] -= 2.0 * FACTORS[rate_schedule](epoch / 8) * velocity[name]

    result = sweep(**settings, epochs=8)
    for name, values in swjax.network(result, trial=1).params.items():
        np.testing.assert_allclose(values, params[name], atol=1e-5)
    expected_loss = oracles.summed_loss(params, network.mask, x, y, (3,) * 4) / len(x)
    assert result.training_loss[1] == pytest.approx(expected_loss, rel=1e-5)


def test_esla_takes_the_same_steps_on_a_mean_loss():
    result = sweep(optimizer="esla", weight_decay=1.0, reduction=["sum", "mean"], epochs=8, patterns=8)
    np.testing.assert_allclose(*result.weights, atol=1e-5)


def noisy_table(n_rows=80):
    rng = np.random.default_rng(0)
    return 1e6 + rng.normal(size=(n_rows, 3)), rng.choice(list("abc"), n_rows)


def test_curves_show_overfitting_while_the_final_scores_are_those_of_the_kept_epoch():
    settings = {"task": noisy_table(), "patterns": None, "optimizer": "esla", "trials": 4}
    result = sweep(**settings, epochs=200)
    assert (result.kept_epoch < 200).all()
    assert (result.training_loss_curve.sel(epoch=200) < result.training_loss).all()
    for trial, split in enumerate(splits(**settings)):
        epoch = int(result.kept_epoch[trial])
        network, (x, y) = swjax.network(result, trial=trial), split.test
        outputs = oracles.outputs(network.params, network.mask, x, network.layers, output_activation="softmax")
        assert result.test_error[trial] == pytest.approx(abs(outputs - y).mean(), rel=1e-4)
        assert result.test_error[trial] == sweep(**settings, epochs=epoch).test_error_curve[trial, -1]


def test_gathered_rows_train_as_ready_batches_do_and_only_the_curves_are_sampled(monkeypatch):
    x, y = noisy_table()
    x[::7, 1] = np.nan
    settings = {"task": (x, y), "patterns": None, "optimizer": "adam", "batch_size": 16, "trials": 3, "epochs": 6}
    force_backend(monkeypatch, "kernel")
    expected = sweep(**settings)
    monkeypatch.setattr(data, "_INPUTS_OF_A_WIDE_ROW", 1)
    monkeypatch.setattr(data, "CURVE_ROWS", 8)
    result = sweep(**settings)
    for name in ("weights", "error", "training_loss", "test_error", "validation_error_curve"):
        np.testing.assert_allclose(result[name], expected[name], atol=1e-4)
    assert not np.allclose(result.error_curve, expected.error_curve, atol=1e-4)


def test_an_extension_with_more_links_keeps_its_checkpoints(tmp_path, monkeypatch):
    force_backend(monkeypatch, "kernel", tile=2)
    monkeypatch.setattr(pool, "_CHUNK_SECONDS", 1e-9)
    monkeypatch.setattr(workers, "CHECKPOINT_SECONDS", 0)
    extended = {"wiring": ["all_forward", "small_world"], "trials": 2}
    expected, advance, epochs = sweep(**extended), pool.Pool.advance, []
    sweep(wiring="all_forward", n_rewire=None, trials=2, out=tmp_path)

    def cut_off(self):
        epochs.append(self.epoch)
        if len(epochs) == 10:
            raise KeyboardInterrupt
        advance(self)

    monkeypatch.setattr(pool.Pool, "advance", cut_off)
    with pytest.raises(KeyboardInterrupt):
        sweep(**extended, out=tmp_path)
    assert_same_numbers(sweep(**extended, out=tmp_path), expected)
    assert epochs[10] == epochs[9] > 0


def test_a_network_of_sixty_thousand_neurons_trains_and_its_result_follows_its_links():
    result = sweep(layers="4-30000-30000-4", density=0.0002, n_rewire=100, trials=1, epochs=2, init_scale=0.1)
    network, (x, y) = swjax.network(result, trial=0), splits(layers="4-4-4", n_rewire=0)[0].train
    assert network.links.room == result.links == round(0.0002 * (30_000**2 + 2 * 4 * 30_000))
    assert result.nbytes < 10 * network.links.room
    assert result.error == pytest.approx(abs(network(x) - y).mean(), rel=1e-4)
