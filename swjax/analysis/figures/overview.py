"""The overview of a result: a row of panels that suit what was swept."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from swjax.analysis.arms import (
    ArmResult,
    arm_dimensions,
    check_metric,
    distinct,
    has_curve,
    is_numeric,
    label_text,
    list_arms,
    partial_notice,
    shared_metric,
    trial_variables,
)
from swjax.analysis.figures import panels
from swjax.analysis.figures.canvas import PANEL_HEIGHT, PANEL_WIDTH, WARNING, colours, new_figure, plain
from swjax.analysis.figures.divergence import explain_crosses
from swjax.analysis.figures.layout import (
    MAX_LINES,
    Layout,
    caption,
    choose_layout,
    in_pages,
    lines_of,
    name_row,
    thinned,
    what_means_are_over,
)
from swjax.analysis.figures.panels import Line
from swjax.analysis.figures.structure_plots import draw_map, draw_view, structure_figures
from swjax.analysis.figures.wiring_changes import draw_measure, loses_links
from swjax.analysis.metrics import BALANCED, REWIRING_DIMENSIONS, describe
from swjax.analysis.statistics.graph_points import MAP_MEASURES, count_places, pools_graphs, structure_groups
from swjax.analysis.statistics.tuning import tuned_arm, tuned_result
from swjax.errors import InputError

MANY_GRAPHS = 100

Panel = Callable[[Axes], None]


class BestBy(NamedTuple):
    """The metric and epoch that choose a line's best curve, as they choose a tuned value in `compare`."""

    metric: str | None = None
    epoch: int | None = None


BY_DEFAULT_METRIC = BestBy()


def plot(
    result: xr.Dataset,
    metric: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
    tune: str | None = None,
) -> Figure:
    """Draws the learning curves and final scores of a result with 95% intervals, or its scores against structure.

    Rewirings bring D_global, a target brings the share converged, two numeric settings bring a heat map, and many
    different graphs bring their map. Tasks and further dimensions get a row each, up to six; `swjax report` draws
    the rest.

    Args:
        result: What `swjax.sweep` or `swjax.load` returns, or a selection from it.
        metric: The score to show. By default the test score where there is one, else the training error.
        x: A measure, such as "clustering", for a point for each graph and a rank correlation. Or a swept setting
            for the final scores against it, or "epoch" for the learning curves.
        y: A second measure, for the map of the score over `x` and `y`.
        ax: Where to draw one panel. Without `x`, it is that of the final scores.
        tune: A dimension, such as "learning_rate". As in `compare`, each arm takes its best value on half of the
            trials, and is drawn from the other half.

    Example:
        >>> result = xr.Dataset({"error": (("q", "trial"), [[0.3, 0.4], [0.1, 0.2]])}, {"q": [1.2, 1.7]})
        >>> plot(result).axes[0].get_xlabel()
        'q'
    """
    _check_choices(result, metric, x, y, ax)
    if tune is not None and x == tune:
        raise InputError(f"x={x!r} draws every value of that setting, so it cannot be tuned too")
    result = tuned_result(result, tune, metric)
    best_by = BestBy(metric)
    if x is not None and x in trial_variables(result):
        if ax is None:
            return next(structure_figures(result, [(x, y)], metric))
        arms = _only_group(structure_groups(result))
        draw_view(ax, arms, (x, y), metric or shared_metric(arms))
    elif ax is None:
        return next(overview_figures(result, metric, x, best_by))
    else:
        layout = choose_layout(result, None if x == "epoch" else x)
        arms = _only_group(_rows(result, layout))
        _single_panel(arms, layout, metric or shared_metric(arms), x, best_by)(ax)
    explain_crosses(ax)
    if notice := partial_notice(result):
        ax.text(0.5, 0.02, notice, transform=ax.transAxes, ha="center", fontsize=8, fontweight="bold", color=WARNING)
    return cast(Figure, ax.figure.figure)  # the whole figure, also from within a subfigure


def _check_choices(result: xr.Dataset, metric: str | None, x: str | None, y: str | None, ax: Axes | None) -> None:
    measures = trial_variables(result)
    if metric is not None:
        check_metric(result, metric)
    along = [*arm_dimensions(result), "epoch", *measures]
    if x is not None and x not in along:
        raise InputError(f"x={x!r} is not in this result; choose from {', '.join(along)}")
    if y is not None and y not in measures:
        raise InputError(f"y={y!r} is not in this result; choose from {', '.join(measures)}")
    if y is not None and x not in measures:
        raise InputError(f"y={y!r} draws a map, which needs a measure for x too, such as x='clustering'")
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}")


def _only_group(groups: dict[str, list[ArmResult]]) -> list[ArmResult]:
    (first, arms), *others = groups.items()
    if others:
        raise InputError(f"ax holds one panel, not {len(groups)}; choose one with result.sel, such as {first!r}")
    return arms


def overview_figures(
    result: xr.Dataset, metric: str | None = None, x: str | None = None, best_by: BestBy = BY_DEFAULT_METRIC
) -> Iterator[Figure]:
    """Yields the figure that `plot` returns, and then as many more as the remaining rows need."""
    if metric is not None:
        check_metric(result, metric)
    layout = choose_layout(result, None if x == "epoch" else x)
    rows = _rows(result, layout)
    for names, extent in in_pages(list(rows)):
        plans = {name: _choose_panels(rows[name], layout, metric, x, best_by) for name in names}
        arms = [arm for name in names for arm in rows[name]]
        yield _draw(plans, extent + caption(arms, what_means_are_over(arms)), partial_notice(result))


