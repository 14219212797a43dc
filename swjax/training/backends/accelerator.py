"""`accelerator`: few kernels, since a narrow network's epoch on a GPU should cost its launches, not its arithmetic.

Each layer is one kernel in each pass. The parameters are one flat array, so that a single kernel finds every gradient
and updates every weight. The trials lie on the last axis, where neighbouring threads read neighbouring memory.

benchmarks/launches.py shows what XLA makes of it. Run that after any change here.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from swjax.topology.layers import layer_slices
from swjax.topology.links import AnyArray
from swjax.training.architecture import Architecture
from swjax.training.backends.base import Backward, Wires
from swjax.training.backends.dense import DenseBackend
from swjax.training.backends.work import Work
from swjax.training.batches import Batch
from swjax.training.losses import Output
from swjax.training.parameters import Layered, flat_to_layers, layers_to_flat
from swjax.training.strides import LONGEST_STRIDE

# Wider layers fill a matrix kernel, and more pairs of linked layers take too long to compile.
_MOST_WIDTH, _MOST_INPUTS, _MOST_BLOCKS = 32, 128, 120
# XLA puts several sums in one kernel only if each has fewer than 16 terms.
_TERMS_PER_SUM = 15
# A longer sum is worth a kernel of its own, in which many threads share it.
_MOST_FUSED_TERMS = 128
_BLOCK = 4096
# With this many products in a pass, launches no longer matter; and the host can draw one tile while another trains.
_PRODUCTS_THAT_FILL_A_DEVICE = 2**27


class Accelerator(DenseBackend):
    """The parameters are the leaves of the layered form, end to end."""

    name = "accelerator"
    trial_axis = -1

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        net = work.net
        is_small = max(net.sizes[1:]) <= _MOST_WIDTH and net.sizes[0] <= _MOST_INPUTS and net.n_blocks <= _MOST_BLOCKS
        if work.hardware.platform != "gpu" or net.within or not is_small or work.gathers_rows:
            return None
        filling = _PRODUCTS_THAT_FILL_A_DEVICE // (net.n_weights * min(work.batch, _BLOCK))
        tile = work.equal_tiles(min(filling, work.trials_that_fit(_BLOCK)))
        return cls(net, tile, _BLOCK, stride=min(work.pause, LONGEST_STRIDE), room=work.room)

    def step_seconds(self, work: Work) -> float:
        """This is a guess, which nothing has timed: 3 µs a launch, and 10¹² products a second."""
        return (2 * len(self.net.sizes) + 2) * 3e-6 + 3 * self.tile * self.net.n_weights * work.batch * 1e-12

    def compile_seconds(self, work: Work) -> float:
        return 1 + 0.3 * len(self.net.sizes)

    def total(self, terms: Array, axis: int) -> Array:
        terms = terms.swapaxes(0, axis)
        if len(terms) > _MOST_FUSED_TERMS:
            return terms.sum(0)
        return _add(terms[first : first + _TERMS_PER_SUM].sum(0) for first in range(0, len(terms), _TERMS_PER_SUM))

    def forward(self, params: Array, wires: Wires, batch: Batch) -> tuple[Output, list[Array]]:
        net, activations = self.net, [batch.x]
        for layer, entries in zip(net.fed_layers, _entries(net), strict=True):
            weighted = _add(
                self._weighted(params, entries["w"][rows], activations[source])
                for source, rows in net.sources(layer).items()
            )
            net_input = weighted + _read(params, entries["b"][None], batch.size)[0]
            value = net.activation_of(layer).function(net_input)
            # A barrier ends a kernel. The last layer's goes on to the loss's derivative.
            activations.append(value if layer == net.fed_layers[-1] else jax.lax.optimization_barrier(value))
        return self.output(net_input, activations[-1]), activations

    def backward(self, params: Array, wires: Wires, values: list[Array], delta: Array) -> Backward:
        net, entries = self.net, _entries(self.net)
        deltas = {net.fed_layers[-1]: jax.lax.optimization_barrier(delta)}
        for layer in reversed(net.fed_layers[:-1]):
            from_later_layers = _add(
                self._weighted(params, entries[later - 1]["w"][net.sources(later)[layer]].T, deltas[later])
                for later in deltas
                if later - layer <= net.span
            )
            slope = net.activation_of(layer).slope(values[layer])
            deltas[layer] = jax.lax.optimization_barrier(from_later_layers * slope)
        gradient = self._gradient_at_once if delta.shape[1] <= _MOST_FUSED_TERMS else self._gradient_by_block
        return Backward(gradient(values[:-1], [deltas[layer] for layer in net.fed_layers]), deltas)

    def _weighted(self, params: Array, entries: np.ndarray, values: Array) -> Array:
        """For each column of `entries`, the sum of its weights times the rows of `values`."""
        parts = (slice(first, first + _TERMS_PER_SUM) for first in range(0, len(values), _TERMS_PER_SUM))
        return _add((_read(params, entries[part], values.shape[1]) * values[part, None]).sum(0) for part in parts)

    def _gradient_at_once(self, activations: list[Array], deltas: list[Array]) -> Array:
        """Finds all the gradients in one sum, which XLA fuses with the update. That costs a stack of its factors."""
        shape = deltas[0].shape[1:]
        rows = [*activations, jnp.ones((1, *shape), deltas[0].dtype), *deltas]
        stack = jnp.concatenate([jnp.broadcast_to(part, (len(part), *shape)) for part in rows])
        stack = jax.lax.optimization_barrier(stack)
        source, target = _ends(self.net)
        row_of_ones = sum(map(len, activations))
        source_rows = np.minimum(source, row_of_ones)
        delta_rows = row_of_ones + 1 + target - self.net.sizes[0]
        return self.total(_take(stack, source_rows) * _take(stack, delta_rows), 1)

    def _gradient_by_block(self, activations: list[Array], deltas: list[Array]) -> Array:
        """Finds each block's gradient by itself. With many patterns, a stack would cost more than further launches."""
        parts = []
        for layer, delta in zip(self.net.fed_layers, deltas, strict=True):
            parts.append(delta.sum(1))
            parts += [(activations[source][:, None] * delta[None]).sum(2) for source in self.net.sources(layer)]
        return jnp.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])


