"""One network as pure functions, for users to `jit` and `vmap`. Patterns are rows, and parameters are dense."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from swjax.errors import InputError
from swjax.optim.hashing import seed_of
from swjax.topology.layers import Layers, Sizes, layer_of, sizes_for_mask
from swjax.training import trial
from swjax.training.batches import Batch
from swjax.training.loss import loss_and_gradient
from swjax.training.marks import marks_until
from swjax.training.network import Architecture, Dense, forward, to_dense, to_layers
from swjax.training.schedule import Schedule
from swjax.training.step import keep, masked_update


class Training(NamedTuple):
    """The outcome of `train`: the final weights, a `Status` code, and the errors at the epochs in `epoch`.

    Example:
        >>> Training._fields[:2]
        ('params', 'status')
    """

    params: Dense
    status: Array
    epochs_run: Array
    epoch: Array
    error_curve: Array
    mse_curve: Array


def init_params(key: PRNGKeyArray, mask: ArrayLike, layers: Layers, init_scale: ArrayLike = 0.5) -> Dense:
    """Weights `w` [N, N] and biases `b` [N], uniform in ±`init_scale`; 0 for absent links and for the inputs.

    With one key, a link has the same weight in every mask that holds it.

    Example:
        >>> import swjax
        >>> params = init_params(jax.random.key(0), swjax.regular("2-3-1"), "2-3-1")
        >>> params["w"].shape, int((params["w"] != 0).sum())
        ((6, 6), 9)
    """
    sizes = sizes_for_mask(layers, np.shape(mask))
    draws = jax.random.uniform(key, (sum(sizes) + 1, sum(sizes)), jnp.float32, -1, 1) * jnp.float32(init_scale)
    return keep(parameter_masks(mask, sizes), {"w": draws[1:], "b": draws[0]})


def apply(
    params: Dense,
    mask: ArrayLike,
    x: ArrayLike,
    layers: Layers,
    activation: str = "sigmoid",
    output_activation: str = "sigmoid",
) -> Array:
    """The outputs [..., output] for inputs [..., input].

    Example:
        >>> import swjax
        >>> params = {"w": jnp.array([[0.0, 2.0], [0.0, 0.0]]), "b": jnp.array([0.0, 1.0])}
        >>> apply(params, swjax.regular("1-1"), jnp.array([[3.0]]), "1-1", output_activation="linear").tolist()
        [[7.0]]
    """
    net = _architecture(mask, layers, activation, output_activation)
    outputs = _outputs(keep(parameter_masks(mask, net.sizes), params), _columns(x, net.sizes[0], "x", params), net)
    return outputs.T.reshape(*np.shape(x)[:-1], net.sizes[-1])


def train_step(
    params: Dense,
    opt_state: optax.OptState,
    mask: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    layers: Layers,
    optimizer: optax.GradientTransformation,
    activation: str = "sigmoid",
    output_activation: str = "sigmoid",
) -> tuple[Dense, optax.OptState, Array]:
    """One update on one batch. Returns the new parameters and state, and the loss ½ Σ (output − y)² before it.

    Example:
        >>> import swjax
        >>> mask, tx = swjax.regular("1-1"), optax.sgd(1.0)
        >>> params = {"w": jnp.zeros((2, 2)), "b": jnp.zeros(2)}
        >>> params, _, loss = train_step(params, tx.init(params), mask, jnp.ones((1, 1)), jnp.ones((1, 1)), "1-1", tx)
        >>> float(loss), float(params["w"][0, 1])
        (0.125, 0.125)
    """
    net = _architecture(mask, layers, activation, output_activation)
    masks = parameter_masks(mask, net.sizes)
    loss, grads = _loss_and_gradient(keep(masks, params), _batch(x, y, net.sizes, params), net)
    return *masked_update(optimizer, grads, opt_state, params, masks, loss), loss


def train(
    key: PRNGKeyArray,
    params: Dense,
    mask: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    layers: Layers,
    optimizer: optax.GradientTransformation,
    *,
    epochs: int,
    batch_size: int = 0,
    target_mse: ArrayLike | None = None,
    activation: str = "sigmoid",
    output_activation: str = "sigmoid",
) -> Training:
    """One whole trial, as a sweep runs it. `key` orders the mini-batches.

    Example:
        >>> import swjax
        >>> key, mask = jax.random.key(0), swjax.all_forward("2-4-1")
        >>> x, y = jnp.array([[0, 0], [0, 1], [1, 0], [1, 1]]), jnp.array([[0], [1], [1], [1]])
        >>> params = init_params(key, mask, "2-4-1")
        >>> done = train(key, params, mask, x, y, "2-4-1", swjax.rprop(), epochs=200, target_mse=1e-4)
        >>> swjax.Status(int(done.status)).name
        'TARGET_REACHED'
    """
    net = _architecture(mask, layers, activation, output_activation)
    batch, masks = _batch(x, y, net.sizes, params), parameter_masks(mask, net.sizes)
    protocol = trial.Protocol(
        net, Schedule(), batch_size * (batch_size < batch.size), has_target=target_mse is not None
    )
    target = jnp.asarray(0.0 if target_mse is None else target_mse)
    problem = trial.Problem(to_layers(masks, net), {"train": batch}, None, seed_of(key), target, jnp.zeros(()))
    layered: Any = to_layers(keep(masks, params), net)
    state = trial.begin(layered, optimizer.init(layered), protocol, problem)
    limit, marks = jnp.int32(epochs), marks_until(epochs)
    update = functools.partial(masked_update, optimizer)
    state = trial.advance(state, problem, jnp.int32(-1), limit, limit, protocol, update)
    error, mse = state.curves[: len(marks)].T
    return Training(
        to_dense(state.kept, net), state.learner.status, state.learner.epochs_run, jnp.asarray(marks), error, mse
    )


def parameter_masks(mask: ArrayLike, sizes: Sizes) -> Dense:
    """Which weights and biases exist."""
    layer = jnp.asarray(layer_of(sizes))
    return {"w": jnp.asarray(mask, bool) & (layer[:, None] < layer[None, :]), "b": layer > 0}


@functools.partial(jax.jit, static_argnames="net")
def _outputs(params: Dense, x: Array, net: Architecture) -> Array:
    return forward(to_layers(params, net), x, net, Schedule())[-1]


@functools.partial(jax.jit, static_argnames="net")
def _loss_and_gradient(params: Dense, batch: Batch, net: Architecture) -> tuple[Array, Dense]:
    (loss, _), grads = loss_and_gradient(to_layers(params, net), batch, net, Schedule())
    return loss, to_dense(grads, net)


def _architecture(mask: ArrayLike, layers: Layers, activation: str, output_activation: str) -> Architecture:
    sizes = sizes_for_mask(layers, np.shape(mask))
    return Architecture(sizes, len(sizes) - 1, activation, output_activation)


def _batch(x: ArrayLike, y: ArrayLike, sizes: Sizes, params: Dense) -> Batch:
    batch = Batch(_columns(x, sizes[0], "x", params), _columns(y, sizes[-1], "y", params))
    if batch.size != batch.y.shape[1]:
        raise InputError(f"x has {batch.size} patterns, but y has {batch.y.shape[1]}")
    return batch


def _columns(rows: ArrayLike, width: int, name: str, params: Dense) -> Array:
    if np.shape(rows)[-1:] != (width,):
        raise InputError(f"{name} has shape {np.shape(rows)}, but the network needs [patterns, {width}]")
    return jnp.asarray(rows, jnp.result_type(params["w"])).reshape(-1, width).T
