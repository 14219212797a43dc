"""A forward pass that keeps every neuron's value. Its time and memory follow the links, however many neurons."""

import itertools

import numpy as np
import scipy.sparse
import scipy.special

from swjax.topology.links import Links
from swjax.training.activations import OUTPUT_ACTIVATIONS
from swjax.training.parameters import Parameters


def neuron_values(
    links: Links, params: Parameters, inputs: np.ndarray, activation: str, output_activation: str
) -> np.ndarray:
    """The values [row, neuron] for scaled inputs [row, input]. The weights are in link form."""
    n_neurons, first_output = links.n_neurons, links.n_neurons - links.layers[-1]
    source, target = links.source[links.present], links.target[links.present]
    weights, biases = np.asarray(params["w"])[links.present], np.asarray(params["b"])
    weights_into = scipy.sparse.csr_array((weights, (target, source)), shape=(n_neurons, n_neurons))

    values = np.zeros((n_neurons, len(inputs)), np.float32)
    values[: links.layers[0]] = inputs.T
    for start, stop in itertools.pairwise(stage_starts(links)):
        net_input = weights_into[start:stop] @ values + biases[start:stop, None]
        values[start:stop] = _activate(net_input, activation if start < first_output else output_activation)
    if output_activation == "softmax":
        values[first_output:] = scipy.special.softmax(values[first_output:], axis=0)
    return values.T


def stage_starts(links: Links) -> list[int]:
    """The bounds of runs of neurons that do not feed each other, and so can be computed at once."""
    first_output = links.n_neurons - links.layers[-1]
    last_source = np.zeros(links.n_neurons, int)
    np.maximum.at(last_source, links.target, links.source)
    starts = [links.layers[0]]
    for neuron in range(starts[0] + 1, links.n_neurons):
        if last_source[neuron] >= starts[-1] or neuron == first_output:
            starts.append(neuron)
    return [*starts, links.n_neurons]


def _activate(net_input: np.ndarray, name: str) -> np.ndarray:
    if name == "sigmoid":
        return scipy.special.expit(net_input)  # The trainer's sigmoid would be compiled anew for each stage's shape.
    return OUTPUT_ACTIVATIONS[name].function(net_input)  # type: ignore[arg-type, return-value]
