"""The panels that figures are made of. Each draws some arms on one Axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from swjax.analysis.arms import ArmResult, label_text
from swjax.analysis.figures.canvas import (
    INK,
    MARKERS,
    MUTED,
    WARNING,
    add_legend,
    dress,
    plain,
    scale_epochs,
    scale_x,
    scale_y,
    tick_text,
)
from swjax.analysis.figures.divergence import has_no_mean, mark_diverged, shown_curve, shown_estimate
from swjax.analysis.metrics import FLOPS, describe, is_final_score
from swjax.analysis.statistics.intervals import Estimate
from swjax.analysis.statistics.units import graph_means
from swjax.arithmetic import ceil_div

AXIS_TITLES = {"n_rewire": "rewirings", "rewire_fraction": "rewired fraction", "learning_rate": "learning rate"}
MAX_NAMED_ROWS = 16
MAX_ANNOTATED_COLUMNS = 8
CONVERGENCE_STEPS = 300
BAND_OPACITY = 0.16
# Curves are shown close up if, after their first step, they span less than this share of their whole range.
CLOSE_UP_SHARE = 0.3
KEPT_STYLE: dict[str, Any] = {"marker": "D", "s": 30, "edgecolors": INK, "linewidths": 0.8, "zorder": 5}


class Line(NamedTuple):
    """A line holds the arms that are drawn together, under one name in the legend."""

    name: str
    colour: Any
    arms: Sequence[ArmResult]


def axis_title(dimension: str) -> str:
    """The words for a dimension on an axis."""
    return AXIS_TITLES.get(dimension, plain(dimension))


def draw_curves(ax: Axes, lines: Sequence[Line], metric: str, title: str, legend_title: str = "") -> None:
    """Draws the mean curve of each line's first arm in its 95% band, and marks the epoch of its kept weights."""
    epochs = lines[0].arms[0].result["epoch"].values
    handles: list[Artist] = []
    names, means = [], []
    for name, colour, (arm, *_) in lines:
        mean, low, high = _columns(shown_curve(arm, metric))
        ax.fill_between(epochs, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
        handles += ax.plot(epochs, mean, color=colour, linewidth=1.8)
        name = arm.with_tuned_value(name)
        names.append(f"{name} (diverged)".strip() if has_no_mean(arm, metric) else name)
        means.append(mean)
        if arm.keeps_earlier_weights:
            ax.scatter(arm.kept_epoch, np.interp(arm.kept_epoch, epochs, mean), color=colour, **KEPT_STYLE)
    if any(line.arms[0].keeps_earlier_weights for line in lines):
        handles.append(ax.scatter([], [], color="white", **KEPT_STYLE))
        names.append("median kept epoch")
    references = _shared_references(lines, metric)
    close_up = _close_up(np.array(means))
    if close_up:
        references = {name: level for name, level in references.items() if close_up[0] < level < close_up[1]}
    for (name, level), dashes in zip(references.items(), ("--", ":"), strict=False):
        handles.append(ax.axhline(level, color=MUTED, linestyle=dashes, linewidth=1.1))
        names.append(describe(name).title)
        means.append(np.full(len(epochs), level))
    dress(ax, title, "epoch", describe(metric).title)
    scale_epochs(ax, epochs.max(), _quiet_until(epochs, np.array(means)))
    scale_y(ax, np.array(means)[:, 1:] if close_up else np.array(means), describe(metric).percent)
    if close_up and ax.get_yscale() == "linear":
        ax.set_ylim(close_up)
    _legend_if_needed(ax, handles, names, legend_title)


def _close_up(means: np.ndarray) -> tuple[float, float] | None:
    """The limits of a y axis for curves [line, epoch] whose first step would dwarf the rest, or else None.

    On a large data set, one epoch does most of the learning.
    """
    later = means[:, 1:][np.isfinite(means[:, 1:])]
    if later.size == 0 or not 0 < np.ptp(later) < CLOSE_UP_SHARE * np.ptp(means[np.isfinite(means)]):
        return None
    # The side that the curves come from gets room for the legend.
    below, above = (0.6, 0.15) if np.nanmean(means[:, 0]) < later.mean() else (0.15, 0.6)
    return later.min() - below * np.ptp(later), later.max() + above * np.ptp(later)


def _quiet_until(epochs: np.ndarray, means: np.ndarray) -> float:
    """The first epoch at which any of the curves [line, epoch] has made a tenth of the largest change."""
    change = np.nan_to_num(np.abs(means - means[:, :1])).max(axis=0)
    return epochs[np.argmax(change > 0.1 * change.max())]


def _shared_references(lines: Sequence[Line], metric: str) -> dict[str, float]:
    """The reference scores that hold for every arm, since each is drawn as one level line."""
    references = [line.arms[0].references(metric) for line in lines if line.arms[0].has(metric)]
    return references[0] if references and all(other == references[0] for other in references) else {}


def draw_convergence(ax: Axes, lines: Sequence[Line], legend_title: str = "") -> None:
    """Draws the share of each line's first arm that has reached the target, against epochs. Failed trials count."""
    handles, names = [], []
    for name, colour, (arm, *_) in lines:
        if arm.has("converged"):
            epochs = np.unique(np.geomspace(1, arm.settings["epochs"] + 1, CONVERGENCE_STEPS).round()) - 1
            reached = np.sort(arm.scores("epochs_run")[arm.scores("converged") == 1])
            shares = np.searchsorted(reached, epochs, side="right") / arm.trials
            handles += ax.step(epochs, shares, where="post", color=colour, linewidth=1.8)
            names.append(arm.with_tuned_value(name))
    dress(ax, "Convergence", "epoch", "trials at the target")
    scale_epochs(ax, max(line.arms[0].settings["epochs"] for line in lines))
    ax.set_ylim(-0.02, 1.02)
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1.0))
    _legend_if_needed(ax, handles, names, legend_title)


