"""One change of a wiring, in link form. A link that stays keeps its slot, and a new one takes a dropped one's.

A link belongs to the layer that it leads into. Moving links leaves each layer as many as it had, so a shortcut
competes only with the other links into its layer.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from swjax.optim.hashing import mix
from swjax.topology.layers import layer_of
from swjax.topology.links import AnyArray, Links
from swjax.training.arrays import count_each, namespace, put
from swjax.training.plasticity import growth
from swjax.training.plasticity.grids import LinkGrid, grids_of
from swjax.training.plasticity.growth import NEVER_LINKED, Candidates
from swjax.training.plasticity.scoring import Evidence, Scorer
from swjax.training.plasticity.selection import lowest, packed_to_front, places_among

Slots = Bool[Array, " room"]


class Change(NamedTuple):
    """The links after a change, and which of their slots hold a link that was not there before."""

    links: Links
    is_new: Slots

    def carried(self, weights: Float[Array, " room"]) -> Float[Array, " room"]:
        """The weights after the change. A new link starts at 0."""
        return jnp.where(self.links.present & ~self.is_new, weights, 0)


def count_by_layer(links: Links) -> Int[AnyArray, "*trials fed_layers"]:
    """The number of links into each layer after the input."""
    layer = namespace(links).asarray(layer_of(links.layers))
    return count_each(layer[links.target], len(links.layers))[..., 1:]  # Empty slots count for the input layer.


def prune_together(
    scorer: Scorer, wirings: Sequence[Links], evidence: Sequence[Evidence], count: ArrayLike
) -> list[Change]:
    """Drops the lowest-scoring links, in whichever layer and wiring they are, down to `count`."""
    scores = jnp.concatenate(list(map(scorer.keep, wirings, evidence)))
    present = jnp.concatenate([links.present for links in wirings])
    dropped = lowest(scores, present, present.sum() - count)
    ends = np.cumsum([links.room for links in wirings])
    parts = zip(wirings, jnp.split(dropped, ends[:-1]), strict=True)
    return [Change(_without(links, part), jnp.zeros_like(part)) for links, part in parts]


def change_each_layer(
    scorer: Scorer,
    links: Links,
    evidence: Evidence,
    *,
    counts: Int[Array, " fed_layers"] | None,
    share: ArrayLike,
    most_share: float,
    regrow: str,
) -> Change:
    """In each layer, drops the links that score lowest, and grows others.

    Args:
        counts: The links that each layer is pruned to. With None, it keeps as many as it has.
        share: The share of those that move, if the rule grows any. It may be traced, and is at most `most_share`. A
            layer moves no more links than it has absent ones to choose from, so a full layer is left alone.
    """
    rule, scores = scorer.rule, scorer.keep(links, evidence)
    grids = grids_of(links.layers, regrow)
    most_cells = int(grids.n_cells.max())
    most = min(math.ceil(most_share * links.room) + 1, most_cells)
    layer_shapes = _shapes_of_growth(grids, scorer.grow_is_elementwise)
    shapes = list(dict.fromkeys(layer_shapes))

    def change_layer(change: Change, layer: tuple[LinkGrid, AnyArray, Array | None]) -> tuple[Change, None]:
        grid, shape_number, count = layer
        ends_here = grid.ends_here(links)
        n_pruned = 0 if count is None else jnp.maximum(ends_here.sum() - count, 0)
        if not rule.grows:
            return change._replace(links=_without(change.links, lowest(scores, ends_here, n_pruned))), None

        is_left = ends_here if count is None else ends_here & ~lowest(scores, ends_here, n_pruned)
        n_absent = grid.n_cells - (grid.holds(links) & is_left).sum()
        n_moved = jnp.minimum(jnp.round(share * is_left.sum()).astype(jnp.int32), jnp.minimum(n_absent, most))
        dropped = lowest(scores, ends_here, n_pruned + n_moved)
        seed = mix(evidence.seed, grid.first_target)
        if callable(rule.grow):
            by_score = functools.partial(growth.by_score, scorer, evidence._replace(seed=seed))
            for_each_shape = [
                functools.partial(by_score, shape, grid, links, dropped, n_moved, most) for shape in shapes
            ]
            candidates = jax.lax.switch(shape_number, for_each_shape)
        else:
            candidates = growth.at_random(seed, most_cells, grid, links, dropped, most)
        return _replace_dropped(change, grid, dropped, candidates, n_moved), None

    unchanged = Change(jax.tree.map(jnp.asarray, links), jnp.zeros(links.room, bool))
    shape_numbers = np.array([shapes.index(shape) for shape in layer_shapes], np.int32)
    return jax.lax.scan(change_layer, unchanged, (grids, shape_numbers, counts))[0]


def any_link_would_move(links: Links, share: float, regrow: str) -> bool:
    """Whether a rule that grows would move a link of any of these wirings, which are NumPy arrays."""
    grids, layer = grids_of(links.layers, regrow), layer_of(links.layers)
    grid_of_link = LinkGrid(*(values[layer[links.target] - 1] for values in grids))
    held = Links(links.source, np.where(grid_of_link.holds(links), links.target, 0), links.layers)
    n_absent = grids.n_cells - count_by_layer(held)
    n_dropped = np.round(share * count_by_layer(links))
    return bool(((n_absent > 0) & (n_dropped > 0)).any())


def _shapes_of_growth(grids: LinkGrid, is_elementwise: bool) -> list[tuple[int, int]]:
    """The shape in which `grow` sees each layer.

    Each shape is compiled. So under an elementwise score, like layers share that of the tallest among them.
    """
    heights = grids.n_sources
    if is_elementwise:
        height_class = np.floor(np.log2(heights))
        is_alike = (grids.width == grids.width[:, None]) & (height_class == height_class[:, None])
        heights = np.where(is_alike, heights, 0).max(1)
    return list(zip(heights.tolist(), grids.width.tolist(), strict=True))


def _replace_dropped(change: Change, grid: LinkGrid, dropped: Slots, candidates: Candidates, count: Array) -> Change:
    """Grows the first `count` candidates. One that was just dropped stays where it is, as if nothing had happened."""
    room, most = change.links.room, len(candidates.cells)
    grows = jnp.arange(most) < count
    is_new = grows & (candidates.former_slots == NEVER_LINKED)
    returns = grows & ~is_new
    is_vacated = dropped & ~put(returns, jnp.where(returns, candidates.former_slots, room), room)

    rank = places_among(is_vacated)
    is_filled = is_vacated & (rank < is_new.sum())
    source, target = grid.ends_of(packed_to_front(candidates.cells, is_new, most)[jnp.minimum(rank, most - 1)])
    left = _without(change.links, is_vacated)
    moved = Links(jnp.where(is_filled, source, left.source), jnp.where(is_filled, target, left.target), left.layers)
    return Change(moved, change.is_new | is_filled)


def _without(links: Links, dropped: Slots) -> Links:
    return jax.tree.map(lambda ends: jnp.where(dropped, 0, ends), links)
