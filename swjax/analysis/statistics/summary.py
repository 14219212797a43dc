"""Each arm's means with 95% intervals."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from swjax.analysis.arms import ArmResult, arm_frame, list_arms, partial_notice, shared_metric
from swjax.analysis.metrics import CONVERGENCE_METRICS, HEADLINES, describe
from swjax.analysis.tables import Table, arm_table, format_estimate, format_number

REWIRING_DIMENSIONS = ("n_rewire", "rewire_fraction")


def summarize(result: xr.Dataset) -> pd.DataFrame:
    """A row for each arm: `NAME`, `NAME_low` and `NAME_high` for each score it has, and what to read them against.

    `trials` counts those that have run, failed ones included. NaN means not applicable, or not yet run.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[1.0, 3.0], [2.0, 6.0]])}, {"q": [1.2, 1.7]})
        >>> summarize(result).error.to_dict()
        {1.2: 2.0, 1.7: 4.0}
    """
    arms = list_arms(result)
    frame = arm_frame(arms, [_numbers(arm) for arm in arms])
    return frame.assign(partial=True) if partial_notice(result) else frame


def _numbers(arm: ArmResult) -> dict[str, Any]:
    row: dict[str, Any] = {"trials": arm.estimate("error").trials, "non_finite": arm.count("non_finite")}
    for name in filter(arm.has, (*HEADLINES, *CONVERGENCE_METRICS, "d_global")):
        mean, low, high, _ = arm.estimate(name)
        row |= {name: mean, f"{name}_low": low, f"{name}_high": high} | arm.references(name)
    return row | {"parameters": arm.estimate("parameters").mean, "sampling": arm.sampling}


def format_summary(result: xr.Dataset) -> str:
    """The headline score of each arm, as a table for the terminal.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[0.30, 0.31, 0.32]])}, {"q": [1.2]})
        >>> print(format_summary(result))
          q  trials        training error
        1.2       3  0.310 [0.285, 0.335]
        <BLANKLINE>
        Means over trials, with 95% intervals. Errors are mean absolute errors.
    """
    return str(summary_table(result))


def summary_table(result: xr.Dataset) -> Table:
    """The table that `format_summary` prints."""
    arms = list_arms(result)
    rows = [_cells(arm) for arm in arms]
    notes = [_interval_note(arms) + " Errors are mean absolute errors."]
    if any("capped epochs" in row for row in rows):
        notes.append("Capped epochs count a trial that misses its target as the whole limit.")
    if any(arm.count("non_finite") for arm in arms):
        rows = [row | {"non-finite": f"{arm.count('non_finite'):,}"} for arm, row in zip(arms, rows, strict=True)]
        notes.append("Non-finite trials stay in the means, with their last finite errors.")
    return arm_table(arms, rows, notes)


def _cells(arm: ArmResult) -> dict[str, str]:
    trials = arm.estimate("error").trials
    if trials == 0:
        return {"trials": "not run"}
    headline = shared_metric([arm])
    cells = {"trials": f"{trials:,}"} | _estimates(arm, [headline])
    for name, mean in arm.references(headline).items():
        cells[describe(name).title] = format_number(mean, describe(name).percent)
    if headline != "error" and arm.has("parameters"):
        cells["parameters"] = f"{arm.estimate('parameters').mean:,.0f}"
    if arm.has("d_global") and any(dimension in arm.index for dimension in REWIRING_DIMENSIONS):
        cells["D_global"] = format_number(arm.estimate("d_global").mean)
    return cells | _estimates(arm, [name for name in CONVERGENCE_METRICS if arm.has(name)])


def format_means(dataset: xr.Dataset, names: Sequence[str]) -> str:
    """A table of the means of any variables over trials, such as graph measures.

    Example:
        >>> measures = xr.Dataset({"d_global": (("n_rewire", "trial"), [[4.0, 4.0]])}, {"n_rewire": [0]})
        >>> print(format_means(measures, ["d_global"]))
        n_rewire           D_global
               0  4.00 [4.00, 4.00]
        <BLANKLINE>
        Means over trials, with 95% intervals.
    """
    arms = list_arms(dataset)
    return str(arm_table(arms, [_estimates(arm, names) for arm in arms], [_interval_note(arms)]))


def _estimates(arm: ArmResult, names: Sequence[str]) -> dict[str, str]:
    return {describe(name).title: format_estimate(arm.estimate(name), describe(name).percent) for name in names}


def _interval_note(arms: Sequence[ArmResult]) -> str:
    single = arms[0].result.sizes.get("trial", 1) == 1
    return "One trial gives no interval." if single else "Means over trials, with 95% intervals."
