"""The overview of a result: a row of panels that suit what was swept."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import (
    ArmResult,
    check_metric,
    has_curve,
    is_numeric,
    label_text,
    list_arms,
    partial_notice,
    shared_metric,
    varied_dimensions,
)
from swjax.analysis.figures import panels
from swjax.analysis.figures.canvas import MUTED, PALETTE, PANEL_HEIGHT, PANEL_WIDTH, colours, new_figure, plain
from swjax.analysis.figures.panels import Line
from swjax.analysis.metrics import describe
from swjax.analysis.statistics.summary import REWIRING_DIMENSIONS

MAX_ROWS = 6
MAX_LINES = len(PALETTE)
SAMPLING_CAPTIONS = {"fixed": " over initialisations only", "resampled": " corrected for resampling"}

Panel = Callable[[Axes], None]


class Layout(NamedTuple):
    """The dimension along a panel's axis, the one that tells its lines apart, and those that get rows."""

    across: str | None
    series: str | None
    rows: list[str]


def plot(result: xr.Dataset, metric: str | None = None) -> Figure:
    """Draw the learning curves and final scores of a result, with 95% intervals.

    Rewirings bring D_global, a target brings the share converged, and two numeric settings bring a heat map.
    Tasks and further dimensions get a row each, up to six; `swjax report` draws the rest.

    Args:
        result: What `swjax.sweep` or `swjax.load` returns, or a selection from it.
        metric: The score to show. By default the test score where there is one, else the training error.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[0.3, 0.4], [0.1, 0.2]])}, {"q": [1.2, 1.7]})
        >>> plot(result).axes[0].get_xlabel()
        'q'
    """
    return next(overview_figures(result, metric))


def overview_figures(result: xr.Dataset, metric: str | None = None) -> Iterator[Figure]:
    """The figure that `plot` returns, then as many more as the remaining rows need."""
    if metric is not None:
        check_metric(result, metric)
    layout = _choose_layout(result)
    groups: dict[tuple[int, ...], list[ArmResult]] = {}
    for arm in list_arms(result):
        groups.setdefault(tuple(arm.index[dimension] for dimension in layout.rows), []).append(arm)
    rows = list(groups.values())
    for start in range(0, len(rows), MAX_ROWS):
        shown = rows[start : start + MAX_ROWS]
        extent = f"Rows {start + 1} to {start + len(shown)} of {len(rows)}. " if len(rows) > MAX_ROWS else ""
        yield _draw(shown, layout, metric, extent + _caption([arm for row in shown for arm in row]))


def _choose_layout(result: xr.Dataset) -> Layout:
    varied = varied_dimensions(result)
    # Scores on different tasks do not belong on one axis.
    free = [dimension for dimension in varied if dimension != "task"]
    free.sort(key=lambda d: (d not in REWIRING_DIMENSIONS, not is_numeric(result, d), -result.sizes[d]))
    across = free[0] if free else None
    series = next((d for d in free[1:] if is_numeric(result, d) or result.sizes[d] <= MAX_LINES), None)
    return Layout(across, series, [dimension for dimension in varied if dimension not in (across, series)])


def _caption(arms: Sequence[ArmResult]) -> str:
    """The settings that all the arms share, and what the means and intervals are over."""
    common = [{str(arm.settings.get(key) or "") for arm in arms} for key in ("layers", "task", "optimizer")]
    setup = " · ".join(filter(None, (values.pop() for values in common if len(values) == 1)))
    trials = arms[0].result.sizes.get("trial", 1)
    sampling = " or".join(text for kind, text in SAMPLING_CAPTIONS.items() if any(a.sampling == kind for a in arms))
    at_most = "up to " if any(arm.count("not_run") for arm in arms) else ""
    means = f"means of {at_most}{trials:,} trials with 95% intervals{sampling}" if trials > 1 else "one trial"
    failed = sum(arm.count("non_finite") for arm in arms)
    return " · ".join(filter(None, [setup, means, f"{failed:,} non-finite trials included" if failed else ""]))


def _draw(rows: Sequence[Sequence[ArmResult]], layout: Layout, metric: str | None, caption: str) -> Figure:
    plans = [_choose_panels(arms, layout, metric or shared_metric(arms)) for arms in rows]
    columns = max(map(len, plans))
    warning = partial_notice(rows[0][0].result)
    figure = new_figure(PANEL_WIDTH * max(columns, 2), PANEL_HEIGHT * len(rows) + 0.4, caption, warning)
    grid = figure.add_gridspec(len(rows), columns)
    for row, (arms, plan) in enumerate(zip(rows, plans, strict=True)):
        for column, draw in enumerate(plan):
            ax = figure.add_subplot(grid[row, column])
            draw(ax)
            if column == 0 and layout.rows:
                _name_row(ax, arms[0].name(layout.rows))
    return figure


