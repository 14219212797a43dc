"""One contract for every backend: it computes what `plain` does, and `plain` computes what float64 NumPy does."""

import dataclasses
import functools

import jax
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from swjax.topology.layers import count_regular_links, forward_pairs, spans
from swjax.topology.links import stack_links, to_links, to_mask, with_room
from swjax.training.architecture import Architecture
from swjax.training.backends.accelerator import Accelerator
from swjax.training.backends.choice import choose_backend
from swjax.training.backends.kernel import Kernel
from swjax.training.backends.lanes import Lanes
from swjax.training.backends.matmul import Matmul
from swjax.training.backends.options import compiler_options
from swjax.training.backends.plain import Plain
from swjax.training.backends.work import Hardware, Work
from swjax.training.batches import Batch
from swjax.training.objective import Objective
from swjax.training.parameters import dense_to_layers, link_form_to_dense

pytestmark = pytest.mark.real_compiler

SIZES, PATTERNS, TRIALS = (3, 23, 2, 4, 3), 47, 8  # Both the fan-in and the patterns need several kernels.
BACKENDS = {
    "lanes": Lanes,
    "matmul": Matmul,
    "kernel": Kernel,
    "kernel in wide vectors": functools.partial(Kernel, lanes=16),
    "accelerator": Accelerator,
}
CASES = {
    "short shortcuts, in blocks": (Architecture(SIZES, 2), 20),
    "tanh": (Architecture(SIZES, 1, "tanh", "linear"), 2**30),
    "relu, cross-entropy of a softmax": (Architecture(SIZES, 4, "relu", "softmax", "cross_entropy"), 20),
    "softsign, cross-entropy of sigmoids": (Architecture(SIZES, 1, "softsign", "sigmoid", "cross_entropy"), 2**30),
    "squared error of a softmax": (Architecture(SIZES, 1, "sigmoid", "softmax"), 2**30),
    "within layers": (Architecture(SIZES, 4, "tanh", "sigmoid", "cross_entropy", within=True), 2**30),
}
NO_LINKS_WITHIN_LAYERS = ("lanes", "accelerator")
CONTRACT = [
    (name, case)
    for name in BACKENDS
    for case, (net, _) in CASES.items()
    if not (net.within and name in NO_LINKS_WITHIN_LAYERS) and (name != "kernel in wide vectors" or net.span > 2)
]


def draw(net, patterns=PATTERNS, density=0.6, seed=0):
    """The links, parameters, inputs and targets of some trials."""
    rng, n = np.random.default_rng(seed), net.n_neurons
    allowed = forward_pairs(net.sizes) & (spans(net.sizes) >= (0 if net.within else 1)) & (spans(net.sizes) <= net.span)
    links = stack_links([to_links(mask, net.sizes) for mask in (rng.random((TRIALS, n, n)) < density) & allowed])
    links = with_room(links, links.room + 1)
    weights, biases = rng.uniform(-1, 1, links.source.shape) * links.present, rng.uniform(-1, 1, (TRIALS, n))
    biases[:, : net.sizes[0]] = 0
    x, y = rng.normal(size=(TRIALS, patterns, net.sizes[0])), rng.random((TRIALS, patterns, net.sizes[-1]))
    return links, *jax.tree.map(np.float32, ({"w": weights, "b": biases}, x, y))


def on_tile(method, make, net, links, params, x, y, block=2**30):
    """`method` of an Objective as a sweep compiles it, for each trial of a tile. A gradient comes in link form."""
    backend = make(net, TRIALS, block, room=links.room)
    wires = backend.wire(links)
    trials = wires, backend.pack(params, wires), Batch(x.mT, y.mT)
    tile = jax.tree.map(lambda leaf: np.moveaxis(leaf, 0, backend.trial_axis), trials)

    def of_trial(trial, _):
        return method(Objective(backend, trial[0]), *trial[1:])

    options = compiler_options(jax.default_backend(), backend.library_sums)
    result = jax.jit(lambda tile: backend.over_tile(of_trial, tile, None), compiler_options=options)(tile)
    result = jax.tree.map(lambda leaf: np.moveaxis(np.asarray(leaf), backend.trial_axis, 0), result)
    return result._replace(grads=backend.unpack(result.grads, wires)) if method is Objective.evaluate else result


def last(tree):
    return jax.tree.map(lambda leaf: leaf[-1], tree)


def for_the_oracle(links, params, x, y):
    """The last trial's dense parameters, mask, inputs and targets."""
    return last((link_form_to_dense(params, links), to_mask(links), x, y))


def work_for(net, patterns, **changes):
    links = count_regular_links(net.sizes)
    return dataclasses.replace(Work(net, links, links, patterns, patterns, 256, 10**5), **changes)


@functools.cache
def definition(case):
    net, _ = CASES[case]
    return on_tile(Objective.evaluate, Plain, net, *draw(net))


@pytest.mark.parametrize("case", CASES)
def test_the_definition_matches_float64_finite_differences(case):
    net, _ = CASES[case]
    drawn, evaluation = draw(net), definition(case)
    arguments = *for_the_oracle(*drawn), SIZES, net.activation, net.output_activation, net.loss
    grads = last(link_form_to_dense(evaluation.grads, drawn[0]))
    for name, expected in oracles.finite_differences(*arguments).items():
        np.testing.assert_allclose(grads[name], expected, rtol=2e-4, atol=1e-4)
    assert evaluation.loss[-1] == pytest.approx(oracles.summed_loss(*arguments), rel=1e-5)


