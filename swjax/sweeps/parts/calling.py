"""Calls users' functions, which name the arguments that they want."""

import inspect
from collections.abc import Callable
from typing import Any

from swjax.errors import InputError


def named_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters that a user's function can be given by name."""
    parameters = inspect.signature(function).parameters
    return {name: p for name, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def call_with_named(function: Callable[..., Any], what: str, **offered: Any) -> Any:
    """Calls a user's function with whichever of the offered values it names."""
    parameters = named_parameters(function)
    for name, parameter in parameters.items():
        if name not in offered and parameter.default is parameter.empty:
            raise InputError(f"{what} asks for {name!r}, but can be given only {', '.join(offered)}")
    return function(**{name: value for name, value in offered.items() if name in parameters})
