"""Turns a preset into jobs, each of which gives one Dataset: sweeps, measures of graphs, or the landscape."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from swjax.errors import InputError
from swjax.replication.esla.landscape import descend
from swjax.replication.presets import reproduce_table
from swjax.replication.small_world.connectivity import measure_connectivity
from swjax.replication.small_world.readings import Reading
from swjax.results.dataset import load
from swjax.settings.checking import Given, override
from swjax.settings.config import read_config
from swjax.sweeps.survey import survey
from swjax.sweeps.sweep import Sweep
from swjax.tasks import connectome, images, proben1

# The cuts of a quick run name the jobs to keep, each with the settings that it changes. None keeps them all.
Cuts = Mapping[str, Given] | None
Job = Callable[[], xr.Dataset]
# This adds to a sweep, given by its name and its settings, what a config cannot hold.
Completion = Callable[[str, Given], Given]

CONNECTOME = "the connectome"


class Request(NamedTuple):
    """A request names a preset to run in `folder`. `missing` has the data sets that could not be had, and why."""

    preset: str
    folder: Path
    missing: dict[str, str]
    cuts: Cuts = None
    reading: Reading | None = None

    def reproduce_table(self) -> Given:
        """The preset's table `[reproduce]`, which holds the settings that are not a sweep's."""
        return reproduce_table(self.preset)

    def adjust(self, named: dict[str, Given]) -> dict[str, Given]:
        """The jobs' settings after the cuts of a quick run, and under the request's reading."""
        if self.cuts is not None:
            named = {name: override(named[name], changes) for name, changes in self.cuts.items()}
        return {name: self.reading.apply(settings) if self.reading else settings for name, settings in named.items()}


class Plan(NamedTuple):
    """A plan has the jobs by name, and a line for each data set that is missing."""

    jobs: dict[str, Job]
    skipped: dict[str, str]


class Tuning(NamedTuple):
    """A sweep that lists `setting` first tries each value. `run_best` then gets its settings and those trials."""

    setting: str
    run_best: Callable[[Given, xr.Dataset], xr.Dataset]


def plan_sweeps(request: Request, tuning: Tuning | None = None, complete: Completion | None = None) -> Plan:
    """Plans a stored sweep for each one in the preset, after its tuning if it has one."""
    plan = Plan({}, {})
    for name, settings in request.adjust(read_config(request.preset, {})).items():
        task = settings.get("task", "")
        if complete:
            settings = complete(name, settings)
        if _is_missing(task, request.missing):
            plan.skipped[task] = request.missing[task]
        elif tuning and isinstance(settings[tuning.setting], list):
            plan.jobs.update(_tuned_jobs(request, name or "tuned", settings, tuning))
        else:
            plan.jobs[name] = Sweep(settings | {"out": str(request.folder / name)}).run
    return plan


def plan_on_connectome(request: Request, tuning: Tuning) -> Plan:
    """Plans the preset's sweeps with the wiring of C. elegans."""
    if _is_missing(CONNECTOME, request.missing):
        return Plan({}, {CONNECTOME: request.missing[CONNECTOME]})
    wiring = {"wiring": str(connectome.fetch())}
    return plan_sweeps(request, tuning, lambda _, settings: settings | wiring)


def plan_connectivity(request: Request) -> Plan:
    """Plans the measuring of each of the preset's networks, which is named by its layers."""
    shared = request.reproduce_table()
    counts = shared.pop("n_rewire")
    networks = request.adjust({layers: shared | {"layers": layers, "n_rewire": counts[layers]} for layers in counts})
    jobs: dict[str, Job] = {}
    for layers, settings in networks.items():
        jobs[layers] = functools.partial(measure_connectivity, **settings)
    return Plan(jobs, {})


def plan_survey(request: Request) -> Plan:
    """Plans the one survey of graphs that the preset describes."""
    return Plan({"": functools.partial(survey, **request.reproduce_table())}, {})


def plan_landscape(request: Request) -> Plan:
    """Plans the descents of the landscape that the preset describes."""
    return Plan({"": functools.partial(descend, **request.adjust({"": request.reproduce_table()})[""])}, {})


def _is_missing(name: str, missing: dict[str, str]) -> bool:
    """Whether this is a public data set that cannot be fetched. The reason is added to `missing`."""
    if name not in missing:
        try:
            _fetch(name)
        except InputError as problem:
            missing[name] = str(problem)
    return name in missing


def _fetch(name: str) -> None:
    if name in proben1.NAMES:
        proben1.fetch(name)
    elif name in images.NAMES:
        images.fetch(name)
    elif name == CONNECTOME:
        connectome.fetch()


def _tuned_jobs(request: Request, name: str, settings: Given, tuning: Tuning) -> dict[str, Job]:
    trying = override(settings, request.reproduce_table()["tuning"])
    trying |= {"trials": min(trying["trials"], settings["trials"]), "out": str(request.folder / f"{name}_tuning")}
    reported = settings | {"out": str(request.folder / name)}
    # The jobs run in this order, so the second finds the first's result stored.
    return {f"{name}_tuning": Sweep(trying).run, name: lambda: tuning.run_best(reported, load(trying["out"]))}
