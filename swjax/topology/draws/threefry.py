"""JAX's default random generator, in NumPy: the same key gives the same numbers as in `jax.random`.

Reference:
    Salmon et al., Parallel random numbers: as easy as 1, 2, 3, 2011.
"""

import enum

import numpy as np
from jaxtyping import UInt32

Keys = UInt32[np.ndarray, "graphs 2"]
Words = UInt32[np.ndarray, "..."]

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA


class Purpose(enum.IntEnum):
    """The upper word of a counter. Each purpose has its own, so that one key serves them all independently."""

    AS_IN_JAX = 0
    THINNING = 1
    UPPER_BITS = 2
    FEISTEL_ROUND = 3
    SPAN = 4
    WITHIN_LAYERS = 5
    REVIVAL = 6
    MODULES = 7


def threefry(keys: Words, counters: np.ndarray | int, purpose: Purpose = Purpose.AS_IN_JAX) -> tuple[Words, Words]:
    """Two random words for each counter. The keys, [..., 2], and the counters broadcast against each other."""
    schedule = keys[..., 0], keys[..., 1], keys[..., 0] ^ keys[..., 1] ^ np.uint32(_PARITY)
    second = schedule[1] + np.asarray(counters).astype(np.uint32)
    first = np.broadcast_to(schedule[0] + np.uint32(purpose), second.shape).copy()
    for block in range(1, 6):
        for rotation in _ROTATIONS[(block - 1) % 2]:
            first += second
            wrapped = second >> (32 - rotation)
            second <<= rotation
            second |= wrapped
            second ^= first
        first += schedule[block % 3]
        second += schedule[(block + 1) % 3] + np.uint32(block)
    return first, second


def fold_in(keys: Keys, number: int, purpose: Purpose = Purpose.AS_IN_JAX) -> Keys:
    """A new key for each key, as `jax.random.fold_in` gives. It is also that entry of `jax.random.split`."""
    return np.stack(threefry(keys, number, purpose), axis=-1)


def bits(keys: Keys, count: int, start: int = 0) -> UInt32[np.ndarray, "graphs count"]:
    """`count` random words for each key, as `jax.random.bits` gives from its entry `start` on."""
    first, second = threefry(keys[:, None], np.arange(start, start + count))
    return first ^ second


def uniform(keys: Keys, count: int, least: float) -> np.ndarray:
    """`count` numbers from `least` to below 1 for each key, as `jax.random.uniform` gives in float32."""
    fractions = (bits(keys, count) >> 9).astype(np.float32) / np.float32(2**23)
    return fractions * np.float32(1 - least) + np.float32(least)
