"""A user's function names the arguments that it wants, and is given those by name."""

import inspect
from collections.abc import Callable, Collection
from typing import Any


def named_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters that a function can be given by name."""
    parameters = inspect.signature(function).parameters
    starred = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    return {name: parameter for name, parameter in parameters.items() if parameter.kind not in starred}


def unknown_parameter(function: Callable[..., Any], offered: Collection[str]) -> str | None:
    """The name of the first parameter that is not offered and has no default, if there is one."""
    for name, parameter in named_parameters(function).items():
        if name not in offered and parameter.default is parameter.empty:
            return name
    return None


def call_by_name(function: Callable[..., Any], /, **offered: Any) -> Any:
    """Calls a function with whichever of the offered values it names.

    Example:
        >>> call_by_name(lambda weight, power=2: weight**power, weight=3, gradient=5)
        9
    """
    parameters = named_parameters(function)
    return function(**{name: value for name, value in offered.items() if name in parameters})
