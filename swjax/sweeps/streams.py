"""A trial's random streams, which depend only on the seed and the trial's number."""

import functools

import jax
import numpy as np
from jaxtyping import Array, ArrayLike

STREAMS = ("wiring", "shuffle", "weights", "optimizer", "order", "task")


@functools.lru_cache(maxsize=4096)  # Arms share them, and so do a trial and its graph.
def key_words(seed: int, trial: int) -> np.ndarray:
    """The two words of a key for each of STREAMS."""
    return np.random.SeedSequence(seed, spawn_key=(trial, 0)).generate_state(2 * len(STREAMS)).reshape(-1, 2)


def data_generator(seed: int, trial: int) -> np.random.Generator:
    """The generator that draws a trial's patterns, or its split."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(trial, 1)))


def key_of(words: ArrayLike, stream: str) -> Array:
    """The key of one stream, from words [..., stream, 2]."""
    return jax.random.wrap_key_data(jax.numpy.asarray(words)[..., STREAMS.index(stream), :], impl="threefry2x32")
