"""The work behind `train_step` and `train`: all the trials of a user's `vmap`, on a sweep's schedules."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from swjax.topology.batching import batch_max
from swjax.topology.layers import count_possible_links, count_regular_links, forward_pairs, spans
from swjax.training import trial
from swjax.training.architecture import Architecture, Dense, keep, parameter_masks, reach
from swjax.training.batches import Batch
from swjax.training.objective import Objective
from swjax.training.schedules.base import Hardware, Schedule, Wires, Work
from swjax.training.schedules.choice import SCHEDULES, choose_schedule, simd_width
from swjax.training.schedules.links import Links
from swjax.training.schedules.matmul import Matmul
from swjax.training.stacks import in_tiles, over_all_trials, unshared
from swjax.training.step import Rule, is_elementwise, optax_rule, scalar_like, update_cost, update_shapes

# A user's loop calls `train_step` many times, so its speed matters more than its compilation.
_STEPS_OF_A_LOOP = 100_000
# Beyond this a block of weights for each pair of layers takes too long to compile.
_MOST_LAYERS_APART = 16


class Inputs(NamedTuple):
    """All that `train` is given for one trial."""

    params: Dense
    opt_state: Any
    mask: Array
    batch: Batch
    order_seed: Array
    target_mse: Array
    constants: list[Array]  # What the optimiser closes over, which `vmap` may be tracing.


class Outcome(NamedTuple):
    params: Dense
    opt_state: Any
    status: Array
    epochs_run: Array
    curves: Array


def for_any_mask(net: Architecture, masks: Array, by_layer: Callable[[], Any], general: Callable[[], Any]) -> Any:
    """`general()` if any of the masks has a link within a layer. Tracing hides that, so both may be compiled."""
    within = forward_pairs(net.sizes) & (spans(net.sizes) == 0)
    if not isinstance(masks, jax.core.Tracer):
        return general() if (np.asarray(masks) & within).any() else by_layer()
    if not within.any():
        return by_layer()
    return jax.lax.cond(batch_max((masks & jnp.broadcast_to(within, masks.shape)).sum()) > 0, general, by_layer)


def outputs(params: Dense, mask: Array, x: Array, net: Architecture) -> Array:
    """[output, pattern], in operations that JAX can differentiate."""
    general = functools.partial(_outputs, params, mask, x, net.merged())
    if len(net.sizes) > _MOST_LAYERS_APART:
        return general()
    return for_any_mask(net, mask, functools.partial(_outputs, params, mask, x, net), general)


@functools.partial(jax.jit, static_argnames="net")
def _outputs(params: Dense, mask: Array, x: Array, net: Architecture) -> Array:
    schedule = Matmul(net)
    wires = schedule.wire(mask)
    return schedule.forward(keep(wires.present, schedule.pack(params, wires)), wires, x)[0].value


@functools.partial(jax.jit, static_argnames="net")
def loss_and_gradient(params: Dense, mask: Array, batch: Batch, net: Architecture) -> tuple[Array, Dense]:
    """The gradient may hold anything for absent links."""
    general = Matmul(net.merged())

    def of_stack(count: int, stack: Any) -> tuple[Array, Dense]:
        def on(schedule: Schedule) -> tuple[Array, Dense]:
            return _gradients(schedule, unshared(count, stack))

        work = _work(net, batch.size, batch.size, count, _STEPS_OF_A_LOOP)
        in_general = functools.partial(on, Matmul.propose(dataclasses.replace(work, net=general.net)))
        if len(net.sizes) > _MOST_LAYERS_APART:
            return in_general()
        # Listing the links anew in every step would cost more than it saves.
        schedule = choose_schedule(work, [kind for kind in SCHEDULES.values() if kind is not Links])
        return for_any_mask(net, stack[1], functools.partial(on, schedule), in_general)

    @jax.custom_jvp
    def quick(*arguments: Any) -> tuple[Array, Dense]:
        return over_all_trials(of_stack, arguments)

    def plain(*arguments: Any) -> tuple[Array, Dense]:
        results = _gradients(general, jax.tree.map(lambda leaf: leaf[None], arguments))
        return jax.tree.map(lambda leaf: leaf[0], results)

    quick.defjvp(functools.partial(jax.jvp, plain))  # JAX cannot transpose a custom batching rule.
    return quick(params, mask, batch)


def _gradients(schedule: Schedule, stack: tuple[Dense, Array, Batch]) -> tuple[Array, Dense]:
    def evaluate(own: tuple[Any, Wires, Batch], _: None) -> tuple[Array, Any]:
        params, wires, batch = own
        evaluation = Objective(schedule, wires).evaluate(params, batch)
        return evaluation.loss, evaluation.grads

    dense, mask, batch = stack
    wires = schedule.wire(mask)
    params = keep(wires.present, schedule.pack(dense, wires))
    loss, grads = in_tiles(schedule, lambda tile: schedule.over_tile(evaluate, tile, None), (params, wires, batch))
    return loss, schedule.unpack(grads, wires)


def train(
    given: Inputs, optimizer: optax.GradientTransformation, net: Architecture, protocol: trial.Protocol, epochs: int
) -> Outcome:
    rule, constants = _closed_rule(optimizer, given.params)
    n_rows = given.batch.size
    cost = update_cost(given.opt_state, given.params)

    def of_stack(count: int, stack: Inputs) -> Outcome:
        shares_data = count > 1 and len(stack.batch.x) == len(stack.batch.y) == 1
        shared = {"train": jax.tree.map(lambda leaf: leaf[0], stack.batch)} if shares_data else {}
        own = stack._replace(batch=None) if shares_data else stack  # type: ignore[arg-type]

        def on(work: Work) -> Outcome:
            return _train_stack(choose_schedule(work), protocol, rule, shared, epochs, unshared(count, own))

        work = _work(net, n_rows, protocol.batch_size or n_rows, count, epochs)
        work = dataclasses.replace(work, update_cost=cost, layered_update=not rule.elementwise)
        if not isinstance(given.mask, jax.core.Tracer):
            return on(_for_mask(work, np.asarray(given.mask)))
        general = dataclasses.replace(work, net=dataclasses.replace(net, within=True))
        if isinstance(choose_schedule(work), Links):
            return on(general)
        return for_any_mask(net, stack.mask, functools.partial(on, work), functools.partial(on, general))

    return jax.jit(functools.partial(over_all_trials, of_stack))(given._replace(constants=constants))


def _train_stack(
    schedule: Schedule, protocol: trial.Protocol, rule: Rule, shared: trial.Data, epochs: int, stack: Inputs
) -> Outcome:
    def is_dense(node: Any) -> bool:
        """An elementwise optimiser's state holds trees like the parameters, which move to the schedule's layout."""
        return rule.elementwise and isinstance(node, dict) and node.keys() == stack.params.keys()

    def restored(before: Any, after: Any) -> Any:
        if not is_dense(before):
            return after
        present = parameter_masks(stack.mask, schedule.net.sizes)
        return jax.tree.map(jnp.where, present, schedule.unpack(after, wires), before)

    def packed(node: Any) -> Any:
        return schedule.pack(node, wires) if is_dense(node) else node

    wires = schedule.wire(stack.mask)
    params = keep(wires.present, schedule.pack(stack.params, wires))
    opt_state = jax.tree.map(packed, stack.opt_state, is_leaf=is_dense)
    trials = jax.vmap(functools.partial(trial.begin, n_scores=len(protocol.score_names(()))))(params, opt_state)
    data = {} if shared else {"train": stack.batch}
    no_early_stop = jnp.zeros_like(stack.target_mse)
    problems = trial.Problem(wires, data, None, stack.constants, stack.order_seed, stack.target_mse, no_early_stop)
    span = trial.Epochs(jnp.int32(-1), jnp.int32(epochs), jnp.int32(epochs))

    def advance(tile: tuple[trial.Trial, trial.Problem]) -> trial.Trial:
        return trial.advance_tile(schedule, protocol, rule, *tile, shared, span)

    done = in_tiles(schedule, advance, (trials, problems))
    opt_state = jax.tree.map(restored, stack.opt_state, done.learner.opt_state, is_leaf=is_dense)
    learner = done.learner
    return Outcome(schedule.unpack(done.kept, wires), opt_state, learner.status, learner.epochs_run, done.curves)


def _closed_rule(optimizer: optax.GradientTransformation, params: Dense) -> tuple[Rule, list[Array]]:
    """The optimiser as a rule whose arguments are the arrays that it closes over."""
    rule = optax_rule(lambda _: optimizer)
    elementwise = is_elementwise(rule, None, params)
    _, *shapes = update_shapes(rule, None, scalar_like(params) if elementwise else params, with_places=elementwise)
    program, results = jax.make_jaxpr(functools.partial(rule.update, None), return_shape=True)(*shapes)

    def update(constants: list[Array], *arguments: Any) -> Any:
        flat = jax.core.eval_jaxpr(program.jaxpr, constants, *jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(results), flat)

    def init(_constants: list[Array], _params: Any) -> Any:
        """Only its shapes are asked for."""
        return jax.tree.map(jnp.zeros_like, results[1])

    return Rule(init, update, elementwise), list(program.consts)


def _for_mask(work: Work, mask: np.ndarray) -> Work:
    """One mask that is known needs room for no more than its own links."""
    span, within = reach(mask, work.net.sizes)
    net, n_links = dataclasses.replace(work.net, span=span, within=within), int(mask.sum())
    return dataclasses.replace(work, net=net, mean_links=n_links, most_links=n_links)


def _work(net: Architecture, n_rows: int, batch: int, count: int, epochs: int) -> Work:
    """Tracing hides the masks, so there is room for any, and they are taken to have the regular network's links."""
    room = count_possible_links(net.sizes) + sum(size * (size - 1) // 2 for size in net.sizes[1:])
    hardware = Hardware(jax.default_backend(), simd=simd_width())
    return Work(net, count_regular_links(net.sizes), room, n_rows, batch, count, epochs, hardware, has_options=False)
