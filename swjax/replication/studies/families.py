"""The study of whether a true small world learns better or faster than other families, and what predicts that."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import PALETTE, move_legend_out, panel_grid
from swjax.analysis.figures.panels import Line, draw_dots
from swjax.analysis.statistics.comparison import compare
from swjax.analysis.text_tables import Table, format_estimate
from swjax.replication.effects import reduction
from swjax.replication.scores import Results, without_tuning
from swjax.replication.studies.cells import (
    BETTER,
    DIFFERENCE_NOTE,
    WORSE,
    difference_cells,
    first_gradient,
    mean_text,
    structure_cells,
)
from swjax.replication.studies.prediction import held_out_losses
from swjax.replication.studies.rates import EDGE_NOTE, final_metric, rate_text

SMALL_WORLD, REGULAR = "small world", "regular"
_PREDICTORS = {
    "hidden_clustering": "clustering",
    "hidden_path_length": "path length",
    "d_global": "D_global",
    "io_path_length": "input-to-output path",
}
_STRUCTURE = {"small_world_index": "σ", **_PREDICTORS, "degree_heterogeneity": "degree heterogeneity"}
_LINKS = {"links": "links", "live_links": "live links"}
_AGAINST = f"The other columns are each family's error less the small world's. {DIFFERENCE_NOTE.format('task')}"


def tables(results: Results) -> dict[str, Table]:
    """The study's tables, by their headings."""
    tasks = {task: result.transpose("optimizer", "arm", ...) for task, result in without_tuning(results).items()}
    final = "The final error: the share of test rows misclassified, or for random patterns the absolute training error."
    speed = "The training MSE averaged over all epochs, which is the lower the sooner a network learns."
    final_cells, final_verdicts = _against_small_world(tasks, _final_error)
    speed_cells, speed_verdicts = _against_small_world(tasks, _mean_training_error)
    return {
        "Summary": _summary(final_verdicts, speed_verdicts),
        "Graphs": _graphs(next(iter(tasks.values()))),
        "Better": Table(final_cells, [f"{final} {_AGAINST}"]),
        "Faster": Table(speed_cells, [f"{speed} {_AGAINST}"]),
        "Prediction": _prediction(tasks),
        "Rates": _rates(tasks),
    }


def figure(results: Results) -> Figure:
    """Draws each family's final score, with a panel for each task."""
    tasks = without_tuning(results)
    figure, axes = panel_grid(len(tasks), "Each arm at its best learning rate. Means with 95% intervals.", 2)
    for ax, (task, result) in zip(axes, tasks.items(), strict=True):
        lines = [
            Line(optimizer.upper(), colour, list_arms(result.sel(optimizer=optimizer)))
            for optimizer, colour in zip(result["optimizer"].values, PALETTE, strict=False)
        ]
        draw_dots(ax, lines, "arm", final_metric(list_arms(result)), task.replace("_", " "))
    move_legend_out(axes)
    return figure


def _final_error(result: xr.Dataset) -> xr.DataArray:
    metric = final_metric(list_arms(result))
    return result[metric] if metric == "error" else 1 - result[metric]


def _mean_training_error(result: xr.Dataset) -> xr.DataArray:
    return result["mse_curve"].integrate("epoch") / result["epoch"].values[-1]


def _graphs(result: xr.Dataset) -> Table:
    arms = result.isel(optimizer=0)
    rows = [{"family": name} | structure_cells(arms.sel(arm=name), _STRUCTURE | _LINKS) for name in arms.arm.values]
    note = (
        "Means over the first task's graphs. σ, clustering, path length and heterogeneity are those of the undirected"
        " graph of hidden neurons. The first gradient is the median norm before training, in the first hidden layer."
    )
    return Table(pd.DataFrame(rows), [note])


def _against_small_world(
    tasks: Results, score: Callable[[xr.Dataset], xr.DataArray]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells of a table, and each other family's verdict. Both have a row for each task and optimiser."""
    rows, verdicts = [], []
    for task, result in tasks.items():
        scored = result.assign(error=score(result))
        comparison = compare(scored, SMALL_WORLD, "error")
        for optimizer in result["optimizer"].values:
            families = comparison.xs(optimizer, level="optimizer")
            mean = mean_text(scored.sel(optimizer=optimizer, arm=SMALL_WORLD))
            rows.append({"task": task, "optimiser": optimizer, SMALL_WORLD: mean} | difference_cells(families))
            verdicts.append(families["verdict"].to_dict())
    return pd.DataFrame(rows), pd.DataFrame(verdicts)


def _summary(final_verdicts: pd.DataFrame, speed_verdicts: pd.DataFrame) -> Table:
    """The table that counts the small world's wins and losses. It wins where the other family's verdict is worse."""
    outcomes = {
        "ends better": final_verdicts == WORSE,
        "ends worse": final_verdicts == BETTER,
        "learns faster": speed_verdicts == WORSE,
        "learns slower": speed_verdicts == BETTER,
    }
    counts = pd.DataFrame({title: cases.sum() for title, cases in outcomes.items()})
    cells = counts.astype(str).reset_index(names=f"the {SMALL_WORLD}, against")
    note = f"Of {len(final_verdicts)} cases, each a task with an optimiser. In the others there is no clear difference."
    return Table(cells, [note])


def _prediction(tasks: Results) -> Table:
    """The table of how well each measure predicts. The regular network would decide the fit, so it gets one row."""
    cases = {
        (task, optimizer): result.sel(optimizer=optimizer)
        for task, result in tasks.items()
        for optimizer in result["optimizer"].values
    }
    losses = {case: _losses(result.drop_sel(arm=REGULAR)) for case, result in cases.items()}
    losses["all", "all"] = _pooled(list(losses.values()))
    losses[f"all, with the {REGULAR} network", "all"] = _pooled([_losses(result) for result in cases.values()])
    rows = [
        {"task": task, "optimiser": optimizer}
        | {title: format_estimate(reduction(*each), percent=True) for title, each in by_measure.items()}
        for (task, optimizer), by_measure in losses.items()
    ]
    note = (
        "By how much a measure lowers the squared error of predicting the final error of graphs from a family that was"
        " left out, against the other families' mean. Below 0, it misleads. Intervals are over the trials, for these"
        " families and this fit. Only the last row includes the regular network."
    )
    return Table(pd.DataFrame(rows), [note])


def _losses(result: xr.Dataset) -> dict[str, np.ndarray]:
    measures = {title: result[name] for name, title in _PREDICTORS.items()} | {"first gradient": first_gradient(result)}
    errors = _final_error(result).values
    return {title: held_out_losses(values.values, errors) for title, values in measures.items()}


def _pooled(losses: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {title: np.mean([case[title] for case in losses], axis=0) for title in losses[0]}


def _rates(tasks: Results) -> Table:
    rows = [
        {"task": task, "optimiser": optimizer}
        | {family: rate_text(result.sel(optimizer=optimizer, arm=family)) for family in result["arm"].values}
        for task, result in tasks.items()
        for optimizer in result["optimizer"].values
    ]
    return Table(pd.DataFrame(rows), [f"{EDGE_NOTE} For ESLA the rate is only the first step."])
