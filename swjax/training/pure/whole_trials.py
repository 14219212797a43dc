"""The work behind `train`: all the trials of a user's `vmap`, on a sweep's schedules and in its trial loop."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree, UInt32

from swjax.topology.links import Links, to_mask
from swjax.training import state
from swjax.training.architecture import Architecture
from swjax.training.batches import Batch
from swjax.training.data import Data, is_worth_gathering
from swjax.training.optimizer.rule import OptState, update_cost
from swjax.training.parameters import Parameters, dense_to_link_form, existing, link_form_to_dense
from swjax.training.plasticity.timing import MAX_STEPS, Amounts
from swjax.training.plasticity.update import count_by_layer
from swjax.training.pure.bounds import Bounds, Wiring, as_links, choose_schedules, run_first_that_fits, work_within
from swjax.training.pure.closed_optimizer import ClosedOptimizer, Constants
from swjax.training.pure.stacks import in_tiles, over_all_trials, unshared
from swjax.training.schedules import choice
from swjax.training.schedules.base import Params, Schedule, Wires
from swjax.training.trial import advance_tile


class Given(NamedTuple):
    """All that `train` is given for one trial, but its patterns."""

    params: Parameters
    opt_state: OptState
    wiring: Wiring
    seed: UInt32[Array, ""]
    target_mse: Float[Array, ""] | None
    constants: Constants
    amounts: Amounts | None


class Outcome(NamedTuple):
    """One trial's result, with its parameters in the form that they were given in."""

    params: Parameters
    wiring: Wiring
    opt_state: OptState
    status: Int[Array, ""]
    epochs_run: Int[Array, ""]
    curves: Float[Array, "marks scores"]
    scores: Float[Array, " scores"]


@dataclasses.dataclass(frozen=True)
class Setup:
    """All that a call of `train` fixes in its program. Calls with equal setups and shapes share one."""

    net: Architecture
    guesses: tuple[Bounds, ...]
    protocol: state.Protocol
    optimizer: ClosedOptimizer
    epochs: int
    final_links: int  # The number that a rule which prunes ends with.


@functools.partial(jax.jit, static_argnames="setup")
def train_trial(given: Given, x: Array, y: Array, setup: Setup) -> Outcome:
    """Trains on patterns that are the rows of `x` and `y`."""
    return over_all_trials(functools.partial(_train_stack, setup), (given, x, y))


def _train_stack(setup: Setup, count: int, stack: tuple[Given, Array, Array]) -> Outcome:
    given, x, y = stack
    _, n_rows, n_inputs = x.shape
    gathers_rows = is_worth_gathering(n_rows, n_inputs, setup.protocol.batch_size)
    as_data = functools.partial(_as_data, gathers_rows)
    if len(x) == len(y) == 1 and (count > 1 or gathers_rows):
        data, shared = Data(), as_data(x[0], y[0])
    else:
        data, shared = jax.vmap(as_data)(*unshared(count, (x, y))), Data()
    given = unshared(count, given)

    def choose(bounds: Bounds) -> Schedule:
        work = work_within(
            bounds,
            setup.net,
            n_rows=n_rows,
            batch=setup.protocol.batch_size or n_rows,
            n_trials=count,
            epochs=setup.epochs - setup.protocol.first_epoch(setup.epochs),
            update_cost=update_cost(given.opt_state, given.params),
            layered_update=not setup.optimizer.rule.elementwise,
            gathers_rows=gathers_rows,
        )
        timing = setup.protocol.plasticity
        if timing and timing.regrow == "forward":
            work = dataclasses.replace(work, net=dataclasses.replace(work.net, span=len(setup.net.sizes) - 1))
        if timing:
            work = dataclasses.replace(work, mean_links=timing.mean_links(work.mean_links, setup.final_links))
        return choice.choose_schedule(work)

    run = functools.partial(_train_on, setup, given, data, shared)
    return run_first_that_fits(given.wiring, setup.net.sizes, choose_schedules(setup.guesses, choose), run)


