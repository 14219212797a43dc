"""`Links`: a wiring as a list of links, whose size follows the links and not the square of the neurons."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Bool, Int

from swjax.errors import InputError
from swjax.topology.draws.pairs import forward
from swjax.topology.layers import (
    Layers,
    Sizes,
    check_directions,
    check_feed_forward,
    check_link_limit,
    format_widths,
    layer_of,
    parse_layers,
    sizes_for_mask,
)

AnyArray = Any  # NumPy's or JAX's: a sweep keeps its links on the host, and a user's `jit` traces them.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Links:
    """A wiring as a list: in slot k, neuron `source[k]` feeds neuron `target[k]`.

    The arrays have room for a fixed number of links, so that `jit` and `vmap` can take them. An empty slot holds 0 in
    both, since nothing can feed neuron 0, which is an input. Weights lie beside the links, one to a slot.

    Example:
        >>> links = Links(np.array([0, 1, 0]), np.array([1, 2, 0]), layers=(1, 1, 1))
        >>> links.room, int(links.count), links.present.tolist()
        (3, 2, [True, True, False])
    """

    source: Int[AnyArray, "*graphs room"]
    target: Int[AnyArray, "*graphs room"]
    layers: Sizes = dataclasses.field(metadata={"static": True})

    def __post_init__(self) -> None:
        if not isinstance(self.layers, tuple):
            object.__setattr__(self, "layers", parse_layers(self.layers))

    @property
    def room(self) -> int:
        """The number of slots."""
        return self.source.shape[-1]

    @property
    def present(self) -> Bool[AnyArray, "*graphs room"]:
        """Which slots hold a link."""
        return self.target > 0

    @property
    def count(self) -> Int[AnyArray, "*graphs"]:
        """The number of links."""
        return self.present.sum(-1)

    @property
    def n_neurons(self) -> int:
        """The number of neurons, inputs and outputs included."""
        return sum(self.layers)


def to_links(mask: ArrayLike, layers: Layers, room: int | None = None) -> Links:
    """The links of a mask, in the order of `numpy.nonzero`, so that their weights are `w[mask]`.

    Args:
        mask: A boolean [N, N] array in which `mask[i, j]` says that neuron i feeds neuron j.
        layers: The widths of the layers.
        room: The number of slots, by default one for each link. Tracing hides how many those are, so there the
            default is room for every possible link.

    Example:
        >>> links = to_links(np.array([[0, 1, 1], [0, 0, 1], [0, 0, 0]]), "1-1-1")
        >>> links.source.tolist(), links.target.tolist()
        ([0, 0, 1], [1, 2, 2])
    """
    sizes = sizes_for_mask(layers, np.shape(mask))
    if isinstance(mask, jax.core.Tracer):
        slots = len(forward(sizes)) if room is None else room
        source, target = jnp.nonzero(mask, size=slots, fill_value=0)
        return Links(source.astype(jnp.int32), target.astype(jnp.int32), sizes)
    check_feed_forward(np.asarray(mask), sizes, "the mask")
    sources, targets = np.nonzero(np.asarray(mask))
    links = from_pairs(sources, targets, sizes)
    return links if room is None else with_room(links, room)


def to_mask(links: Links, layers: Layers | None = None) -> Bool[AnyArray, "*graphs neurons neurons"]:
    """The [N, N] mask of these links, which is the inverse of `to_links`.

    Example:
        >>> to_mask(Links(np.array([0]), np.array([1]), "1-1")).tolist()
        [[False, True], [False, False]]
    """
    if layers is not None and sum(parse_layers(layers)) != links.n_neurons:
        raise InputError(f"links among {links.n_neurons} neurons do not fit layers={layers!r}")
    return to_matrix(links, links.present)


def to_matrix(links: Links, values: AnyArray) -> AnyArray:
    """An [N, N] array that holds each link's value, and 0 elsewhere."""
    n = links.n_neurons
    leading = values.shape[:-1]
    if isinstance(links.source, np.ndarray) and isinstance(values, np.ndarray):
        cells = links.source.astype(np.int64) * n + links.target
        matrix = np.zeros((*leading, n * n), values.dtype)
        np.put_along_axis(matrix, cells, np.where(links.present, values, values.dtype.type(0)), axis=-1)
        return matrix.reshape(*leading, n, n)
    cells = links.source * n + links.target
    held = jnp.where(links.present, values, jnp.zeros_like(values))
    flat = jnp.put_along_axis(jnp.zeros((*leading, n * n), values.dtype), cells, held, axis=-1, inplace=False)
    return flat.reshape(*leading, n, n)


