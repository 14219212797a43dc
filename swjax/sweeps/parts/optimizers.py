"""An arm's optimiser: a built-in one by name, or the user's transformation or factory."""

import dataclasses
import functools
import math
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, PyTree

import swjax
from swjax.errors import InputError, suggestion
from swjax.optim.hashing import Places
from swjax.settings.definitions import Settings
from swjax.settings.values import Part, name_of, source_of
from swjax.signatures import named_parameters
from swjax.sweeps.parts.built_in import OPTIMIZERS
from swjax.sweeps.parts.calling import call_with_named, named_settings
from swjax.sweeps.streams import key_of, key_words
from swjax.training.architecture import Architecture
from swjax.training.optimizer.tracing import fingerprint, is_key
from swjax.training.optimizer.updater import (
    OptState,
    Updater,
    is_elementwise,
    optax_updater,
    restarts,
    scalar_like,
    update_cost,
    update_shapes,
)
from swjax.training.optimizer.views import LayerView, LayoutView, LinkView

# These are traced, so that all their values share one program. Any other setting is fixed in it.
_HYPERPARAMETERS = ("learning_rate", "momentum", "q", "temperature", "weight_decay", "kick")
# An optimiser that is not elementwise sees a larger network in link form, since its dense layers might not fit.
MOST_NEURONS_SHOWN_IN_LAYERS = 4096
_EXAMPLE_LINKS = 100


class Arguments(NamedTuple):
    """What an optimiser is given in each trial: the words of the trial's keys, and the hyper-parameters."""

    words: ArrayLike
    values: dict[str, ArrayLike]


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """A factory, or a transformation to use as it is.

    Attributes:
        traced, fixed: The names of the settings that each trial passes it, and the others with their values.
        view: The network whose layers it sees, unless it is elementwise. That is its arm's, whatever runs beside it.
        fingerprint: A hash of what a user's optimiser computes. Its function may read a variable that has changed.
        cost: Its work on one weight, where plain descent's is 1.
    """

    source: Any
    label: str = dataclasses.field(compare=False)
    built_in: bool = False
    traced: tuple[str, ...] = ()
    fixed: tuple[tuple[str, Any], ...] = ()
    view: Architecture | None = None
    fingerprint: str = ""
    cost: float = 1.0
    restarts: bool = False

    @property
    def prebuilt(self) -> bool:
        return hasattr(self.source, "update")

    @property
    def sees_layers(self) -> bool:
        return self.view is not None and self.view.n_neurons <= MOST_NEURONS_SHOWN_IN_LAYERS

    @property
    def decays_the_gradient(self) -> bool:
        """Whether its `weight_decay` is added to the gradient of a summed loss, as in HLS and ESLA."""
        return self.built_in and "kick" in self.traced

    def updater(self, room: int = _EXAMPLE_LINKS) -> Updater:
        """Its updater, for wirings with this many slots. The state holds no typed keys, which NumPy could not save."""
        plain = optax_updater(self._build)

        def init(arguments: Arguments, params: PyTree) -> OptState:
            return _without_keys(plain.init(arguments, params))

        def update(
            arguments: Arguments, grads: PyTree, state: OptState, params: PyTree, loss: Array, places: Places | None
        ) -> tuple[PyTree, OptState]:
            state = state if self.built_in else _with_keys(state, like=plain.init(arguments, params))
            updates, state = plain.update(arguments, grads, state, params, loss, places)
            return updates, _without_keys(state)

        return Updater(init, update, self.shown_as(room) if self.view else LayoutView())

    def shown_as(self, room: int) -> LayerView | LinkView:
        """The view of an optimiser that is not elementwise."""
        assert self.view
        return LayerView(self.view) if self.sees_layers else LinkView(room, self.view.n_neurons)

    def example(self) -> tuple[PyTree, OptState]:
        """The shapes of some parameters in the form that it sees, and of its state for them."""
        flat = jax.ShapeDtypeStruct((_EXAMPLE_LINKS,), jnp.float32)
        params = self.shown_as(_EXAMPLE_LINKS).shapes() if self.view else flat
        return params, jax.eval_shape(self.updater().init, _example_arguments(self), params)

    def _build(self, arguments: Arguments) -> optax.GradientTransformation:
        if self.prebuilt:
            return self.source
        what, key = f"optimizer {self.label!r}", key_of(arguments.words, "optimizer")
        made = call_with_named(self.source, what, key=key, **arguments.values, **dict(self.fixed))
        if not hasattr(made, "update"):
            raise InputError(f"{what} must return an optax transformation")
        return made


