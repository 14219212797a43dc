"""`linear` against a dense float64 product, under every transformation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.test_util import check_grads

import swjax
from swjax.topology.links import with_room
from swjax.training.pure import layer


def draw(n_inputs=19, n_outputs=17, density=0.3, seed=0):
    """A layer with empty slots, in no order; and its weights as a matrix."""
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(n_inputs, n_outputs)) * (rng.random((n_inputs, n_outputs)) < density)
    source, column = np.int32(np.nonzero(matrix))
    links = with_room(swjax.Links(source, n_inputs + column, (n_inputs, n_outputs)), len(source) + 2)
    order = rng.permutation(links.room)
    weights = np.append(matrix[source, column], [np.nan, 7])[order]  # What an empty slot holds does not count.
    params = {"w": np.float32(weights), "b": rng.normal(size=n_inputs + n_outputs).astype(np.float32)}
    return params, jax.tree.map(lambda ends: ends[order], links), matrix


PARAMS, LINKS, MATRIX = draw()
X = np.random.default_rng(1).normal(size=(2, 8, 19)).astype(np.float32)
EXPECTED = X @ MATRIX + PARAMS["b"][19:]


def loss(params, links, x):
    return jnp.sin(swjax.linear(params, links, x)).sum()


def assert_gradients_are_right(gradients, params, links, matrix, x):
    grads, by_inputs = gradients
    n_inputs = len(matrix)
    rows = np.reshape(x, (-1, n_inputs))
    deltas = np.cos(rows @ matrix + params["b"][n_inputs:])
    of_links = (rows.T @ deltas)[links.source, np.maximum(links.target - n_inputs, 0)] * links.present
    np.testing.assert_allclose(grads["w"], of_links, atol=1e-4)
    np.testing.assert_allclose(grads["b"], np.pad(deltas.sum(0), (n_inputs, 0)), atol=1e-4)
    np.testing.assert_allclose(by_inputs, (deltas @ matrix.T).reshape(x.shape), atol=1e-4)


@settings(max_examples=5)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 0.2, 1]), st.sampled_from([(), (3, 5), (150,)]))
def test_any_layer_and_leading_axes_give_numpys_gradients(n_inputs, n_outputs, density, leading):
    params, links, matrix = draw(n_inputs, n_outputs, density)
    x = np.random.default_rng(0).normal(size=(*leading, n_inputs)).astype(np.float32)
    assert_gradients_are_right(jax.jit(jax.grad(loss, (0, 2)))(params, links, x), params, links, matrix, x)


def test_a_vmap_over_examples_is_one_batch_for_the_kernel():
    def by_example(params, links, x):
        return jax.vmap(jax.vmap(jax.jit(loss), (None, None, 0)), (None, None, 1))(params, links, x).sum()

    gradient = jax.jit(jax.grad(by_example, (0, 2)))
    assert_gradients_are_right(gradient(PARAMS, LINKS, X), PARAMS, LINKS, MATRIX, X)
    program = gradient.lower(PARAMS, LINKS, X).as_text()
    assert "swjax_backward" in program
    assert f"16x{LINKS.room}x" not in program  # No example has a gradient of its own.
    assert "dot_general" not in program


def test_a_vmap_over_networks_inside_a_scan():
    stack = jax.tree.map(lambda values: np.stack([values, -values]), PARAMS)

    def step(_, x):
        return None, jax.vmap(swjax.linear, (0, None, None))(stack, LINKS, x)

    outputs = jax.lax.scan(step, None, X)[1]
    np.testing.assert_allclose(outputs.swapaxes(0, 1), [EXPECTED, -EXPECTED], atol=1e-5)


def test_derivatives_of_the_second_order():
    params = PARAMS | {"w": np.nan_to_num(PARAMS["w"])}
    check_grads(
        jax.jit(lambda params, x: loss(params, LINKS, x)), (params, X[0]), order=2, eps=1e-3, rtol=0.05, atol=0.05
    )


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_it_lowers_for_an_accelerator_without_the_kernel(platform):
    program = jax.jit(jax.grad(loss)).trace(PARAMS, LINKS, X).lower(lowering_platforms=(platform,)).as_text()
    assert "swjax_" not in program
    assert program.count("dot_general") == program.count("precision = [HIGHEST, HIGHEST]") > 0


@pytest.mark.parametrize("most_cells", [10**6, 10])
def test_what_runs_on_an_accelerator_gives_the_same(most_cells, monkeypatch):
    monkeypatch.setattr(layer, "MOST_CELLS_HELD", most_cells)
    monkeypatch.setattr(layer, "_on_any_platform", lambda given, rows: layer._in_jax(*given, rows))
    gradients = jax.jit(jax.grad(lambda *given: loss(*given), (0, 2)))(PARAMS, LINKS, X)
    assert_gradients_are_right(gradients, PARAMS, LINKS, MATRIX, X)


def test_half_precision_stays_half_and_no_rows_give_none():
    params, x = jax.tree.map(jnp.bfloat16, (PARAMS, X))
    outputs = swjax.linear(params, LINKS, x)
    assert outputs.dtype == jnp.bfloat16
    np.testing.assert_allclose(np.float32(outputs), EXPECTED, atol=0.1)
    assert swjax.linear(PARAMS, LINKS, X[:, :0]).shape == (2, 0, 17)


AMONG_OUTPUTS = swjax.Links(np.int32([0, 2]), np.int32([2, 3]), (2, 2))


def test_a_traced_link_between_outputs_gives_nan():
    params = {"w": np.ones(2, np.float32), "b": np.zeros(4, np.float32)}
    assert np.isnan(jax.jit(swjax.linear)(params, AMONG_OUTPUTS, np.ones(2))).all()


@pytest.mark.parametrize(
    ("links", "x", "message"),
    [
        (swjax.to_mask(LINKS), X, "must be swjax.Links"),
        (swjax.Links(LINKS.source, LINKS.target, (19, 10, 7)), X, "must join two layers, and has 19-10-7"),
        (AMONG_OUTPUTS, X, "between two of its outputs"),
        (with_room(LINKS, 500), X, "the weights have shape"),
        (LINKS, X[..., :5], r"needs \[patterns, 19\]"),
    ],
)
def test_what_cannot_work_is_refused(links, x, message):
    with pytest.raises(swjax.InputError, match=message):
        swjax.linear(PARAMS, links, x)
