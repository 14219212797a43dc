"""One change of a wiring, in link form. A link that stays keeps its slot, and a new one takes a dropped one's.

A link belongs to the layer that it leads into. Moving links leaves each layer as many as it had, so a shortcut
competes only with the other links into its layer.
"""

import collections
import inspect
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from swjax.optim.hashing import mix
from swjax.topology.layers import Sizes, layer_of
from swjax.topology.links import AnyArray, Links
from swjax.training.arrays import count_each, namespace, put
from swjax.training.objective import Signals
from swjax.training.plasticity import growth
from swjax.training.plasticity.growth import NEVER_LINKED, Candidates, Grid
from swjax.training.plasticity.rules import Plasticity
from swjax.training.plasticity.selection import lowest, packed_to_front, places_among

Slots = Bool[Array, " room"]


class Change(NamedTuple):
    """The links after a change, and which of their slots hold a link that was not there before."""

    links: Links
    is_new: Slots


def keep_scores(rule: Plasticity, weight: Float[Array, " room"], gradient: Float[Array, " room"]) -> Array:
    """Calls the rule's `keep` by name if it names only these two arguments, and else by position."""
    offered = {"weight": weight, "gradient": gradient}
    names = list(inspect.signature(rule.keep).parameters)
    keep: Callable[..., Array] = rule.keep
    return keep(**{name: offered[name] for name in names}) if set(names) <= offered.keys() else keep(weight, gradient)


def count_by_layer(links: Links) -> Int[AnyArray, "*trials fed_layers"]:
    """The number of links into each layer after the input."""
    layer = namespace(links).asarray(layer_of(links.layers))
    return count_each(layer[links.target], len(links.layers))[..., 1:]  # Empty slots count for the input layer.


def prune_each_layer(links: Links, scores: Float[Array, " room"], counts: Int[Array, " fed_layers"]) -> Change:
    """Drops the lowest-scoring links of each layer, down to its entry of `counts`."""
    layer_of_link = jnp.asarray(layer_of(links.layers))[links.target]
    surplus = count_by_layer(links) - counts

    def drop_in(layer: Array, dropped: Slots) -> Slots:
        return dropped | lowest(scores, layer_of_link == layer, surplus[layer - 1])

    return _without(links, jax.lax.fori_loop(1, len(links.layers), drop_in, jnp.zeros(links.room, bool)))


def prune_all_layers(links: Links, scores: Float[Array, " room"], count: ArrayLike) -> Change:
    """Drops the lowest-scoring links wherever they are, down to `count`."""
    return _without(links, lowest(scores, links.present, links.count - count))


def move_links(
    rule: Plasticity,
    links: Links,
    scores: Float[Array, " room"],
    signals: Signals,
    *,
    share: ArrayLike,
    most_share: float,
    regrow: str,
    seed: UInt32[Array, ""],
) -> Change:
    """In each layer, drops the `share` of links that score lowest, and grows as many.

    A layer moves no more links than it has absent ones to choose from, so a full layer is left alone. `share` may be
    traced, and is at most `most_share`.
    """

    def move_in(grid: Grid, change: Change) -> Change:
        ends_here = grid.ends_here(links)
        n_absent = grid.n_cells - grid.holds(links).sum()
        most = min(math.ceil(most_share * links.room) + 1, grid.most_sources * grid.width)
        n_moved = jnp.minimum(jnp.round(share * ends_here.sum()).astype(jnp.int32), jnp.minimum(n_absent, most))
        dropped = lowest(scores, ends_here, n_moved)
        if callable(rule.grow):
            candidates = growth.by_score(rule.grow, signals, grid, links, dropped, most)
        else:
            candidates = growth.at_random(mix(seed, grid.first_target), grid, links, dropped, most)
        return _replace_dropped(change, grid, dropped, candidates, n_moved)

    change = Change(jax.tree.map(jnp.asarray, links), jnp.zeros(links.room, bool))
    for grids in _grids_by_shape(links.layers, regrow):
        change, _ = jax.lax.scan(lambda change, grid: (move_in(grid, change), None), change, grids)
    return change


def _grids_by_shape(sizes: Sizes, regrow: str) -> list[Grid]:
    """The layers' grids, stacked in groups that can share a program."""
    starts = np.cumsum([0, *sizes])
    groups = collections.defaultdict(list)
    for layer in range(1, len(sizes)):
        first_source = starts[layer - 1] if regrow == "adjacent" else 0
        n_sources = int(starts[layer] - first_source)
        # The grids of a group are padded to the tallest, which is at most twice as tall as any.
        groups[sizes[layer], n_sources.bit_length()].append((first_source, n_sources, starts[layer]))

    stacks = []
    for (width, _), numbers in groups.items():
        first_sources, n_sources, first_targets = np.array(numbers, np.int32).T
        stacks.append(Grid(first_sources, n_sources, first_targets, width, most_sources=int(n_sources.max())))
    return stacks


def _replace_dropped(change: Change, grid: Grid, dropped: Slots, candidates: Candidates, count: Array) -> Change:
    """Grows the first `count` candidates. One that was just dropped stays where it is, as if nothing had happened."""
    links, most = change.links, len(candidates.cells)
    grows = jnp.arange(most) < count
    is_new = grows & (candidates.former_slots == NEVER_LINKED)
    returns = grows & ~is_new
    is_vacated = dropped & ~put(returns, jnp.where(returns, candidates.former_slots, links.room), links.room)

    new_cells = packed_to_front(candidates.cells, is_new, most)
    source, target = grid.ends_of(new_cells[jnp.clip(places_among(is_vacated), 0, most - 1)])
    moved = Links(
        jnp.where(is_vacated, source, links.source), jnp.where(is_vacated, target, links.target), links.layers
    )
    return Change(moved, change.is_new | is_vacated)


def _without(links: Links, dropped: Slots) -> Change:
    return Change(jax.tree.map(lambda ends: jnp.where(dropped, 0, ends), links), jnp.zeros_like(dropped))
