"""Checks what users give the pure functions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from swjax.errors import InputError
from swjax.topology.layers import Layers
from swjax.topology.links import Links
from swjax.training.architecture import Architecture
from swjax.training.losses import usual_output
from swjax.training.parameters import Parameters, existing, keep
from swjax.training.pure.forms import Form, Wiring, form_of
from swjax.training.pure.reach import Reach


class CheckedNetwork(NamedTuple):
    """A user's network as it was given, with 0 for whatever is absent; and its links."""

    form: Form
    params: Parameters
    wiring: Wiring
    links: Links
    net: Architecture
    reach: Reach


def check_network(
    params: Parameters,
    wiring: Links | ArrayLike,
    layers: Layers,
    activation: str,
    output_activation: str | None,
    loss: str,
) -> CheckedNetwork:
    """A traced wiring cannot be refused, so one that is not feed-forward turns the biases to NaN."""
    form = form_of(wiring)
    wiring, sizes = form.check(wiring, layers)  # type: ignore[arg-type]
    links, is_feed_forward = form.links_of(wiring, sizes)
    is_present = existing(wiring, sizes)
    check_has_slots(links)
    if np.shape(params["w"]) != is_present["w"].shape:
        raise InputError(
            f"the weights have shape {np.shape(params['w'])}, but the wiring needs {is_present['w'].shape}"
        )
    if np.shape(params["b"]) != (sum(sizes),):
        raise InputError(f"the biases have shape {np.shape(params['b'])}, but there are {sum(sizes)} neurons")

    dtype = jnp.result_type(params["w"], params["b"], float)
    params = keep(is_present, jax.tree.map(lambda values: jnp.asarray(values, dtype), params))
    params["b"] = jnp.where(is_feed_forward, params["b"], jnp.nan)
    net = Architecture(sizes, len(sizes) - 1, activation, output_activation or usual_output(loss, sizes[-1]), loss)
    return CheckedNetwork(form, params, wiring, links, net, Reach.of(links))


def check_has_slots(links: Links) -> None:
    if not links.room:
        raise InputError("the links have no slots; give them room for at least one")


def check_rows(rows: ArrayLike, width: int, name: str, params: Parameters) -> Float[Array, "patterns width"]:
    """Inputs or targets as a matrix with the parameters' type."""
    if np.shape(rows)[-1:] != (width,):
        raise InputError(f"{name} has shape {np.shape(rows)}, but the network needs [patterns, {width}]")
    return jnp.asarray(rows, jnp.result_type(params["w"])).reshape(-1, width)


def check_patterns(x: ArrayLike, y: ArrayLike, network: CheckedNetwork) -> tuple[Array, Array]:
    """The inputs and targets to train on."""
    sizes = network.net.sizes
    inputs, targets = check_rows(x, sizes[0], "x", network.params), check_rows(y, sizes[-1], "y", network.params)
    if len(inputs) != len(targets):
        raise InputError(f"x has {len(inputs)} patterns, but y has {len(targets)}")
    if not len(inputs):
        raise InputError("x and y have no patterns to train on")
    return inputs, targets
