"""Draws what the trials of a piece start from: their graphs, data and weights."""

from typing import Any, NamedTuple

import jax
import numpy as np

from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import kernels
from swjax.sweeps.run.kernels import Given
from swjax.sweeps.streams import data_generator, key_words
from swjax.tasks.task import Split
from swjax.training.batches import Batch
from swjax.training.network import Layered, to_layers
from swjax.training.trial import PARTS, Trial


class Start(NamedTuple):
    """NumPy arrays with a row for each trial of a piece; but `shared` data is held once."""

    masks: np.ndarray
    splits: list[Split]
    params: Layered
    given: Given
    shared: dict[str, Batch] | None
    state: Trial


def prepare(piece: Piece) -> Start:
    program = piece.program
    seeds = [(arm.settings["seed"], trial) for arm, trial in zip(piece.arms, piece.trials.tolist(), strict=True)]
    words = np.stack([key_words(*seed) for seed in seeds])
    masks = np.concatenate([arm.wiring.masks(piece.trials[rows], words[rows]) for arm, rows in piece.by_arm()])

    own, shared = None, None
    if program.shares_data:
        splits = [piece.arms[0].example] * len(seeds)
        shared = jax.tree.map(lambda leaf: leaf[0], _stack(splits[:1]))
    else:
        splits = [arm.task.draw(data_generator(*seed)) for arm, seed in zip(piece.arms, seeds, strict=True)]
        own = _stack(splits)

    def setting(name: str) -> np.ndarray:
        return np.array([arm.settings[name] or 0 for arm in piece.arms], np.float32)

    net = program.protocol.net
    drawn = kernels.initializer(net.sizes)((words, masks, setting("init_scale")))
    params, layered_masks = (to_layers(dense, net) for dense in drawn)
    names = (*program.optimizer.hyperparameters, "target_mse", "max_generalization_loss")
    scalings: Any = [split.scaling for split in splits]
    unit = np.array([scaling.output_scale for scaling in scalings], np.float32) if program.protocol.has_units else None
    given = Given(words, layered_masks, own, unit, {name: setting(name) for name in names})
    return Start(masks, splits, params, given, shared, kernels.starter(program)((params, given), shared))


def _stack(splits: list[Split]) -> dict[str, Batch]:
    """The parts that have rows, as [trial, neuron, pattern]."""
    parts: dict[str, Any] = {part: zip(*(getattr(split, part) for split in splits), strict=True) for part in PARTS}
    batches: dict[str, Any] = {
        part: [np.stack([rows.T for rows in side]) for side in sides] for part, sides in parts.items()
    }
    return {part: Batch(*sides) for part, sides in batches.items() if sides[0].size}
