import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import swjax
from swjax.training.architecture import Architecture
from swjax.training.optimizer.updater import is_elementwise, optax_updater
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
