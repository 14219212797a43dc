"""How a trial's links and weights are stored as rows of the result, and read back. docs/format.md has the layout."""

import numpy as np

from swjax.topology.layers import Sizes
from swjax.topology.links import Links, from_pairs
from swjax.training.parameters import Parameters


def pack_links(links: Links) -> tuple[np.ndarray, np.ndarray]:
    """The sources and the targets [trial, link] in the standard order, with 0 up to the longest row."""
    slots = _stored_slots(links)
    source, target = (np.take_along_axis(ends, slots, axis=1) for ends in (links.source, links.target))
    return source.astype(np.uint16), target.astype(np.uint16)


def pack_weights(parameters: Parameters, links: Links) -> np.ndarray:
    """A row for each trial: the biases of all neurons but the inputs, the links' weights, and NaN up to the longest."""
    weights = np.where(links.present, parameters["w"], np.float32(np.nan))
    biases = parameters["b"][:, links.layers[0] :]
    return np.concatenate([biases, np.take_along_axis(weights, _stored_slots(links), axis=1)], axis=1)


def unpack_links(source: np.ndarray, target: np.ndarray, sizes: Sizes) -> Links:
    """One trial's links, from its `link_source` and `link_target`."""
    is_link = target > 0
    return Links(source[is_link].astype(np.int32), target[is_link].astype(np.int32), sizes)


def unpack_mask(packed: np.ndarray, sizes: Sizes) -> Links:
    """One trial's links, from the `mask` of formats 1 and 2, which holds the N × N mask with eight links to a byte."""
    n_neurons = sum(sizes)
    mask = np.unpackbits(packed, count=n_neurons**2).reshape(n_neurons, n_neurons)
    source, target = np.nonzero(mask)
    return from_pairs(source, target, sizes)


def unpack_weights(packed: np.ndarray, links: Links) -> Parameters:
    """One trial's `weights` in link form."""
    n_inputs = links.layers[0]
    biases, weights = np.split(packed, [links.n_neurons - n_inputs])
    return {"w": weights[: links.room], "b": np.pad(biases, (n_inputs, 0))}


def _stored_slots(links: Links) -> np.ndarray:
    """Each trial's slots in the standard order, by source and then by target, as far as any trial has links."""
    n_neurons = links.n_neurons
    rank = np.where(links.present, links.source.astype(np.int64) * n_neurons + links.target, n_neurons**2)
    return np.argsort(rank, axis=1, kind="stable")[:, : max(1, int(links.count.max()))]
