"""The small-world paper's figures, drawn from its captions and text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import list_arms
from swjax.analysis.figures.canvas import (
    MUTED,
    PALETTE,
    add_legend,
    colours,
    dress,
    move_legend_out,
    panel_grid,
    scale_x,
)
from swjax.analysis.figures.panels import Line, draw_curves, draw_trend
from swjax.analysis.figures.wiring_diagram import draw_network
from swjax.replication.scores import Results, read
from swjax.replication.small_world import scaling

ERROR = "absolute error"
SHOWN_EPOCHS = (1000, 3000, 20_000, 50_000, 500_000)
BANDS = "Means with 95% intervals"


def networks(results: Results) -> Figure:
    """Draws Fig. 1: a regular, a rewired and a random network."""
    measures = results[""]
    layers = measures.attrs["layers"]
    figure, axes = panel_grid(3, f"One {layers} network, from inputs on the left to outputs. Shortcuts are orange.")
    for ax, name, mask in zip(axes, ("Regular", "Small-world", "Random"), measures["example"], strict=True):
        dress(ax, f"{name}: {mask['n_rewire'].item()} rewirings")
        draw_network(mask.values, layers, ax)
    return figure


def connectivity_lengths(results: Results) -> Figure:
    """Draws Fig. 2: the connectivity lengths and the clustering against rewirings."""
    ((layers, measures),) = results.items()
    figure, axes = panel_grid(3, f"{layers}. {BANDS}; the dotted line is the paper's minimum.")
    titles = {"d_local": "D_local", "d_global": "D_global", "clustering_ratio": "Clustering over a random DAG's"}
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        draw_trend(ax, [Line("", PALETTE[0], list_arms(measures))], "n_rewire", name, title)
        _mark_count(ax, scaling.PAPER[layers].n_min)
    return figure


def scaling_laws(results: Results) -> Figure:
    """Draws Table 1 with the fits of Eqs. 4 and 5."""
    names = list(results)
    nodes, links = scaling.count_nodes(names), scaling.count_links(names)
    figure, (left, right) = panel_grid(2, "Lines are least-squares fits.")
    ours = [np.array([least(name, results).mean for name in names]) for least in (scaling.d_min, scaling.n_min)]
    papers = [scaling.paper_column(column, names) for column in ("d_min", "n_min")]
    handles = []
    for (lengths, counts), colour, marker in zip((ours, papers), PALETTE, "os", strict=False):
        handles += left.plot(nodes, lengths, marker, color=colour)
        left.plot(nodes, scaling.fit_lengths(names, lengths) * np.log(nodes), color=colour, linewidth=1)
        right.plot(links, counts / links, marker, color=colour)
        right.plot(links, np.polyval(scaling.fit_counts(names, counts), np.log(links)), color=colour, linewidth=1)
    dress(left, "Eq. 4: D = S ln(nodes)", "nodes", "least D_global")
    dress(right, "Eq. 5: R = R₀ + Σ ln(links)", "links", "rewired fraction R at the minimum")
    for ax, sizes in ((left, nodes), (right, links)):
        ax.set_xscale("log")
        scale_x(ax, sizes)
        add_legend(ax, handles, ["ours", "the paper's"])
    return figure


def depths(results: Results) -> Figure:
    """Draws Fig. 3: the learning curves at each depth."""
    result = results[""]
    figure, axes = panel_grid(2, f"5 neurons a layer, 20 patterns. {BANDS}.")
    names = result["layers"].values
    for ax, count in zip(axes, result["n_rewire"].values, strict=True):
        lines = [
            Line(f"{layers.partition('x')[2]} layers", colour, list_arms(result.sel(layers=layers, n_rewire=count)))
            for layers, colour in zip(names, colours(len(names), ordered=True), strict=True)
        ]
        draw_curves(ax, lines, "error", f"{count} rewirings" if count else "Regular")
        ax.set(xlabel="iteration", ylabel=ERROR, yscale="linear", ylim=(0, 0.55))
    return figure


def pattern_counts(results: Results) -> Figure:
    """Draws Fig. 4: the error against rewirings for three numbers of patterns."""
    titles = {"patterns_5": "(a) 5 patterns", "patterns_20": "(b) 20 patterns", "patterns_80": "(c) 80 patterns"}
    return _errors_by_iteration(results, titles, f"5x5. {BANDS}.")


def widths(results: Results) -> Figure:
    """Draws Fig. 5: the error against rewirings for two widths."""
    figure = _errors_by_iteration(
        results, {"narrow": "(a) 5x8", "wide": "(b) 15x8"}, f"40 patterns. {BANDS}; dotted: the paper's optimum."
    )
    for ax, count in zip(figure.axes, (30, 750), strict=True):
        _mark_count(ax, count)
    return figure


def sequential(results: Results) -> Figure:
    """Draws Fig. 6: the error against rewirings when patterns are added in turn."""
    figure, (ax,) = panel_grid(1, f"5x5. {BANDS}; dotted: the paper's optimum.")
    draw_trend(ax, [_line("", PALETTE[0], read(results, "", "error"))], "n_rewire", "error", "Patterns added in twos")
    ax.set_ylabel(f"{ERROR} on all patterns at the end")
    _mark_count(ax, 40)
    return figure


def generalisation(results: Results) -> Figure:
    """Draws Fig. 7. As in the paper, full symbols are trained patterns and empty ones untrained."""
    figure, axes = panel_grid(2, f"5x8, five classes. {BANDS}; dotted: the paper's optimum.")
    panels = {
        ERROR: [read(results, "", name) for name in ("error", "test_error")],
        "share misclassified": [1 - read(results, "", name) for name in ("accuracy", "test_accuracy")],
    }
    for ax, (title, (trained, untrained)) in zip(axes, panels.items(), strict=True):
        lines = [_line("trained", PALETTE[0], trained), _line("untrained", PALETTE[1], untrained)]
        draw_trend(ax, lines, "n_rewire", "error", title)
        ax.lines[1].set(markerfacecolor="white", markersize=5)
        add_legend(ax, ax.lines[:2], [line.name for line in lines])
        ax.set_ylabel(title)
        _mark_count(ax, 40)
    return figure


def _errors_by_iteration(results: Results, titles: Mapping[str, str], caption: str) -> Figure:
    figure, axes = panel_grid(len(titles), caption)
    for ax, (sweep, title) in zip(axes, titles.items(), strict=True):
        lines = [
            _line(f"{epoch:,} iterations", colour, read(results, sweep, "error", epoch))
            for epoch, colour in zip(SHOWN_EPOCHS, colours(len(SHOWN_EPOCHS), ordered=True), strict=True)
            if epoch in results[sweep]["epoch"]
        ]
        draw_trend(ax, lines, "n_rewire", "error", title)
        handles, names = list(ax.lines), [line.name for line in lines]
        if floor := list_arms(results[sweep])[0].references("error").get("error_floor"):
            handles.append(ax.axhline(floor, color=MUTED, linestyle="--", linewidth=1))
            names.append("error floor")
            ax.set_ylim(bottom=0.9 * floor)
        add_legend(ax, handles, names)
        ax.set_ylabel(ERROR)
    move_legend_out(axes)
    return figure


def _line(name: str, colour: Any, errors: xr.DataArray) -> Line:
    return Line(name, colour, list_arms(errors.to_dataset(name="error")))


def _mark_count(ax: Axes, count: float) -> None:
    ax.axvline(count, color=MUTED, linestyle=":", linewidth=1.2)
