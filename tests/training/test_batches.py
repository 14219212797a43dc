import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

import swjax
from swjax.training.activations import ACTIVATIONS
from swjax.training.batches import Batch
from swjax.training.shuffling import shuffle, shuffled_order


def test_the_sigmoid_is_accurate_into_its_tails():
    sigmoid, z = jax.jit(ACTIVATIONS["sigmoid"].function), np.linspace(-80, 80, 100_001, dtype=np.float32)
    error = abs(sigmoid(z) / special.expit(z.astype(float)) - 1)
    assert (error < 3e-7 * (1 + abs(z))).all()
    np.testing.assert_allclose(
        sigmoid(jnp.array([-np.inf, -1e30, 0, np.inf, np.nan])), [0, 0, 0.5, 1, np.nan], atol=1e-37
    )


def test_a_neuron_with_no_input_gives_the_activation_of_its_bias():
    params = {"w": jnp.full((3, 3), jnp.nan).at[1, 2].set(2.0), "b": jnp.array([0.0, 1.0, 0.0])}
    outputs = swjax.apply(params, swjax.regular("1x3").at[0, 1].set(False), [[5.0]], "1x3", output_activation="linear")
    assert outputs.item() == pytest.approx(2 * special.expit(1))


def test_batch_orders_are_uniform_permutations():
    orders = np.asarray(shuffled_order(jnp.arange(12_000, dtype=jnp.uint32), 5)).T
    assert (np.sort(orders) == np.arange(5)).all()
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 120
    assert stats.chisquare(counts).pvalue > 0.001


def test_windows_cover_each_pattern_once():
    batch = Batch(jnp.arange(7.0)[None], jnp.zeros((1, 7)))
    windows = [batch.window(number, 3) for number in range(3)]
    assert [part.x[0, part.counted].tolist() for part in windows] == [[0, 1, 2], [3, 4, 5], [6]]


def test_a_shuffle_of_a_traced_size_can_be_undone():
    seed, places = jnp.uint32(7), jnp.arange(37)
    shuffled = jax.jit(lambda size: shuffle(seed, places, size, most=100))(37)
    assert sorted(shuffled.tolist()) == places.tolist() != shuffled.tolist()
    np.testing.assert_array_equal(shuffle(seed, shuffled, 37, most=100, inverse=True), places)
