"""The work behind `apply`, `train_step` and `update_wiring`: one pass, or both, over a user's parameters.

These run once for each of a user's steps. Sorting a mask's links and gathering its weights as often would cost more
than the passes, so here, and only here, a mask's weights are sliced straight into dense layers.

The quick backends gather the trials of a `vmap` by a rule that JAX cannot transpose. Their derivatives come from a
backend that it can, but for the gradient of `outputs` on the kernel, which is the kernel's backward pass.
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
from swjax.training.backends import choice
from swjax.training.backends.base import Backend, Params, Wires
from swjax.training.backends.kernel import Kernel
from swjax.training.backends.matmul import Matmul
from swjax.training.backends.plain import Plain
from swjax.training.batches import Batch, Patterns, Selection
from swjax.training.kernel.derivatives import with_backward_pass, with_derivatives_of
from swjax.training.losses import through_outputs
from swjax.training.objective import Objective, Signals
from swjax.training.parameters import Parameters, dense_to_layers, layers_to_dense
from swjax.training.pure.reach import Reach, run_on_suited_backend
from swjax.training.stacks import in_tiles, over_all_trials, unshared, varying_together

# A user's loop calls `train_step` many times, so its speed matters more than its compilation.
_STEPS_OF_A_LOOP = 100_000
_CALLS_OF_OTHER_PASSES = 1000
# Beyond this, a block of weights for each pair of layers takes too long to compile.
_MOST_LAYERS_APART = 16

Outputs = Float[Array, "outputs patterns"]
OutputRows = Float[Array, "patterns outputs"]
# Whether a gradient is asked for, of the parameters and of the inputs.
Wanted = tuple[PyTree[bool], bool]
# What a backend computes for one trial, from its parameters, wires and batch.
Pass = Callable[[Backend, Params, Wires | None, Patterns], tuple[PyTree, Params | None]]


@functools.partial(jax.jit, static_argnames=("net", "reach"))
def outputs(params: Parameters, links: Links, x: Array, net: Architecture, reach: Reach) -> OutputRows:
    """The network's outputs for inputs [pattern, input]."""
    kernel = Kernel.propose(reach.work(net, **_facts(params, len(x), n_trials=1, n_calls=1)))

    def differentiably(varying: tuple[Parameters, Array], links: Links) -> OutputRows:
        params, x = varying
        return _differentiably(_forward, net, reach, params, links, x, x[:, :0])[0].T

    def quickly(varying: tuple[Parameters, Array], links: Links) -> OutputRows:
        params, x = varying
        columns = _quickly(_forward, net, reach, _CALLS_OF_OTHER_PASSES, params, links, x, x[:, :0])[0]
        return kernel.calls.turned(columns) if kernel else columns.T

    # Under `shard_map`, this sums the gradient of whatever the devices share.
    varying = varying_together((params, x), links)
    if _is_dense(params):
        return differentiably(varying, links)
    if kernel is None:
        return quickly(varying, links)
    forward, backward = functools.partial(_forward_and_save, kernel), functools.partial(_backward_from_saved, kernel)
    return with_backward_pass(quickly, differentiably, forward, backward)(varying, links)


@functools.partial(jax.jit, static_argnames=("net", "reach"))
def loss_and_gradient(
    params: Parameters, links: Links, x: Array, y: Array, net: Architecture, reach: Reach
) -> tuple[Array, Parameters]:
    """The summed loss, and its gradient in the parameters' form. That may hold anything for absent links."""
    return _quickly(_both_passes, net, reach, _STEPS_OF_A_LOOP, params, links, x, y)


@functools.partial(jax.jit, static_argnames=("net", "reach"))
def signals_and_gradient(
    params: Parameters, links: Links, x: Array, y: Array, net: Architecture, reach: Reach
) -> tuple[Signals, Parameters]:
    """All that a change of wiring may look at."""
    return _quickly(_signals, net, reach, _CALLS_OF_OTHER_PASSES, params, links, x, y)


# A look inside a trained network. These always use the kernel, so call them `on_host`, with float32 in link form.


@functools.partial(jax.jit, static_argnames="net")
def neuron_values(params: Parameters, links: Links, x: Array, net: Architecture) -> Float[Array, "patterns neurons"]:
    """The value of every neuron, for inputs [pattern, input]."""
    kernel = Kernel.on_this_cpu(net, links.room)
    y, (*_, values) = _forward_and_save(kernel, (params, x), links, wanted=(False, False))
    # The kernel's own rows for the outputs lack any softmax.
    return jnp.concatenate([_joined(kernel, values, len(x), net.n_neurons - net.sizes[-1]), y], axis=1)


