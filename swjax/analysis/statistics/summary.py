"""The summary of a result: each arm's means with 95% intervals."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from swjax.analysis.arms import (
    AT_EDGE,
    ArmResult,
    arm_frame,
    coinciding,
    label_text,
    list_arms,
    other_names,
    partial_notice,
    shared_metric,
)
from swjax.analysis.metrics import (
    BALANCED,
    CONVERGENCE_METRICS,
    ERRORS,
    FLOPS,
    HEADLINES,
    HIDDEN_MEASURES,
    REWIRING_DIMENSIONS,
    describe,
)
from swjax.analysis.statistics.cost import differ_in_cost
from swjax.analysis.statistics.oddities import ODDITIES, oddity_notes
from swjax.analysis.statistics.tuning import tuned_result
from swjax.analysis.statistics.units import share_between_graphs
from swjax.analysis.text_tables import EDGE_MARK, NOT_APPLICABLE, Table, arm_table, format_estimate, format_number
from swjax.analysis.wirings import is_plastic

SUMMARISED = ("test_accuracy", BALANCED, *HEADLINES[1:], "training_loss", *CONVERGENCE_METRICS, "d_global", FLOPS)
NOTES = {
    "capped epochs": "Capped epochs count a trial that misses its target as the whole limit.",
    "balanced": "The classes are unequal. Balanced is the mean of the classes' test accuracies.",
    "between graphs": "Between graphs is the share of the score's variance that is due to the graph; the rest is luck.",
    "kept epoch": "Scores are those of each trial's kept weights. Kept epoch is the median epoch that they come from.",
    "live links": "Live links lie on a path from an input to an output.",
    "training FLOPs": (
        "Training FLOPs are means for one trial: 6 × links × rows for each step, and the gradients that its rule "
        "needs. A score's own arithmetic is not counted."
    ),
    "diverged": "Diverged trials went non-finite or blew up. They stay in the means, with their last finite scores.",
}
EMPTY_ARM_NOTE = (
    "No arm shows how well this network does without your graph's links. To see whether they matter, add"
    " control=none,empty."
)


def summarize(result: xr.Dataset, *, tune: str | None = None) -> pd.DataFrame:
    """Gives a row for each distinct arm, with `NAME`, `NAME_low` and `NAME_high` for each score.

    `trials` counts those that have run, failed ones included. NaN means not applicable, or not yet run.
    Of those trials, `no_path` counts the ones with no path from an input to an output, and `unchanged_wiring` the ones
    whose kept links are their first links, though their arm has plasticity. Both kinds stay in the means.
    With `repeats`, `between_graphs` is the share of the headline score's variance that is due to the graph.

    Args:
        result: What `swjax.sweep` or `swjax.load` returns, or a selection from it.
        tune: A dimension, such as "learning_rate". As in `compare`, each arm takes its best value on half of the
            trials, and is summarised on the other half. `at_edge` flags the smallest or largest value tried.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[1.0, 3.0], [2.0, 6.0]])}, {"q": [1.2, 1.7]})
        >>> summarize(result).error.to_dict()
        {1.2: 2.0, 1.7: 4.0}
    """
    result = tuned_result(result, tune)
    groups = coinciding(list_arms(result))
    arms = [group[0] for group in groups]
    frame = arm_frame(arms, [_numbers(arm) for arm in arms])
    if any(len(group) > 1 for group in groups):
        frame["same_as"] = [other_names(group) for group in groups]
    return frame.assign(partial=True) if partial_notice(result) else frame


def _numbers(arm: ArmResult) -> dict[str, Any]:
    row: dict[str, Any] = arm.tuned | {AT_EDGE: arm.is_tuned_to_edge} if arm.tuned else {}
    row["trials"] = arm.trials
    if arm.has_repeats:
        row |= {"graphs": arm.estimate("error").trials, "between_graphs": _between_graphs(arm)}
    row |= {"non_finite": arm.count("non_finite"), "diverged": int(arm.diverged().sum())}
    row |= {oddity.column: oddity.count(arm) for oddity in ODDITIES if oddity.applies_to(arm)}
    for name in filter(arm.has, SUMMARISED):
        mean, low, high, _ = arm.estimate(name)
        row |= {name: mean, f"{name}_low": low, f"{name}_high": high} | arm.references(name)
    if arm.has("kept_epoch"):
        row["kept_epoch"] = arm.kept_epoch
    return row | {"parameters": arm.estimate("parameters").mean, "sampling": arm.sampling}


def _between_graphs(arm: ArmResult) -> float:
    sound = ~arm.diverged()
    return share_between_graphs(arm.scores(shared_metric([arm]))[sound], arm.graphs[sound])


def format_summary(result: xr.Dataset) -> str:
    """The headline score of each arm, as a table for the terminal.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[0.30, 0.31, 0.32]])}, {"q": [1.2]})
        >>> print(format_summary(result))
          q  trials        training error
        1.2       3  0.310 [0.285, 0.335]
        <BLANKLINE>
        Means over trials, with 95% t intervals. Errors are mean absolute errors.
    """
    return str(summary_table(result))


def summary_table(result: xr.Dataset) -> Table:
    """The table that `format_summary` prints."""
    groups = coinciding(list_arms(result))
    arms = [group[0] for group in groups]
    unequal_classes = any(arm.has_unequal_classes for arm in arms)
    rows = [_cells(arm, unequal_classes) for arm in arms]
    if any(map(is_plastic, arms)):
        has_shortcuts = any(arm.estimate("shortcut_share").mean > 0 for arm in arms)
        for arm, row in zip(arms, rows, strict=True):
            row.update(_wiring_cells(arm, has_shortcuts) if arm.trials else {})
    if differ_in_cost(arms):
        for arm, row in zip(arms, rows, strict=True):
            row[describe(FLOPS).title] = flops_cell(arm)
    if any(arm.keeps_earlier_weights for arm in arms):
        for arm, row in zip(arms, rows, strict=True):
            row["kept epoch"] = f"{arm.kept_epoch:,.0f}" if arm.has("kept_epoch") else NOT_APPLICABLE
    if any(arm.diverged().any() for arm in arms):
        for arm, row in zip(arms, rows, strict=True):
            row["diverged"] = f"{arm.diverged().sum():,}"
    oddities = [oddity for oddity in ODDITIES if any(map(oddity.count, arms))]
    for arm, row in zip(arms, rows, strict=True):
        row.update({oddity.title: f"{oddity.count(arm):,}" for oddity in oddities if oddity.applies_to(arm)})
    notes = score_notes(arms)
    notes += [note for column, note in NOTES.items() if any(column in row for row in rows)]
    notes += [note for oddity in oddities for note in oddity_notes(oddity, arms)]
    if _lacks_empty_arm(arms):
        notes.append(EMPTY_ARM_NOTE)
    return arm_table(groups, rows, notes)


def score_notes(arms: Sequence[ArmResult]) -> list[str]:
    """The notes that explain the arms' headline scores, and how they were tuned."""
    notes = [_interval_note(arms)]
    if any(shared_metric([arm]) in ERRORS for arm in arms):
        notes[0] += " Errors are mean absolute errors."
    for setting in arms[0].tuned:
        notes.append(f"Each arm's {setting} was chosen on half of the trials. These are the other half.")
        if any(arm.is_tuned_to_edge for arm in arms):
            notes.append(f"{EDGE_MARK} The best {setting} was the smallest or largest tried.")
    return notes


