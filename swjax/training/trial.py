"""One whole trial: when it pauses to be scored, which weights it keeps, and when it ends.

A trial advances between any two epochs with the same result however its life is cut up, so that a sweep can pause it,
save it, and move it to another tile. The trials of a tile share the epoch and nothing else.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PyTree

from swjax.optim.restarts import best_params, best_step
from swjax.topology.batching import batch_max
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.batches import Patterns, Selection
from swjax.training.data import Data
from swjax.training.epoch import Trainer
from swjax.training.marks import MARKS
from swjax.training.optimizer.updater import OptState, Updater
from swjax.training.parameters import keep
from swjax.training.state import MIN_PROGRESS, STRIP, Epochs, Kept, Learner, Problem, Protocol, Trial
from swjax.training.status import Status
from swjax.training.strides import Count

Flag = Bool[Array, "*lanes"]
Scores = dict[str, Float[Array, "*lanes"]]


def advance_tile(
    backend: Backend,
    protocol: Protocol,
    updater: Updater,
    trials: Trial,
    problems: Problem,
    shared: Data,
    epochs: Epochs,
) -> Trial:
    """Trains a tile, whose trials lie along the backend's `trial_axis`. Sweeps and `swjax.train` both run this."""
    start, until, limit = map(jnp.asarray, epochs)

    def advance(trial_and_problem: tuple[Trial, Problem], shared: Data) -> Trial:
        trial, problem = trial_and_problem
        parts = problem.data.completed_by(shared).parts()
        trainer = Trainer(backend, protocol, updater, problem, parts["train"], limit)
        return _TrialLoop(trainer, parts).advance(trial, start, until)

    return backend.over_tile(advance, (trials, problems), shared)