@functools.partial(jax.jit, static_argnames="net")
def input_gradients(
    params: Parameters, links: Links, x: Array, by_outputs: OutputRows, net: Architecture
) -> Float[Array, "patterns inputs"]:
    """A derivative by the inputs, from that by the outputs."""
    kernel = Kernel.on_this_cpu(net, links.room)
    of_inputs_alone = False, True
    _, saved = _forward_and_save(kernel, (params, x), links, of_inputs_alone)
    return _backward_from_saved(kernel, saved, by_outputs, of_inputs_alone)[1]


# The passes of one trial.


def _signals(backend: Backend, params: Params, wires: Wires | None, batch: Patterns) -> tuple[Signals, Params]:
    objective = Objective(backend, wires)  # type: ignore[arg-type]
    return objective.signals(params, batch), objective.evaluate(params, batch).grads


def _both_passes(backend: Backend, params: Params, wires: Wires | None, batch: Patterns) -> tuple[Array, Params]:
    evaluation = Objective(backend, wires).evaluate(params, batch)  # type: ignore[arg-type]
    return evaluation.loss, evaluation.grads


def _forward(backend: Backend, params: Params, wires: Wires | None, batch: Patterns) -> tuple[Outputs, None]:
    size = backend.block_size(batch.size)

    def add_block(number: Array, outputs: Outputs) -> Outputs:
        block = backend.forward(params, wires, backend.gather(batch.window(number, size)))[0].value  # type: ignore[arg-type]
        return jax.lax.dynamic_update_slice_in_dim(outputs, block, number * size, axis=1)  # A last block moves back.

    blank = jnp.zeros_like(batch.y, shape=(backend.net.sizes[-1], batch.size, *batch.y.shape[2:]))
    return jax.lax.fori_loop(0, ceil_div(batch.size, size), add_block, blank), None


# The kernel's two passes, on either side of a user's own loss.


def _in_blocks(kernel: Kernel, rows: Float[Array, "patterns ..."]) -> Array:
    """The patterns in equal blocks on a new first axis. Zeros fill the last."""
    size = kernel.block_size(len(rows))
    filling = [(0, -len(rows) % size)] + [(0, 0)] * (rows.ndim - 1)
    return jnp.pad(rows, filling).reshape(-1, size, *rows.shape[1:])


def _joined(kernel: Kernel, blocks: Float[Array, "blocks rows width"], n_patterns: int, n_neurons: int) -> Array:
    """The first neurons of the kernel's tables for each block, as one [pattern, neuron]."""
    turned = jax.vmap(lambda block: kernel.calls.turned(block, n_neurons))(blocks)
    return turned[:, : kernel.block_size(n_patterns)].reshape(-1, n_neurons)[:n_patterns]


def _forward_and_save(
    kernel: Kernel, varying: tuple[Parameters, Array], links: Links, wanted: Wanted
) -> tuple[OutputRows, PyTree]:
    params, x = varying
    _, wants_inputs = wanted
    wires = dataclasses.replace(kernel, reaches_inputs=wants_inputs).wire(links)
    weights = kernel.pack(params, wires)

    def of_block(numbers: Array) -> tuple[Outputs, Array]:
        output, values = kernel.forward(weights, wires, kernel.gather(Selection(x, x[:, :0], numbers)))
        return output.value, values

    blocks, values = jax.lax.map(of_block, _in_blocks(kernel, jnp.arange(len(x), dtype=jnp.int32)))
    return _joined(kernel, blocks, len(x), kernel.net.sizes[-1]), (weights, wires, blocks, values)


def _backward_from_saved(
    kernel: Kernel, saved: PyTree, cotangent: OutputRows, wanted: Wanted
) -> tuple[Parameters, Array]:
    weights, wires, outputs, values = saved
    _, wants_inputs = wanted
    net = kernel.net
    kernel = dataclasses.replace(kernel, reaches_inputs=wants_inputs)

    def add_block(total: Array, block: tuple[Outputs, Array, OutputRows]) -> tuple[Array, Array]:
        outputs, values, cotangent = block
        loss_deltas = through_outputs(net.output_activation, outputs, kernel.calls.turned(cotangent))
        grads, deltas = kernel.backward(weights, wires, values, loss_deltas)
        return total + grads, deltas

    blocks = outputs, values, _in_blocks(kernel, cotangent)
    grads, deltas = jax.lax.scan(add_block, jnp.zeros_like(weights), blocks)
    of_inputs = len(cotangent), net.sizes[0]
    by_inputs = _joined(kernel, deltas, *of_inputs) if wants_inputs else jnp.zeros_like(cotangent, shape=of_inputs)
    return kernel.unpack(grads, wires), by_inputs


