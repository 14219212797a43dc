"""The choice of the best of several arms, which never looks at test rows."""

from collections.abc import Sequence

import numpy as np

from swjax.analysis.arms import ArmResult, shared_metric
from swjax.analysis.metrics import describe

# Alternate units, so that the halves stay even in a partial run and stay apart when trials are added.
TUNING_TRIALS, COMPARED_TRIALS = slice(0, None, 2), slice(1, None, 2)


def tuning_trials(arm: ArmResult) -> np.ndarray:
    """Marks the half of the trials that chooses. All the repeats of a graph fall in one half."""
    return np.isin(arm.graphs, np.unique(arm.graphs)[TUNING_TRIALS])


def best_arm(
    candidates: Sequence[ArmResult], metric: str, epoch: int | None = None, trials: np.ndarray | slice = slice(None)
) -> ArmResult:
    """Of those that diverge least in these trials, the one with the best mean; of several such, the middle one."""
    guide = _guide(candidates, metric)
    demerits = [_demerit(arm, guide, epoch, trials) for arm in candidates]
    least = min(demerits)
    best = [arm for arm, demerit in zip(candidates, demerits, strict=True) if demerit == least]
    return best[len(best) // 2]


def _guide(candidates: Sequence[ArmResult], metric: str) -> str:
    """A test score is stood in for by its validation score, or else by its training score."""
    if not metric.startswith("test_"):
        return metric
    training = metric.removeprefix("test_")
    return shared_metric(candidates, [f"validation_{training}", "validation_error", training])


def _demerit(arm: ArmResult, metric: str, epoch: int | None, trials: np.ndarray | slice) -> tuple[float, float]:
    """The share of trials that diverged, then the mean score of the others, signed so that lower is better."""
    scores, diverged = arm.scores(metric, epoch)[trials], arm.diverged(epoch)[trials]
    has_run = ~np.isnan(scores)
    if not has_run.any():
        return np.inf, np.inf
    sound = scores[has_run & ~diverged]
    direction = describe(metric).direction
    return diverged[has_run].mean(), -direction * sound.mean() if sound.size and direction else np.inf
