"""Turns a preset into jobs, each of which gives one Dataset: sweeps, surveys of graphs, or the landscape."""

import functools
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from swjax.errors import InputError
from swjax.replication.esla.landscape import descend
from swjax.settings.checking import Given, override
from swjax.settings.config import PRESETS, read_config
from swjax.sweeps.survey import survey
from swjax.sweeps.sweep import Sweep
from swjax.tasks import proben1

# For a quick run: the jobs to keep, each with the settings that it changes. None keeps the preset whole.
Cuts = Mapping[str, Given] | None


class Plan(NamedTuple):
    """The jobs by name, and a line for each data set that is missing."""

    jobs: dict[str, Callable[[], xr.Dataset]]
    skipped: dict[str, str]


def plan_sweeps(preset: str, cuts: Cuts, folder: Path, missing: dict[str, str]) -> Plan:
    """A stored sweep for each one in the preset. `missing` remembers the data sets that could not be had, and why."""
    plan = Plan({}, {})
    for name, settings in _cut(read_config(preset, {}), cuts).items():
        task = settings.get("task", "")
        if task in proben1.NAMES and task not in missing:
            try:
                proben1.fetch(task)
            except InputError as problem:
                missing[task] = str(problem)
        if task in missing:
            plan.skipped[task] = missing[task]
        else:
            plan.jobs[name] = Sweep(settings | {"out": str(folder / name)}).run
    return plan


def plan_surveys(preset: str, cuts: Cuts, *_: object) -> Plan:
    """A survey for each of the preset's networks, named by its layers."""
    table = _own_table(preset)
    surveys = _cut({layers: table | {"layers": layers} for layers in table["layers"]}, cuts)
    return Plan({layers: functools.partial(survey, **settings) for layers, settings in surveys.items()}, {})


def plan_landscape(preset: str, cuts: Cuts, *_: object) -> Plan:
    return Plan({"": functools.partial(descend, **_cut({"": _own_table(preset)}, cuts)[""])}, {})


def _own_table(preset: str) -> Given:
    return tomllib.loads((PRESETS / f"{preset}.toml").read_text("utf-8"))["reproduce"]


def _cut(named: dict[str, Given], cuts: Cuts) -> dict[str, Given]:
    return named if cuts is None else {name: override(named[name], changes) for name, changes in cuts.items()}
