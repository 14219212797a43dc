"""A grid's cells as arms: the distinct pieces of work behind them."""

import functools
import hashlib
import json
from dataclasses import dataclass
from typing import Any

from swjax.errors import InputError
from swjax.settings.definitions import TABLE_SETTINGS, Settings
from swjax.settings.grid import Grid
from swjax.settings.values import label_of, name_of, source_of
from swjax.sweeps.parts.optimizers import Optimizer, Optimizers
from swjax.sweeps.parts.shapes import Shapes
from swjax.sweeps.parts.wirings import Wiring
from swjax.sweeps.plan.defaults import ArmSettings, fill_defaults, recipe_for
from swjax.sweeps.plan.sgd_rate import default_sgd_rate
from swjax.tasks.task import Split, Task
from swjax.topology.layers import format_widths
from swjax.training.architecture import Architecture
from swjax.training.step import restarts_refused
from swjax.training.trial import Protocol

_ALWAYS_USED = (
    *("output_activation", "batch_size", "activation", "loss", "init_scale", "add_patterns"),
    *("epochs", "target_mse", "max_generalization_loss", "repeats", "seed"),
    *("reduction", "l2", "learning_rate_schedule"),
)
# Keys in format 1 had neither setting, so leaving these values out lets its runs carry on.
_LEFT_OUT_OF_KEYS = {("loss", "squared"), ("repeats", 1)}
_SHAPE_AND_PARTS = {"arm", "layers", "hidden", "wiring", "task", "optimizer", "problem"}


@dataclass(frozen=True, eq=False)
class Arm:
    """`settings` has the arm's defaults filled in, and `used` those values that its task, wiring and optimiser take."""

    settings: ArmSettings
    task: Task
    example: Split
    wiring: Wiring
    optimizer: Optimizer
    net: Architecture
    used: dict[str, Any]
    recipe: dict[str, Any]

    @functools.cached_property
    def protocol(self) -> Protocol:
        stops_early = self.settings.max_generalization_loss is not None
        return Protocol(
            batch_size=self.settings.batch_size,
            add_patterns=self.settings.add_patterns,
            has_target=self.settings.target_mse is not None,
            keeps_best=stops_early or self.task.sampling == "resampled",
            stops_early=stops_early,
            classifies=self.task.kind == "classification",
        )

    @property
    def callables(self) -> list[Any]:
        """The user's functions and transformations, which only their identity tells apart."""
        functions = [
            source for source in map(source_of, (self.settings.task, self.settings.wiring)) if callable(source)
        ]
        return functions if self.optimizer.built_in else [*functions, self.optimizer.source]

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        """As JSON, all that bears on the arm's trials, and nothing that does not."""
        settings, protocol = self.settings, self.protocol
        described = {"layers": format_widths(self.net.sizes), "wiring": name_of(settings.wiring), "n_rewire": None}
        described |= {"task": name_of(settings.task), "optimizer": self.optimizer.label}
        described |= {name: label_of(value) for name, value in self.used.items() if name != "layers"}
        described |= {name: getattr(settings, name) for name in _ALWAYS_USED}
        described |= {"data_fingerprint": self.task.fingerprint or None, "masks_fingerprint": self.wiring.fingerprint}
        # In format 1 such an arm's curves or stopping meant something else, so it must not share a key with that.
        redefined = protocol.keeps_best or (protocol.add_patterns and protocol.may_end_early)
        return described | ({"definitions": 2} if redefined else {})

    @functools.cached_property
    def key(self) -> str:
        """Equal for arms that would compute the same. Data and graphs count by content, wherever their files lie."""
        by_content = ["task", *TABLE_SETTINGS] if self.task.fingerprint else []
        if self.wiring.fingerprint and isinstance(source_of(self.settings.wiring), str):
            by_content.append("wiring")
        identity = {
            name: value
            for name, value in self.description.items()
            if name not in by_content and not (isinstance(value, str | int) and (name, value) in _LEFT_OUT_OF_KEYS)
        }
        if self.callables:
            identity["callables"] = list(map(id, self.callables))
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


def resolve_arms(grid: Grid) -> list[Arm]:
    """The arm of each cell, in C order. Cells that coincide get arms with equal keys."""
    shapes, optimizers = Shapes(), Optimizers()
    arms = [_resolve(cell, shapes, optimizers) for cell in grid.cells()]
    for arm in arms:
        if arm.optimizer.prebuilt and "learning_rate" in grid.axes:
            label = arm.optimizer.label
            raise InputError(f"optimizer {label!r} is prebuilt and ignores a list of learning_rate; pass a factory")
    if len(epochs := sorted({arm.settings.epochs for arm in arms})) > 1:
        raise InputError(f"the arms' default epochs would differ ({', '.join(map(str, epochs))}); set epochs")
    check_all_used(grid, [arm.used for arm in arms])
    return arms


def check_all_used(grid: Grid, used_by_arms: list[dict[str, Any]]) -> None:
    """Refuses what would silently do nothing: a dimension, a table's setting or an option that no arm takes."""
    used = {name for own in used_by_arms for name in (*own, *own.get("wiring_options", ()))}
    if not used.isdisjoint(("n_rewire", "rewire_fraction")):
        used |= {"n_rewire", "rewire_fraction"}
    used |= {*_SHAPE_AND_PARTS, *_ALWAYS_USED}
    shown = label_of(grid.with_defaults)
    for name in TABLE_SETTINGS:
        if grid.given.get(name, ()) != () and name not in used:
            raise InputError(f"{name} is for tables, and task={shown['task']} is not one")
    for name in grid.shared.wiring_options.keys() - used:
        raise InputError(f"wiring_options has {name!r}, but no wiring function names such an argument")
    for name in grid.axes:
        if name not in used:
            raise InputError(f"{name} is a list, but no arm's wiring, task or optimizer uses it, so all would be equal")


def _resolve(given: Settings, shapes: Shapes, optimizers: Optimizers) -> Arm:
    (task, example, used_by_task, _), wiring = shapes.resolve(given)
    if given.max_generalization_loss is not None and not len(example.validation.x):
        raise InputError(f"max_generalization_loss needs validation rows, and task={label_of(given.task)} has none")

    settings = fill_defaults(given, task, example)
    net = Architecture(
        wiring.sizes, wiring.span, settings.activation, settings.output_activation, settings.loss, wiring.within
    )
    rate = functools.partial(default_sgd_rate, net, task, example, settings)
    optimizer, used_by_optimizer = optimizers.resolve(settings.optimizer, settings, net, rate)
    for name in ("batch_size", "add_patterns"):
        if optimizer.restarts and 0 < getattr(settings, name) < len(example.train.x):
            raise restarts_refused(f"{name}={getattr(settings, name)}")
    used = {**wiring.used, **used_by_task, **used_by_optimizer}
    return Arm(settings, task, example, wiring, optimizer, net, used, recipe_for(given, task, len(example.train.x)))