class Optimizers:
    """Examines each optimiser of a sweep once for each shape, however many arms use it."""

    def __init__(self) -> None:
        self._examined = functools.cache(_examined)

    def resolve(
        self, part: Part, settings: Settings, net: Architecture, stable_rate: Callable[[], float]
    ) -> tuple[Optimizer, dict[str, Any]]:
        """The optimiser, and the values of the settings that it takes."""
        source, label = source_of(part), name_of(part)
        name = getattr(source, "__name__", "")
        if name in OPTIMIZERS and source is getattr(swjax, name, None):
            source = label = name  # `swjax.esla` means what "esla" does.
        if isinstance(source, str):
            source, values = _built_in(source, settings, stable_rate)
            return _built_in_examined(source, label, tuple(values)), values
        if not (hasattr(source, "update") or callable(source)):
            raise InputError(f"optimizer {label!r} is neither an optax transformation nor a function that makes one")

        values = {} if hasattr(source, "update") else named_settings(source, settings)
        if "layers" in values:
            values["layers"] = net.sizes
        traced = tuple(name for name in values if name in _HYPERPARAMETERS)
        fixed = tuple((name, value) for name, value in values.items() if name not in traced)
        view = Architecture(net.sizes, net.span, within=net.within)
        try:
            return self._examined(Optimizer(source, label, traced=traced, fixed=fixed, view=view)), values
        except jax.errors.ConcretizationTypeError:  # It branches on a value, so each value gets its own program.
            return self._examined(Optimizer(source, label, fixed=tuple(values.items()), view=view)), values


def _built_in(name: str, settings: Settings, stable_rate: Callable[[], float]) -> tuple[Any, dict[str, Any]]:
    """The factory of a built-in optimiser, and the values of its hyper-parameters."""
    if name not in OPTIMIZERS:
        raise InputError(f"optimizer={name!r} must be one of {', '.join(OPTIMIZERS)}{suggestion(name, OPTIMIZERS)}")
    factory = pkgutil.resolve_name(OPTIMIZERS[name].factory)
    parameters = named_parameters(factory)
    defaults = {name: parameters[name].default for name in _HYPERPARAMETERS if name in parameters}
    if rate := OPTIMIZERS[name].learning_rate:
        defaults["learning_rate"] = stable_rate() if math.isnan(rate) and settings.learning_rate is None else rate
    values = defaults | named_settings(factory, settings)
    return factory, {name: value for name, value in values.items() if value is not None}


@functools.cache
def _built_in_examined(factory: Any, label: str, traced: tuple[str, ...]) -> Optimizer:
    return _with_facts_of_state(Optimizer(factory, label, built_in=True, traced=traced))


def _examined(optimizer: Optimizer) -> Optimizer:
    """Traces one update of a user's optimiser, so that one that cannot run in a sweep is refused before training."""
    updater, arguments = optimizer.updater(), _example_arguments(optimizer)
    params = optimizer.shown_as(_EXAMPLE_LINKS).shapes()
    try:
        jax.eval_shape(updater.update, *update_shapes(updater, arguments, params, with_places=False))
    except (InputError, jax.errors.ConcretizationTypeError):
        raise
    except (TypeError, ValueError, AttributeError, KeyError) as problem:
        raise _refusal(optimizer, problem) from problem

    elementwise = is_elementwise(updater, arguments, params)

    def init_and_update(arguments: Arguments, grads: PyTree, state: OptState, params: PyTree, *rest: Any) -> PyTree:
        return updater.init(arguments, params), updater.update(arguments, grads, state, params, *rest)

    shapes = update_shapes(updater, arguments, scalar_like(params) if elementwise else params, with_places=False)
    return dataclasses.replace(
        _with_facts_of_state(optimizer),
        view=None if elementwise else optimizer.view,
        fingerprint=fingerprint(init_and_update, *shapes, origin=optimizer),
    )


def _refusal(optimizer: Optimizer, problem: Exception) -> InputError:
    what, cause = f"optimizer {optimizer.label!r}", " ".join(str(problem).split())[:200]
    if "value_fn" in cause or "grad_fn" in cause:
        return InputError(f"{what} evaluates the loss by itself, as a line search does, and sweeps do not offer that")
    form = "a list with a dict of w and b for each layer" if optimizer.sees_layers else "a dict of w and b in link form"
    return InputError(f"{what} fails when it is given {form}: {cause}")


def _with_facts_of_state(optimizer: Optimizer) -> Optimizer:
    params, state = optimizer.example()
    return dataclasses.replace(optimizer, cost=update_cost(state, params), restarts=restarts(state))


def _example_arguments(optimizer: Optimizer) -> Arguments:
    return Arguments(key_words(0, 0), dict.fromkeys(optimizer.traced, np.float32(1)))


def _without_keys(state: OptState) -> OptState:
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf, state)


def _with_keys(state: OptState, like: OptState) -> OptState:
    def restore(leaf: Array, model: Array) -> Array:
        return jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(model)) if is_key(model) else leaf

    return jax.tree.map(restore, state, like)
