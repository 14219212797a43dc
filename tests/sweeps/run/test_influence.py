"""The influence of each input, against finite differences of a dense network in float64."""

import numpy as np
import pytest

import swjax
from swjax.sweeps.run.influence import input_influence
from swjax.tasks.task import Rows, Split, consecutive_parts
from swjax.topology.links import Links

FUNCTIONS = {"tanh": np.tanh, "relu": lambda net: np.maximum(net, 0), "sigmoid": lambda net: 1 / (1 + np.exp(-net))}
N_ROWS = 200


def made_up(n_outputs):
    """A network with shortcuts and links within a layer. Input 0 is constant, and input 1 has no links."""
    rng = np.random.default_rng(0)
    layers = (5, 4, 3, n_outputs)
    n_neurons = sum(layers)
    weights = np.triu(rng.normal(size=(n_neurons, n_neurons)), 1) * (rng.random((n_neurons, n_neurons)) < 0.7)
    weights[:, :5] = weights[-n_outputs:] = weights[1] = 0
    x = rng.normal(size=(N_ROWS, 5)) * [0, 1, 0.1, 1, 3] + 0.5
    return layers, weights, rng.normal(size=n_neurons), x


def influence_of(layers, weights, biases, x, *activations):
    source, target = (np.pad(ends, (0, 3))[None] for ends in np.nonzero(weights))
    parameters = {"w": np.float32(weights[source, target]), "b": np.float32(biases[None])}
    split = Split(Rows(x, np.zeros((N_ROWS, layers[-1]))), consecutive_parts((N_ROWS, 0, 0)))
    return input_influence(Links(source, target, layers), parameters, [split], *activations)[0]


def net_outputs(layers, weights, biases, x, activation):
    values = np.pad(x, ((0, 0), (0, sum(layers[1:]))))
    for neuron in range(layers[0], sum(layers[:-1])):
        values[:, neuron] = FUNCTIONS[activation](values @ weights[:, neuron] + biases[neuron])
    return (values @ weights + biases)[:, -layers[-1] :]


@pytest.mark.parametrize("activation", FUNCTIONS)
@pytest.mark.parametrize(("n_outputs", "output", "tolerance"), [(1, "sigmoid", 1e-4), (3, "softmax", 0.15)])
def test_it_is_the_spread_times_the_slope(activation, n_outputs, output, tolerance):
    *network, x = made_up(n_outputs)
    expected = []
    for step, spread in zip(1e-7 * np.eye(5), x.std(axis=0), strict=True):
        slopes = (net_outputs(*network, x + step, activation) - net_outputs(*network, x, activation)) / 1e-7
        if output == "softmax":
            slopes -= slopes.mean(axis=1, keepdims=True)
        expected.append(spread * np.sqrt(np.square(slopes).sum(axis=1).mean()))
    influence = influence_of(*network, x, activation, output)
    assert influence == pytest.approx(expected, rel=tolerance)
    assert influence[0] == influence[1] == 0 < influence[2:].min()


def test_weights_that_overflow_raise_no_warning():
    layers, weights, biases, x = made_up(3)
    assert not np.isfinite(influence_of(layers, 1e30 * weights, biases, x, "relu", "softmax")).all()


def test_a_sweep_on_images_finds_the_pixel_that_decides(tmp_path):
    images = np.random.default_rng(0).normal(size=(120, 2, 3))
    images[:, 0, 0] = 1
    labels = (images[:, 1, 1] > 0).astype(int)
    swjax.sweep(task=(images, labels), hidden=4, epochs=100, trials=2, out=tmp_path, progress=False)
    influence = swjax.load(tmp_path).input_influence
    assert influence.dims == ("trial", "input")
    assert influence.argmax("input").values.tolist() == [4, 4]
    assert not influence[:, 0].any()
