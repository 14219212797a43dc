"""One sparse layer, for a model of the user's own."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from swjax.errors import InputError
from swjax.topology.layers import format_widths
from swjax.topology.links import Links, is_traced
from swjax.training.architecture import Architecture
from swjax.training.parameters import Parameters
from swjax.training.plasticity.grids import MOST_CELLS_HELD
from swjax.training.pure import passes
from swjax.training.pure.checks import check_has_slots, check_network, check_rows
from swjax.training.pure.forms import form_of
from swjax.training.pure.merging import Rows, on_merged_rows
from swjax.training.pure.reach import Reach


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class ProbedLinks(Links):
    """A layer's links, by which a user's loss also tells the gradient of absent ones.

    Attributes:
        probe: Zeros, which stand for further weights from some sources to all targets. Their gradient is that of those
            links, present or not.
        first_source: The first of these sources.
    """

    probe: Float[Array, "sources targets"]
    first_source: Int[ArrayLike, ""]


def linear(params: Parameters, links: Links, x: ArrayLike) -> Float[Array, "*patterns outputs"]:
    """A sparse `x @ weights + biases`, for inputs [..., input]. It has no activation.

    `links` join two layers, and `params` are theirs, as `init_params` gives them. `jit`, `vmap`, `scan` and any
    derivative go through it. On a CPU its time follows the links. An accelerator multiplies by a dense matrix.

    Example:
        >>> import swjax
        >>> key = jax.random.key(0)
        >>> links = swjax.sparse(key, "784-300", 0.02, as_links=True)
        >>> linear(swjax.init_params(key, links, "784-300"), links, jnp.ones((4, 7, 784))).shape
        (4, 7, 300)
    """
    check_layer(links, "linear's wiring")
    n_inputs, n_outputs = links.layers
    _, params, _, checked, *_ = check_network(params, links, links.layers, "linear", "linear", "squared")
    starts_at_inputs = (checked.source < n_inputs).all()  # A traced wiring cannot be refused.
    params["b"] = jnp.where(starts_at_inputs, params["b"], jnp.nan)

    dtype = jnp.result_type(params["w"], jnp.asarray(x))
    params = jax.tree.map(lambda values: values.astype(jnp.promote_types(dtype, jnp.float32)), params)
    rows = check_rows(x, n_inputs, "x", params)
    shape = *np.shape(x)[:-1], n_outputs
    if not len(rows):
        return jnp.zeros(shape, dtype)
    outputs = on_merged_rows(_on_any_platform, (params, checked), rows)
    if isinstance(links, ProbedLinks):
        probed = jax.lax.dynamic_slice_in_dim(rows, links.first_source, len(links.probe), axis=1)
        outputs += _through_probe(probed, links.probe.astype(rows.dtype))
    return outputs.reshape(shape).astype(dtype)


def check_layer(links: object, what: str) -> None:
    """Refuses anything but the links between two layers."""
    if not isinstance(links, Links):
        raise InputError(f"{what} must be swjax.Links, as from swjax.sparse(..., as_links=True) or swjax.to_links")
    if len(links.layers) != 2:
        raise InputError(f"{what} must join two layers, and has {format_widths(links.layers)}; give each its own Links")
    form_of(links).check(links, links.layers)
    check_has_slots(links)
    if not is_traced(links) and np.any(np.asarray(links.source) >= links.layers[0]):
        raise InputError(f"{what} has a link between two of its outputs; swjax.apply runs such a network")


@jax.jit
def _on_any_platform(layer: tuple[Parameters, Links], rows: Rows) -> Rows:
    """The platform is settled only when a program is lowered, so one that is traced here also runs elsewhere."""
    if rows.dtype != jnp.float32:
        return _in_jax(*layer, rows)
    return jax.lax.platform_dependent(*layer, rows, cpu=_on_cpu, default=_in_jax)


def _on_cpu(params: Parameters, links: Links, rows: Rows) -> Rows:
    net = Architecture(links.layers, span=1, activation="linear", output_activation="linear")
    return passes.outputs(params, links, rows, net, Reach(span=1, within=False, room=links.room))


def _in_jax(params: Parameters, links: Links, rows: Rows) -> Rows:
    """A matrix product, or for a layer too large for that, a sum over its links. Empty slots have a weight of 0."""
    n_inputs, n_outputs = links.layers
    weights, biases = params["w"], params["b"][n_inputs:]
    column = jnp.maximum(links.target - n_inputs, 0)
    if math.prod(links.layers) > MOST_CELLS_HELD:
        return jax.ops.segment_sum(weights[:, None] * rows.T[links.source], column, n_outputs).T + biases
    matrix = jnp.zeros(links.layers, weights.dtype).at[links.source, column].add(weights)
    return jnp.matmul(rows, matrix, precision="highest") + biases


@jax.custom_jvp
def _through_probe(rows: Rows, probe: Array) -> Rows:
    """The product of the rows and a matrix of zeros, of which only the derivative by that matrix is computed."""
    return jnp.zeros_like(rows, shape=(len(rows), probe.shape[1]))


@_through_probe.defjvp
def _tangent_through_probe(arguments: tuple[Rows, Array], tangents: tuple[Rows, Array]) -> tuple[Rows, Rows]:
    rows, _ = arguments
    return _through_probe(*arguments), jnp.matmul(rows, tangents[1], precision="highest")
