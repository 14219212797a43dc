"""`accelerator`: few kernels, since a narrow network's epoch on a GPU should cost its launches, not its arithmetic.

Each layer is one kernel in each pass. The parameters are one flat array, so that a single kernel finds every gradient
and updates every weight. The trials lie on the last axis, where neighbouring threads read neighbouring memory.

benchmarks/launches.py shows what XLA makes of it. Run that after any change here.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from swjax.optim.hashing import Places
from swjax.topology.layers import layer_slices
from swjax.training.architecture import Architecture, parameter_masks, to_layers
from swjax.training.losses import Output
from swjax.training.schedules.base import Wires, Work
from swjax.training.schedules.flat import Flat, with_biases

# Wider layers fill a matrix kernel, and more pairs of linked layers take too long to compile.
_MOST_WIDTH, _MOST_INPUTS, _MOST_BLOCKS = 32, 128, 120
# XLA puts several sums in one kernel only if each has fewer than 16 terms.
_TERMS_PER_SUM = 15
# A longer sum is worth a kernel of its own, in which many threads share it.
_MOST_FUSED_TERMS = 128
_BLOCK, _STRIDE = 4096, 25
_MOST_PASSES_UNROLLED = 16
_MOST_TRIALS = 2**16
# With this many products in a pass, launches no longer matter; and the host can draw one tile while another trains.
_PRODUCTS_THAT_FILL_A_DEVICE = 2**27


class Accelerator(Flat):
    """The parameters are the leaves of the layered form, end to end."""

    name = "accelerator"
    trial_axis = -1

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        net = work.net
        is_small = max(net.sizes[1:]) <= _MOST_WIDTH and net.sizes[0] <= _MOST_INPUTS and net.n_blocks <= _MOST_BLOCKS
        if work.hardware.platform != "gpu" or net.within or not is_small:
            return None
        filling = _PRODUCTS_THAT_FILL_A_DEVICE // (net.n_weights * min(work.batch, _BLOCK))
        tile = work.equal_tiles(min(filling, trials_that_fit(work, _BLOCK)))
        return cls(net, tile, _BLOCK, stride=min(work.pause, _STRIDE))

    def step_seconds(self, work: Work) -> float:
        """A guess, which nothing has timed: 3 µs a launch, and 10¹² products a second."""
        return (2 * len(self.net.sizes) + 2) * 3e-6 + 3 * self.tile * self.net.n_weights * work.batch * 1e-12

    def compile_seconds(self, work: Work) -> float:
        return 1 + 0.3 * len(self.net.sizes)

    def has_short_loops(self, work: Work) -> bool:
        """Whether a stride's batches and blocks are few enough to be laid end to end in one command buffer."""
        return work.steps * -(-work.batch // self.block) <= _MOST_PASSES_UNROLLED

    @property
    def n_parameters(self) -> int:
        return self.net.n_weights

    def ends(self, wires: Wires) -> tuple[np.ndarray, np.ndarray]:
        return _ends(self.net)

    def wire(self, mask: Any) -> Wires:
        source, target = _ends(self.net)
        return Wires(with_biases(parameter_masks(mask, self.net.sizes))[..., source, target])

    def places(self, wires: Wires) -> Places:
        return Places(*(place[:, None] for place in super().places(wires)))  # type: ignore[index]

    def total(self, terms: Array, axis: int) -> Array:
        terms = terms.swapaxes(0, axis)
        if len(terms) > _MOST_FUSED_TERMS:
            return terms.sum(0)
        return _add(terms[first : first + _TERMS_PER_SUM].sum(0) for first in range(0, len(terms), _TERMS_PER_SUM))

    def forward(self, params: Array, wires: Wires, x: Array) -> tuple[Output, list[Array]]:
        net, activations = self.net, [x]
        for layer, own in zip(net.fed_layers, _entries(net), strict=True):
            parts = [self._weighted(params, own["w"][rows], activations[i]) for i, rows in net.sources(layer).items()]
            net_input = _add(parts) + _read(params, own["b"][None], x.shape[1])[0]
            value = net.activation_of(layer).function(net_input)
            # A barrier ends a kernel. The last layer's goes on to the loss's derivative.
            activations.append(value if layer == net.fed_layers[-1] else jax.lax.optimization_barrier(value))
        return self.output(net_input, activations[-1]), activations

    def backward(self, params: Array, wires: Wires, saved: list[Array], delta: Array) -> Array:
        net, entries = self.net, _entries(self.net)
        deltas = {net.fed_layers[-1]: jax.lax.optimization_barrier(delta)}
        for layer in reversed(net.fed_layers[:-1]):
            blame = _add(
                self._weighted(params, entries[later - 1]["w"][net.sources(later)[layer]].T, deltas[later])
                for later in deltas
                if later - layer <= net.span
            )
            deltas[layer] = jax.lax.optimization_barrier(blame * net.activation_of(layer).slope(saved[layer]))
        gradient = self._gradient_at_once if delta.shape[1] <= _MOST_FUSED_TERMS else self._gradient_by_block
        return gradient(saved[:-1], [deltas[layer] for layer in net.fed_layers])

    def _weighted(self, params: Array, entries: np.ndarray, values: Array) -> Array:
        """For each column of `entries`, the sum of its weights times the rows of `values`."""
        parts = (slice(first, first + _TERMS_PER_SUM) for first in range(0, len(values), _TERMS_PER_SUM))
        return _add((_read(params, entries[part], values.shape[1]) * values[part, None]).sum(0) for part in parts)

    def _gradient_at_once(self, activations: list[Array], deltas: list[Array]) -> Array:
        """One sum for all the parameters, which XLA fuses with the update; for the price of stacking its factors."""
        shape = deltas[0].shape[1:]
        rows = [*activations, jnp.ones((1, *shape), deltas[0].dtype), *deltas]
        stack = jnp.concatenate([jnp.broadcast_to(own, (len(own), *shape)) for own in rows])
        stack = jax.lax.optimization_barrier(stack)
        source, target = _ends(self.net)
        row_of_ones = sum(map(len, activations))
        source_rows = np.minimum(source, row_of_ones)
        delta_rows = row_of_ones + 1 + target - self.net.sizes[0]
        return self.total(_take(stack, source_rows) * _take(stack, delta_rows), 1)

    def _gradient_by_block(self, activations: list[Array], deltas: list[Array]) -> Array:
        """With many patterns, a stack would cost more than further launches."""
        parts = []
        for layer, delta in zip(self.net.fed_layers, deltas, strict=True):
            parts.append(delta.sum(1))
            parts += [(activations[source][:, None] * delta[None]).sum(2) for source in self.net.sources(layer)]
        return jnp.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])


