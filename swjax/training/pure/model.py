"""Changes the wirings of the sparse layers in a model of the user's own."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jax.extend.core import Literal
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, PyTree

from swjax.errors import InputError
from swjax.topology.links import Links
from swjax.training.optimizer.moments import refresh_state
from swjax.training.plasticity.grids import MOST_CELLS_HELD
from swjax.training.plasticity.published import rule_named
from swjax.training.plasticity.rules import DEFAULT_DROP_FRACTION, Plasticity
from swjax.training.pure.changing import Gradients, Request
from swjax.training.pure.layer import ProbedLinks, check_layer

Loss = Callable[[PyTree, PyTree], Float[Array, ""]]


def rewire_model(
    key: PRNGKeyArray,
    loss: Loss,
    params: PyTree,
    opt_state: optax.OptState,
    wirings: PyTree[Links],
    optimizer: optax.GradientTransformation,
    plasticity: str | Plasticity,
    *,
    drop_fraction: ArrayLike = DEFAULT_DROP_FRACTION,
    prune_fraction: ArrayLike | None = None,
    progress: ArrayLike | None = None,
) -> tuple[PyTree, optax.OptState, PyTree[Links]]:
    """Changes all the wirings of a model once. Returns the new parameters, optimiser state and wirings.

    `wirings` holds the `Links` of each `linear` layer, under the same names as `params` holds its weights and biases.
    `loss(params, wirings)` is your loss on one batch. It is called only if the rule names `gradient`. All other
    parameters, and their state, stay as they are. So do all shapes, and nothing is compiled anew.

    See `update_wiring` for the other arguments.

    Example:
        >>> import swjax
        >>> key, optimizer, x = jax.random.key(0), optax.adam(0.01), jnp.eye(8)
        >>> wirings = {"hidden": swjax.sparse(key, "8-6", 0.25, as_links=True)}
        >>> params = {"hidden": swjax.init_params(key, wirings["hidden"], "8-6"), "head": jnp.ones(6)}
        >>> def loss(params, wirings):
        ...     return (jnp.tanh(swjax.linear(params["hidden"], wirings["hidden"], x)) @ params["head"]).var()
        >>> params, state, moved = rewire_model(key, loss, params, optimizer.init(params), wirings, optimizer, "rigl")
        >>> int(moved["hidden"].count), bool((moved["hidden"].source != wirings["hidden"].source).any())
        (12, True)
    """
    rule = rule_named(plasticity)
    if rule is None:
        return params, opt_state, wirings
    request = Request(rule, drop_fraction, prune_fraction, progress)
    model = _Model.of(params, wirings)
    on_links = [functools.partial(_leaf, number) for number in model.numbers]
    find_gradients = functools.partial(model.gradients, loss, of_absent_links="gradient" in rule.named_by_grow)
    changes = request.carry_out(key, params, opt_state, model.layers, on_links, find_gradients)

    carried = [change.carried(weights) for change, weights in zip(changes, model.weights, strict=True)]
    params = model.with_weights(params, carried)
    # An emptied slot starts afresh too, or momentum would carry its weight away from 0.
    restarting = [change.is_new | ~change.links.present for change in changes]
    is_fresh = model.with_weights(jax.tree.map(lambda _: jnp.bool(False), params), restarting)
    opt_state = refresh_state(opt_state, optimizer.init(params), is_fresh)
    return params, opt_state, model.with_layers([change.links for change in changes])


class _Model(NamedTuple):
    """A user's parameters and wirings.

    Attributes:
        layers, names: The `Links` among the wirings, and what an error calls them.
        numbers: For each, which of the parameters' leaves holds its weights.
    """

    params: PyTree
    wirings: PyTree
    layers: list[Links]
    names: list[str]
    numbers: list[int]

    @classmethod
    def of(cls, params: PyTree, wirings: PyTree) -> Self:
        placed = jax.tree.leaves_with_path(wirings, is_leaf=_is_links)
        if not placed:
            raise InputError("wirings holds no swjax.Links")
        layers, names, numbers = [], [], []
        for path, links in placed:
            name = f"wirings{jax.tree_util.keystr(path)}"
            check_layer(links, name)
            layers.append(links)
            names.append(name)
            numbers.append(_number_of_weights(params, _steps_of(path), links.room, name))
        return cls(params, wirings, layers, names, numbers)

    @property
    def weights(self) -> list[Array]:
        return [_leaf(number, self.params) for number in self.numbers]

    def with_weights(self, tree: PyTree, weights: list[Array]) -> PyTree:
        """A tree like the parameters, with these arrays in the places of the layers' weights."""
        leaves, structure = jax.tree.flatten(tree)
        for number, array in zip(self.numbers, weights, strict=True):
            leaves[number] = array
        return jax.tree.unflatten(structure, leaves)

    def with_layers(self, layers: list[Links]) -> PyTree:
        """The user's wirings, with other links."""
        return jax.tree.unflatten(jax.tree.structure(self.wirings, is_leaf=_is_links), layers)

    def gradients(self, loss: Loss, of_absent_links: bool) -> list[Gradients]:
        """One backward pass serves all the layers that can be held whole. Any other takes one for each block."""

        def probed_loss(weights: list[Array], probes: dict[int, Array], first_source: ArrayLike = 0) -> Array:
            layers = [
                ProbedLinks(links.source, links.target, links.layers, probes[layer], first_source)
                if layer in probes
                else links
                for layer, links in enumerate(self.layers)
            ]
            value = loss(self.with_weights(self.params, weights), self.with_layers(layers))
            if not isinstance(value, jax.Array) or value.shape:
                raise InputError("loss(params, wirings) must give one number")
            return value

        def of_block(layer: int, first_source: Array, _: Array, shape: tuple[int, int]) -> Array:
            return jax.grad(probed_loss, 1)(self.weights, {layer: jnp.zeros(shape)}, first_source)[layer]

        if of_absent_links:
            self._check_all_are_used(jax.grad(lambda probes: probed_loss(self.weights, probes)))
        probes = {
            layer: jnp.zeros(links.layers)
            for layer, links in enumerate(self.layers)
            if of_absent_links and math.prod(links.layers) <= MOST_CELLS_HELD
        }
        of_links, matrices = jax.grad(probed_loss, (0, 1))(self.weights, probes)
        return [
            (gradient, jax.tree_util.Partial(_rows_of, matrices[layer]))
            if layer in matrices
            else (gradient, jax.tree_util.Partial(functools.partial(of_block, layer)))
            for layer, gradient in enumerate(of_links)
        ]

    def _check_all_are_used(self, gradient: Callable[[dict[int, Array]], dict[int, Array]]) -> None:
        """Refuses a loss that closes over its links, under which they would grow blindly.

        The gradient of a probe that the loss never reads is 0, which a trace shows as made from literals alone.
        """
        probes = {layer: jnp.zeros((1, links.layers[1])) for layer, links in enumerate(self.layers)}
        trace = jax.make_jaxpr(gradient)(probes).jaxpr
        constants = [
            result
            for operation in trace.eqns
            if all(isinstance(operand, Literal) for operand in operation.invars)
            for result in operation.outvars
        ]
        for name, result in zip(self.names, trace.outvars, strict=True):
            if result in constants:
                raise InputError(f"loss(params, wirings) must pass {name} to swjax.linear, from its own argument")


def _rows_of(matrix: Array, first_source: Array, _: Array, shape: tuple[int, int]) -> Array:
    return jax.lax.dynamic_slice_in_dim(matrix, first_source, shape[0])


def _leaf(number: int, tree: PyTree) -> Array:
    return jax.tree.leaves(tree)[number]


def _is_links(node: object) -> bool:
    return isinstance(node, Links)


def _number_of_weights(params: PyTree, place: tuple[str, ...], room: int, name: str) -> int:
    """Which leaf of the parameters is the one "w" that lies under the same place as a wiring."""
    found = []
    for number, (path, leaf) in enumerate(jax.tree.leaves_with_path(params)):
        steps = _steps_of(path)
        if steps[: len(place)] == place and "w" in steps[len(place) :] and jnp.shape(leaf) == (room,):
            found.append(number)
    if len(found) != 1:
        raise InputError(
            f"{name} needs its weights under the same names in params: one 'w' of shape ({room},), as "
            f"swjax.init_params gives it. There are {len(found)}"
        )
    return found[0]


def _steps_of(path: tuple) -> tuple[str, ...]:
    """The names that lead to a place in a tree. A dict's key and an object's attribute count alike."""
    return tuple(jax.tree_util.keystr((step,), simple=True) for step in path)
