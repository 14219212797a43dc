"""Decides whether a table should show what training cost."""

from collections.abc import Sequence

import numpy as np

from swjax.analysis.arms import ArmResult
from swjax.analysis.metrics import FLOPS

# The dearest arm may cost this share more than the cheapest before they count as different.
COST_TOLERANCE = 0.1


def differ_in_cost(arms: Sequence[ArmResult]) -> bool:
    """Whether the arms differ materially in their FLOPs for each epoch run. Stopping sooner is thus no difference."""
    costs = []
    for arm in arms:
        flops, epochs = arm.scores(FLOPS), arm.scores("epochs_run")
        is_counted = ~np.isnan(flops) & (epochs > 0)
        if is_counted.any():
            costs.append(flops[is_counted].sum() / epochs[is_counted].sum())
    return bool(costs and max(costs) > (1 + COST_TOLERANCE) * min(costs))
