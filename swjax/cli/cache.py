"""The cache of compiled programs."""

import os
import warnings
from pathlib import Path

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
    # An entry that a kill or a full disk cut short is only compiled again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
