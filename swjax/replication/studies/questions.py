"""The answer, the tables and the figure that each of the four studies on images has."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import GRID, INK, MUTED, PALETTE, dress, new_figure
from swjax.analysis.figures.panels import Line, draw_dots, draw_intervals, name_rows
from swjax.analysis.statistics.intervals import Estimate
from swjax.analysis.text_tables import Table, format_number
from swjax.replication.points import points, points_interval
from swjax.replication.presets import confounds, reproduce_table
from swjax.replication.scores import Results
from swjax.replication.studies.answers import describe_contest, short_answer
from swjax.replication.studies.contests import BETTER, METRIC, WORSE, Outcome, arms_by_name, judge_contests, reported
from swjax.replication.studies.rates import EDGE_NOTE, rate_text

_COLOURS = {BETTER: PALETTE[0], WORSE: PALETTE[1]}


def answer(preset: str, results: Results) -> str:
    """The study's answer in a word, then a sentence for each of its contests, and then any confound."""
    contests = judge_contests(preset, results)
    return " ".join([f"{short_answer(contests[0])}.", *map(describe_contest, contests), *confounds(preset)])


def tables(preset: str, results: Results, measures: Mapping[str, str] | None = None) -> dict[str, Table]:
    """The study's tables, by their headings. `measures` has the titles of further variables to show for each arm."""
    return {"Differences": _differences(preset, results), "Arms": _arms(results, measures or {})}


def figure(preset: str, results: Results) -> Figure:
    """Draws each arm's test accuracy and the paired differences, with a row for each data set."""
    tasks, outcomes = reported(results), _outcomes(preset, results)
    least_effect = reproduce_table(preset)["least_effect"]
    title = (
        "Left: means with 95% intervals. Right: paired differences, whose intervals hold together at 95%."
        " A difference inside the grey band is too small to matter."
    )
    figure = new_figure(12, 2.9 * len(tasks) + 0.5, title)
    rows = figure.subplots(len(tasks), 2, squeeze=False)
    for (task, result), (left, right) in zip(tasks.items(), rows, strict=True):
        draw_dots(left, [Line("", INK, list_arms(result))], "arm", METRIC, task)
        _draw_differences(right, [outcome for outcome in outcomes if outcome.task == task], least_effect)
    return figure


def _outcomes(preset: str, results: Results) -> list[Outcome]:
    return [outcome for contest in judge_contests(preset, results) for outcome in contest.outcomes]


def _name(outcome: Outcome) -> str:
    return f"{outcome.arm.name()} − {outcome.baseline.name()}"


def _draw_differences(ax: Axes, outcomes: Sequence[Outcome], least_effect: float) -> None:
    ax.axvspan(-100 * least_effect, 100 * least_effect, color=GRID, linewidth=0)
    ax.axvline(0, color=MUTED, linewidth=1)
    differences = [outcome.difference for outcome in outcomes]
    in_points = [Estimate(100 * mean, 100 * low, 100 * high, trials) for mean, low, high, trials in differences]
    colours = [_COLOURS.get(outcome.verdict, MUTED) for outcome in outcomes]
    draw_intervals(ax, np.arange(len(outcomes)), in_points, colours)
    dress(ax, "Differences", "test accuracy, in points")
    name_rows(ax, [_name(outcome) for outcome in outcomes], len(outcomes))


def _differences(preset: str, results: Results) -> Table:
    outcomes = _outcomes(preset, results)
    rows = [
        {
            "data": outcome.task,
            "arm − baseline": _name(outcome),
            "test accuracy, in points": points_interval(outcome.difference),
            "verdict": outcome.verdict,
            "live links, arm / baseline": f"{_live_links_ratio(outcome):.3f}",
        }
        for outcome in outcomes
    ]
    note = (
        f"Means of {outcomes[0].difference.trials} paired trials. The {len(outcomes)} intervals hold together at 95%."
        f" The least effect that would matter is {points(reproduce_table(preset)['least_effect'])} points."
    )
    return Table(pd.DataFrame(rows), [note, *confounds(preset)])


def _live_links_ratio(outcome: Outcome) -> float:
    return outcome.arm.estimate("live_links").mean / outcome.baseline.estimate("live_links").mean


def _arms(results: Results, measures: Mapping[str, str]) -> Table:
    rows = []
    for task, result in reported(results).items():
        for name, arm in arms_by_name(result).items():
            row = {
                "data": task,
                "arm": name,
                "test accuracy, %": points_interval(arm.estimate(METRIC)),
                "rate": rate_text(result.sel(arm=name)),
                "links": f"{arm.estimate('links').mean:,.0f}",
                "live links": f"{arm.estimate('live_links').mean:,.0f}",
            }
            rows.append(row | {title: format_number(arm.estimate(key).mean) for key, title in measures.items()})
    return Table(pd.DataFrame(rows), [f"Means, with 95% t intervals. {EDGE_NOTE}"])
