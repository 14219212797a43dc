"""Runs each arm of a study at its best learning rate, which trials with another seed have chosen."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from swjax.analysis.arms import AT_EDGE, ArmResult, arm_dimensions, list_arms, shared_metric
from swjax.analysis.statistics.tuning import best_arm, is_at_edge
from swjax.analysis.text_tables import EDGE_MARK
from swjax.settings.checking import Given
from swjax.sweeps.sweep import Sweep

RATE = "learning_rate"
EDGE_NOTE = f"Rates were chosen in trials with another seed. {EDGE_MARK} marks one at the edge of the grid."


def run_at_best_rates(settings: Given, tried: xr.Dataset) -> xr.Dataset:
    """Runs the arms of `tried` at their best rates, which become the coordinates `learning_rate` and `at_edge`."""
    dimensions = [name for name in arm_dimensions(tried) if name != RATE]
    best = [_at_best_rate(arm) for arm in list_arms(tried) if arm.index[RATE] == 0]
    shared = {name: value for name, value in settings.items() if name not in (*dimensions, RATE)}
    arms = {arm.name(dimensions): _arm_settings(arm, settings) for arm in best}
    result = Sweep(shared | {"arms": arms}).run()
    result = result.drop_vars("arm").rename_dims(arm="cell")

    labels = {name: tried[name].values for name in dimensions}
    cells = xr.DataArray(np.arange(len(best)).reshape([tried.sizes[name] for name in dimensions]), labels, dimensions)
    rates = cells.copy(data=np.reshape([arm.labels[RATE] for arm in best], cells.shape))
    at_edge = cells.copy(data=np.reshape([is_at_edge(arm, RATE) for arm in best], cells.shape))
    return result.isel(cell=cells).assign_coords({RATE: rates, AT_EDGE: at_edge})


def final_metric(arms: Sequence[ArmResult]) -> str:
    """The test accuracy if there is one, else the error. On classes, the error would reward outputs of 0."""
    return shared_metric(arms, ("test_accuracy", "error"))


def rate_text(arm: xr.Dataset) -> str:
    """One arm's rate, with a dagger if it lies at the edge of the grid."""
    rate = f"{arm[RATE].item():g}"
    return f"{rate} {EDGE_MARK}" if arm[AT_EDGE].item() else rate


def _at_best_rate(arm: ArmResult) -> ArmResult:
    candidates = arm.along(RATE)
    return best_arm(candidates, final_metric(candidates))


def _arm_settings(arm: ArmResult, settings: Given) -> Given:
    labels = dict(arm.labels)
    named = settings["arms"][labels.pop("arm")] if "arm" in labels else {}
    return named | labels
