"""Runs each arm of a study at its own best learning rate, which trials with another seed have chosen."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from swjax.analysis.arms import ArmResult, arm_dimensions, list_arms, shared_metric
from swjax.analysis.statistics.tuning import best_arm
from swjax.settings.checking import Given
from swjax.sweeps.sweep import Sweep

RATE = "learning_rate"
EDGE_NOTE = "Rates were chosen in trials with another seed. † marks one at the edge of the grid."


def run_at_best_rates(settings: Given, tried: xr.Dataset) -> xr.Dataset:
    """A result with the other dimensions of `tried`, and `learning_rate` and `at_edge` as coordinates."""
    dimensions = [name for name in arm_dimensions(tried) if name != RATE]
    best = [_at_best_rate(arm) for arm in list_arms(tried) if arm.index[RATE] == 0]
    shared = {name: value for name, value in settings.items() if name not in (*dimensions, RATE)}
    arms = {arm.name(dimensions): _own_settings(arm, settings) for arm in best}
    result = Sweep(shared | {"arms": arms}).run().drop_vars(["arm", "mask", "weights"]).rename_dims(arm="cell")

    labels = {name: tried[name].values for name in dimensions}
    cells = xr.DataArray(np.arange(len(best)).reshape([len(own) for own in labels.values()]), labels, dimensions)
    rates = cells.copy(data=np.reshape([arm.labels[RATE] for arm in best], cells.shape))
    at_edge = rates.isin([min(settings[RATE]), max(settings[RATE])])
    return result.isel(cell=cells).assign_coords({RATE: rates, "at_edge": at_edge})


def final_metric(arms: Sequence[ArmResult]) -> str:
    """Accuracy where there are test rows: the absolute error would reward a rate that drives every output to 0."""
    return shared_metric(arms, ("test_accuracy", "error"))


def rate_text(arm: xr.Dataset) -> str:
    return f"{arm[RATE].item():g}" + " †" * arm["at_edge"].item()


def _at_best_rate(arm: ArmResult) -> ArmResult:
    candidates = [arm.moved({RATE: position}) for position in range(arm.result.sizes[RATE])]
    return best_arm(candidates, final_metric(candidates))


def _own_settings(arm: ArmResult, settings: Given) -> Given:
    labels = dict(arm.labels)
    named = settings["arms"][labels.pop("arm")] if "arm" in labels else {}
    return named | labels
