"""The kernels as JAX functions of one trial. Under `vmap`, one call serves all the trials."""

import functools
import importlib
import threading
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from swjax.arithmetic import round_up
from swjax.topology.layers import layer_of
from swjax.topology.links import Links
from swjax.training.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS
from swjax.training.architecture import Architecture
from swjax.training.batches import Batch, ColumnScaling, Selection
from swjax.training.stacks import over_all_trials

# The gradient is written four entries at a time, which may reach this far past the last link.
SPARE_ENTRIES = 4
# A layer is cut into bands only as far as its runs keep this many links on average.
LINKS_IN_A_BANDED_RUN = 16

# A row for each neuron, with a number for each pattern.
NeuronTable = Float[Array, "neurons width"]

_compiling = threading.Lock()


class Lists(NamedTuple):
    """Each neuron's links, as `lists.py` describes them."""

    n_runs: Int[Array, " 1"]
    run_starts: Int[Array, " most_runs_and_one"]
    run_neurons: Int[Array, " most_runs_and_one"]
    run_kinds: Int[Array, " most_runs_and_one"]
    sources: Int[Array, " entries"]
    first_out: Int[Array, " neurons_and_one"]
    targets: Int[Array, " entries"]
    entries: Int[Array, " entries"]

    @property
    def n_entries_in_use(self) -> Int[Array, "*trials"]:
        return self.run_starts[..., -1]


class Neurons(NamedTuple):
    """How a network's neurons are numbered. An activation's number is its place in the table of them."""

    n_inputs: int
    first_with_delta: int
    first_output: int
    n_all: int
    hidden_activation: int
    output_activation: int


