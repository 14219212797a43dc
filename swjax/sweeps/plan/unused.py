"""Refuses a setting that the user gave and no arm uses, since it would silently do nothing."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from swjax.errors import InputError
from swjax.settings.checking import Given
from swjax.settings.definitions import SETTINGS, TABLE_SETTINGS
from swjax.settings.grid import Grid
from swjax.settings.values import is_set, label_of

_AMOUNTS_OF_REWIRING = {"n_rewire", "rewire_fraction"}
_PURPOSES = {
    "allocation": "shares out the links of a built-in wiring's density",
    "control": "replaces a graph that you give as wiring; the controls of a built-in wiring are wirings too",
    "dead_neurons": "applies to the built-in wirings, and your graph keeps its links",
    "drop_fraction": "is the share of links that a rule such as set or rigl moves, and lottery takes prune_fraction",
    "embedding": "makes a graph that you give as wiring into hidden neurons",
    "link_kinds": "chooses among the rows of an edge list that you give as wiring",
    "node_width": "needs a graph of yours with embedding=unroll",
    "rewind": "is the step whose weights lottery returns to",
    "rounds": "needs a graph of yours with embedding=unroll",
    "sheet": "names a sheet of a workbook, or a variable of a .mat or .npz file",
}


def check_all_used(grid: Grid, used_by_cells: Sequence[Mapping[str, Any]]) -> None:
    """`used_by_cells` has, for each cell of the grid in C order, the settings that its parts took."""
    shared = {name: value for name, value in grid.given.items() if name != "arms"}
    _check_used(shared, _names_in(used_by_cells), grid.with_defaults, "no arm uses it")

    named_arms = grid.given.get("arms", {})
    cells = iter(used_by_cells)
    for label, given in named_arms.items():  # Their dimension is the first, so each has a run of cells.
        its_cells = list(itertools.islice(cells, len(used_by_cells) // len(named_arms)))
        _check_used(given, _names_in(its_cells), grid.with_defaults | given, f"arm {label!r} does not use it")


def _names_in(used_by_cells: Sequence[Mapping[str, Any]]) -> set[str]:
    """The names of the settings and of the wiring options that any of the cells uses."""
    names: set[str] = set()
    for used in used_by_cells:
        names.update(used, used.get("wiring_options", ()))
    if names & _AMOUNTS_OF_REWIRING:
        names |= _AMOUNTS_OF_REWIRING  # Either gives the other.
    return names


def _check_used(given: Given, used: Collection[str], all_settings: Given, complaint: str) -> None:
    for option in given.get("wiring_options", {}):
        if option not in used:
            raise InputError(f"wiring_options has {option!r}, but no wiring function names such an argument")

    for name, value in given.items():
        if name in used or not is_set(value):
            continue
        if name == "learning_rate_schedule" and value != "constant":
            raise InputError(f"{name} is set, but {complaint}: the Rprop family has no rate to lower; leave it out")
        if name in _PURPOSES:
            raise InputError(f"{name} is set, but {complaint}: it {_PURPOSES[name]}")
        part = SETTINGS[name].part
        if part is None:
            continue
        chosen = label_of(all_settings[part])
        if name in TABLE_SETTINGS:
            raise InputError(f"{name} is for tables, and task={chosen} is not one")
        state = "a list" if isinstance(value, list) else "set"
        with_part = f" with {part}={chosen}" if chosen and "arms" not in all_settings else ""
        raise InputError(f"{name} is {state}, but {complaint}{with_part}; leave it out, or choose another {part}")
