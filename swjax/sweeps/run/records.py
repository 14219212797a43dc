"""What is kept of a finished piece: named arrays with a row for each trial."""

import dataclasses

import numpy as np

from swjax.results.folder import Arrays
from swjax.results.packing import pack_links, pack_weights
from swjax.results.row_parts import part_codes
from swjax.sweeps.batched import host_device
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import kernels
from swjax.sweeps.run.diagnostics import measure_links, shortcut_share
from swjax.sweeps.run.influence import input_influence
from swjax.sweeps.run.observing import observed_names, track
from swjax.sweeps.run.pool import Progress
from swjax.sweeps.run.preparation import Start
from swjax.sweeps.run.references import reference_scores
from swjax.sweeps.run.trial_data import shared_data
from swjax.topology.layers import layer_of
from swjax.training.marks import marks_until
from swjax.training.schedules.sparse import Sparse
from swjax.training.schedules.work import Hardware


def records_of(piece: Piece, start: Start, progress: Progress) -> Arrays:
    """The records of trials that began as `start`, and have ended with this progress."""
    program, state = piece.program, progress.trials
    records = {"arm": piece.keys, "trial": piece.trials}

    curves = np.asarray(state.curves)[:, : len(marks_until(piece.epochs))]
    for column, name in enumerate(program.score_names):
        records[name] = np.asarray(state.scores)[:, column]
        records[f"{name}_curve"] = curves[..., column]
    records["epochs_run"] = np.asarray(state.learner.epochs_run)
    records["kept_epoch"] = np.asarray(state.kept.epoch)
    records["status"] = np.asarray(state.learner.status)
    records["initial_gradient_norm"] = _initial_gradient_norms(piece, start)
    records |= reference_scores(piece, start.splits)

    links, parameters = state.kept_wires.links, program.schedule.unpack(state.kept.params, state.kept_wires)
    records |= measure_links(links)
    records["parameters"] = records["links"] + program.schedule.net.n_fed
    records["shortcut_share"] = shortcut_share(links)
    records |= track(piece, start, np.arange(len(piece.trials)), links, parameters)
    for column, name in enumerate(observed_names(piece)):
        records[f"{name}_curve"] = progress.observed[..., column]
    if program.protocol.plasticity:
        records["first_link_source"], records["first_link_target"] = pack_links(start.links)
    records["link_source"], records["link_target"] = pack_links(links)
    records["weights"] = pack_weights(parameters, links)
    if piece.arms[0].task.image_shape:
        net = program.schedule.net
        records["input_influence"] = input_influence(
            links, parameters, start.splits, net.activation, net.output_activation
        )
    if program.data.sampling == "resampled":
        records["row_part"] = part_codes(start.splits)
    if program.data.is_scaled:
        records["scaling"] = np.stack([np.concatenate(split.scaling or ()) for split in start.splits])
    return records


def _initial_gradient_norms(piece: Piece, start: Start) -> np.ndarray:
    """The norm [trial, layer] of the summed loss's first gradient. `links` finds it, since that compiles soonest."""
    program, sample_rows = piece.program, piece.program.protocol.curve_rows
    net = program.schedule.net.with_any_link()
    schedule = Sparse.propose(dataclasses.replace(program.work, net=net, hardware=Hardware("cpu"), n_trials=1))
    assert schedule is not None
    wires = schedule.wire(start.links)
    trials = schedule.pack(start.parameters, wires), wires, start.problem.data
    differentiate = kernels.differentiator(schedule, sample_rows, kernels.trials_started_at_once(program))
    shared = shared_data(program.data, piece.arms[0].example, host_device())
    grads = schedule.unpack(differentiate(trials, shared), wires)

    layer = layer_of(net.sizes)
    squares = np.zeros((len(piece.trials), len(net.sizes)))
    trial = np.arange(len(squares))[:, None]
    np.add.at(squares, (trial, layer[start.links.target]), np.square(grads["w"], dtype=float))
    np.add.at(squares, (trial, layer), np.square(grads["b"], dtype=float))
    rows_for_each_sampled = program.data.rows[0] / sample_rows if sample_rows else 1
    with np.errstate(over="ignore"):
        return (np.sqrt(squares[:, 1:]) * rows_for_each_sampled).astype(np.float32)
