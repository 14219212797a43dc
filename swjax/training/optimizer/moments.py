"""Finds what an optimiser's state holds for each parameter, such as Adam's moments, among its counts and keys."""

from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PyTree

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
