"""Runs a function of one trial over many on the host's CPU, compiled once whatever their number."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import numpy as np

from swjax.errors import InputError
from swjax.training.schedules.options import compiler_options


def on_host() -> AbstractContextManager:
    """Trials are drawn and measured on the CPU, so that they are the same whichever device trains them."""
    try:
        return jax.default_device(jax.local_devices(backend="cpu")[0])
    except RuntimeError:
        raise InputError("swjax draws its trials on the CPU: add cpu to JAX_PLATFORMS, as in cuda,cpu") from None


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
    """`function(each, shared)` for every row of the arrays in `each`, in batches of one size. NumPy in and out.

    Such functions run once a trial, so compiling them takes longer than running them: most are left unoptimised.
    One that `is_mapped` takes a whole batch itself.
    """

    def __init__(
        self, function: Callable[[Any, Any], Any], n_neurons: int, optimize: bool = False, is_mapped: bool = False
    ) -> None:
        self.size = 64 if n_neurons <= 40 else 16 if n_neurons <= 160 else 1
        options = compiler_options("cpu", library_sums=not optimize or not is_mapped) | {
            "xla_backend_optimization_level": int(optimize)
        }
        self._function = CompiledOnce(
            function if is_mapped else jax.vmap(function, (0, None)), compiler_options=options
        )

    def __call__(self, each: Any, shared: Any = None) -> Any:
        count = len(jax.tree.leaves(each)[0])
        with on_host():
            parts = [self._function(take(each, rows), shared) for rows in padded_runs(np.arange(count), self.size)]
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


def padded_runs(rows: np.ndarray, size: int) -> np.ndarray:
    """`rows` in runs of `size`. The last row fills the last run."""
    return rows[np.minimum(np.arange(-(-len(rows) // size) * size), len(rows) - 1)].reshape(-1, size)


def take(tree: Any, rows: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[rows], tree)
