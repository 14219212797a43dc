"""Finds what an optimiser's state holds for each parameter, such as Adam's moments, among its counts and keys."""

from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, PyTree

from swjax.optim.restarts import forget_best

OptState: TypeAlias = PyTree[Array]


def lies_beside(part: PyTree, params: PyTree) -> bool:
    """Whether a part of a state is a tree like the parameters. `optax.masked` may have left out some of its leaves."""
    structure: Any = jax.tree.structure(params)
    if jax.tree.structure(part, is_leaf=is_left_out) != structure:
        return False
    if not jax.tree_util.treedef_is_leaf(structure):
        return True
    # Where the parameters are one bare array, only its shape tells it from a count.
    return not is_left_out(part) and np.shape(part) == np.shape(params) and not _may_be_key(part)


def _may_be_key(array: Array) -> bool:
    """Whether an array looks like the words of a random key, which a tiny network's parameters may do too."""
    return array.dtype == jnp.uint32 and array.shape[:1] in ((2,), (4,))


def is_left_out(part: PyTree) -> bool:
    return isinstance(part, optax.MaskedNode)


def map_beside_parameters(function: Callable[..., PyTree], params: PyTree, *states: OptState) -> OptState:
    """Applies a function to the states' trees that lie beside the parameters. All else is taken from the last state.

    Example:
        >>> params = {"w": jnp.zeros(2)}
        >>> adam, _ = map_beside_parameters(lambda moment: "here", params, optax.adam(0.1).init(params))
        >>> int(adam.count), adam.mu, adam.nu
        (0, 'here', 'here')
    """

    def is_moment(part: PyTree) -> bool:
        return lies_beside(part, params)

    return jax.tree.map(
        lambda *parts: function(*parts) if is_moment(parts[0]) else parts[-1], *states, is_leaf=is_moment
    )


def moments_as(convert: Callable[[PyTree], Array], params: PyTree, state: OptState) -> OptState:
    """The state with each tree beside the parameters converted to one array.

    What `optax.masked` has left out is 0. A tree of other shapes, such as factored moments, becomes None.
    """

    def converted(moment: PyTree) -> Array | None:
        whole = jax.tree.map(lambda leaf, part: jnp.zeros_like(leaf) if is_left_out(part) else part, params, moment)
        has_same_shapes = jax.tree.all(jax.tree.map(lambda leaf, part: leaf.shape == part.shape, params, whole))
        return convert(whole) if has_same_shapes else None

    return map_beside_parameters(converted, params, state)


def refresh_state(
    state: OptState, fresh: OptState, is_new: PyTree[Bool[Array, "..."]], move: Callable[[Array], Array] | None = None
) -> OptState:
    """An optimiser's state after a change of wiring, with `fresh` values for the new links.

    `is_new` is shaped like the parameters that the optimiser sees, and `move` takes values beside those to the new
    wiring's layout. An array of another shape, such as a factored moment, stays as it is.
    """

    def refresh_array(flags: Array, values: Array, fresh_values: Array) -> Array:
        if is_left_out(values) or values.shape != flags.shape:
            return values
        return jnp.where(flags, fresh_values, move(values) if move else values)

    def refresh(fresh_moment: PyTree, moment: PyTree) -> PyTree:
        return jax.tree.map(refresh_array, is_new, moment, fresh_moment)

    return forget_best(map_beside_parameters(refresh, is_new, fresh, state), fresh)


def states_of_kind(state: OptState, kind: type) -> list[Any]:
    """The states of this type in an optimiser's state, however deep they lie in its chains."""
    nodes = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, kind))
    return [node for node in nodes if isinstance(node, kind)]
