"""Keeps BLAS on one thread. A sweep's workers already use every core, and BLAS's threads stall on busy ones."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import LibController, OpenBLASController, get_cached_controller

_lock = threading.Lock()
_n_open_blocks = 0
_limits_before: dict[str, tuple[LibController, int]] = {}  # The keys are the libraries' paths.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit each BLAS library that is loaded by now to one thread.

    A limit holds for the whole process, so the earlier ones come back only when the last block ends, in any thread.
    """
    global _n_open_blocks
    with _lock:
        for library in get_cached_controller().select(user_api="blas").lib_controllers:
            _limits_before.setdefault(library.filepath, (library, library.num_threads))
            _set_limit(library, 1)
        _n_open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _n_open_blocks -= 1
            if _n_open_blocks == 0:
                for library, limit in _limits_before.values():
                    _set_limit(library, limit)
                _limits_before.clear()


def _set_limit(library: LibController, limit: int) -> None:
    """Once a thread has set OpenBLAS's limit, threadpoolctl ignores all others. Here any thread may be the last."""
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(limit)
    OpenBLASController.clear_controlling_thread()
