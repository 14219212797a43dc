"""A task's recipe fills in what the user left unset, and adapts to what the user changed."""

import dataclasses

import numpy as np
import optax
import pytest

import swjax
from swjax.settings.checking import check
from swjax.sweeps.parts import tasks
from swjax.sweeps.sweep import Sweep
from swjax.tasks import images

ROWS = np.random.default_rng(0).random((600, 4)), np.arange(600) % 3


@pytest.fixture(autouse=True)
def rows_have_the_recipe_of_mnist(monkeypatch):
    open_task = tasks.open_task

    def with_recipe(*arguments, **options):
        return dataclasses.replace(open_task(*arguments, **options), defaults=images.DEFAULTS)

    monkeypatch.setattr(tasks, "open_task", with_recipe)


def plan(**given):
    return Sweep(check({"task": ROWS} | given))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("cosine", 128, 10)),
        ({"optimizer": "sgd", "batch_size": 32}, ("cosine", 32, 10)),
        ({"optimizer": optax.adam(0.1)}, ("constant", 128, 10)),
        ({"optimizer": "esla"}, ("constant", 0, 100)),
        ({"optimizer": swjax.rprop, "epochs": 0}, ("constant", 0, 0)),
        ({"batch_size": 0}, ("cosine", 0, 100)),
        ({"learning_rate_schedule": "constant", "epochs": 3}, ("constant", 128, 3)),
    ],
)
def test_the_recipe_adapts_to_the_optimizer_and_the_batch(given, expected):
    planned = plan(**given)
    settings = planned.cells[0].settings
    assert (settings.learning_rate_schedule, settings.batch_size, settings.epochs) == expected
    assert (settings.activation, settings.loss, settings.init_scale) == ("relu", "cross_entropy", None)
    assert planned.manifest["settings"]["epochs"] == settings.epochs


def test_linear_outputs_do_not_inherit_cross_entropy():
    assert plan(output_activation="linear").cells[0].settings.loss == "squared"


def test_the_summary_has_the_parts_of_the_recipe_that_apply():
    expected = "loss=cross_entropy, fan-in weights, optimizer=adam, learning_rate_schedule=cosine, epochs=10"
    assert plan(hidden=5, activation="tanh", batch_size=16).manifest["data"].endswith(f"Defaults for own: {expected}")


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({"task": {"rows": ROWS, "xor": "xor"}}, "epochs"),
        ({"batch_size": [0, 128]}, "epochs"),
        ({"optimizer": ["adam", "esla"], "epochs": 5}, "batch_size"),
        ({"optimizer": ["adam", optax.adam(0.1)]}, "learning_rate_schedule"),
    ],
)
def test_recipes_that_would_differ_between_arms_are_refused(given, name):
    with pytest.raises(swjax.InputError, match=f"set {name}$"):
        plan(**given)
