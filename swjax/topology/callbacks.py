"""Offers the NumPy code in `draws/` to JAX: directly on plain arrays, and by a callback under `jit` and `vmap`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.draws.pairs import Cells
from swjax.topology.draws.threefry import Keys
from swjax.topology.layers import Sizes, check_link_limit
from swjax.topology.links import Links, from_cells, is_traced, with_room

MOST_MASK_NEURONS = 2**15  # Such a mask takes 1 GB.

# A batch of graphs has about this many pairs of neurons: enough to share Python's overhead, and to stay in the cache.
_PAIRS_AT_ONCE = 2**18


class NoKey:
    """Stands for the key of a wiring that leaves nothing to chance."""


def draw_links(draw: Callable[[np.ndarray], Cells], keys: np.ndarray, sizes: Sizes) -> Links:
    """The graphs [graph, room] that `draw` gives for these rows of keys, in the standard order."""
    step = max(_PAIRS_AT_ONCE // sum(sizes) ** 2, 1)
    batches = [from_cells(draw(keys[start : start + step]), sizes) for start in range(0, len(keys), step)]
    return jax.tree.map(lambda *ends: np.concatenate(ends), *batches)


def draw_wiring(
    draw: Callable[..., Cells], key: PRNGKeyArray | NoKey | None, sizes: Sizes, room: int | None, *arguments: Any
) -> Any:
    """The graph that `draw(keys, *arguments)` gives for one key. The key and the arguments may be traced.

    It comes as `Links` with this room, or as a mask if `room` is None.
    """
    n = sum(sizes)
    if room is not None:
        check_link_limit(room, "the wiring")
        slots = jax.ShapeDtypeStruct((room,), np.int32)
        shapes: Any = Links(slots, slots, sizes)
    elif n <= MOST_MASK_NEURONS:
        shapes = jax.ShapeDtypeStruct((n, n), bool)
    else:
        raise InputError(f"a mask of {n:,} neurons would take {n**2 / 1e9:.1f} GB; pass as_links=True")

    def for_keys(keys: Keys, arguments: tuple[Any, ...]) -> Any:
        links = draw_links(lambda batch: draw(batch, *arguments), keys, sizes)
        if room is not None:
            return with_room(links, room)
        # Unlike `to_mask`, this keeps a traced mask's bad link into neuron 0, so that training can notice it.
        masks = np.zeros((len(keys), n, n), bool)
        masks[np.arange(len(keys))[:, None], links.source, links.target] = True
        return masks

    words = _key_words(key)
    if is_traced(words, arguments):
        return jax.pure_callback(_over_batch(for_keys), shapes, words, arguments, vmap_method="expand_dims")
    wiring = jax.tree.map(
        lambda array: array[0], for_keys(np.asarray(words)[None], jax.tree.map(np.asarray, arguments))
    )
    return jnp.asarray(wiring) if room is None else wiring


def _key_words(key: PRNGKeyArray | NoKey | None) -> Any:
    """A key's two words. Those of JAX's other generators, which have four, are folded in half."""
    if isinstance(key, NoKey):
        return np.zeros(2, np.uint32)
    if not isinstance(key, jax.Array | np.ndarray):
        raise InputError(f"this wiring draws links at random, so it needs a key such as jax.random.key(0), not {key!r}")
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise InputError(f"key must be one key, not an array of shape {words.shape[:-1]}; use jax.vmap for several")
    return words if len(words) == 2 else words[:2] ^ (words[-2:] * 3)


def _over_batch(for_keys: Callable[[Keys, Any], Any]) -> Callable[[Any, Any], Any]:
    """Lets `for_keys` take the leading axes that `vmap` adds, which have length 1 on whatever it does not map."""

    def callback(words: Any, arguments: Any) -> Any:
        words, arguments = jax.tree.map(np.asarray, (words, arguments))
        n_axes = words.ndim - 1
        mapped = np.broadcast_shapes((1,) * n_axes, *(array.shape[:n_axes] for array in jax.tree.leaves(arguments)))
        batch = np.broadcast_shapes(words.shape[:-1], mapped)
        keys = np.broadcast_to(words, (*batch, 2))

        def arguments_at(index: tuple[int, ...]) -> Any:
            return jax.tree.map(lambda array: np.broadcast_to(array, batch + array.shape[n_axes:])[index], arguments)

        if np.prod(mapped) == 1:
            parts = [for_keys(keys.reshape(-1, 2), arguments_at((0,) * n_axes))]
        else:
            parts = [for_keys(keys[index][None], arguments_at(index)) for index in np.ndindex(batch)]
        return jax.tree.map(lambda *arrays: np.concatenate(arrays).reshape(batch + arrays[0].shape[1:]), *parts)

    return callback
