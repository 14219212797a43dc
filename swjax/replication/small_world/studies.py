"""Our two studies of why rewiring helps: against control wirings, and across optimisers and depths."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from swjax.analysis.arms import ArmResult, list_arms
from swjax.analysis.figures.canvas import MARKERS, PALETTE, add_legend, dress, move_legend_out, panel_grid
from swjax.analysis.figures.panels import Line, draw_dots
from swjax.analysis.statistics.comparison import compare_pairs, comparison_table
from swjax.analysis.statistics.pairing import Pairing, pair_arms
from swjax.analysis.statistics.tuning import COMPARED_TRIALS
from swjax.analysis.tables import Table, format_number
from swjax.replication.scores import Results

PAPER_RATE = 0.02
_STRUCTURE = {
    "links": "links",
    "live_links": "live links",
    "clustering_ratio": "clustering / random",
    "path_length_ratio": "path length / random",
    "io_path_length": "input-to-output path",
    "io_pairs_joined": "pairs joined",
    "no_input_neurons": "no input",
    "no_output_neurons": "no output",
}


def control_tables(results: Results) -> dict[str, Table]:
    result = results[""]
    at_paper_rate = result.sel(learning_rate=PAPER_RATE)
    structure = [
        {"wiring": arm.labels["wiring"]}
        | {title: format_number(arm.estimate(name).mean) for name, title in _STRUCTURE.items()}
        | {"first-layer gradient": format_number(_first_gradient(arm))}
        for arm in list_arms(at_paper_rate)
    ]
    note = "Means over the trials. The gradient is the median norm before training, in the first hidden layer."
    return {
        f"At the paper's learning rate of {PAPER_RATE}": _table(pair_arms(at_paper_rate, "small_world", "error")),
        "Each wiring at its best learning rate": _table(_tuned(result, "small_world")),
        "What the graphs are like": Table(pd.DataFrame(structure), [note]),
    }


def control_figure(results: Results) -> Figure:
    result = results[""]
    figure, (errors, paths, clustering) = panel_grid(3, "Mean training errors, with 95% intervals on the left.")
    arms = list_arms(result.sel(learning_rate=PAPER_RATE))
    lines = [Line(f"rate {PAPER_RATE}", PALETTE[0], arms), Line("best rate", PALETTE[1], _best_arms(result))]
    draw_dots(errors, lines, "wiring", "error", "Error by wiring")
    for ax, name in ((paths, "io_path_length"), (clustering, "clustering_ratio")):
        for i, arm in enumerate(arms):
            point = arm.estimate(name).mean, arm.estimate("error").mean
            ax.plot(*point, MARKERS[i % len(MARKERS)], color=PALETTE[i % (len(PALETTE) - 1)])
        dress(ax, f"At rate {PAPER_RATE}", _STRUCTURE[name], "training error")
    add_legend(clustering, clustering.lines, [arm.labels["wiring"] for arm in arms])
    move_legend_out([errors])
    move_legend_out([clustering], "lower")
    return figure


def depth_tables(results: Results) -> dict[str, Table]:
    unregular = results[""].drop_sel(wiring="mlp")
    return {
        "Against the regular network": _table(_tuned(results[""], "mlp")),
        "Small-world against the random DAG": _table(_tuned(unregular, "random_dag")),
    }


def depth_figure(results: Results) -> Figure:
    result = results[""]
    optimizers = result["optimizer"].values
    figure, axes = panel_grid(len(optimizers), "Each arm at its best learning rate. Means with 95% intervals.", 2)
    for ax, optimizer in zip(axes, optimizers, strict=True):
        lines = [
            Line(wiring, colour, _best_arms(result.sel(optimizer=optimizer, wiring=wiring)))
            for wiring, colour in zip(result["wiring"].values, PALETTE, strict=False)
        ]
        draw_dots(ax, lines, "layers", "error", optimizer.upper() if optimizer in ("sgd", "esla") else optimizer)
        ax.set_xlim(left=0)
    move_legend_out(axes)
    return figure


def _tuned(result: xr.Dataset, baseline: str | None) -> Pairing:
    return pair_arms(result, baseline, "error", tune="learning_rate")


def _best_arms(result: xr.Dataset) -> list[ArmResult]:
    """Each arm at its best learning rate, in the trials that did not choose it."""
    compared = result.isel(trial=COMPARED_TRIALS)
    return [ArmResult(compared, pair.arm.index) for pair in _tuned(result, None).pairs]


def _table(pairing: Pairing) -> Table:
    return comparison_table(pairing, compare_pairs(pairing))


def _first_gradient(arm: ArmResult) -> float:
    return float(np.median(arm.result["initial_gradient_norm"].isel(arm.index).sel(layer=1)))
