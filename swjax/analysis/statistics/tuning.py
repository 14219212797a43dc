"""The choice of each arm's best value of a setting. Tables and figures all choose here, and never by test rows."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from swjax.analysis.arms import (
    AT_EDGE,
    TUNED,
    ArmResult,
    arm_dimensions,
    check_dimension,
    distinct,
    is_numeric,
    list_arms,
    shared_metric,
)
from swjax.analysis.metrics import COMPARED_METRICS, describe
from swjax.errors import InputError

# The halves alternate, so that they stay even in a partial run and stay apart when trials are added.
TUNING_TRIALS = slice(0, None, 2)
COMPARED_TRIALS = slice(1, None, 2)


def tuning_trials(arm: ArmResult) -> np.ndarray:
    """A mask of the half of the trials that chooses. All the repeats of a graph fall in one half."""
    return np.isin(arm.graphs, np.unique(arm.graphs)[TUNING_TRIALS])


def check_tuning(result: xr.Dataset, tune: str, metric: str | None) -> None:
    """Refuses a setting that cannot be tuned in this result, or by this metric."""
    check_dimension(result, "tune", tune)
    arm = list_arms(result)[0]
    if tuning_trials(arm).all():
        raise InputError(f"tune={tune!r} needs two or more {arm.unit}s: half choose, and half are compared")
    if metric is not None and describe(metric).direction == 0:
        raise InputError(f"tune cannot choose by metric={metric!r}, which is neither better high nor better low")


def tuned_arm(arm: ArmResult, tune: str, metric: str | None = None, epoch: int | None = None) -> ArmResult:
    """The arm at its best value of the setting `tune`, as the choosing half of its trials finds it."""
    candidates = arm.along(tune)
    if metric is None or describe(metric).direction == 0:
        metric = shared_metric(candidates, COMPARED_METRICS)
    return best_arm(candidates, metric, epoch, tuning_trials(arm))


def is_at_edge(arm: ArmResult, tune: str) -> bool:
    """Whether the arm has the smallest or largest value of `tune`, so that a better one may lie outside the grid."""
    if not is_numeric(arm.result, tune) or not arm.has("error"):
        return False
    grid = arm.result[tune].values
    ignores_setting = len(grid) > 1 and len(distinct(arm.along(tune))) == 1
    return not ignores_setting and arm.labels[tune] in (grid.min().item(), grid.max().item())


def tuned_result(
    result: xr.Dataset, tune: str | None, metric: str | None = None, epoch: int | None = None
) -> xr.Dataset:
    """Each arm at its best value of `tune`, in the trials that did not choose it.

    The setting becomes a coordinate that holds each arm's value, and `at_edge` flags those at the grid's edge. Without
    `tune`, the result is returned as it is.
    """
    if tune is None:
        return result
    check_tuning(result, tune, metric)
    arms = [arm for arm in list_arms(result) if arm.index[tune] == 0]
    best = [tuned_arm(arm, tune, metric, epoch) for arm in arms]
    others = [dimension for dimension in arm_dimensions(result) if dimension != tune]
    shape = [result.sizes[dimension] for dimension in others]
    chosen = xr.Variable(others, np.reshape([arm.index[tune] for arm in best], shape))
    at_edge = xr.Variable(others, np.reshape([is_at_edge(arm, tune) for arm in best], shape))
    # The weights may be large, and no table or figure shows them.
    compared = result.drop_vars("weights", errors="ignore").isel(trial=~tuning_trials(arms[0]))
    # Links that are still on disk are read first, since picking cells from a file takes far more memory than they do.
    return compared.compute().isel({tune: chosen}).assign_coords({AT_EDGE: at_edge}).assign_attrs({TUNED: tune})


def best_arm(
    candidates: Sequence[ArmResult], metric: str, epoch: int | None = None, trials: np.ndarray | slice = slice(None)
) -> ArmResult:
    """The candidate with the best mean, among those that diverge least in these trials. The middle one wins a tie."""
    metric = _without_test_rows(candidates, metric)
    demerits = [_demerit(arm, metric, epoch, trials) for arm in candidates]
    least = min(demerits)
    best = [arm for arm, demerit in zip(candidates, demerits, strict=True) if demerit == least]
    return best[len(best) // 2]


def _without_test_rows(candidates: Sequence[ArmResult], metric: str) -> str:
    """The metric to choose by. A test score gives way to its validation score, or else to its training score."""
    if not metric.startswith("test_"):
        return metric
    training = metric.removeprefix("test_")
    return shared_metric(candidates, [f"validation_{training}", "validation_error", training])


def _demerit(arm: ArmResult, metric: str, epoch: int | None, trials: np.ndarray | slice) -> tuple[float, float]:
    """The share of trials that diverged, and then the mean score of the others, signed so that lower is better."""
    scores = arm.scores(metric, epoch)[trials]
    diverged = arm.diverged(epoch)[trials]
    has_run = ~np.isnan(scores)
    if not has_run.any():
        return np.inf, np.inf
    sound = scores[has_run & ~diverged]
    mean = -describe(metric).direction * sound.mean() if sound.size else np.inf
    return diverged[has_run].mean(), mean
