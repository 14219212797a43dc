"""Runs the chosen experiments, judges their claims, and reports on them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

import xarray as xr

from swjax.analysis.run_report import Report
from swjax.errors import InputError
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.jobs import Job, Request
from swjax.replication.replication_report import write_report
from swjax.replication.scores import Results
from swjax.replication.selection import describe_durations
from swjax.replication.verdicts import FAILS, Judgement, judge

Announce = Callable[[str], None]


def reproduce(names: Collection[str], folder: Path, quick: bool, announce: Announce = print) -> Report:
    """Runs these experiments, and writes their report to `folder`.

    The presets are checked, and the data sets found, before any trains. Each sweep is stored under `folder`, so the
    same call resumes.
    """
    if not quick:
        announce(describe_durations(names))
    missing: dict[str, str] = {}
    plans = {
        name: experiment.plan(Request(name, folder / "sweeps" / name, missing, experiment.quick if quick else None))
        for name, experiment in EXPERIMENTS.items()
        if name in names
    }
    skipped = [
        f"Skipped {task} in {', '.join(name for name, plan in plans.items() if task in plan.skipped)}: {reason}"
        for task, reason in missing.items()
    ]
    plans = {name: plan for name, plan in plans.items() if plan.jobs}
    if not plans:
        raise InputError(f"there is nothing to run. {skipped[0]}")
    for line in skipped:
        announce(line)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        jobs = [(name, part, job) for name, plan in plans.items() for part, job in plan.jobs.items()]
        results: dict[str, dict[str, xr.Dataset]] = {name: {} for name in plans}
        for number, (name, part, job) in enumerate(jobs, start=1):
            announce(f"[{number}/{len(jobs)}] {name} {part}".rstrip())
            results[name][part] = job()
        judgements = []
        for name, sweeps in results.items():
            readings = {} if quick else _other_readings(name, folder, announce)
            judgements += judge_experiment(name, sweeps, readings)
        return write_report(results, judgements, folder, quick, skipped)
    except OSError as problem:
        raise InputError(f"cannot write to {problem.filename or folder}: {problem.strerror or problem}") from None


def judge_experiment(name: str, results: Results, readings: Mapping[str, Results]) -> list[Judgement]:
    """Judges each claim. One that fails is judged under the other readings too, but keeps its verdict."""
    experiment = EXPERIMENTS[name]
    judgements = []
    for claim in experiment.claims:
        judgement = judge(experiment.source, claim, results)
        if judgement.verdict == FAILS:
            others = {reading: judge(experiment.source, claim, sweeps) for reading, sweeps in readings.items()}
            judgement = judgement._replace(readings=others)
        judgements.append(judgement)
    return judgements


def _other_readings(name: str, folder: Path, announce: Announce) -> dict[str, Results]:
    """The experiment's results under each other reading, none of which has run yet."""
    experiment = EXPERIMENTS[name]
    readings: dict[str, Results] = {}
    for reading in experiment.readings:
        plan = experiment.plan(Request(name, folder / "readings" / name / reading.folder, {}, reading=reading))
        readings[reading.name] = _OnDemand(plan.jobs, f"[{reading.name}] {name}", announce)
    return readings


class _OnDemand(Mapping[str, xr.Dataset]):
    """These results run a job when a claim first reads it, so that claims that did not fail cost nothing."""

    def __init__(self, jobs: Mapping[str, Job], title: str, announce: Announce) -> None:
        self._jobs, self._title, self._announce = jobs, title, announce
        self._results: dict[str, xr.Dataset] = {}

    def __getitem__(self, part: str) -> xr.Dataset:
        if part not in self._results:
            job = self._jobs[part]
            self._announce(f"{self._title} {part}".rstrip())
            self._results[part] = job()
        return self._results[part]

    def __iter__(self) -> Iterator[str]:
        return iter(self._jobs)

    def __len__(self) -> int:
        return len(self._jobs)
