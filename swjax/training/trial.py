"""One whole trial: the epoch loop, its stopping rules and its curves.

A trial advances between any two epochs with the same result however its life is cut up, so that a sweep can pause it,
save it, and move it to another tile. The trials of a tile share the epoch and nothing else.
"""

import functools
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from swjax.optim.hashing import mix
from swjax.optim.restarts import best_params
from swjax.training.batches import Batch, pattern_numbers, reorder, shuffled_order, window
from swjax.training.loss import loss_and_gradient, scores
from swjax.training.marks import MARKS
from swjax.training.network import Architecture, Layered
from swjax.training.schedule import Schedule, settle
from swjax.training.status import Status

PARTS = ("train", "validation", "test")

# Prechelt's criteria look at strips of five epochs, and want their mean error 0.01% above their least.
STRIP, _MIN_PROGRESS = 5, 1e-4

# (grads, opt_state, params, masks, loss) -> (params, opt_state)
Update = Callable[[Layered, Any, Layered, Layered, Array], tuple[Layered, Any]]


@dataclass(frozen=True)
class Protocol:
    """What is fixed when a trial is compiled."""

    net: Architecture
    schedule: Schedule
    batch_size: int = 0
    add_patterns: int = 0
    has_target: bool = False
    keeps_best: bool = False  # The results describe the weights that were best on validation.
    stops_early: bool = False
    classifies: bool = False
    has_units: bool = False  # The network sees scaled targets.


class Problem(NamedTuple):
    """What a trial is given. `data` has "train", and may have "validation" and "test"."""

    masks: Layered
    data: dict[str, Batch]
    unit: Array | None  # Each target's unit, where the network sees scaled targets.
    order_seed: Array
    target_mse: Array
    max_generalization_loss: Array


class Learner(NamedTuple):
    """What changes in every epoch."""

    params: Layered
    opt_state: Any
    status: Array
    epochs_run: Array
    strip_sum: Array
    strip_min: Array


class Trial(NamedTuple):
    """A trial's whole state. Once it is `closed`, `kept` and the curves hold its result, and no longer change."""

    learner: Learner
    kept: Layered
    best_validation: Array
    curves: Array  # [mark, score]
    closed: Array


def score_names(protocol: Protocol, parts: Container[str]) -> list[str]:
    """The columns of `Trial.curves`, given the parts of the data."""
    names = []
    for part in PARTS:
        if part in parts:
            own = ["error", *["mse"] * (part == "train"), *["accuracy"] * protocol.classifies]
            names += own if part == "train" else [f"{part}_{name}" for name in own]
    return names


def begin(params: Layered, opt_state: Any, protocol: Protocol, problem: Problem) -> Trial:
    """A trial before epoch 0."""
    lanes = problem.order_seed.shape
    zero, unknown = jnp.zeros(lanes, jnp.int32), jnp.full(lanes, jnp.inf, params[0]["b"].dtype)
    curves = jnp.broadcast_to(unknown, (len(MARKS), len(score_names(protocol, problem.data)), *lanes))
    learner = Learner(params, opt_state, zero, zero, jnp.zeros_like(unknown), unknown)
    return Trial(learner, params, unknown, curves, jnp.zeros(lanes, bool))


