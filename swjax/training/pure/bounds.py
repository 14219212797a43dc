"""What a program may assume of a user's wiring, and the choice among programs when tracing hides it."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from swjax.arithmetic import round_up
from swjax.topology.batching import batch_max
from swjax.topology.layers import Sizes, count_possible_links, count_regular_links, layer_of, spans
from swjax.topology.links import Links, is_traced, reach_of, to_links
from swjax.training.architecture import Architecture
from swjax.training.schedules import choice
from swjax.training.schedules.base import Result, Schedule
from swjax.training.schedules.work import Hardware, Work

Wiring = Links | Bool[Array, "*trials neurons neurons"]

# From this many links on, it pays to compile further programs for the cases that are likely and quick.
_LINKS_OF_A_LARGE_NETWORK = 20_000
_SHARE_OF_A_SPARSE_MASK = 1 / 8


class Bounds(NamedTuple):
    """Limits on a wiring.

    Attributes:
        span: The most layers that a link advances.
        within: Whether a link may join two neurons of one layer.
        room: The most links, or None where their number does not matter.
    """

    span: int
    within: bool
    room: int | None

    def applied_to(self, net: Architecture) -> Architecture:
        return dataclasses.replace(net, span=self.span, within=self.within)


def as_links(wiring: Wiring, sizes: Sizes, room: int | None = None) -> Links:
    """Links as they are, or those of a mask."""
    return wiring if isinstance(wiring, Links) else to_links(wiring, sizes, room)


def bounds_to_compile(wiring: Wiring, sizes: Sizes) -> tuple[Bounds, ...]:
    """The bounds of a wiring that can be seen. For a traced one they are a few guesses, of which the last holds any."""
    if not is_traced(wiring):
        if isinstance(wiring, Links):
            return (Bounds(*reach_of(wiring), wiring.room),)
        links = to_links(wiring, sizes)
        return (Bounds(*reach_of(links), roomy(links.room)),)

    full_span, n_regular = len(sizes) - 1, count_regular_links(sizes)
    n_within = sum(width * (width - 1) // 2 for width in sizes[1:])
    guesses = [Bounds(full_span, False, count_possible_links(sizes))]
    if n_within:
        guesses.append(Bounds(full_span, True, count_possible_links(sizes) + n_within))
    if n_regular >= _LINKS_OF_A_LARGE_NETWORK:
        sparse = Bounds(full_span, True, int(_SHARE_OF_A_SPARSE_MASK * n_regular))
        adjacent = Bounds(1, False, n_regular)
        guesses = [adjacent, *guesses] if isinstance(wiring, Links) else [sparse, adjacent, *guesses]
    if isinstance(wiring, Links):
        guesses = [bounds._replace(room=wiring.room) for bounds in guesses]
    return tuple(dict.fromkeys(guesses))


def roomy(n_links: int) -> int:
    """Room for these links and up to a quarter more, so that wirings of about one size share a program."""
    step = 2 ** max(n_links.bit_length() - 3, 0)
    return max(round_up(n_links, step), 1)


def work_within(bounds: Bounds, net: Architecture, **facts: int | float | bool) -> Work:
    """The work of training such wirings. Where there is room for more, they are taken to have the regular links."""
    room = bounds.room or 0
    mean_links = min(room, count_regular_links(net.sizes))
    hardware = Hardware(jax.default_backend(), simd=choice.simd_width())
    return Work(bounds.applied_to(net), mean_links, room, hardware=hardware, has_options=False, **facts)  # type: ignore[arg-type]


def choose_schedules(guesses: Iterable[Bounds], choose: Callable[[Bounds], Schedule]) -> list[tuple[Bounds, Schedule]]:
    """A schedule for each guess, leaving out those that the next guess's schedule serves as well."""
    chosen: list[tuple[Bounds, Schedule]] = []
    for bounds in reversed(list(guesses)):
        schedule = choose(bounds)
        if chosen and _serves_as_well(chosen[0][1], schedule):
            continue
        chosen.insert(0, (bounds, schedule))
    return chosen


def run_first_that_fits(
    wiring: Wiring, sizes: Sizes, options: Sequence[tuple[Bounds, Schedule]], run: Callable[[Schedule], Result]
) -> Result:
    """Runs the first schedule whose bounds hold the wiring, and all the others of its stack or `vmap`."""
    if len(options) == 1:
        return run(options[0][1])
    # Under `vmap` the choice must be one for all trials, or every branch would run.
    exceeded = [batch_max(_exceeds(wiring, sizes, bounds).astype(jnp.int32)) for bounds, _ in options[:-1]]
    first_that_fits = jnp.argmin(jnp.stack([*exceeded, jnp.int32(0)]))
    return jax.lax.switch(first_that_fits, [functools.partial(run, schedule) for _, schedule in options])


def _serves_as_well(general: Schedule, special: Schedule) -> bool:
    if general.holds_any_link and special.holds_any_link:
        return general.room <= 2 * special.room  # Empty room costs only the optimiser's time.
    return general == special


def _exceeds(wiring: Wiring, sizes: Sizes, bounds: Bounds) -> Bool[Array, ""]:
    least_advance = 0 if bounds.within else 1
    if isinstance(wiring, Links):
        layer = jnp.asarray(layer_of(sizes))
        advance = layer[wiring.target] - layer[wiring.source]
        return (wiring.present & ((advance < least_advance) | (advance > bounds.span))).any()
    is_outside = (spans(sizes) < least_advance) | (spans(sizes) > bounds.span)
    exceeds = (wiring & np.broadcast_to(is_outside, wiring.shape)).any()
    return exceeds if bounds.room is None else exceeds | (wiring.sum((-2, -1)).max() > bounds.room)