def _as_data(gathers_rows: bool, x: Array, y: Array) -> Data:
    if gathers_rows:
        return Data(x=x, y=y, numbers={"train": jnp.arange(len(x), dtype=jnp.int32)})
    return Data(ready={"train": Batch(x.T, y.T)})


def _train_on(setup: Setup, given: Given, data: Data, shared: Data, schedule: Schedule) -> Outcome:
    before_any_round = -MAX_STEPS
    epochs = state.Epochs(*jnp.array([before_any_round, setup.epochs, setup.epochs], jnp.int32))

    def advance(tile: tuple[state.Trial, state.Problem]) -> state.Trial:
        return advance_tile(schedule, setup.protocol, setup.optimizer.rule, *tile, shared, epochs)

    trials, amounts = schedule.map_trials(functools.partial(_begin, setup, schedule), given)
    problems = state.Problem(data, given.constants, given.seed, given.target_mse, amounts=amounts)
    ended = in_tiles(schedule, advance, (trials, problems))
    return jax.vmap(functools.partial(_outcome, setup, schedule))(given, ended)


def _begin(setup: Setup, schedule: Schedule, given: Given) -> tuple[state.Trial, Amounts | None]:
    """One trial's first state in the schedule's layout, and what its plasticity is given."""
    has_mask = not isinstance(given.wiring, Links)
    links = as_links(given.wiring, setup.net.sizes, schedule.room)
    wires = schedule.wire(links)

    def in_link_form(parameters: Parameters) -> Parameters:
        return dense_to_link_form(parameters, links) if has_mask else parameters

    def lay_out(parameters: Parameters) -> Params:
        return schedule.pack(in_link_form(parameters), wires)

    opt_state = given.opt_state
    if setup.optimizer.rule.elementwise:
        opt_state = _map_parameter_trees(lay_out, opt_state)
    trial = state.begin(setup.protocol, lay_out(given.params), wires, opt_state, len(setup.protocol.score_names(())))

    timing, amounts = setup.protocol.plasticity, given.amounts
    if timing and amounts:
        amounts = amounts._replace(
            first_counts=count_by_layer(links),
            first_parameters=in_link_form(given.params) if timing.has_rounds else None,
            final_parameters=amounts.final_parameters and in_link_form(amounts.final_parameters),
        )
    return trial, amounts


def _outcome(setup: Setup, schedule: Schedule, given: Given, trial: state.Trial) -> Outcome:
    """One trial's last state, in the user's form again."""
    learner, has_mask = trial.learner, not isinstance(given.wiring, Links)

    def wiring_of(wires: Wires) -> Wiring:
        if not setup.protocol.plasticity:
            return given.wiring
        return to_mask(wires.links) if has_mask else wires.links

    def in_users_form(params: Params, wires: Wires) -> Parameters:
        parameters = schedule.unpack(params, wires)
        return link_form_to_dense(parameters, wires.links) if has_mask else parameters

    def restore(before: Parameters, after: Params) -> Parameters:
        """The state of what is absent stays as it was given."""
        is_present = existing(wiring_of(learner.wires), setup.net.sizes)
        return jax.tree.map(jnp.where, is_present, in_users_form(after, learner.wires), before)

    opt_state = learner.opt_state
    if setup.optimizer.rule.elementwise:
        opt_state = _map_parameter_trees(restore, given.opt_state, opt_state)
    params, wiring = in_users_form(trial.kept.params, trial.kept_wires), wiring_of(trial.kept_wires)
    return Outcome(params, wiring, opt_state, learner.status, learner.epochs_run, trial.curves, trial.scores)


def _map_parameter_trees(function: Callable[..., PyTree], opt_state: OptState, *others: OptState) -> OptState:
    """Applies a function to each part of an optimiser's state that lies beside the parameters, such as a moment.

    Counts and keys are taken from the last state given.
    """

    def is_like_parameters(node: PyTree) -> bool:
        return isinstance(node, dict) and node.keys() == {"w", "b"}

    def apply(*nodes: PyTree) -> PyTree:
        return function(*nodes) if is_like_parameters(nodes[0]) else nodes[-1]

    return jax.tree.map(apply, opt_state, *others, is_leaf=is_like_parameters)