@pytest.mark.parametrize(("name", "case"), CONTRACT)
def test_a_backend_computes_what_the_definition_does(name, case):
    net, block = CASES[case]
    evaluation = on_tile(Objective.evaluate, BACKENDS[name], net, *draw(net), block)
    jax.tree.map(functools.partial(np.testing.assert_allclose, rtol=2e-4, atol=1e-4), evaluation, definition(case))


# XLA's kernel library has miscompiled sums of some shapes. In the smallest, XLA might also find an argument of the
# links kernels unused, and abort.
SHAPES = [
    *(((1, 1), 1), ((1, 1, 1), 2), ((2, 1), 4), ((2, 2, 1), 5), ((1, 17, 1), 33), ((16, 16), 64)),
    *(((4, 33, 7), 129), ((32, 5, 32), 512), ((7, 64, 3), 1030), ((2, 3, 2), 4099), ((40, 70, 9), 300)),
]


@pytest.mark.parametrize("kind", [Matmul, Kernel])
@pytest.mark.parametrize(("sizes", "patterns"), SHAPES)
def test_sums_are_right_over_many_shapes(kind, sizes, patterns):
    net = Architecture(sizes, len(sizes) - 1)
    drawn = draw(net, patterns, density=0.8)
    evaluation = on_tile(Objective.evaluate, kind, net, *drawn, block=kind.propose(work_for(net, patterns)).block)
    params, mask, x, y = for_the_oracle(*drawn)
    grads = last(link_form_to_dense(evaluation.grads, drawn[0]))
    for name, expected in oracles.backpropagation(params, mask, x, y, sizes).items():
        np.testing.assert_allclose(grads[name], expected, rtol=1e-3, atol=1e-4)
    squares = ((oracles.outputs(params, mask, x, sizes) - y) ** 2).sum()
    assert (evaluation.loss[-1], evaluation.squares[-1]) == pytest.approx((squares / 2, squares), rel=1e-4)


@pytest.mark.parametrize("kind", [Lanes, Matmul, Kernel])
@pytest.mark.parametrize("sizes", [(3, 4, 3), (3, 4, 1)])
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_scores_count_each_pattern_once(kind, sizes):
    net = Architecture(sizes, 1)
    links, params, x, y = draw(net)
    y = np.float32(np.eye(3)[(y[..., 0] > 0.8) * 2] if sizes[-1] == 3 else y > 0.8)  # Unequal, and one class is absent.
    measured = last(on_tile(Objective.scores, kind, net, links, params, x, y, block=20))
    params, mask, x, y = for_the_oracle(links, params, x, y)
    outputs = oracles.outputs(params, mask, x, sizes)
    truth, guess = (values.argmax(1) if sizes[-1] == 3 else values[:, 0] > 0.5 for values in (y, outputs))
    expected = {
        "training_loss": oracles.summed_loss(params, mask, x, y, sizes) / len(x),
        "error": abs(outputs - y).mean(),
        "mse": ((outputs - y) ** 2).mean(),
        "accuracy": metrics.accuracy_score(truth, guess),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
    }
    assert measured == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", [Plain, Matmul, Kernel])
@given(st.lists(st.integers(1, 6), min_size=2, max_size=5), st.floats(0, 1), st.integers(0, 99))
def test_a_layout_holds_any_feed_forward_wiring(kind, sizes, density, seed):
    net = Architecture(tuple(sizes), len(sizes) - 1, within=True)
    links, params, _, _ = draw(net, density=density, seed=seed)
    backend = kind(net, room=links.room)
    wires = backend.wire(links)
    np.testing.assert_equal(backend.unpack(backend.pack(params, wires), wires), params)
    np.testing.assert_array_equal(backend.to_flat(wires.present).sum(-1), links.count + net.n_fed)


@pytest.mark.parametrize("kind", [Plain, Matmul, Kernel])
def test_a_traced_wiring_gets_the_layout_and_the_noise_of_any_other(kind):
    net = CASES["within layers"][0]
    links, params = last(draw(net)[:2])
    backend = kind(net, room=links.room)
    wires = backend.wire(links)
    jax.tree.map(np.testing.assert_array_equal, jax.jit(backend.wire)(links), wires)

    present = backend.to_flat(wires.present)
    leaves = jax.tree.leaves(dense_to_layers(link_form_to_dense(params, links), net))
    leaf, index = (np.asarray(backend.to_flat(place))[present] for place in backend.places(wires))
    found = [np.ravel(leaves[i])[j] for i, j in zip(leaf, index, strict=True)]
    np.testing.assert_array_equal(found, backend.to_flat(backend.pack(params, wires))[present])


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize(
    ("net", "patterns", "changes", "kind"),
    [
        (Architecture((5,) * 5, 4), 4, {}, Lanes),
        (Architecture((5,) * 40, 39), 40, {}, Kernel),
        (Architecture((784, 128, 64, 10), 1), 256, {}, Matmul),
        (Architecture((784, 300, 100, 10), 1), 128, {"mean_links": 5324, "room": 5324}, Kernel),
        (Architecture((5,) * 12, 11), 1, {"epochs": 10}, Kernel),  # Compiling would be all of the time.
        (Architecture((9, 64, 2), 2, within=True), 350, {}, Kernel),
    ],
)
def test_the_choice_follows_the_work(net, patterns, changes, kind, simd):
    assert type(choose_backend(work_for(net, patterns, hardware=Hardware(simd=simd), **changes))) is kind
