"""What is kept of a finished piece: named arrays with a row for each trial."""

import collections
import weakref
from typing import Any

import numpy as np

from swjax.results.folder import Arrays
from swjax.results.packing import pack_masks, pack_weights
from swjax.sweeps.plan.groups import Program
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import kernels
from swjax.sweeps.run.diagnostics import measure_graphs
from swjax.sweeps.run.preparation import Start, laid_out
from swjax.tasks.baselines import baselines
from swjax.tasks.synthetic import error_floor
from swjax.tasks.task import Split, Task
from swjax.training.marks import marks_until
from swjax.training.schedules.base import Schedule
from swjax.training.schedules.layered import ByLayer
from swjax.training.schedules.links import Links
from swjax.training.schedules.matmul import Matmul
from swjax.training.trial import Trial

_BASELINES: weakref.WeakKeyDictionary[Task, dict] = weakref.WeakKeyDictionary()


def records_of(piece: Piece, start: Start, state: Trial) -> Arrays:
    program, problem = piece.program, start.problem
    sizes = program.schedule.net.sizes
    records = {"arm": piece.keys, "trial": piece.trials}
    curves = np.asarray(state.curves)[:, : len(marks_until(piece.epochs))]
    for column, name in enumerate(program.protocol.score_names(problem.data | start.shared)):
        records[f"{name}_curve"] = curves[..., column]
    records |= {"epochs_run": np.asarray(state.learner.epochs_run), "status": np.asarray(state.learner.status)}
    records |= _reference_scores(piece, start)
    records |= measure_graphs(start.masks, sizes)
    records["parameters"] = records["links"] + sum(sizes[1:])
    records["initial_gradient_norm"] = _initial_gradient_norms(program, start)
    records["mask"] = pack_masks(start.masks)
    weights: Any = program.schedule.unpack(state.kept, problem.wires)
    records["weights"] = pack_weights(weights, start.masks, sizes[0])
    if program.has_units:
        records["scaling"] = np.stack([np.concatenate(split.scaling or ()) for split in start.splits])
    return records


def _initial_gradient_norms(program: Program, start: Start) -> np.ndarray:
    """[trial, layer], on whichever schedule compiles quickly for this network."""
    net = program.schedule.net
    if isinstance(program.schedule, ByLayer) and not net.within:
        schedule: Schedule = Matmul(net, block=512)
    else:
        schedule = Links(net, block=512, most_links=program.work.most_links)
    params, wires = laid_out(schedule, start.params, start.masks)
    grads = kernels.differentiator(schedule)(
        (params, wires, start.problem.data.get("train")), start.shared.get("train")
    )
    dense = schedule.unpack(grads, wires)
    with np.errstate(over="ignore"):
        squares = (np.where(start.masks, dense["w"], 0) ** 2).sum(1) + dense["b"] ** 2
    return np.sqrt(np.add.reduceat(squares, np.cumsum(net.sizes[:-1]), axis=1))


def _reference_scores(piece: Piece, start: Start) -> Arrays:
    """What needs no network: the constant and the linear predictor, or the floor that conflicting patterns set."""
    scores: Arrays = collections.defaultdict(lambda: np.full(len(piece.trials), np.nan, np.float32))
    for row, (arm, trial, split) in enumerate(zip(piece.arms, piece.trials.tolist(), start.splits, strict=True)):
        own = {}
        if len(split.test.x):
            own = _baselines(arm.task, split, (0, 0) if piece.program.shares_data else (arm.settings.seed, trial))
        elif arm.task.kind == "patterns" and "patterns" in arm.used and not arm.task.own:
            own = {"error_floor": error_floor(split.train) if len(split.train.x) > 2 ** arm.net.sizes[0] else 0.0}
        for name, value in own.items():
            scores[name][row] = value
    return scores


def _baselines(task: Task, split: Split, draw: tuple[int, int]) -> dict[str, float]:
    """Arms share their splits, and so these."""
    known = _BASELINES.setdefault(task, {})
    if draw not in known:
        known[draw] = baselines(split, task.kind)
    return known[draw]
