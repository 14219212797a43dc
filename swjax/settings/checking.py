"""Checks the settings that a user gives, as keywords, flags or TOML."""

import numbers
import os
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from swjax.errors import InputError
from swjax.settings import values
from swjax.settings.definitions import MAX_ARMS, SETTINGS
from swjax.settings.values import Own, label_of

# Only the settings that were given, so that they can be laid over a config's. A dimension is a list.
Given = dict[str, Any]

# Giving either of a pair sets aside the other, where that comes from a config or is shared by all arms.
_ALTERNATIVES = (("layers", "hidden"), ("n_rewire", "rewire_fraction"))
_WHOLE_SWEEP = ("epochs", "trials", "repeats")
_OWN_PARTS = ("wiring", "task", "optimizer")


def check(given: Mapping[str, Any]) -> Given:
    """The given settings, converted. A dimension is a list; settings that are None are left out."""
    checked = {}
    for name, value in given.items():
        if name not in SETTINGS and name != "arms":
            raise InputError(f"unknown setting {name!r}{values.suggestion(name, [*SETTINGS, 'arms'])}")
        if value is not None:
            checked[name] = _check_arms(value) if name == "arms" else _check_setting(name, value)
    for first, second in _ALTERNATIVES:
        if first in checked and second in checked:
            raise InputError(f"give {first} or {second}, not both")
    return checked


def override(base: Given, winners: Given) -> Given:
    """`base` with `winners` on top."""
    displaced = {name for pair in _ALTERNATIVES if not winners.keys().isdisjoint(pair) for name in pair}
    merged = {name: value for name, value in base.items() if name not in displaced} | winners
    if "wiring_options" in base.keys() & winners.keys():
        merged["wiring_options"] = base["wiring_options"] | winners["wiring_options"]
    return merged


def _check_setting(name: str, value: Any) -> Any:
    role = SETTINGS[name].role
    if role == "columns":
        return tuple(_convert(name, item) for item in _items(name, value) or ([] if _is_empty(value) else [value]))
    if role == "options":
        return {option: _check_option(option, own) for option, own in _convert(name, value).items()}
    if role != "arm":
        return _convert(name, value)
    items = _items(name, value)
    if items is None:
        return _convert(name, value)
    return _dimension(name, [_convert(name, item) for item in items])


def _check_option(name: str, value: Any) -> Any:
    """Only a list, a range or an array is a dimension here: text and tuples may be a generator's own arguments."""
    if not isinstance(value, list | range) and getattr(value, "ndim", None) != 1:
        return value
    items = _items("wiring_options", value) or []
    if not (all(isinstance(item, str) for item in items) or all(isinstance(item, numbers.Real) for item in items)):
        raise InputError(f"the values of wiring_options[{name!r}] label a dimension, so give numbers or words")
    return _dimension(name, [item.item() if isinstance(item, np.generic) else item for item in items])


def _dimension(name: str, converted: list) -> list:
    if not converted:
        raise InputError(f"{name} is an empty list")
    if len(set(map(str, label_of(converted)))) < len(converted):
        raise InputError(f"{name}={reprlib.repr(label_of(converted))} repeats a value; each arm needs its own label")
    return converted


def _is_empty(value: Any) -> bool:
    return isinstance(value, list | tuple | str) and not value


def _items(name: str, value: Any) -> list | None:
    """The values of a list, or None for a single value."""
    if isinstance(value, str):
        is_list = "," in value and not (name in ("task", "wiring") and os.path.isfile(value))  # noqa: PTH113 (never raises)
        return [item.strip() for item in value.removesuffix(",").split(",")] if is_list else None
    if name in _OWN_PARTS:
        return _own_parts(name, value)
    if isinstance(value, tuple) and name in ("layers", "hidden", "split", "allocation"):
        return None
    if not isinstance(value, list | tuple | range) and getattr(value, "ndim", None) != 1:
        return None
    if len(value[: MAX_ARMS + 1]) > MAX_ARMS:
        raise InputError(f"{name} has more values than the limit of {MAX_ARMS:,} arms")
    return np.asarray(value).tolist() if hasattr(value, "ndim") else list(value)


def _own_parts(name: str, value: Any) -> list | None:
    """Names may stand beside users' parts, which take their labels from a dict."""
    if isinstance(value, Mapping):
        return [Own(str(label), part) for label, part in value.items()]
    is_sequence = isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if isinstance(value, list) or (is_sequence and all(isinstance(item, str) for item in value)):
        return [part for item in value for part in (_own_parts(name, item) or [item])]
    return None


def _convert(name: str, value: Any) -> Any:
    if name in _OWN_PARTS and not isinstance(value, str | os.PathLike):
        own = value if isinstance(value, Own) else Own(_name_of_object(value), value)
        return Own(own.label, _convert(name, own.value)) if isinstance(own.value, str | os.PathLike) else own
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    try:
        return SETTINGS[name].convert(value)
    except InputError:
        raise
    except ValueError as problem:
        raise InputError(f"{name}={' '.join(reprlib.repr(value).split())} {problem}") from None


def _name_of_object(value: Any) -> str:
    """A data frame answers for any attribute that names one of its columns."""
    return value.__name__ if callable(value) and hasattr(value, "__name__") else "own"


def _check_arms(arms: Any) -> dict[str, Given]:
    if not isinstance(arms, Mapping) or not arms or not all(isinstance(own, Mapping) for own in arms.values()):
        raise InputError("arms must map each label to that arm's settings, as in {'deep': {'layers': '5x8'}}")
    checked = {str(label): check(own) for label, own in arms.items()}
    for label, own in checked.items():
        for name, value in own.items():
            if name in ("arms", *_WHOLE_SWEEP) or SETTINGS[name].role == "run":
                raise InputError(f"arm {label!r} sets {name}, which is one for the whole sweep")
            if isinstance(value, dict) and any(isinstance(option, list) for option in value.values()):
                raise InputError(f"arm {label!r} gives a list among {name}; lists go outside arms")
            if isinstance(value, list):
                if len(value) > 1:
                    raise InputError(f"arm {label!r} gives a list for {name}; lists go outside arms")
                own[name] = value[0]
    return checked
