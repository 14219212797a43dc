"""What the backends share that keep an entry for every link that a network may have, present or not."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from swjax.optim.hashing import Places
from swjax.topology.links import AnyArray, Links
from swjax.training.architecture import Architecture
from swjax.training.arrays import for_each_trial, namespace
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.parameters import (
    Layered,
    existing,
    flat_to_layers,
    keep,
    layered_shapes,
    layers_to_flat,
    place_in_layers,
)


class DenseBackend(Backend):
    """The flat order of the entries is that of the layered form's leaves."""

    @property
    def n_parameters(self) -> int:
        return self.net.n_weights

    def wire(self, links: Links) -> Wires:
        net = self.net
        fed_neurons = np.arange(net.sizes[0], net.n_neurons, dtype=np.int32)
        link_entries = keep(links.present, self._entries(links.source, links.target))
        bias_entries = self._entries(np.full_like(fed_neurons, net.n_neurons), fed_neurons)
        wires = Wires(links, link_entries, for_each_trial(bias_entries, like=link_entries), present=None)
        return wires._replace(present=self.pack(existing(links, net.sizes), wires))

    def places(self, wires: Wires) -> Places:
        shapes, tree = jax.tree.flatten(layered_shapes(self.net))
        leaves = [jnp.full(leaf.shape, number, jnp.uint32) for number, leaf in enumerate(shapes)]
        indices = [jnp.arange(math.prod(leaf.shape), dtype=jnp.uint32).reshape(leaf.shape) for leaf in shapes]
        places = Places(*(self.from_layers(jax.tree.unflatten(tree, part), self.net) for part in (leaves, indices)))
        # They are the same in every trial.
        return jax.tree.map(lambda leaf: leaf[..., None], places) if self.trial_axis else places

    def move(self, values: Array, before: Wires, after: Wires) -> Array:
        """Every link has its entry, whatever the wiring."""
        return values

    def as_layers(self, params: Params, net: Architecture) -> Layered | None:
        return flat_to_layers(params, net) if self._has_layers_of(net) else None

    def from_layers(self, layered: Layered, net: Architecture) -> Params | None:
        return layers_to_flat(layered) if self._has_layers_of(net) else None

    def _has_layers_of(self, net: Architecture) -> bool:
        return (net.sizes, net.span, net.within) == (self.net.sizes, self.net.span, self.net.within)

    def _entries(self, source: Int[AnyArray, " links"], target: Int[AnyArray, " links"]) -> Int[AnyArray, " links"]:
        leaf_sizes = [math.prod(leaf.shape) for leaf in jax.tree.leaves(layered_shapes(self.net))]
        leaf_starts = namespace(source).asarray(np.cumsum([0, *leaf_sizes]), np.int32)
        leaf, index = place_in_layers(self.net.sizes, source, target)
        return leaf_starts[leaf] + index
