"""The figure of a survey: example networks, and how the graph measures change with the wiring."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from swjax.analysis.arms import is_numeric, list_arms
from swjax.analysis.figures.canvas import INK, PALETTE, PANEL_WIDTH, move_legend_out, new_figure, plain
from swjax.analysis.figures.layout import choose_layout, lines_of, thinned, what_means_are_over
from swjax.analysis.figures.panels import draw_dots, draw_histogram, draw_trend
from swjax.analysis.figures.wiring_diagram import draw_network
from swjax.arithmetic import ceil_div
from swjax.topology.layers import Layers
from swjax.topology.links import Links

ROW_HEIGHT = 3
MEASURE_TITLES = {
    "d_global": "Global connectivity length",
    "d_local": "Local connectivity length",
    "clustering": "Clustering coefficient",
    "path_length": "Mean path length",
    "no_input_neurons": "Neurons with no input",
    "no_output_neurons": "Neurons with no path to an output",
    "hidden_clustering": "Hidden graph's clustering",
    "hidden_path_length": "Hidden graph's path length",
    "small_world_index": "Small-world index",
    "degree_heterogeneity": "Degree heterogeneity",
}


class Example(NamedTuple):
    """A network to draw, with its title and any names of its neurons."""

    title: str
    wiring: ArrayLike | Links
    layers: Layers
    names: Sequence[str] = ()


def topology_figure(measures: xr.Dataset, examples: Sequence[Example]) -> Figure:
    """Draws example networks above the graph measures of the arms."""
    arms = list_arms(measures)
    names = [name for name in MEASURE_TITLES if any(arm.has(name) for arm in arms)]
    columns = 3 if len(names) <= 6 else 4
    rows = max(1, ceil_div(len(names), columns))
    caption = f"Shortcuts are orange, and links on a ring blue. Measures are {what_means_are_over(arms)}."
    figure = new_figure(3 * PANEL_WIDTH + 2 * (columns - 3), ROW_HEIGHT * (1 + rows), caption)
    networks, charts = np.asarray(figure.subfigures(2, height_ratios=(1, rows)))
    for i, example in enumerate(examples):
        ax = networks.add_subplot(1, len(examples), i + 1)
        draw_network(example.wiring, example.layers, ax, names=example.names)
        ax.set_title(plain(example.title), fontsize=11, fontweight="bold", color=INK)
    axes = [charts.add_subplot(rows, columns, i + 1) for i in range(len(names))]
    for ax, name in zip(axes, names, strict=True):
        _draw_measure(ax, measures, name)
    if axes and axes[0].get_legend():
        move_legend_out(axes)
    return figure


def _draw_measure(ax: Axes, measures: xr.Dataset, name: str) -> None:
    """Draws a measure against one dimension, with a line for each combination of the others."""
    layout = choose_layout(measures)
    layout = layout._replace(series=layout.series + layout.rows, rows=[])
    lines = thinned(lines_of(list_arms(measures), layout))
    if len(lines) == 1:
        lines = [lines[0]._replace(colour=PALETTE[0])]
    if layout.across is None:
        draw_histogram(ax, lines[0], name, MEASURE_TITLES[name])
    else:
        draw = draw_trend if is_numeric(measures, layout.across) else draw_dots
        draw(ax, lines, layout.across, name, MEASURE_TITLES[name])
