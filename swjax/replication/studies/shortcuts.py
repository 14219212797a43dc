"""The study of rules that may grow shortcuts: whether they do, whether it helps, and what wiring they find."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.arms import list_arms
from swjax.analysis.statistics.intervals import LEVEL, Estimate, mean_interval
from swjax.analysis.text_tables import Table, format_estimate
from swjax.analysis.wirings import last_wirings
from swjax.replication.presets import reproduce_table
from swjax.replication.scores import Results
from swjax.replication.studies import questions
from swjax.replication.studies.answers import describe_contest, listed, span
from swjax.replication.studies.contests import OPEN, arms_by_name, judge_contests, reported
from swjax.replication.studies.learnt_wiring import against_shuffles
from swjax.replication.studies.rates import run_at_best_rates
from swjax.replication.verdicts import FAILS, REPLICATES, Margin
from swjax.settings.checking import Given

PRESET = "study_shortcuts"
YES, NO = "yes", "no"
_TITLES = {
    "clustering": "clustering",
    "path_length": "path length",
    "degree_spread": "spread of degrees",
    "power_law": "power law's lead",
}


class Structure(NamedTuple):
    """A structure has the measures of one arm's learnt wirings, and whether they are small-world and scale-free."""

    task: str
    arm: str
    shortcut_share: Estimate
    measures: dict[str, Estimate]
    verdicts: dict[str, str]


def run_and_measure(settings: Given, tried: xr.Dataset) -> xr.Dataset:
    """Runs each arm at its best rate, and adds the measures of each trial's wiring as `learnt_NAME`."""
    return with_measures(run_at_best_rates(settings, tried))


def with_measures(result: xr.Dataset) -> xr.Dataset:
    """The result, with each trial's wiring measured against its shuffles."""
    rng = np.random.default_rng(0)  # One result always gives the same shuffles.
    measured = [[against_shuffles(links, rng) for links in last_wirings(arm)] for arm in list_arms(result)]
    for name in _TITLES:
        values = [[trial[name] for trial in trials] for trials in measured]
        result = result.assign({f"learnt_{name}": (("arm", "trial"), values)})
    return result


def answer(results: Results) -> str:
    """The sentences on how many shortcuts grow, on whether they help, and on the wiring that results."""
    (contest,) = judge_contests(PRESET, results)
    shares: dict[str, list[float]] = {}
    for outcome in contest.outcomes:
        shares.setdefault(outcome.baseline.name(), []).append(100 * outcome.arm.estimate("shortcut_share").mean)
    grown = listed([f"{span(values, decimals=0)}% of {rule}'s links" for rule, values in shares.items()])
    structures = _structures(results)
    kinds = [_describe_kind(kind, structures) for kind in ("small-world", "scale-free")]
    return " ".join([f"Shortcuts end as {grown}.", describe_contest(contest), *kinds])


def tables(results: Results) -> dict[str, Table]:
    """The study's tables, by their headings."""
    rows = [
        {"data": each.task, "arm": each.arm, "shortcuts": format_estimate(each.shortcut_share, percent=True)}
        | {_TITLES[name]: format_estimate(estimate) for name, estimate in each.measures.items()}
        | each.verdicts
        for each in _structures(results)
    ]
    note = (
        "Clustering, path length and spread are multiples of those in the wiring's own shuffles. Their intervals, and"
        " those of the power law's lead, hold together at 95%. Clustering is n/a where no triangle can form."
    )
    return questions.tables(PRESET, results) | {"Wirings": Table(pd.DataFrame(rows), [note])}


def _structures(results: Results) -> list[Structure]:
    """The structure of each arm whose wiring learns, on each data set."""
    arms = [
        (task, name, arm)
        for task, result in reported(results).items()
        for name, arm in arms_by_name(result).items()
        if name != "static"
    ]
    level = LEVEL / (len(arms) * len(_TITLES))
    structures = []
    for task, name, arm in arms:
        measures = {measure: mean_interval(arm.scores(f"learnt_{measure}"), level=level) for measure in _TITLES}
        structures.append(Structure(task, name, arm.estimate("shortcut_share"), measures, _verdicts(measures)))
    return structures


def _verdicts(measures: dict[str, Estimate]) -> dict[str, str]:
    needed = reproduce_table(PRESET)["structure"]
    has_triangles = measures["clustering"].trials > 0
    clustered = Margin(low=needed["least_clustering"]).judge(measures["clustering"]) if has_triangles else FAILS
    short_paths = Margin(high=needed["most_path_length"]).judge(measures["path_length"])
    uneven = Margin(low=needed["least_degree_spread"]).judge(measures["degree_spread"])
    power_law = Margin(low=0).judge(measures["power_law"])
    return {"small-world": _all_hold(clustered, short_paths), "scale-free": _all_hold(uneven, power_law)}


def _all_hold(*checks: str) -> str:
    if FAILS in checks:
        return NO
    return YES if set(checks) == {REPLICATES} else OPEN


def _describe_kind(kind: str, structures: list[Structure]) -> str:
    """The sentence that says for which arms the wiring is of this kind, or else how many cases stay open."""
    cases = [each for each in structures if each.verdicts[kind] == YES]
    if cases:
        return f"The learnt wiring is {kind} under {_name_cases(cases, len({each.task for each in structures}))}."
    n_open = sum(each.verdicts[kind] == OPEN for each in structures)
    if n_open:
        return f"No learnt wiring is shown to be {kind}, with {n_open} of {len(structures)} cases open."
    return f"No learnt wiring is {kind}."


def _name_cases(cases: list[Structure], n_tasks: int) -> str:
    """The arms of these cases, each with its data sets unless those are all."""
    names = []
    for arm in dict.fromkeys(case.arm for case in cases):
        tasks = [case.task for case in cases if case.arm == arm]
        names.append(arm if len(tasks) == n_tasks else f"{arm} on {listed(tasks)}")
    return listed(names)
