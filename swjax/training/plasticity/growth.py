"""Where a layer's new links grow: at random, or where a score is highest.

The absent links are never listed, but known by their cells in the layer's grid. A link that has just been dropped may
grow again.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, UInt32

from swjax.arithmetic import ceil_div
from swjax.topology.links import Links
from swjax.training.arrays import put
from swjax.training.plasticity.grids import LinkGrid
from swjax.training.plasticity.scoring import Evidence, Scorer, call_grow
from swjax.training.plasticity.selection import highest, packed_to_front
from swjax.training.shuffling import shuffle

# What a cell may hold, besides the slot of the dropped link that was there.
NEVER_LINKED, STILL_LINKED = -1, -2

_CELLS_SCORED_AT_ONCE = 2**22


class Candidates(NamedTuple):
    """Cells, of which the first ones should grow; and for each, the slot of its dropped link or NEVER_LINKED."""

    cells: Int[Array, " most"]
    former_slots: Int[Array, " most"]


class _Scored(NamedTuple):
    scores: Array
    is_free: Array
    candidates: Candidates


def at_random(
    seed: UInt32[Array, ""],
    most_cells: int,
    grid: LinkGrid,
    links: Links,
    dropped: Bool[Array, " room"],
    most: int,
) -> Candidates:
    """The first `most` cells that are not linked, in a random order of a grid that has at most `most_cells`.

    A shuffle draws each cell once, so only those that are linked must be rejected. Those are found by undoing it.
    """
    n_drawn = min(links.room + most, most_cells)  # Enough are left even if every link is among them.
    turns = shuffle(seed, grid.cells_of(links), grid.n_cells, most_cells, inverse=True)
    former_slots = _contents(turns, n_drawn, grid.holds(links), dropped)

    drawn = jnp.arange(n_drawn, dtype=jnp.int32)
    taken_turns = packed_to_front(drawn, (former_slots != STILL_LINKED) & (drawn < grid.n_cells), most)
    return Candidates(shuffle(seed, taken_turns, grid.n_cells, most_cells), former_slots[taken_turns])


def by_score(
    scorer: Scorer,
    evidence: Evidence,
    shape: tuple[int, int],
    grid: LinkGrid,
    links: Links,
    dropped: Bool[Array, " room"],
    count: Int[Array, ""],
    most: int,
) -> Candidates:
    """The `count` cells that are not linked and score highest. Of equal ones, the first in the grid win.

    `shape` has the grid's width, and at least its rows. An elementwise score takes a large grid in blocks of rows,
    beside the best so far.
    """
    most_rows, width = shape
    n_blocks = ceil_div(most_rows * width, _CELLS_SCORED_AT_ONCE) if scorer.grow_is_elementwise else 1
    n_rows = ceil_div(most_rows, n_blocks)
    n_cells = n_rows * width
    link_cells, is_held = grid.cells_of(links), grid.holds(links)

    def scored_block(block: Array | int) -> _Scored:
        first_row = jnp.minimum(block * n_rows, most_rows - n_rows)  # The last block may overlap the one before.
        cells = first_row * width + jnp.arange(n_cells, dtype=jnp.int32)
        former_slots = _contents(link_cells - cells[0], n_cells, is_held, dropped)
        is_linked = former_slots == STILL_LINKED
        gradient = None
        if evidence.dense_gradient:
            gradient = evidence.dense_gradient(grid.first_source + first_row, grid.first_target, (n_rows, width))
        scores = call_grow(scorer.rule, gradient, is_linked.reshape(n_rows, width), evidence.seed, evidence.progress)
        is_free = ~is_linked & (cells >= block * n_cells) & (cells < grid.n_cells)
        return _Scored(scores.ravel(), is_free, Candidates(cells, former_slots))

    def best_of(scored: _Scored) -> _Scored:
        is_chosen = highest(scored.scores, scored.is_free, count)
        return jax.tree.map(lambda values: packed_to_front(values, is_chosen, most), scored)

    def add_block(block: Array, best: _Scored) -> _Scored:
        return best_of(jax.tree.map(jnp.append, best, scored_block(block)))

    best = best_of(scored_block(0))
    if n_blocks > 1:
        best = jax.lax.fori_loop(jnp.int32(1), jnp.int32(n_blocks), add_block, best)
    return best.candidates


def _contents(
    places: Int[Array, " room"], size: int, is_held: Bool[Array, " room"], dropped: Bool[Array, " room"]
) -> Int[Array, " size"]:
    """What each of `size` places holds, given each link's place among them. Links elsewhere are left out."""
    is_here = is_held & (places >= 0) & (places < size)
    contents = jnp.where(dropped, jnp.arange(len(dropped), dtype=jnp.int32), STILL_LINKED)
    return put(contents, jnp.where(is_here, places, size), size, fill=NEVER_LINKED)
