"""How a process takes memory, and what it says when there is none left. This module imports no JAX."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from swjax.errors import InputError

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_USERS_CHOICES = (_PREALLOCATE, "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION")
# XLA, Python's threads and the loader of libraries have no exception for a lack of memory, only these messages.
_EXHAUSTION = re.compile(r"RESOURCE_EXHAUSTED|[Oo]ut of memory|can't start new thread|failed to map segment")


@contextlib.contextmanager
def allocating_on_demand() -> Iterator[None]:
    """If JAX starts a GPU in here, it takes memory as it needs it, and leaves the rest to other processes."""
    if any(name in os.environ for name in _USERS_CHOICES):
        yield
        return
    os.environ[_PREALLOCATE] = "false"
    try:
        yield
    finally:
        os.environ.pop(_PREALLOCATE, None)


@contextlib.contextmanager
def reporting_exhaustion(kept_in: Path | None = None) -> Iterator[None]:
    """Turns a lack of memory, on the host or on a device, into one line. `kept_in` is the folder of the run."""
    try:
        yield
    except InputError:
        raise
    except Exception as problem:
        if not _is_exhaustion(problem):
            raise
        cause = str(problem).strip().partition("\n")[0][:200] or type(problem).__name__
        advice = "allow more, or lower trials, patterns or layers"
        if kept_in:
            advice += f". Finished trials are kept in {kept_in}, where the same command carries on"
        raise InputError(f"ran out of memory ({cause}); {advice}") from problem


def _is_exhaustion(problem: Exception) -> bool:
    return (
        isinstance(problem, MemoryError)
        or (isinstance(problem, OSError) and problem.errno == errno.ENOMEM)
        or _EXHAUSTION.search(str(problem)) is not None
    )
