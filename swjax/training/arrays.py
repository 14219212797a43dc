"""Indexing along the last axis, for one trial's JAX arrays, or for NumPy arrays with leading axes of trials.

A sweep lays out its trials in NumPy, which needs no compiling. The same code runs traced, on one trial, when a wiring
changes.
"""

from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Int, PyTree, Shaped

from swjax.topology.links import AnyArray


def namespace(*trees: PyTree) -> ModuleType:
    """NumPy if all these arrays are NumPy's, and otherwise `jax.numpy`."""
    return np if all(isinstance(leaf, np.ndarray | np.generic) for leaf in jax.tree.leaves(trees)) else jnp


def take(values: Shaped[AnyArray, "*trials size"], entries: Int[AnyArray, "*trials count"]) -> AnyArray:
    """Each trial's values at its entries."""
    if namespace(values, entries) is np:
        return np.take_along_axis(values, entries, axis=-1)
    return jnp.take_along_axis(values, entries, axis=-1, mode="promise_in_bounds")


def put(
    values: Shaped[AnyArray, "*trials count"], entries: Int[AnyArray, "*trials count"], size: int, fill: ArrayLike = 0
) -> Shaped[AnyArray, "*trials size"]:
    """An array of `fill` with each trial's values at its entries. An entry of `size` throws its value away."""
    if namespace(values, entries) is jnp:
        return jnp.full(size, fill, values.dtype).at[entries].set(values, mode="drop", wrap_negative_indices=False)
    filled = np.full((*entries.shape[:-1], size + 1), fill, values.dtype)
    np.put_along_axis(filled, entries, values, axis=-1)
    return filled[..., :size]


def count_each(numbers: Int[AnyArray, "*trials count"], size: int) -> Int[AnyArray, "*trials size"]:
    """How often each number below `size` occurs in each trial."""
    if namespace(numbers) is jnp:
        return jnp.bincount(numbers, length=size)
    rows = numbers.reshape(-1, numbers.shape[-1])
    counts = np.bincount((rows + size * np.arange(len(rows))[:, None]).ravel(), minlength=size * len(rows))
    return counts.reshape(*numbers.shape[:-1], size).astype(np.int32)


def for_each_trial(values: np.ndarray, like: Shaped[AnyArray, "*trials size"]) -> Shaped[AnyArray, "*trials count"]:
    """The same values for each of the trials that `like` has."""
    return namespace(like).broadcast_to(values, (*like.shape[:-1], len(values)))