def draw_trend(
    ax: Axes, lines: Sequence[Line], dimension: str, metric: str, title: str, point_colours: Sequence[Any] = ()
) -> None:
    """Draws means with 95% intervals against a numeric setting. `point_colours` ties points to their curves."""
    handles, means = [], []
    for i, (_, colour, arms) in enumerate(lines):
        x = np.array([arm.labels[dimension] for arm in arms])
        estimates = [shown_estimate(arm, metric) for arm in arms]
        mean, low, high = _columns(estimates)
        # The bars of several lines would hide each other.
        handles.append(draw_means(ax, x, estimates, colour, number=i, in_band=len(lines) > 1))
        if len(lines) == 1:
            ax.vlines(x, low, high, colors=point_colours or [colour], linewidth=1.6, zorder=3)
        if point_colours:
            ax.scatter(x, mean, s=60, color=point_colours, edgecolors="white", linewidths=1, zorder=4)
        mark_diverged(ax, x[_diverges(arms)], metric, colour=colour if len(lines) > 1 else WARNING)
        means.extend(mean)
    dress(ax, title, axis_title(dimension), describe(metric).title)
    scale_x(ax, x, logarithmic=dimension == "density")
    scale_y(ax, np.array(means), describe(metric).percent)
    ax.update_datalim(np.column_stack([x, x]), updatey=False)  # keep the places of arms that have no mean
    ax.autoscale_view()
    if any(np.isinf(arm.scores(metric)).any() for line in lines for arm in line.arms):
        ax.set_xlabel(f"{axis_title(dimension)} (no point where infinite)")
    _legend_if_needed(ax, handles, [line.name for line in lines])


