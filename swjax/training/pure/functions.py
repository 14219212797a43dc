"""One network as pure functions, for users to `jit` and `vmap`. Patterns are rows.

Each takes a mask or `Links`. Parameters are {"w": weights, "b": [N] biases}, where the weights are [N, N] beside a
mask, and one for each slot beside links. Absent links, and the inputs' biases, hold 0.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from swjax.arithmetic import ceil_div
from swjax.errors import InputError
from swjax.optim.hashing import seed_of
from swjax.topology.layers import Layers, parse_layers
from swjax.topology.links import Links
from swjax.training.architecture import Architecture
from swjax.training.data import rows_for_curves
from swjax.training.initialization import draw_parameters, fan_in_ranges
from swjax.training.marks import MAX_EPOCHS, marks_until
from swjax.training.optimizer.updater import optax_update, restarts
from swjax.training.parameters import Parameters, existing, keep
from swjax.training.plasticity.rules import Plasticity
from swjax.training.pure import passes
from swjax.training.pure.checks import check_network, check_patterns, check_rows
from swjax.training.pure.closed_optimizer import close_optimizer
from swjax.training.pure.forms import Form, Wiring, form_of
from swjax.training.pure.plastic import plan_plasticity
from swjax.training.pure.whole_trials import Setup, TrialArguments, train_trial
from swjax.training.state import Protocol
from swjax.training.step import restarts_refused


class Training(NamedTuple):
    """The outcome of `train`.

    Attributes:
        params: The final weights; or the best ones, after a restarting optimiser.
        status: A `Status` code, which says why the trial ended.
        epoch: The epochs at which the curves were recorded.
        error_curve, mse_curve: The mean absolute and the mean squared error of the weights of those epochs. On large
            data they score a fixed sample of the rows.
        opt_state: The optimiser's last state. To train on, give it to `train` or `train_step` with `params`.
        error, mse: The errors of `params`, on all the rows.
        wiring: The mask or the links that `params` go with. Only plasticity changes them.

    Example:
        >>> import jax, swjax
        >>> key, mask = jax.random.key(0), swjax.regular("1-1")
        >>> done = train(key, init_params(key, mask, "1-1"), mask, [[1.0]], [[1.0]], "1-1", optax.sgd(1.0), epochs=7)
        >>> done.epoch.tolist(), bool(done.error < done.error_curve[0])
        ([0, 1, 2, 3, 4, 5, 6, 7], True)
    """

    params: Parameters
    status: Int[Array, ""]
    epochs_run: Int[Array, ""]
    epoch: Int[Array, " marks"]
    error_curve: Float[Array, " marks"]
    mse_curve: Float[Array, " marks"]
    opt_state: optax.OptState
    error: Float[Array, ""]
    mse: Float[Array, ""]
    wiring: Wiring


def init_params(
    key: PRNGKeyArray,
    mask: ArrayLike | Links,
    layers: Layers,
    init_scale: ArrayLike | None = 0.5,
    activation: str = "sigmoid",
) -> Parameters:
    """Draws weights and biases, uniform in ±`init_scale`.

    With one key, a link has the same weight in every wiring that holds it. With `init_scale=None` that weight is scaled
    to suit its neuron's fan-in and the hidden `activation`, as in a sweep on your own data.

    Example:
        >>> import jax, swjax
        >>> mask = swjax.regular("2-3-1")
        >>> init_params(jax.random.key(0), mask, "2-3-1")["w"].shape
        (6, 6)
        >>> init_params(jax.random.key(0), swjax.to_links(mask, "2-3-1"), "2-3-1")["w"].shape
        (9,)
    """
    form = form_of(mask)
    wiring, sizes = form.check(mask, layers)  # type: ignore[arg-type]
    if init_scale is not None and np.ndim(init_scale):
        raise InputError(f"init_scale must be one number, not of shape {np.shape(init_scale)}")
    return _draw(key, form.links_of(wiring, sizes)[0], init_scale, form, activation)


@functools.partial(jax.jit, static_argnames=("form", "activation"))
def _draw(key: PRNGKeyArray, links: Links, init_scale: ArrayLike | None, form: Form, activation: str) -> Parameters:
    if init_scale is None:
        ranges = fan_in_ranges(links, Architecture(links.layers, 1, activation).activation)
    else:
        ranges = jnp.full(links.n_neurons, init_scale, jnp.float32)
    return form.from_link_form(draw_parameters(jax.random.key_data(key), links, ranges), links)


def apply(
    params: Parameters,
    mask: ArrayLike | Links,
    x: ArrayLike,
    layers: Layers,
    activation: str = "sigmoid",
    output_activation: str | None = None,
    loss: str | None = None,
) -> Float[Array, "*patterns outputs"]:
    """Computes the outputs [..., output] for inputs [..., input].

    Weights do not say how they were trained. So a network with several outputs needs the `loss` that it was trained
    with, or its `output_activation`: they are sigmoids under squared error, but a softmax under cross-entropy.

    Example:
        >>> import swjax
        >>> params = {"w": jnp.array([[0.0, 2.0], [0.0, 0.0]]), "b": jnp.array([0.0, 1.0])}
        >>> apply(params, swjax.regular("1-1"), jnp.array([[3.0]]), "1-1", output_activation="linear").tolist()
        [[7.0]]
    """
    if output_activation is None and loss is None and parse_layers(layers)[-1] > 1:
        raise InputError(
            "apply needs to know whether the outputs are sigmoids or a softmax: give the loss that the network was "
            "trained with (loss='squared' or loss='cross_entropy'), or its output_activation"
        )
    network = check_network(params, mask, layers, activation, output_activation, loss or "squared")
    sizes = network.net.sizes
    rows = check_rows(x, sizes[0], "x", network.params)
    shape = *np.shape(x)[:-1], sizes[-1]
    if not len(rows):
        return jnp.zeros(shape, rows.dtype)
    return passes.outputs(network.params, network.links, rows, network.net, network.reach).reshape(shape)


def train_step(
    params: Parameters,
    opt_state: optax.OptState,
    mask: ArrayLike | Links,
    x: ArrayLike,
    y: ArrayLike,
    layers: Layers,
    optimizer: optax.GradientTransformation,
    activation: str = "sigmoid",
    output_activation: str | None = None,
    loss: str = "squared",
) -> tuple[Parameters, optax.OptState, Float[Array, ""]]:
    """Takes one step on one batch. Returns the new parameters and state, and the summed loss before the step.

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
    _, params, wiring, links, net, reach = network = check_network(
        params, mask, layers, activation, output_activation, loss
    )
    inputs, targets = check_patterns(x, y, network)
    is_present = existing(wiring, net.sizes)
    value, grads = passes.loss_and_gradient(params, links, inputs, targets, net, reach)
    updates, opt_state = optax_update(optimizer, keep(is_present, grads), opt_state, params, value)
    return optax.apply_updates(params, keep(is_present, updates)), opt_state, value  # type: ignore[return-value,arg-type]


