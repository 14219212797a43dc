"""A user's own model of three `swjax.linear` layers, beside the same in masked JAX. One core, without compilation.

python benchmarks/own_model.py [--write]

Both run the same loss, Adam and loop under plain `jax.jit`, from the same weights, for one epoch of MNIST.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from sparse_training import LENET, RECIPE, rows_of, thousands  # isort: skip (it chooses the core before JAX starts)

import jax
import jax.numpy as jnp
import numpy as np
import optax
from workload import best_of, write_table

import swjax
from swjax.topology.allocation import allocate
from swjax.topology.layers import parse_layers

_BATCH, _STEPS = 128, 390
_ADAM = optax.adam(RECIPE["learning_rate"])

Layer = Callable[[Any, Any, jax.Array], jax.Array]


def masked(params: Any, mask: jax.Array, x: jax.Array) -> jax.Array:
    return x @ (params["w"] * mask) + params["b"]


def draw_layers(density: float) -> dict[Layer, tuple[list, list]]:
    """The parameters and the wirings of the network, for each kind of layer."""
    sizes, sparse, dense = parse_layers(LENET), [], []
    keys = jax.random.split(jax.random.key(0), 3)
    for key, shape, count in zip(keys, itertools.pairwise(sizes), allocate(sizes, density), strict=True):
        links = swjax.sparse(key, shape, count / np.prod(shape), as_links=True)
        params = swjax.init_params(jax.random.fold_in(key, 9), links, shape, None)
        sparse.append((params, links))
        weights = jnp.zeros(shape).at[links.source, links.target - shape[0]].set(params["w"])
        dense.append(({"w": weights, "b": params["b"][shape[0] :]}, jnp.float32(weights != 0)))
    return {swjax.linear: tuple(zip(*sparse, strict=True)), masked: tuple(zip(*dense, strict=True))}


def loops(layer: Layer, x: np.ndarray, labels: np.ndarray) -> dict[str, tuple[Callable[..., jax.Array], Any]]:
    """Ways to run an epoch, with the data in the form that each takes. Each gives the loss of its last batch."""

    def loss(params: Any, wirings: Any, x: jax.Array, labels: jax.Array) -> jax.Array:
        for number, (its_params, wiring) in enumerate(zip(params, wirings, strict=True)):
            x = layer(its_params, wiring, jax.nn.relu(x) if number else x)
        return optax.softmax_cross_entropy_with_integer_labels(x, labels).mean()

    @jax.jit
    def step(state: Any, wirings: Any, x: jax.Array, labels: jax.Array) -> Any:
        params, moments = state
        value, grads = jax.value_and_grad(loss)(params, wirings, x, labels)
        updates, moments = _ADAM.update(grads, moments)
        return (optax.apply_updates(params, updates), moments), value

    @jax.jit
    def in_a_scan(state: Any, wirings: Any, data: Any) -> jax.Array:
        return jax.lax.scan(lambda state, batch: step(state, wirings, *batch), state, data)[1][-1]

    @jax.jit
    def gathering(state: Any, wirings: Any, data: Any) -> jax.Array:
        x, labels, order = data
        return jax.lax.scan(lambda state, rows: step(state, wirings, x[rows], labels[rows]), state, order)[1][-1]

    def from_python(state: Any, wirings: Any, data: Any) -> jax.Array:
        for batch in data:
            state, value = step(state, wirings, *batch)
        return value

    order = np.random.default_rng(0).permutation(_STEPS * _BATCH).reshape(_STEPS, _BATCH)
    batches = x[order], labels[order]
    return {
        "A `scan` over ready batches": (in_a_scan, batches),
        "A `scan` that gathers each batch": (gathering, (x, labels, order)),
        "A call from Python for each ready batch": (from_python, list(zip(*batches, strict=True))),
    }


def rows() -> Iterator[tuple[str, ...]]:
    x, labels, _, _ = rows_of(784, 50_000)
    for density in (0.02, 0.1):
        measured: dict[str, list[tuple[float, float]]] = {}
        for layer, (params, wirings) in draw_layers(density).items():
            for label, (loop, data) in loops(layer, x, labels).items():
                given = jax.device_put(((params, _ADAM.init(params)), wirings, data))
                seconds, loss = best_of(lambda loop=loop, given=given: float(loop(*given)), repeats=5)
                measured.setdefault(label, []).append((_STEPS * _BATCH / seconds, loss))
        for label, ((ours, our_loss), (theirs, their_loss)) in measured.items():
            rates = thousands(ours), thousands(theirs)
            yield f"{density:.0%}", label, f"**{ours / theirs:.1f}×**", *rates, f"{our_loss:.3f}; {their_loss:.3f}"


if __name__ == "__main__":
    write_table("own_model", ("Density", "Loop", "Ratio", "`linear`", "Masked JAX", "Last loss of each"), rows())
