"""Control wirings, each of which keeps one property of a rewired network and gives up the others."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from swjax.topology.layers import Layers, Sizes, count_regular_links, layer_slices, parse_layers, spans
from swjax.topology.wirings import (
    Mask,
    as_count,
    as_mask,
    choose_links,
    mask_of,
    present_first,
    random_walk,
    within_layers,
)

_SWAPS_PER_LINK = 20


def all_forward(layers: Layers) -> Mask:
    """Every neuron linked to every neuron of every later layer.

    Example:
        >>> int(all_forward("2-3-1").sum())
        11
    """
    return jnp.asarray(spans(parse_layers(layers)) > 0)


def residual(layers: Layers) -> Mask:
    """The regular network, plus a link from the k-th neuron of each layer to the k-th of the layer after next.

    Example:
        >>> int(residual("5x5").sum())
        115
    """
    sizes = parse_layers(layers)
    position = np.concatenate([np.arange(size) for size in sizes])
    return jnp.asarray((spans(sizes) == 1) | ((spans(sizes) == 2) & (position[:, None] == position)))


def input_output(layers: Layers) -> Mask:
    """The regular network, plus a link from every input to every output.

    Example:
        >>> int(input_output("5x5").sum())
        125
    """
    sizes = parse_layers(layers)
    mask, neurons = spans(sizes) == 1, layer_slices(sizes)
    mask[neurons[0], neurons[-1]] = True
    return jnp.asarray(mask)


def random_dag(key: PRNGKeyArray, layers: Layers, n_links: ArrayLike | None = None) -> Mask:
    """`n_links` links between layers, drawn uniformly; by default as many as the regular network has.

    Example:
        >>> int(random_dag(jax.random.key(0), "5x5").sum())
        100
    """
    sizes = parse_layers(layers)
    return choose_links(
        key, spans(sizes) > 0, count_regular_links(sizes) if n_links is None else as_count(n_links, "n_links")
    )


def newman_watts(key: PRNGKeyArray, layers: Layers, n_added: ArrayLike) -> Mask:
    """The regular network with `n_added` random shortcuts, or all there are, and nothing cut.

    Example:
        >>> int(newman_watts(jax.random.key(0), "5x5", 20).sum())
        120
    """
    span = spans(parse_layers(layers))
    return choose_links(key, span > 1, as_count(n_added, "n_added")) | (span == 1)


def cut_only(key: PRNGKeyArray, layers: Layers, n_cut: ArrayLike) -> Mask:
    """The regular network with `n_cut` random links cut, or all there are, and nothing added.

    Example:
        >>> int(cut_only(jax.random.key(0), "5x5", 20).sum())
        80
    """
    adjacent = spans(parse_layers(layers)) == 1
    return ~choose_links(key, adjacent, as_count(n_cut, "n_cut")) & adjacent


def span_shuffle(key: PRNGKeyArray, mask: ArrayLike, layers: Layers) -> Mask:
    """Redraws the links uniformly, keeping how many advance one layer, how many two, and so on.

    Links within a layer stay as they are.

    Example:
        >>> int(span_shuffle(jax.random.key(0), residual("5x5"), "5x5").sum())
        115
    """
    links, sizes = as_mask(mask, layers)
    span = spans(sizes).ravel()
    pairs = np.flatnonzero(span > 0)
    by_span = jnp.asarray(pairs[np.argsort(span[pairs], kind="stable")])
    shuffled = by_span[jnp.lexsort((jax.random.bits(key, by_span.shape, jnp.uint32), np.sort(span[pairs])))]
    return links.ravel().at[shuffled].set(links.ravel()[by_span]).reshape(links.shape)


def degree_shuffle(key: PRNGKeyArray, mask: ArrayLike, layers: Layers) -> Mask:
    """Swaps the targets of random pairs of links, keeping every neuron's in- and out-degree.

    It tries 20 swaps for each link, and skips those that would repeat a link or not run to a later layer. Links
    within a layer stay as they are.

    Example:
        >>> mask = residual("5x5")
        >>> bool((degree_shuffle(jax.random.key(0), mask, "5x5").sum(0) == mask.sum(0)).all())
        True
    """
    return _degree_shuffle(key, *as_mask(mask, layers))


@functools.partial(jax.jit, static_argnames="sizes")
def _degree_shuffle(key: PRNGKeyArray, mask: Mask, sizes: Sizes) -> Mask:
    pairs, n_links = present_first(mask, sizes)

    def swap(state: tuple[Array, Array], first: Array, second: Array, active: Array) -> tuple[Array, Array]:
        pairs, free = state
        places = jnp.stack([first, second])
        old = pairs[places]
        targets = old % len(mask)
        swapped = old - targets + targets[::-1]
        allowed = active & free[swapped].all()
        new = jnp.where(allowed, swapped, old)
        return pairs.at[places].set(new), free.at[old].set(allowed).at[new].set(False)

    free = (~mask & (spans(sizes) > 0)).ravel()
    pairs, _ = random_walk(key, swap, (pairs, free), _SWAPS_PER_LINK * n_links, (0, 0), (n_links, n_links))
    linked = jnp.arange(len(pairs), dtype=jnp.int32) < n_links
    return mask_of(jnp.where(linked, pairs, 0), n_links, len(mask)) | within_layers(mask, sizes)
