"""The regular network, its thinning, and its small-world rewiring (Simard, Nadeau and Kröger 2005).

A mask is a boolean [N, N] array in which mask[i, j] says that neuron i feeds neuron j. Neurons are numbered layer by
layer, and a link runs from a lower number to a higher, never to an input. Every wiring can give `Links` instead.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.allocation import Allocation
from swjax.topology.callbacks import NoKey, draw_wiring
from swjax.topology.draws.pairs import Cells, Pairs, between_layers
from swjax.topology.draws.regular import Regular, draw_regular, for_every_key
from swjax.topology.draws.rewiring import rewired
from swjax.topology.draws.threefry import Keys
from swjax.topology.layers import Layers, Sizes, check_feed_forward, check_link_limit, sizes_for_mask
from swjax.topology.links import Links, check_links, is_traced, sizes_of

Mask = Bool[Array, "neurons neurons"]

# A mask, or `Links` if the call was given them or `as_links=True`.
MaskOrLinks = Any


def regular(layers: Layers, *, as_links: bool = False) -> MaskOrLinks:
    """The regular network: each layer fully linked to the next.

    Example:
        >>> int(regular("5x8").sum())
        175
    """
    return draw_from_regular(draw_regular, None, Regular.of(layers), as_links, is_random=False)


def sparse(
    key: PRNGKeyArray,
    layers: Layers,
    density: float | None = None,
    allocation: Allocation | None = None,
    *,
    as_links: bool = False,
) -> MaskOrLinks:
    """The regular network, thinned: each layer keeps an exact number of its links, drawn uniformly.

    Every wiring that takes `density` and `allocation` starts from this network, given the same key. With one key, a
    layer with more links holds those that it has with fewer.

    Args:
        key: A random key, which may be traced.
        layers: The widths of the layers.
        density: The share of the regular network's links that are kept.
        allocation: How the layers share them: "erdos_renyi", the default, in proportion to the sum of the two widths;
            "uniform"; or, instead of `density`, a density for each layer after the input.
        as_links: Whether to give `Links` rather than a mask.

    Example:
        >>> sparse(jax.random.key(0), "784-300-100-10", 0.02, as_links=True).room
        5324
    """
    return draw_from_regular(draw_regular, key, Regular.of(layers, density, allocation), as_links)


def rewire(key: PRNGKeyArray, mask: ArrayLike | Links, layers: Layers, n_rewire: ArrayLike) -> MaskOrLinks:
    """Moves a link `n_rewire` times, keeping the link count. Given `Links`, it gives `Links` with the same room.

    A step cuts a link drawn uniformly from the present ones, then adds one drawn uniformly from the absent ones, the
    one just cut among them. With one key, the graph at 40 steps continues the graph at 20. Only links between layers
    move: those within a layer stay as they are. The key, the mask and the count may be traced.

    Example:
        >>> mask = rewire(jax.random.key(0), regular("5x8"), "5x8", 28)
        >>> int(mask.sum())
        175
    """

    def move(keys: Keys, cells: Cells, sizes: Sizes, n_steps: np.ndarray) -> Cells:
        return rewired(keys, cells, sizes, int(n_steps))

    return rewire_links(move, between_layers, key, mask, layers, as_count(n_rewire, "n_rewire"))


def draw_from_regular(
    draw: Callable[..., Cells],
    key: PRNGKeyArray | None,
    start: Regular,
    as_links: bool,
    *arguments: Any,
    extra_links: int = 0,
    is_random: bool = True,
) -> MaskOrLinks:
    """The wiring `draw(keys, start, *arguments)`, which has at most `extra_links` more links than its start.

    Unless it `is_random`, it needs a key only to thin its start.
    """
    room = start.n_links + extra_links
    used_key = key if is_random or not start.is_full else NoKey()
    if not is_traced(arguments):
        check_link_limit(room, "the wiring")
    return draw_wiring(
        lambda keys, *values: draw(keys, start, *values), used_key, start.sizes, room if as_links else None, *arguments
    )


def rewire_links(
    move: Callable[..., Cells],
    movable: Callable[[Sizes], Pairs],
    key: PRNGKeyArray,
    wiring: ArrayLike | Links,
    layers: Layers,
    *arguments: Any,
) -> MaskOrLinks:
    """Applies `move(keys, cells, sizes, *arguments)` to the links among `movable`, and keeps the others."""
    if isinstance(wiring, Links):
        sizes, room = sizes_of(wiring, layers), wiring.room
        check_links(wiring, "the wiring")
    else:
        wiring, sizes = as_mask(wiring, layers)
        room = None

    def draw(keys: Keys, wiring: np.ndarray | Links, *values: np.ndarray) -> Cells:
        if isinstance(wiring, Links):
            source, target = wiring.source[wiring.present], wiring.target[wiring.present]
        else:
            source, target = np.nonzero(wiring)
        cells = source.astype(np.int64) * sum(sizes) + target
        moves = movable(sizes).holds(source, target)
        moved = move(keys, for_every_key(keys, cells[moves]), sizes, *values)
        return np.hstack([moved, for_every_key(keys, cells[~moves])])

    return draw_wiring(draw, key, sizes, room, wiring, *arguments)


def as_mask(mask: ArrayLike, layers: Layers) -> tuple[Mask, Sizes]:
    """A user's mask as booleans, and the layer widths. It must be feed-forward, unless tracing hides its values."""
    sizes = sizes_for_mask(layers, np.shape(mask))
    if not isinstance(mask, jax.core.Tracer):
        check_feed_forward(np.asarray(mask), sizes, "the mask")
    return jnp.asarray(mask, bool), sizes


def as_count(count: ArrayLike, name: str) -> Any:
    """A user's number of links or steps. It must be whole and at least 0, unless tracing hides its value."""
    if np.ndim(count):
        raise InputError(f"{name} must be one number, not of shape {np.shape(count)}; use jax.vmap for several")
    if is_traced(count):
        return jnp.maximum(jnp.asarray(count, jnp.int32), 0)
    value = np.asarray(count)
    if value.dtype.kind not in "iuf" or not (0 <= value < 2**31 and value % 1 == 0):
        raise InputError(f"{name}={count} must be a whole number, at least 0 and below 2**31")
    return int(value)