class KernelCalls(NamedTuple):
    """The kernels for one architecture.

    Attributes:
        lanes: The number of float32 numbers in one of the CPU's vectors.
        reaches_inputs: Whether the backward pass goes on to the inputs, whose deltas are their gradient.
    """

    net: Architecture
    lanes: int
    reaches_inputs: bool = False

    def list_links(self, links: Links, n_entries: int) -> tuple[Lists, Int[Array, " room"], Int[Array, " fed"]]:
        """The lists; and the entry of each slot's weight, and of each bias."""
        net, n_layers = self.net, len(self.net.sizes)
        assert n_entries >= links.room + net.n_fed + SPARE_ENTRIES
        most_runs = net.n_fed + links.room // LINKS_IN_A_BANDED_RUN
        sizes = net.sizes[0], net.n_neurons, n_layers, self._first_with_delta, links.room, n_entries, most_runs
        tables = np.cumsum([0, *net.sizes]), layer_of(net.sizes), links.source, links.target
        of_lists = 1, *[most_runs + 1] * 3, n_entries, net.n_neurons + 1, n_entries, n_entries
        lengths = *of_lists, links.room, net.n_fed, *[n_layers] * 4
        results = [jax.ShapeDtypeStruct((length,), jnp.int32) for length in lengths]
        listed = self._call("lists.list_links", self.lanes, sizes, [jnp.int32(table) for table in tables], results)
        entry_of_slot, entry_of_bias, *_ = listed[len(of_lists) :]
        return Lists(*listed[: len(of_lists)]), entry_of_slot, entry_of_bias

    def can_fetch(self, patterns: Selection) -> bool:
        return patterns.x.dtype in (np.uint8, np.float32) and patterns.x.shape[1] >= self.lanes

    def fetch(self, patterns: Selection) -> NeuronTable:
        """A row for every neuron, of which the inputs' are filled in. `forward` fills in the others."""
        return self._fetch(patterns, self.net.n_neurons + 1, self._width(patterns.size))

    def turned(self, matrix: Array, n_rows: int | None = None) -> Array:
        """The transpose of a matrix, or of its first `n_rows`. XLA takes several times as long."""
        rows = Selection(matrix, matrix[:, :0], jnp.arange(n_rows or len(matrix), dtype=jnp.int32))
        if not self.can_fetch(rows):
            return matrix[:n_rows].T
        return self._fetch(rows, matrix.shape[1], max(rows.size, self.lanes))[:, : rows.size]

    def _fetch(self, patterns: Selection, n_rows: int, width: int) -> NeuronTable:
        table_length, n_inputs = patterns.x.shape
        sizes = n_inputs, width, patterns.x.dtype == np.uint8, patterns.input_scaling is not None
        unread = np.zeros((len(ColumnScaling._fields), n_inputs), np.float32)
        scaling = [jnp.float32(numbers) for numbers in patterns.input_scaling or unread]
        numbers = jnp.pad(patterns.numbers.astype(jnp.int32), (0, width - patterns.size)).clip(0, table_length - 1)
        arrays = patterns.x, numbers, *scaling
        return self._call("fetching.fetch", self.lanes, sizes, arrays, [_floats(n_rows, width)])[0]

    def forward(
        self, lists: Lists, weights: Array, inputs: NeuronTable, n_patterns: int
    ) -> tuple[NeuronTable, NeuronTable]:
        """The values of all neurons and of the biases' source; and the net inputs of the outputs.

        `inputs` is [input, pattern], or else what `fetch` gave. The results' rows are widened to whole vectors.
        """
        net, width = self.net, self._width(n_patterns)
        assert weights.dtype == inputs.dtype == np.float32  # The kernel would misread any other type.
        results = [_floats(net.n_neurons + 1, width), _floats(net.sizes[-1], width)]
        is_fetched = inputs.shape == results[0].shape
        sizes = *self._neurons, n_patterns, 0 if is_fetched else net.sizes[0]
        arrays = *lists, weights, inputs
        values, net_inputs = self._call("entries.forward", width, sizes, arrays, results, in_place=is_fetched)
        return values, net_inputs

    def backward(
        self, lists: Lists, weights: Array, values: NeuronTable, loss_deltas: NeuronTable
    ) -> tuple[Array, NeuronTable]:
        """The gradient and the deltas, from the loss's derivative [output, pattern] by the outputs' net inputs."""
        width = values.shape[1]
        assert weights.dtype == values.dtype == np.float32 and loss_deltas.shape[1] <= width
        sizes = *self._neurons, loss_deltas.shape[1], len(weights)
        results = [_floats(len(weights)), _floats(self.net.n_neurons - self._first_with_delta, width)]
        arrays = *lists, weights, values, loss_deltas.astype(jnp.float32)
        gradient, deltas = self._call("entries.backward", width, sizes, arrays, results)
        return gradient, deltas

    def least_squares(self, lists: Lists, weights: Array, batch: Batch, block: int) -> tuple[Array, Array]:
        """The gradient of the squared loss on a whole batch, and each output's sum of squared errors."""
        net, width = self.net, self._width(block)
        assert weights.dtype == np.float32
        sizes = *self._neurons, batch.size, len(weights)
        results = [_floats(len(weights)), _floats(net.sizes[-1])]
        scratch = [
            _floats(len(weights)),
            *[_floats(net.n_neurons + 1, width)] * 2,
            *[_floats(net.sizes[-1], width)] * 2,
        ]
        arrays = *lists, weights, jnp.float32(batch.x), jnp.float32(batch.y)
        gradient, squares = self._call("entries.least_squares", width, sizes, arrays, results, scratch=scratch)
        return gradient, squares

    @property
    def _neurons(self) -> Neurons:
        net, table = self.net, list(ACTIVATIONS.values())
        activations = ACTIVATIONS[net.activation], OUTPUT_ACTIVATIONS[net.output_activation]
        first_output = net.n_neurons - net.sizes[-1]
        return Neurons(
            net.sizes[0], self._first_with_delta, first_output, net.n_neurons, *map(table.index, activations)
        )

    @property
    def _first_with_delta(self) -> int:
        return 0 if self.reaches_inputs else self.net.sizes[0]

    def _width(self, n_patterns: int) -> int:
        return round_up(n_patterns, self.lanes)

    def _call(
        self,
        function: str,
        width: int,
        sizes: Sequence[int],
        arrays: Sequence[ArrayLike],
        results: Sequence[jax.ShapeDtypeStruct],
        in_place: bool = False,
        scratch: Sequence[jax.ShapeDtypeStruct] = (),
    ) -> list[Array]:
        """Calls a kernel with `sizes` and then the arrays. If `in_place`, the last array becomes the first result.

        The `scratch` arrays follow the results. All the trials use the same ones in turn, so they stay in the cache.
        """
        name = _registered(function, width, self.lanes)

        def on_stack(count: int, stack: list[Array]) -> list[Array]:
            flat = [array.reshape(len(array), -1) for array in stack]
            if in_place:
                flat[-1] = jnp.broadcast_to(flat[-1], (count, flat[-1].shape[1]))
            shapes = [jax.ShapeDtypeStruct((count, result.size), result.dtype) for result in results]
            shapes += [jax.ShapeDtypeStruct((1, array.size), array.dtype) for array in scratch]
            call = jax.ffi.ffi_call(name, shapes, input_output_aliases={len(flat): 0} if in_place else None)
            outputs = call(np.array([sizes], np.int32), *flat)[: len(results)]
            return [output.reshape(count, *result.shape) for output, result in zip(outputs, results, strict=True)]

        return over_all_trials(on_stack, list(arrays))


def _floats(*shape: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, jnp.float32)


@functools.cache
def _registered(function: str, width: int, lanes: int) -> str:
    """XLA's name for the kernel "module.function". Numba is imported only now."""
    module, name = function.split(".")
    with _compiling:
        from swjax.training.kernel.bridge import register

        return register(getattr(importlib.import_module(f"{__package__}.{module}"), name), width, lanes)
