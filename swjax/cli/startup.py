"""Keeps Python's garbage collector from slowing the start and the end of a command."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def importing_libraries() -> Iterator[None]:
    """Pauses the collector, and then hides from it all that exists.

    JAX, xarray and matplotlib make objects by the hundred thousand, which live until the process ends. The collector
    would search them many times while they load, and again at the exit.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
