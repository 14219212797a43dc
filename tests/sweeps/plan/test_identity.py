"""What an arm is, and so which stored trials it may take for its own."""

import dataclasses
import json

import networkx as nx
import numpy as np
import optax
import pytest
from running import python

import swjax
from swjax.results.folder import Folder
from swjax.settings.checking import check
from swjax.settings.definitions import SETTINGS, Setting
from swjax.settings.grid import Grid
from swjax.sweeps.plan.arms import resolve_arms
from swjax.sweeps.sweep import Sweep


def keys_of(**given):
    return [arm.key for arm in resolve_arms(Grid.of(check(given)))]


def start_run(**given):
    """Plans a sweep and stores its manifest, without training."""
    planned = Sweep(check(given))
    folder = Folder(given["out"])
    with folder.claimed():
        folder.write_manifest(planned.manifest, "")


def generator(changes_from=None):
    """A wiring function, whose graphs are different ones from the call `changes_from` on."""
    numbers = {}

    def draw(seed):
        number = numbers.setdefault(seed, len(numbers))
        is_changed = changes_from is not None and number >= changes_from
        return nx.gnm_random_graph(8, 12, seed + is_changed)

    return draw


def test_a_new_setting_counts_without_being_listed(monkeypatch):
    (arm,) = resolve_arms(Grid.of(check({})))
    monkeypatch.setitem(SETTINGS, "dropout", Setting(float, None, "A setting of a later release."))
    extended = dataclasses.make_dataclass("Extended", ["dropout"], bases=(type(arm.settings),), frozen=True)

    def key_with(dropout):
        return dataclasses.replace(arm, settings=extended(**vars(arm.settings), dropout=dropout)).key

    assert key_with(None) == arm.key
    assert len({arm.key, key_with(0.0), key_with(0.5)}) == 3


def test_every_setting_that_is_not_a_parts_changes_the_key():
    base = {"optimizer": "adam", "task": "argmax"}
    changes = {"layers": "5x4", "hidden": "7", "wiring": "mlp", "task": "xor", "optimizer": "sgd", "add_patterns": 2}
    changes |= {"learning_rate_schedule": "step", "loss": "cross_entropy", "reduction": "mean", "l2": 0.1}
    changes |= {"activation": "relu", "output_activation": "linear", "init_scale": 1, "batch_size": 4, "epochs": 7}
    changes |= {"target_mse": 0.1, "repeats": 2, "seed": 1}
    keys = keys_of(**base) + [keys_of(**base | {name: value})[0] for name, value in changes.items()]
    assert len(set(keys)) == len(keys)


def test_what_leaves_the_trials_alone_leaves_the_key_alone():
    same = {"trials": 3, "progress": False, "hidden": "5x3", "activation": "sigmoid", "batch_size": 20, "q": 1.15}
    assert keys_of(**same) == keys_of(optimizer={"mine": swjax.esla}) == keys_of()


def test_a_users_parts_have_the_same_keys_in_another_process_and_with_more_trials():
    code = """
import networkx as nx, optax
from swjax.settings.checking import check
from swjax.settings.grid import Grid
from swjax.sweeps.plan.arms import resolve_arms
given = dict(
    wiring=lambda seed, make: make(8, 12, seed),
    wiring_options={"make": lambda n, m, seed: nx.gnm_random_graph(n, m, seed)},
    task=lambda rng: (rng.normal(size=(9, 2)), rng.normal(size=9)),
    optimizer=lambda learning_rate: optax.chain(optax.clip(1.0), optax.adam(learning_rate)),
    learning_rate=0.1,
)
def key(trials):
    return resolve_arms(Grid.of(check(given | {"trials": trials})))[0].key
"""
    here = {}
    exec(code, here)
    assert python(f"{code}print(key(40))").strip() == here["key"](3)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("wiring", [generator(), generator(changes_from=0)]),
        ("wiring", [generator(), generator(changes_from=30)]),
        ("optimizer", [optax.sgd(0.1), optax.sgd(0.2)]),
        ("task", [lambda rng, scale=scale: (np.eye(4), scale * rng.normal(size=4)) for scale in (1, 2)]),
    ],
)
def test_two_parts_with_one_label_are_two_arms(name, parts):
    first, second = keys_of(arms={"a": {name: parts[0]}, "b": {name: parts[1]}}, trials=32)
    assert first != second


def test_a_generator_resumes_and_extends_until_an_earlier_graph_changes(tmp_path):
    start_run(wiring=generator(), trials=24, out=tmp_path)
    start_run(wiring=generator(), trials=32, out=tmp_path)
    start_run(wiring=generator(), trials=24, out=tmp_path)
    start_run(wiring=generator(changes_from=32), trials=32, out=tmp_path)
    with pytest.raises(swjax.InputError, match="graph 30 of wiring=draw has changed"):
        start_run(wiring=generator(changes_from=30), trials=40, out=tmp_path)
    with pytest.raises(swjax.InputError, match="the graphs of wiring=draw have changed"):
        start_run(wiring=generator(changes_from=0), trials=32, out=tmp_path)


def test_a_task_function_resumes_until_it_draws_something_else(tmp_path):
    def task(scale):
        return lambda rng: (np.eye(4), scale * rng.normal(size=4))

    start_run(task=task(1), out=tmp_path)
    start_run(task=task(1), trials=100, out=tmp_path)
    with pytest.raises(swjax.InputError, match="the data of task=<lambda> has changed"):
        start_run(task=task(2), trials=100, out=tmp_path)


def test_the_manifest_has_the_resolved_epochs(tmp_path):
    start_run(out=tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["epochs"] == 2000