def advance(
    trial: Trial, problem: Problem, epoch: Array, until: Array, limit: Array, protocol: Protocol, update: Update
) -> Trial:
    """Trains from `epoch` (−1 at first) to `until`, of the `limit` epochs that the trial may take in all."""
    marks = jnp.minimum(jnp.asarray(MARKS, jnp.int32), limit)
    one_epoch = functools.partial(_epoch, problem=problem, limit=limit, protocol=protocol, update=update)

    def to_next_stop(carry: tuple[Array, Trial]) -> tuple[Array, Trial]:
        epoch, trial = carry
        slot = (marks <= epoch).sum()
        stop = jnp.minimum(marks[slot], until)
        if protocol.keeps_best:
            stop = jnp.minimum(stop, (epoch // STRIP + 1) * STRIP)
        learner = _loop(one_epoch, trial.learner, jnp.maximum(epoch, 0), stop, protocol.schedule.stride)
        trial = trial._replace(learner=learner)
        if protocol.keeps_best:
            trial = _validate(trial, problem, stop, limit, protocol)
        record = functools.partial(_record, problem=problem, slot=slot, last=stop == limit, protocol=protocol)
        return stop, jax.lax.cond(stop == marks[slot], record, lambda trial: trial, trial)

    return jax.lax.while_loop(lambda carry: carry[0] < until, to_next_stop, (epoch, trial))[1]


def _loop(
    one_epoch: Callable[[Array, Learner], Learner], learner: Learner, start: Array, stop: Array, stride: int
) -> Learner:
    def one_stride(number: Array, learner: Learner) -> Learner:
        return jax.lax.fori_loop(0, stride, lambda i, learner: one_epoch(start + number * stride + i, learner), learner)

    if stride == 1:
        return jax.lax.fori_loop(start, stop, one_epoch, learner)
    learner = jax.lax.fori_loop(0, (stop - start) // stride, one_stride, learner)
    return jax.lax.fori_loop(stop - (stop - start) % stride, stop, one_epoch, learner)


def _epoch(
    epoch: Array, learner: Learner, problem: Problem, limit: Array, protocol: Protocol, update: Update
) -> Learner:
    net, schedule, whole = protocol.net, protocol.schedule, problem.data["train"]
    patterns = _patterns_so_far(whole, epoch, limit, protocol.add_patterns)
    gradient = functools.partial(loss_and_gradient, net=net, schedule=schedule, unit=problem.unit)
    # XLA drops whichever of these nothing reads, so a mini-batch epoch pays for no full-batch gradient.
    (loss, squares), grads = gradient(learner.params, patterns)
    mse = squares / (whole.size * net.sizes[-1])

    status, masks = learner.status, problem.masks
    if protocol.has_target:
        status = _end(status, mse <= problem.target_mse, Status.TARGET_REACHED)
    running = status == Status.NOT_RUN.value
    if protocol.has_target or protocol.stops_early:
        masks = jax.tree.map(lambda mask: mask & jnp.broadcast_to(running, mask.shape), masks)

    def one_batch(number: Array, state: tuple[Layered, Any]) -> tuple[Layered, Any]:
        params, opt_state = state
        (loss, _), grads = gradient(params, settle(window(shuffled, number, protocol.batch_size), schedule))
        return update(grads, opt_state, params, masks, loss)

    if protocol.batch_size:
        shuffled = reorder(patterns, shuffled_order(mix(problem.order_seed, epoch), whole.size))
        params, opt_state = jax.lax.fori_loop(0, -(-whole.size // protocol.batch_size), one_batch, learner[:2])
    else:
        params, opt_state = update(grads, learner.opt_state, learner.params, masks, loss)

    learner = learner._replace(params=params, opt_state=opt_state, status=status)
    if protocol.stops_early:
        learner = learner._replace(strip_sum=learner.strip_sum + mse, strip_min=jnp.minimum(learner.strip_min, mse))
    return learner._replace(epochs_run=learner.epochs_run + running.astype(jnp.int32))


def _patterns_so_far(batch: Batch, epoch: Array, limit: Array, added: int) -> Batch:
    """Sequential learning: `added` more patterns in each of a run of equal stages."""
    if not added:
        return batch
    n_stages = -(-batch.size // added)
    stage = jnp.arange(batch.size, dtype=jnp.int32) // added
    first_epoch = stage * (limit // n_stages) + jnp.minimum(stage, limit % n_stages)
    return batch._replace(counted=first_epoch[pattern_numbers(batch)] <= epoch)


def _validate(trial: Trial, problem: Problem, epoch: Array, limit: Array, protocol: Protocol) -> Trial:
    """Keeps the weights if they are the best so far, after each strip and at the end; and applies GL."""
    learner = trial.learner
    params = best_params(learner.opt_state, learner.params)
    error = scores(params, problem.data["validation"], protocol.net, protocol.schedule)["mse"]
    strip_ends = (epoch % STRIP == 0) & (epoch > 0)
    due = strip_ends | (epoch == limit) | (learner.status != Status.NOT_RUN.value)
    better = due & ~trial.closed & (error < trial.best_validation)
    best = jnp.where(better, error, trial.best_validation)
    if protocol.stops_early:
        overfits = error > best * (1 + problem.max_generalization_loss / 100)
        stalls = learner.strip_sum <= STRIP * learner.strip_min * (1 + _MIN_PROGRESS)
        stops = strip_ends & jnp.isfinite(learner.strip_sum) & (overfits | stalls)
        learner = learner._replace(
            status=_end(learner.status, stops, Status.STOPPED_EARLY),
            strip_sum=jnp.where(strip_ends, 0, learner.strip_sum),
            strip_min=jnp.where(strip_ends, jnp.inf, learner.strip_min),
        )
    return trial._replace(learner=learner, kept=optax.tree.where(better, params, trial.kept), best_validation=best)


def _record(trial: Trial, problem: Problem, slot: Array, last: Array, protocol: Protocol) -> Trial:
    """Writes one point of the curves. A trial that has gone non-finite falls back to the point before."""
    learner = trial.learner
    params = trial.kept if protocol.keeps_best else best_params(learner.opt_state, learner.params)
    measured = {
        name if part == "train" else f"{part}_{name}": value
        for part, batch in problem.data.items()
        for name, value in scores(params, batch, protocol.net, protocol.schedule, problem.unit).items()
    }
    point = jnp.stack([measured[name] for name in score_names(protocol, problem.data)])
    watched = [leaf.reshape(-1, *trial.closed.shape) for leaf in (point, *jax.tree.leaves(learner.params))]
    finite = jnp.isfinite(jnp.concatenate(watched)).all(0)

    status = _end(learner.status, ~finite, Status.NON_FINITE)
    if protocol.has_target:
        status = _end(status, last & (measured["mse"] <= problem.target_mse), Status.TARGET_REACHED)
    status = _end(status, last, Status.OUT_OF_EPOCHS)
    fresh = finite & ~trial.closed
    return trial._replace(
        learner=learner._replace(status=status),
        kept=trial.kept if protocol.keeps_best else optax.tree.where(fresh, params, trial.kept),
        curves=trial.curves.at[slot].set(optax.tree.where(fresh, point, trial.curves[slot - 1])),
        closed=status != Status.NOT_RUN.value,
    )


def _end(status: Array, condition: Array, reason: Status) -> Array:
    return jnp.where((status == Status.NOT_RUN.value) & condition, reason.value, status)
