"""The work behind `train`: all the trials of a user's `vmap`, on a sweep's backends and in its trial loop."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree, UInt32

from swjax.topology.links import Links
from swjax.training import state
from swjax.training.architecture import Architecture
from swjax.training.backends import choice
from swjax.training.backends.base import Backend
from swjax.training.batches import Batch
from swjax.training.data import Data, is_worth_gathering
from swjax.training.kernel.derivatives import with_derivatives_of
from swjax.training.optimizer.moments import map_beside_parameters
from swjax.training.optimizer.updater import OptState, update_cost
from swjax.training.parameters import Parameters, existing
from swjax.training.plasticity.timing import MAX_STEPS, Amounts
from swjax.training.pure.closed_optimizer import ClosedOptimizer, Constants
from swjax.training.pure.forms import Form, Wiring
from swjax.training.pure.reach import Reach, run_on_suited_backend
from swjax.training.stacks import in_tiles, over_all_trials, unshared
from swjax.training.trial import advance_tile

_PARAMETERS = {"w": 0, "b": 0}  # Only its structure counts.


class TrialArguments(NamedTuple):
    """All that `train` is given for one trial, but its patterns."""

    params: Parameters
    opt_state: OptState
    links: Links
    seed: UInt32[Array, ""]
    target_mse: Float[Array, ""] | None
    constants: Constants
    amounts: Amounts | None


class Outcome(NamedTuple):
    """One trial's result. The last wiring goes with the optimiser's state, and may be later than the kept one."""

    params: Parameters
    wiring: Wiring
    opt_state: OptState
    last_wiring: Wiring
    status: Int[Array, ""]
    epochs_run: Int[Array, ""]
    curves: Float[Array, "marks scores"]
    scores: Float[Array, " scores"]


@dataclasses.dataclass(frozen=True)
class Setup:
    """All that a call of `train` fixes in its program. Calls with equal setups and shapes share one."""

    form: Form
    net: Architecture
    reach: Reach
    protocol: state.Protocol
    optimizer: ClosedOptimizer
    epochs: int


@functools.partial(jax.jit, static_argnames="setup")
def train_trial(given: TrialArguments, x: Array, y: Array, setup: Setup) -> Outcome:
    """Trains on patterns that are the rows of `x` and `y`. The parameters come, and go back, in the user's form."""
    form = setup.form
    to_link_form = functools.partial(form.to_link_form, links=given.links)
    in_link_form = given._replace(
        params=to_link_form(given.params), opt_state=_map_moments(setup, to_link_form, given.opt_state)
    )

    def train(may_use_kernel: bool, *arguments: PyTree) -> Outcome:
        return over_all_trials(functools.partial(_train_stack, setup, may_use_kernel), arguments)

    # JAX cannot see into the kernel, so forward-mode derivatives of a whole trial come from another backend.
    done = with_derivatives_of(functools.partial(train, False), functools.partial(train, True))(in_link_form, x, y)
    last_wiring = form.wiring_of(done.last_wiring)

    def restore(before: Parameters, after: Parameters) -> Parameters:
        """The state of what is absent stays as it was given."""
        is_present = existing(last_wiring, setup.net.sizes)
        return jax.tree.map(jnp.where, is_present, form.from_link_form(after, done.last_wiring), before)

    return done._replace(
        params=form.from_link_form(done.params, done.wiring),
        wiring=form.wiring_of(done.wiring),
        opt_state=_map_moments(setup, restore, given.opt_state, done.opt_state),
        last_wiring=last_wiring,
    )


def _train_stack(setup: Setup, may_use_kernel: bool, count: int, stack: tuple[TrialArguments, Array, Array]) -> Outcome:
    given, x, y = stack
    _, n_rows, n_inputs = x.shape
    gathers_rows = is_worth_gathering(n_rows, n_inputs, setup.protocol.batch_size)
    as_data = functools.partial(_as_data, gathers_rows)
    if len(x) == len(y) == 1 and (count > 1 or gathers_rows):
        data, shared = Data(), as_data(x[0], y[0])
    else:
        data, shared = jax.vmap(as_data)(*unshared(count, (x, y))), Data()
    given = unshared(count, given)

    def choose(reach: Reach) -> Backend:
        work = reach.work(
            setup.net,
            n_rows=n_rows,
            batch=setup.protocol.batch_size or n_rows,
            n_trials=count,
            epochs=setup.epochs,
            update_cost=update_cost(given.opt_state, given.params),
            layered_update=not setup.optimizer.updater.elementwise,
            gathers_rows=gathers_rows,
            may_use_kernel=may_use_kernel and x.dtype == jnp.float32,
        )
        timing = setup.protocol.plasticity
        return choice.choose_backend(timing.applied_to(work) if timing else work)

    run = functools.partial(_train_on, setup, given, data, shared)
    return run_on_suited_backend(setup.reach, given.links, choose, run)


def _as_data(gathers_rows: bool, x: Array, y: Array) -> Data:
    if gathers_rows:
        return Data(x=x, y=y, numbers={"train": jnp.arange(len(x), dtype=jnp.int32)})
    return Data(ready={"train": Batch(x.T, y.T)})


def _train_on(setup: Setup, given: TrialArguments, data: Data, shared: Data, backend: Backend) -> Outcome:
    before_any_round = -MAX_STEPS
    epochs = state.Epochs(*jnp.array([before_any_round, setup.epochs, setup.epochs], jnp.int32))

    def advance(tile: tuple[state.Trial, state.Problem]) -> state.Trial:
        return advance_tile(backend, setup.protocol, setup.optimizer.updater, *tile, shared, epochs)

    trials = backend.map_trials(functools.partial(_begin, setup, backend), given)
    problems = state.Problem(data, given.constants, given.seed, given.target_mse, amounts=given.amounts)
    ended = in_tiles(advance, (trials, problems), backend.tile, backend.trial_axis)
    return jax.vmap(functools.partial(_outcome, setup, backend))(ended)


def _begin(setup: Setup, backend: Backend, given: TrialArguments) -> state.Trial:
    """One trial's first state, in the backend's layout."""
    wires = backend.wire(given.links)
    pack = functools.partial(backend.pack, wires=wires)
    opt_state = _map_moments(setup, pack, given.opt_state)
    return state.begin(setup.protocol, pack(given.params), wires, opt_state, setup.protocol.score_names(()))


def _outcome(setup: Setup, backend: Backend, trial: state.Trial) -> Outcome:
    """One trial's last state, in link form again."""
    learner = trial.learner
    unpack = functools.partial(backend.unpack, wires=learner.wires)
    return Outcome(
        params=backend.unpack(trial.kept.params, trial.kept_wires),
        wiring=trial.kept_wires.links,
        opt_state=_map_moments(setup, unpack, learner.opt_state, like=learner.params),
        last_wiring=learner.wires.links,
        status=learner.status,
        epochs_run=learner.epochs_run,
        curves=trial.curves,
        scores=trial.scores,
    )


def _map_moments(
    setup: Setup, function: Callable[..., PyTree], *states: OptState, like: PyTree = _PARAMETERS
) -> OptState:
    """Converts what an optimiser's state holds beside the parameters, unless it sees them in the user's own form."""
    return map_beside_parameters(function, like, *states) if setup.optimizer.updater.elementwise else states[-1]
