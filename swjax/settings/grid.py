"""The grid of a sweep: every combination of the settings that are lists, and of the named `arms`."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from swjax.errors import InputError
from swjax.settings.checking import Given, override
from swjax.settings.definitions import MAX_ARMS, MAX_TRIALS_IN_ALL, SETTINGS, Settings
from swjax.settings.values import label_of

# A result has these too, so they cannot name a dimension.
_TAKEN_NAMES = {"arm", "trial", "graph", "epoch", "layer", "error", "weights", "links", "clustering", "status"}


@dataclass(frozen=True)
class Grid:
    """The checked settings of a sweep.

    Attributes:
        axes: The values along each dimension.
        shared: The settings outside the named arms, with the first value of each dimension.
    """

    given: Given
    axes: dict[str, list]
    shared: Settings

    @classmethod
    def of(cls, given: Given) -> "Grid":
        axes = _axes(given)
        shared = _cell({name: value for name, value in given.items() if name != "arms"}, {})
        _check_count(axes, shared)
        return cls(given, axes, shared)

    @property
    def dimensions(self) -> dict[str, list]:
        """The labels along each dimension."""
        return label_of(self.axes)

    @property
    def with_defaults(self) -> Given:
        """The given settings, in the order of the dimensions, followed by the defaults of the others."""
        return self.given | {name: setting.default for name, setting in SETTINGS.items() if name not in self.given}

    def cells(self) -> Iterator[Settings]:
        """The settings of each cell, in C order."""
        given = {name: value for name, value in self.given.items() if name != "arms"}
        for combination in itertools.product(*self.axes.values()):
            place = dict(zip(self.axes, combination, strict=True))
            named_arm = self.given["arms"][place["arm"]] if "arm" in place else {}
            yield _cell(override(given, named_arm), place)


def _cell(given: Given, place: dict[str, Any]) -> Settings:
    """The settings at one place in the grid. A dimension that `place` lacks has its first value."""
    values = _at_place(given, place)
    values["wiring_options"] = _at_place(given.get("wiring_options", {}), place)
    return Settings(**values)


def _at_place(given: Given, place: dict[str, Any]) -> dict[str, Any]:
    return {name: place.get(name, value[0]) if isinstance(value, list) else value for name, value in given.items()}


def _axes(given: Given) -> dict[str, list]:
    """The values along each dimension: the named arms first, then the lists in the order that they were given."""
    named_arms = given.get("arms", {})
    axes: dict[str, list] = {"arm": list(named_arms)} if named_arms else {}
    for name, values in _lists(given):
        if name in axes or name in _TAKEN_NAMES:
            raise InputError(f"the result already has a {name}, so a list in wiring_options needs another name")
        axes[name] = values
    for label, arm in named_arms.items():
        still_lists = dict(_lists(override(given, arm)))
        for name, _ in _lists(given):
            if name not in still_lists:
                raise InputError(f"{name} is a list, but arm {label!r} sets its own")
    return axes


def _lists(given: Given) -> Iterator[tuple[str, list]]:
    """The name and the values of each setting or wiring option that is a list."""
    for name, value in given.items():
        if name == "wiring_options":
            yield from ((option, values) for option, values in value.items() if isinstance(values, list))
        elif isinstance(value, list):
            yield name, value


def _check_count(axes: dict[str, list], shared: Settings) -> None:
    n_arms = math.prod(map(len, axes.values()))
    if n_arms > MAX_ARMS:
        raise InputError(f"{' × '.join(axes)} gives {n_arms:,} arms, above the limit of {MAX_ARMS:,}; shorten a list")
    if n_arms * shared.trials > MAX_TRIALS_IN_ALL:
        raise InputError(
            f"{n_arms:,} arms × {shared.trials:,} trials is above the limit of {MAX_TRIALS_IN_ALL:,}; lower trials"
        )
    if shared.repeats > shared.trials:
        raise InputError(f"repeats={shared.repeats} is above trials={shared.trials}, which counts every training")
