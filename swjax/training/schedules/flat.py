"""Parameters as one flat array, for the schedules that update them all in a single kernel.

Each entry is a link from a source to a target. A bias is a link from one more neuron, number N, whose output is 1.
"""

import abc
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from swjax.optim.hashing import Places
from swjax.topology.layers import layer_of
from swjax.training.architecture import Dense
from swjax.training.schedules.base import Schedule, Wires


class Flat(Schedule):
    @abc.abstractmethod
    def ends(self, wires: Wires) -> tuple[Any, Any]:
        """The source and the target of each entry, as int32 arrays that broadcast against `wires.present`."""

    def pack(self, dense: Dense, wires: Wires) -> Array:
        matrix = with_biases(dense)
        xp = matrix.__array_namespace__()
        return xp.take_along_axis(matrix.reshape(*matrix.shape[:-2], -1), self._cells(wires), axis=-1)

    def unpack(self, params: Array, wires: Wires) -> Dense:
        n, xp = self.net.n_neurons, params.__array_namespace__()
        matrix = xp.zeros((*params.shape[:-1], (n + 1) * n), params.dtype)
        cells, values = self._cells(wires), xp.where(wires.present, params, xp.zeros_like(params))
        if isinstance(params, np.ndarray):
            np.put_along_axis(matrix, cells, values, axis=-1)
        else:
            matrix = xp.put_along_axis(matrix, cells, values, axis=-1, inplace=False)
        rows = matrix.reshape(*params.shape[:-1], n + 1, n)
        return {"w": rows[..., :n, :], "b": rows[..., n, :]}

    def places(self, wires: Wires) -> Places:
        sizes = np.array(self.net.sizes, np.int32)
        layers = np.pad(layer_of(self.net.sizes), (0, 1))
        starts = np.cumsum(sizes) - sizes
        layer, start, width = (jnp.asarray(values, jnp.int32) for values in (layers, starts[layers], sizes[layers]))
        source, target = self.ends(wires)
        # `Architecture.sources` puts the nearest earlier layer first, and the target's own layer last.
        earlier = layer[source] < layer[target]
        first_row = start[target] - jnp.where(earlier, start[source] + width[source], 0)
        is_weight = source < self.net.n_neurons
        row = jnp.where(is_weight, first_row + source - start[source], 0)
        leaf = 2 * (layer[target] - 1) + is_weight.astype(jnp.int32)
        index = row * width[target] + target - start[target]
        return Places(leaf.astype(jnp.uint32), index.astype(jnp.uint32))

    def _cells(self, wires: Wires) -> Any:
        """Each entry's flat index in `with_biases`. Absent ones get cell 0, a link to an input, which nothing has."""
        source, target = self.ends(wires)
        return wires.present.__array_namespace__().where(wires.present, source * self.net.n_neurons + target, 0)


def with_biases(dense: Dense) -> Any:
    """[source, target], with the biases as the last row."""
    return dense["w"].__array_namespace__().concat([dense["w"], dense["b"][..., None, :]], axis=-2)
