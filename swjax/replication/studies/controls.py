"""The study of control wirings, which asks whether small-worldness or shorter paths help the rewired network."""

import pandas as pd
from matplotlib.figure import Figure

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import MARKERS, PALETTE, add_legend, dress, move_legend_out, panel_grid
from swjax.analysis.figures.panels import Line, draw_dots
from swjax.analysis.statistics.comparison import compare
from swjax.analysis.text_tables import Table
from swjax.replication.scores import Results
from swjax.replication.studies.cells import BETTER, DIFFERENCE_NOTE, WORSE, difference_cells, mean_text, structure_cells
from swjax.replication.studies.rates import EDGE_NOTE, rate_text

REWIRED = "small_world"
_STRUCTURE = {
    "links": "links",
    "live_links": "live links",
    "clustering_ratio": "clustering / random",
    "path_length_ratio": "path length / random",
    "io_path_length": "input-to-output path",
    "no_input_neurons": "no input",
    "no_output_neurons": "no output",
}


def tables(results: Results) -> dict[str, Table]:
    """The study's tables, by their headings."""
    fixed, tuned = results["paper_rate"], results["best_rate"]
    comparisons = {"the paper's": compare(fixed, REWIRED, "error"), "each arm's best": compare(tuned, REWIRED, "error")}
    at_paper_rate, at_best_rates = (difference_cells(comparison) for comparison in comparisons.values())
    errors = [
        {
            "control": wiring,
            "at the paper's rate": difference,
            "best rate": rate_text(tuned.sel(wiring=wiring)),
            "at the best rates": at_best_rates[wiring],
        }
        for wiring, difference in at_paper_rate.items()
    ]
    rewired_fixed, rewired_tuned = fixed.sel(wiring=REWIRED), tuned.sel(wiring=REWIRED)
    baseline = (
        f"Each control's error less the rewired network's, which is {mean_text(rewired_fixed)} at the paper's rate and"
        f" {mean_text(rewired_tuned)} at its best rate of {rate_text(rewired_tuned)}."
    )
    graphs = [
        {"wiring": wiring} | structure_cells(fixed.sel(wiring=wiring), _STRUCTURE) for wiring in fixed["wiring"].values
    ]
    note = "Means over the trials. The first gradient is the median norm before training, in the first hidden layer."
    return {
        "Summary": _summary(comparisons),
        "Errors": Table(pd.DataFrame(errors), [f"{baseline} {DIFFERENCE_NOTE.format('column')} {EDGE_NOTE}"]),
        "Graphs": Table(pd.DataFrame(graphs), [note]),
    }


def _summary(comparisons: dict[str, pd.DataFrame]) -> Table:
    """The table of which controls end better and worse than the rewired network, at each choice of rates."""
    rows = []
    for rate, comparison in comparisons.items():
        verdicts = comparison["verdict"]
        columns = {
            "better than the rewired network": verdicts == BETTER,
            "no clear difference": ~verdicts.isin([BETTER, WORSE]),
            "worse": verdicts == WORSE,
        }
        controls = {title: ", ".join(verdicts.index[chosen]) or "none" for title, chosen in columns.items()}
        rows.append({"learning rate": rate} | controls)
    return Table(pd.DataFrame(rows))


def figure(results: Results) -> Figure:
    """Draws the error of each wiring, and against its path length and its clustering."""
    figure, (errors, paths, clustering) = panel_grid(3, "Mean training errors, with 95% intervals on the left.")
    arms = list_arms(results["paper_rate"])
    lines = [Line("paper's rate", PALETTE[0], arms), Line("best rate", PALETTE[1], list_arms(results["best_rate"]))]
    draw_dots(errors, lines, "wiring", "error", "Error by wiring")
    for ax, name in ((paths, "io_path_length"), (clustering, "clustering_ratio")):
        for i, arm in enumerate(arms):
            point = arm.estimate(name).mean, arm.estimate("error").mean
            ax.plot(*point, MARKERS[i % len(MARKERS)], color=PALETTE[i % (len(PALETTE) - 1)])
        dress(ax, "At the paper's rate", _STRUCTURE[name], "training error")
    add_legend(clustering, clustering.lines, [arm.labels["wiring"] for arm in arms])
    move_legend_out([errors])
    move_legend_out([clustering], "lower")
    return figure
