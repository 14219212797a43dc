import functools

import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from scipy import special, stats
from swjax.training.loss import loss_and_gradient, scores
from swjax.training.schedule import Schedule, compiler_options

import swjax
from swjax.topology.layers import spans
from swjax.training.activations import ACTIVATIONS
from swjax.training.batches import Batch, shuffled_order, window
from swjax.training.network import Architecture, to_dense, to_layers

SIZES, PATTERNS, TRIALS = (3, 23, 2, 4, 2), 47, 16  # Both the fan-in and the patterns need several kernels.
SCHEDULES = [Schedule("matmul"), Schedule("matmul", block=20), Schedule("lanes"), Schedule("lanes", block=10)]


def tile(span):
    rng, n = np.random.default_rng(0), sum(SIZES)
    masks = (rng.random((TRIALS, n, n)) < 0.6) & (spans(SIZES) > 0) & (spans(SIZES) <= span)
    params = {"w": rng.uniform(-1, 1, masks.shape) * masks, "b": rng.uniform(-1, 1, (TRIALS, n))}
    x, y = rng.normal(size=(TRIALS, PATTERNS, SIZES[0])), rng.random((TRIALS, PATTERNS, SIZES[-1]))
    return masks, *jax.tree.map(np.float32, (params, x, y))


def on_tile(function, net, schedule, params, x, y):
    """`function` as a sweep compiles it, with trials first on the way in and out."""
    bound = functools.partial(function, net=net, schedule=schedule)
    options = compiler_options(schedule.layout, jax.default_backend())
    compiled = jax.jit(bound if schedule.layout == "lanes" else jax.vmap(bound), compiler_options=options)
    arguments = to_layers(params, net), Batch(x.mT, y.mT)
    result = compiled(*jax.tree.map(lambda leaf: np.moveaxis(leaf, 0, schedule.trial_axis), arguments))
    return jax.tree.map(lambda leaf: np.moveaxis(np.asarray(leaf), schedule.trial_axis, 0), result)


@pytest.mark.parametrize(
    ("schedule", "span", "activations"),
    [
        *[(schedule, span, ("sigmoid", "sigmoid")) for schedule in SCHEDULES for span in (1, 2, 4)],
        *[(s, 4, pair) for s in SCHEDULES[::2] for pair in (("tanh", "linear"), ("relu", "softsign"))],
    ],
)
def test_every_schedules_gradient_matches_float64_finite_differences(schedule, span, activations):
    net, (masks, params, x, y) = Architecture(SIZES, span, *activations), tile(span)
    (loss, _), grads = on_tile(loss_and_gradient, net, schedule, params, x, y)
    own, grads = jax.tree.map(lambda leaf: leaf[-1], (params, to_dense(grads, net)))
    expected = oracles.finite_differences(own, masks[-1], x[-1], y[-1], SIZES, *activations)
    np.testing.assert_allclose(grads["w"] * masks[-1], expected["w"], rtol=1e-4, atol=2e-5)
    np.testing.assert_allclose(grads["b"], expected["b"], rtol=1e-4, atol=2e-5)
    residual = oracles.outputs(own, masks[-1], x[-1], SIZES, *activations) - y[-1]
    assert loss[-1] == pytest.approx(0.5 * (residual**2).sum(), rel=1e-5)


@pytest.mark.parametrize("schedule", SCHEDULES[1::2])
def test_scores_count_each_pattern_once(schedule):
    masks, params, x, y = tile(4)
    measured = on_tile(scores, Architecture(SIZES, 4), schedule, params, x, y)
    outputs = oracles.outputs(jax.tree.map(lambda leaf: leaf[2], params), masks[2], x[2], SIZES)
    expected = {
        "error": abs(outputs - y[2]).mean(),
        "mse": ((outputs - y[2]) ** 2).mean(),
        "accuracy": (outputs.argmax(1) == y[2].argmax(1)).mean(),
    }
    assert {name: values[2] for name, values in measured.items()} == pytest.approx(expected, rel=1e-5)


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
    windows = [window(batch, number, 3) for number in range(3)]
    assert [part.x[0, part.counted].tolist() for part in windows] == [[0, 1, 2], [3, 4, 5], [6]]