def score_cell(arm: ArmResult, metric: str) -> str:
    """The arm's mean score with its interval, unless every trial diverged."""
    if arm.diverged().sum() == arm.trials:
        return "diverged"
    return format_estimate(arm.estimate(metric), describe(metric).percent)


def flops_cell(arm: ArmResult) -> str:
    """The mean training FLOPs of the arm's trials."""
    return format_number(arm.estimate(FLOPS).mean)


def with_edge_mark(cell: str, arm: ArmResult) -> str:
    """The cell, with a mark if the arm's tuned value lies at its grid's edge."""
    return f"{cell} {EDGE_MARK}" if arm.is_tuned_to_edge else cell


def tuned_cells(arm: ArmResult) -> dict[str, str]:
    """The arm's tuned value, under the name of its setting. It is empty if nothing was tuned."""
    return {setting: with_edge_mark(label_text(value), arm) for setting, value in arm.tuned.items()}


def _lacks_empty_arm(arms: Sequence[ArmResult]) -> bool:
    """Whether a user's graph forms the hidden neurons, as the setting `ends` shows, and no arm is without its links."""
    has_users_graph = any(arm.settings.get("ends") for arm in arms)
    return has_users_graph and not any(arm.settings.get("control") == "empty" for arm in arms)


def _wiring_cells(arm: ArmResult, with_shortcuts: bool) -> dict[str, str]:
    cells = {"live links": f"{arm.estimate('live_links').mean:,.0f}"}
    if with_shortcuts:
        cells["shortcuts"] = format_number(arm.estimate("shortcut_share").mean, percent=True)
    return cells


