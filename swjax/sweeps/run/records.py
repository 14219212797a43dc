"""What is kept of a finished piece: named arrays with a row for each trial."""

import collections
import weakref
from typing import Any

import numpy as np

from swjax.results.folder import Arrays
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import kernels
from swjax.sweeps.run.diagnostics import measure_graphs
from swjax.sweeps.run.preparation import Start
from swjax.tasks.baselines import baselines
from swjax.tasks.synthetic import error_floor
from swjax.tasks.task import Split, Task
from swjax.training.marks import marks_until
from swjax.training.network import to_dense
from swjax.training.trial import Trial, score_names

_BASELINES: weakref.WeakKeyDictionary[Task, dict] = weakref.WeakKeyDictionary()


def records_of(piece: Piece, start: Start, state: Trial) -> Arrays:
    protocol = piece.program.protocol
    sizes = protocol.net.sizes
    records = {"arm": piece.keys, "trial": piece.trials}
    curves = _held_to_the_end(np.asarray(state.curves)[:, : len(marks_until(piece.epochs))])
    for column, name in enumerate(score_names(protocol, start.given.data or start.shared or ())):
        records[f"{name}_curve"] = curves[..., column]
    records |= {"epochs_run": np.asarray(state.learner.epochs_run), "status": np.asarray(state.learner.status)}
    records |= _reference_scores(piece, start)
    records |= measure_graphs(start.masks, sizes)
    records["parameters"] = records["links"] + sum(sizes[1:])
    own, shared = (data and data["train"] for data in (start.given.data, start.shared))
    records["initial_gradient_norm"] = kernels.gradient_norms(protocol.net)(
        (start.params, start.given.masks, own), shared
    )
    records["mask"] = np.packbits(start.masks.reshape(len(start.masks), -1), axis=1)
    records["weights"] = _present_weights(to_dense(state.kept, protocol.net), start.masks, sizes[0])
    if protocol.has_units:
        records["scaling"] = np.stack([np.concatenate(split.scaling or ()) for split in start.splits])
    return records


def _held_to_the_end(curves: np.ndarray) -> np.ndarray:
    """A trial that left its tile has no later points, and holds its last."""
    last_written = np.maximum(np.isfinite(curves[..., 0]).sum(1) - 1, 0)
    marks = np.minimum(np.arange(curves.shape[1]), last_written[:, None])
    return np.take_along_axis(curves, marks[..., None], axis=1)


def _present_weights(dense: dict[str, Any], masks: np.ndarray, n_inputs: int) -> np.ndarray:
    """The biases, then the weights of the present links row by row, then NaN up to the longest."""
    n_links = masks.sum((1, 2))
    weights = np.full((len(masks), n_links.max()), np.nan, np.float32)
    weights[np.arange(n_links.max()) < n_links[:, None]] = dense["w"][masks]
    return np.concatenate([dense["b"][:, n_inputs:], weights], axis=1)


def _reference_scores(piece: Piece, start: Start) -> Arrays:
    """What needs no network: the constant and the linear predictor, or the floor that conflicting patterns set."""
    scores: Arrays = collections.defaultdict(lambda: np.full(len(piece.trials), np.nan, np.float32))
    for row, (arm, trial, split) in enumerate(zip(piece.arms, piece.trials.tolist(), start.splits, strict=True)):
        own = {}
        if len(split.test.x):
            own = _baselines(arm.task, split, (0, 0) if piece.program.shares_data else (arm.settings["seed"], trial))
        elif arm.task.kind == "patterns" and "patterns" in arm.settings:
            own = {"error_floor": error_floor(split.train) if len(split.train.x) > 2 ** arm.sizes[0] else 0.0}
        for name, value in own.items():
            scores[name][row] = value
    return scores


def _baselines(task: Task, split: Split, draw: tuple[int, int]) -> dict[str, float]:
    """Arms share their splits, and so these."""
    known = _BASELINES.setdefault(task, {})
    if draw not in known:
        known[draw] = baselines(split, task.kind)
    return known[draw]
