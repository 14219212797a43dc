"""Every CPU schedule against the same float64 oracle."""

import dataclasses

import jax
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from swjax.topology.layers import count_regular_links, forward_pairs, spans
from swjax.training.architecture import Architecture, to_layers
from swjax.training.batches import Batch
from swjax.training.objective import Objective
from swjax.training.schedules.base import Hardware, Work
from swjax.training.schedules.choice import choose_schedule
from swjax.training.schedules.lanes import Lanes
from swjax.training.schedules.links import Links
from swjax.training.schedules.matmul import Matmul
from swjax.training.schedules.options import compiler_options

SIZES, PATTERNS, TRIALS = (3, 23, 2, 4, 3), 47, 8  # Both the fan-in and the patterns need several kernels.
KINDS = [Lanes, Matmul, Links]


def draw(net, patterns=PATTERNS, density=0.6, seed=0):
    rng, n = np.random.default_rng(seed), net.n_neurons
    allowed = forward_pairs(net.sizes) & (spans(net.sizes) >= (0 if net.within else 1)) & (spans(net.sizes) <= net.span)
    masks = (rng.random((TRIALS, n, n)) < density) & allowed
    params = {"w": rng.uniform(-1, 1, masks.shape) * masks, "b": rng.uniform(-1, 1, (TRIALS, n))}
    params["b"][:, : net.sizes[0]] = 0
    x, y = rng.normal(size=(TRIALS, patterns, net.sizes[0])), rng.random((TRIALS, patterns, net.sizes[-1]))
    return masks, *jax.tree.map(np.float32, (params, x, y))


def on_tile(method, kind, net, masks, params, x, y, block=2**30):
    """`method` of an Objective as a sweep compiles it, for the last trial of a tile. A gradient comes back dense."""
    schedule = kind(net, TRIALS, block, most_links=int(masks.sum((1, 2)).max()))
    wires = schedule.wire(masks)
    tile = jax.tree.map(
        lambda leaf: np.moveaxis(leaf, 0, schedule.trial_axis), (wires, schedule.pack(params, wires), Batch(x.mT, y.mT))
    )
    compiled = jax.jit(
        lambda tile: schedule.over_tile(lambda own, _: method(Objective(schedule, own[0]), *own[1:]), tile, None),
        compiler_options=compiler_options(jax.default_backend(), schedule.library_sums),
    )
    result = jax.tree.map(lambda leaf: np.moveaxis(np.asarray(leaf), schedule.trial_axis, 0), compiled(tile))
    if method is Objective.evaluate:
        grads = schedule.unpack(result.grads, wires)
        result = result._replace(grads=grads | {"w": grads["w"] * masks})
    return last(result)


def last(tree):
    return jax.tree.map(lambda leaf: leaf[-1], tree)


def work_for(net, patterns, **changes):
    links = count_regular_links(net.sizes)
    return dataclasses.replace(Work(net, links, links, patterns, patterns, 256, 10**5), **changes)


CASES = {
    "short shortcuts, in blocks": (Architecture(SIZES, 2), 20),
    "tanh": (Architecture(SIZES, 1, "tanh", "linear"), 2**30),
    "relu, cross-entropy of a softmax": (Architecture(SIZES, 4, "relu", "softmax", "cross_entropy"), 20),
    "softsign, cross-entropy of sigmoids": (Architecture(SIZES, 1, "softsign", "sigmoid", "cross_entropy"), 2**30),
    "squared error of a softmax": (Architecture(SIZES, 1, "sigmoid", "softmax"), 2**30),
    "within layers": (Architecture(SIZES, 4, "tanh", "sigmoid", "cross_entropy", within=True), 2**30),
}


@pytest.mark.parametrize(
    ("kind", "case"), [(kind, case) for kind in KINDS for case in CASES if (kind, case) != (Lanes, "within layers")]
)
def test_the_gradient_matches_float64_finite_differences(kind, case):
    net, block = CASES[case]
    drawn = draw(net)
    evaluation = on_tile(Objective.evaluate, kind, net, *drawn, block)
    mask, params, x, y = last(drawn)
    arguments = params, mask, x, y, SIZES, net.activation, net.output_activation, net.loss
    for name, expected in oracles.finite_differences(*arguments).items():
        np.testing.assert_allclose(evaluation.grads[name], expected, rtol=2e-4, atol=1e-4)
    assert evaluation.loss == pytest.approx(oracles.summed_loss(*arguments), rel=1e-5)


