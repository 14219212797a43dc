"""The marks for arms that diverge: a cross at the worse edge of a panel, and no mean that would mislead."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from swjax.analysis.arms import BLOW_UP, ArmResult
from swjax.analysis.figures.canvas import WARNING
from swjax.analysis.metrics import describe, is_final_score
from swjax.analysis.statistics.intervals import Estimate

CROSSES = "diverged"
NO_MEAN = Estimate(np.nan, np.nan, np.nan, 0)


def has_no_mean(arm: ArmResult, metric: str, epoch: int | None = None) -> bool:
    """Whether the mean would mislead: one trial blew up and would flatten every other arm, or most diverged."""
    return is_final_score(metric) and bool(arm.blown_up(epoch).any() or 2 * arm.diverged(epoch).sum() > arm.trials)


def shown_estimate(arm: ArmResult, metric: str) -> Estimate:
    """The estimate of the final score, unless it would mislead."""
    return NO_MEAN if has_no_mean(arm, metric) else arm.estimate(metric)


def shown_curve(arm: ArmResult, metric: str) -> list[Estimate]:
    """The estimate at each recorded epoch, until the arm diverges."""
    errors = arm.curve("error")
    # The weights can blow up after those that were kept, so the final scores do not tell.
    diverges = arm.diverged().any() or (errors > BLOW_UP * errors[:, :1]).any()
    points = zip(arm.result["epoch"].values, arm.curve(metric).T, strict=True)
    return [
        NO_MEAN if diverges and has_no_mean(arm, metric, epoch) else arm.estimate(metric, values)
        for epoch, values in points
    ]


def mark_diverged(
    ax: Axes, places: Sequence[float] | np.ndarray, metric: str, *, upright: bool = True, colour: Any = WARNING
) -> None:
    """Draws crosses at `places` along the axis without the score. `upright` says that y holds the score."""
    if len(places) == 0 or not is_final_score(metric):
        return
    edge = np.full(len(places), 0 if describe(metric).direction > 0 else 1)
    style: dict[str, Any] = {"marker": "x", "s": 40, "color": colour, "linewidths": 1.8, "zorder": 6}
    style["gid"] = CROSSES
    if upright:
        ax.scatter(places, edge, transform=ax.get_xaxis_transform(), clip_on=False, **style)
    else:
        ax.scatter(edge, places, transform=ax.get_yaxis_transform(), clip_on=False, **style)


def explain_crosses(ax: Axes) -> None:
    """Explains any crosses in the label of the x axis, for a panel that has no caption above it."""
    if any(collection.get_gid() == CROSSES for collection in ax.collections):
        ax.set_xlabel(f"{ax.get_xlabel()} (× diverged)")
