"""What the subcommands share: settings as flags, and the output folder."""

import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from absl import flags

from swjax.errors import InputError
from swjax.settings.definitions import SETTINGS
from swjax.settings.values import boolean, functions
from swjax.sweeps.parts.built_in import BUILT_IN


def define_settings(flag_values: flags.FlagValues, names: Iterable[str], **helps: str) -> None:
    """Defines a flag for each of these settings. `helps` replaces the help of some.

    Flags stay text, so that settings are converted in one place. They have no defaults, which would hide a config's.
    """
    for name in names:
        setting = SETTINGS[name]
        if setting.role == "options" or setting.convert is functions:  # A command cannot name a Python function.
            continue
        text = setting.description + (f" Built in: {', '.join(BUILT_IN[name])}." if name in BUILT_IN else "")
        define = flags.DEFINE_boolean if setting.convert is boolean else flags.DEFINE_string
        define(name, None, helps.get(name, text), flag_values=flag_values, module_name="swjax")


def define_text(flag_values: flags.FlagValues, name: str, help_text: str) -> None:
    """Defines a flag that is not a setting."""
    flags.DEFINE_string(name, None, help_text, flag_values=flag_values, module_name="swjax")


def given_settings(flag_values: flags.FlagValues, arguments: list[str]) -> dict[str, object]:
    """The settings whose flags are on the command line."""
    if arguments:
        raise InputError(f"unexpected argument {arguments[0]!r}; flags look like --n_rewire=0,20, with no spaces")
    return {name: flag_values[name].value for name in SETTINGS if name in flag_values and flag_values[name].present}


def fresh_folder(prefix: str) -> Path:
    """A new name under runs/, even for two commands started in the same second."""
    return Path("runs", f"{prefix}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