@dataclass(frozen=True)
class _TrialLoop:
    """Trains from one stop to the next. It stops at each mark of the curves, and for each look at validation."""

    trainer: Trainer
    parts: dict[str, Patterns]

    @property
    def protocol(self) -> Protocol:
        return self.trainer.protocol

    def advance(self, trial: Trial, start: Count, until: Count) -> Trial:
        marks = jnp.minimum(jnp.asarray(MARKS, jnp.int32), self.trainer.limit)
        round_length = jnp.maximum(self.trainer.limit, 1)
        first_epoch = -batch_max(jnp.max(self._n_rounds())) * round_length
        prunes_first = self.protocol.plasticity and not self.protocol.plasticity.changes_between_steps

        def goes_on(carry: tuple[Count, Trial]) -> Flag:
            epoch, trial = carry
            return (epoch < until) & _any_in_tile(~trial.closed)

        def to_next_stop(carry: tuple[Count, Trial]) -> tuple[Count, Trial]:
            epoch, trial = carry
            next_mark = (marks <= epoch).sum()
            stop = jnp.minimum(marks[next_mark], until)
            if self.protocol.keeps_best:
                stop = jnp.minimum(stop, _next_multiple(epoch, STRIP))
            if prunes_first:
                stop = jnp.minimum(stop, _next_multiple(epoch, round_length))
            learner = self.trainer.train(trial.learner, jnp.maximum(epoch, first_epoch), stop)
            trial = trial._replace(learner=learner)
            if prunes_first:
                trial = self._prune_if_due(trial, stop, round_length)
            if self.protocol.keeps_best:
                trial = self._validate(trial, stop)
            recorded = jax.lax.cond(
                stop == marks[next_mark], lambda: self._record(trial, stop, next_mark), lambda: trial
            )
            return stop, recorded

        return jax.lax.while_loop(goes_on, to_next_stop, (jnp.maximum(start, first_epoch - 1), trial))[1]

    def _n_rounds(self) -> Int[Array, "*lanes"]:
        """The rounds of training that come before epoch 0."""
        timing, amounts = self.protocol.plasticity, self.trainer.problem.amounts
        return amounts.n_rounds() if timing and amounts and timing.has_rounds else jnp.int32(0)

    def _prune_if_due(self, trial: Trial, epoch: Count, round_length: Count) -> Trial:
        """Prunes between the rounds. The last ends at epoch 0, where a rule without rounds prunes too."""
        n_rounds_left = -epoch // round_length

        def prune(trial: Trial) -> Trial:
            learner, ended_round = trial.learner, self._n_rounds() - n_rounds_left - 1
            has_diverged = (ended_round >= 0) & ~_all_finite(learner.params, learner.status.shape)
            pruned = self.trainer.prune_before_training(
                learner.ended_if(has_diverged, Status.NON_FINITE), n_rounds_left
            )
            return trial._replace(learner=pruned, rounds=self._with_round(trial, ended_round))

        return jax.lax.cond((epoch <= 0) & (epoch % round_length == 0), prune, lambda trial: trial, trial)

    def _with_round(self, trial: Trial, number: Int[Array, "*lanes"]) -> dict[str, Array] | None:
        """The record of a ticket's rounds, with the one that has just ended."""
        if trial.rounds is None:
            return None
        learner = trial.learner
        found = self._scores(learner.params, learner.wires, self._parts_for_curves())
        found["links"] = learner.wires.links.present.sum(0)
        is_this_round = jax.lax.broadcasted_iota(jnp.int32, trial.rounds["links"].shape, 0) == number[None]
        return {name: jnp.where(is_this_round, found[name][None], record) for name, record in trial.rounds.items()}

    def _validate(self, trial: Trial, epoch: Count) -> Trial:
        """After each strip and at the end, keeps the network if it is the best so far; and applies early stopping."""
        learner, candidate = trial.learner, self._candidate(trial.learner)
        error = self.trainer.objective(learner.wires).scores(candidate.params, self.parts["validation"])["mse"]
        strip_ends = (epoch % STRIP == 0) & (epoch > 0)
        is_due = strip_ends | (epoch == self.trainer.limit) | ~learner.running
        is_best = is_due & self.trainer.has_final_density(epoch) & ~trial.closed & (error < trial.best_validation)
        best = jnp.where(is_best, error, trial.best_validation)
        if self.protocol.stops_early:
            assert self.trainer.problem.max_generalization_loss is not None
            overfits = error > best * (1 + self.trainer.problem.max_generalization_loss / 100)
            stalls = learner.strip_sum <= STRIP * learner.strip_min * (1 + MIN_PROGRESS)
            is_judged = strip_ends & jnp.isfinite(learner.strip_sum) & self.trainer.may_be_judged(epoch - STRIP)
            learner = learner.ended_if(is_judged & (overfits | stalls), Status.STOPPED_EARLY)._replace(
                strip_sum=jnp.where(strip_ends, 0, learner.strip_sum),
                strip_min=jnp.where(strip_ends, jnp.inf, learner.strip_min),
            )
        return trial._replace(learner=learner, kept=self._keep_if(is_best, candidate, trial.kept), best_validation=best)

    def _record(self, trial: Trial, epoch: Count, mark: Count) -> Trial:
        """Writes one point of the curves, and closes the trials that have ended.

        A trial whose scores have gone non-finite keeps the point before.
        """
        learner, is_last = trial.learner, epoch == self.trainer.limit
        scores = self._scores(learner.params, learner.wires, self._parts_for_curves())
        point = self._stacked(scores)
        is_sound = _all_finite((point, learner.params), trial.closed.shape)

        learner = learner.ended_if(~is_sound, Status.NON_FINITE)
        if self.protocol.has_target:
            learner = learner.ended_if(
                is_last & (self.trainer.problem.is_reached_by(scores["mse"])), Status.TARGET_REACHED
            )
        learner = learner.ended_if(is_last, Status.OUT_OF_EPOCHS)

        is_fresh = is_sound & ~trial.closed
        is_to_come = jax.lax.broadcasted_iota(jnp.int32, trial.curves.shape, 0) >= mark
        curves = jnp.where(is_to_come & jnp.broadcast_to(is_fresh, is_to_come.shape), point[None], trial.curves)
        # Unless the validation rows have chosen a network, the trial keeps its latest.
        kept = self._keep_if(is_fresh & jnp.isinf(trial.best_validation), self._candidate(learner), trial.kept)
        return self._close(trial._replace(learner=learner, kept=kept, curves=curves))

    def _close(self, trial: Trial) -> Trial:
        """Gives the trials that have just ended their final scores: those of the kept network, on all the rows."""
        protocol, is_closing = self.protocol, ~trial.learner.running & ~trial.closed
        if protocol.prunes_gradually:
            trial = self._finish_pruning(trial, is_closing)
        if protocol.keeps_best or protocol.restarts or protocol.prunes_gradually:
            to_score = self.parts
        else:  # The curves end with the kept network, so only what they sampled is scored again.
            to_score = {"train": self.parts["train"]} if protocol.curve_rows else {}

        def final_scores() -> Array:
            latest = dict(zip(protocol.score_names(self.parts), trial.curves[-1], strict=True))
            return self._stacked(latest | self._scores(trial.kept.params, trial.kept_wires, to_score))

        scores = (
            jax.lax.cond(_any_in_tile(is_closing), final_scores, lambda: trial.scores) if to_score else final_scores()
        )
        scores = jnp.where(is_closing, scores, trial.scores)
        return trial._replace(scores=scores, closed=~trial.learner.running)

    def _finish_pruning(self, trial: Trial, is_closing: Flag) -> Trial:
        """Prunes the kept network of a trial that ends too soon, as by diverging, so that it has its arm's links."""
        amounts, wires = self.trainer.problem.amounts, trial.kept_wires
        assert amounts is not None
        has_surplus = is_closing & (wires.links.present.sum(0) > amounts.allotted_counts.sum(0))

        def pruned() -> Kept:
            learner = self.trainer.prune_at_once(trial.learner._replace(params=trial.kept.params, wires=wires))
            return self._keep_if(has_surplus, Kept(learner.params, learner.wires, trial.kept.epoch), trial.kept)

        return trial._replace(kept=jax.lax.cond(_any_in_tile(has_surplus), pruned, lambda: trial.kept))

    def _candidate(self, learner: Learner) -> Kept:
        """The network that the trial would keep now: the latest, or the best of a restarting optimiser's attempts."""
        if not self.protocol.restarts:
            return Kept(learner.params, learner.wires, learner.epochs_run)
        updater, backend = self.trainer.updater, self.trainer.backend

        def best_of_attempts(wires: Wires, opt_state: OptState, params: Params) -> Params:
            best = best_params(opt_state, updater.view.show(backend, wires, params))
            return updater.view.take_back(backend, wires, best)

        find = best_of_attempts if updater.elementwise else backend.per_trial(best_of_attempts)
        params = keep(learner.wires.present, find(learner.wires, learner.opt_state, learner.params))
        return Kept(params, learner.wires, jnp.minimum(best_step(learner.opt_state), learner.epochs_run))

    def _keep_if(self, condition: Flag, candidate: Kept, kept: Kept) -> Kept:
        if kept.wires is None:
            candidate = candidate._replace(wires=None)
        return optax.tree.where(condition, candidate, kept)

    def _parts_for_curves(self) -> dict[str, Patterns]:
        train = self.parts["train"]
        if self.protocol.curve_rows:
            assert isinstance(train, Selection)
            train = train.sample(self.protocol.curve_rows)
        return self.parts | {"train": train}

    def _scores(self, params: Params, wires: Wires, parts: dict[str, Patterns]) -> Scores:
        named = {}
        for part, patterns in parts.items():
            for name, value in self.trainer.objective(wires).scores(params, patterns).items():
                named[name if part == "train" else f"{part}_{name}"] = value
        return named

    def _stacked(self, scores: Scores) -> Float[Array, "scores *lanes"]:
        return jnp.stack([scores[name] for name in self.protocol.score_names(self.parts)])


def _next_multiple(epoch: Count, period: Count | int) -> Count:
    return (epoch // period + 1) * period


def _any_in_tile(flags: Flag) -> Bool[Array, ""]:
    """Whether the flag is set for any trial, be they on a last axis or under `vmap`."""
    return batch_max(flags.sum()) > 0


def _all_finite(tree: PyTree[Array], lanes: tuple[int, ...]) -> Flag:
    return jnp.isfinite(jnp.concatenate([leaf.reshape(-1, *lanes) for leaf in jax.tree.leaves(tree)])).all(0)
