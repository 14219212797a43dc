"""Where a layer's new links grow: at random, or where a score of the gradient is highest.

The absent links are never listed. A layer's possible links form a grid, with a row for each neuron that may feed it,
and a link is known by its cell in that grid. A link that has just been dropped may grow again.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from swjax.arithmetic import ceil_div
from swjax.topology.links import AnyArray, Links
from swjax.training.arrays import put
from swjax.training.objective import Signals
from swjax.training.plasticity.selection import packed_to_front
from swjax.training.shuffling import shuffle

# What a cell may hold, besides the slot of the dropped link that was there.
NEVER_LINKED, STILL_LINKED = -1, -2

_CELLS_SCORED_AT_ONCE = 2**22


class LinkGrid(NamedTuple):
    """The links that may grow into one layer. One program serves all the layers, so these numbers are traced."""

    first_source: Int[AnyArray, ""]
    n_sources: Int[AnyArray, ""]
    first_target: Int[AnyArray, ""]
    width: Int[AnyArray, ""]

    @property
    def n_cells(self) -> Int[AnyArray, ""]:
        return self.n_sources * self.width

    def ends_here(self, links: Links) -> Bool[Array, " room"]:
        """Which links lead into this layer, from anywhere."""
        return (links.target >= self.first_target) & (links.target < self.first_target + self.width)

    def holds(self, links: Links) -> Bool[Array, " room"]:
        """Which links are cells of the grid."""
        row = links.source - self.first_source
        return self.ends_here(links) & (row >= 0) & (row < self.n_sources)

    def cells_of(self, links: Links) -> Int[Array, " room"]:
        """Each link's cell, or 0 for a link that the grid does not hold."""
        cells = (links.source - self.first_source) * self.width + links.target - self.first_target
        return jnp.where(self.holds(links), cells, 0)

    def ends_of(self, cells: Int[Array, " cells"]) -> tuple[Int[Array, " cells"], Int[Array, " cells"]]:
        """The source and the target of each cell."""
        row, column = jnp.divmod(cells, self.width)
        return self.first_source + row, self.first_target + column


class Candidates(NamedTuple):
    """Cells in the order in which they should grow, and for each, the slot of its dropped link or NEVER_LINKED."""

    cells: Int[Array, " most"]
    former_slots: Int[Array, " most"]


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
    score: Callable[[Array], Array],
    signals: Signals,
    shape: tuple[int, int],
    grid: LinkGrid,
    links: Links,
    dropped: Bool[Array, " room"],
    most: int,
) -> Candidates:
    """The `most` cells that are not linked and score highest. Of equal ones, the first in the grid come first.

    The gradient of all the cells is one matrix product. It is taken in blocks of rows, beside a running best. `shape`
    has the grid's width, and at least its rows.
    """
    most_rows, width = shape
    n_blocks = ceil_div(most_rows * width, _CELLS_SCORED_AT_ONCE)
    n_rows = ceil_div(most_rows, n_blocks)
    n_cells = n_rows * width
    values = jnp.pad(signals.values, ((0, n_rows * n_blocks), (0, 0)))  # A last block may reach past the neurons.
    deltas = jax.lax.dynamic_slice_in_dim(signals.deltas, grid.first_target, width)
    link_cells, is_held = grid.cells_of(links), grid.holds(links)

    def add_block(block: Array, best: tuple[Array, Candidates]) -> tuple[Array, Candidates]:
        sources = jax.lax.dynamic_slice_in_dim(values, grid.first_source + block * n_rows, n_rows)
        gradient = jnp.matmul(sources, deltas.T, precision="highest").ravel()
        first_cell = block * n_cells
        former_slots = _contents(link_cells - first_cell, n_cells, is_held, dropped)
        is_free = (former_slots != STILL_LINKED) & (first_cell + jnp.arange(n_cells) < grid.n_cells)
        scores = jnp.where(is_free, _finite(score(gradient)), -jnp.inf)

        best_scores, so_far = best
        best_scores, places = jax.lax.top_k(jnp.concatenate([best_scores, scores]), most)
        is_earlier, in_block = places < most, places - most
        cells = jnp.where(is_earlier, so_far.cells[places], first_cell + in_block)
        return best_scores, Candidates(
            cells, jnp.where(is_earlier, so_far.former_slots[places], former_slots[in_block])
        )

    no_cells = jnp.zeros(most, jnp.int32)
    none_yet = jnp.full(most, -jnp.inf, jnp.float32), Candidates(no_cells, no_cells)
    return jax.lax.fori_loop(jnp.int32(0), jnp.int32(n_blocks), add_block, none_yet)[1]


def _contents(
    places: Int[Array, " room"], size: int, is_held: Bool[Array, " room"], dropped: Bool[Array, " room"]
) -> Int[Array, " size"]:
    """What each of `size` places holds, given each link's place among them. Links elsewhere are left out."""
    is_here = is_held & (places >= 0) & (places < size)
    contents = jnp.where(dropped, jnp.arange(len(dropped), dtype=jnp.int32), STILL_LINKED)
    return put(contents, jnp.where(is_here, places, size), size, fill=NEVER_LINKED)


def _finite(scores: Array) -> Float[Array, " cells"]:
    """Every free cell must score above the −∞ of those that are not free."""
    scores = scores.astype(jnp.float32)
    return jnp.nan_to_num(jnp.where(scores == 0, 0, scores), nan=jnp.finfo(jnp.float32).min)
