"""The work behind `apply` and `train_step`: one pass, or both, over a user's parameters.

A mask's parameters are sliced straight into dense layers, since listing its links in every step would cost more than it
saves. The quick schedules gather the trials of a `vmap` by a rule that JAX cannot transpose, so derivatives come from
a slower schedule that it can.
"""

import dataclasses
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from swjax.arithmetic import ceil_div
from swjax.topology.links import Links
from swjax.training.architecture import Architecture
from swjax.training.batches import Batch
from swjax.training.objective import Objective, Signals
from swjax.training.parameters import Parameters, dense_to_layers, layers_to_dense
from swjax.training.pure.bounds import Bounds, Wiring, choose_schedules, run_first_that_fits, work_within
from swjax.training.pure.stacks import in_tiles, over_all_trials, unshared
from swjax.training.schedules import choice
from swjax.training.schedules.base import Params, Schedule, Wires
from swjax.training.schedules.matmul import Matmul
from swjax.training.schedules.plain import Plain

# A user's loop calls `train_step` many times, so its speed matters more than its compilation.
_STEPS_OF_A_LOOP = 100_000
# Beyond this, a block of weights for each pair of layers takes too long to compile.
_MOST_LAYERS_APART = 16

Outputs = Float[Array, "outputs patterns"]
# What a schedule computes for one trial, from its parameters, wires and batch.
Pass = Callable[[Schedule, Params, Wires | None, Batch], tuple[PyTree, Params | None]]


def guesses_for_passes(guesses: tuple[Bounds, ...], wiring: Wiring) -> tuple[Bounds, ...]:
    """A mask runs in dense layers here, so the number of its links does not matter."""
    if isinstance(wiring, Links):
        return guesses
    *special, general = guesses
    return tuple(bounds._replace(room=None) for bounds in [*(guess for guess in special if not guess.within), general])


@functools.partial(jax.jit, static_argnames=("net", "guesses"))
def outputs(params: Parameters, wiring: Wiring, x: Array, net: Architecture, guesses: tuple[Bounds, ...]) -> Outputs:
    """The network's outputs for inputs [input, pattern]."""
    batch = Batch(x, jnp.zeros((0, x.shape[1]), x.dtype))
    if isinstance(wiring, Links):
        return _quickly(_forward, net, guesses, 1, (params, wiring, batch))[0]
    return _differentiably(_forward, net, guesses, params, wiring, batch)[0]


@functools.partial(jax.jit, static_argnames=("net", "guesses"))
def loss_and_gradient(
    params: Parameters, wiring: Wiring, batch: Batch, net: Architecture, guesses: tuple[Bounds, ...]
) -> tuple[Array, Parameters]:
    """The summed loss, and its gradient in the parameters' form. That may hold anything for absent links."""
    return _quickly(_both_passes, net, guesses, _STEPS_OF_A_LOOP, (params, wiring, batch))


@functools.partial(jax.jit, static_argnames=("net", "guesses"))
def signals_and_gradient(
    params: Parameters, wiring: Wiring, batch: Batch, net: Architecture, guesses: tuple[Bounds, ...]
) -> tuple[Signals, Parameters]:
    """All that a change of wiring may look at."""
    return _quickly(_signals, net, guesses, 1, (params, wiring, batch))


def _signals(schedule: Schedule, params: Params, wires: Wires | None, batch: Batch) -> tuple[Signals, Params]:
    objective = Objective(schedule, wires)  # type: ignore[arg-type]
    return objective.signals(params, batch), objective.evaluate(params, batch).grads


def _forward(schedule: Schedule, params: Params, wires: Wires | None, batch: Batch) -> tuple[Outputs, None]:
    size = schedule.block_size(batch.size)
    if size == batch.size:
        return schedule.forward(params, wires, batch)[0].value, None  # type: ignore[arg-type]

    def add_block(number: Array, outputs: Outputs) -> Outputs:
        block = schedule.forward(params, wires, batch.window(number, size))[0].value  # type: ignore[arg-type]
        return jax.lax.dynamic_update_slice_in_dim(outputs, block, number * size, axis=1)  # A last block moves back.

    blank = jnp.zeros((schedule.net.sizes[-1], *batch.x.shape[1:]), batch.x.dtype)
    return jax.lax.fori_loop(0, ceil_div(batch.size, size), add_block, blank), None


