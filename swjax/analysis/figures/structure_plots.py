"""The figures of structure against learning: a score against one graph measure, or mapped over two."""

from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import ArmResult, is_numeric, partial_notice, shared_metric
from swjax.analysis.figures.canvas import (
    INK,
    MARKERS,
    PALETTE,
    PANEL_HEIGHT,
    PANEL_WIDTH,
    WARNING,
    add_legend,
    colours,
    dress,
    new_figure,
    scale_y,
)
from swjax.analysis.figures.divergence import CROSSES, mark_diverged
from swjax.analysis.figures.layout import MAX_LINES, caption, in_pages, name_row
from swjax.analysis.metrics import describe
from swjax.analysis.statistics.graph_points import correlation, graph_points, structure_groups

MAX_BINS = 16
GRAPHS_A_BIN = 8
# The few best and worst bins would otherwise use up the colours.
COLOUR_QUANTILES = (0.03, 0.97)

# A view names the measure on the x axis and, for a map, that on the y axis.
View = tuple[str, str | None]


def structure_figures(result: xr.Dataset, views: Sequence[View], metric: str | None = None) -> Iterator[Figure]:
    """Yields figures with a panel for each view, and a row for each set of arms that differ only in their graphs."""
    groups = structure_groups(result)
    for names, extent in in_pages(list(groups)):
        arms = [arm for name in names for arm in groups[name]]
        width = max(1.15 * len(views), 1.7) * PANEL_WIDTH
        title = extent + caption(arms, "a point for each graph")
        figure = new_figure(width, 1.15 * PANEL_HEIGHT * len(names) + 0.4, title, partial_notice(result))
        for name, row in zip(names, figure.subplots(len(names), len(views), squeeze=False), strict=True):
            for ax, view in zip(row, views, strict=True):
                draw_view(ax, groups[name], view, metric or shared_metric(groups[name]))
            name_row(row[0], name)
        yield figure


def draw_view(ax: Axes, arms: Sequence[ArmResult], view: View, metric: str) -> None:
    """Draws a scatter for one measure, or a map for two."""
    x, y = view
    if y is None:
        draw_scatter(ax, arms, x, metric)
    else:
        draw_map(ax, arms, x, y, metric)


def draw_scatter(ax: Axes, arms: Sequence[ArmResult], measure: str, metric: str) -> None:
    """Draws each graph's mean score against its measure, under their rank correlation."""
    points, left_out = _defined(graph_points(arms, metric, x=measure))
    sound = points[~points["diverged"]]
    handles, names = [], []
    for name, style, members in _series(arms):
        dots = sound[sound["arm"].isin(members)]
        handles.append(ax.scatter(dots["x"], dots["score"], linewidths=0, **_dot_style(len(points)), **style))
        names.append(name)
    rho = correlation(points, metric)
    title = f"Rank correlation {rho.mean:z.2f} [{rho.low:z.2f}, {rho.high:z.2f}]"
    if np.isnan(rho.mean):
        title = "No correlation: too little varies"
    dress(ax, title, describe(measure).title + left_out, describe(metric).title)
    mark_diverged(ax, points["x"][points["diverged"]].to_numpy(), metric)
    scale_y(ax, sound["score"].to_numpy(), describe(metric).percent)
    if len(handles) > 1:
        add_legend(ax, handles, names)


def draw_map(ax: Axes, arms: Sequence[ArmResult], x: str, y: str, metric: str) -> None:
    """Draws the mean score in each bin of two measures, after You et al. (2020). Brighter is better."""
    about = describe(metric)
    points, left_out = _defined(graph_points(arms, metric, x=x, y=y))
    sound, diverged = points[~points["diverged"]], points[points["diverged"]]
    dress(ax, f"Mean {about.title} of {len(sound):,} graphs", describe(x).title + left_out, describe(y).title)
    ax.grid(False)
    if len(diverged):
        ax.scatter(diverged["x"], diverged["y"], marker="x", s=24, color=WARNING, linewidths=1.2, zorder=4, gid=CROSSES)
    if sound.empty:
        return
    bins = int(np.clip(np.sqrt(len(sound) / GRAPHS_A_BIN), 3, MAX_BINS))
    counts, x_edges, y_edges = np.histogram2d(sound["x"], sound["y"], bins)
    sums = np.histogram2d(sound["x"], sound["y"], (x_edges, y_edges), weights=sound["score"])[0]
    means = np.ma.masked_where(counts == 0, sums / np.maximum(counts, 1))
    # Quantiles over graphs, not bins, so that a bin of one lucky graph does not set the scale.
    low, high = np.quantile(np.repeat(means.compressed(), counts[counts > 0].astype(int)), COLOUR_QUANTILES)
    norm = mpl.colors.Normalize(*((low, high) if low < high else ()))
    mesh = ax.pcolormesh(x_edges, y_edges, means.T, cmap="viridis" if about.direction > 0 else "viridis_r", norm=norm)
    size = 0.6 * _dot_style(len(sound))["s"]
    ax.scatter(sound["x"], sound["y"], s=size, color="white", edgecolors=INK, linewidths=0.3, alpha=0.8, zorder=3)
    labels = ticker.PercentFormatter(1.0) if about.percent else "%g"
    ax.figure.colorbar(mesh, ax=ax, format=labels, pad=0.02, extend="both").ax.tick_params(labelsize=9)
    ax.use_sticky_edges = False
    ax.margins(0.02)


def _defined(points: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The points that have a place, and words for the axis if some have none."""
    placed = np.isfinite(points.filter(["x", "y", "score"])).all(axis=1)
    return points[placed], "" if placed.all() else f" (undefined for {(~placed).sum():,} graphs)"


def _dot_style(count: int) -> dict[str, Any]:
    return {"s": float(np.clip(280 / np.sqrt(count + 1), 3, 30)), "alpha": 0.85 if count < 200 else 0.6}


def _series(arms: Sequence[ArmResult]) -> list[tuple[str, dict[str, Any], list[int]]]:
    """The name, look and arms of each series. Series are told apart by as many labels as a legend can hold."""
    result = arms[0].result
    dimensions = [dimension for dimension in arms[0].index if len({arm.index[dimension] for arm in arms}) > 1]
    while len({arm.name(dimensions) for arm in arms}) > MAX_LINES:
        dimensions.remove(max(dimensions, key=lambda dimension: result.sizes[dimension]))
    names = [arm.name(dimensions) for arm in arms]
    unique = list(dict.fromkeys(names))
    ordered = len(dimensions) == 1 and is_numeric(result, dimensions[0])
    shades = colours(len(unique), ordered) if dimensions else PALETTE
    series = []
    for i, name in enumerate(unique):
        look = {"color": shades[i], "marker": MARKERS[0 if ordered else i]}
        series.append((name, look, [position for position, arm_name in enumerate(names) if arm_name == name]))
    return series
