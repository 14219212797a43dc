"""Calls the functions behind wirings, optimisers and tasks, which name the arguments that they want."""

from collections.abc import Callable
from typing import Any

from swjax.errors import InputError
from swjax.settings.definitions import SETTINGS, Settings
from swjax.signatures import call_by_name, named_parameters, unknown_parameter

# These settings are never passed on: a function gets its trial's `seed`, and no part is handed to another.
_NOT_OFFERED = ("seed", "wiring", "optimizer", "task", "plasticity", "track", "wiring_options")


def named_settings(function: Callable[..., Any], settings: Settings) -> dict[str, Any]:
    """The values of the settings that a function names. Unset ones are left out."""
    names = [name for name in named_parameters(function) if name in SETTINGS and name not in _NOT_OFFERED]
    values = {name: getattr(settings, name) for name in names if SETTINGS[name].role != "run"}
    return {name: value for name, value in values.items() if value not in (None, ())}


def call_with_named(function: Callable[..., Any], what: str, /, **offered: Any) -> Any:
    """Calls a function with whichever of the offered values it names. `what` names the function in messages."""
    name = unknown_parameter(function, offered)
    if name is None:
        return call_by_name(function, **offered)
    if name in SETTINGS and name not in _NOT_OFFERED:
        raise InputError(f"{what} has no default {name}, so give one")
    known = f"{', '.join(offered)} and the settings"
    advice = "; give it in wiring_options" if what.startswith("wiring") else ""
    raise InputError(f"{what} asks for {name!r}, which is not among {known}{advice}")
