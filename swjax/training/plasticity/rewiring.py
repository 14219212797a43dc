"""Changes a learner's wiring between two steps. It goes through the link form, so it serves every backend."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, PyTree

from swjax.optim.hashing import mix
from swjax.optim.restarts import forget_best
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.batches import Patterns
from swjax.training.data import Data
from swjax.training.objective import Objective, Signals
from swjax.training.optimizer.moments import is_left_out, map_beside_parameters
from swjax.training.optimizer.updater import OptState, Updater, first_state
from swjax.training.parameters import Parameters, keep
from swjax.training.plasticity import timing
from swjax.training.plasticity.timing import Amounts, Step, Timing
from swjax.training.plasticity.update import Change, keep_scores, move_links, prune_all_layers, prune_each_layer
from swjax.training.state import Learner, Problem

_STREAM_OF_GROWTH = 2**31 - 1  # The seeds of the epochs' orders use the numbers below this.


class _Network(NamedTuple):
    """The parts of a learner that a change of wiring touches."""

    params: Params
    wires: Wires
    opt_state: OptState


class _Evidence(NamedTuple):
    """What a rule may look at, from one batch. XLA computes only what the rule reads."""

    grads: Params
    signals: Signals


@dataclass(frozen=True)
class Rewirer:
    """Applies a trial's rule of plasticity on its backend. The updater gives each new link its optimiser's state."""

    backend: Backend
    updater: Updater
    timing: Timing
    problem: Problem

    def between_steps(
        self, learner: Learner, objective: Objective, batch: Patterns, step: Step, n_steps: Step
    ) -> Learner:
        """Moves or prunes links just before `step`, which will train on this batch."""
        progress = self.timing.progress(step, n_steps)

        def change(network: _Network, evidence: _Evidence, problem: Problem) -> _Network:
            amounts, links = _amounts_of(problem), network.wires.links
            parameters, scores = self._scored(network, evidence)
            if self.timing.rule.prunes:
                changed = prune_each_layer(links, scores, timing.counts_while_pruning(amounts, progress))
            else:
                changed = move_links(
                    self.timing.rule,
                    links,
                    scores,
                    evidence.signals,
                    share=timing.moved_share(amounts.share, progress),
                    most_share=self.timing.most_share,
                    regrow=self.timing.regrow,
                    seed=mix(mix(problem.seed, _STREAM_OF_GROWTH), step),
                )
            return self._carried_over(network, parameters, changed, problem)

        return self._apply(change, learner, objective, batch, turn=step // self.timing.update_every)

    def before_training(self, learner: Learner, objective: Objective, batch: Patterns, n_rounds_left: Step) -> Learner:
        """Prunes all layers together, before the first epoch or a round, and starts the training afresh.

        Rounds are counted back from the last. A trial that needs fewer than are left only goes back to its start.
        """

        def change(network: _Network, evidence: _Evidence, problem: Problem) -> _Network:
            amounts = _amounts_of(problem)
            parameters, scores = self._scored(network, evidence)
            count = timing.count_after_rounds(amounts, n_rounds_left)
            wires = self.backend.wire(prune_all_layers(network.wires.links, scores, count).links)

            parameters = amounts.first_parameters or parameters
            if amounts.final_parameters:
                parameters = optax.tree.where(n_rounds_left == 0, amounts.final_parameters, parameters)
            params = self.backend.pack(parameters, wires)
            return _Network(params, wires, self._first_state(params, wires, network.opt_state, problem))

        learner = self._apply(change, learner, objective, batch, turn=n_rounds_left)
        return learner._replace(
            epochs_run=jnp.zeros_like(learner.epochs_run),
            strip_sum=jnp.zeros_like(learner.strip_sum),
            strip_min=jnp.full_like(learner.strip_min, jnp.inf),
        )

    def _apply(
        self,
        change: Callable[[_Network, _Evidence, Problem], _Network],
        learner: Learner,
        objective: Objective,
        batch: Patterns,
        turn: Step,
    ) -> Learner:
        """Applies a change to each trial. Of a very large batch, each `turn` shows the rule other rows."""
        network = _Network(learner.params, learner.wires, learner.opt_state)
        grads = objective.evaluate(learner.params, batch).grads
        evidence = _Evidence(grads, objective.signals(learner.params, batch, turn=turn))
        changed = self.backend.per_trial(change)(network, evidence, self.problem._replace(data=Data()))
        return learner._replace(**changed._asdict())

    def _scored(self, network: _Network, evidence: _Evidence) -> tuple[Parameters, Array]:
        """The parameters in link form, and the rule's score for keeping each link."""
        parameters, grads = (self.backend.unpack(tree, network.wires) for tree in (network.params, evidence.grads))
        return parameters, keep_scores(self.timing.rule, parameters["w"], grads["w"])

    def _carried_over(self, before: _Network, parameters: Parameters, change: Change, problem: Problem) -> _Network:
        """The network on its new wiring. A new link has a weight of 0, and the optimiser's state for a first step."""
        backend, view = self.backend, self.updater.view
        wires = backend.wire(change.links)
        params = backend.pack(parameters | {"w": keep(~change.is_new, parameters["w"])}, wires)

        no_biases = jnp.zeros(backend.net.n_neurons, bool)
        is_new = view.show(backend, wires, backend.pack({"w": change.is_new, "b": no_biases}, wires))
        # A view of its own keeps the state in place. The layout's entries may move when links do.
        move = functools.partial(backend.move, before=before.wires, after=wires) if self.updater.elementwise else None
        fresh = self._first_state(params, wires, before.opt_state, problem)
        opt_state = refresh_state(before.opt_state, fresh, is_new, move)
        return _Network(params, wires, opt_state)

    def _first_state(self, params: Params, wires: Wires, like: OptState, problem: Problem) -> OptState:
        return first_state(self.updater, problem.arguments, self.updater.view.show(self.backend, wires, params), like)


def refresh_state(
    state: OptState, fresh: OptState, is_new: PyTree[Bool[Array, "..."]], move: Callable[[Array], Array] | None = None
) -> OptState:
    """An optimiser's state after a change of wiring, with `fresh` values for the new links.

    `is_new` is shaped like the parameters that the optimiser sees, and `move` takes values beside those to the new
    wiring's layout. An array of another shape, such as a factored moment, stays as it is.
    """

    def refresh_array(flags: Array, values: Array, fresh_values: Array) -> Array:
        if is_left_out(values) or values.shape != flags.shape:
            return values
        return jnp.where(flags, fresh_values, move(values) if move else values)

    def refresh(fresh_moment: PyTree, moment: PyTree) -> PyTree:
        return jax.tree.map(refresh_array, is_new, moment, fresh_moment)

    return forget_best(map_beside_parameters(refresh, is_new, fresh, state), fresh)


def _amounts_of(problem: Problem) -> Amounts:
    assert problem.amounts is not None
    return problem.amounts
