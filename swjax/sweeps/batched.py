"""Runs a function of one trial over many on the host's CPU, compiled once whatever their number."""

import threading
from collections.abc import Callable
from typing import Any

import jax
from jaxtyping import PyTree

from swjax.training.backends.options import compiler_options
from swjax.training.host import in_runs, on_host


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
        with on_host():
            return in_runs(lambda run: self._function(run, shared), trials, self._size)
