import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from swjax.results.packing import pack_links, pack_weights, unpack_links, unpack_weights
from swjax.topology.layers import forward_pairs
from swjax.topology.links import Links, stack_links, to_links, to_mask, with_room


@given(st.integers(0, 2**32 - 1), st.integers(1, 5), st.integers(1, 6))
def test_any_network_comes_back_in_the_standard_order(seed, n_inputs, n_outputs):
    rng, sizes, n = np.random.default_rng(seed), (n_inputs, n_outputs), n_inputs + n_outputs
    masks = (rng.random((3, n, n)) < rng.random()) & forward_pairs(sizes)
    weights = rng.random((3, n, n), np.float32)
    biases = rng.random((3, n), np.float32) * (np.arange(n) >= n_inputs)
    links = with_room(stack_links([to_links(mask, sizes) for mask in masks]), n * n)
    slots = rng.permutation(n * n)
    links = jax.tree.map(lambda ends: ends[:, slots], links)

    source, target = pack_links(links)
    rows = pack_weights({"w": weights[np.arange(3)[:, None], links.source, links.target], "b": biases}, links)
    for trial, mask in enumerate(masks):
        unpacked = unpack_links(source[trial], target[trial], sizes)
        np.testing.assert_array_equal(to_mask(unpacked), mask)
        np.testing.assert_equal(unpack_weights(rows[trial], unpacked), {"w": weights[trial][mask], "b": biases[trial]})


def test_the_last_neuron_within_the_limit_is_stored():
    links = Links(np.array([[65_534]]), np.array([[65_535]]), (1, 65_535))
    source, target = pack_links(links)
    assert (source.item(), target.item()) == (65_534, 65_535)