# XLA's kernel library has miscompiled sums of some shapes. In the smallest, XLA might also find an argument of the
# links kernels unused, and abort.
SHAPES = [
    *(((1, 1), 1), ((1, 1, 1), 2), ((2, 1), 4), ((2, 2, 1), 5), ((3, 8, 2), 16), ((1, 17, 1), 33), ((16, 16), 64)),
    *(((4, 33, 7), 129), ((32, 5, 32), 512), ((7, 64, 3), 1030), ((2, 3, 2), 4099), ((40, 70, 9), 300)),
]


@pytest.mark.parametrize("kind", [Matmul, Links])
@pytest.mark.parametrize(("sizes", "patterns"), SHAPES)
def test_sums_are_right_over_many_shapes(kind, sizes, patterns):
    net = Architecture(sizes, len(sizes) - 1)
    drawn = draw(net, patterns, density=0.8)
    evaluation = on_tile(Objective.evaluate, kind, net, *drawn, block=kind.propose(work_for(net, patterns)).block)
    mask, params, x, y = last(drawn)
    for name, expected in oracles.backpropagation(params, mask, x, y, sizes).items():
        np.testing.assert_allclose(evaluation.grads[name], expected, rtol=1e-3, atol=1e-4)
    squares = ((oracles.outputs(params, mask, x, sizes) - y) ** 2).sum()
    assert (evaluation.loss, evaluation.squares) == pytest.approx((squares / 2, squares), rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sizes", [(3, 4, 3), (3, 4, 1)])
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_scores_count_each_pattern_once(kind, sizes):
    net = Architecture(sizes, 1)
    masks, params, x, y = draw(net)
    y = np.float32(np.eye(3)[(y[..., 0] > 0.8) * 2] if sizes[-1] == 3 else y > 0.8)  # Unequal, and one class is absent.
    measured = on_tile(Objective.scores, kind, net, masks, params, x, y, block=20)
    outputs, y = oracles.outputs(last(params), masks[-1], x[-1], sizes), y[-1]
    truth, guess = (own.argmax(1) if sizes[-1] == 3 else own[:, 0] > 0.5 for own in (y, outputs))
    expected = {
        "error": abs(outputs - y).mean(),
        "mse": ((outputs - y) ** 2).mean(),
        "accuracy": metrics.accuracy_score(truth, guess),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
    }
    assert measured == pytest.approx(expected, rel=1e-5)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=5), st.floats(0, 1), st.integers(0, 99))
def test_link_lists_hold_any_feed_forward_mask(sizes, density, seed):
    net = Architecture(tuple(sizes), len(sizes) - 1, within=True)
    masks, params, _, _ = draw(net, density=density, seed=seed)
    schedule = Links(net, most_links=int(masks.sum((1, 2)).max()))
    wires = schedule.wire(masks)
    np.testing.assert_equal(schedule.unpack(schedule.pack(params, wires), wires), params)
    assert not wires.present[:, -1].any()


def test_flat_parameters_know_their_places_in_the_layers():
    net = CASES["within layers"][0]
    masks, params, _, _ = draw(net)
    schedule, dense = Links(net, most_links=int(masks.sum((1, 2)).max())), last(params)
    wires, leaves = schedule.wire(masks[-1]), jax.tree.leaves(to_layers(dense, net))
    leaf, index = (np.asarray(own)[wires.present] for own in schedule.places(wires))
    found = [leaves[i].flat[j] for i, j in zip(leaf, index, strict=True)]
    np.testing.assert_array_equal(found, schedule.pack(dense, wires)[wires.present])


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize(
    ("net", "patterns", "changes", "kind"),
    [
        (Architecture((5,) * 5, 4), 20, {}, Lanes),
        (Architecture((5,) * 40, 39), 40, {}, Links),
        (Architecture((784, 128, 64, 10), 1), 256, {}, Matmul),
        (Architecture((5,) * 12, 11), 1, {"epochs": 10}, Links),  # Compiling would be all of the time.
        (Architecture((9, 64, 2), 2, within=True), 350, {}, Links),
    ],
)
def test_the_choice_follows_the_work(net, patterns, changes, kind, simd):
    assert type(choose_schedule(work_for(net, patterns, hardware=Hardware(simd=simd), **changes))) is kind
