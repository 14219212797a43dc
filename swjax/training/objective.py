"""The loss, its gradient and the reported scores, summed over blocks of patterns that fit in the cache."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.training.batches import Batch, window
from swjax.training.losses import LOSSES
from swjax.training.schedules.base import Params, Schedule, Wires


class Evaluation(NamedTuple):
    """Of one batch: the loss, the summed squared error in the targets' units, and the loss's gradient."""

    loss: Array
    squares: Array
    grads: Params


class Objective(NamedTuple):
    """One trial's network on its schedule. `unit` has each target's unit, where the network sees scaled targets."""

    schedule: Schedule
    wires: Wires
    unit: Array | None = None

    def evaluate(self, params: Params, batch: Batch) -> Evaluation:
        """XLA drops whichever parts of the result nothing reads."""
        schedule = self.schedule

        def of_block(block: Batch) -> tuple[Array, Array, Params]:
            with jax.named_scope("forward"):  # These name the kernels in a profile.
                output, saved = schedule.forward(params, self.wires, block.x)
            terms, delta = LOSSES[schedule.net.loss].function(output, block.y)
            with jax.named_scope("backward"):
                grads = schedule.backward(params, self.wires, saved, _counted(delta, block))
            return self._over_patterns(terms, block), self._over_patterns((output.value - block.y) ** 2, block), grads

        losses, squares, grads = self._sum_over_blocks(of_block, batch)
        return Evaluation(schedule.total(losses, 0), self._in_units(squares, 2), grads)

    def scores(self, params: Params, batch: Batch) -> dict[str, Array]:
        """The mean absolute `error` and the `mse` in the targets' units, the `accuracy` and the `balanced_accuracy`."""

        def of_block(block: Batch) -> list[Array]:
            value = self.schedule.forward(params, self.wires, block.x)[0].value
            truth = jnp.broadcast_to(_classes(block.y), _classes(value).shape)
            hits = truth & _classes(value)
            residual = value - block.y
            terms = jnp.abs(residual), residual**2, hits.astype(value.dtype), truth.astype(value.dtype)
            return [self._over_patterns(own, block) for own in terms]

        absolute, squares, hits, members = self._sum_over_blocks(of_block, batch)
        total, n_terms = self.schedule.total, batch.size * self.schedule.net.sizes[-1]
        return {
            "error": self._in_units(absolute, 1) / n_terms,
            "mse": self._in_units(squares, 2) / n_terms,
            "accuracy": total(hits, 0) / batch.size,
            "balanced_accuracy": total(hits / jnp.maximum(members, 1), 0) / total(jnp.minimum(members, 1), 0),
        }

    def _over_patterns(self, terms: Array, block: Batch) -> Array:
        return self.schedule.settle(self.schedule.total(_counted(terms, block), 1))

    def _in_units(self, sums: Array, power: int) -> Array:
        return self.schedule.total(sums if self.unit is None else sums * self.unit**power, 0)

    def _sum_over_blocks(self, function: Callable[[Batch], Any], batch: Batch) -> Any:
        size = self.schedule.block_size(batch.size)
        if size == batch.size:
            return function(batch)

        def add_block(number: Array, sums: Any) -> Any:
            return jax.tree.map(jnp.add, sums, of_block(number))

        @jax.jit  # Traced once, for its shapes and for the loop.
        def of_block(number: Array) -> Any:
            return function(self.schedule.settle(window(batch, number, size)))

        zeros = jax.tree.map(jnp.zeros_like, of_block.eval_shape(jnp.int32(0)))
        return jax.lax.fori_loop(jnp.int32(0), jnp.int32(-(-batch.size // size)), add_block, zeros)


def _counted(terms: Array, batch: Batch) -> Array:
    return terms if batch.counted is None else jnp.where(batch.counted[None], terms, 0)


def _classes(values: Array) -> Array:
    """[class, pattern]: true for the largest output, or for the side of 0.5 that a single output is on."""
    if len(values) == 1:
        return jnp.concatenate([values <= 0.5, values > 0.5])
    return jax.lax.broadcasted_iota(jnp.int32, values.shape, 0) == values.argmax(0)[None]
