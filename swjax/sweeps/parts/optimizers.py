"""An arm's optimiser: a built-in one by name, or the user's transformation or factory."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from swjax.errors import InputError
from swjax.optim.restarts import esla_restart, rprop_restart
from swjax.optim.rule import esla, hls, rprop
from swjax.settings.definitions import Settings, name_of, source_of
from swjax.sweeps.parts.calling import call_with_named, named_parameters

HYPERPARAMETERS = ("learning_rate", "q", "temperature", "weight_decay", "kick")


def _sgd(learning_rate: Any = 0.02) -> optax.GradientTransformation:
    return optax.sgd(learning_rate)


def _adam(learning_rate: Any = 0.01) -> optax.GradientTransformation:
    return optax.adam(learning_rate)


FACTORIES: dict[str, Callable[..., optax.GradientTransformation]] = {
    "sgd": _sgd,
    "adam": _adam,
    "rprop": rprop,
    "hls": hls,
    "esla": esla,
    "rprop_restart": rprop_restart,
    "esla_restart": esla_restart,
}


@dataclass(frozen=True)
class Optimizer:
    """A factory, or a transformation to use as it is; and the hyper-parameters that each trial passes it."""

    source: Any
    hyperparameters: tuple[str, ...]
    label: str = field(compare=False)
    trace: str = ""  # What a user's optimiser computes: its function may read a variable that has changed since.

    @property
    def built_in(self) -> bool:
        return self.source in FACTORIES.values()

    @property
    def prebuilt(self) -> bool:
        return hasattr(self.source, "update")

    @property
    def stateless(self) -> bool:
        return self.source is _sgd

    def build(self, key: Array, hyperparameters: dict[str, Array]) -> optax.GradientTransformation:
        if self.prebuilt:
            return self.source
        return call_with_named(self.source, f"optimizer {self.label!r}", key=key, **hyperparameters)


def resolve_optimizer(settings: Settings, sgd_rate: float) -> tuple[Optimizer, dict[str, float]]:
    """The optimiser and the values of the hyper-parameters that it uses, and no others."""
    source, label = source_of(settings["optimizer"]), name_of(settings["optimizer"])
    if callable(source) and source in FACTORIES.values():  # `swjax.esla` means what "esla" does.
        source = label = next(name for name, factory in FACTORIES.items() if factory is source)
    if isinstance(source, str):
        parameters = named_parameters(FACTORIES[source])
        defaults = {name: parameters[name].default for name in HYPERPARAMETERS if name in parameters}
        defaults |= {"learning_rate": sgd_rate} if source == "sgd" else {}
        values = {name: value if settings[name] is None else settings[name] for name, value in defaults.items()}
        return Optimizer(FACTORIES[source], tuple(values), label), values

    values = {}
    if not hasattr(source, "update"):
        if not callable(source):
            raise InputError(f"optimizer {label!r} is neither an optax transformation nor a function that makes one")
        rate = named_parameters(source).get("learning_rate")
        if rate and settings["learning_rate"] is not None:
            values["learning_rate"] = settings["learning_rate"]
        elif rate and rate.default is rate.empty:
            raise InputError(f"optimizer {label!r} has no default learning_rate, so give one")
    return Optimizer(source, tuple(values), label), values


def traced(optimizer: Optimizer) -> Optimizer:
    """Traces one update of a user's optimiser, so that one that cannot run in a sweep is refused before training."""
    if optimizer.built_in:
        return optimizer

    def one_update(rate: Array) -> Any:
        params = [{"w": jnp.zeros((2, 2)), "b": jnp.zeros(2)}]
        made = optimizer.build(jax.random.key(0), dict.fromkeys(optimizer.hyperparameters, rate))
        if not hasattr(made, "update"):
            raise InputError(f"optimizer {optimizer.label!r} must return an optax transformation")
        return optax.with_extra_args_support(made).update(params, made.init(params), params, value=rate)

    try:
        program = jax.make_jaxpr(one_update)(jnp.float32(0.1))
    except TypeError as problem:
        if "value_fn" not in str(problem):
            raise
        raise InputError(f"optimizer {optimizer.label!r} needs a line search, which sweeps do not offer") from None
    return replace(optimizer, trace=f"{program} {program.consts}")
