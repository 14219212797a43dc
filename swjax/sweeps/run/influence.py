"""How much each input moves a trained network's outputs: its spread in the training rows, times their slope along it.

Links alone do not show this, since a well-linked input may hardly vary.
"""

import numpy as np

from swjax.tasks.task import Split
from swjax.topology.links import Links
from swjax.training.architecture import Architecture
from swjax.training.host import on_host, take_trials
from swjax.training.parameters import Parameters
from swjax.training.pure.passes import input_gradients

# An input that is seldom lit needs many rows to show its spread. They may hold this many values together.
_VALUES_FOR_SPREAD = 2**22
# The slopes are averaged over this many rows.
_ROWS_FOR_SLOPES = 256
# A large network gets fewer, so that its rows × (links + neurons) stay below this.
_WORK_FOR_SLOPES = 2**25
_LEAST_ROWS = 16


def input_influence(
    links: Links, parameters: Parameters, splits: list[Split], activation: str, output_activation: str
) -> np.ndarray:
    """The influence [trial, input] in networks that are given in link form, each with its split.

    It is how far the outputs' net inputs move, to first order, when that input moves by its standard deviation. That
    distance is a root mean square over a sample of the training rows. A network that overflows gives NaN or infinity.
    """
    spreads = {split: _spreads(split) for split in set(splits)}
    influence = np.empty((len(splits), links.layers[0]), np.float32)
    for trial, split in enumerate(splits):
        its_links, its_parameters = take_trials((links, parameters), trial)
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = _slopes(its_links, its_parameters, split, activation, output_activation)
            influence[trial] = spreads[split] * slopes
    return influence


def _spreads(split: Split) -> np.ndarray:
    """Each input's standard deviation, as the network sees it."""
    return _sample(split, _VALUES_FOR_SPREAD // split.n_inputs).std(axis=0, dtype=float)


def _sample(split: Split, n_rows: int) -> np.ndarray:
    """The scaled inputs [row, input] of about so many training rows. They depend on the split alone."""
    numbers = np.random.default_rng(0).permutation(split.numbers["train"])
    return split.scaled(numbers[: max(n_rows, _LEAST_ROWS)]).x


def _slopes(links: Links, parameters: Parameters, split: Split, activation: str, output_activation: str) -> np.ndarray:
    """The root mean square length of the derivative of the outputs' net inputs by each input, in one network."""
    n_affordable = _WORK_FOR_SLOPES // (int(links.count) + links.n_neurons)
    inputs = _sample(split, min(_ROWS_FOR_SLOPES, n_affordable))

    # Under random signs the outputs' squared slopes add up on average, so one backward pass serves all the outputs.
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (links.layers[-1], len(inputs)))
    if output_activation == "softmax":
        signs -= signs.mean(axis=0)  # A softmax ignores what all its outputs share.

    # Rows of zeros fill up to a power of two, so that trials with unlike numbers of links share a compiled program.
    n_rows = len(inputs)
    filling = (0, 2 ** (n_rows - 1).bit_length() - n_rows)
    inputs, signs = np.pad(inputs.astype(np.float32), (filling, (0, 0))), np.pad(signs, ((0, 0), filling))
    net = Architecture(links.layers, 1, activation, output_activation="linear").with_any_link()
    with on_host():
        gradients = np.asarray(input_gradients(parameters, links, inputs, signs.T, net))[:n_rows]
    return np.sqrt(np.square(gradients, dtype=float).mean(axis=0))
