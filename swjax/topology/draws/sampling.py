"""Random orders, samples and steps, whose cost follows what is drawn and not what it is drawn from."""

import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from swjax.topology.draws.threefry import Keys, Purpose, Words, bits, fold_in, threefry

# Up to this many candidates, a random order of them all is listed. Above it, only the wanted entries are computed.
MOST_LISTED = 2**18

_FEISTEL_ROUNDS = 6
_MOST_CHOICES_OF_ONE_WORD = 2**23  # The remainder of one word favours no choice by more than 0.2%.
_WORDS_AT_ONCE = 2**20


def choose(keys: Keys, n_candidates: int, count: int) -> Int[np.ndarray, "graphs count"]:
    """A uniform sample of the numbers below `n_candidates`. With one key, a larger sample starts with the smaller."""
    if n_candidates <= MOST_LISTED:
        return permutation(keys, n_candidates)[:, :count]
    return np.stack([permuted(key, n_candidates, np.arange(count)) for key in keys])


def permutation(keys: Keys, count: int) -> Int[np.ndarray, "graphs count"]:
    """The numbers below `count` in a random order for each key, as `jax.random.permutation` gives."""
    order = np.broadcast_to(np.arange(count), (len(keys), count))
    # Equal words keep their order, so a long list is sorted more than once.
    n_sorts = math.ceil(3 * math.log(max(count, 1)) / math.log(2**32 - 1))
    for _ in range(n_sorts):
        order = np.take_along_axis(order, sorting_order(bits(fold_in(keys, 1), count)), axis=1)
        keys = fold_in(keys, 0)
    return order


def sorting_order(words: np.ndarray) -> np.ndarray:
    """The stable `argsort` of numbers below 2**32. Sorting them with their places attached is several times faster."""
    with_places = words.astype(np.uint64) << 32 | np.arange(words.shape[-1], dtype=np.uint64)
    with_places.sort()
    return (with_places & 0xFFFFFFFF).view(np.int64)


def permuted(key: Words, count: int, places: np.ndarray) -> np.ndarray:
    """The entries at these places of a random order of the numbers below `count`.

    A long order is never listed: a Feistel network permutes the cells of a square. A number that lands past
    `count` goes through it again.

    Reference:
        Black and Rogaway, Ciphers with arbitrary finite domains, 2002.
    """
    if count <= MOST_LISTED:
        return permutation(key[None], count)[0, places]
    side = math.isqrt(count) + 1
    round_keys = np.stack(threefry(key[None], np.arange(_FEISTEL_ROUNDS), Purpose.FEISTEL_ROUND), axis=-1)
    shifts = (bits(round_keys, side) % side).astype(np.int64)
    entries = places.astype(np.int64)
    pending = np.arange(len(entries))
    while len(pending):
        row, column = np.divmod(entries[pending], side)
        for shift in shifts:
            row, column = column, (row + shift[column]) % side
        entries[pending] = row * side + column
        pending = pending[entries[pending] >= count]
    return entries


def random_steps(keys: Keys, steps: np.ndarray, n_choices: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The two random choices, each [graph, step], that a walk makes at these steps. They depend on no other step."""
    first, second = (words.astype(np.int64) for words in threefry(keys[:, None], steps))
    if max(n_choices) > _MOST_CHOICES_OF_ONE_WORD:
        upper_first, upper_second = threefry(keys[:, None], steps, Purpose.UPPER_BITS)
        first |= (upper_first >> 1).astype(np.int64) << 32
        second |= (upper_second >> 1).astype(np.int64) << 32
    return first % n_choices[0], second % n_choices[1]


def word_stream(keys: Keys, count: int, n_times: int) -> Iterator[Words]:
    """Gives `count` new random words [graph, count] for each key, `n_times` over. It is much faster than `bits`.

    The raw output of a bit generator is the same in every version of NumPy.
    """
    generators = [np.random.PCG64(key) for key in keys]
    times_at_once = max(_WORDS_AT_ONCE // (len(keys) * count), 1)
    for start in range(0, n_times, times_at_once):
        shape = min(times_at_once, n_times - start), math.ceil(count / 2)
        double_words = np.stack([generator.random_raw(shape) for generator in generators], axis=1)
        yield from double_words.view(np.uint32)[..., :count]


def numpy_generator(key: Words) -> np.random.RandomState:
    """A NumPy generator for one key. Unlike `default_rng`, it draws the same in every version of NumPy."""
    return np.random.RandomState(key)