def trials_that_fit(work: Work, block: int) -> int:
    """The widest tile for an accelerator, under any schedule. The host holds each trial's dense matrices as well."""
    net = work.net
    floats = (8 + 2 * work.update_cost) * net.n_weights + 3 * net.n_neurons**2 + 2048
    floats += 2 * work.n_rows * (net.sizes[0] + net.sizes[-1])
    floats += 4 * net.n_neurons * min(work.batch, block)
    return min(int(work.hardware.memory / (4 * floats)), _MOST_TRIALS)


def _read(params: Array, entries: np.ndarray, n_patterns: int) -> Array:
    """A block of weights as [row, column, pattern, trial], given its evenly spaced `entries` [row, column].

    XLA would copy a slice, in a kernel of its own, before it broadcast it. A gather of this full shape is always fused.
    """
    shape = *entries.shape, n_patterns
    row, column = (jax.lax.broadcasted_iota(jnp.int32, shape, axis) for axis in (0, 1))
    first = entries[0, 0]
    row_step, column_step = (line[:2][-1] - first for line in (entries[:, 0], entries[0]))
    return _take(params, first + row * row_step + column * column_step)


def _take(values: Array, rows: Any) -> Array:
    return values.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _add(parts: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, parts)


@functools.lru_cache(maxsize=128)
def _entries(net: Architecture) -> list[dict[str, np.ndarray]]:
    """The layered form, with each parameter's place in the flat array."""
    leaves, tree = jax.tree.flatten(net.layered_shapes())
    parts = layer_slices(tuple(leaf.size for leaf in leaves))
    places = np.arange(net.n_weights, dtype=np.int32)
    return jax.tree.unflatten(tree, [places[own].reshape(leaf.shape) for own, leaf in zip(parts, leaves, strict=True)])


@functools.lru_cache(maxsize=128)
def _ends(net: Architecture) -> tuple[np.ndarray, np.ndarray]:
    n = net.n_neurons
    cells: Any = np.arange((n + 1) * n, dtype=np.int32).reshape(n + 1, n)
    leaves = jax.tree.leaves(to_layers({"w": cells[:n], "b": cells[n]}, net))
    return np.divmod(np.concatenate([leaf.ravel() for leaf in leaves]), n)
