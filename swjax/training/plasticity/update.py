"""One change of a wiring, in link form. A link that stays keeps its slot, and a new one takes a dropped one's.

A link belongs to the layer that it leads into. Moving links leaves each layer as many as it had, so a shortcut
competes only with the other links into its layer.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from swjax.optim.hashing import mix
from swjax.signatures import call_by_name
from swjax.topology.layers import Sizes, layer_of
from swjax.topology.links import AnyArray, Links
from swjax.training.arrays import count_each, namespace, put
from swjax.training.objective import Signals
from swjax.training.plasticity import growth
from swjax.training.plasticity.growth import NEVER_LINKED, Candidates, LinkGrid
from swjax.training.plasticity.rules import Plasticity
from swjax.training.plasticity.selection import lowest, packed_to_front, places_among

Slots = Bool[Array, " room"]


class Change(NamedTuple):
    """The links after a change, and which of their slots hold a link that was not there before."""

    links: Links
    is_new: Slots


def keep_scores(rule: Plasticity, weight: Float[Array, " room"], gradient: Float[Array, " room"]) -> Array:
    """The rule's score for keeping each present link."""
    return call_by_name(rule.keep, weight=weight, gradient=gradient)


def grow_scores(rule: Plasticity, gradient: Float[Array, " cells"]) -> Array:
    """The rule's score for growing each absent link."""
    assert callable(rule.grow)
    return call_by_name(rule.grow, gradient=gradient)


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
    grids = _grids(links.layers, regrow)
    most_cells = int(grids.n_cells.max())
    most = min(math.ceil(most_share * links.room) + 1, most_cells)
    # A matrix product needs a fixed shape, so like layers share one, and the others each have theirs.
    layer_shapes = [_padded_shape(grids, layer) for layer in range(len(grids.width))]
    shapes = list(dict.fromkeys(layer_shapes))

    def move_in_layer(change: Change, layer: tuple[LinkGrid, AnyArray]) -> tuple[Change, None]:
        grid, shape_number = layer
        ends_here = grid.ends_here(links)
        n_absent = grid.n_cells - grid.holds(links).sum()
        n_moved = jnp.minimum(jnp.round(share * ends_here.sum()).astype(jnp.int32), jnp.minimum(n_absent, most))
        dropped = lowest(scores, ends_here, n_moved)
        if callable(rule.grow):
            score = functools.partial(grow_scores, rule)
            for_each_shape = [
                functools.partial(growth.by_score, score, signals, shape, grid, links, dropped, most)
                for shape in shapes
            ]
            candidates = jax.lax.switch(shape_number, for_each_shape)
        else:
            candidates = growth.at_random(mix(seed, grid.first_target), most_cells, grid, links, dropped, most)
        return _replace_dropped(change, grid, dropped, candidates, n_moved), None

    unchanged = Change(jax.tree.map(jnp.asarray, links), jnp.zeros(links.room, bool))
    shape_numbers = np.array([shapes.index(shape) for shape in layer_shapes], np.int32)
    return jax.lax.scan(move_in_layer, unchanged, (grids, shape_numbers))[0]


def any_link_would_move(links: Links, share: float, regrow: str) -> bool:
    """Whether `move_links` would move a link of any of these wirings, which are NumPy arrays."""
    grids, layer = _grids(links.layers, regrow), layer_of(links.layers)
    grid_of_link = LinkGrid(*(values[layer[links.target] - 1] for values in grids))
    held = Links(links.source, np.where(grid_of_link.holds(links), links.target, 0), links.layers)
    n_absent = grids.n_cells - count_by_layer(held)
    n_dropped = np.round(share * count_by_layer(links))
    return bool(((n_absent > 0) & (n_dropped > 0)).any())


def _grids(sizes: Sizes, regrow: str) -> LinkGrid:
    """The grids of the layers after the input, as NumPy arrays with an entry for each."""
    starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    first_sources = starts[:-1] if regrow == "adjacent" else np.zeros_like(starts[:-1])
    return LinkGrid(first_sources, starts[1:] - first_sources, starts[1:], np.array(sizes[1:], np.int32))


def _padded_shape(grids: LinkGrid, layer: int) -> tuple[int, int]:
    """The rows and columns of the tallest grid that is as wide as this layer's, and about as tall."""
    height_class = np.floor(np.log2(grids.n_sources))
    is_alike = (grids.width == grids.width[layer]) & (height_class == height_class[layer])
    return int(grids.n_sources[is_alike].max()), int(grids.width[layer])


def _replace_dropped(change: Change, grid: LinkGrid, dropped: Slots, candidates: Candidates, count: Array) -> Change:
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
