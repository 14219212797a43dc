"""Wirings by name, and users' wirings, optimisers and tasks."""

import jax
import networkx as nx
import numpy as np
import optax
import pytest
from running import assert_same_numbers, sweep

import swjax

REGULAR = np.asarray(swjax.regular("3x4"))


def test_functions_masks_and_graphs_become_arms():
    def generator(seed, layers):
        return swjax.to_networkx(REGULAR & (np.random.default_rng(seed).random(REGULAR.shape) < 0.8), layers)

    expected = sweep()
    trained = [swjax.network(expected, trial=trial) for trial in range(16)]
    parts = {
        "function": lambda key, layers, n_rewire: swjax.rewire(key, REGULAR, layers, n_rewire),
        "stack": np.stack([network.mask for network in trained]),
        "graphs": [network.graph() for network in trained],
        "generator": generator,
    }
    result = sweep(wiring=["small_world", parts])
    for label in ("function", "stack", "graphs"):
        assert_same_numbers(result.sel(wiring=label), result.sel(wiring="small_world"))
    assert len(np.unique(result["link_target"].sel(wiring="generator"), axis=0)) == 16
    assert trained[0].graph().edges[tuple(np.argwhere(trained[0].mask)[0])]["weight"] == expected.weights[0, 9]


def test_parts_with_one_name_are_still_told_apart():
    arms = {"all": {"wiring": lambda: swjax.all_forward("3x4")}, "few": {"wiring": lambda: REGULAR}}
    assert sweep(arms=arms, n_rewire=None).links.max("trial").values.tolist() == [54, 27]
    arms = {name: {"optimizer": {"mine": name}, "q": 1.7} for name in ("hls", "esla")}
    assert (sweep(arms=arms).error.diff("arm") != 0).any()


def test_a_factory_that_reads_a_changed_variable_is_compiled_again():
    rate = [0.0]

    def factory():
        return optax.sgd(rate[0])

    frozen = sweep(optimizer=factory)
    rate[0] = 1.0
    assert (sweep(optimizer=factory).mse < frozen.mse).all()


def test_a_graph_brings_its_layers():
    result = sweep(layers=None, n_rewire=None, wiring=swjax.to_networkx(REGULAR, "3x4"))
    assert_same_numbers(result, sweep(n_rewire=0))


def test_a_task_function_gives_each_trial_its_rows():
    def line(key):
        x = jax.random.normal(key, (6, 3))
        return x, 2 * x

    result = sweep(task={"line": line}, patterns=None, epochs=300)
    assert len(np.unique(result.error)) == 16
    assert swjax.network(result, trial=0).output_activation == "linear"
    assert (result.error < result.error_curve.sel(epoch=0)).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"wiring": {"loop": nx.DiGraph([(0, 1), (1, 0)])}}, "cycle"),
        ({"wiring": {"back": REGULAR.T}}, "'back' links neuron 3 to 0"),
        ({"wiring": {"few": np.stack([REGULAR] * 3)}}, "3 graphs, but trials=16"),
        ({"wiring": {"small": lambda: np.zeros((2, 2))}}, "12 x 12"),
        ({"wiring": {"needy": lambda depth: REGULAR}}, "asks for 'depth'"),
        ({"wiring": "cut_only", "n_rewire": 28}, "n_rewire=28 is above the 27"),
        ({"optimizer": {"made": optax.sgd(0.1)}, "learning_rate": [0.1, 0.2]}, "prebuilt"),
        ({"optimizer": {"lbfgs": optax.lbfgs()}}, "line search"),
        ({"optimizer": {"lion": optax.lion}}, "no default learning_rate"),
        ({"optimizer": {"three": 3}}, "neither"),
        ({"task": {"bad": lambda: (np.ones((3, 3)), np.ones((2, 3)))}}, "do not match"),
        ({"task": "xor"}, "does not fit task=xor"),
        ({"max_generalization_loss": 5}, "needs validation rows"),
        ({"target": "species"}, "target is for tables"),
    ],
)
def test_unusable_parts_are_refused_before_anything_is_written(given, message, tmp_path):
    with pytest.raises(swjax.InputError, match=message):
        sweep(**given, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())
