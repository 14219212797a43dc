"""What an arm chooses for itself, and that networks learn with it."""

import numpy as np
import pytest
from running import force_backend
from sklearn import datasets

import swjax
from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.plan.arms import resolve_arms

IRIS, DIABETES = datasets.load_iris(return_X_y=True), datasets.load_diabetes(return_X_y=True)
WIRINGS = {"regular": {}, "rewired": {"rewire_fraction": 0.3}, "dense": {"wiring": "all_forward"}}


@pytest.fixture(autouse=True)
def quick_to_compile(monkeypatch):
    force_backend(monkeypatch, "kernel")


def sweep(**settings):
    return swjax.sweep(**{"trials": 4, "progress": False} | settings)


def product(rng):
    x = rng.uniform(0, 10, (64, 2))
    return x, x.prod(1)


def noise(rng):
    return rng.normal(size=(100, 3)), rng.integers(0, 10, 100), rng.normal(size=(400, 3)), rng.integers(0, 10, 400)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("squared", "sigmoid", 0.5, "esla")),
        ({"task": "argmax", "batch_size": 1}, ("squared", "sigmoid", 0.5, "adam")),
        ({"task": "xor", "batch_size": 4}, ("squared", "sigmoid", 0.5, "esla")),
        ({"task": IRIS}, ("cross_entropy", "softmax", None, "esla")),
        ({"task": (IRIS[0], IRIS[1] > 1), "layers": "4-3-1"}, ("cross_entropy", "sigmoid", None, "esla")),
        ({"task": IRIS, "loss": "squared", "init_scale": 0.5}, ("squared", "sigmoid", 0.5, "esla")),
        ({"task": DIABETES}, ("squared", "linear", None, "esla")),
        ({"task": noise}, ("cross_entropy", "softmax", None, "esla")),
    ],
)
def test_defaults_suit_the_task(given, expected):
    settings = resolve_arms(Grid.of(check(given)))[0].settings
    assert (settings.loss, settings.output_activation, settings.init_scale, settings.optimizer) == expected


@pytest.mark.parametrize(("patterns", "rate"), [(20, 0.02), (400, 0.01)])
def test_generated_tasks_keep_the_papers_rate(patterns, rate):
    (arm,) = resolve_arms(Grid.of(check({"optimizer": "sgd", "patterns": patterns})))
    assert arm.used["learning_rate"] == rate


@pytest.mark.parametrize(
    ("given", "rate"),
    [
        ({"reduction": "mean"}, 0.4),
        ({"reduction": "mean", "batch_size": 5}, 0.1),
        ({"momentum": 0.9}, 0.002),
        ({"reduction": "mean", "momentum": 0.5, "learning_rate": 3}, 3),
    ],
)
def test_sgds_default_steps_keep_their_length_under_a_mean_and_momentum(given, rate):
    (arm,) = resolve_arms(Grid.of(check({"optimizer": "sgd", "patterns": 20} | given)))
    assert arm.used["learning_rate"] == pytest.approx(rate)


def test_a_regular_network_matches_scikit_learn_on_digits():
    digits, scales = datasets.load_digits(return_X_y=True), {"fan_in": {}, "small": {"init_scale": 0.1}}
    result = sweep(task=digits, hidden="32-32", activation="relu", batch_size=32, epochs=30, arms=scales)
    assert (result.test_accuracy.mean("trial") > 0.963 - 0.01).all()
    assert (result.test_accuracy_curve.sel(epoch=2).mean("trial") > 0.85).all()  # Before any strip of five has ended.


def test_initial_weights_follow_each_neurons_fan_in_and_stay_paired():
    result = sweep(task=product, hidden="8-8", activation="relu", optimizer="sgd", arms=WIRINGS, epochs=0)
    regular, dense = (swjax.network(result, arm=arm, trial=0) for arm in ("regular", "dense"))
    draws = [net.params["w"] * np.sqrt((1 + net.mask.sum(0)) / 6) for net in (regular, dense)]
    assert 0.9 < abs(draws[0][:, :-1]).max() <= 1
    np.testing.assert_allclose(draws[0][regular.mask], draws[1][regular.mask], rtol=1e-5)


@pytest.mark.parametrize(("activation", "batch_size"), [("relu", 0), ("relu", 4), ("sigmoid", 0)])
def test_sgd_learns_an_unscaled_function_on_any_wiring(activation, batch_size):
    settings = {"hidden": "8-8", "activation": activation, "optimizer": "sgd", "batch_size": batch_size}
    result = sweep(task=product, arms=WIRINGS, **settings)
    assert (result.status == "out_of_epochs").all()
    assert (result.error.mean("trial") < 9).all()  # Half of what the mean target would give.


def test_sgd_learns_a_smooth_regression():
    x = np.random.default_rng(0).uniform(-2, 2, (400, 2))
    result = sweep(task=(x, np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2), optimizer="sgd")
    assert result.test_error.mean() < 0.3 * result.constant_test_error.mean()


def test_random_labels_from_a_function_score_at_chance():
    result = sweep(task=noise, problem="classification", epochs=20)
    assert result.test_accuracy.mean() == pytest.approx(0.1, abs=0.03)
