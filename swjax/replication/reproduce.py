"""Runs the chosen experiments and reports on them."""

from collections.abc import Callable, Collection
from pathlib import Path

from swjax.analysis.report import Report
from swjax.errors import InputError
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.report import write_report


def reproduce(names: Collection[str], folder: Path, quick: bool, announce: Callable[[str], None] = print) -> Report:
    """Each sweep is stored under `folder`, so the same call resumes. All are checked before any trains."""
    missing: dict[str, str] = {}
    plans = {
        name: experiment.plan(name, experiment.quick if quick else None, folder / "sweeps" / name, missing)
        for name, experiment in EXPERIMENTS.items()
        if name in names
    }
    skipped = [
        f"Skipped {task} in {', '.join(name for name, plan in plans.items() if task in plan.skipped)}: {reason}"
        for task, reason in missing.items()
    ]
    for line in skipped:
        announce(line)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        jobs = [(name, part, job) for name, plan in plans.items() for part, job in plan.jobs.items()]
        results: dict[str, dict] = {name: {} for name in plans}
        for number, (name, part, job) in enumerate(jobs, start=1):
            announce(f"[{number}/{len(jobs)}] {name} {part}".rstrip())
            results[name][part] = job()
        return write_report(results, folder, quick, skipped)
    except OSError as problem:
        raise InputError(f"cannot write to {folder}: {problem.strerror or problem}") from None
