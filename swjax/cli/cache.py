"""The cache of compiled programs."""

import contextlib
import functools
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs


def use_compilation_cache() -> None:
    """Keeps compiled programs between runs, in a private folder: whoever can write there can run code as the user."""
    import jax

    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        folder = Path(os.environ.get("SWJAX_CACHE_DIR") or platformdirs.user_cache_dir("swjax"), "compiled")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            return
        if os.name == "posix" and (folder.stat().st_uid != os.getuid() or folder.stat().st_mode & 0o022):
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    _drop_unreadable_entries()
    warnings.filterwarnings("ignore", "Error writing persistent compilation cache")  # It is only compiled again.


@functools.cache
def _drop_unreadable_entries() -> None:
    """Makes JAX compile a program again if its entry cannot be read.

    JAX never replaces an entry, even one that a kill or a full disk cut short, and has no public way to do so.
    """
    from jax._src import compilation_cache

    read = compilation_cache.get_executable_and_time
    compilation_cache.get_executable_and_time = functools.partial(_read_or_drop, read)


def _read_or_drop(read: Callable[..., Any], key: str, *arguments: Any, **keywords: Any) -> Any:
    import jax

    try:
        return read(key, *arguments, **keywords)
    except Exception:  # The type of the error depends on the library that compressed the entry.
        with contextlib.suppress(OSError):
            Path(jax.config.values["jax_compilation_cache_dir"], f"{key}-cache").unlink()
        return None, None  # This is a miss, so JAX compiles the program, and stores it.
