"""Every kind of derivative goes through `apply` on links. Its gradient is the kernel's own backward pass."""

import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest

import swjax
from swjax.topology.layers import forward_pairs
from swjax.training.parameters import dense_to_link_form

SIZES, RNG = (3, 4, 3, 2), np.random.default_rng(0)
MASK = (RNG.random((12, 12)) < 0.6) & forward_pairs(SIZES)
LINKS = swjax.to_links(MASK, SIZES, room=50)
DENSE = swjax.init_params(jax.random.key(0), MASK, SIZES, 1.0)
PARAMS = dense_to_link_form(DENSE, LINKS)
X = RNG.normal(size=(150, 3)).astype(np.float32)  # That is more than one block, and the last is not full.
OPTIONS = {"activation": "tanh", "output_activation": "softmax"}


def loss(params, links, x):
    return (swjax.apply(params, links, x, SIZES, **OPTIONS)[..., 0] ** 3).sum()


def exact_loss(params=DENSE, x=X):
    return (oracles.outputs(params, MASK, x, SIZES, *OPTIONS.values())[..., 0] ** 3).sum()


def slope(function, at=0.0, step=1e-4):
    return (function(at + step) - function(at - step)) / (2 * step)


def with_weights_scaled(factor):
    return {"w": np.asarray(DENSE["w"], float) * factor, "b": DENSE["b"]}


def scaled_loss(factor):
    return loss(PARAMS | {"w": PARAMS["w"] * factor}, LINKS, X)


def test_the_gradient_by_the_weights_the_biases_and_the_inputs():
    gradient = jax.jit(jax.grad(loss, (0, 2)))
    grads, by_inputs = gradient(PARAMS, LINKS, X)
    step_w, step_b, step_x = (
        RNG.normal(size=(12, 12)) * MASK,
        RNG.normal(size=12) * (DENSE["b"] != 0),
        RNG.normal(size=X.shape),
    )
    w, b = (np.asarray(DENSE[name], float) for name in "wb")
    found = grads["w"] @ step_w[LINKS.source, LINKS.target], grads["b"] @ step_b, (by_inputs * step_x).sum()
    expected = (
        slope(lambda t: exact_loss({"w": w + t * step_w, "b": b})),
        slope(lambda t: exact_loss({"w": w, "b": b + t * np.asarray(step_b, float)})),
        slope(lambda t: exact_loss(x=X + t * step_x)),
    )
    np.testing.assert_allclose(found, expected, rtol=1e-3)

    program = gradient.lower(PARAMS, LINKS, X).as_text()
    assert "swjax_backward" in program
    assert f"{LINKS.room}x{len(X)}" not in program  # Nothing is held for each link and pattern.


@pytest.mark.parametrize(
    "derivative",
    [
        jax.jacfwd(scaled_loss),
        lambda factor: jax.vmap(jax.grad(scaled_loss))(jnp.stack([2 * factor, factor]))[1],
        jax.grad(lambda factor: jax.vmap(scaled_loss)(jnp.stack([factor, factor])).mean()),
    ],
    ids=["forward mode", "vmap of grad", "grad of vmap"],
)
def test_first_derivatives(derivative):
    expected = slope(lambda factor: exact_loss(with_weights_scaled(factor)), at=1)
    assert jax.jit(derivative)(1.0) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("outer", [jax.grad, jax.jacfwd])
@pytest.mark.parametrize("inner", [jax.grad, jax.jacfwd])
def test_second_derivatives(outer, inner):
    expected = slope(lambda at: slope(lambda factor: exact_loss(with_weights_scaled(factor)), at), at=1)
    assert jax.jit(outer(inner(scaled_loss)))(1.0) == pytest.approx(expected, rel=2e-3)


def test_a_type_that_the_kernel_does_not_take_trains_elsewhere():
    with jax.enable_x64():
        params = jax.tree.map(lambda leaf: np.asarray(leaf, float), PARAMS)
        assert loss(params, LINKS, X) == pytest.approx(exact_loss(), rel=1e-12)


def test_weights_and_biases_of_two_types_take_the_wider():
    with jax.enable_x64():
        params = PARAMS | {"b": np.asarray(PARAMS["b"], float)}
        assert loss(params, LINKS, X) == pytest.approx(exact_loss(), rel=1e-12)


def test_an_input_that_is_not_a_number_is_not_taken_for_zero():
    links = swjax.sparse(jax.random.key(0), "400-30-1", 0.1, as_links=True)
    params, x = swjax.init_params(jax.random.key(0), links, "400-30-1"), np.ones((2, 400), np.float32)
    x[0] = np.nan
    assert np.isnan(swjax.apply(params, links, x, "400-30-1")[:, 0]).tolist() == [True, False]
    assert np.isnan(jax.grad(lambda params: swjax.apply(params, links, x, "400-30-1").sum())(params)["w"]).any()
