"""Random permutations that need no sort, and whose entries can be found one by one.

This is the swap-or-not shuffle of Hoang, Morris and Rogaway (2012). Each round pairs up the places, and tosses a coin
for each pair. A round undoes itself, so the rounds in reverse order give the inverse.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int, UInt32

from swjax.optim.hashing import mix

_SPARE_ROUNDS = 16


def shuffled_order(seed: UInt32[Array, "*lanes"], size: int) -> Int[Array, "size *lanes"]:
    """A random permutation of range(size) for each seed, on the first axis."""
    places = jax.lax.broadcasted_iota(jnp.int32, (size, *seed.shape), 0)
    return shuffle(seed, places, size, most=size)


def shuffle(
    seed: UInt32[Array, "*lanes"], places: Int[Array, "count *lanes"], size: ArrayLike, most: int, inverse: bool = False
) -> Int[Array, "count *lanes"]:
    """Where a random permutation of range(size) sends these places. `size` may be traced, and is at most `most`."""
    n_rounds = most.bit_length() + _SPARE_ROUNDS

    def swap_or_not(turn: Array, places: Array) -> Array:
        round_seed = mix(seed, n_rounds - 1 - turn if inverse else turn)
        partner = (round_seed % jnp.asarray(size, jnp.uint32)).astype(jnp.int32)[None] - places
        partner = jnp.where(partner < 0, partner + size, partner)
        coin = mix(round_seed[None], jnp.maximum(places, partner)) & 1
        return jnp.where(coin == 1, partner, places)

    return jax.lax.fori_loop(0, n_rounds, swap_or_not, places)
