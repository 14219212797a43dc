"""The cache of compiled programs."""

import contextlib
import functools
import glob
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

_UNREADABLE = "Error reading persistent compilation cache entry for '(.+?)'"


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
    warnings.filterwarnings("ignore", "Error writing persistent compilation cache")  # It is only compiled again.
    warnings.filterwarnings("always", _UNREADABLE)
    if getattr(warnings.showwarning, "func", None) is not _drop_entries_or_show:
        warnings.showwarning = functools.partial(_drop_entries_or_show, warnings.showwarning)


def _drop_entries_or_show(show: Callable[..., None], warning: Warning | str, *details: Any) -> None:
    """Shows a warning, unless it is JAX's about an entry that it cannot read. Then it deletes that entry.

    JAX goes on to compile the program, but never stores it over an entry, even one that a kill or a full disk cut
    short. The warning names only the function, so all of that function's entries go.
    """
    import jax

    unreadable = re.match(_UNREADABLE, str(warning))
    if not unreadable:
        show(warning, *details)
        return
    folder = Path(jax.config.values["jax_compilation_cache_dir"])
    for entry in folder.glob(f"{glob.escape(unreadable[1])}-*cache"):
        with contextlib.suppress(OSError):
            entry.unlink()
