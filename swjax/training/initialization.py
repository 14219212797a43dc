"""First weights. A link's draw depends only on the key and its two neurons, so wirings that share it agree on it.

These functions take NumPy arrays with any leading axes of trials, or one trial's JAX arrays.
"""

import numpy as np
from jax.extend.random import threefry2x32_p
from jaxtyping import Float, UInt32

from swjax.topology.draws.threefry import threefry
from swjax.topology.links import AnyArray, Links
from swjax.training.activations import ACTIVATIONS
from swjax.training.arrays import count_each, for_each_trial, namespace, take
from swjax.training.parameters import Parameters, existing, keep

Ranges = Float[AnyArray, "*trials neurons"]


def draw_parameters(key_words: UInt32[AnyArray, "*trials 2"], links: Links, ranges: Ranges) -> Parameters:
    """Each neuron's weights and bias in link form, uniform in ± its entry of `ranges`.

    They are entries of one [N + 1, N] array of draws that is never made, in which the biases are the first row.
    """
    xp, n_neurons = namespace(key_words, links, ranges), links.n_neurons
    bias_entries = for_each_trial(np.arange(n_neurons, dtype=np.uint32), like=links.source)
    weight_entries = (links.source.astype(np.uint32) + 1) * n_neurons + links.target.astype(np.uint32)
    draws = _uniform_at(key_words, xp.concat([bias_entries, weight_entries], axis=-1))
    drawn = {"w": draws[..., n_neurons:] * take(ranges, links.target), "b": draws[..., :n_neurons] * ranges}
    return keep(existing(links, links.layers), drawn)


def fan_in_ranges(links: Links, activation: str) -> Ranges:
    """The ranges that give each neuron's net input a variance of about its activation's squared gain.

    The outputs feed no later layer, so they need no gain.
    """
    xp, n_neurons = namespace(links), links.n_neurons
    fan_in = count_each(links.target, n_neurons)  # Empty slots count for neuron 0, which has no weights.
    is_hidden = np.arange(n_neurons) < n_neurons - links.layers[-1]
    gain = for_each_trial(np.where(is_hidden, ACTIVATIONS[activation].gain, 1.0), like=fan_in)
    return (gain * xp.sqrt(3 / (1 + fan_in))).astype(np.float32)  # The bias counts as a link.


def _uniform_at(
    key_words: UInt32[AnyArray, "*trials 2"], entries: UInt32[AnyArray, "*trials entries"]
) -> Float[AnyArray, "*trials entries"]:
    """These entries of `jax.random.uniform(key, shape, minval=-1)`, as JAX's default generator draws them."""
    if namespace(key_words, entries) is np:
        first, second = threefry(key_words[..., None, :], entries)
    else:
        zeros = entries & 0  # Under `vmap` the primitive needs all its operands batched, though the key may be shared.
        first, second = threefry2x32_p.bind(key_words[0] | zeros, key_words[1] | zeros, zeros, entries)
    fraction = ((first ^ second) >> 9).astype(np.float32) / np.float32(2**23)
    return 2 * fraction - 1
