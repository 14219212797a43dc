"""The loss, its gradient and the reported scores, summed over blocks of patterns that fit in the cache."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from swjax.arithmetic import ceil_div
from swjax.training.backends.base import Backend, NeuronRows, Params, Result, Wires
from swjax.training.batches import Batch, Patterns
from swjax.training.losses import LOSSES

# The most values that `signals` holds for one trial.
_MOST_SIGNALS = 2**25

PerTrial = Float[Array, "*lanes"]
PerOutput = Float[Array, "outputs *lanes"]
Terms = Float[Array, "outputs patterns *lanes"]


class Evaluation(NamedTuple):
    """The loss on one batch, the summed squared error in the targets' units, and the loss's gradient."""

    loss: PerTrial
    squares: PerTrial
    grads: Params


class Signals(NamedTuple):
    """Each neuron's value and delta for each pattern. Their products are the gradients of all links, present or not."""

    values: Float[Array, "neurons patterns *lanes"]
    deltas: Float[Array, "neurons patterns *lanes"]


class Objective(NamedTuple):
    """One trial's network on its backend.

    Attributes:
        unit: Each target's unit, where the network sees scaled targets.
        averages: Whether the loss is the mean over a batch's patterns, and not their sum.
    """

    backend: Backend
    wires: Wires
    unit: PerOutput | None = None
    averages: bool = False

    def evaluate(self, params: Params, patterns: Patterns) -> Evaluation:
        """Runs both passes. XLA drops whichever parts of the result nothing reads."""
        backend = self.backend
        share = self._share_of_a_pattern(patterns)
        if at_once := backend.least_squares(params, self.wires, patterns):
            grads, squares = at_once
            return Evaluation(squares.sum() * share / 2, self._in_units(squares, 2), grads * share)

        def of_block(block: Batch) -> tuple[PerOutput, PerOutput, Params]:
            with jax.named_scope("forward"):  # These name the kernels in a profile.
                output, values = backend.forward(params, self.wires, block)
            terms, delta = LOSSES[backend.net.loss].function(output, block.y)
            with jax.named_scope("backward"):
                grads = backend.backward(params, self.wires, values, _if_counted(delta * share, block)).grads
            squares = (output.value - block.y) ** 2
            return self._over_patterns(terms, block), self._over_patterns(squares, block), grads

        losses, squares, grads = self._sum_over_blocks(of_block, patterns)
        return Evaluation(backend.total(losses, 0) * share, self._in_units(squares, 2), grads)

    @jax.named_scope("scores")
    def scores(self, params: Params, patterns: Patterns) -> dict[str, PerTrial]:
        """The mean absolute `error` and the `mse` in the targets' units, the loss of a row, and the accuracies."""

        def of_block(block: Batch) -> list[PerOutput]:
            output, _ = self.backend.forward(params, self.wires, block)
            losses, _ = LOSSES[self.backend.net.loss].function(output, block.y)
            residual = output.value - block.y
            guess = _classes(output.value)
            truth = jnp.broadcast_to(_classes(block.y), guess.shape)
            counts = (truth & guess).astype(residual.dtype), truth.astype(residual.dtype)
            return [self._over_patterns(terms, block) for terms in (losses, jnp.abs(residual), residual**2, *counts)]

        losses, absolute, squares, hits, members = self._sum_over_blocks(of_block, patterns)
        total, n_terms = self.backend.total, patterns.size * self.backend.net.sizes[-1]
        n_classes_seen = total(jnp.minimum(members, 1), 0)
        return {
            "training_loss": total(losses, 0) / patterns.size,
            "error": self._in_units(absolute, 1) / n_terms,
            "mse": self._in_units(squares, 2) / n_terms,
            "accuracy": total(hits, 0) / patterns.size,
            "balanced_accuracy": total(hits / jnp.maximum(members, 1), 0) / n_classes_seen,
        }

    def signals(self, params: Params, patterns: Patterns, turn: ArrayLike = 0) -> Signals:
        """Runs both passes. Of a batch too large to hold, it takes the part whose `turn` it is."""
        backend, net = self.backend, self.backend.net
        most_patterns = _MOST_SIGNALS // net.n_neurons
        if patterns.size > most_patterns:
            patterns = patterns.window(jnp.asarray(turn) % ceil_div(patterns.size, most_patterns), most_patterns)
        size, share = backend.block_size(patterns.size), self._share_of_a_pattern(patterns)

        def of_block(number: Array) -> Signals:
            block = backend.gather(patterns.window(number, size))
            output, values = backend.forward(params, self.wires, block)
            _, delta = LOSSES[net.loss].function(output, block.y)
            deltas = backend.backward(params, self.wires, values, _if_counted(delta * share, block)).deltas
            lanes = delta.shape[2:]
            of_inputs = jnp.zeros((net.sizes[0], size, *lanes), delta.dtype)
            all_deltas = jnp.concatenate([of_inputs, _by_neuron(deltas, net.n_fed, size, lanes)])
            return Signals(_by_neuron(values, net.n_neurons, size, lanes), all_deltas)

        blocks = jax.lax.map(of_block, jnp.arange(ceil_div(patterns.size, size)))
        return jax.tree.map(lambda part: part.swapaxes(0, 1).reshape(net.n_neurons, -1, *part.shape[3:]), blocks)

    def _share_of_a_pattern(self, patterns: Patterns) -> Array | float:
        if not self.averages:
            return 1.0
        return 1 / (patterns.size if patterns.counted is None else jnp.maximum(patterns.counted.sum(0), 1))

    @jax.named_scope("rows")
    def _gathered(self, patterns: Patterns) -> Batch:
        return self.backend.gather(patterns)

    def _over_patterns(self, terms: Terms, block: Batch) -> PerOutput:
        return self.backend.materialize(self.backend.total(_if_counted(terms, block), 1))

    def _in_units(self, sums: PerOutput, power: int) -> PerTrial:
        return self.backend.total(sums if self.unit is None else sums * self.unit**power, 0)

    def _sum_over_blocks(self, function: Callable[[Batch], Result], patterns: Patterns) -> Result:
        size = self.backend.block_size(patterns.size)
        if size == patterns.size:
            return function(self._gathered(patterns))

        @jax.jit  # It is then traced only once, for its shapes and for the loop.
        def of_block(number: Array) -> Result:
            return function(self.backend.materialize(self._gathered(patterns.window(number, size))))

        def add_block(number: Array, sums: Result) -> Result:
            return jax.tree.map(jnp.add, sums, of_block(number))

        zeros = jax.tree.map(jnp.zeros_like, of_block.eval_shape(jnp.int32(0)))
        return jax.lax.fori_loop(jnp.int32(0), jnp.int32(ceil_div(patterns.size, size)), add_block, zeros)


def _by_neuron(layers: NeuronRows, n_neurons: int, n_patterns: int, lanes: tuple[int, ...]) -> Array:
    """A backend's values or deltas as one array, without the rows and columns that it added for itself."""
    parts = [jnp.broadcast_to(layer, (*layer.shape[:2], *lanes)) for layer in jax.tree.leaves(layers)]
    return jnp.concatenate(parts)[:n_neurons, :n_patterns]


def _if_counted(terms: Terms, batch: Batch) -> Terms:
    return terms if batch.counted is None else jnp.where(batch.counted[None], terms, 0)


def _classes(values: Terms) -> Bool[Array, "classes patterns *lanes"]:
    """Marks the largest output of each pattern, or the side of 0.5 that a single output is on."""
    if len(values) == 1:
        return jnp.concatenate([values <= 0.5, values > 0.5])
    return jax.lax.broadcasted_iota(jnp.int32, values.shape, 0) == values.argmax(0)[None]