def _rows(result: xr.Dataset, layout: Layout) -> dict[str, list[ArmResult]]:
    rows: dict[str, list[ArmResult]] = {}
    for arm in list_arms(result):
        rows.setdefault(arm.name(layout.rows), []).append(arm)
    return rows


def _draw(plans: dict[str, list[Panel]], title: str, warning: str) -> Figure:
    columns = max(map(len, plans.values()))
    figure = new_figure(PANEL_WIDTH * max(columns, 2), PANEL_HEIGHT * len(plans) + 0.4, title, warning)
    grid = figure.add_gridspec(len(plans), columns)
    for row, (name, plan) in enumerate(plans.items()):
        for column, draw in enumerate(plan):
            ax = figure.add_subplot(grid[row, column])
            draw(ax)
            if column == 0:
                name_row(ax, name)
    return figure


def _choose_panels(
    arms: Sequence[ArmResult], layout: Layout, chosen: str | None, x: str | None, best_by: BestBy
) -> list[Panel]:
    metric = chosen or shared_metric(arms)
    if x is not None:
        return [_single_panel(arms, layout, metric, x, best_by)]
    result = arms[0].result
    across, series, _ = layout
    has_target = any(arm.has("converged") for arm in arms)
    plan = [_curves_panel(arms, layout, metric, best_by)] if has_curve(result, metric) else []
    plan.append(_final_panel(arms, layout, metric))
    if chosen is None and any(arm.has_unequal_classes for arm in arms):
        plan.append(_final_panel(arms, layout, BALANCED))
    if any(map(loses_links, arms)):
        plan.append(partial(draw_measure, lines=_curves(arms, layout, best_by)[0], name="links"))
    if across in REWIRING_DIMENSIONS and "d_global" in result:
        plan.append(_final_panel(arms, layout, "d_global", "Connectivity length"))
    if across and series and is_numeric(result, across) and is_numeric(result, series[0]):
        mapped = "converged" if has_target and metric == "error" else metric
        lines = lines_of(arms, layout)
        plan.append(partial(panels.draw_heat_map, lines=lines, across=across, up=series[0], metric=mapped))
    if has_target:
        curves, _, legend_title = _curves(arms, layout, best_by)
        plan.append(partial(panels.draw_convergence, lines=curves, legend_title=legend_title))
    # A sweep over rewirings already has D_global as its measure of structure.
    if across != "n_rewire" and count_places(arms, *MAP_MEASURES[0]) >= MANY_GRAPHS and pools_graphs(arms):
        x, y = MAP_MEASURES[0]
        plan.append(partial(draw_map, arms=distinct(arms), x=x, y=y, metric=metric))
    return plan


def _single_panel(arms: Sequence[ArmResult], layout: Layout, metric: str, x: str | None, best_by: BestBy) -> Panel:
    if x != "epoch":
        return _final_panel(arms, layout, metric)
    if not has_curve(arms[0].result, metric):
        raise InputError(f"metric={metric!r} has no curve, so it cannot be drawn against x='epoch'")
    return _curves_panel(arms, layout, metric, best_by)


def _curves_panel(arms: Sequence[ArmResult], layout: Layout, metric: str, best_by: BestBy) -> Panel:
    curves, title, legend_title = _curves(arms, layout, best_by)
    return partial(panels.draw_curves, lines=curves, metric=metric, title=title, legend_title=legend_title)


def _final_panel(arms: Sequence[ArmResult], layout: Layout, metric: str, title: str = "") -> Panel:
    """The panel of the final scores against the swept setting, or of the spread of one arm's."""
    about, lines = describe(metric), lines_of(arms, layout)
    title = title or (about.title if about.rows == "none" else f"Final {about.title}")
    if layout.across is None:
        return partial(panels.draw_histogram, line=lines[0], metric=metric, title=title)
    numeric = is_numeric(arms[0].result, layout.across)
    draw = panels.draw_trend if numeric else panels.draw_dots
    points = () if layout.series else colours(len(arms), numeric)
    return partial(
        draw, lines=thinned(lines), dimension=layout.across, metric=metric, title=title, point_colours=points
    )


def _curves(arms: Sequence[ArmResult], layout: Layout, best_by: BestBy) -> tuple[Sequence[Line], str, str]:
    """The few arms whose curves are drawn, the panel's title that says which, and the legend's title."""
    across, series, _ = layout
    lines = lines_of(arms, layout)
    if across is None:
        return lines, "Learning curve", ""
    if series and across == "density" and is_numeric(arms[0].result, across):
        # The best density is as a rule the highest, where the lines differ least. A line's first arm has the lowest.
        return thinned(lines), f"Learning at density {label_text(lines[0].arms[0].labels[across])}", ""
    if series:
        curves = [_at_its_best(line, across, best_by) for line in thinned(lines)]
        return curves, f"Learning at the best {plain(panels.axis_title(across))}", ""
    arms, numeric = lines[0].arms, is_numeric(arms[0].result, across)
    shades = colours(len(arms), numeric)
    curves = [Line(label_text(arm.labels[across]), shade, [arm]) for arm, shade in zip(arms, shades, strict=True)]
    if len(curves) <= MAX_LINES:
        return curves, "Learning curves", panels.axis_title(across)
    shown = thinned(curves) if numeric else curves[:MAX_LINES]
    return shown, f"Learning curves, {MAX_LINES} of {len(curves)} arms", panels.axis_title(across)


def _at_its_best(line: Line, across: str, best_by: BestBy) -> Line:
    """The line's best arm, which is named by its value unless all its values give the same trials."""
    arm = tuned_arm(line.arms[0], across, *best_by)
    name = f"{line.name}, at {label_text(arm.labels[across])}" if len(distinct(line.arms)) > 1 else line.name
    return Line(name, line.colour, [arm])
