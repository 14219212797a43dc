"""The loss, its gradient and the reported errors, summed over blocks of patterns that fit in the cache."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.training.batches import Batch, window
from swjax.training.network import Architecture, Layered, backward, forward
from swjax.training.schedule import Schedule, settle, total


def loss_and_gradient(
    params: Layered, batch: Batch, net: Architecture, schedule: Schedule, unit: Array | None = None
) -> tuple[tuple[Array, Array], Layered]:
    """The loss ½ Σ (output − target)² and the squared error in the targets' units; then the loss's gradient."""

    def of_block(block: Batch) -> tuple[Array, Layered]:
        outputs = forward(params, block.x, net, schedule)
        residual = _residual(outputs[-1], block)
        return _over_patterns(residual**2, schedule), backward(params, outputs, residual, net, schedule)

    squares, grads = _sum_over_blocks(of_block, batch, schedule)
    return (total(squares, 0, schedule) / 2, _in_units(squares, unit, 2, schedule)), grads


def scores(
    params: Layered, batch: Batch, net: Architecture, schedule: Schedule, unit: Array | None = None
) -> dict[str, Array]:
    """The mean absolute `error` and the `mse` in the targets' units, and the `accuracy`."""

    def of_block(block: Batch) -> tuple[Array, Array, Array]:
        output = forward(params, block.x, net, schedule)[-1]
        residual, correct = _residual(output, block), _is_correct(output, block.y, net)
        correct = (correct if block.counted is None else correct & block.counted).astype(output.dtype)
        return (
            _over_patterns(jnp.abs(residual), schedule),
            _over_patterns(residual**2, schedule),
            total(correct, 0, schedule),
        )

    absolute, squares, n_correct = _sum_over_blocks(of_block, batch, schedule)
    n_terms = batch.size * net.sizes[-1]
    return {
        "error": _in_units(absolute, unit, 1, schedule) / n_terms,
        "mse": _in_units(squares, unit, 2, schedule) / n_terms,
        "accuracy": n_correct / batch.size,
    }


def _residual(output: Array, batch: Batch) -> Array:
    return output - batch.y if batch.counted is None else jnp.where(batch.counted[None], output - batch.y, 0)


def _is_correct(output: Array, target: Array, net: Architecture) -> Array:
    if net.sizes[-1] == 1:
        return (output[0] > 0.5) == (target[0] > 0.5)
    return output.argmax(0) == target.argmax(0)


def _over_patterns(terms: Array, schedule: Schedule) -> Array:
    return settle(total(terms, 1, schedule), schedule)


def _in_units(sums: Array, unit: Array | None, power: int, schedule: Schedule) -> Array:
    return total(sums if unit is None else sums * unit**power, 0, schedule)


def _sum_over_blocks(function: Callable[[Batch], Any], batch: Batch, schedule: Schedule) -> Any:
    n_blocks = -(-batch.size // schedule.block)
    if n_blocks == 1:
        return function(batch)

    def of_block(number: Array) -> Any:
        return function(settle(window(batch, number, -(-batch.size // n_blocks)), schedule))

    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(of_block, jnp.int32(0)))
    return jax.lax.fori_loop(0, n_blocks, lambda i, sums: jax.tree.map(jnp.add, sums, of_block(i)), zeros)
