"""Changes a learner's wiring between two steps. It goes through the link form, so it serves every backend."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike

from swjax.optim.hashing import mix
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.batches import Patterns
from swjax.training.data import Data
from swjax.training.objective import Objective, Signals
from swjax.training.optimizer.moments import moments_as, refresh_state
from swjax.training.optimizer.updater import OptState, Updater, first_state
from swjax.training.parameters import Parameters
from swjax.training.plasticity.grids import gradient_from, grids_of
from swjax.training.plasticity.history import FLOPS_OF_A_GRADIENT, FLOPS_OF_A_STEP, History
from swjax.training.plasticity.scoring import Evidence
from swjax.training.plasticity.timing import Amounts, Step, Timing, count_after_rounds, counts_while_pruning
from swjax.training.plasticity.update import Change, change_each_layer, prune_together
from swjax.training.state import Learner, Problem

_STREAM_OF_CHANGES = 2**31 - 1  # The seeds of the epochs' orders use the numbers below this.


class _Gradients(NamedTuple):
    """What the passes on one batch give the scores that name `gradient`."""

    of_links: Params | None
    signals: Signals | None


@dataclass(frozen=True)
class Rewirer:
    """Applies a trial's rule of plasticity on its backend. The updater gives each new link its optimiser's state.

    Attributes:
        n_rows, n_steps: The training rows, and the steps of the whole trial or of one round.
    """

    backend: Backend
    updater: Updater
    timing: Timing
    problem: Problem
    n_rows: int
    n_steps: Step

    def between_steps(
        self, learner: Learner, objective: Objective, batch: Patterns, step: Step, rows_so_far: ArrayLike
    ) -> Learner:
        """Moves or prunes links just before `step`, which will train on this batch."""
        timing, progress = self.timing, self.timing.progress(step, self.n_steps)

        def change(learner: Learner, gradients: _Gradients, problem: Problem) -> Learner:
            amounts, links, history = _amounts_of(problem), learner.wires.links, _history_of(learner)
            changed = change_each_layer(
                timing.scorer,
                links,
                self._evidence(learner, gradients, problem, step, progress, stream=step),
                counts=counts_while_pruning(amounts, progress) if timing.rule.prunes else None,
                share=timing.moved_share(amounts.share, progress),
                most_share=timing.most_share,
                regrow=timing.regrow,
            )
            for_pruned_links = FLOPS_OF_A_STEP * jnp.float32(links.count - changed.links.count) * rows_so_far
            flops = for_pruned_links + self._flops_of_passes(learner, batch)
            history = history.charged(jnp.where(learner.running, flops, 0))
            if history.grown_at is not None:
                history = history._replace(grown_at=jnp.where(changed.is_new, step, history.grown_at))
            return self._carried_over(learner, changed, problem)._replace(history=history)

        return self._apply(change, learner, objective, batch, turn=step // timing.update_every)

    def before_training(self, learner: Learner, objective: Objective, batch: Patterns, n_rounds_left: Step) -> Learner:
        """Prunes all layers together, before the first epoch or a round, and starts the training afresh.

        Rounds are counted back from the last. A trial that needs fewer than are left only goes back to its start.
        """
        backend, has_rounds = self.backend, self.timing.has_rounds

        def change(learner: Learner, gradients: _Gradients, problem: Problem) -> Learner:
            amounts, links, history = _amounts_of(problem), learner.wires.links, _history_of(learner)
            n_rounds = amounts.n_rounds() if has_rounds else jnp.int32(0)
            rounds_done = jnp.maximum(n_rounds - n_rounds_left, 0)
            steps_taken = self.n_steps if has_rounds else 0
            progress = rounds_done / jnp.maximum(n_rounds, 1)
            evidence = self._evidence(learner, gradients, problem, steps_taken, progress, stream=n_rounds_left)
            count = count_after_rounds(amounts, n_rounds_left)
            wires = backend.wire(prune_together(self.timing.scorer, [links], [evidence], count)[0].links)
            params = backend.pack(self._start_of_round(learner, amounts, rounds_done, n_rounds_left), wires)

            for_round = FLOPS_OF_A_STEP * jnp.float32(links.count) * self.n_rows * learner.epochs_run
            flops = for_round + self._flops_of_passes(learner, batch)
            if has_rounds:  # A trial that waits for the rounds of others has not begun.
                flops = jnp.where(rounds_done > 0, flops, 0)
            rewound = params if self.timing.rewind else None
            return learner._replace(
                params=params,
                wires=wires,
                opt_state=self._first_state(params, wires, learner.opt_state, problem),
                epochs_run=jnp.zeros_like(learner.epochs_run),
                strip_sum=jnp.zeros_like(learner.strip_sum),
                strip_min=jnp.full_like(learner.strip_min, jnp.inf),
                history=history.charged(flops)._replace(rounds_done=rounds_done, rewound=rewound),
            )

        return self._apply(change, learner, objective, batch, turn=n_rounds_left)

    def after_step(self, learner: Learner, step: Step) -> Learner:
        """Notes the parameters that a ticket rewinds to, if its first round has just reached them."""
        history = _history_of(learner)
        is_due = (step + 1 == self.timing.rewind) & (history.rounds_done == 0)
        rewound = optax.tree.where(is_due, learner.params, history.rewound)
        return learner._replace(history=history._replace(rewound=rewound))

    def _start_of_round(self, learner: Learner, amounts: Amounts, rounds_done: Step, n_rounds_left: Step) -> Parameters:
        """The parameters in link form that training starts from, once the network has been pruned."""
        parameters = amounts.first_parameters or self.backend.unpack(learner.params, learner.wires)
        if self.timing.rewind:
            rewound = self.backend.unpack(_history_of(learner).rewound, learner.wires)
            parameters = optax.tree.where(rounds_done > 0, rewound, parameters)
        if amounts.final_parameters:
            parameters = optax.tree.where(n_rounds_left == 0, amounts.final_parameters, parameters)
        return parameters

    def _apply(
        self,
        change: Callable[[Learner, _Gradients, Problem], Learner],
        learner: Learner,
        objective: Objective,
        batch: Patterns,
        turn: Step,
    ) -> Learner:
        """Applies a change to each trial. Of a very large batch, each `turn` shows the rule other rows."""
        rule = self.timing.rule
        gradients = _Gradients(
            objective.evaluate(learner.params, batch).grads if "gradient" in rule.named_by_keep else None,
            objective.signals(learner.params, batch, turn=turn) if "gradient" in rule.named_by_grow else None,
        )
        return self.backend.per_trial(change)(learner, gradients, self.problem._replace(data=Data()))

    def _evidence(
        self,
        learner: Learner,
        gradients: _Gradients,
        problem: Problem,
        steps_taken: Step,
        progress: Array,
        stream: Step,
    ) -> Evidence:
        backend, view, wires = self.backend, self.updater.view, learner.wires
        grown_at = _history_of(learner).grown_at

        def on_links(values: Params) -> Array:
            return backend.unpack(values, wires)["w"]

        def moment_on_links(shown: Params) -> Array:
            return on_links(view.take_back(backend, wires, shown))

        opt_state = None
        if self.timing.rule.names("opt_state"):
            opt_state = moments_as(moment_on_links, view.show(backend, wires, learner.params), learner.opt_state)
        return Evidence(
            seed=mix(mix(problem.seed, _STREAM_OF_CHANGES), stream),
            progress=progress,
            weight=on_links(learner.params),
            gradient=None if gradients.of_links is None else on_links(gradients.of_links),
            age=None if grown_at is None else jnp.float32(1 + steps_taken - grown_at),
            opt_state=opt_state,
            dense_gradient=gradient_from(gradients.signals) if gradients.signals else None,
        )

    def _flops_of_passes(self, learner: Learner, batch: Patterns) -> Array | float:
        """What the gradients cost that the scores name: a step's passes, and for `grow` those of all possible links."""
        rule, sizes = self.timing.rule, self.backend.net.sizes
        if not rule.names("gradient"):
            return 0.0
        for_each_row = FLOPS_OF_A_STEP * jnp.float32(learner.wires.links.count)
        if "gradient" in rule.named_by_grow:
            for_each_row += FLOPS_OF_A_GRADIENT * float(grids_of(sizes, self.timing.regrow).n_cells.sum())
        return batch.size * for_each_row

    def _carried_over(self, before: Learner, change: Change, problem: Problem) -> Learner:
        """The learner on its new wiring. A new link has the optimiser's state for a first step."""
        backend, view = self.backend, self.updater.view
        parameters, wires = backend.unpack(before.params, before.wires), backend.wire(change.links)
        params = backend.pack(parameters | {"w": change.carried(parameters["w"])}, wires)

        no_biases = jnp.zeros(backend.net.n_neurons, bool)
        is_new = view.show(backend, wires, backend.pack({"w": change.is_new, "b": no_biases}, wires))
        # A view of its own keeps the state in place. The layout's entries may move when links do.
        move = functools.partial(backend.move, before=before.wires, after=wires) if self.updater.elementwise else None
        fresh = self._first_state(params, wires, before.opt_state, problem)
        opt_state = refresh_state(before.opt_state, fresh, is_new, move)
        return before._replace(params=params, wires=wires, opt_state=opt_state)

    def _first_state(self, params: Params, wires: Wires, like: OptState, problem: Problem) -> OptState:
        return first_state(self.updater, problem.arguments, self.updater.view.show(self.backend, wires, params), like)


def _amounts_of(problem: Problem) -> Amounts:
    assert problem.amounts is not None
    return problem.amounts


def _history_of(learner: Learner) -> History:
    assert learner.history is not None
    return learner.history
