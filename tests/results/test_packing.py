import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from swjax.results.packing import pack_masks, pack_weights, unpack_mask, unpack_weights


@given(st.integers(0, 2**32 - 1), st.integers(2, 11))
def test_any_network_comes_back_as_it_was_packed(seed, n):
    rng = np.random.default_rng(seed)
    masks, n_inputs = rng.random((3, n, n)) < rng.random(), rng.integers(1, n)
    weights = rng.random((3, n, n), np.float32) * masks
    biases = rng.random((3, n), np.float32) * (np.arange(n) >= n_inputs)
    rows = pack_weights({"w": weights, "b": biases}, masks, n_inputs)
    for trial, packed in enumerate(pack_masks(masks)):
        mask = unpack_mask(packed, n)
        np.testing.assert_array_equal(mask, masks[trial])
        np.testing.assert_equal(unpack_weights(rows[trial], mask, n_inputs), {"w": weights[trial], "b": biases[trial]})
