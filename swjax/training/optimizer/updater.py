"""An optimiser as functions of one trial's arguments, and what can be told of it from its state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PyTree

from swjax.errors import InputError
from swjax.optim.hashing import Places
from swjax.optim.restarts import RestartState
from swjax.training.optimizer.elements import map_elements
from swjax.training.optimizer.elementwise import computes_elementwise
from swjax.training.optimizer.moments import OptState, states_of_kind
from swjax.training.optimizer.tracing import shapes_of
from swjax.training.optimizer.views import LayoutView, View

Arguments: TypeAlias = PyTree[Array]  # What differs between two trials' optimisers, such as their keys and rates.


@dataclass(frozen=True)
class Updater:
    """An optimiser whose key and hyper-parameters are arguments, so that one compiled program serves all of them.

    Attributes:
        init: Takes the arguments and the parameters, and gives the first state.
        update: Takes the arguments, gradients, state, parameters, loss and places, and gives updates and a state.
        view: The form in which it sees the parameters.
    """

    init: Callable[[Arguments, PyTree], OptState]
    update: Callable[[Arguments, PyTree, OptState, PyTree, Array, Places | None], tuple[PyTree, OptState]]
    view: View = field(default_factory=LayoutView)

    @property
    def elementwise(self) -> bool:
        """Whether it treats every parameter alone and alike, and so runs on the backend's layout."""
        return self.view == LayoutView()


def optax_updater(build: Callable[[Arguments], optax.GradientTransformation]) -> Updater:
    """Wraps the optax transformation that `build(arguments)` makes."""

    def init(arguments: Arguments, params: PyTree) -> OptState:
        return build(arguments).init(params)

    def update(
        arguments: Arguments, grads: PyTree, state: OptState, params: PyTree, loss: Array, places: Places | None
    ) -> tuple[PyTree, OptState]:
        return optax_update(build(arguments), grads, state, params, loss, places)

    return Updater(init, update)


def optax_update(
    optimizer: optax.GradientTransformation,
    grads: PyTree,
    state: OptState,
    params: PyTree,
    loss: Float[Array, ""],
    places: Places | None = None,
) -> tuple[PyTree, OptState]:
    """One update of a transformation, which gets the loss as `value=` if it takes that."""
    if states_of_kind(state, optax.LookaheadState):
        raise InputError("optax.lookahead needs two sets of parameters, and swjax trains one")
    update = optax.with_extra_args_support(optimizer).update
    if places is not None:
        return update(grads, state, params, value=loss, places=places)
    try:
        return update(grads, state, params, value=loss)
    except TypeError as problem:
        # Some, such as `optax.contrib.sam`, claim to take any further argument and do not.
        if "unexpected keyword argument 'value'" not in str(problem):
            raise
    return update(grads, state, params)


def update_each_element(
    updater: Updater,
    arguments: Arguments,
    grads: PyTree,
    state: OptState,
    params: PyTree,
    loss: Array,
    places: Places,
    has_lanes: bool,
) -> tuple[PyTree, OptState]:
    """Runs an elementwise optimiser on any layout. With `has_lanes`, every array has a last axis of trials."""

    def update(shared: tuple, element: tuple[Array, ...], state: OptState) -> tuple[Array, OptState]:
        (arguments, loss), (param, grad, *place) = shared, element
        return _with_types(updater.update(arguments, grad, state, param, loss, Places(*place)), like=(param, state))

    # Places that are alike in every trial come with a single lane.
    spread = (jax.tree.map(lambda place, leaf: jnp.broadcast_to(place, leaf.shape), tree, params) for tree in places)
    if len(jax.tree.leaves(params)) > 1:
        # Each leaf repeats what they all share, such as a schedule. XLA merges these repeats, unless it has first moved
        # parts of them out of the training loop. So the arguments are tied to the state, which changes in that loop.
        arguments, state = jax.lax.optimization_barrier((arguments, state))
    return map_elements(update, (arguments, loss), (params, grads, *spread), state, has_lanes)


def first_state(updater: Updater, arguments: Arguments, params: PyTree, like: OptState) -> OptState:
    """The state before a first step, for one trial's parameters in the updater's view. It has the shapes of `like`."""
    if not updater.elementwise:
        return _with_types(updater.init(arguments, params), like)

    def init(arguments: Arguments, element: tuple[Array, ...], like: OptState) -> tuple[Array, OptState]:
        (param,) = element
        return param, _with_types(updater.init(arguments, param), like)

    _, state = map_elements(init, arguments, (params,), like)
    return state


def _with_types(tree: PyTree[Array], like: PyTree[Array]) -> PyTree[Array]:
    return jax.tree.map(lambda leaf, model: jnp.asarray(leaf, model.dtype), tree, like)


def update_shapes(updater: Updater, arguments: Arguments, params: PyTree, with_places: bool = True) -> tuple:
    """The shapes of all that `updater.update` takes, for parameters like these."""
    arguments, params = shapes_of((arguments, params))
    counters = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, jnp.uint32), params)
    places = Places(counters, counters) if with_places else None
    state = shapes_of(jax.eval_shape(updater.init, arguments, params))
    return arguments, params, state, params, scalar_like(params), places


def scalar_like(params: PyTree) -> jax.ShapeDtypeStruct:
    """The shape of one number with the parameters' type."""
    return jax.ShapeDtypeStruct((), jax.tree.leaves(params)[0].dtype)


def is_elementwise(updater: Updater, arguments: Arguments, params: PyTree) -> bool:
    """Whether the optimiser does to each of these parameters just what it would do to a lone scalar."""

    def init_and_update(
        arguments: Arguments, grads: PyTree, state: OptState, params: PyTree, loss: Array, places: Places
    ) -> PyTree:
        return updater.init(arguments, params), updater.update(arguments, grads, state, params, loss, places)

    try:
        scalars = update_shapes(updater, arguments, scalar_like(params))
        real = update_shapes(updater, arguments, params)
        return computes_elementwise(init_and_update, scalars, real, params)
    except Exception:  # It needs the real parameters' structure, or takes no `places`. Its other errors come again.
        return False


def update_cost(state: OptState, params: PyTree) -> float:
    """Roughly an optimiser's work on one weight, where plain descent's is 1, from how much it keeps for each."""
    n_kept, n_parameters = (sum(leaf.size for leaf in jax.tree.leaves(tree)) for tree in (state, params))
    return 1 + 3 * n_kept / n_parameters


def restarts(state: OptState) -> bool:
    """Whether this is the state of a restarting optimiser, or of a chain with one."""
    return bool(states_of_kind(state, RestartState))
