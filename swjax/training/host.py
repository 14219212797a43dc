"""Work on the host's CPU, on NumPy arrays with a row for each trial."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import jax
import numpy as np
from jaxtyping import PyTree

from swjax.arithmetic import round_up
from swjax.errors import InputError


def host_device() -> jax.Device:
    """Trials are drawn and measured on the CPU, so that they are the same whichever device trains them."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:
        raise InputError("swjax draws its trials on the CPU: add cpu to JAX_PLATFORMS, as in cuda,cpu") from None


def on_host() -> AbstractContextManager:
    """Inside this context, JAX computes on the `host_device`."""
    return jax.default_device(host_device())


def in_runs(function: Callable[[PyTree], PyTree], trials: PyTree, size: int) -> PyTree:
    """Calls a function of exactly `size` trials for any number of them."""
    count = len(jax.tree.leaves(trials)[0])
    parts = [function(take_trials(trials, rows)) for rows in padded_runs(np.arange(count), size)]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


def padded_runs(rows: np.ndarray, size: int) -> np.ndarray:
    """Cuts `rows` into runs of `size`. The last row fills the last run."""
    return np.pad(rows, (0, round_up(len(rows), size) - len(rows)), "edge").reshape(-1, size)


def take_trials(tree: PyTree, rows: np.ndarray | int) -> PyTree:
    """These rows of every array of a tree."""
    return jax.tree.map(lambda leaf: leaf[rows], tree)
