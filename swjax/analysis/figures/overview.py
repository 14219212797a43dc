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
from swjax.analysis.figures.canvas import PANEL_HEIGHT, PANEL_WIDTH, WARNING, colours, new_figure, plain, share_y
from swjax.analysis.figures.divergence import explain_crosses
from swjax.analysis.figures.layout import (
    MAX_LINES,
    Layout,
    caption,
    choose_layout,
    in_pages,
    lines_of,
    name_row,
    shown_lines,
    thinned,
    what_means_are_over,
)
from swjax.analysis.figures.panels import Line
from swjax.analysis.figures.rounds import DENSITY_BY_ROUND, draw_rounds, recorded_rounds, round_lines
from swjax.analysis.figures.structure_plots import draw_map, draw_view, structure_figures
from swjax.analysis.figures.wiring_changes import draw_measure, loses_links
from swjax.analysis.metrics import BALANCED, REWIRING_DIMENSIONS, describe
from swjax.analysis.statistics.graph_points import MAP_MEASURES, count_places, pools_graphs, structure_groups
from swjax.analysis.statistics.tuning import tuned_arm, tuned_result
from swjax.errors import InputError

MANY_GRAPHS = 100
# These values of `x` run along one arm's training, and not across the arms.
WITHIN_TRAINING = ("epoch", DENSITY_BY_ROUND)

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

    With several densities, the first panel is the score against density, with a line for each rule of plasticity.
    Rewirings bring D_global, a target brings the share converged, two numeric settings bring a heat map, and many
    different graphs bring their map. Tasks and further dimensions get a row each, up to six; `swjax report` draws
    the rest.

    Args:
        result: What `swjax.sweep` or `swjax.load` returns, or a selection from it.
        metric: The score to show. By default the test score where there is one, else the training error.
        x: A measure, such as "clustering", for a point for each graph and a rank correlation. Or a swept setting
            for the final scores against it, "epoch" for the learning curves, or "density_by_round" for the score of
            each round of a lottery.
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
        layout, rows = _arrange(result, x)
        arms = _only_group(rows)
        _single_panel(arms, layout, metric or shared_metric(arms), x, best_by)(ax)
    explain_crosses(ax)
    if notice := partial_notice(result):
        ax.text(0.5, 0.02, notice, transform=ax.transAxes, ha="center", fontsize=8, fontweight="bold", color=WARNING)
    return cast(Figure, ax.figure.figure)  # the whole figure, also from within a subfigure


def _check_choices(result: xr.Dataset, metric: str | None, x: str | None, y: str | None, ax: Axes | None) -> None:
    measures = trial_variables(result)
    if metric is not None:
        check_metric(result, metric)
    along = [*arm_dimensions(result), *WITHIN_TRAINING, *measures]
    if x == DENSITY_BY_ROUND and not any(map(recorded_rounds, list_arms(result))):
        raise InputError(f"x={x!r} needs an arm that has pruned in rounds, as with plasticity='lottery'")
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
    layout, rows = _arrange(result, x)
    for names, extent in in_pages(list(rows)):
        plans = {name: _choose_panels(rows[name], layout, metric, x, best_by) for name in names}
        arms = [arm for name in names for arm in rows[name]]
        figure, first_panels = _draw(plans, extent + caption(arms, what_means_are_over(arms)), partial_notice(result))
        # Scores on different tasks do not belong on one axis.
        if len(names) > 1 and x != "epoch" and _is_against_density(layout, result) and "task" not in layout.rows:
            share_y(first_panels, describe(metric or shared_metric(arms)).percent)
        yield figure


def _arrange(result: xr.Dataset, x: str | None) -> tuple[Layout, dict[str, list[ArmResult]]]:
    """The layout, and the arms of each row of panels. Only arms with rounds can be drawn against them."""
    layout = choose_layout(result, None if x in WITHIN_TRAINING else x)
    rows: dict[str, list[ArmResult]] = {}
    for arm in list_arms(result):
        if x != DENSITY_BY_ROUND or recorded_rounds(arm):
            rows.setdefault(arm.name(layout.rows), []).append(arm)
    return layout, rows


def _is_against_density(layout: Layout, result: xr.Dataset) -> bool:
    return layout.across == "density" and is_numeric(result, "density")


def _draw(plans: dict[str, list[Panel]], title: str, warning: str) -> tuple[Figure, list[Axes]]:
    """The figure, and the first panel of each of its rows."""
    columns = max(map(len, plans.values()))
    figure = new_figure(PANEL_WIDTH * max(columns, 2), PANEL_HEIGHT * len(plans) + 0.4, title, warning)
    grid = figure.add_gridspec(len(plans), columns)
    first_panels = []
    for row, (name, plan) in enumerate(plans.items()):
        for column, draw in enumerate(plan):
            ax = figure.add_subplot(grid[row, column])
            draw(ax)
            if column == 0:
                name_row(ax, name)
                first_panels.append(ax)
    return figure, first_panels


def _choose_panels(
    arms: Sequence[ArmResult], layout: Layout, chosen: str | None, x: str | None, best_by: BestBy
) -> list[Panel]:
    metric = chosen or shared_metric(arms)
    if x is not None:
        return [_single_panel(arms, layout, metric, x, best_by)]
    result = arms[0].result
    across, series, _ = layout
    has_target = any(arm.has("converged") for arm in arms)
    plan = [_final_panel(arms, layout, metric)]
    if chosen is None and any(arm.has_unequal_classes for arm in arms):
        plan.append(_final_panel(arms, layout, BALANCED))
    if has_curve(result, metric):
        # Against density the final scores are the finding, so they come before the curves.
        place = len(plan) if _is_against_density(layout, result) else 0
        plan.insert(place, _curves_panel(arms, layout, metric, best_by))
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
    if x == DENSITY_BY_ROUND:
        return partial(draw_rounds, lines=round_lines(arms, metric), metric=metric)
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
    about, lines = describe(metric), shown_lines(arms, layout)
    title = title or (about.title if about.rows == "none" else f"Final {about.title}")
    if layout.across is None:
        return partial(panels.draw_histogram, line=lines[0], metric=metric, title=title)
    numeric = is_numeric(arms[0].result, layout.across)
    draw = panels.draw_trend if numeric else panels.draw_dots
    points = () if layout.series else colours(len(arms), numeric)
    return partial(draw, lines=lines, dimension=layout.across, metric=metric, title=title, point_colours=points)


def _curves(arms: Sequence[ArmResult], layout: Layout, best_by: BestBy) -> tuple[Sequence[Line], str, str]:
    """The few arms whose curves are drawn, the panel's title that says which, and the legend's title."""
    across, series, _ = layout
    lines = shown_lines(arms, layout)
    if across is None:
        return lines, "Learning curve", ""
    if series and _is_against_density(layout, arms[0].result):
        # The best density is as a rule the highest, where the lines differ least. A line's first arm has the lowest.
        return lines, f"Learning at density {label_text(lines[0].arms[0].labels[across])}", ""
    if series:
        curves = [_at_its_best(line, across, best_by) for line in lines]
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
