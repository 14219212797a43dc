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
from jaxtyping import Array

import swjax
from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import Part, name_of, source_of, suggestion
from swjax.sweeps.parts.built_in import OPTIMIZERS
from swjax.sweeps.parts.calling import call_with_named, named_parameters, named_settings
from swjax.sweeps.streams import key_of, key_words
from swjax.training.architecture import Architecture
from swjax.training.elementwise import is_key
from swjax.training.step import Rule, is_elementwise, optax_rule, restarts, update_cost, update_shapes

# These are traced, so that all their values share one program. Any other setting is fixed in it.
_HYPERPARAMETERS = ("learning_rate", "q", "temperature", "weight_decay", "kick")


class Arguments(NamedTuple):
    """What an optimiser is given in each trial: the words of the trial's keys, and the hyper-parameters."""

    words: Any
    values: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """A factory, or a transformation to use as it is.

    Attributes:
        traced, fixed: The names of the settings that each trial passes it, and the others with their values.
        view: The layers that it sees, unless it is elementwise. They are its own arm's, whatever runs beside that.
        trace: What a user's optimiser computes: its function may read a variable that has changed since.
        cost: Its work on one weight, where plain descent's is 1.
    """

    source: Any
    label: str = dataclasses.field(compare=False)
    built_in: bool = False
    traced: tuple[str, ...] = ()
    fixed: tuple[tuple[str, Any], ...] = ()
    view: Architecture | None = None
    trace: str = ""
    cost: float = 1.0
    restarts: bool = False

    @property
    def prebuilt(self) -> bool:
        return hasattr(self.source, "update")

    @property
    def rule(self) -> Rule:
        plain = optax_rule(self._build)

        def init(arguments: Arguments, params: Any) -> Any:
            return _without_keys(plain.init(arguments, params))

        def update(arguments: Arguments, grads: Any, state: Any, params: Any, *rest: Any) -> Any:
            state = state if self.built_in else _with_keys(state, like=plain.init(arguments, params))
            updates, state = plain.update(arguments, grads, state, params, *rest)
            return updates, _without_keys(state)

        return Rule(init, update, elementwise=self.view is None, view=self.view)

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
        values |= {"layers": net.sizes} if "layers" in values else {}
        traced = tuple(name for name in values if name in _HYPERPARAMETERS)
        fixed = tuple((name, value) for name, value in values.items() if name not in traced)
        view = Architecture(net.sizes, net.span, within=net.within)
        try:
            return self._examined(Optimizer(source, label, traced=traced, fixed=fixed, view=view)), values
        except jax.errors.ConcretizationTypeError:  # It branches on a value, so each value gets its own program.
            return self._examined(Optimizer(source, label, fixed=tuple(values.items()), view=view)), values


def _built_in(name: str, settings: Settings, stable_rate: Callable[[], float]) -> tuple[Any, dict[str, Any]]:
    if name not in OPTIMIZERS:
        raise InputError(f"optimizer={name!r} must be one of {', '.join(OPTIMIZERS)}{suggestion(name, OPTIMIZERS)}")
    factory = pkgutil.resolve_name(OPTIMIZERS[name].factory)
    parameters = named_parameters(factory)
    values = {own: parameters[own].default for own in _HYPERPARAMETERS if own in parameters}
    if rate := OPTIMIZERS[name].learning_rate:
        values["learning_rate"] = stable_rate() if math.isnan(rate) and settings.learning_rate is None else rate
    return factory, values | named_settings(factory, settings)


@functools.cache
def _built_in_examined(factory: Any, label: str, traced: tuple[str, ...]) -> Optimizer:
    optimizer = Optimizer(factory, label, built_in=True, traced=traced)
    return _with_state_facts(optimizer, jax.ShapeDtypeStruct((100,), jnp.float32))


def _examined(optimizer: Optimizer) -> Optimizer:
    """Traces one update of a user's optimiser, so that one that cannot run in a sweep is refused before training."""
    assert optimizer.view
    what, arguments, params = f"optimizer {optimizer.label!r}", _example(optimizer), optimizer.view.layered_shapes()
    try:
        program = jax.make_jaxpr(optimizer.rule.update)(
            *update_shapes(optimizer.rule, arguments, params, with_places=False)
        )
        first_state = jax.make_jaxpr(optimizer.rule.init)(arguments, params)
    except (InputError, jax.errors.ConcretizationTypeError):
        raise
    except (TypeError, ValueError, AttributeError, KeyError) as problem:
        cause = " ".join(str(problem).split())[:200]
        if "value_fn" in cause:
            raise InputError(f"{what} needs a line search, which sweeps do not offer") from None
        raise InputError(
            f"{what} fails on a list of {len(params)} layers, each a dict of w and b: {cause}"
        ) from problem
    trace = " ".join(f"{own} {own.consts}" for own in (first_state, program))
    view = None if is_elementwise(optimizer.rule, arguments, params) else optimizer.view
    return dataclasses.replace(_with_state_facts(optimizer, params), view=view, trace=trace)


def _with_state_facts(optimizer: Optimizer, params: Any) -> Optimizer:
    state = jax.eval_shape(optimizer.rule.init, _example(optimizer), params)
    return dataclasses.replace(optimizer, cost=update_cost(state, params), restarts=restarts(state))


def _example(optimizer: Optimizer) -> Arguments:
    return Arguments(key_words(0, 0), dict.fromkeys(optimizer.traced, np.float32(1)))


def _without_keys(state: Any) -> Any:
    """Typed keys as plain words, which NumPy can move between tiles and save."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf, state)


def _with_keys(state: Any, like: Any) -> Any:
    def restore(leaf: Array, model: Array) -> Array:
        return jax.random.wrap_key_data(leaf, impl=jax.random.key_impl(model)) if is_key(model) else leaf

    return jax.tree.map(restore, state, like)
