"""The table of schedules, and the choice among them by predicted total time."""

import functools
from collections.abc import Iterable

import numpy as np

from swjax.arithmetic import ceil_div
from swjax.training.schedules.accelerator import Accelerator
from swjax.training.schedules.base import Schedule
from swjax.training.schedules.lanes import Lanes
from swjax.training.schedules.matmul import Matmul
from swjax.training.schedules.sparse import Sparse
from swjax.training.schedules.work import Work

SCHEDULES: dict[str, type[Schedule]] = {kind.name: kind for kind in (Accelerator, Lanes, Matmul, Sparse)}


def choose_schedule(work: Work, kinds: Iterable[type[Schedule]] = SCHEDULES.values()) -> Schedule:
    """The schedule that should finish this work soonest."""
    proposals = filter(None, (kind.propose(work) for kind in kinds))
    if work.hardware.platform != "cpu":  # No estimate has been measured there, so the first that can serve does.
        return next(proposals)
    return min(proposals, key=lambda schedule: total_seconds(schedule, work))


def total_seconds(schedule: Schedule, work: Work) -> float:
    """An estimate of the compilation and of the training of the busiest worker, if every trial takes all its epochs."""
    n_tiles = ceil_div(work.n_trials, schedule.tile)
    rounds = ceil_div(n_tiles, work.hardware.n_workers)
    return schedule.compile_seconds(work) + rounds * work.epochs * epoch_seconds(schedule, work)


def epoch_seconds(schedule: Schedule, work: Work) -> float:
    """An estimate of one tile's epoch. A look at the validation rows costs about a quarter of one."""
    return work.steps * schedule.step_seconds(work) * (1 + 0.25 / work.pause)


@functools.cache
def simd_width() -> int:
    """The number of float32 numbers in one vector of this CPU, as NumPy has found them."""
    return 16 if np._core._multiarray_umath.__cpu_features__.get("AVX512F") else 8  # type: ignore[attr-defined]
