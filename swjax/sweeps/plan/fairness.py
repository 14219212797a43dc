"""Refuses a sweep whose arms would differ in a default, and so in more than what the user varied.

A default may follow what it belongs to: each optimiser has its learning rate, and each task its recipe. Among the
arms that agree in those settings, it must be the same.
"""

import collections
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from swjax.errors import InputError
from swjax.settings.definitions import PART_NAMES, SETTINGS, Settings
from swjax.settings.values import label_of, source_of
from swjax.signatures import named_parameters
from swjax.sweeps.parts.built_in import WIRINGS
from swjax.topology.layers import format_widths, parse_layers

_CHOICE_OF_TASK = ("task", "target", "problem")  # Every default may follow these, except that of `epochs`.
_CHOICE_OF_OPTIMIZER = ("optimizer", "reduction", "momentum")  # The optimiser's settings may follow these.
_ALSO_FOLLOWS = {"output_activation": ("loss", "layers")}  # A loss has its usual outputs, if there are several.


class Cell(NamedTuple):
    """The settings that the user gave for one arm, and the values that the arm trains with."""

    given: Settings
    resolved: dict[str, Any]


def check_fair(cells: Sequence[Cell]) -> None:
    """Raises an error that says what to set, if a default differs between arms that the user would compare."""
    _check_hidden_layers(cells)
    _check_equal_thinning(cells)
    for name, setting in SETTINGS.items():
        if name in ("layers", "hidden") or setting.part in ("wiring", "task"):
            continue  # What a wiring or a task chooses for itself belongs to it.
        if name == "update_every":
            continue  # Its steps follow those of an epoch, so that arms change their wirings equally often.
        left_unset = [cell for cell in cells if getattr(cell.given, name) is None and name in cell.resolved]
        for first, *others in _grouped(left_unset, _may_follow(name)):
            for other in others:
                if other.resolved[name] != first.resolved[name]:
                    raise InputError(f"{_difference(name, first, other)}; set {name}")


def _may_follow(name: str) -> tuple[str, ...]:
    """The settings that the default of this one may differ with."""
    if name == "epochs":
        return ()  # The arms of a result share their axis of epochs.
    if SETTINGS[name].part == "optimizer":
        return *_CHOICE_OF_TASK, *_CHOICE_OF_OPTIMIZER
    return *_CHOICE_OF_TASK, *_ALSO_FOLLOWS.get(name, ())


def _check_hidden_layers(cells: Sequence[Cell]) -> None:
    """A user's graph brings its layers, and a wiring beside it would get the task's default ones."""
    left_unset = [cell for cell in cells if cell.given.layers is None and cell.given.hidden is None]
    for group in _grouped(left_unset, _CHOICE_OF_TASK):
        with_default = next((cell for cell in group if _is_given_layers(cell.given)), None)
        if with_default is None:
            continue
        for cell in group:
            if _hidden_widths(cell) != _hidden_widths(with_default):
                raise InputError(
                    f"{_difference('layers', cell, with_default)}. A built-in wiring makes a new network, and never "
                    f"starts from your graph. To shuffle your graph, set control=none,degree_shuffle; for a new "
                    f"network of the same size, set layers={cell.resolved['layers']}"
                )


def _check_equal_thinning(cells: Sequence[Cell]) -> None:
    """A rule prunes a user's whole network to a density that a static arm of that network does not follow."""
    asked_to_thin = [cell for cell in cells if cell.given.density not in (None, 1) or cell.given.allocation]
    for group in _grouped(asked_to_thin, ("wiring", "density", "allocation", "embedding", "ends", *_CHOICE_OF_TASK)):
        is_thinned = [not cell.resolved.keys().isdisjoint(("density", "allocation")) for cell in group]
        if any(is_thinned) and not all(is_thinned):
            raise InputError(
                f"only a rule that prunes would thin wiring {label_of(group[0].given.wiring)!r}, so the arms would "
                "differ in their links. If you mean that, use arms, and set the thinning only in the arm that prunes. "
                "For equal links, make a graph the hidden part with ends=all, and set density"
            )


def _is_given_layers(given: Settings) -> bool:
    """Whether the wiring is told its layers, where a user's graph would bring them."""
    source = source_of(given.wiring)
    if isinstance(source, str):
        return source in WIRINGS
    return callable(source) and "layers" in named_parameters(source)


def _hidden_widths(cell: Cell) -> str:
    return format_widths(parse_layers(cell.resolved["layers"])[1:-1])


def _grouped(cells: Sequence[Cell], names: Sequence[str]) -> list[list[Cell]]:
    """The cells, in groups whose given settings agree in these names."""
    groups = collections.defaultdict(list)
    for cell in cells:
        groups[tuple(_identity(cell.given, name) for name in names)].append(cell)
    return list(groups.values())


def _identity(given: Settings, name: str) -> Hashable:
    value = getattr(given, name)
    if name not in PART_NAMES:
        return value
    source = source_of(value)
    return source if isinstance(source, str) else id(source)


def _difference(name: str, first: Cell, second: Cell) -> str:
    labels = [label_of(vars(cell.given)) for cell in (first, second)]
    varied = [setting for setting in SETTINGS if labels[0][setting] != labels[1][setting]]
    phrases = []
    for cell, given in zip((first, second), labels, strict=True):
        where = ", ".join(f"{setting}={'unset' if given[setting] is None else given[setting]}" for setting in varied)
        phrases.append(f"{cell.resolved[name]} with {where or 'one arm'}")
    return f"the arms would also differ in {name}, which you left unset: it is {phrases[0]}, and {phrases[1]}"
