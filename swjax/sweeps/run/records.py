"""What is kept of a finished piece: named arrays with a row for each trial."""

import numpy as np

from swjax.results.folder import Arrays
from swjax.results.packing import pack_links, pack_weights
from swjax.results.row_parts import part_codes
from swjax.sweeps.plan.pieces import Piece
from swjax.sweeps.run import compiled
from swjax.sweeps.run.diagnostics import measure_links, shortcut_share
from swjax.sweeps.run.influence import input_influence
from swjax.sweeps.run.observing import observed_names, track
from swjax.sweeps.run.pool import Progress
from swjax.sweeps.run.preparation import Start
from swjax.sweeps.run.references import reference_scores
from swjax.sweeps.run.trial_data import shared_data
from swjax.topology.layers import count_regular_links, layer_of
from swjax.training.backends.kernel import Kernel
from swjax.training.host import host_device
from swjax.training.marks import marks_until
from swjax.training.plasticity.history import training_flops
from swjax.training.state import Trial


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
    last_links, n_rows = state.learner.wires.links, float(program.data.rows[0])
    records["training_flops"] = training_flops(last_links, n_rows * records["epochs_run"], state.learner.history)
    records |= _by_round(piece, state)
    records |= reference_scores(piece, start.splits)

    links, parameters = state.kept_wires.links, program.backend.unpack(state.kept.params, state.kept_wires)
    records |= measure_links(links)
    records["parameters"] = records["links"] + program.backend.net.n_fed
    records["shortcut_share"] = shortcut_share(links)
    records |= track(piece, start, np.arange(len(piece.trials)), links, parameters)
    for column, name in enumerate(observed_names(piece)):
        records[f"{name}_curve"] = progress.observed[..., column]
    if program.protocol.plasticity:
        records["first_link_source"], records["first_link_target"] = pack_links(start.links)
    records["link_source"], records["link_target"] = pack_links(links)
    records["weights"] = pack_weights(parameters, links)
    if piece.arms[0].task.image_shape:
        net = program.backend.net
        records["input_influence"] = input_influence(
            links, parameters, start.splits, net.activation, net.output_activation
        )
    if program.data.sampling == "resampled":
        records["row_part"] = part_codes(start.splits)
    if program.data.is_scaled:
        records["scaling"] = np.stack([np.concatenate(split.scaling or ()) for split in start.splits])
    return records


def _by_round(piece: Piece, state: Trial) -> Arrays:
    """The density and the scores [trial, round] of the last weights in each of a ticket's rounds, its own included."""
    if state.rounds is None or state.learner.history is None:
        return {}
    last_scores = np.asarray(state.curves)[:, -1].T
    of_ticket = dict(zip(piece.program.score_names, last_scores, strict=True))
    of_ticket["links"] = state.learner.wires.links.count
    rounds_done = state.learner.history.rounds_done[:, None]
    is_ticket = np.arange(state.rounds["links"].shape[1]) == rounds_done
    by_round = {name: np.where(is_ticket, of_ticket[name][:, None], values) for name, values in state.rounds.items()}
    by_round["density"] = by_round.pop("links") / count_regular_links(piece.program.backend.net.sizes)
    n_rounds = rounds_done.max() + 1
    return {f"{name}_by_round": values[:, :n_rounds].astype(np.float32) for name, values in by_round.items()}


def _initial_gradient_norms(piece: Piece, start: Start) -> np.ndarray:
    """The norm [trial, layer] of the summed loss's first gradient. The kernel finds it, since that compiles soonest."""
    program, sample_rows = piece.program, piece.program.protocol.curve_rows
    net = program.backend.net.with_any_link()
    backend = Kernel.on_this_cpu(net, start.links.room, tile=compiled.trials_started_at_once(program))
    wires = backend.wire(start.links)
    trials = backend.pack(start.parameters, wires), wires, start.problem.data
    differentiate = compiled.differentiator(backend, sample_rows)
    shared = shared_data(program.data, piece.arms[0].example, host_device())
    grads = backend.unpack(differentiate(trials, shared), wires)

    layer = layer_of(net.sizes)
    squares = np.zeros((len(piece.trials), len(net.sizes)))
    trial = np.arange(len(squares))[:, None]
    np.add.at(squares, (trial, layer[start.links.target]), np.square(grads["w"], dtype=float))
    np.add.at(squares, (trial, layer), np.square(grads["b"], dtype=float))
    rows_for_each_sampled = program.data.rows[0] / sample_rows if sample_rows else 1
    with np.errstate(over="ignore"):
        return (np.sqrt(squares[:, 1:]) * rows_for_each_sampled).astype(np.float32)
