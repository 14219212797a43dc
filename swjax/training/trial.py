"""One whole trial: the epoch loop, its stopping rules and its curves.

A trial advances between any two epochs with the same result however its life is cut up, so that a sweep can pause it,
save it, and move it to another tile. The trials of a tile share the epoch and nothing else.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from swjax.optim.hashing import mix
from swjax.optim.restarts import best_params
from swjax.topology.batching import batch_max
from swjax.training.batches import Batch, pattern_numbers, reorder, shuffled_order, window
from swjax.training.marks import MARKS
from swjax.training.objective import Objective
from swjax.training.schedules.base import Params, Schedule, Wires
from swjax.training.status import Status
from swjax.training.step import Rule, Stepper

PARTS = ("train", "validation", "test")

# Prechelt's criteria look at strips of five epochs, and want their mean error 0.01% above their least.
STRIP, _MIN_PROGRESS = 5, 1e-4

Data = dict[str, Batch]  # By part.


@dataclass(frozen=True)
class Protocol:
    """The rules of a trial that are fixed when it is compiled."""

    batch_size: int = 0
    add_patterns: int = 0
    has_target: bool = False
    keeps_best: bool = False  # The results describe the weights that were best on validation.
    stops_early: bool = False
    classifies: bool = False
    keeps_state: bool = False  # The optimiser's state stops changing when the trial ends.

    @property
    def may_end_early(self) -> bool:
        return self.has_target or self.stops_early

    def score_names(self, parts: Container[str]) -> list[str]:
        """The columns of `Trial.curves`, given the parts of the data."""
        accuracies = ["accuracy", "balanced_accuracy"] if self.classifies else []
        held_out = [f"{part}_{name}" for part in PARTS[1:] if part in parts for name in ("error", *accuracies)]
        return ["error", "mse", *accuracies, *held_out]


class Problem(NamedTuple):
    """What a trial is given, and never changes."""

    wires: Wires
    data: Data  # Those parts that the trials do not share.
    unit: Array | None  # Each target's unit, where the network sees scaled targets.
    arguments: Any  # The optimiser's.
    order_seed: Array
    target_mse: Array
    max_generalization_loss: Array


class Learner(NamedTuple):
    """What changes in every epoch."""

    params: Params
    opt_state: Any
    status: Array
    epochs_run: Array
    strip_sum: Array
    strip_min: Array

    @property
    def running(self) -> Array:
        return self.status == Status.NOT_RUN.value

    def ended(self, condition: Array, reason: Status) -> "Learner":
        return self._replace(status=jnp.where(self.running & condition, reason.value, self.status))

    def counted(self, epochs: Array | int) -> "Learner":
        return self._replace(epochs_run=self.epochs_run + self.running.astype(jnp.int32) * epochs)


class Trial(NamedTuple):
    """A trial's whole state. Once it is `closed`, `kept` and the curves hold its result, and no longer change."""

    learner: Learner
    kept: Params
    best_validation: Array
    curves: Array  # [mark, score]. Marks that are still to come hold the latest point.
    closed: Array


class Epochs(NamedTuple):
    """A call trains from `start` (−1 at first) to `until`, of the `limit` epochs that the trial may take in all."""

    start: Any
    until: Any
    limit: Any


def begin(params: Params, opt_state: Any, n_scores: int) -> Trial:
    """One trial before epoch 0."""
    zero = jnp.zeros((), jnp.int32)
    unknown = jnp.full((), jnp.inf, jax.tree.leaves(params)[0].dtype)
    learner = Learner(params, opt_state, zero, zero, jnp.zeros_like(unknown), unknown)
    return Trial(learner, params, unknown, jnp.broadcast_to(unknown, (len(MARKS), n_scores)), jnp.zeros((), bool))


def advance_tile(
    schedule: Schedule, protocol: Protocol, rule: Rule, trials: Trial, problems: Problem, shared: Data, epochs: Epochs
) -> Trial:
    """Trains a tile, whose trials lie along the schedule's `trial_axis`. Sweeps and `swjax.train` both run this."""

    def advance(own: tuple[Trial, Problem], shared: Data) -> Trial:
        trial, problem = own
        problem = problem._replace(data=problem.data | shared)
        places = schedule.places(problem.wires) if rule.elementwise else None
        step = Stepper(rule, problem.arguments, schedule, problem.wires, places)
        objective = Objective(schedule, problem.wires, problem.unit)
        return _Course(protocol, problem, objective, step, epochs.limit).advance(trial, epochs.start, epochs.until)

    return schedule.over_tile(advance, (trials, problems), shared)


