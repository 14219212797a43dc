"""Turns a preset into jobs, each of which gives one Dataset: sweeps, measures of graphs, or the landscape."""

import functools
import hashlib
import json
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from swjax.errors import InputError
from swjax.replication.esla.landscape import descend
from swjax.replication.small_world.connectivity import measure_connectivity
from swjax.replication.small_world.readings import Reading
from swjax.settings.checking import Given, override
from swjax.settings.config import PRESETS, read_config
from swjax.sweeps.survey import survey
from swjax.sweeps.sweep import Sweep
from swjax.tasks import proben1

# For a quick run: the jobs to keep, each with the settings that it changes. None keeps the preset whole.
Cuts = Mapping[str, Given] | None
Job = Callable[[], xr.Dataset]


class Request(NamedTuple):
    """A preset to run in `folder`. `missing` remembers the data sets that could not be had, and why."""

    preset: str
    folder: Path
    missing: dict[str, str]
    cuts: Cuts = None
    reading: Reading | None = None

    def own_table(self) -> Given:
        """The part of the preset that is not a sweep's."""
        return tomllib.loads((PRESETS / f"{self.preset}.toml").read_text("utf-8"))["reproduce"]

    def adjust(self, named: dict[str, Given]) -> dict[str, Given]:
        if self.cuts is not None:
            named = {name: override(named[name], changes) for name, changes in self.cuts.items()}
        return {name: self.reading.apply(settings) if self.reading else settings for name, settings in named.items()}


class Plan(NamedTuple):
    """The jobs by name, and a line for each data set that is missing."""

    jobs: dict[str, Job]
    skipped: dict[str, str]


class Tuning(NamedTuple):
    """A sweep that lists `setting` first tries every value in other trials. `run_best` gets its settings and those."""

    setting: str
    run_best: Callable[[Given, xr.Dataset], xr.Dataset]


def plan_sweeps(request: Request, tuning: Tuning | None = None) -> Plan:
    """A stored sweep for each one in the preset, after its tuning if it has one."""
    plan = Plan({}, {})
    for name, settings in request.adjust(read_config(request.preset, {})).items():
        task = settings.get("task", "")
        if _is_missing(task, request.missing):
            plan.skipped[task] = request.missing[task]
        elif tuning and isinstance(settings[tuning.setting], list):
            plan.jobs.update(_tuned_jobs(request, name or "tuned", settings, tuning))
        else:
            plan.jobs[name] = Sweep(settings | {"out": str(request.folder / name)}).run
    return plan


def plan_connectivity(request: Request) -> Plan:
    """The stored measures of each of the preset's networks, named by its layers."""
    shared = request.own_table()
    counts = shared.pop("n_rewire")
    networks = request.adjust({layers: shared | {"layers": layers, "n_rewire": own} for layers, own in counts.items()})
    return Plan({layers: functools.partial(_measured, request.folder, own) for layers, own in networks.items()}, {})


def plan_survey(request: Request) -> Plan:
    return Plan({"": functools.partial(survey, **request.own_table())}, {})


def plan_landscape(request: Request) -> Plan:
    return Plan({"": functools.partial(descend, **request.adjust({"": request.own_table()})[""])}, {})


def _is_missing(task: str, missing: dict[str, str]) -> bool:
    if task in proben1.NAMES and task not in missing:
        try:
            proben1.fetch(task)
        except InputError as problem:
            missing[task] = str(problem)
    return task in missing


def _tuned_jobs(request: Request, name: str, settings: Given, tuning: Tuning) -> dict[str, Job]:
    trying = override(settings, request.own_table()["tuning"])
    trying |= {"trials": min(trying["trials"], settings["trials"]), "out": str(request.folder / f"{name}_tuning")}
    tried = functools.cache(Sweep(trying).run)
    reported = settings | {"out": str(request.folder / name)}
    return {f"{name}_tuning": tried, name: lambda: tuning.run_best(reported, tried())}


def _measured(folder: Path, settings: Given) -> xr.Dataset:
    """The file is named after the settings, so that a changed preset is measured again."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
    path = folder / f"{settings['layers']}-{digest}.nc"
    try:
        return xr.load_dataset(path, engine="h5netcdf")
    except OSError:  # Absent, or cut short.
        measures = measure_connectivity(**settings)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(measures.to_netcdf(engine="h5netcdf"))
    return measures
