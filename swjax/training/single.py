"""One network as pure functions, for users to `jit` and `vmap`. Patterns are rows, and parameters are dense."""

from typing import NamedTuple

import chex
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from swjax.errors import InputError
from swjax.optim.hashing import seed_of
from swjax.topology.layers import Layers
from swjax.topology.wirings import as_mask
from swjax.training import vectorized
from swjax.training.architecture import Architecture, Dense, draw_parameters, fan_in_ranges, keep, parameter_masks
from swjax.training.batches import Batch
from swjax.training.losses import usual_output
from swjax.training.marks import MAX_EPOCHS, marks_until
from swjax.training.step import optax_rule, restarts, restarts_refused
from swjax.training.trial import Protocol


class Training(NamedTuple):
    """The outcome of `train`: the final weights, a `Status` code, and the errors at the epochs in `epoch`.

    To train on, give `train` or `train_step` the `params` and the `opt_state`.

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
    opt_state: optax.OptState


def init_params(
    key: PRNGKeyArray, mask: ArrayLike, layers: Layers, init_scale: ArrayLike | None = 0.5, activation: str = "sigmoid"
) -> Dense:
    """Weights `w` [N, N] and biases `b` [N], uniform in ±`init_scale`; 0 for absent links and for the inputs.

    With one key, a link has the same weight in every mask that holds it. With `init_scale=None` that weight is scaled
    to suit its neuron's fan-in and the hidden `activation`, as in a sweep on your own data.

    Example:
        >>> import jax, swjax
        >>> params = init_params(jax.random.key(0), swjax.regular("2-3-1"), "2-3-1")
        >>> params["w"].shape, int((params["w"] != 0).sum())
        ((6, 6), 9)
    """
    links, sizes = as_mask(mask, layers)
    if init_scale is None:
        return draw_parameters(key, links, sizes, fan_in_ranges(links, Architecture(sizes, 1, activation)))
    chex.assert_rank(jnp.asarray(init_scale), 0)
    return draw_parameters(key, links, sizes, jnp.full(sum(sizes), init_scale, jnp.float32))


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
    links, net = _network(params, mask, layers, activation, output_activation, "squared")
    outputs = vectorized.outputs(params, links, _columns(x, net.sizes[0], "x", params), net)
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
    output_activation: str | None = None,
    loss: str = "squared",
) -> tuple[Dense, optax.OptState, Array]:
    """One update on one batch. Returns the new parameters and state, and the summed loss before it.

    `loss` is "squared", ½ Σ (output − y)², or "cross_entropy". The outputs are sigmoids by default, but a softmax
    under cross-entropy if there are several.

    Example:
        >>> import swjax
        >>> mask, tx = swjax.regular("1-1"), optax.sgd(1.0)
        >>> params = {"w": jnp.zeros((2, 2)), "b": jnp.zeros(2)}
        >>> params, _, loss = train_step(params, tx.init(params), mask, jnp.ones((1, 1)), jnp.ones((1, 1)), "1-1", tx)
        >>> float(loss), float(params["w"][0, 1])
        (0.125, 0.125)
    """
    links, net = _network(params, mask, layers, activation, output_activation, loss)
    masks = parameter_masks(links, net.sizes)
    value, grads = vectorized.loss_and_gradient(params, links, _batch(x, y, net, params), net)
    updates, opt_state = optax_rule(lambda _: optimizer).update(
        None, keep(masks, grads), opt_state, params, value, None
    )
    return optax.apply_updates(params, keep(masks, updates)), opt_state, value  # type: ignore[return-value]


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
    output_activation: str | None = None,
    loss: str = "squared",
    opt_state: optax.OptState | None = None,
) -> Training:
    """One whole trial, as a sweep runs it. `key` orders the mini-batches, and `opt_state` continues an earlier call.

    Under `vmap`, the trials train in tiles on the schedule that a sweep would choose. See `train_step` for `loss`.

    Example:
        >>> import jax, swjax
        >>> key, mask = jax.random.key(0), swjax.all_forward("2-4-1")
        >>> x, y = jnp.array([[0, 0], [0, 1], [1, 0], [1, 1]]), jnp.array([[0], [1], [1], [1]])
        >>> params = init_params(key, mask, "2-4-1")
        >>> done = train(key, params, mask, x, y, "2-4-1", swjax.rprop(), epochs=200, target_mse=1e-4)
        >>> swjax.Status(int(done.status)).name
        'TARGET_REACHED'
    """
    for name, count in (("epochs", epochs), ("batch_size", batch_size)):
        if not isinstance(count, int | np.integer) or not 0 <= count <= MAX_EPOCHS:
            raise InputError(f"{name}={count} must be a plain whole number from 0 to {MAX_EPOCHS:,}")
    links, net = _network(params, mask, layers, activation, output_activation, loss)
    batch = _batch(x, y, net, params)
    params = keep(parameter_masks(links, net.sizes), params)
    opt_state = optimizer.init(params) if opt_state is None else opt_state
    has_target = target_mse is not None
    protocol = Protocol(batch_size if batch_size < batch.size else 0, has_target=has_target, keeps_state=has_target)
    if protocol.batch_size and restarts(opt_state):
        raise restarts_refused(f"batch_size={batch_size}")

    target = jnp.asarray(0.0 if target_mse is None else target_mse, batch.y.dtype)
    chex.assert_rank(target, 0)
    inputs = vectorized.Inputs(params, opt_state, links, batch, seed_of(key), target, [])
    done = vectorized.train(inputs, optimizer, net, protocol, epochs)
    marks = marks_until(epochs)
    error, mse = done.curves[: len(marks)].T
    return Training(done.params, done.status, done.epochs_run, jnp.asarray(marks), error, mse, done.opt_state)


def _network(
    params: Dense, mask: ArrayLike, layers: Layers, activation: str, output_activation: str | None, loss: str
) -> tuple[Array, Architecture]:
    links, sizes = as_mask(mask, layers)
    if np.shape(params["w"]) != links.shape:
        raise InputError(f"the weights have shape {np.shape(params['w'])}, but the mask has {links.shape}")
    chex.assert_shape(params["b"], (sum(sizes),))
    output_activation = output_activation or usual_output(loss, sizes[-1])
    return links, Architecture(sizes, len(sizes) - 1, activation, output_activation, loss)


def _batch(x: ArrayLike, y: ArrayLike, net: Architecture, params: Dense) -> Batch:
    batch = Batch(_columns(x, net.sizes[0], "x", params), _columns(y, net.sizes[-1], "y", params))
    if batch.size != batch.y.shape[1]:
        raise InputError(f"x has {batch.size} patterns, but y has {batch.y.shape[1]}")
    return batch


def _columns(rows: ArrayLike, width: int, name: str, params: Dense) -> Array:
    if np.shape(rows)[-1:] != (width,):
        raise InputError(f"{name} has shape {np.shape(rows)}, but the network needs [patterns, {width}]")
    return jnp.asarray(rows, jnp.result_type(params["w"])).reshape(-1, width).T
