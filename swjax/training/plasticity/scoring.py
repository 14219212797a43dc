"""Calls a rule's two scores, with what each of them names."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree, UInt32

from swjax.optim.hashing import mix
from swjax.signatures import call_by_name
from swjax.topology.layers import layer_of
from swjax.topology.links import Links
from swjax.training.optimizer.moments import OptState
from swjax.training.plasticity.grids import DenseGradient
from swjax.training.plasticity.rules import Plasticity
from swjax.training.plasticity.selection import packed_to_front, places_among

_STREAM_OF_KEEP, _STREAM_OF_GROW = 0, 1


class Evidence(NamedTuple):
    """What the scores may look at in one change of a wiring. Whatever they do not name may be None.

    Attributes:
        opt_state: The optimiser's state, in which each tree beside the parameters is an array with a number a slot.
        dense_gradient: Gives the gradient of any links, present or not.
    """

    seed: UInt32[Array, ""]
    progress: Float[Array, ""] | None
    weight: Float[Array, " room"]
    gradient: Float[Array, " room"] | None = None
    age: Float[Array, " room"] | None = None
    opt_state: OptState = None
    dense_gradient: DenseGradient | None = None


@dataclasses.dataclass(frozen=True)
class Scorer:
    """A rule that `examine` has found sound. Two are equal if they compute the same, so they share compiled programs.

    Attributes:
        keep_is_elementwise, grow_is_elementwise: Whether the score treats each link by itself. It then needs no call
            for each layer, and no layer held whole.
        reads_traced_values: Whether a score closes over a value of the user's `jit`, which no cached program may keep.
    """

    rule: Plasticity = dataclasses.field(compare=False)
    fingerprint: str
    keep_is_elementwise: bool
    grow_is_elementwise: bool
    reads_traced_values: bool

    def keep(self, links: Links, evidence: Evidence) -> Float[Array, " room"]:
        """The score for keeping the link in each slot."""
        facts = facts_of_links(self.rule, links, evidence)
        if self.keep_is_elementwise:
            return call_keep(self.rule, facts, links.n_neurons, evidence.seed, evidence.progress)
        layer_of_link = jnp.asarray(layer_of(links.layers))[links.target]

        def score_layer(layer: Array, scores: Array) -> Array:
            is_here = layer_of_link == layer
            seed = mix(evidence.seed, layer)
            found = call_keep(self.rule, only_of(facts, is_here, links.room), links.n_neurons, seed, evidence.progress)
            return jnp.where(is_here, found[places_among(is_here)], scores)

        return jax.lax.fori_loop(1, len(links.layers), score_layer, jnp.zeros(links.room, jnp.float32))


def facts_of_links(rule: Plasticity, links: Links, evidence: Evidence) -> dict[str, PyTree]:
    """What `keep` names, of all that has a number for each slot."""
    offered = {name: getattr(evidence, name) for name in ("weight", "gradient", "age", "opt_state")}
    offered |= {"source": links.source, "target": links.target, "present": links.present}
    return {name: offered[name] for name in sorted(offered.keys() & rule.named_by_keep)}


def only_of(facts: dict[str, PyTree], chosen: Bool[Array, " room"], length: int) -> dict[str, PyTree]:
    """The facts of the chosen links, followed by empty slots up to `length`."""

    def select(values: Array) -> Array:
        return packed_to_front(values, chosen, length) if values.shape == chosen.shape else values

    selected = jax.tree.map(select, facts)
    if "age" in selected:  # A score may divide by it.
        selected["age"] = jnp.maximum(selected["age"], 1)
    return selected


def call_keep(rule: Plasticity, facts: dict[str, PyTree], n_neurons: int, seed: Array, progress: Array | None) -> Array:
    """The scores of `keep` for the links that these facts describe."""
    return _call(rule.keep, mix(seed, _STREAM_OF_KEEP), **facts, n_neurons=n_neurons, progress=progress)


def call_grow(rule: Plasticity, gradient: Array | None, mask: Array, seed: Array, progress: Array | None) -> Array:
    """The scores of `grow` for a [sources, targets] matrix. Its mask has numbers, so that products count paths."""
    assert callable(rule.grow)
    offered = {"gradient": gradient, "mask": mask.astype(jnp.float32), "progress": progress}
    return _call(rule.grow, mix(seed, _STREAM_OF_GROW), **offered)


def _call(score: Callable[..., Array], seed: Array, **offered: Any) -> Array:
    with jax.default_matmul_precision("highest"):
        return jnp.asarray(call_by_name(score, key=jax.random.key(seed), **offered), jnp.float32)