def _both_passes(schedule: Schedule, params: Params, wires: Wires | None, batch: Batch) -> tuple[Array, Params]:
    evaluation = Objective(schedule, wires).evaluate(params, batch)  # type: ignore[arg-type]
    return evaluation.loss, evaluation.grads


def _quickly(run: Pass, net: Architecture, guesses: tuple[Bounds, ...], n_calls: int, arguments: tuple) -> PyTree:
    """Runs a pass for all the trials of any `vmap` at once, on the schedule that suits so many calls."""

    @jax.custom_jvp
    def quick(*arguments: PyTree) -> PyTree:
        return over_all_trials(functools.partial(_run_stack, run, net, guesses, n_calls), arguments)

    quick.defjvp(functools.partial(jax.jvp, functools.partial(_differentiably, run, net, guesses)))
    return quick(*arguments)


def _run_stack(
    run: Pass, net: Architecture, guesses: tuple[Bounds, ...], n_calls: int, count: int, stack: tuple
) -> PyTree:
    _, wiring, batch = stack
    n_patterns = batch.x.shape[-1]

    def choose(bounds: Bounds) -> Schedule:
        work = work_within(bounds, net, n_rows=n_patterns, batch=n_patterns, n_trials=count, epochs=n_calls)
        if isinstance(wiring, Links):
            return choice.choose_schedule(work)
        work = dataclasses.replace(work, net=_in_dense_layers(bounds, net))
        return choice.choose_schedule(work, [kind for kind in choice.SCHEDULES.values() if not kind.holds_any_link])

    def run_on(schedule: Schedule) -> PyTree:
        def on_tile(tile: tuple) -> PyTree:
            return schedule.over_tile(lambda trial, _: run(schedule, *trial), tile, None)

        params, wiring, batch = unshared(count, stack)
        laid_out, wires = schedule.map_trials(lambda trial: _lay_out(schedule, *trial), (params, wiring))
        result, grads = in_tiles(schedule, on_tile, (laid_out, wires, batch))
        return result, _in_users_form(schedule, grads, wires)

    return run_first_that_fits(wiring, net.sizes, choose_schedules(guesses, choose), run_on)


def _differentiably(
    run: Pass, net: Architecture, guesses: tuple[Bounds, ...], params: Parameters, wiring: Wiring, batch: Batch
) -> PyTree:
    def choose(bounds: Bounds) -> Schedule:
        if isinstance(wiring, Links):
            return Plain(dataclasses.replace(net, within=bounds.within), room=wiring.room)
        return Matmul(_in_dense_layers(bounds, net))

    def run_on(schedule: Schedule) -> PyTree:
        laid_out, wires = _lay_out(schedule, params, wiring)
        result, grads = run(schedule, laid_out, wires, batch)
        return result, _in_users_form(schedule, grads, wires)

    return run_first_that_fits(wiring, net.sizes, choose_schedules(guesses, choose), run_on)


def _in_dense_layers(bounds: Bounds, net: Architecture) -> Architecture:
    """The layers that a mask's parameters are sliced into."""
    is_deep = len(net.sizes) > _MOST_LAYERS_APART
    return net.merged() if bounds.within or is_deep else bounds.applied_to(net)


def _lay_out(schedule: Schedule, params: Parameters, wiring: Wiring) -> tuple[Params, Wires | None]:
    if isinstance(wiring, Links):
        wires = schedule.wire(wiring)
        return schedule.pack(params, wires), wires
    return schedule.from_layers(dense_to_layers(params, schedule.net), schedule.net), None


def _in_users_form(schedule: Schedule, grads: Params | None, wires: Wires | None) -> Parameters | None:
    if grads is None:
        return None
    if wires is not None:
        return schedule.unpack(grads, wires)
    layered = schedule.as_layers(grads, schedule.net)
    assert layered is not None
    return layers_to_dense(layered, schedule.net)
