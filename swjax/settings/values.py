"""Checks and converts one value of a setting, given as text or as a Python value.

A converter refuses a value with a ValueError, whose message completes a sentence that starts with the setting.
"""

import math
import numbers
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swjax.errors import suggestion
from swjax.topology.allocation import ALLOCATIONS
from swjax.topology.layers import format_widths, parse_layers, parse_widths


@dataclass(frozen=True, eq=False)
class LabelledPart:
    """A part, such as a wiring or an optimiser, that the user gave as an object or under a label of their choice."""

    label: str
    source: Any


Part = str | LabelledPart

_LONGEST_LABEL = 60
# The field's other words for a setting, with a remark. Their spelling would suggest a wrong one, or none.
_OTHER_WORDS = {"sparsity": ("density", ", which is 1 - sparsity"), "lr": ("learning_rate", "")}


def is_set(value: Any) -> bool:
    """Whether a converted setting has a value. Zero and False are values, and an empty list is not."""
    is_empty = isinstance(value, tuple | list | dict) and not value
    return value is not None and not is_empty


def is_file(name: str) -> bool:
    """Whether any text names a file. `Path.is_file` would raise an error for a name that is too long."""
    return os.path.isfile(name)  # noqa: PTH113


def label_of(value: Any) -> Any:
    """A converted value as coordinates and files show it."""
    if isinstance(value, list | tuple):
        return [label_of(item) for item in value]
    if isinstance(value, Mapping):
        return {str(name): label_of(item) for name, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, LabelledPart):
        return value.label
    without_addresses = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))  # They would differ between processes.
    return " ".join(without_addresses.split())[:_LONGEST_LABEL]


def source_of(part: Part) -> Any:
    """The name or the object behind a wiring, task or optimiser."""
    return part.source if isinstance(part, LabelledPart) else part


def name_of(part: Part) -> str:
    """The name of a built-in part or a file, whatever its label is; or the label of a user's object."""
    return source_of(part) if isinstance(source_of(part), str) else label_of(part)


@dataclass(frozen=True)
class Number:
    """Converts a value to an int or a float between two limits."""

    kind: type
    least: float
    most: float = 1e30  # This fits in a float32.
    exclusive: bool = False  # Whether `least` itself is refused.

    def __call__(self, value: Any) -> float:
        number = _to_float(value)
        if math.isnan(number) or (self.kind is int and not number.is_integer()):
            raise ValueError("must be a whole number" if self.kind is int else "must be a number")
        if number < self.least or (self.exclusive and number == self.least):
            raise ValueError(f"must be {'above' if self.exclusive else 'at least'} {self.least:,}")
        if number > self.most:
            raise ValueError(f"is above the limit of {self.most:,}")
        return self.kind(number)


def _to_float(value: Any) -> float:
    """The number that a value or its text stands for, or NaN."""
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan


@dataclass(frozen=True)
class Choice:
    """Accepts one of a few names."""

    names: tuple[str, ...]

    def __call__(self, value: Any) -> str:
        if not isinstance(value, str) or value not in self.names:
            raise ValueError(f"must be one of {', '.join(map(repr, self.names))}{suggestion(value, self.names)}")
        return str(value)


def setting_suggestion(word: str, known: Collection[str]) -> str:
    """A clause that offers the known setting that is meant, or else the nearest one."""
    name, remark = _OTHER_WORDS.get(word, ("", ""))
    return f"; did you mean {name}{remark}?" if name in known else suggestion(word, known)


def boolean(value: Any) -> bool:
    spelling = str(value).lower()
    if spelling not in ("true", "false", "1", "0", "yes", "no"):
        raise ValueError("must be true or false")
    return spelling in ("true", "1", "yes")


def text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise ValueError("must be a name or a path")
    return str(value)


def column(value: Any) -> str | int:
    return int(value) if isinstance(value, numbers.Integral) else text(value)


def marker(value: Any) -> str:
    return str(value) if isinstance(value, numbers.Real) else text(value)


def momentum(value: Any) -> float:
    number = Number(float, 0)(value)
    if number >= 1:
        raise ValueError("must be below 1")
    return number


def decimal(value: Any) -> str:
    return Choice((".", ","))(value)


def options(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(name, str) and name.isidentifier() for name in value):
        raise ValueError("must map the names of arguments to their values, as in {'p': [0, 0.1]}")
    return dict(value)


def functions(value: Any) -> dict[str, LabelledPart]:
    """Converts a mapping from names to functions."""
    if not isinstance(value, Mapping) or not all(isinstance(name, str) and name.isidentifier() for name in value):
        raise ValueError("must map names to functions, as in {'hub': lambda net: net.mask.sum(0).max()}")
    if not all(callable(source_of(function)) for function in value.values()):
        raise ValueError("must hold functions, so it can be given only from Python")
    return {name: LabelledPart(name, source_of(function)) for name, function in value.items()}


def layers(value: Any) -> str:
    sizes = parse_layers(value)
    return str(value) if isinstance(value, str) else format_widths(sizes)


def hidden(value: Any) -> str:
    sizes = parse_widths(value, "hidden")
    return str(value) if isinstance(value, str) else format_widths(sizes)


def allocation(value: Any) -> str:
    if isinstance(value, str) and value in ALLOCATIONS:
        return str(value)
    densities = _shares(value, "must be erdos_renyi, uniform, or a density for each layer, as in 0.01/0.11/1")
    return "/".join(map(str, densities))


def split(value: Any) -> str:
    complaint = "must be the shares of training, validation and test rows, which add up to 1, as in 0.8/0.1/0.1"
    shares = _shares(value, complaint)
    if len(shares) != 3 or not math.isclose(sum(shares), 1):
        raise ValueError(complaint)
    return "/".join(map(str, shares))


def _shares(value: Any, complaint: str) -> list[float]:
    """Reads numbers from 0 to 1, given as a sequence or as text with slashes between them."""
    items = value if np.iterable(value) and not isinstance(value, str) else str(value).split("/")
    try:
        return [Number(float, 0, 1)(item) for item in items]
    except ValueError:
        raise ValueError(complaint) from None


def shard(value: Any) -> tuple[int, int]:
    spelling = "/".join(map(str, value)) if isinstance(value, tuple) else str(value)
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", spelling)
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError("must be i/n, with i counted from 0 and below n")
    return int(match[1]), int(match[2])
