"""`kernel`: the backend whose time and memory follow the links that are present.

It needs only a topological order, so the same compiled loops serve any feed-forward wiring, at any depth.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import jax
import numpy as np
from jax import lax
from jaxtyping import Array, PyTree

from swjax.arithmetic import ceil_div, round_up
from swjax.topology.batching import batch_max
from swjax.topology.links import Links
from swjax.training.architecture import Architecture
from swjax.training.arrays import namespace
from swjax.training.backends.base import Backend, Backward, Result, Wires
from swjax.training.backends.work import Work, simd_width
from swjax.training.batches import Batch, Patterns, Selection
from swjax.training.host import in_runs, on_host
from swjax.training.kernel.calls import SPARE_ENTRIES, KernelCalls, Lists, NeuronTable
from swjax.training.losses import Output
from swjax.training.optimizer.moments import map_beside_parameters

# A row's vectors must all fit in the registers, and are enough to keep the CPU's multipliers busy.
_MOST_VECTORS = 8
_CHUNK = 8192
_NEURONS_IN_THE_FIRST_CACHE = 400
# The trials of a tile share the cost of each call. Their values together should stay in the second-level cache.
_MOST_IN_A_TILE, _VALUES_IN_A_TILE = 16, 2**16
# A call on so many values costs little beside its work. A wider tile would only wait longer for its last trial to end.
_VALUES_IN_A_LONG_CALL = 2**19


@dataclass(frozen=True)
class Kernel(Backend):
    """The parameters are one flat array, in the order of each neuron's list of sources, with its bias last.

    Attributes:
        lanes: The number of float32 numbers in one of the CPU's vectors.
        chunk: Where much of the room is empty, the optimiser takes so many entries at a time, and stops after the last
            link. With 0 it takes all entries at once.
        reaches_inputs: Whether the backward pass also finds the deltas of the inputs.
    """

    name = "kernel"
    holds_any_link = True

    block: int = 64
    lanes: int = 8
    chunk: int = 0
    reaches_inputs: bool = False

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        if work.hardware.platform != "cpu" or not work.may_use_kernel:
            return None
        lanes = work.hardware.simd
        block = _MOST_VECTORS * lanes
        n_values = work.net.n_neurons * min(round_up(work.batch, lanes), block)
        chunk = _CHUNK if work.room - work.mean_links > 2 * _CHUNK else 0
        most_trials = min(_VALUES_IN_A_TILE // n_values, _MOST_IN_A_TILE)
        if _has_least_squares(work.net):
            most_trials = min(most_trials, _VALUES_IN_A_LONG_CALL // (work.net.n_neurons * work.batch))
        tile = 1 if chunk or work.gathers_rows else work.equal_tiles(most_trials)
        return cls(work.net, tile, block, room=work.room, lanes=lanes, chunk=chunk)

    @classmethod
    def on_this_cpu(cls, net: Architecture, room: int, tile: int = 1) -> Self:
        """The kernel for a few passes on the host, whichever backend trains."""
        return cls(net, tile, _MOST_VECTORS * simd_width(), room=room, lanes=simd_width())

    def step_seconds(self, work: Work) -> float:
        net = self.net
        n_entries = work.mean_links + net.n_fed
        n_vectors, n_blocks = ceil_div(work.batch, self.lanes), ceil_div(work.batch, self.block)
        for_each_entry = 5e-10 if net.n_neurons <= _NEURONS_IN_THE_FIRST_CACHE else 8e-10
        is_one_call = _has_least_squares(net) and not work.gathers_rows
        neurons = 5e-9 * net.n_fed + (1e-9 if is_one_call else 5e-9) * net.sizes[0]
        passes = n_vectors * (for_each_entry * n_entries + neurons) + n_blocks * (1.2e-9 * n_entries + neurons)
        update = 1e-10 * (n_entries if self.chunk else self.n_parameters) * work.update_cost * work.hardware.vector_time
        unpacking = 3e-9 * self.net.n_weights if work.layered_update else 0
        listing = 7e-9 * self.room if work.wires_each_step else 0
        return self.tile * (passes + update + unpacking + listing) + 1e-6 * (1 if is_one_call else n_blocks)

    def compile_seconds(self, work: Work) -> float:
        views = 0.05 * len(self.net.sizes) if work.layered_update else 0
        return 1.05 + 0.06 * work.update_cost + views

    @property
    def calls(self) -> KernelCalls:
        return KernelCalls(self.net, self.lanes, self.reaches_inputs)

    @property
    def n_parameters(self) -> int:
        return round_up(self.room + self.net.n_fed + SPARE_ENTRIES, self.chunk or self.lanes)

    def wire(self, links: Links) -> Wires:
        xp = namespace(links)
        listed = self._list_on_host(links) if xp is np else self.calls.list_links(links, self.n_parameters)
        lists, link_entries, bias_entries = listed
        present = xp.arange(self.n_parameters) < lists.n_entries_in_use[..., None]
        return Wires(links, link_entries, bias_entries, present, lists)

    def _list_on_host(self, links: Links) -> tuple[Lists, Array, Array]:
        """Lists a tile at a time, so that any number of trials takes one compiled program."""
        trials = links.source.shape[:-1]
        stack = jax.tree.map(lambda ends: ends.reshape(-1, links.room), links)
        with on_host(), jax.ensure_compile_time_eval():
            listed = in_runs(functools.partial(_list_each, self.calls, self.n_parameters), stack, self.tile)
        return jax.tree.map(lambda array: array.reshape(*trials, -1), listed)

    def update_entries(
        self, step: Callable[[Result, PyTree], Result], changing: Result, fixed: PyTree, wires: Wires
    ) -> Result:
        if not self.chunk:
            return step(changing, fixed)

        def map_entries(function: Callable[..., Array], *trees: PyTree) -> PyTree:
            return map_beside_parameters(function, wires.present, *trees)

        def cut(whole: Array, number: Array | int) -> Array:
            return lax.dynamic_slice_in_dim(whole, number * self.chunk, self.chunk)

        def update_chunk(number: Array, carried: tuple[Result, Result]) -> tuple[Result, Result]:
            def paste(whole: Array, part: Array) -> Array:
                return lax.dynamic_update_slice_in_dim(whole, part, number * self.chunk, 0)

            updated, chunk = carried
            fixed_chunk = lax.optimization_barrier(map_entries(lambda whole: cut(whole, number), fixed))
            updated = map_entries(paste, updated, step(chunk, fixed_chunk))
            # The next chunk starts from the same counts and keys as this one, and gives the same new ones.
            return updated, map_entries(lambda whole, _: cut(whole, number + 1), updated, chunk)

        # Each chunk is cut one turn ahead. If the step read the arrays that it overwrites, XLA would copy them whole.
        first_chunk = map_entries(lambda whole: cut(whole, 0), changing)
        n_chunks = ceil_div(batch_max(wires.tables.n_entries_in_use), self.chunk)
        updated, _ = lax.fori_loop(0, n_chunks, update_chunk, (changing, first_chunk))
        return updated

    def map_trials(self, function: Callable[[PyTree], Result], trials: PyTree) -> Result:
        """A lone trial needs no `vmap`, under which XLA would gather and scatter where it could slice."""
        return lax.map(function, trials) if self.tile == 1 else jax.vmap(function)(trials)

    def block_size(self, n_patterns: int) -> int:
        return min(n_patterns, round_up(super().block_size(n_patterns), self.lanes))

    def gather(self, patterns: Patterns) -> Batch:
        if isinstance(patterns, Selection) and self.calls.can_fetch(patterns):
            return patterns.with_inputs(self.calls.fetch(patterns))
        return patterns.gathered()

    def forward(self, params: Array, wires: Wires, batch: Batch) -> tuple[Output, NeuronTable]:
        values, net_input = self.calls.forward(wires.tables, params, batch.x, batch.size)
        activated = net_input if self.net.output_activation == "linear" else values[-1 - self.net.sizes[-1] : -1]
        return self.output(net_input[:, : batch.size], activated[:, : batch.size]), values

    def backward(self, params: Array, wires: Wires, values: NeuronTable, delta: NeuronTable) -> Backward:
        return Backward(*self.calls.backward(wires.tables, params, values, delta))

    @jax.named_scope("passes")  # This names the call in a profile.
    def least_squares(self, params: Array, wires: Wires, patterns: Patterns) -> tuple[Array, Array] | None:
        """On small networks, going back to XLA for each block's loss would take as long as a pass."""
        if not (_has_least_squares(self.net) and isinstance(patterns, Batch) and patterns.counted is None):
            return None
        return self.calls.least_squares(wires.tables, params, patterns, self.block_size(patterns.size))


def _has_least_squares(net: Architecture) -> bool:
    """Whether the kernel can take the loss itself, which it does for one output at a time."""
    return net.loss == "squared" and net.output_activation != "softmax"


@jax.jit(static_argnums=(0, 1))
def _list_each(calls: KernelCalls, n_entries: int, stack: Links) -> tuple[Lists, Array, Array]:
    return jax.vmap(lambda links: calls.list_links(links, n_entries))(stack)
