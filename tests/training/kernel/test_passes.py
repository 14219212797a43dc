"""The kernel against float64 NumPy, on wirings and batches of every odd shape; and on wirings that make no sense."""

import functools

import jax
import numpy as np
import oracles
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from swjax.topology.layers import forward_pairs
from swjax.topology.links import Links, to_links, with_room
from swjax.training.activations import ACTIVATIONS
from swjax.training.architecture import Architecture
from swjax.training.backends.kernel import Kernel
from swjax.training.batches import Batch, ColumnScaling, Selection
from swjax.training.kernel.calls import KernelCalls
from swjax.training.objective import Objective
from swjax.training.parameters import dense_to_link_form, link_form_to_dense


def evaluated(backend, links, params, x, y, in_one_call=True):
    """The loss, and the gradient in link form. JAX takes the loss of a batch that says which patterns count."""
    counted = None if in_one_call else np.ones(len(x), bool)

    def evaluate(links, params, x, y):
        wires = backend.wire(links)
        evaluation = Objective(backend, wires).evaluate(backend.pack(params, wires), Batch(x.T, y.T, counted))
        return evaluation.loss, backend.unpack(evaluation.grads, wires)

    return jax.jit(evaluate)(links, params, x, y)


def draw(sizes, density, n_patterns, seed):
    rng, n = np.random.default_rng(seed), sum(sizes)
    mask = (rng.random((n, n)) < density) & forward_pairs(sizes)
    weights = rng.normal(size=(n, n)) * mask / np.sqrt(1 + mask.sum(0))
    params = {"w": np.float32(weights), "b": np.float32(rng.normal(size=n) * (np.arange(n) >= sizes[0]))}
    x, y = (rng.random((n_patterns, width), np.float32) for width in (sizes[0], sizes[-1]))
    return mask, params, x, y


@settings(max_examples=10)
@given(
    sizes=st.lists(st.integers(1, 9), min_size=2, max_size=4).map(tuple),
    density=st.sampled_from([0, 0.1, 0.6, 1]),
    n_patterns=st.integers(1, 40),
    lanes=st.sampled_from([8, 16]),
    seed=st.integers(0, 99),
)
@example(sizes=(200, 70, 3), density=0.9, n_patterns=13, lanes=16, seed=0)  # These layers are cut into bands.
@example(sizes=(3, 5, 2), density=0.6, n_patterns=3, lanes=4, seed=0)  # Arm's vectors have four lanes.
@pytest.mark.parametrize("in_one_call", [True, False])
def test_any_wiring_and_batch_give_numpys_gradient(in_one_call, sizes, density, n_patterns, lanes, seed):
    mask, params, x, y = draw(sizes, density, n_patterns, seed)
    links = with_room(to_links(mask, sizes), int(mask.sum()) + 3)
    order = np.random.default_rng(seed).permutation(links.room)  # Slots may be in any order, and any may be empty.
    links = jax.tree.map(lambda ends: ends[order], links)
    backend = Kernel(Architecture(sizes, 1).with_any_link(), block=16, room=links.room, lanes=lanes)
    loss, grads = evaluated(backend, links, dense_to_link_form(params, links), x, y, in_one_call)
    assert loss == pytest.approx(oracles.summed_loss(params, mask, x, y, sizes), rel=1e-5)
    for name, expected in oracles.backpropagation(params, mask, x, y, sizes).items():
        np.testing.assert_allclose(link_form_to_dense(grads, links)[name], expected, rtol=1e-4, atol=1e-5)


def test_only_a_wide_and_dense_layer_is_cut_into_bands():
    sizes = (200, 70, 3)
    for density, is_cut in ((0.9, True), (0.05, False)):
        links = to_links(draw(sizes, density, 1, 0)[0], sizes)
        lists = Kernel(Architecture(sizes, 1), room=links.room).wire(links).tables
        assert (lists.n_runs[0] > 73) == is_cut


ANY_NEURON = st.integers(-3, 13) | st.sampled_from([-(2**31), 2**31 - 1, 65_536])
SIZES = (3, 4, 3)


@functools.cache
def on_any_slots():
    backend = Kernel(Architecture(SIZES, 1).with_any_link(), block=16, room=12, lanes=16)
    return jax.jit(functools.partial(evaluated, backend))


@settings(max_examples=200)
@given(st.lists(st.tuples(ANY_NEURON, ANY_NEURON), min_size=12, max_size=12))
def test_links_that_are_out_of_range_or_run_backward_are_left_out(pairs):
    source, target = np.array(pairs, np.int32).T
    is_valid = (source >= 0) & (source < target) & (target >= 3) & (target < 10)
    _, params, x, y = draw(SIZES, 0, 5, seed=0)
    weights = np.linspace(-1, 1, 12, dtype=np.float32)
    loss, _ = on_any_slots()(Links(source, target, SIZES), params | {"w": weights}, x, y)
    np.add.at(params["w"], (source[is_valid], target[is_valid]), weights[is_valid])  # A repeated link counts twice.
    assert loss == pytest.approx(oracles.summed_loss(params, params["w"] != 0, x, y, SIZES), rel=1e-5)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_keeps_its_digits_its_limits_and_nan(name):
    inputs = np.float32([[-1e30, -80, -3, -1e-3, -1e-8, 0, 1e-20, 1e-5, 0.2, 0.7, 9, 1e30, np.nan]])
    backend = Kernel(Architecture((1, 1), 1, output_activation=name), room=1, lanes=16)
    wires = backend.wire(Links(np.int32([0]), np.int32([1]), (1, 1)))
    weights = backend.pack({"w": np.float32([1]), "b": np.float32([0, 0])}, wires)
    found = backend.forward(weights, wires, Batch(inputs, inputs))[0].value
    with np.errstate(over="ignore"):
        expected = oracles.ACTIVATIONS[name](inputs.astype(float))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-30)


@settings(max_examples=8)
@given(
    n_inputs=st.integers(16, 70),
    n_patterns=st.integers(1, 40),
    dtype=st.sampled_from([np.uint8, np.float32]),
    lanes=st.sampled_from([8, 16]),
)
@example(n_inputs=5, n_patterns=7, dtype=np.float32, lanes=4)
def test_fetched_rows_are_scaled_and_turned(n_inputs, n_patterns, dtype, lanes):
    rng = np.random.default_rng(n_inputs)
    table = rng.integers(0, 256, (30, n_inputs)).astype(dtype)
    if dtype is np.float32:
        table[::3, 1] = np.nan
    numbers = rng.integers(-2, 33, n_patterns, np.int32)  # A number past the table stands for its nearest row.
    scaling = ColumnScaling(*rng.random((3, n_inputs), np.float32), np.full(n_inputs, 90, np.float32))
    calls = KernelCalls(Architecture((n_inputs, 1), 1), lanes)
    fetched = jax.jit(calls.fetch)(Selection(table, table, numbers, None, scaling))
    raw = table[numbers.clip(0, 29)].astype(float)
    expected = np.nan_to_num(((raw - scaling.offset) * scaling.factor - scaling.correction).clip(-90, 90))
    np.testing.assert_allclose(fetched[:n_inputs, :n_patterns], expected.T, rtol=1e-5, atol=1e-5)
