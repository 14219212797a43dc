"""Draws what the trials of a piece start from: their graphs, data and weights."""

from typing import NamedTuple

import jax
import numpy as np

from swjax.sweeps.parts.optimizers import Arguments
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import kernels
from swjax.sweeps.streams import data_generator, key_words
from swjax.tasks.task import Split
from swjax.training.architecture import Dense, fan_in_ranges
from swjax.training.batches import Batch
from swjax.training.schedules.base import Params, Schedule, Wires
from swjax.training.trial import PARTS, Data, Problem, Trial


class Start(NamedTuple):
    """NumPy arrays with a row for each trial of a piece; but `shared` data is held once."""

    masks: np.ndarray
    splits: list[Split]
    params: Dense
    problem: Problem
    shared: Data
    state: Trial


def prepare(piece: Piece) -> Start:
    program, trials = piece.program, list(zip(piece.arms, piece.trials.tolist(), strict=True))
    words = np.stack([key_words(arm.settings.seed, trial) for arm, trial in trials])
    masks = np.concatenate(
        [arm.wiring.masks(piece.trials[rows] // arm.settings.repeats) for arm, rows in piece.by_arm()]
    )

    own: Data = {}
    shared: Data = {}
    if program.shares_data:
        splits = [piece.arms[0].example] * len(trials)
        shared = jax.tree.map(lambda leaf: leaf[0], _stack(splits[:1]))
    else:
        splits = [arm.task.draw(data_generator(arm.settings.seed, trial)) for arm, trial in trials]
        own = _stack(splits)
    units = [split.scaling.output_scale for split in splits if split.scaling]

    dense = kernels.initializer(program.schedule.net.sizes)((words, masks, _initial_ranges(piece, masks)))
    params, wires = laid_out(program.schedule, dense, masks)
    values = {name: _column([arm.used[name] for arm in piece.arms]) for name in program.optimizer.traced}
    arguments = Arguments(words, values)
    state, order_seed = kernels.starter(program)((params, wires, arguments))
    problem = Problem(
        wires=wires,
        data=own,
        unit=_column(units) if program.has_units else None,
        arguments=arguments,
        order_seed=order_seed,
        target_mse=_column([arm.settings.target_mse or 0 for arm in piece.arms]),
        max_generalization_loss=_column([arm.settings.max_generalization_loss or 0 for arm in piece.arms]),
    )
    return Start(masks, splits, dense, problem, shared, state)


def laid_out(schedule: Schedule, dense: Dense, masks: np.ndarray) -> tuple[Params, Wires]:
    """`dense` must hold 0 for absent links."""
    wires = schedule.wire(masks)
    return schedule.pack(dense, wires), wires


def _initial_ranges(piece: Piece, masks: np.ndarray) -> np.ndarray:
    ranges = np.empty(masks.shape[:2], np.float32)
    for arm, rows in piece.by_arm():
        scale = arm.settings.init_scale
        ranges[rows] = fan_in_ranges(masks[rows], arm.net) if scale is None else scale
    return ranges


def _column(values: list) -> jax.Array:
    return np.array(values, np.float32)  # type: ignore[return-value]


def _stack(splits: list[Split]) -> Data:
    """The parts that have rows, as [trial, neuron, pattern]."""
    data = {}
    for part in PARTS:
        rows = [getattr(split, part) for split in splits]
        if len(rows[0].x):
            data[part] = Batch(_column([own.x.T for own in rows]), _column([own.y.T for own in rows]))
    return data
