"""A network's way out of swjax: `to_scipy`, and the manual's recipe for PyTorch."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

import swjax
from swjax.results.network import build_network
from swjax.tasks.task import Scaling
from swjax.training.activations import OUTPUT_ACTIVATIONS

SIZES = (3, 4, 4, 2)
ROWS = np.random.default_rng(0).normal(size=(5, 3))


def network_of(links, weights, biases, scaling=None, activation="tanh", output_activation="softmax"):
    description = {"activation": activation, "output_activation": output_activation, "kind": "regression"}
    return build_network(
        description | {"inputs": [], "outputs": []},
        graph=0,
        links=links,
        params={"w": np.float32(weights), "b": np.float32(biases)},
        first_links=None,
        scaling=scaling,
        row_parts=None,
    )


def with_shortcuts(within_layers=False, **options):
    """A network with a random half of all forward links."""
    rng = np.random.default_rng(1)
    layer = np.repeat(range(len(SIZES)), SIZES)
    allowed = layer[:, None] < layer
    if within_layers:
        allowed |= np.triu(np.outer(layer == 1, layer == 1), 1)
    source, target = np.int32(np.nonzero(allowed & (rng.random(allowed.shape) < 0.5)))
    biases = np.where(layer > 0, rng.normal(size=len(layer)), 0)
    return network_of(swjax.Links(source, target, SIZES), rng.normal(size=len(source)), biases, **options)


def test_the_sparse_weights_give_the_networks_outputs():
    net = with_shortcuts(within_layers=True)
    weights, values = net.to_scipy().toarray(), np.pad(ROWS, ((0, 0), (0, 10)))
    for neuron in range(3, 13):
        total = values @ weights[:, neuron] + net.link_params["b"][neuron]
        values[:, neuron] = np.tanh(total) if neuron < 11 else total
    np.testing.assert_allclose(net(ROWS), softmax(values[:, -2:], axis=1), atol=1e-5)


def test_a_link_of_weight_0_is_an_entry_and_an_empty_slot_is_none():
    links = swjax.Links(np.int32([1, 0, 0]), np.int32([2, 0, 2]), (2, 1))
    entries = network_of(links, [0, 0, 0.5], [0, 0, 0]).to_scipy().tocoo()
    assert entries.shape == (3, 3)
    assert list(zip(entries.row, entries.col, entries.data, strict=True)) == [(0, 2, 0.5), (1, 2, 0)]


def test_a_wide_network_never_becomes_dense():
    net = network_of(swjax.Links(np.int32([0]), np.int32([5001]), (1, 5000, 1)), [1], np.zeros(5002))
    tracemalloc.start()
    try:
        assert net.to_scipy().nnz == 1
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def recipe():
    """The names that the manual's code defines, once it has run."""
    pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    (code,) = re.findall(r"^```python\n(import torch.*?)^```", page, re.MULTILINE | re.DOTALL)
    names = {}
    exec(code, names)
    return names


def test_the_manuals_example_gives_its_networks_outputs(recipe):
    np.testing.assert_allclose(recipe["outputs"].detach(), recipe["net"](recipe["rows"].numpy()), atol=1e-5)


@pytest.mark.parametrize("within_layers", [False, True])
@pytest.mark.parametrize(
    ("activation", "output_activation"), [("relu", "softmax"), ("softsign", "linear"), ("tanh", "sigmoid")]
)
def test_the_recipe_handles_shortcuts_scaling_and_activations(recipe, within_layers, activation, output_activation):
    scaling = Scaling(*map(np.float32, ([1, -2, 0], [2, 0.5, 3], [10, -5], [4, 0.1])))
    net = with_shortcuts(within_layers, scaling=scaling, activation=activation, output_activation=output_activation)
    rows = np.vstack([ROWS, [np.nan, 1, 1]])
    outputs = recipe["FromSwjax"](net)(recipe["torch"].tensor(rows).float())
    np.testing.assert_allclose(outputs.detach(), net(rows), atol=1e-5)


def test_the_recipe_covers_every_activation(recipe):
    assert set(recipe["ACTIVATIONS"]) == set(OUTPUT_ACTIVATIONS)


def test_training_in_torch_moves_the_weights_and_adds_no_link(recipe):
    net, torch = with_shortcuts(), recipe["torch"]
    model = recipe["FromSwjax"](net)
    before = model.weights[0].detach().to_dense()
    model(torch.tensor(ROWS).float())[:, 0].sum().backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    assert not torch.equal(model.weights[0].detach().to_dense(), before)
    assert sum(weights.detach().to_dense().count_nonzero() for weights in model.weights) == net.links.count
