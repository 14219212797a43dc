"""Picks exactly so many entries of an array, without sorting it, which XLA does slowly on a CPU."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped, UInt32

from swjax.topology.batching import batch_max

_SIGN_BIT = 2**31
_BITS = 2 ** np.arange(32, dtype=np.uint32)


def lowest(scores: Float[Array, " size"], among: Bool[Array, " size"], count: ArrayLike) -> Bool[Array, " size"]:
    """Marks the `count` lowest scores among those allowed. NaN counts as lowest, and of equal ones the first go."""
    return _first_in_rank(_as_ordered_integers(scores), among, count)


def highest(scores: Float[Array, " size"], among: Bool[Array, " size"], count: ArrayLike) -> Bool[Array, " size"]:
    """Marks the `count` highest scores among those allowed, in the same way."""
    return _first_in_rank(~_as_ordered_integers(scores), among, count)


def _first_in_rank(
    ranks: UInt32[Array, " size"], among: Bool[Array, " size"], count: ArrayLike
) -> Bool[Array, " size"]:
    def split_at_threshold(ranks: Array) -> tuple[Array, Array]:
        def refine(n_bits_found: Array, threshold: Array) -> Array:
            raised = threshold | (jnp.uint32(_SIGN_BIT) >> n_bits_found.astype(jnp.uint32))
            return jnp.where((among & (ranks < raised)).sum() < count, raised, threshold)

        # Bit by bit, this finds the highest threshold that fewer than `count` ranks lie below.
        threshold = jax.lax.fori_loop(0, 32, refine, jnp.uint32(0))
        return among & (ranks < threshold), among & (ranks == threshold)

    def all_tied(_: Array) -> tuple[Array, Array]:
        return jnp.zeros_like(among), jnp.asarray(among)

    # The branch makes XLA store the ranks, which an optimisation barrier does not. It would otherwise compute the
    # scores anew for each use, round them differently, and so miss the count.
    do_ranks_differ = batch_max((ranks != ranks[0]).any().astype(jnp.int32)) > 0
    is_below, is_tied = jax.lax.cond(do_ranks_differ, split_at_threshold, all_tied, ranks)
    first_left_over = _positions(is_tied, jnp.asarray(count - is_below.sum(), jnp.int32))
    return is_below | (is_tied & (jnp.arange(len(ranks)) < first_left_over))


def places_among(flags: Bool[Array, " size"]) -> Int[Array, " size"]:
    """For each flag that is set, how many set ones come before it."""
    words, n_before = _in_words(flags)
    in_word = jax.lax.population_count(words[:, None] & (_BITS - 1)[None]).astype(jnp.int32)
    return (n_before[:, None] + in_word).ravel()[: len(flags)]


def packed_to_front(values: Shaped[Array, " size"], flags: Bool[Array, " size"], length: int) -> Array:
    """The flagged values in their order, cut or filled with zeros to `length`."""
    positions = _positions(flags, jnp.arange(length, dtype=jnp.int32))
    return jnp.asarray(values).at[positions].get(mode="fill", fill_value=0)


def _positions(flags: Bool[Array, " size"], places: Int[Array, "..."]) -> Int[Array, "..."]:
    """The index of the set flag that has each of these places among them, or `len(flags)` if there is none."""
    words, n_before = _in_words(flags)
    word_number = jnp.maximum(jnp.searchsorted(n_before, places, side="right") - 1, 0)
    word, place_in_word = words[word_number], places - n_before[word_number]
    bit = jnp.zeros_like(word)
    for step in (16, 8, 4, 2, 1):  # This finds the highest bit that has no more than `place_in_word` set ones below it.
        n_below = jax.lax.population_count(word & ((jnp.uint32(1) << (bit + step)) - 1)).astype(jnp.int32)
        bit = jnp.where(n_below <= place_in_word, bit + step, bit)
    return jnp.where(places < flags.sum(), len(_BITS) * word_number + bit.astype(jnp.int32), len(flags))


def _in_words(flags: Bool[Array, " size"]) -> tuple[UInt32[Array, " words"], Int[Array, " words"]]:
    """The flags as the bits of words, and how many are set before each word. XLA's running sums are slow on a CPU."""
    in_rows = jnp.pad(flags, (0, -len(flags) % len(_BITS))).reshape(-1, len(_BITS))
    words = jnp.where(in_rows, _BITS[None], 0).sum(1, dtype=jnp.uint32)
    n_set = jax.lax.population_count(words).astype(jnp.int32)
    return words, jnp.cumsum(n_set) - n_set


def _as_ordered_integers(scores: Float[Array, " size"]) -> UInt32[Array, " size"]:
    """Integers that are in the same order as the scores."""
    scores = jnp.where(jnp.isnan(scores), -jnp.inf, scores).astype(jnp.float32)
    bits = jnp.where(scores == 0, 0, scores).view(jnp.uint32)  # Zero has two signs.
    return jnp.where(scores < 0, ~bits, bits | jnp.uint32(_SIGN_BIT))