def draw_means(
    ax: Axes, x: np.ndarray, estimates: Sequence[Estimate], colour: Any, number: int, in_band: bool = True
) -> Artist:
    """Draws a line through the means, in the band of their intervals, and returns it. Its number picks its marker."""
    mean, low, high = _columns(estimates)
    if in_band:
        ax.fill_between(x, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
    return ax.plot(x, mean, color=colour, linewidth=1.4, marker=MARKERS[number % len(MARKERS)], markersize=4)[0]


def draw_dots(
    ax: Axes, lines: Sequence[Line], dimension: str, metric: str, title: str, point_colours: Sequence[Any] = ()
) -> None:
    """Draws means with 95% intervals, with a row for each label of a dimension."""
    handles = []
    for i, (_, colour, arms) in enumerate(lines):
        rows = np.arange(len(arms)) + 0.6 * ((i + 0.5) / len(lines) - 0.5)
        estimates = [shown_estimate(arm, metric) for arm in arms]
        handles.append(draw_intervals(ax, rows, estimates, point_colours or [colour], MARKERS[i % len(MARKERS)]))
        mark_diverged(ax, rows[_diverges(arms)], metric, upright=False, colour=colour if len(lines) > 1 else WARNING)
    dress(ax, title, describe(metric).title)
    name_rows(ax, [label_text(arm.labels[dimension]) for arm in lines[0].arms], MAX_NAMED_ROWS)
    format_x(ax, metric)
    _legend_if_needed(ax, handles, [line.name for line in lines])


def draw_intervals(
    ax: Axes, rows: np.ndarray, estimates: Sequence[Estimate], colours: Sequence[Any], marker: str = "o"
) -> Any:
    """Draws a dot on a level bar for each estimate, and returns the dots."""
    mean, low, high = _columns(estimates)
    ax.hlines(rows, low, high, colors=colours, linewidth=1.8)
    return ax.scatter(mean, rows, s=36, color=colours, marker=marker, zorder=3)


def name_rows(ax: Axes, names: Sequence[str], most: int) -> None:
    """Labels the rows from the top down, or every few of them where there are more than `most`."""
    step = ceil_div(len(names), most)
    ax.set_yticks(range(0, len(names), step), [plain(name) for name in names[::step]])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(False, axis="y")


def format_x(ax: Axes, metric: str) -> None:
    """Gives an x axis that holds the metric a few round ticks, as percentages for a share."""
    ax.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    if describe(metric).percent:
        ax.xaxis.set_major_formatter(ticker.PercentFormatter(1.0))
    elif metric == FLOPS:
        ax.xaxis.set_major_formatter(tick_text)


def draw_heat_map(
    ax: Axes, lines: Sequence[Line], across: str, up: str, metric: str, limits: tuple[float, float] | None = None
) -> None:
    """Draws the mean at each pair of values of two numeric settings. Brighter is better, between any `limits`."""
    about = describe(metric)
    means = np.ma.masked_invalid([[shown_estimate(arm, metric).mean for arm in line.arms] for line in lines])
    logarithmic = means.count() and not about.percent and 0 < 30 * means.min() < means.max()
    colour_map = "viridis" if about.direction > 0 else "viridis_r"
    image = ax.imshow(means, cmap=colour_map, norm="log" if logarithmic else None, origin="lower", aspect="auto")
    if limits:
        image.set_clim(limits)
    ax.figure.colorbar(image, ax=ax, format=ticker.PercentFormatter(1.0) if about.percent else "%g", pad=0.02)
    dress(ax, about.title, axis_title(across), axis_title(up))
    ax.grid(False)
    for axis, dimension, arms in ((ax.xaxis, across, lines[0].arms), (ax.yaxis, up, [line.arms[0] for line in lines])):
        step = ceil_div(len(arms), MAX_ANNOTATED_COLUMNS)
        axis.set_ticks(range(0, len(arms), step), [f"{arm.labels[dimension]:.4g}" for arm in arms[::step]])
    if max(means.shape) <= MAX_ANNOTATED_COLUMNS:
        for (row, column), mean in np.ma.ndenumerate(means):
            ink = INK if image.cmap(image.norm(mean))[1] > 0.55 else "white"
            text = _cell_text(mean, about.percent, spread=means.max() - means.min())
            ax.text(column, row, text, ha="center", va="center", fontsize=7, color=ink)
    rows, columns = np.nonzero([_diverges(line.arms) & is_final_score(metric) for line in lines])
    if len(rows):  # in the cell's corner, clear of its number
        ax.scatter(columns + 0.3, rows + 0.3, marker="x", s=24, color=WARNING, linewidths=1.5)


def _cell_text(mean: float, percent: bool, spread: float) -> str:
    """The number in a cell of a heat map. Shares that all lie close together get a decimal."""
    if percent:
        return f"{100 * mean:.1f}" if spread < 0.1 else f"{100 * mean:.0f}"
    return f"{mean:.0f}" if 100 <= mean < 1e5 else f"{mean:.2g}"


def draw_histogram(ax: Axes, line: Line, metric: str, title: str) -> None:
    """Draws the spread of one arm's trials, or of its graphs' means."""
    arm = line.arms[0]
    diverged = graph_means(arm.diverged() & is_final_score(metric), arm.graphs) > 0
    scores = graph_means(arm.scores(metric), arm.graphs)
    scores = scores[np.isfinite(scores) & ~diverged]
    # NumPy cannot divide up a single huge value.
    limits = (scores.min() - 0.01 * abs(scores.min()), scores.max() + 0.01 * abs(scores.max())) if scores.size else None
    ax.hist(scores, bins=20, range=limits, color=line.colour, edgecolor="white")
    left_out = f" (without {diverged.sum():,} that diverged)" if diverged.any() else ""
    dress(ax, title, describe(metric).title + left_out, "graphs" if arm.has_repeats else "trials")
    ax.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    format_x(ax, metric)


def _diverges(arms: Sequence[ArmResult]) -> np.ndarray:
    return np.array([arm.diverged().any() for arm in arms])


def _columns(estimates: Sequence[Estimate]) -> np.ndarray:
    """The means, lows and highs. An infinite mean and one trial's interval become NaN, which is not drawn."""
    columns = np.array([e[:3] if e.trials > 1 else (e.mean, np.nan, np.nan) for e in estimates]).T
    return np.where(np.isfinite(columns), columns, np.nan)


def _legend_if_needed(ax: Axes, handles: Sequence[Any], names: Sequence[str], title: str = "") -> None:
    named = [(handle, name) for handle, name in zip(handles, names, strict=True) if name]
    if named:
        add_legend(ax, [handle for handle, _ in named], [name for _, name in named], title)