def _name_row(ax: Axes, name: str) -> None:
    place: dict[str, Any] = {"xycoords": (ax.yaxis.label, "axes fraction"), "textcoords": "offset points"}
    ax.annotate(plain(name), (0, 0.5), (-8, 0), rotation=90, ha="right", va="center", fontweight="bold", **place)


def _choose_panels(arms: Sequence[ArmResult], layout: Layout, metric: str) -> list[Panel]:
    result, (across, series, _) = arms[0].result, layout
    lines = _lines(arms, layout)
    curves, title, legend_title = _curves(lines, layout, metric)
    has_target = any(arm.has("converged") for arm in arms)
    plan: list[Panel] = []
    if has_curve(result, metric):
        plan.append(partial(panels.draw_curves, lines=curves, metric=metric, title=title, legend_title=legend_title))
    final = describe(metric).title if describe(metric).rows == "none" else f"Final {describe(metric).title}"
    if across is None:
        plan.append(partial(panels.draw_histogram, line=lines[0], metric=metric, title=final))
    else:
        draw = panels.draw_trend if is_numeric(result, across) else panels.draw_dots
        points = () if series else colours(len(arms), is_numeric(result, across))
        against = partial(draw, lines=_thinned(lines), dimension=across, point_colours=points)
        plan.append(partial(against, metric=metric, title=final))
        if across in REWIRING_DIMENSIONS and "d_global" in result:
            plan.append(partial(against, metric="d_global", title="Connectivity length"))
        if series and is_numeric(result, across) and is_numeric(result, series):
            mapped = "converged" if has_target and metric == "error" else metric
            plan.append(partial(panels.draw_heat_map, lines=lines, across=across, up=series, metric=mapped))
    if has_target:
        plan.append(partial(panels.draw_convergence, lines=curves, legend_title=legend_title))
    return plan


def _lines(arms: Sequence[ArmResult], layout: Layout) -> list[Line]:
    """A line for each label of `layout.series`, with its arms in order along `layout.across`."""
    result, (across, series, _) = arms[0].result, layout
    arms = sorted(arms, key=lambda arm: (_place(arm, series), _place(arm, across)))
    if series is None:
        return [Line("", MUTED if across else PALETTE[0], arms)]
    groups: dict[int, list[ArmResult]] = {}
    for arm in arms:
        groups.setdefault(arm.index[series], []).append(arm)
    shades = colours(len(groups), is_numeric(result, series))
    return [Line(group[0].name([series]), shade, group) for group, shade in zip(groups.values(), shades, strict=True)]


def _place(arm: ArmResult, dimension: str | None) -> float:
    """Numbers are drawn in rising order, and names in the order given."""
    if dimension is None:
        return 0
    return arm.labels[dimension] if is_numeric(arm.result, dimension) else arm.index[dimension]


def _curves(lines: Sequence[Line], layout: Layout, metric: str) -> tuple[Sequence[Line], str, str]:
    """The few arms whose curves are drawn, the panel's title that says which, and the legend's title."""
    across, series, _ = layout
    if across is None:
        return lines, "Learning curve", ""
    if series is not None:
        best = [(line, _best(line.arms, metric)) for line in _thinned(lines)]
        curves = [Line(arm.name([series, across]), line.colour, [arm]) for line, arm in best]
        return curves, f"Learning at the best {plain(panels.axis_title(across))}", ""
    arms = lines[0].arms
    shades = colours(len(arms), is_numeric(arms[0].result, across))
    curves = [Line(label_text(arm.labels[across]), shade, [arm]) for arm, shade in zip(arms, shades, strict=True)]
    if len(curves) <= MAX_LINES:
        return curves, "Learning curves", panels.axis_title(across)
    shown = _thinned(curves) if is_numeric(arms[0].result, across) else curves[:MAX_LINES]
    return shown, f"Learning curves, {MAX_LINES} of {len(curves)} arms", panels.axis_title(across)


def _best(arms: Sequence[ArmResult], metric: str) -> ArmResult:
    merits = describe(metric).direction * np.array([arm.estimate(metric).mean for arm in arms])
    return arms[int(np.argmax(np.nan_to_num(merits, nan=-np.inf)))]


def _thinned(lines: Sequence[Line]) -> list[Line]:
    """As many as a legend can tell apart, evenly spaced from the first to the last."""
    return [lines[i] for i in np.linspace(0, len(lines) - 1, min(len(lines), MAX_LINES)).round().astype(int)]
