"""What the subcommands share: settings as flags, the output folder, and the compilation cache."""

import os
import secrets
import time
import warnings
from collections.abc import Iterable
from pathlib import Path

import platformdirs
from absl import flags

from swjax.errors import InputError
from swjax.settings.definitions import SETTINGS, Settings
from swjax.settings.values import boolean


def define_settings(flag_values: flags.FlagValues, names: Iterable[str], **helps: str) -> None:
    """Flags stay text, and unset unless given, so that settings are converted in one place and configs show through."""
    for name in names:
        setting = SETTINGS[name]
        default = "" if setting.default in (None, ()) or setting.default is False else f" Default: {setting.default}."
        define = flags.DEFINE_boolean if setting.convert is boolean else flags.DEFINE_string
        define(name, None, helps.get(name, setting.help + default), flag_values=flag_values, module_name="swjax")


def define_text(flag_values: flags.FlagValues, name: str, help_text: str) -> None:
    flags.DEFINE_string(name, None, help_text, flag_values=flag_values, module_name="swjax")


def given_settings(flag_values: flags.FlagValues, arguments: list[str]) -> Settings:
    if arguments:
        raise InputError(f"unexpected argument {arguments[0]!r}; flags look like --n_rewire=0,20, with no spaces")
    return {name: flag_values[name].value for name in SETTINGS if name in flag_values and flag_values[name].present}


def fresh_folder(prefix: str) -> Path:
    """A new name under runs/, even for two commands started in the same second."""
    return Path("runs", f"{prefix}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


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
