"""Does the gain of rewiring survive optimisers that adapt each weight's step?"""

import itertools

import pandas as pd
from matplotlib.figure import Figure

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import PALETTE, move_legend_out, panel_grid
from swjax.analysis.figures.panels import Line, draw_dots
from swjax.analysis.text_tables import Table
from swjax.replication.scores import Results
from swjax.replication.studies.cells import DIFFERENCE_NOTE, differences, mean_text
from swjax.replication.studies.controls import REWIRED
from swjax.replication.studies.rates import EDGE_NOTE, rate_text

_RIVALS = {"mlp": "less the regular network's", "random_dag": "less the random DAG's"}


def tables(results: Results) -> dict[str, Table]:
    result = results["tuned"].transpose("optimizer", "layers", "wiring", ...)
    against = {title: differences(result.sel(wiring=[rival, REWIRED]), rival) for rival, title in _RIVALS.items()}
    rows = []
    for optimizer, layers in itertools.product(result["optimizer"].values, result["layers"].values):
        arms = result.sel(optimizer=optimizer, layers=layers)
        rows.append(
            {"optimiser": optimizer, "layers": layers, "rewired network's error": mean_text(arms.sel(wiring=REWIRED))}
            | {title: own[optimizer, layers, REWIRED] for title, own in against.items()}
            | {"rates": ", ".join(rate_text(arms.sel(wiring=wiring)) for wiring in (REWIRED, *_RIVALS))}
        )
    return {"Errors": Table(pd.DataFrame(rows), [f"{DIFFERENCE_NOTE.format('column')} {EDGE_NOTE}"])}


def figure(results: Results) -> Figure:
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