@dataclass(frozen=True)
class _Course:
    """All that stays the same over a trial's epochs."""

    protocol: Protocol
    problem: Problem
    objective: Objective
    step: Stepper
    limit: Array

    def advance(self, trial: Trial, start: Array, until: Array) -> Trial:
        marks = jnp.minimum(jnp.asarray(MARKS, jnp.int32), self.limit)

        def to_next_stop(carry: tuple[Array, Trial]) -> tuple[Array, Trial]:
            epoch, trial = carry
            slot = (marks <= epoch).sum()
            stop = jnp.minimum(marks[slot], until)
            if self.protocol.keeps_best:
                stop = jnp.minimum(stop, (epoch // STRIP + 1) * STRIP)
            trial = trial._replace(learner=self._train(trial.learner, jnp.maximum(epoch, 0), stop))
            shown = self._best_of_restarts(trial.learner)
            if self.protocol.keeps_best:
                trial, shown = self._validate(trial, shown, stop)
            return stop, jax.lax.cond(
                stop == marks[slot], lambda: self._record(trial, shown, slot, stop == self.limit), lambda: trial
            )

        def goes_on(carry: tuple[Array, Trial]) -> Array:
            epoch, trial = carry
            return (epoch < until) & (batch_max((~trial.closed).sum()) > 0)

        return jax.lax.while_loop(goes_on, to_next_stop, (start, trial))[1]

    def _train(self, learner: Learner, start: Array, stop: Array) -> Learner:
        if not self.protocol.has_target:  # No trial ends on the way, so no kernel need count in each epoch.
            learner = learner.counted(stop - start)
        stride = self.objective.schedule.stride
        if stride == 1:
            return jax.lax.fori_loop(start, stop, self._epoch, learner)

        def one_stride(number: Array, learner: Learner) -> Learner:
            first = start + number * stride
            return jax.lax.fori_loop(0, stride, lambda i, learner: self._epoch(first + i, learner), learner)

        learner = jax.lax.fori_loop(0, (stop - start) // stride, one_stride, learner)
        return jax.lax.fori_loop(stop - (stop - start) % stride, stop, self._epoch, learner)

    def _epoch(self, epoch: Array, learner: Learner) -> Learner:
        protocol, patterns = self.protocol, self.problem.data["train"]
        if protocol.add_patterns:
            patterns = patterns._replace(counted=self._first_epochs()[pattern_numbers(patterns)] <= epoch)
        whole = self.objective.evaluate(learner.params, patterns)
        mse = whole.squares / (patterns.size * len(patterns.y))
        if protocol.has_target:
            reached = (mse <= self.problem.target_mse) & self._has_all_patterns(epoch)
            learner = learner.ended(reached, Status.TARGET_REACHED)

        masks = self.problem.wires.present
        if protocol.may_end_early:
            masks = jax.tree.map(lambda mask: mask & jnp.broadcast_to(learner.running, mask.shape), masks)
        if protocol.batch_size:
            params, opt_state = self._mini_batches(learner, patterns, masks, epoch)
        else:
            params, opt_state = self.step(whole.grads, learner.opt_state, learner.params, masks, whole.loss)
        if protocol.keeps_state:
            opt_state = optax.tree.where(learner.running, opt_state, learner.opt_state)

        if protocol.stops_early:
            learner = learner._replace(strip_sum=learner.strip_sum + mse, strip_min=jnp.minimum(learner.strip_min, mse))
        if protocol.has_target:
            learner = learner.counted(1)
        return learner._replace(params=params, opt_state=opt_state)

    def _mini_batches(self, learner: Learner, patterns: Batch, masks: Params, epoch: Array) -> tuple[Params, Any]:
        size = self.protocol.batch_size
        shuffled = reorder(patterns, shuffled_order(mix(self.problem.order_seed, epoch), patterns.size))

        def one_batch(number: Array, state: tuple[Params, Any]) -> tuple[Params, Any]:
            params, opt_state = state
            own = self.objective.evaluate(params, self.objective.schedule.settle(window(shuffled, number, size)))
            return self.step(own.grads, opt_state, params, masks, own.loss)

        return jax.lax.fori_loop(0, -(-patterns.size // size), one_batch, (learner.params, learner.opt_state))

    def _first_epochs(self) -> Array:
        """Sequential learning adds patterns in each of a run of equal stages: the epoch at which each comes in."""
        n_patterns, added = self.problem.data["train"].size, self.protocol.add_patterns
        n_stages = -(-n_patterns // added)
        stage = jnp.arange(n_patterns, dtype=jnp.int32) // added
        return stage * (self.limit // n_stages) + jnp.minimum(stage, self.limit % n_stages)

    def _has_all_patterns(self, epoch: Array) -> Array | bool:
        """No stopping rule may judge a trial on some of its patterns."""
        return self._first_epochs()[-1] <= epoch if self.protocol.add_patterns else True

    def _best_of_restarts(self, learner: Learner) -> Params:
        rule, schedule = self.step.rule, self.step.schedule

        def best(wires: Wires, opt_state: Any, params: Params) -> Params:
            return rule.packed(schedule, wires, best_params(opt_state, rule.seen(schedule, wires, params)))

        find = best if rule.elementwise else self.step.per_trial(best)
        return find(self.problem.wires, learner.opt_state, learner.params)

    def _validate(self, trial: Trial, params: Params, epoch: Array) -> tuple[Trial, Params]:
        """Keeps the weights if they are the best so far, after each strip and at the end; and applies early stopping.

        Also gives the weights that the curves show: those that a trial which ended now would have kept.
        """
        learner = trial.learner
        error = self.objective.scores(params, self.problem.data["validation"])["mse"]
        better = ~trial.closed & (error < trial.best_validation)
        shown = optax.tree.where(better, params, trial.kept)
        strip_ends = (epoch % STRIP == 0) & (epoch > 0)
        due = strip_ends | (epoch == self.limit) | ~learner.running
        best = jnp.where(due & better, error, trial.best_validation)
        if self.protocol.stops_early:
            overfits = error > best * (1 + self.problem.max_generalization_loss / 100)
            stalls = learner.strip_sum <= STRIP * learner.strip_min * (1 + _MIN_PROGRESS)
            judged = strip_ends & jnp.isfinite(learner.strip_sum) & self._has_all_patterns(epoch - STRIP)
            learner = learner.ended(judged & (overfits | stalls), Status.STOPPED_EARLY)._replace(
                strip_sum=jnp.where(strip_ends, 0, learner.strip_sum),
                strip_min=jnp.where(strip_ends, jnp.inf, learner.strip_min),
            )
        kept = optax.tree.where(due, shown, trial.kept)
        return trial._replace(learner=learner, kept=kept, best_validation=best), shown

    def _record(self, trial: Trial, params: Params, slot: Array, last: Array) -> Trial:
        """Writes one point of the curves. A trial whose scores have gone non-finite keeps the point before."""
        measured = {
            name if part == "train" else f"{part}_{name}": value
            for part, batch in self.problem.data.items()
            for name, value in self.objective.scores(params, batch).items()
        }
        point = jnp.stack([measured[name] for name in self.protocol.score_names(self.problem.data)])
        lanes = trial.closed.shape
        sound = _all_finite((point, params), lanes)

        learner = trial.learner.ended(~(sound & _all_finite(trial.learner.params, lanes)), Status.NON_FINITE)
        if self.protocol.has_target:
            learner = learner.ended(last & (measured["mse"] <= self.problem.target_mse), Status.TARGET_REACHED)
        learner = learner.ended(last, Status.OUT_OF_EPOCHS)

        fresh = sound & ~trial.closed
        to_come = jax.lax.broadcasted_iota(jnp.int32, trial.curves.shape, 0) >= slot
        curves = jnp.where(to_come & jnp.broadcast_to(fresh, to_come.shape), point[None], trial.curves)
        kept = trial.kept if self.protocol.keeps_best else optax.tree.where(fresh, params, trial.kept)
        return trial._replace(learner=learner, kept=kept, curves=curves, closed=~learner.running)


def _all_finite(tree: Any, lanes: tuple[int, ...]) -> Array:
    return jnp.isfinite(jnp.concatenate([leaf.reshape(-1, *lanes) for leaf in jax.tree.leaves(tree)])).all(0)
