"""Runs a function of one trial over many on the host's CPU, compiled once whatever their number."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from swjax.arithmetic import round_up
from swjax.errors import InputError
from swjax.training.schedules.options import compiler_options


def host_device() -> jax.Device:
    """Trials are drawn and measured on the CPU, so that they are the same whichever device trains them."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:
        raise InputError("swjax draws its trials on the CPU: add cpu to JAX_PLATFORMS, as in cuda,cpu") from None


def on_host() -> AbstractContextManager:
    """Inside this context, JAX computes on the `host_device`."""
    return jax.default_device(host_device())


class CompiledOnce:
    """A jitted function whose first call other threads wait for, rather than compiling it again."""

    def __init__(self, function: Callable[..., Any], **jit_options: Any) -> None:
        self.jitted = jax.jit(function, **jit_options)
        self._first_call = threading.Lock()
        self.compiled = False

    def __call__(self, *args: Any) -> Any:
        if not self.compiled:
            with self._first_call:
                if not self.compiled:
                    result = self.jitted(*args)
                    self.compiled = True
                    return result
        return self.jitted(*args)


class Batched:
    """Calls `function(trials, shared)` on batches of `size` trials, for any number of them. NumPy in and out.

    Such functions run once a trial, so compiling them takes longer than running them, and `optimize` does little.
    """

    def __init__(self, function: Callable[[PyTree, PyTree], PyTree], size: int, optimize: bool) -> None:
        options = compiler_options("cpu") | {"xla_backend_optimization_level": int(optimize)}
        self._function, self._size = CompiledOnce(function, compiler_options=options), size

    def __call__(self, trials: PyTree, shared: PyTree = None) -> PyTree:
        count = len(jax.tree.leaves(trials)[0])
        with on_host():
            parts = [self._function(take(trials, rows), shared) for rows in padded_runs(np.arange(count), self._size)]
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


def padded_runs(rows: np.ndarray, size: int) -> np.ndarray:
    """Cuts `rows` into runs of `size`. The last row fills the last run."""
    return np.pad(rows, (0, round_up(len(rows), size) - len(rows)), "edge").reshape(-1, size)


def take(tree: PyTree, rows: np.ndarray | int) -> PyTree:
    """These rows of every array of a tree."""
    return jax.tree.map(lambda leaf: leaf[rows], tree)