def _read(params: Array, entries: np.ndarray, n_patterns: int) -> Array:
    """A block of weights as [row, column, pattern, trial], given its evenly spaced `entries` [row, column].

    XLA would copy a slice, in a kernel of its own, before it broadcast it. A gather of this full shape is always fused.
    """
    shape = *entries.shape, n_patterns
    row, column = (jax.lax.broadcasted_iota(jnp.int32, shape, axis) for axis in (0, 1))
    first = entries[0, 0]
    row_step, column_step = (line[:2][-1] - first for line in (entries[:, 0], entries[0]))
    return _take(params, first + row * row_step + column * column_step)


def _take(values: Array, rows: AnyArray) -> Array:
    return values.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _add(parts: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, parts)


@functools.lru_cache(maxsize=128)
def _entries(net: Architecture) -> Layered:
    """The layered form, holding each parameter's place in the flat array."""
    return flat_to_layers(np.arange(net.n_weights, dtype=np.int32), net)


@functools.lru_cache(maxsize=128)
def _ends(net: Architecture) -> tuple[np.ndarray, np.ndarray]:
    """The source and the target of each entry of the flat array. A bias has the source N."""
    neurons = [np.arange(layer.start, layer.stop) for layer in layer_slices(net.sizes)]
    sources: Layered = []
    targets: Layered = []
    for layer in net.fed_layers:
        feeding = np.concatenate([neurons[source] for source in net.sources(layer)])
        source, target = np.meshgrid(feeding, neurons[layer], indexing="ij")
        sources.append({"w": source, "b": np.full(net.sizes[layer], net.n_neurons)})
        targets.append({"w": target, "b": neurons[layer]})
    return layers_to_flat(sources).astype(np.int32), layers_to_flat(targets).astype(np.int32)
