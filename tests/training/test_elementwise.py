import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import swjax
from swjax.optim.hashing import Places
from swjax.training.architecture import Architecture
from swjax.training.optimizer.updater import is_elementwise, optax_updater, update_each_element
from swjax.training.parameters import layered_shapes

KEY = jax.random.key(0)
LAYERS = layered_shapes(Architecture((3, 4, 2), 2))
BY_LAYER = [{"w": "slow", "b": "slow"}, {"w": "fast", "b": "fast"}]


def by_size():
    return optax.stateless(lambda grads, _: jax.tree.map(lambda leaf: leaf / leaf.size, grads))


def noisy():
    return optax.stateless(lambda grads, _: jax.tree.map(lambda leaf: jax.random.normal(KEY, leaf.shape), grads))


@pytest.mark.parametrize(
    "tx",
    [
        optax.sgd(0.1, momentum=0.9),
        optax.adamw(optax.cosine_decay_schedule(0.1, 100)),
        optax.rmsprop(0.1),
        optax.lion(0.1),
        optax.chain(optax.clip(1.0), swjax.esla_restart(KEY)),
    ],
)
def test_elementwise_optimisers_are_recognised(tx):
    assert is_elementwise(optax_updater(lambda _: tx), None, LAYERS)


@pytest.mark.parametrize(
    "tx",
    [
        optax.clip_by_global_norm(1.0),
        optax.clip_by_block_rms(1.0),
        optax.lamb(0.1),
        optax.adamw(0.1, mask=lambda params: jax.tree.map(lambda leaf: leaf.ndim > 1, params)),
        optax.multi_transform({"slow": optax.sgd(0.1), "fast": optax.sgd(1.0)}, BY_LAYER),
        optax.stateless(lambda grads, _: jax.tree.map(lambda leaf: leaf * np.float32(leaf.ndim), grads)),
        optax.stateless(lambda grads, _: jax.tree.map(jnp.flip, grads)),
        by_size(),
        noisy(),
    ],
)
def test_any_other_is_not_mistaken_for_one(tx):
    assert not is_elementwise(optax_updater(lambda _: tx), None, LAYERS)


def by_own_count():
    """It counts each element's steps in the type that the words of a key have."""

    def update(grads, counts, params=None):
        counts = jax.tree.map(lambda count, grad: count + (grad > 0), counts, grads)
        return jax.tree.map(jnp.multiply, grads, counts), counts

    return optax.GradientTransformation(lambda params: optax.tree.zeros_like(params, jnp.uint32), update)


@pytest.mark.parametrize("build", [optax.adam, lambda _: by_own_count()])
@pytest.mark.parametrize("params", [np.ones((7, 3), "f"), {"w": np.ones((4, 2, 3), "f"), "b": np.ones((2, 3), "f")}])
def test_each_lane_of_any_layout_gets_the_optimisers_own_update(build, params):
    updater, rates, loss = optax_updater(build), jnp.array([0.1, 0.2, 0.3]), jnp.zeros(3)
    grads = optax.tree.random_like(KEY, params)
    places = Places(*[optax.tree.zeros_like(params, jnp.uint32)] * 2)
    state = jax.vmap(updater.init, -1, -1)(rates, params)

    found = update_each_element(updater, rates, grads, state, params, loss, places, has_lanes=True)

    expected = jax.vmap(updater.update, -1, -1)(rates, grads, state, params, loss, places)
    chex.assert_trees_all_close(found, expected, rtol=1e-5)
