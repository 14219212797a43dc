"""`links`: the schedule whose time and memory follow the links that are present.

It needs only a topological order, so one short program serves any feed-forward wiring, at any depth.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, PyTree

from swjax.arithmetic import ceil_div, round_up
from swjax.optim.hashing import Places
from swjax.topology.links import AnyArray, Links
from swjax.training.arrays import for_each_trial, namespace, put
from swjax.training.batches import Batch
from swjax.training.losses import Output
from swjax.training.parameters import place_in_layers
from swjax.training.schedules import sparse_kernels
from swjax.training.schedules.base import Backward, Result, Schedule, Wires
from swjax.training.schedules.native import in_one_kernel
from swjax.training.schedules.neuron_lists import list_links, owners_of_groups
from swjax.training.schedules.sparse_kernels import Rows, Shape, Tables
from swjax.training.schedules.work import Work

_VECTOR = 8
# LLVM unrolls a shorter loop over patterns, and then leaves it scalar.
_LEAST_VECTORS = 2
# A large network's values must stay near the second-level cache, so it takes fewer patterns at a time.
_MOST_SMALL_NEURONS, _BLOCK_WHEN_SMALL, _BLOCK_WHEN_LARGE = 400, 384, 128
_CHUNK = 4096
# Long groups spare work on a neuron's running sum, but leave more entries empty.
_SHORT_GROUP, _LONG_GROUP, _FAN_IN_FOR_LONG_GROUPS = 4, 8, 24


@dataclass(frozen=True)
class Sparse(Schedule):
    """The parameters are one flat array, in the order of each neuron's list of sources, with its bias last.

    Attributes:
        group: The number of links that the kernels take at a time.
        chunk: Where much of the room is empty, the optimiser takes so many entries at a time, and stops after the last
            link. With 0 it takes all entries at once.
    """

    name = "links"
    holds_any_link = True

    group: int = _SHORT_GROUP
    chunk: int = 0

    @classmethod
    def propose(cls, work: Work) -> Self | None:
        if work.hardware.platform != "cpu":
            return None
        if work.net.n_neurons <= _MOST_SMALL_NEURONS:
            return cls(work.net, work.equal_tiles(8), _BLOCK_WHEN_SMALL, room=work.room)
        has_long_lists = work.mean_links / work.net.n_fed >= _FAN_IN_FOR_LONG_GROUPS
        is_roomy = work.room - work.mean_links > 2 * _CHUNK
        group = _LONG_GROUP if has_long_lists else _SHORT_GROUP
        return cls(work.net, 1, _BLOCK_WHEN_LARGE, room=work.room, group=group, chunk=_CHUNK if is_roomy else 0)

    def step_seconds(self, work: Work) -> float:
        net = self.net
        entries = work.mean_links + (self.group + 1) / 2 * net.n_fed
        arithmetic = _width(work.batch) * (8.4e-11 * entries + 5e-10 * net.n_neurons)
        indexing = 4e-9 * entries * ceil_div(work.batch, self.block)
        update = 1e-10 * (entries if self.chunk else self.n_parameters) * work.update_cost
        unpacking = 3e-9 * net.n_weights if work.layered_update else 0
        return self.tile * ((arithmetic + update) * work.hardware.vector_time + indexing + unpacking + 4e-7)

    def compile_seconds(self, work: Work) -> float:
        views = 0.05 * len(self.net.sizes) if work.layered_update else 0
        return 1.05 + 0.06 * work.update_cost + views

    @property
    def n_parameters(self) -> int:
        """Each neuron may leave a group nearly empty. The last entry always is empty, for absent links to point to."""
        n_groups = self.room // self.group + self.net.n_fed + 1
        return round_up(n_groups * self.group, self.chunk or 1)

    def wire(self, links: Links) -> Wires:
        xp, n_inputs, n_fed, bias_row = namespace(links), self.net.sizes[0], self.net.n_fed, self.net.n_neurons
        n_entries, spare = self.n_parameters, self.n_parameters - 1
        layout = {"n_lists": n_fed, "group": self.group, "n_entries": n_entries}
        fed_source, fed_target = links.source - n_inputs, links.target - n_inputs

        def then_biases(of_links: AnyArray, of_biases: np.ndarray) -> AnyArray:
            return xp.concat([of_links, for_each_trial(of_biases, like=of_links)], axis=-1)

        incoming, entries = list_links(
            owner=then_biases(fed_target, np.arange(n_fed, dtype=np.int32)),
            other=then_biases(links.source, np.full(n_fed, bias_row, np.int32)),
            listed=then_biases(links.present, np.ones(n_fed, bool)),
            filler=bias_row,
            **layout,
        )
        link_entries, bias_entries = entries[..., : links.room], entries[..., links.room :]
        present = put(entries != spare, entries, n_entries)

        # The inputs need no deltas, so their links have no outgoing lists.
        from_fed = links.present & (fed_source >= 0)
        outgoing, outgoing_entries = list_links(fed_source, fed_target, from_fed, filler=n_fed, **layout)
        weight_entries = xp.where(from_fed, link_entries, spare).astype(np.uint32)
        outgoing_weights = put(weight_entries, outgoing_entries, n_entries, fill=spare)

        tables = Tables(incoming, owners_of_groups(incoming, self.group), outgoing, outgoing_weights)
        return Wires(links, link_entries, bias_entries, present, tables)

    def places(self, wires: Wires) -> Places:
        source = wires.tables.incoming.other.astype(jnp.int32)
        target = jnp.repeat(wires.tables.owners, self.group).astype(jnp.int32) + self.net.sizes[0]
        return Places(*(place.astype(jnp.uint32) for place in place_in_layers(self.net.sizes, source, target)))

    def update_entries(
        self, step: Callable[[Result, PyTree], Result], changing: Result, fixed: PyTree, wires: Wires
    ) -> Result:
        if not self.chunk:
            return step(changing, fixed)

        def is_per_entry(leaf: Array) -> bool:
            return jnp.shape(leaf) == (self.n_parameters,)

        def update_chunk(number: Array, updated: Result) -> Result:
            start = number * self.chunk

            def cut(leaf: Array) -> Array:
                return lax.dynamic_slice_in_dim(leaf, start, self.chunk) if is_per_entry(leaf) else leaf

            def paste(leaf: Array, part: Array) -> Array:
                return lax.dynamic_update_slice_in_dim(leaf, part, start, 0) if is_per_entry(leaf) else part

            # Each chunk starts from the same counts and keys, and gives the same new ones.
            current = jax.tree.map(lambda new, old: new if is_per_entry(old) else old, updated, changing)
            parts = step(*lax.optimization_barrier(jax.tree.map(cut, (current, fixed))))
            return jax.tree.map(paste, updated, parts)

        n_entries_in_use = wires.tables.incoming.first[-1].astype(jnp.int32) * self.group
        return lax.fori_loop(0, ceil_div(n_entries_in_use, self.chunk), update_chunk, changing)

    def map_trials(self, function: Callable[[PyTree], Result], trials: PyTree) -> Result:
        """Runs one trial after another, each in the cache by itself."""
        return lax.map(function, trials)

    def block_size(self, n_patterns: int) -> int:
        return min(n_patterns, round_up(super().block_size(n_patterns), _VECTOR))

    def forward(self, params: Array, wires: Wires, batch: Batch) -> tuple[Output, Rows]:
        arguments = params, wires.tables.incoming, _widened(batch.x), batch.scaling
        values, net_input = in_one_kernel(sparse_kernels.forward, Shape(self.net, self.group), *arguments)
        activated = values[-1 - self.net.sizes[-1] : -1]
        return self.output(net_input[:, : batch.size], activated[:, : batch.size]), values

    def backward(self, params: Array, wires: Wires, values: Rows, delta: Rows) -> Backward:
        arguments = params, wires.tables, values, _widened(delta)
        return Backward(*in_one_kernel(sparse_kernels.backward, Shape(self.net, self.group), *arguments))


def _width(n_patterns: int) -> int:
    """The kernels take whole vectors of patterns; but so few that they would fill only half of one stay scalar."""
    if 2 * n_patterns <= _VECTOR:
        return n_patterns
    return max(round_up(n_patterns, _VECTOR), _LEAST_VECTORS * _VECTOR)


def _widened(rows: Float[Array, "neurons patterns"]) -> Float[Array, "neurons width"]:
    return jnp.pad(rows, ((0, 0), (0, _width(rows.shape[1]) - rows.shape[1])))
