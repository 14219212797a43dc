"""Runs an elementwise optimiser on any layout of parameters, as a `vmap` of what it does to one scalar parameter.

It is not called on the layout's arrays, since it might treat those by their shapes, which differ between backends.
"""

from collections.abc import Callable

import jax
from jaxtyping import Array, PyTree

from swjax.training.optimizer.moments import OptState, map_beside_parameters

# It takes what all the elements share, one element's own values, and its state. It gives a value and a new state.
OnElement = Callable[[PyTree, tuple[Array, ...], OptState], tuple[Array, OptState]]


def map_elements(
    function: OnElement, shared: PyTree, trees: tuple[PyTree[Array], ...], state: OptState, has_lanes: bool = False
) -> tuple[PyTree[Array], OptState]:
    """Applies a function to each element of the parameters. It gives a tree of the values, and the new state.

    Args:
        function: What happens to one element in one trial.
        shared: What is the same for all the elements, such as the hyper-parameters.
        trees: The parameters, and then any other trees like them.
        state: The optimiser's state for all the parameters.
        has_lanes: Whether every array has a further last axis of trials.
    """
    params = trees[0]
    if has_lanes:  # As the innermost `vmap`, it leaves the trials on the last axis without any transposition.
        function = jax.vmap(function, -1, -1)
    function = jax.jit(function, inline=True)  # Its Python then runs only once, however many leaves there are.

    def on_leaf(number: int) -> tuple[Array, OptState]:
        def leaf_of(tree: PyTree[Array]) -> Array:
            return jax.tree.leaves(tree)[number]

        def axis_of(moment: PyTree[Array], _: None) -> int | None:
            return 0 if leaf_of(moment).shape == leaf_of(params).shape else None  # It may hold one count for each leaf.

        axes = map_beside_parameters(axis_of, params, state, jax.tree.map(lambda _: None, state))
        mapped = function
        for _ in range(leaf_of(params).ndim - has_lanes):
            mapped = jax.vmap(mapped, in_axes=(None, 0, axes), out_axes=(0, axes))
        return mapped(shared, tuple(map(leaf_of, trees)), map_beside_parameters(leaf_of, params, state))

    def join(_: PyTree, *leaves: Array) -> PyTree[Array]:
        return jax.tree.unflatten(jax.tree.structure(params), leaves)

    values, states = zip(*map(on_leaf, range(len(jax.tree.leaves(params)))), strict=True)
    # Every leaf gives the same counts and keys, so the last one's serve.
    return join(params, *values), map_beside_parameters(join, params, state, *states)
