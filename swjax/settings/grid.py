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
_TAKEN_NAMES = {"arm", "trial", "graph", "epoch", "layer", "error", "mask", "weights", "links", "clustering", "status"}


@dataclass(frozen=True)
class Grid:
    """Checked settings. `shared` has the first value of each dimension."""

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
        """The labels along each."""
        return label_of(self.axes)

    @property
    def with_defaults(self) -> Given:
        """The defaults come after the given settings, whose order is that of the dimensions."""
        return self.given | {name: setting.default for name, setting in SETTINGS.items() if name not in self.given}

    def cells(self) -> Iterator[Settings]:
        """In C order."""
        given = {name: value for name, value in self.given.items() if name != "arms"}
        for combination in itertools.product(*self.axes.values()):
            place = dict(zip(self.axes, combination, strict=True))
            yield _cell(override(given, self.given["arms"][place["arm"]]) if "arm" in place else given, place)


def _cell(given: Given, place: dict[str, Any]) -> Settings:
    def chosen(values: dict[str, Any]) -> dict[str, Any]:
        return {name: place.get(name, own[0]) if isinstance(own, list) else own for name, own in values.items()}

    values = chosen(given)
    values["wiring_options"] = chosen(given.get("wiring_options", {}))
    return Settings(**values)


def _axes(given: Given) -> dict[str, list]:
    named = given.get("arms", {})
    axes: dict[str, list] = {"arm": list(named)} if named else {}
    for setting, value in given.items():
        for name, own in value.items() if setting == "wiring_options" else [(setting, value)]:
            if not isinstance(own, list):
                continue
            if name in axes or name in _TAKEN_NAMES:
                raise InputError(f"the result already has a {name}, so a list in wiring_options needs another name")
            axes[name] = own
    for label, own in named.items():
        left = override(given, own)
        for name, values in axes.items():
            if name != "arm" and all(values is not kept.get(name) for kept in (left, left.get("wiring_options", {}))):
                raise InputError(f"{name} is a list, but arm {label!r} sets its own")
    return axes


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
