"""Picks exactly so many entries of an array, without sorting it, which XLA does slowly on a CPU."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped, UInt32

from swjax.topology.batching import batch_max
from swjax.training.arrays import put

_SIGN_BIT = 2**31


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
    return is_below | (is_tied & (places_among(is_tied) < count - is_below.sum()))


def places_among(flags: Bool[Array, " size"]) -> Int[Array, " size"]:
    """For each flag that is set, how many set ones come before it.

    XLA's running sums are slow on a CPU. So they run only over words of 32 flags, inside which bits are counted.
    """
    bits = jnp.uint32(1) << jnp.arange(32, dtype=jnp.uint32)[None]
    in_rows = jnp.pad(flags, (0, -len(flags) % 32)).reshape(-1, 32)
    words = jnp.where(in_rows, bits, 0).sum(1, keepdims=True, dtype=jnp.uint32)
    in_word = jax.lax.population_count(words)
    before_word = jnp.cumsum(in_word, axis=0) - in_word
    return (before_word + jax.lax.population_count(words & (bits - 1))).astype(jnp.int32).ravel()[: len(flags)]


def packed_to_front(values: Shaped[Array, " size"], flags: Bool[Array, " size"], length: int) -> Array:
    """The flagged values in their order, cut or filled with zeros to `length`."""
    return put(values, jnp.where(flags, jnp.minimum(places_among(flags), length), length), length)


def _as_ordered_integers(scores: Float[Array, " size"]) -> UInt32[Array, " size"]:
    """Integers that are in the same order as the scores."""
    scores = jnp.where(jnp.isnan(scores), -jnp.inf, scores).astype(jnp.float32)
    bits = jnp.where(scores == 0, 0, scores).view(jnp.uint32)  # Zero has two signs.
    return jnp.where(scores < 0, ~bits, bits | jnp.uint32(_SIGN_BIT))
