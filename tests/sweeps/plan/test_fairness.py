"""Arms differ only in what the user varied."""

import networkx as nx
import numpy as np
import optax
import pytest
from sklearn import datasets

import swjax
from swjax.settings.checking import check
from swjax.settings.config import PRESETS, preset_names, read_config
from swjax.settings.grid import Grid
from swjax.sweeps.plan.arms import resolve_arms

IRIS, DIABETES = datasets.load_iris(return_X_y=True), datasets.load_diabetes(return_X_y=True)
RING, LARGER_RING = nx.cycle_graph(12), nx.cycle_graph(20)


def arms_of(**given):
    return resolve_arms(Grid.of(check(given)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"wiring": [RING, "degree_shuffle"]}, "differ in layers.*4-12-3 with wiring=own, and 4-8-3.*layers=4-12-3"),
        ({"arms": {"a": {"wiring": RING}, "b": {}}}, "differ in layers"),
        ({"wiring": [RING, lambda layers: swjax.regular(layers)]}, "differ in layers"),
        ({"batch_size": [0, 32]}, "esla with batch_size=0, and adam with batch_size=32; set optimizer$"),
        ({"arms": {"full": {}, "mini": {"batch_size": 8}}}, "set optimizer$"),
        ({"task": "random_binary", "patterns": [20, 100], "batch_size": 32}, "set optimizer$"),
        ({"output_activation": ["softmax", "linear"]}, "set loss$"),
        ({"optimizer": "sgd", "batch_size": [0, 16]}, "set learning_rate$"),
        ({"optimizer": ["adam", "sgd"], "hidden": [8, 64]}, "set learning_rate$"),
        ({"optimizer": "sgd", "activation": ["sigmoid", "relu"]}, "set learning_rate$"),
        ({"optimizer": "sgd", "wiring": {"a": RING, "b": LARGER_RING}}, "set learning_rate$"),
    ],
)
def test_a_default_that_would_differ_is_refused_with_what_to_set(given, message):
    with pytest.raises(swjax.InputError, match=message):
        arms_of(**{"task": IRIS} | given)


@pytest.mark.parametrize(
    "given",
    [
        {"wiring": [RING, "degree_shuffle"], "layers": "4-12-3"},
        {"wiring": {"a": RING, "b": LARGER_RING}},
        {"batch_size": [0, 32], "optimizer": "adam"},
        {"batch_size": [8, 32]},
        {"optimizer": ["sgd", "adam", "hls", "esla"]},
        {"optimizer": "sgd", "hidden": [8, 64], "learning_rate": 0.01},
        {"optimizer": "sgd", "momentum": [0, 0.9], "reduction": ["sum", "mean"]},
        {"loss": ["squared", "cross_entropy"]},
        {"task": {"iris": IRIS, "diabetes": DIABETES, "xor": "xor"}, "optimizer": "sgd"},
        {"arms": {"default": {}, "wide": {"hidden": 64}, "adam": {"optimizer": optax.adam(0.1)}}},
    ],
)
def test_a_default_may_follow_what_it_belongs_to(given):
    arms = arms_of(**{"task": IRIS} | given)
    assert len({arm.key for arm in arms}) == len(arms) > 1


def test_every_preset_on_a_generated_task_plans():
    n_planned = 0
    for name in preset_names():
        if name != "study_depth" and "[reproduce]" in (PRESETS / f"{name}.toml").read_text("utf-8"):
            continue
        for given in read_config(name, {}).values():
            if given.get("task") not in ("cancer1", "diabetes1", "thyroid1"):
                n_planned += len(resolve_arms(Grid.of(given)))
    assert n_planned > 500


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"optimizer": "adam", "weight_decay": 10}, "weight_decay is set, but no arm uses it with optimizer=adam"),
        ({"optimizer": "adam", "q": [1, 2]}, "q is a list, but no arm uses it"),
        ({"optimizer": "adam", "momentum": 0}, "momentum is set"),
        ({"optimizer": optax.sgd(0.1), "learning_rate": 0.5}, "learning_rate is set"),
        ({"learning_rate_schedule": "cosine"}, "the Rprop family has no rate"),
        ({"wiring": "mlp", "n_rewire": 5}, "n_rewire is set, but no arm uses it with wiring=mlp"),
        ({"allocation": "uniform"}, "allocation is set.*density"),
        ({"ends": "all"}, "ends is set"),
        ({"directed": False}, "directed is set"),
        ({"task": "xor", "patterns": 3}, "patterns is set"),
        ({"problem": "regression"}, "problem is for tables"),
        ({"arms": {"a": {"optimizer": "adam", "kick": 0}, "b": {}}}, "kick is set, but arm 'a' does not use it"),
    ],
)
def test_a_setting_that_no_arm_uses_is_refused(given, message):
    with pytest.raises(swjax.InputError, match=message):
        arms_of(**given)


def test_a_setting_that_one_arm_uses_stands_and_the_others_ignore_it():
    adam, esla = arms_of(optimizer=["adam", "esla"], kick=0.1, learning_rate_schedule="cosine")
    assert ("kick" in adam.used, esla.used["kick"]) == (False, 0.1)
    assert (adam.settings.learning_rate_schedule, esla.settings.learning_rate_schedule) == ("cosine", "constant")


def test_a_function_uses_the_settings_that_it_names():
    def task(rng, q, activation):
        x = rng.normal(size=(10, 2))
        return x, np.full(10, q) * x[:, 0]

    (arm,) = arms_of(task=task, optimizer="adam", q=2, problem="regression")
    assert (arm.used["q"], arm.used["activation"]) == (2, "sigmoid")
