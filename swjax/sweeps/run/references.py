"""The scores that need no network: the constant and the linear predictor, or the floor of conflicting patterns."""

import collections
import threading
import weakref
from collections.abc import Hashable

import numpy as np

from swjax.results.folder import Arrays
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.pieces import Piece
from swjax.tasks.baselines import baselines
from swjax.tasks.synthetic import error_floor
from swjax.tasks.task import Split, Task

# Where each trial has a large split to itself, its baseline must stay cheap beside its training.
_VALUES_OF_A_LARGE_SPLIT, _EFFORT_ON_EACH_OF_MANY = 2**22, 0.2

_baselines_by_task: weakref.WeakKeyDictionary[Task, dict[Hashable, dict[str, float]]] = weakref.WeakKeyDictionary()
_fitting_a_shared_split = threading.Lock()


def reference_scores(piece: Piece, splits: list[Split]) -> Arrays:
    """Each score with a row for each trial, and NaN where a trial has none."""
    scores: Arrays = collections.defaultdict(lambda: np.full(len(piece.trials), np.nan, np.float32))
    for row, (arm, trial, split) in enumerate(zip(piece.arms, piece.trials.tolist(), splits, strict=True)):
        for name, value in _scores_of(arm, trial, split).items():
            scores[name][row] = value
    return scores


def _scores_of(arm: Arm, trial: int, split: Split) -> dict[str, float]:
    n_training_rows, _, n_test_rows = split.sizes
    if n_test_rows and arm.task.sampling == "fixed":
        with _fitting_a_shared_split:  # Other threads wait for this fit, rather than repeat it.
            return _baselines(arm.task, split, draw=None)
    if n_test_rows:
        return _baselines(arm.task, split, draw=(arm.settings.seed, trial))
    if arm.task.kind == "patterns" and "patterns" in arm.used and not arm.task.from_user:
        may_conflict = n_training_rows > 2**split.n_inputs
        return {"error_floor": error_floor(split.train) if may_conflict else 0.0}
    return {}


def _baselines(task: Task, split: Split, draw: Hashable) -> dict[str, float]:
    """Arms share their splits, so each distinct split is fitted once."""
    known = _baselines_by_task.setdefault(task, {})
    if draw not in known:
        is_one_of_many_large = draw is not None and split.rows.x.size >= _VALUES_OF_A_LARGE_SPLIT
        known[draw] = baselines(split, task.kind, _EFFORT_ON_EACH_OF_MANY if is_one_of_many_large else 1.0)
    return known[draw]
