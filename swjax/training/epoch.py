"""The epochs of a trial: its updates on the full batch or on mini-batches, and the check of its target."""

import functools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Int

from swjax.arithmetic import ceil_div
from swjax.optim.hashing import mix
from swjax.training.batches import Patterns
from swjax.training.objective import Evaluation, Objective
from swjax.training.optimizer.rule import Rule
from swjax.training.rates import RATE_SCHEDULES
from swjax.training.schedules.base import Schedule, Wires
from swjax.training.shuffling import shuffled_order
from swjax.training.state import Learner, Problem, Protocol
from swjax.training.status import Status
from swjax.training.step import Stepper

Count = Int[Array, ""]


@dataclass(frozen=True)
class Trainer:
    """All that stays the same over a trial's epochs, of which it may take `limit`."""

    schedule: Schedule
    protocol: Protocol
    rule: Rule
    problem: Problem
    patterns: Patterns
    limit: Count

    def objective(self, wires: Wires) -> Objective:
        return Objective(self.schedule, wires, self.problem.unit, self.protocol.averages)

    def stepper(self, wires: Wires) -> Stepper:
        return Stepper.of(self.rule, self.problem.arguments, self.schedule, wires, self.problem.l2)

    @property
    def steps_an_epoch(self) -> int:
        return ceil_div(self.patterns.size, self.protocol.batch_size or self.patterns.size)

    def train(self, learner: Learner, start: Count, stop: Count) -> Learner:
        """Runs the epochs from `start` up to `stop`."""
        if not self.protocol.has_target:  # No trial ends on the way, so no kernel need count in each epoch.
            learner = learner.counting(stop - start)
        one_epoch = functools.partial(self._epoch, self.stepper(learner.wires))
        stride = self.schedule.stride
        if stride == 1:
            return jax.lax.fori_loop(start, stop, one_epoch, learner)

        def one_stride(number: Count, learner: Learner) -> Learner:
            first = start + number * stride
            return jax.lax.fori_loop(0, stride, lambda i, learner: one_epoch(first + i, learner), learner)

        n_strides = (stop - start) // stride
        learner = jax.lax.fori_loop(0, n_strides, one_stride, learner)
        return jax.lax.fori_loop(start + n_strides * stride, stop, one_epoch, learner)

    def may_be_judged(self, epoch: Count) -> Bool[Array, ""] | bool:
        """Whether the stopping rules apply. None may judge a trial on only some of its patterns."""
        return self._first_epochs()[-1] <= epoch if self.protocol.add_patterns else True

    def _epoch(self, stepper: Stepper, epoch: Count, learner: Learner) -> Learner:
        protocol, patterns = self.protocol, self._patterns_at(epoch)
        whole = self.objective(learner.wires).evaluate(learner.params, patterns)
        mse = whole.squares / (patterns.size * self.schedule.net.sizes[-1])
        if protocol.has_target:
            reached = (mse <= self.problem.target_mse) & self.may_be_judged(epoch)
            learner = learner.ended_if(reached, Status.TARGET_REACHED)

        if protocol.batch_size:
            one_step = functools.partial(self._mini_batch, stepper, self._shuffled(patterns, epoch), epoch)
            trained = jax.lax.fori_loop(0, self.steps_an_epoch, one_step, learner)
        else:
            trained = self._step(stepper, learner, whole, epoch, 0)
        if protocol.keeps_state:
            trained = trained._replace(
                opt_state=optax.tree.where(learner.running, trained.opt_state, learner.opt_state)
            )

        if protocol.stops_early:
            trained = trained._replace(strip_sum=learner.strip_sum + mse, strip_min=jnp.minimum(learner.strip_min, mse))
        return trained.counting(1) if protocol.has_target else trained

    def _mini_batch(
        self, stepper: Stepper, shuffled: Patterns, epoch: Count, number: Count, learner: Learner
    ) -> Learner:
        batch = self.schedule.materialize(shuffled.window(number, self.protocol.batch_size))
        evaluation = self.objective(learner.wires).evaluate(learner.params, batch)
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
        return learner._replace(params=params, opt_state=opt_state)

    def _shuffled(self, patterns: Patterns, epoch: Count) -> Patterns:
        return patterns.reordered(shuffled_order(mix(self.problem.seed, epoch), patterns.size))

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