# Running a pass on a backend.


def _quickly(run: Pass, net: Architecture, reach: Reach, n_calls: int, *arguments: PyTree) -> PyTree:
    """Runs a pass for all the trials of any `vmap` at once, on the backend that suits so many calls."""

    def quick(*arguments: PyTree) -> PyTree:
        return over_all_trials(functools.partial(_run_stack, run, net, reach, n_calls), arguments)

    arguments = varying_together(arguments)  # Under `shard_map`, the two ways must give results of one type.
    return with_derivatives_of(functools.partial(_differentiably, run, net, reach), quick)(*arguments)


def _run_stack(run: Pass, net: Architecture, reach: Reach, n_calls: int, count: int, stack: tuple) -> PyTree:
    params, links, x, _ = stack

    def choose(reach: Reach) -> Backend:
        work = reach.work(net, **_facts(params, x.shape[1], count, n_calls))
        if not _is_dense(params):
            return choice.choose_backend(work)
        work = dataclasses.replace(work, net=_in_dense_layers(reach, net), may_be_sparse=False)
        return choice.choose_backend(work, [kind for kind in choice.BACKENDS.values() if not kind.holds_any_link])

    def run_on(backend: Backend) -> PyTree:
        def on_tile(tile: tuple) -> PyTree:
            return backend.over_tile(lambda trial, _: run(backend, *trial), tile, None)

        laid_out, wires, patterns = backend.map_trials(lambda trial: _lay_out(backend, *trial), unshared(count, stack))
        result, grads = in_tiles(on_tile, (laid_out, wires, patterns), backend.tile, backend.trial_axis)
        return result, _in_users_form(backend, grads, wires)

    return run_on_suited_backend(reach, links, choose, run_on)


def _differentiably(
    run: Pass, net: Architecture, reach: Reach, params: Parameters, links: Links, x: Array, y: Array
) -> PyTree:
    def choose(reach: Reach) -> Backend:
        if _is_dense(params):
            return Matmul(_in_dense_layers(reach, net))
        return Plain(dataclasses.replace(net, within=bool(reach.within)), room=links.room)

    def run_on(backend: Backend) -> PyTree:
        laid_out, wires, patterns = _lay_out(backend, params, links, x, y)
        result, grads = run(backend, laid_out, wires, patterns)
        return result, _in_users_form(backend, grads, wires)

    return run_on_suited_backend(reach, links, choose, run_on)


def _facts(params: Parameters, n_patterns: int, n_trials: int, n_calls: int) -> dict[str, int]:
    sizes = {"n_rows": n_patterns, "batch": n_patterns, "n_trials": n_trials, "epochs": n_calls}
    return sizes | {"may_use_kernel": params["w"].dtype == jnp.float32, "wires_each_step": True}


def _is_dense(params: Parameters) -> bool:
    return params["w"].ndim > params["b"].ndim


def _in_dense_layers(reach: Reach, net: Architecture) -> Architecture:
    """The layers that dense weights are sliced into."""
    is_deep = len(net.sizes) > _MOST_LAYERS_APART
    return net.merged() if reach.within or is_deep else dataclasses.replace(net, span=reach.span)


def _lay_out(
    backend: Backend, params: Parameters, links: Links, x: Array, y: Array
) -> tuple[Params, Wires | None, Patterns]:
    """One trial as the backend takes it. The kernel turns rows into columns several times faster than XLA does."""
    batch: Patterns = Batch(x.T, y.T)
    if _is_dense(params):
        return backend.from_layers(dense_to_layers(params, backend.net), backend.net), None, batch
    rows = Selection(x, y, jnp.arange(len(x), dtype=jnp.int32))
    is_fetched = isinstance(backend, Kernel) and backend.calls.can_fetch(rows)
    wires = backend.wire(links)
    return backend.pack(params, wires), wires, rows if is_fetched else batch


def _in_users_form(backend: Backend, grads: Params | None, wires: Wires | None) -> Parameters | None:
    if grads is None:
        return None
    if wires is not None:
        return backend.unpack(grads, wires)
    layered = backend.as_layers(grads, backend.net)
    assert layered is not None
    return layers_to_dense(layered, backend.net)
