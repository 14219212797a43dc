"""Judges the comparisons that a study's preset lists, against the least effect that would matter.

The intervals of one study are widened by Bonferroni's rule, so that all of them hold together with 95% confidence. So
the bound in "no effect larger than x" is corrected for the number of comparisons, as the wins and losses are.
"""

from typing import NamedTuple

import xarray as xr

from swjax.analysis.arms import ArmResult, list_arms
from swjax.analysis.statistics.intervals import LEVEL, Estimate, mean_interval
from swjax.analysis.statistics.tuning import best_arm
from swjax.replication.presets import reproduce_table
from swjax.replication.scores import Results, without_tuning
from swjax.tasks.images import SETS

METRIC = "test_accuracy"
BETTER = "better"
WORSE = "worse"
NO_EFFECT = "no effect that matters"
OPEN = "open"
NO_BASELINE = "the baseline does not learn"


class Outcome(NamedTuple):
    """An outcome is one comparison on one data set. `rival` has the words for the baseline in a sentence."""

    task: str
    arm: ArmResult
    baseline: ArmResult
    rival: str
    difference: Estimate
    verdict: str


class Contest(NamedTuple):
    """A contest has the outcomes that one sentence reports.

    Attributes:
        every_rival: The words for all the rivals together.
        some_rivals: The words for some of them, with {} where their list goes.
    """

    subject: str
    every_rival: str
    some_rivals: str
    outcomes: list[Outcome]


def reported(results: Results) -> dict[str, xr.Dataset]:
    """The reported sweeps, by the titles of their data sets."""
    return {SETS[task].title: result for task, result in without_tuning(results).items()}


def arms_by_name(result: xr.Dataset) -> dict[str, ArmResult]:
    """The named arms of one sweep."""
    return {arm.labels["arm"]: arm for arm in list_arms(result)}


def judge_contests(preset: str, results: Results) -> list[Contest]:
    """The preset's contests with their outcomes on each data set. The first is the one that the study asks about."""
    design, tasks = reproduce_table(preset), reported(results)
    level = LEVEL / (len(tasks) * sum(len(contest["pairs"]) for contest in design["contests"]))
    contests = []
    for contest in design["contests"]:
        outcomes = []
        for task, result in tasks.items():
            arms = arms_by_name(result)
            for pair in contest["pairs"]:
                arm = arms[pair["arm"]]
                baseline = best_arm([arms[name] for name in pair["baselines"]], METRIC)
                difference = mean_interval(arm.scores(METRIC) - baseline.scores(METRIC), level=level).clipped(-1, 1)
                learns = baseline.estimate(METRIC).mean >= design["least_accuracy"]
                verdict = judge_difference(difference, design["least_effect"]) if learns else NO_BASELINE
                outcomes.append(Outcome(task, arm, baseline, pair["rival"], difference, verdict))
        contests.append(Contest(contest["subject"], contest["every_rival"], contest.get("some_rivals", "{}"), outcomes))
    return contests


def judge_difference(difference: Estimate, least_effect: float) -> str:
    """The verdict on a difference of accuracies. One that is surely too small to matter is no win, even if not 0.

    Example:
        >>> [judge_difference(Estimate(0.2, low, high, 8), 0.5) for low, high in [(0.1, 0.6), (0.1, 0.4), (-0.1, 0.6)]]
        ['better', 'no effect that matters', 'open']
    """
    if largest_effect(difference) < least_effect:
        return NO_EFFECT
    if difference.low > 0:
        return BETTER
    return WORSE if difference.high < 0 else OPEN


def largest_effect(difference: Estimate) -> float:
    """The largest effect in either direction that the interval allows."""
    return max(abs(difference.low), abs(difference.high))
