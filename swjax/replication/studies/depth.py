"""The study of whether the gain of rewiring survives optimisers that adapt each weight's step."""

import itertools

import pandas as pd
from matplotlib.figure import Figure

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import PALETTE, move_legend_out, panel_grid
from swjax.analysis.figures.panels import Line, draw_dots
from swjax.analysis.statistics.comparison import compare
from swjax.analysis.text_tables import Table
from swjax.replication.presets import confounds
from swjax.replication.scores import Results
from swjax.replication.studies.cells import BETTER, DIFFERENCE_NOTE, WORSE, difference_cells, mean_text
from swjax.replication.studies.controls import REWIRED
from swjax.replication.studies.rates import EDGE_NOTE, rate_text

PRESET = "study_depth"
_RIVALS = {"mlp": "the regular network", "random_dag": "the random DAG"}


def tables(results: Results) -> dict[str, Table]:
    """The study's tables, by their headings."""
    result = results["tuned"].transpose("optimizer", "layers", "wiring", ...)
    comparisons = {
        name: compare(result.sel(wiring=[rival, REWIRED]), rival, "error") for rival, name in _RIVALS.items()
    }
    against = {f"less {name}'s": difference_cells(comparison) for name, comparison in comparisons.items()}
    rows = []
    for optimizer, layers in itertools.product(result["optimizer"].values, result["layers"].values):
        arms = result.sel(optimizer=optimizer, layers=layers)
        rows.append(
            {"optimiser": optimizer, "layers": layers, "rewired network's error": mean_text(arms.sel(wiring=REWIRED))}
            | {title: cells[optimizer, layers, REWIRED] for title, cells in against.items()}
            | {"rates": ", ".join(rate_text(arms.sel(wiring=wiring)) for wiring in (REWIRED, *_RIVALS))}
        )
    notes = [f"{DIFFERENCE_NOTE.format('column')} {EDGE_NOTE}"]
    return {"Summary": _summary(comparisons), "Errors": Table(pd.DataFrame(rows), notes)}


def _summary(comparisons: dict[str, pd.DataFrame]) -> Table:
    """The table of the optimisers under which the rewired network beats each rival, at each depth."""
    rows = []
    for rival, comparison in comparisons.items():
        for layers, cases in comparison.reset_index().groupby("layers", sort=False):
            columns = {
                "better under": cases["verdict"] == BETTER,
                "no clear difference under": ~cases["verdict"].isin([BETTER, WORSE]),
                "worse under": cases["verdict"] == WORSE,
            }
            optimizers = {title: ", ".join(cases["optimizer"][chosen]) or "none" for title, chosen in columns.items()}
            rows.append({"the rewired network, against": rival, "layers": layers} | optimizers)
    return Table(pd.DataFrame(rows), confounds(PRESET))


def figure(results: Results) -> Figure:
    """Draws the error by depth and wiring, with a panel for each optimiser."""
    result = results["tuned"]
    optimizers = result["optimizer"].values
    figure, axes = panel_grid(len(optimizers), "Each arm at its best learning rate. Means with 95% intervals.", 2)
    for ax, optimizer in zip(axes, optimizers, strict=True):
        lines = [
            Line(wiring, colour, list_arms(result.sel(optimizer=optimizer, wiring=wiring)))
            for wiring, colour in zip(result["wiring"].values, PALETTE, strict=False)
        ]
        draw_dots(ax, lines, "layers", "error", optimizer.upper() if optimizer in ("sgd", "esla") else optimizer)
        ax.set_xlim(left=0)
    move_legend_out(axes)
    return figure
