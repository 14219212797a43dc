"""How far a user's links reach, which decides the backend. Where tracing hides that, they may reach anywhere."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from swjax.topology.batching import batch_max
from swjax.topology.layers import count_regular_links, layer_of
from swjax.topology.links import Links, is_traced, reach_of
from swjax.training.architecture import Architecture
from swjax.training.backends.base import Backend, Result
from swjax.training.backends.work import Hardware, Work, simd_width


class Reach(NamedTuple):
    """What is known of a wiring when it is compiled.

    Attributes:
        span: The most layers that a link advances.
        within: Whether a link joins two neurons of one layer, or None if tracing hides that.
        room: The number of slots.
    """

    span: int
    within: bool | None
    room: int

    @classmethod
    def of(cls, links: Links) -> Self:
        span, within = (len(links.layers) - 1, None) if is_traced(links) else reach_of(links)
        return cls(span, within, links.room)

    def work(self, net: Architecture, **facts: Any) -> Work:
        """The work of training such wirings. Where there is room for more, they are taken to have the regular links."""
        n_regular = count_regular_links(net.sizes)
        return Work(
            net=dataclasses.replace(net, span=self.span, within=bool(self.within)),
            mean_links=min(self.room, n_regular),
            room=self.room,
            hardware=Hardware(jax.default_backend(), simd=simd_width()),
            has_options=False,
            may_be_sparse=self.within is None and self.room > n_regular,
            **facts,
        )


def run_on_suited_backend(
    reach: Reach, links: Links, choose: Callable[[Reach], Backend], run: Callable[[Backend], Result]
) -> Result:
    """Runs the chosen backend. If that cannot hold what a traced wiring may have, a second stands by for that case."""
    backend = choose(reach)
    if reach.within is not None or backend.holds_any_link or max(links.layers[1:]) == 1:
        return run(backend)
    # Under `vmap` the choice must be one for all trials, or both backends would run.
    needs_second = batch_max(_has_links_within_layers(links).astype(jnp.int32)) > 0
    return jax.lax.cond(needs_second, lambda: run(choose(reach._replace(within=True))), lambda: run(backend))


def _has_links_within_layers(links: Links) -> Bool[Array, ""]:
    layer = jnp.asarray(layer_of(links.layers))
    return (links.present & (layer[links.source] == layer[links.target])).any()