def train(
    key: PRNGKeyArray,
    params: Parameters,
    mask: ArrayLike | Links,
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
    plasticity: str | Plasticity = "static",
    density: float | None = None,
    allocation: str | Sequence[float] | None = None,
    update_every: int | None = None,
    update_until: float | None = None,
    drop_fraction: float | None = None,
    drop_schedule: str | None = None,
    prune_fraction: float | None = None,
    rewind: int | None = None,
    regrow: str | None = None,
    control_params: Parameters | None = None,
) -> Training:
    """Runs one whole trial, as a sweep does. `key` orders the mini-batches, and `opt_state` continues an earlier call.

    Under `vmap`, the trials train in tiles on the backend that a sweep would choose. See `train_step` for `loss`.

    `plasticity` and the settings after it mean what they do in a sweep. Here `density` is only what a rule prunes down
    to, since you give the first wiring. "lottery_control" takes its fresh weights from `control_params`. "snip" and the
    lottery rules start the optimiser afresh.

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
    if target_mse is not None and np.ndim(target_mse):
        raise InputError(f"target_mse must be one number, not of shape {np.shape(target_mse)}")
    form, params, _, links, net, reach = network = check_network(
        params, mask, layers, activation, output_activation, loss
    )
    inputs, targets = check_patterns(x, y, network)
    opt_state = optimizer.init(params) if opt_state is None else opt_state  # type: ignore[arg-type]

    batch_size = int(batch_size) if batch_size < len(inputs) else 0

    timing, amounts = plan_plasticity(
        plasticity,
        network,
        opt_state,
        epochs=epochs,
        steps_an_epoch=ceil_div(len(inputs), batch_size or len(inputs)),
        density=density,
        allocation=allocation,
        control_params=control_params,
        update_every=update_every,
        update_until=update_until,
        drop_fraction=drop_fraction,
        drop_schedule=drop_schedule,
        prune_fraction=prune_fraction,
        rewind=rewind,
        regrow=regrow,
    )
    protocol = Protocol(
        batch_size=batch_size,
        curve_rows=rows_for_curves(len(inputs), net.sizes[0], batch_size, has_target=target_mse is not None),
        has_target=target_mse is not None,
        keeps_state=target_mse is not None,
        restarts=restarts(opt_state),
        plasticity=timing,
    )
    if protocol.batch_size and protocol.restarts:
        raise restarts_refused(f"batch_size={batch_size}")
    closed_optimizer, constants = close_optimizer(optimizer, params, form.view(links))

    target = None if target_mse is None else jnp.asarray(target_mse, targets.dtype)
    given = TrialArguments(params, opt_state, links, seed_of(key), target, constants, amounts)
    done = train_trial(given, inputs, targets, Setup(form, net, reach, protocol, closed_optimizer, int(epochs)))

    marks, names = marks_until(epochs), protocol.score_names(())
    curves = dict(zip(names, done.curves[: len(marks)].T, strict=True))
    scores = dict(zip(names, done.scores, strict=True))
    return Training(
        params=done.params,
        status=done.status,
        epochs_run=done.epochs_run,
        epoch=jnp.asarray(marks),
        error_curve=curves["error"],
        mse_curve=curves["mse"],
        opt_state=done.opt_state,
        error=scores["error"],
        mse=scores["mse"],
        wiring=done.wiring,
    )
