"""The lottery figure: the score of each round of pruning, against that round's density."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from swjax.analysis.arms import ArmResult, distinct, is_numeric
from swjax.analysis.figures.canvas import add_legend, colours, dress, log_ticks, scale_y
from swjax.analysis.figures.divergence import NO_MEAN, has_no_mean, mark_diverged
from swjax.analysis.figures.layout import thinned
from swjax.analysis.figures.panels import Line, draw_means
from swjax.analysis.metrics import describe
from swjax.errors import InputError

DENSITY_BY_ROUND = "density_by_round"


def recorded_rounds(arm: ArmResult, metric: str = "density") -> bool:
    """Whether some trial of the arm has recorded the metric in rounds of pruning."""
    return "round" in arm.result.dims and not np.isnan(arm.read(f"{metric}_by_round")).all()


def round_lines(arms: Sequence[ArmResult], metric: str) -> list[Line]:
    """A line for each of these arms, which have rounds. Of several densities only the lowest gets one."""
    if not any(recorded_rounds(arm, metric) for arm in arms):
        raise InputError(f"metric={metric!r} was not recorded in each round, so x={DENSITY_BY_ROUND!r} cannot show it")
    dimensions = [name for name, position in arms[0].index.items() if any(arm.index[name] != position for arm in arms)]
    naming = [name for name in dimensions if name != "density"]
    groups: dict[str, list[ArmResult]] = {}
    for arm in distinct(arms):
        groups.setdefault(arm.name(naming) or arm.settings.get("plasticity", ""), []).append(arm)
    shades = colours(len(groups), ordered=len(naming) == 1 and is_numeric(arms[0].result, naming[0]))
    sparsest = [min(group, key=lambda arm: np.nanmin(arm.read(DENSITY_BY_ROUND))) for group in groups.values()]
    return thinned([Line(name, shade, [arm]) for name, shade, arm in zip(groups, shades, sparsest, strict=True)])


def draw_rounds(ax: Axes, lines: Sequence[Line], metric: str) -> None:
    """Draws the mean score of each round with its 95% interval, from the full network on the left to the ticket."""
    handles, names = [], []
    densities: list[float] = []
    means: list[float] = []
    for number, (name, colour, (arm,)) in enumerate(lines):
        density = np.nanmean(_by_round(arm, "density"), axis=1)
        estimates = [arm.estimate(metric, scores) for scores in _by_round(arm, metric)]
        if has_no_mean(arm, metric):
            estimates[-1] = NO_MEAN
        handles.append(draw_means(ax, density, estimates, colour, number))
        mark_diverged(ax, density[-1:] if arm.diverged().any() else [], metric, colour=colour)
        names.append(arm.with_tuned_value(name))
        densities.extend(density)
        means.extend(estimate.mean for estimate in estimates)
    dress(ax, "Each round of pruning", "density", describe(metric).title)
    ax.set_xscale("log")
    ax.set_xlim(1.1 * max(densities), min(densities) / 1.1)
    log_ticks(ax.xaxis, np.array(densities))
    scale_y(ax, np.array(means), describe(metric).percent)
    if any(names):
        add_legend(ax, handles, names)


def _by_round(arm: ArmResult, metric: str) -> np.ndarray:
    """The arm's values as [round, trial], with every trial's final ticket in the last row.

    Trials may differ in their numbers of rounds, and a final ticket must not be averaged with another's earlier round.
    """
    n_rounds = np.count_nonzero(~np.isnan(np.atleast_2d(arm.read(DENSITY_BY_ROUND))), axis=1)
    values = np.broadcast_to(arm.read(f"{metric}_by_round"), (len(n_rounds), arm.result.sizes["round"])).T
    is_earlier = np.arange(len(values))[:, None] < n_rounds - 1
    earlier = np.where(is_earlier, values, np.nan)[is_earlier.any(axis=1)]
    final = values[n_rounds - 1, np.arange(len(n_rounds))]
    return np.vstack([earlier, final])