def from_pairs(source: np.ndarray, target: np.ndarray, sizes: Sizes) -> Links:
    """One graph's distinct links in the standard order: by source, and then by target."""
    cells = np.sort(np.asarray(source, np.int64) * sum(sizes) + target)
    return from_cells(cells[np.diff(cells, prepend=-1) > 0], sizes)


def from_cells(cells: np.ndarray, sizes: Sizes) -> Links:
    """Links [..., room] in the standard order, from their distinct cells in the mask, source * N + target."""
    ordered = np.sort(cells.astype(np.uint32))  # 65,536 neurons have 2**32 cells, and narrow numbers sort faster.
    source = ordered // sum(sizes)
    return Links(source.astype(np.int32), (ordered - source * sum(sizes)).astype(np.int32), sizes)


def sizes_of(links: Links, layers: Layers | None = None) -> Sizes:
    """The layer widths of one graph's links. Refuses a stack of graphs, and `layers` that are not theirs."""
    if np.ndim(links.source) != 1:
        raise InputError(f"links are one list, not of shape {np.shape(links.source)}; use jax.vmap for a stack of them")
    if layers is not None and parse_layers(layers) != links.layers:
        raise InputError(f"links with layers={format_widths(links.layers)} do not fit layers={layers!r}")
    return links.layers


def with_room(links: Links, room: int) -> Links:
    """The same links, with empty slots after them up to `room`."""
    if room < links.room:
        raise InputError(f"room={room} is less than the {links.room:,} links")
    padding = [(0, 0)] * (links.source.ndim - 1) + [(0, room - links.room)]
    return jax.tree.map(lambda ends: np.pad(ends, padding), links)


def stack_links(graphs: Sequence[Links]) -> Links:
    """Graphs with the same layers as one `Links` [graph, room], with the room that the largest needs."""
    room = max(links.room for links in graphs)
    return jax.tree.map(lambda *ends: np.stack(ends), *(with_room(links, room) for links in graphs))


def check_links(links: Links, what: str) -> None:
    """Refuses links that are out of range, do not feed forward, or are repeated. The message starts with `what`.

    It takes one graph or a stack of them. Tracing hides the values, so traced links are checked for their shape alone.

    Example:
        >>> check_links(Links(np.array([0, 0]), np.array([1, 1]), "1-1"), "the wiring")
        Traceback (most recent call last):
        swjax.errors.InputError: the wiring links neuron 0 to 1 more than once
    """
    ends = links.source, links.target
    if not all(np.ndim(end) and jnp.issubdtype(getattr(end, "dtype", object), jnp.integer) for end in ends):
        raise InputError(f"{what} must have arrays of whole numbers as its source and target")
    if links.source.shape != links.target.shape:
        raise InputError(f"{what} has a source of shape {links.source.shape}, but a target of {links.target.shape}")
    if is_traced(links):
        return
    sources, targets = np.asarray(links.source, np.int64), np.asarray(links.target, np.int64)
    for graph in np.ndindex(sources.shape[:-1]):
        is_empty = (sources[graph] == 0) & (targets[graph] == 0)
        _check_graph(sources[graph][~is_empty], targets[graph][~is_empty], links.layers, what)


def _check_graph(source: np.ndarray, target: np.ndarray, sizes: Sizes, what: str) -> None:
    n = sum(sizes)
    check_link_limit(len(source), what)
    for ends in (source, target):
        outside = ends[(ends < 0) | (ends >= n)]
        if len(outside):
            raise InputError(f"{what} names neuron {outside[0]}, but its layers hold the neurons 0 to {n - 1}")
    check_directions(source, target, sizes, what)
    cells = np.sort(source * n + target)
    repeated = cells[1:][cells[1:] == cells[:-1]]
    if len(repeated):
        raise InputError(f"{what} links neuron {repeated[0] // n} to {repeated[0] % n} more than once")


def is_traced(*values: Any) -> bool:
    """Whether `jit` or `vmap` hides any array among these values."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def reach_of(links: Links) -> tuple[int, bool]:
    """The most layers that a link advances, and whether any joins two neurons of one layer.

    A network with links within layers is trained as if its links could span all layers, so it reports that span.

    Example:
        >>> reach_of(Links(np.array([0]), np.array([2]), "1-1-1-1"))
        (2, False)
    """
    layer = layer_of(links.layers)
    advances = (layer[links.target] - layer[links.source])[np.asarray(links.present)]
    if (advances == 0).any():
        return len(links.layers) - 1, True
    return int(advances.max(initial=1)), False
