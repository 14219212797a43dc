"""Draws what the trials of a piece start from: their graphs, data and weights."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import numpy as np

from swjax.sweeps.parts.optimizers import Arguments
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import compiled
from swjax.sweeps.run.trial_data import separate_data
from swjax.sweeps.streams import STREAMS, data_generator, key_words
from swjax.tasks.task import Split
from swjax.topology.draws.threefry import fold_in
from swjax.topology.links import AnyArray, Links, with_room
from swjax.training.initialization import draw_parameters, fan_in_ranges
from swjax.training.parameters import Parameters
from swjax.training.plasticity.timing import Amounts
from swjax.training.state import Problem, Trial, begin


class Start(NamedTuple):
    """The trials of a piece before they train, as NumPy arrays with a row for each."""

    links: Links
    parameters: Parameters
    splits: list[Split]
    problem: Problem
    state: Trial


def prepare(piece: Piece) -> Start:
    """Draws the trials of a piece, from their seeds and numbers alone."""
    program, arms, example = piece.program, piece.arms, piece.arms[0].example
    trials = list(zip(arms, piece.trials.tolist(), strict=True))
    links = _draw_links(piece)
    if program.data.shares_split:
        splits = [example] * len(trials)
    else:
        splits = [arm.task.draw(data_generator(arm.settings.seed, trial)) for arm, trial in trials]
    data = separate_data(program.data, example, splits)

    words = np.stack([key_words(arm.settings.seed, trial) for arm, trial in trials])
    values = {name: _column(_hyperparameter(arm, name) for arm in arms) for name in program.optimizer.traced}
    arguments = Arguments(words, values)
    ranges = _initial_ranges(piece, links)
    parameters = draw_parameters(words[:, STREAMS.index("weights")], links, ranges)

    wires = program.backend.wire(links)
    params = program.backend.pack(parameters, wires)
    opt_state, seeds = compiled.starter(program)((params, wires, arguments))
    state = begin(program.protocol, params, wires, opt_state, program.score_names)

    def setting(name: str, is_used: bool) -> AnyArray | None:
        return _column(getattr(arm.settings, name) for arm in arms) if is_used else None

    units = [split.scaling.output_scale for split in splits if split.scaling]
    problem = Problem(
        data=data,
        arguments=arguments,
        seed=seeds,
        target_mse=setting("target_mse", program.protocol.has_target),
        max_generalization_loss=setting("max_generalization_loss", program.protocol.stops_early),
        l2=setting("l2", program.has_penalty),
        unit=_column(units) if units else None,
        amounts=_amounts(piece, words, links, ranges, parameters),
    )
    return Start(links, parameters, splits, problem, state)


def _draw_links(piece: Piece) -> Links:
    by_arm = [arm.wiring.links(piece.graphs[rows]) for arm, rows in piece.by_arm()]
    padded = [with_room(links, piece.program.backend.room) for links in by_arm]
    return jax.tree.map(lambda *ends: np.concatenate(ends), *padded)


def _initial_ranges(piece: Piece, links: Links) -> np.ndarray:
    """The range [trial, neuron] of the first weights: an arm's `init_scale`, or else what suits each fan-in."""
    ranges = fan_in_ranges(links, piece.program.backend.net.activation)
    for arm, rows in piece.by_arm():
        if arm.settings.init_scale is not None:
            ranges[rows] = arm.settings.init_scale
    return ranges


def _amounts(piece: Piece, words: np.ndarray, links: Links, ranges: np.ndarray, first: Parameters) -> Amounts | None:
    """What the rule that changes the trials' wirings is given, if they have one."""
    timing = piece.program.protocol.plasticity
    if timing is None:
        return None
    by_arm = [(arm.plasticity, piece.graphs[rows]) for arm, rows in piece.by_arm() if arm.plasticity]
    other_keys = fold_in(words[:, STREAMS.index("weights")], 1)
    return Amounts.of(
        timing.rule,
        share=_column(arm.plasticity.timing.most_share for arm in piece.arms if arm.plasticity),
        links=links,
        allotted_counts=np.concatenate([plasticity.allotted_counts(graphs) for plasticity, graphs in by_arm]),
        first=first,
        fresh=draw_parameters(other_keys, links, ranges) if timing.rule.redraw else None,
    )


def _hyperparameter(arm: Arm, name: str) -> float:
    """The decay of HLS and ESLA is stated for a summed loss, so under a mean loss it shrinks with the gradient."""
    if name == "weight_decay" and arm.optimizer.decays_the_gradient and arm.settings.reduction == "mean":
        return arm.used[name] / (arm.settings.batch_size or arm.example.sizes[0])
    return arm.used[name]


def _column(values: Iterable[float | np.ndarray]) -> AnyArray:
    return np.array(list(values), np.float32)
