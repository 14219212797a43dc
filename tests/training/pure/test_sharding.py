"""The pure functions under a user's `shard_map`, on two devices."""

import pytest
from running import python

pytestmark = pytest.mark.slow

CODE = """
import jax, jax.numpy as jnp, numpy as np, optax, swjax
from jax import P
from swjax.topology.links import to_links

mesh, layers, tx = jax.sharding.Mesh(jax.devices(), "shards"), "3-4-4-2", optax.sgd(0.1)
links = to_links(swjax.regular(layers), (3, 4, 4, 2))
params = swjax.init_params(jax.random.key(0), links, layers)
x, y = (jax.random.uniform(jax.random.key(n), (2, 5, n)) for n in (3, 2))

def sharded(function, in_specs, out_specs):
    return jax.shard_map(function, mesh=mesh, in_specs=in_specs, out_specs=out_specs)

def assert_close(found, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), found, expected)

def loss(params, x, links=links):
    return jnp.square(swjax.apply(params, links, x, layers, loss="squared")).sum()
"""


def run(code):
    python(CODE + code, JAX_NUM_CPU_DEVICES="2", JAX_PLATFORMS="cpu")


def test_the_kernel_gives_gradients_of_shared_parameters_and_sharded_rows():
    run("""
gradient = jax.grad(loss, (0, 1))
expected = jax.jit(gradient)(params, x, links)
specs = P(), P("shards"), P()
assert_close(jax.jit(sharded(gradient, specs, specs[:2]))(params, x, links), expected)
total = sharded(lambda params, x: jax.lax.psum(loss(params, x), "shards"), specs[:2], P())
assert_close(jax.jit(jax.grad(total, (0, 1)))(params, x), expected)
""")


def test_each_device_trains_on_its_own_rows_even_without_jit():
    run("""
def trial(x, y):
    stepped, *_ = swjax.train_step(params, tx.init(params), links, x, y, layers, tx)
    return swjax.train(jax.random.key(0), stepped, links, x, y, layers, tx, epochs=3).params
assert_close(sharded(jax.vmap(trial), P("shards"), P("shards"))(x, y), jax.vmap(trial)(x, y))
""")


def test_a_step_can_be_differentiated():
    run("""
def stepped_weights(x, y):
    return swjax.train_step(params, tx.init(params), links, x, y, layers, tx)[0]["w"].sum()
gradient = jax.vmap(jax.grad(stepped_weights))
assert_close(jax.jit(sharded(gradient, P("shards"), P("shards")))(x, y), jax.jit(gradient)(x, y))
""")
