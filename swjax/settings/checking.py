"""Checks the settings that a user gives, as keywords, flags or TOML."""

import numbers
import os
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from swjax.errors import InputError
from swjax.settings import values
from swjax.settings.definitions import MAX_ARMS, PART_NAMES, SETTINGS
from swjax.settings.values import LabelledPart, label_of

# It holds only the settings that were given, so that they can be laid over a config's. A dimension is a list.
Given = dict[str, Any]

# Giving either of a pair sets aside the other, where that comes from a config or is shared by all arms.
_ALTERNATIVES = (("layers", "hidden"), ("n_rewire", "rewire_fraction"))
_WHOLE_SWEEP = ("arms", "epochs", "trials", "repeats", "track")
_SHAPES = ("layers", "hidden")  # A tuple of widths is one value.
_SHARES = ("split", "allocation")  # Any sequence of numbers is one value, and TOML has no tuples.
_MAY_BE_A_FILE = ("task", "wiring")
_LABEL_OF_UNNAMED_PART = "own"


def check(given: Mapping[str, Any]) -> Given:
    """The given settings, converted. A dimension is a list, and settings that are None are left out."""
    checked = {}
    for name, value in given.items():
        if name not in SETTINGS and name != "arms":
            raise InputError(f"unknown setting {name!r}{values.setting_suggestion(name, [*SETTINGS, 'arms'])}")
        if value is not None:
            checked[name] = _check_arms(value) if name == "arms" else _check_setting(name, value)
    for first, second in _ALTERNATIVES:
        if first in checked and second in checked:
            raise InputError(f"give {first} or {second}, not both")
    return checked


def override(base: Given, winners: Given) -> Given:
    """The settings of `base`, with those of `winners` in their place."""
    displaced: set[str] = set()
    for pair in _ALTERNATIVES:
        if any(name in winners for name in pair):
            displaced.update(pair)
    merged = {name: value for name, value in base.items() if name not in displaced} | winners
    if "wiring_options" in base and "wiring_options" in winners:
        merged["wiring_options"] = base["wiring_options"] | winners["wiring_options"]
    return merged


def _check_setting(name: str, value: Any) -> Any:
    role = SETTINGS[name].role
    if role == "columns":
        return _check_columns(name, value)
    if role == "options":
        return {option: _check_option(option, given) for option, given in _convert(name, value).items()}
    items = _items(name, value) if role == "arm" else None
    if items is None:
        return _convert(name, value)
    return _dimension(name, [_convert(name, item) for item in items])


def _check_columns(name: str, value: Any) -> tuple:
    if isinstance(value, str) and not value:
        return ()
    items = _items(name, value)
    return tuple(_convert(name, item) for item in ([value] if items is None else items))


def _check_option(name: str, value: Any) -> Any:
    """Only a list, a range or an array is a dimension here, since text and tuples may be a generator's arguments."""
    if not isinstance(value, list | range) and not _is_vector(value):
        return value
    items = _items("wiring_options", value) or []
    are_words = all(isinstance(item, str) for item in items)
    are_numbers = all(isinstance(item, numbers.Real) for item in items)
    if not (are_words or are_numbers):
        raise InputError(f"the values of wiring_options[{name!r}] label a dimension, so give numbers or words")
    return _dimension(name, [item.item() if isinstance(item, np.generic) else item for item in items])


def _dimension(name: str, converted: list) -> list:
    """Returns the values, if they can label a dimension."""
    if not converted:
        raise InputError(f"{name} is an empty list")
    labels = label_of(converted)
    if len({str(label) for label in labels}) < len(labels):
        advice = "; give a dict from labels to parts" if name in PART_NAMES else ""
        raise InputError(f"{name}={reprlib.repr(labels)} repeats a value, and each arm needs a label{advice}")
    return converted


def _is_vector(value: Any) -> bool:
    return getattr(value, "ndim", None) == 1


def _items(name: str, value: Any) -> list | None:
    """The values of a list, or None for a single value."""
    if isinstance(value, str):
        return _items_of_text(name, value)
    if name in PART_NAMES:
        return _items_of_parts(value)
    if isinstance(value, tuple) and name in _SHAPES:
        return None
    if not isinstance(value, list | tuple | range) and not _is_vector(value):
        return None
    if len(value[: MAX_ARMS + 1]) > MAX_ARMS:  # The length of a whole range may overflow.
        raise InputError(f"{name} has more values than the limit of {MAX_ARMS:,} arms")
    items = np.asarray(value).tolist() if _is_vector(value) else list(value)
    if name in _SHARES and items and all(isinstance(item, numbers.Real) for item in items):
        return None
    return items


def _items_of_text(name: str, text: str) -> list[str] | None:
    """Commas make a list, unless they are in the name of a file, or separate the nodes that `ends` names."""
    if name == "ends" and "/" in text:
        return None
    if "," not in text or (name in _MAY_BE_A_FILE and values.is_file(text)):
        return None
    return [item.strip() for item in text.removesuffix(",").split(",")]


def _items_of_parts(value: Any) -> list | None:
    """Names may stand beside a user's parts, which take their labels from a dict."""
    if isinstance(value, Mapping):
        return [LabelledPart(str(label), part) for label, part in value.items()]
    # Any other tuple or array is one part, such as the inputs and targets of a task.
    is_sequence = isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    holds_names = is_sequence and all(isinstance(item, str) for item in value)
    if not (isinstance(value, list) or holds_names):
        return None
    parts = []
    for item in value:
        parts.extend(_items_of_parts(item) or [item])
    return parts


def _convert(name: str, value: Any) -> Any:
    if name in PART_NAMES and not isinstance(value, str | os.PathLike):
        return _convert_part(name, value)
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    try:
        return SETTINGS[name].convert(value)
    except InputError:
        raise
    except ValueError as problem:
        shown = " ".join(reprlib.repr(value).split())
        raise InputError(f"{name}={shown} {problem}") from None


def _convert_part(name: str, value: Any) -> LabelledPart:
    if not isinstance(value, LabelledPart):
        # A data frame has any attribute that names one of its columns, so only a function's name is trusted.
        has_name = callable(value) and hasattr(value, "__name__")
        return LabelledPart(value.__name__ if has_name else _LABEL_OF_UNNAMED_PART, value)
    if isinstance(value.source, str | os.PathLike):
        return LabelledPart(value.label, _convert(name, value.source))
    return value


def _check_arms(arms: Any) -> dict[str, Given]:
    if not isinstance(arms, Mapping) or not arms or not all(isinstance(given, Mapping) for given in arms.values()):
        raise InputError("arms must map each label to that arm's settings, as in {'deep': {'layers': '5x8'}}")
    return {str(label): _check_arm(str(label), given) for label, given in arms.items()}


def _check_arm(label: str, given: Mapping[str, Any]) -> Given:
    """The settings of a named arm, each of which has one value."""
    checked = check(given)
    for name, value in checked.items():
        if name in _WHOLE_SWEEP or SETTINGS[name].role == "run":
            raise InputError(f"arm {label!r} sets {name}, which is one for the whole sweep")
        if isinstance(value, dict) and any(isinstance(option, list) for option in value.values()):
            raise InputError(f"arm {label!r} gives a list among {name}; lists go outside arms")
        if isinstance(value, list):
            if len(value) > 1:
                raise InputError(f"arm {label!r} gives a list for {name}; lists go outside arms")
            checked[name] = value[0]
    return checked
