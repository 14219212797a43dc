"""A layer's possible links as a grid, with a row for each neuron that may feed it. A link is known by its cell."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from swjax.topology.layers import Sizes
from swjax.topology.links import AnyArray, Links
from swjax.training.objective import Signals

# No array with a number for each pair of neurons may be larger.
MOST_CELLS_HELD = 2**26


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


def grids_of(sizes: Sizes, regrow: str) -> LinkGrid:
    """The grids of the layers after the input, as NumPy arrays with an entry for each."""
    starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    first_sources = starts[:-1] if regrow == "adjacent" else np.zeros_like(starts[:-1])
    return LinkGrid(first_sources, starts[1:] - first_sources, starts[1:], np.array(sizes[1:], np.int32))


# It takes a first source and a first target, and the shape of the block of links from them on; and gives its gradient.
DenseGradient = Callable[[Int[Array, ""], Int[Array, ""], tuple[int, int]], Float[Array, "sources targets"]]


def gradient_from(signals: Signals) -> DenseGradient:
    """The gradient of a block of links as one product of their sources' values and their targets' deltas."""
    return jax.tree_util.Partial(_product_of_signals, signals)


def _product_of_signals(signals: Signals, first_source: Array, first_target: Array, shape: tuple[int, int]) -> Array:
    values = jnp.pad(signals.values, ((0, shape[0]), (0, 0)))  # A block may reach past the neurons.
    sources = jax.lax.dynamic_slice_in_dim(values, first_source, shape[0])
    deltas = jax.lax.dynamic_slice_in_dim(signals.deltas, first_target, shape[1])
    return jnp.matmul(sources, deltas.T, precision="highest")
