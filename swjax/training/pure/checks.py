"""Checks what users give the pure functions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from swjax.errors import InputError
from swjax.topology.layers import Layers, Sizes, check_feed_forward, forward_pairs, parse_layers, sizes_for_mask
from swjax.topology.links import Links, check_links, is_traced
from swjax.training.architecture import Architecture
from swjax.training.losses import usual_output
from swjax.training.parameters import Parameters, existing, keep
from swjax.training.pure.bounds import Bounds, Wiring, bounds_to_compile


class CheckedNetwork(NamedTuple):
    """A user's network, with 0 for whatever is absent, and the bounds that its programs are compiled for."""

    params: Parameters
    wiring: Wiring
    net: Architecture
    guesses: tuple[Bounds, ...]


def check_wiring(wiring: Links | ArrayLike, layers: Layers) -> tuple[Wiring, Sizes]:
    """The links, or the mask as booleans; and the layers' widths. A wiring that can be seen must be feed-forward."""
    if isinstance(wiring, Links):
        sizes = parse_layers(layers)
        if wiring.n_neurons != sum(sizes):
            raise InputError(f"links among {wiring.n_neurons} neurons do not fit layers={layers!r}")
        if np.ndim(wiring.source) != 1:
            raise InputError(f"the links have shape {np.shape(wiring.source)}; use jax.vmap for a stack of them")
        links = Links(wiring.source, wiring.target, sizes)
        if not is_traced(links):
            check_links(links, "the wiring")
        return links, sizes
    sizes = sizes_for_mask(layers, np.shape(wiring))
    if is_traced(wiring):
        return jnp.asarray(wiring, bool), sizes
    check_feed_forward(np.asarray(wiring), sizes, "the mask")
    return np.asarray(wiring, bool), sizes  # type: ignore[return-value]  # NumPy keeps it visible inside `jit`.


def check_network(
    params: Parameters,
    wiring: Links | ArrayLike,
    layers: Layers,
    activation: str,
    output_activation: str | None,
    loss: str,
) -> CheckedNetwork:
    """A traced wiring cannot be refused, so one that is not feed-forward turns the biases to NaN."""
    wiring, sizes = check_wiring(wiring, layers)
    if isinstance(wiring, Links) and not wiring.room:
        raise InputError("the links have no slots; give them room for at least one")
    expected = (wiring.room,) if isinstance(wiring, Links) else wiring.shape
    if np.shape(params["w"]) != expected:
        form = "the links need" if isinstance(wiring, Links) else "the mask has"
        raise InputError(f"the weights have shape {np.shape(params['w'])}, but {form} {expected}")
    if np.shape(params["b"]) != (sum(sizes),):
        raise InputError(f"the biases have shape {np.shape(params['b'])}, but there are {sum(sizes)} neurons")

    params = keep(existing(wiring, sizes), jax.tree.map(jnp.asarray, params))
    if is_traced(wiring):
        params["b"] = jnp.where(_is_feed_forward(wiring, sizes), params["b"], jnp.nan)
    net = Architecture(sizes, len(sizes) - 1, activation, output_activation or usual_output(loss, sizes[-1]), loss)
    return CheckedNetwork(params, wiring, net, bounds_to_compile(wiring, sizes))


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


def _is_feed_forward(wiring: Wiring, sizes: Sizes) -> Array:
    if not isinstance(wiring, Links):
        return ~(wiring & ~forward_pairs(sizes)).any()
    source, target = wiring.source, wiring.target
    runs_forward = (source >= 0) & (source < target) & (target >= sizes[0]) & (target < sum(sizes))
    is_empty = (source == 0) & (target == 0)
    return (runs_forward | is_empty).all()
