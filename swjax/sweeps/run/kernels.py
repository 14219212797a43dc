"""The compiled functions of a program: trials' first states, and a tile's training."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from swjax.optim.hashing import seed_of
from swjax.sweeps.batched import Batched, CompiledOnce
from swjax.sweeps.plan.groups import Program
from swjax.sweeps.streams import key_of
from swjax.topology.layers import Sizes
from swjax.training import trial
from swjax.training.batches import Batch
from swjax.training.loss import loss_and_gradient
from swjax.training.network import Architecture, Dense, Layered
from swjax.training.schedule import Schedule, compiler_options, settle
from swjax.training.single import init_params, parameter_masks
from swjax.training.step import keep, masked_update
from swjax.training.trial import Problem, Trial


class Given(NamedTuple):
    """What each trial is given, and never changes. `data` is None where all trials share theirs."""

    words: Any
    masks: Layered
    data: dict[str, Batch] | None
    unit: Any
    values: dict[str, Any]  # The hyper-parameters and stopping thresholds.


@functools.lru_cache(maxsize=128)
def initializer(sizes: Sizes) -> Batched:
    """(key words, mask, init_scale) -> dense parameters, and their masks."""

    def initialize(each: tuple[Array, Array, Array], _: None) -> tuple[Dense, Dense]:
        words, mask, init_scale = each
        return init_params(key_of(words, "weights"), mask, sizes, init_scale), parameter_masks(mask, sizes)

    return Batched(initialize, sum(sizes), optimize=True)


@functools.lru_cache(maxsize=128)
def gradient_norms(net: Architecture) -> Batched:
    """(parameters, masks, own batch), shared batch -> the norm of each layer's gradient."""

    def norms(each: tuple[Layered, Layered, Batch], shared: Batch | None) -> Array:
        params, masks, own = each
        grads = keep(masks, loss_and_gradient(params, own or shared, net, Schedule(block=512))[1])
        return jnp.sqrt(jnp.stack([(layer["w"] ** 2).sum() + (layer["b"] ** 2).sum() for layer in grads]))

    return Batched(norms, sum(net.sizes))


@functools.lru_cache(maxsize=128)
def starter(program: Program) -> Batched:
    """(parameters, given), shared data -> the trial before epoch 0."""

    def start(each: tuple[Layered, Given], shared: dict[str, Batch] | None) -> Trial:
        params, given = each
        opt_state = _build(program, given.words, given.values).init(params)
        return trial.begin(params, _without_keys(opt_state), program.protocol, _problem(given, shared, given.words))

    return Batched(start, sum(program.protocol.net.sizes))


@functools.lru_cache(maxsize=128)
def trainer(program: Program) -> CompiledOnce:
    """state, given, shared data, epoch, until, limit -> state; for one tile, laid out as its schedule says."""
    schedule = program.protocol.schedule
    advance = functools.partial(_advance, program)
    if schedule.layout == "matmul":
        advance = jax.vmap(advance, (0, 0, None, None, None, None))  # type: ignore[assignment]
    return CompiledOnce(advance, compiler_options=compiler_options(schedule.layout, program.platform))


def _advance(
    program: Program,
    state: Trial,
    given: Given,
    shared: dict[str, Batch] | None,
    epoch: Array,
    until: Array,
    limit: Array,
) -> Trial:
    in_lanes = program.protocol.schedule.layout == "lanes"
    words = jnp.moveaxis(given.words, -1, 0) if in_lanes else given.words
    if in_lanes:
        shared = jax.tree.map(lambda leaf: leaf[..., None], shared)
    step: Any = functools.partial(_step, program)
    if in_lanes and not program.optimizer.built_in:  # The built-in ones are elementwise, and faster left in lanes.
        step = jax.vmap(step, (0, *[-1] * 6), -1)

    def update(grads: Layered, *rest: Any) -> tuple[Layered, Any]:
        # Plain descent reads each gradient once, so there its sum is best fused with the update.
        grads = grads if program.optimizer.stateless else settle(grads, program.protocol.schedule)
        return step(words, given.values, grads, *rest)

    with jax.numpy_rank_promotion("allow"):  # Each trial's scalars broadcast along the lanes.
        return trial.advance(state, _problem(given, shared, words), epoch, until, limit, program.protocol, update)


def _step(
    program: Program,
    words: Array,
    values: dict[str, Array],
    grads: Layered,
    opt_state: Any,
    params: Layered,
    *rest: Any,
) -> tuple[Layered, Any]:
    optimizer = _build(program, words, values)
    if not program.optimizer.built_in:
        opt_state = _with_keys(opt_state, like=optimizer.init(params))
    params, opt_state = masked_update(optimizer, grads, opt_state, params, *rest)
    return params, _without_keys(opt_state)


def _build(program: Program, words: Array, values: dict[str, Array]) -> Any:
    hyperparameters = {name: values[name] for name in program.optimizer.hyperparameters}
    return program.optimizer.build(key_of(words, "optimizer"), hyperparameters)


def _problem(given: Given, shared: Any, words: Array) -> Problem:
    thresholds = given.values["target_mse"], given.values["max_generalization_loss"]
    return Problem(given.masks, given.data or shared, given.unit, seed_of(key_of(words, "order")), *thresholds)


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(getattr(leaf, "dtype", float), jax.dtypes.prng_key)


def _without_keys(state: Any) -> Any:
    """Typed keys as plain words, which NumPy can move between tiles and save."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, state)


def _with_keys(state: Any, like: Any) -> Any:
    def restore(leaf: Array, model: Array) -> Array:
        return jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(model)) if _is_key(model) else leaf

    return jax.tree.map(restore, state, like)