def _cells(arm: ArmResult, unequal_classes: bool) -> dict[str, str]:
    cells = tuned_cells(arm)
    if arm.trials == 0:
        return cells | {"trials": "not run"}
    headline = shared_metric([arm])
    cells["trials"] = f"{arm.trials:,}"
    if arm.has_repeats:
        cells["graphs"] = f"{arm.estimate('error').trials:,}"
    cells[describe(headline).title] = score_cell(arm, headline)
    if unequal_classes and arm.has(BALANCED):
        cells["balanced"] = score_cell(arm, BALANCED)
    if arm.has_repeats:
        cells["between graphs"] = format_number(_between_graphs(arm), percent=True)
    for name, mean in arm.references(headline).items():
        cells[describe(name).title] = format_number(mean, describe(name).percent)
    if headline != "error" and arm.has("parameters"):
        cells["parameters"] = f"{arm.estimate('parameters').mean:,.0f}"
    if arm.has("d_global") and any(dimension in arm.index for dimension in REWIRING_DIMENSIONS):
        cells["D_global"] = format_number(arm.estimate("d_global").mean)
    return cells | _estimates(arm, [name for name in CONVERGENCE_METRICS if arm.has(name)])


def format_means(dataset: xr.Dataset, names: Sequence[str]) -> str:
    """A table of the means over trials of those `names` that the Dataset has, then of its hidden graphs' measures.

    Example:
        >>> measures = xr.Dataset({"d_global": (("n_rewire", "trial"), [[4.0, 4.0]])}, {"n_rewire": [0]})
        >>> print(format_means(measures, ["d_global"]))
        n_rewire           D_global
               0  4.00 [4.00, 4.00]
        <BLANKLINE>
        Means over trials, with 95% t intervals.
    """
    arms = list_arms(dataset)
    shown = [name for name in dict.fromkeys([*names, *HIDDEN_MEASURES]) if name in dataset]
    rows = [_estimates(arm, shown) for arm in arms]
    return str(arm_table([[arm] for arm in arms], rows, [_interval_note(arms)]))


def _estimates(arm: ArmResult, names: Sequence[str]) -> dict[str, str]:
    return {describe(name).title: format_estimate(arm.estimate(name), describe(name).percent) for name in names}


def _interval_note(arms: Sequence[ArmResult]) -> str:
    unit = arms[0].unit
    if not arms[0].graphs.any():
        return f"One {unit} gives no interval."
    exception = " (Wilson's for the share converged)" if any(arm.has("converged") for arm in arms) else ""
    return f"Means over {unit}s, with 95% t intervals{exception}."
