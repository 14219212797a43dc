"""The epochs of a trial: its updates on the full batch or on mini-batches, and the check of its target."""

import functools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Int

from swjax.arithmetic import ceil_div
from swjax.optim.hashing import mix
from swjax.training.backends.base import Backend, Wires
from swjax.training.batches import Patterns
from swjax.training.objective import Evaluation, Objective
from swjax.training.optimizer.updater import Updater
from swjax.training.plasticity.rewiring import Rewirer
from swjax.training.rates import RATE_SCHEDULES
from swjax.training.shuffling import shuffled_order
from swjax.training.state import Learner, Problem, Protocol
from swjax.training.status import Status
from swjax.training.step import Stepper
from swjax.training.strides import Count, in_strides, in_strides_and_singly


@dataclass(frozen=True)
class Trainer:
    """All that stays the same over a trial's epochs, of which it may take `limit`."""

    backend: Backend
    protocol: Protocol
    updater: Updater
    problem: Problem
    patterns: Patterns
    limit: Count

    def objective(self, wires: Wires) -> Objective:
        return Objective(self.backend, wires, self.problem.unit, self.protocol.averages)

    def stepper(self, wires: Wires) -> Stepper:
        return Stepper.of(self.updater, self.problem.arguments, self.backend, wires, self.problem.l2)

    @property
    def steps_an_epoch(self) -> int:
        return ceil_div(self.patterns.size, self.protocol.batch_size or self.patterns.size)

    @property
    def n_steps(self) -> Count:
        return self.limit * self.steps_an_epoch

    @property
    def rewirer(self) -> Rewirer:
        assert self.protocol.plasticity
        return Rewirer(
            self.backend, self.updater, self.protocol.plasticity, self.problem, self.patterns.size, self.n_steps
        )

    def train(self, learner: Learner, start: Count, stop: Count) -> Learner:
        """Runs the epochs from `start` up to `stop`."""
        if not self.protocol.has_target:  # No trial ends on the way, so no kernel need count in each epoch.
            learner = learner.counting(stop - start)
        if self.protocol.plasticity and self.protocol.plasticity.changes_between_steps:
            return self._epochs_and_changes(learner, start, stop)
        one_epoch = functools.partial(self._epoch, self.stepper(learner.wires))
        return in_strides_and_singly(start, stop, one_epoch, learner, self.backend.stride)

    def prune_before_training(self, learner: Learner, n_rounds_left: Count) -> Learner:
        """Applies a rule that prunes before the first epoch, or before a round."""
        return self.rewirer.before_training(learner, self.objective(learner.wires), self._first_batch(), n_rounds_left)

    def prune_at_once(self, learner: Learner) -> Learner:
        """Takes a rule that prunes during training straight to its end."""
        objective = self.objective(learner.wires)
        return self.rewirer.between_steps(learner, objective, self._first_batch(), self.n_steps, rows_so_far=0)

    def has_final_density(self, epoch: Count) -> Bool[Array, ""] | bool:
        """Whether any rule that prunes has done so by the start of this epoch."""
        timing = self.protocol.plasticity
        if not (timing and timing.rule.prunes):
            return True
        if not timing.changes_between_steps:
            return epoch >= 0
        return (epoch * self.steps_an_epoch > timing.last_step(self.n_steps)) | (epoch == self.limit)

    def may_be_judged(self, epoch: Count) -> Bool[Array, ""] | bool:
        """Whether the stopping rules apply. They wait for all the patterns, and for the end of any pruning."""
        has_all_patterns = self._first_epochs()[-1] <= epoch if self.protocol.add_patterns else True
        return has_all_patterns & self.has_final_density(epoch)

    def _epochs_and_changes(self, learner: Learner, start: Count, stop: Count) -> Learner:
        """Runs epochs in which the wiring may change. On an accelerator, those without a change never ask for one."""
        timing = self.rewirer.timing
        epochs_between_changes = timing.update_every // self.steps_an_epoch - 1
        if self.backend.stride == 1 or epochs_between_changes < 1:
            return jax.lax.fori_loop(start, stop, functools.partial(self._epoch, None), learner)

        def up_to_next_change(carry: tuple[Count, Learner]) -> tuple[Count, Learner]:
            epoch, learner = carry
            learner = self._epoch(None, epoch, learner)
            latest_step = (epoch + 1) * self.steps_an_epoch - 1
            until = jnp.minimum(timing.next_change(latest_step, self.n_steps) // self.steps_an_epoch, stop)
            one_epoch = functools.partial(self._epoch, self.stepper(learner.wires))
            return until, in_strides(epoch + 1, until, one_epoch, learner, usual_count=epochs_between_changes)

        return jax.lax.while_loop(lambda carry: carry[0] < stop, up_to_next_change, (start, learner))[1]

    def _epoch(self, stepper: Stepper | None, epoch: Count, learner: Learner) -> Learner:
        """Runs one epoch. There is no one `stepper` for it if the wiring changes between its steps."""
        protocol, is_judged = self.protocol, self.may_be_judged(epoch)
        if protocol.plasticity and protocol.plasticity.has_rounds:
            epoch %= jnp.maximum(self.limit, 1)  # Each round trains just as the trial itself will.
        patterns = self._patterns_at(epoch)
        whole = self.objective(learner.wires).evaluate(learner.params, patterns)
        mse = whole.squares / (patterns.size * self.backend.net.sizes[-1])
        if protocol.has_target:
            learner = learner.ended_if(self.problem.is_reached_by(mse) & is_judged, Status.TARGET_REACHED)

        if stepper is None:
            trained = self._steps_and_changes(learner, self._in_order(patterns, epoch), epoch)
        elif protocol.batch_size:
            one_step = functools.partial(self._step_on_batch, stepper, self._in_order(patterns, epoch), epoch)
            trained = jax.lax.fori_loop(0, self.steps_an_epoch, one_step, learner)
        else:
            trained = self._step(stepper, learner, whole, epoch, 0)
        if protocol.keeps_state:
            opt_state = optax.tree.where(learner.running, trained.opt_state, learner.opt_state)
            trained = trained._replace(opt_state=opt_state)

        if protocol.stops_early:
            trained = trained._replace(strip_sum=learner.strip_sum + mse, strip_min=jnp.minimum(learner.strip_min, mse))
        return trained.counting(1) if protocol.has_target else trained

    def _steps_and_changes(self, learner: Learner, patterns: Patterns, epoch: Count) -> Learner:
        """Runs an epoch's steps in stretches, each of which may begin with a change of wiring."""
        timing, first_step = self.rewirer.timing, epoch * self.steps_an_epoch

        def one_stretch(carry: tuple[Count, Learner]) -> tuple[Count, Learner]:
            start, learner = carry
            step = first_step + start

            def change(learner: Learner) -> Learner:
                objective, batch = self.objective(learner.wires), self._batch(patterns, start)
                rows_so_far = jnp.float32(epoch) * patterns.size + start * batch.size
                changed = self.rewirer.between_steps(learner, objective, batch, step, rows_so_far)
                return optax.tree.where(learner.running, changed, learner) if self.protocol.may_end_early else changed

            learner = jax.lax.cond(timing.is_due(step, self.n_steps), change, lambda learner: learner, learner)
            stop = jnp.minimum(timing.next_change(step, self.n_steps) - first_step, self.steps_an_epoch)
            one_step = functools.partial(self._step_on_batch, self.stepper(learner.wires), patterns, epoch)
            if self.backend.stride == 1:
                return stop, jax.lax.fori_loop(start, stop, one_step, learner)
            usual_count = min(timing.update_every, self.steps_an_epoch)
            return stop, in_strides(start, stop, one_step, learner, usual_count)

        return jax.lax.while_loop(lambda carry: carry[0] < self.steps_an_epoch, one_stretch, (jnp.int32(0), learner))[1]

    def _step_on_batch(
        self, stepper: Stepper, patterns: Patterns, epoch: Count, number: Count, learner: Learner
    ) -> Learner:
        """Takes step `number` of the epoch, on its batch of these patterns."""
        evaluation = self.objective(learner.wires).evaluate(learner.params, self._batch(patterns, number))
        return self._step(stepper, learner, evaluation, epoch, number)

    def _step(
        self, stepper: Stepper, learner: Learner, evaluation: Evaluation, epoch: Count, number: Count | int
    ) -> Learner:
        """Takes step `number` of the epoch."""
        masks = learner.wires.present
        if self.protocol.may_end_early:
            masks = jax.tree.map(lambda mask: mask & jnp.broadcast_to(learner.running, mask.shape), masks)
        rate_schedule = RATE_SCHEDULES[self.protocol.rate_schedule]
        factor = rate_schedule((epoch + number / self.steps_an_epoch) / self.limit) if rate_schedule else None
        params, opt_state = stepper(learner.params, learner.opt_state, evaluation.grads, evaluation.loss, masks, factor)
        learner = learner._replace(params=params, opt_state=opt_state)
        if self.protocol.plasticity and self.protocol.plasticity.rewind:
            return self.rewirer.after_step(learner, epoch * self.steps_an_epoch + number)
        return learner

    def _in_order(self, patterns: Patterns, epoch: Count) -> Patterns:
        """The patterns in the order of this epoch's mini-batches."""
        if not self.protocol.batch_size:
            return patterns
        return patterns.reordered(shuffled_order(mix(self.problem.seed, epoch), patterns.size))

    def _batch(self, patterns: Patterns, number: Count) -> Patterns:
        """The patterns of an epoch's step."""
        if not self.protocol.batch_size:
            return patterns
        return self.backend.materialize(patterns.window(number, self.protocol.batch_size))

    def _first_batch(self) -> Patterns:
        first = jnp.int32(0)
        return self._batch(self._in_order(self._patterns_at(first), first), first)

    def _patterns_at(self, epoch: Count) -> Patterns:
        """The training patterns. Under sequential learning, those that have not come in yet do not count."""
        if not self.protocol.add_patterns:
            return self.patterns
        return self.patterns._replace(counted=self._first_epochs()[self.patterns.pattern_numbers()] <= epoch)

    def _first_epochs(self) -> Int[Array, " patterns"]:
        """The epoch at which each pattern comes in. Sequential learning adds some in each of a run of equal stages."""
        n_stages = ceil_div(self.patterns.size, self.protocol.add_patterns)
        stage = jnp.arange(self.patterns.size, dtype=jnp.int32) // self.protocol.add_patterns
        return stage * (self.limit // n_stages) + jnp.minimum(stage, self.limit % n_stages)
