"""The regular network and its small-world rewiring (Simard, Nadeau and Kröger 2005).

A mask is a boolean [N, N] array in which mask[i, j] says that neuron i feeds neuron j. Neurons are numbered layer by
layer, and a link runs from a lower number to a higher, never to an input.
"""

import functools
from collections.abc import Callable
from typing import TypeVar

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from swjax.errors import InputError
from swjax.topology.batching import batch_max
from swjax.topology.layers import Layers, Sizes, check_feed_forward, layer_of, parse_layers, sizes_for_mask, spans

Mask = Bool[Array, "neurons neurons"]
State = TypeVar("State")

_STEPS_PER_DRAW = 32


def as_mask(mask: ArrayLike, layers: Layers) -> tuple[Mask, Sizes]:
    """A user's mask as booleans, and the layer widths. It must be feed-forward, unless tracing hides its values.

    Example:
        >>> as_mask([[0, 1], [0, 0]], "1-1")[1]
        (1, 1)
    """
    sizes = sizes_for_mask(layers, np.shape(mask))
    if not isinstance(mask, jax.core.Tracer):
        check_feed_forward(np.asarray(mask), sizes, "the mask")
    return jnp.asarray(mask, bool), sizes


def as_count(count: ArrayLike, name: str) -> Int[Array, ""]:
    """A user's number of links or steps. It must be whole and at least 0, unless tracing hides its value.

    Example:
        >>> int(as_count(3.0, "n_cut"))
        3
    """
    if np.ndim(count):
        raise InputError(f"{name} must be one number, not of shape {np.shape(count)}; use jax.vmap for several")
    if not isinstance(count, jax.core.Tracer):
        value = np.asarray(count)
        if value.dtype.kind not in "iuf" or not (0 <= value < 2**31 and value % 1 == 0):
            raise InputError(f"{name}={count} must be a whole number, at least 0 and below 2**31")
    return jnp.asarray(count, jnp.int32)


def regular(layers: Layers) -> Mask:
    """The mask of the regular network: each layer fully linked to the next.

    Example:
        >>> int(regular("5x8").sum())
        175
    """
    return jnp.asarray(spans(parse_layers(layers)) == 1)


def rewire(key: PRNGKeyArray, mask: ArrayLike, layers: Layers, n_rewire: ArrayLike) -> Mask:
    """Moves a link `n_rewire` times, keeping the link count.

    A step cuts a link drawn uniformly from the present ones, then adds one drawn uniformly from the absent ones, the
    one just cut among them. With one key, the graph at 40 steps continues the graph at 20. Only links between layers
    move: those within a layer stay as they are. The key, the mask and the count may be traced.

    Example:
        >>> mask = rewire(jax.random.key(0), regular("5x8"), "5x8", 28)
        >>> int(mask.sum())
        175
    """
    links, sizes = as_mask(mask, layers)
    return _rewire(key, links, as_count(n_rewire, "n_rewire"), sizes)


@functools.partial(jax.jit, static_argnames="sizes")
def _rewire(key: PRNGKeyArray, mask: Mask, n_rewire: Array, sizes: Sizes) -> Mask:
    pairs, n_links = present_first(mask, sizes)

    def move(pairs: Array, cut: Array, added: Array, active: Array) -> Array:
        # The last present place stands for the link just cut: drawing it changes nothing.
        places = jnp.stack([cut, jnp.where(active & (added >= n_links) & (n_links > 0), added, cut)])
        return pairs.at[places].set(pairs[places[::-1]])

    pairs = random_walk(key, move, pairs, n_rewire, low=(0, n_links - 1), high=(n_links, len(pairs)))
    return mask_of(pairs, n_links, len(mask)) | within_layers(mask, sizes)


def within_layers(mask: Mask, sizes: Sizes) -> Mask:
    """The links within layers, which wirings that move links between layers hand on as they are."""
    layer = jnp.asarray(layer_of(sizes))
    return mask & (layer[:, None] == layer[None, :])


def present_first(mask: Mask, sizes: Sizes) -> tuple[Array, Array]:
    """Every pair in different layers, as i * N + j, with the linked ones first; and how many those are."""
    chex.assert_shape(mask, (sum(sizes), sum(sizes)))
    pairs = jnp.asarray(np.flatnonzero(spans(sizes) > 0), jnp.int32)
    present = mask.ravel()[pairs]
    linked_so_far = jnp.cumsum(present, dtype=jnp.int32)
    n_links = linked_so_far[-1]
    place = jnp.where(present, linked_so_far - 1, n_links + jnp.arange(len(pairs), dtype=jnp.int32) - linked_so_far)
    return jnp.zeros_like(pairs).at[place].set(pairs), n_links


def mask_of(pairs: Array, n_links: Array, n_neurons: int) -> Mask:
    """The inverse of `present_first`."""
    chex.assert_rank([pairs, n_links], [1, 0])
    linked = jnp.arange(len(pairs), dtype=jnp.int32) < n_links
    return jnp.zeros(n_neurons**2, bool).at[pairs].set(linked).reshape(n_neurons, n_neurons)


def choose_links(key: PRNGKeyArray, candidates: np.ndarray, count: ArrayLike) -> Mask:
    """A uniform subset of the candidate links. With one key, a larger subset holds the smaller."""
    pairs = jnp.asarray(np.flatnonzero(candidates), jnp.int32)
    return mask_of(jax.random.permutation(key, pairs), jnp.asarray(count, jnp.int32), len(candidates))


def random_walk(
    key: PRNGKeyArray,
    step: Callable[[State, Array, Array, Array], State],
    state: State,
    n_steps: Array,
    low: tuple[ArrayLike, ArrayLike],
    high: tuple[ArrayLike, ArrayLike],
) -> State:
    """Applies `step(state, a, b, active)` with two random integers, which do not depend on `n_steps`.

    Steps past `n_steps` may run too, with `active` false, and must then change nothing.
    """
    lows = jnp.array([low], jnp.int32)
    choices = jnp.maximum(jnp.array([high], jnp.int32) - lows, 1).astype(jnp.uint32)

    def steps_of_one_draw(draw: Array, state: State) -> State:
        steps = draw * _STEPS_PER_DRAW + jnp.arange(_STEPS_PER_DRAW, dtype=jnp.int32)
        # A derived key is itself two random words, and compiles in a quarter of the time of `randint`.
        words = jax.random.key_data(jax.vmap(jax.random.fold_in, (None, 0))(key, steps))[:, :2]
        turns = (*(lows + (words % choices).astype(jnp.int32)).T, steps < n_steps)
        return jax.lax.scan(lambda state, turn: (step(state, *turn), None), state, turns)[0]

    return jax.lax.fori_loop(jnp.int32(0), -(-batch_max(n_steps) // _STEPS_PER_DRAW), steps_of_one_draw, state)
