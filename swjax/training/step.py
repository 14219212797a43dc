"""One masked update, for any optax optimiser on any schedule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from swjax.errors import InputError
from swjax.optim.hashing import Places
from swjax.optim.restarts import RestartState
from swjax.training.architecture import Architecture, keep, to_dense, to_layers
from swjax.training.elementwise import broadcast_call, computes_the_same
from swjax.training.schedules.base import Params, Schedule, Wires
from swjax.training.schedules.layered import ByLayer


@dataclass(frozen=True)
class Rule:
    """An optimiser as functions of one trial's own `arguments`, such as its key and learning rate.

    Attributes:
        init: (arguments, params) -> state.
        update: (arguments, grads, state, params, loss, places) -> (updates, state).
        elementwise: Whether it treats every parameter alone and alike, and so may run on the schedule's own layout.
        view: Any other sees the layered form of this architecture, or dense parameters if there is none.
    """

    init: Callable[[Any, Params], Any]
    update: Callable[..., tuple[Params, Any]]
    elementwise: bool = False
    view: Architecture | None = None

    def seen(self, schedule: Schedule, wires: Wires, params: Params) -> Params:
        """One trial's parameters, as the optimiser sees them."""
        if self._sees_own_layout(schedule):
            return params
        dense = schedule.unpack(params, wires)
        return to_layers(dense, self.view) if self.view else dense

    def packed(self, schedule: Schedule, wires: Wires, seen: Params) -> Params:
        """The inverse of `seen`."""
        if self._sees_own_layout(schedule):
            return seen
        return keep(wires.present, schedule.pack(to_dense(seen, self.view) if self.view else seen, wires))

    def _sees_own_layout(self, schedule: Schedule) -> bool:
        return self.elementwise or (isinstance(schedule, ByLayer) and self.view == schedule.net)


def optax_rule(build: Callable[[Any], optax.GradientTransformation]) -> Rule:
    """The rule of the transformation that `build(arguments)` makes."""

    def update(arguments: Any, grads: Any, state: Any, params: Any, loss: Array, places: Places | None) -> Any:
        if _holds(state, optax.LookaheadState):
            raise InputError("optax.lookahead needs two sets of parameters, and swjax trains one")
        extra = {"value": loss} if places is None else {"value": loss, "places": places}
        return optax.with_extra_args_support(build(arguments)).update(grads, state, params, **extra)

    return Rule(lambda arguments, params: build(arguments).init(params), update)


def update_shapes(rule: Rule, arguments: Any, params: Any, with_places: bool = True) -> tuple:
    """The shapes of all that `rule.update` takes, for parameters like these."""
    arguments, params = jax.eval_shape(lambda *trees: trees, arguments, params)
    loss = jax.ShapeDtypeStruct((), jax.tree.leaves(params)[0].dtype)
    counters = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, jnp.uint32), params)
    places = Places(counters, counters) if with_places else None
    return arguments, params, jax.eval_shape(rule.init, arguments, params), params, loss, places


def scalar_like(params: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((), jax.tree.leaves(params)[0].dtype)


def is_elementwise(rule: Rule, arguments: Any, params: Any) -> bool:
    """Whether the rule does to each of these parameters just what it would do to a lone scalar."""

    def start_and_update(arguments: Any, grads: Any, state: Any, params: Any, *rest: Any) -> Any:
        return rule.init(arguments, params), rule.update(arguments, grads, state, params, *rest)

    try:
        scalars, real = (update_shapes(rule, arguments, own) for own in (scalar_like(params), params))
        return computes_the_same(start_and_update, scalars, real, jax.tree.structure(params))
    except Exception:  # It needs the real parameters' structure, or takes no `places`. Its own errors come again later.
        return False


@dataclass(frozen=True)
class Stepper:
    """A rule on one trial's network; or on a tile's, where the schedule has the trials on the last axis."""

    rule: Rule
    arguments: Any
    schedule: Schedule
    wires: Wires
    places: Places | None

    @jax.named_scope("update")
    def __call__(self, grads: Params, state: Any, params: Params, masks: Params, loss: Array) -> tuple[Params, Any]:
        """The new parameters and optimiser state. An absent link has no gradient, and takes no update."""
        if jax.tree.leaves(state):  # Plain descent reads each gradient once, so its sum is best fused with the update.
            grads = self.schedule.settle(grads)
        update = self._elementwise if self.rule.elementwise else self.per_trial(self._viewed)
        updates, state = update(self.wires, self.arguments, keep(masks, grads), state, params, loss)
        return optax.apply_updates(params, keep(masks, updates)), state

    def per_trial(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return jax.vmap(function, -1, -1) if self.schedule.trial_axis else function

    def _viewed(self, wires: Wires, arguments: Any, grads: Params, state: Any, params: Params, loss: Array) -> Any:
        grads, params = (self.rule.seen(self.schedule, wires, tree) for tree in (grads, params))
        updates, state = self.rule.update(arguments, grads, state, params, loss, None)
        return self.rule.packed(self.schedule, wires, updates), state

    def _elementwise(self, _: Wires, arguments: Any, grads: Params, state: Any, params: Params, loss: Array) -> Any:
        lanes = -self.schedule.trial_axis
        one_trial = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct(leaf.shape[: leaf.ndim - lanes], leaf.dtype), arguments
        )
        scalars = update_shapes(self.rule, one_trial, scalar_like(params))
        given = arguments, grads, state, params, loss, self.places
        results = broadcast_call(self.rule.update, scalars, given, jax.tree.structure(params), lanes)
        # A result that reads no parameter, such as a constant, comes back as one array for them all.
        return jax.tree.map(_spread, results, (params, state))


def _spread(value: Array, like: Any) -> Any:
    return jax.tree.map(lambda leaf: value if value.shape == leaf.shape else jnp.broadcast_to(value, leaf.shape), like)


def update_cost(state: Any, params: Any) -> float:
    """Roughly an optimiser's work on one weight, where plain descent's is 1, from how much it keeps for each."""
    kept, n_parameters = (sum(leaf.size for leaf in jax.tree.leaves(tree)) for tree in (state, params))
    return 1 + 3 * kept / n_parameters


def restarts(state: Any) -> bool:
    """Whether this is the state of a restarting optimiser, or of a chain with one."""
    return _holds(state, RestartState)


def _holds(state: Any, kind: type) -> bool:
    nodes = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, kind))
    return any(isinstance(node, kind) for node in nodes)


def restarts_refused(cause: str) -> InputError:
    """A restarting optimiser would take the weights that met the easiest patterns for the best."""
    return InputError(f"restarts compare losses on the same patterns, so they cannot go with {cause}")
