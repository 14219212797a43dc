"""Settings to arms: the grid of the result, and the distinct pieces of work behind its cells."""

import functools
import hashlib
import itertools
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from swjax.errors import InputError
from swjax.settings.definitions import MAX_ARMS, MAX_TRIALS_IN_ALL, Settings, label_of, name_of, override, source_of
from swjax.sweeps.parts.optimizers import Optimizer, resolve_optimizer, traced
from swjax.sweeps.parts.tasks import TABLE_SETTINGS, Tasks
from swjax.sweeps.parts.wirings import Wiring, layers_of_graphs, resolve_wiring
from swjax.tasks.task import Split, Task
from swjax.topology.layers import Sizes, format_widths, parse_layers

_PLAIN_SETTINGS = (
    "activation",
    "init_scale",
    "add_patterns",
    "epochs",
    "target_mse",
    "max_generalization_loss",
    "seed",
)


@dataclass(frozen=True, eq=False)
class Arm:
    """`settings` holds all that bears on the arm's trials, with defaults filled in, and nothing that does not."""

    settings: Settings
    task: Task
    example: Split
    wiring: Wiring
    optimizer: Optimizer
    callables: tuple[Any, ...]  # The user's functions and transformations, which only their identity tells apart.

    @property
    def sizes(self) -> Sizes:
        return self.wiring.sizes

    @functools.cached_property
    def key(self) -> str:
        """Equal for arms that would compute the same. Data counts by its content, wherever its file lies."""
        by_content = ("task", *TABLE_SETTINGS) if self.task.fingerprint else ()
        identity = {name: value for name, value in self.settings.items() if name not in by_content}
        if self.callables:
            identity["callables"] = list(map(id, self.callables))
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]


class Grid(NamedTuple):
    """The labels along each dimension; each cell's arm, in C order; and the distinct arms by key."""

    dimensions: dict[str, list]
    cells: list[Arm]
    arms: dict[str, Arm]


def expand(settings: Settings) -> Grid:
    """Every combination of the settings that are lists, and of the `arms`."""
    axes = {name: value for name, value in settings.items() if isinstance(value, list)}
    named = settings.get("arms", {})
    for label, own in named.items():
        for name in axes.keys() - (override(axes, own).keys() - own.keys()):
            raise InputError(f"{name} is a list, but arm {label!r} sets its own")
    axes = ({"arm": list(named)} if named else {}) | axes
    _check_count(axes, settings["trials"])

    tasks, trace, cells = Tasks(), functools.cache(traced), []
    for combination in itertools.product(*axes.values()):
        cell = settings | dict(zip(axes, combination, strict=True))
        own = named.get(cell.pop("arm", None), {})
        cells.append(_resolve(dict.fromkeys(cell) | override(cell, own), tasks, trace))
    for optimizer in {arm.optimizer for arm in cells}:
        if optimizer.prebuilt and "learning_rate" in axes:
            raise InputError(
                f"optimizer {optimizer.label!r} is prebuilt and ignores a list of learning_rate; pass a factory"
            )
    for name in TABLE_SETTINGS:
        if settings[name] not in (None, ()) and name != "problem" and not any(name in arm.settings for arm in cells):
            raise InputError(f"{name} is for tables, and task={label_of(settings['task'])} is not one")
    return Grid(label_of(axes), cells, {arm.key: arm for arm in cells})


def _check_count(axes: dict[str, list], trials: int) -> None:
    n_arms = math.prod(map(len, axes.values()))
    if n_arms > MAX_ARMS:
        raise InputError(f"{' × '.join(axes)} gives {n_arms:,} arms, above the limit of {MAX_ARMS:,}; shorten a list")
    if n_arms * trials > MAX_TRIALS_IN_ALL:
        raise InputError(
            f"{n_arms:,} arms × {trials:,} trials is above the limit of {MAX_TRIALS_IN_ALL:,}; lower trials"
        )


def _resolve(cell: Settings, tasks: Tasks, trace: Callable[[Optimizer], Optimizer]) -> Arm:
    sizes = parse_layers(cell["layers"]) if cell["layers"] else None if cell["hidden"] else layers_of_graphs(cell)
    task, example, sizes, task_settings = tasks.resolve(cell, sizes)
    if cell["max_generalization_loss"] is not None and not len(example.validation.x):
        raise InputError(f"max_generalization_loss needs validation rows, and task={label_of(cell['task'])} has none")

    n_rows = len(example.train.x)
    batch_size = cell["batch_size"] if cell["batch_size"] < n_rows else 0
    output_activation = cell["output_activation"] or ("linear" if task.kind == "regression" else "sigmoid")
    wiring = resolve_wiring(cell, sizes)
    rate = _default_sgd_rate(batch_size or n_rows, sizes, output_activation)
    optimizer, hyperparameters = resolve_optimizer(cell, rate)

    settings: dict[str, Any] = {"layers": format_widths(sizes), "wiring": wiring.label, "n_rewire": wiring.n_rewire}
    settings |= {"task": name_of(cell["task"]), **label_of(task_settings), "optimizer": optimizer.label}
    settings |= hyperparameters | {"output_activation": output_activation, "batch_size": batch_size}
    settings |= {name: cell[name] for name in _PLAIN_SETTINGS}
    settings |= {"data_fingerprint": task.fingerprint or None, "masks_fingerprint": wiring.fingerprint}
    callables = [source for source in (source_of(cell["task"]), wiring.source) if callable(source)]
    return Arm(
        settings, task, example, wiring, trace(optimizer), (*callables, *[optimizer.source] * (not optimizer.built_in))
    )


def _default_sgd_rate(batch_size: int, sizes: Sizes, output_activation: str) -> float:
    """The paper's 0.02, lowered where the curvature of a summed loss would make it unstable.

    That curvature grows with the batch, and for outputs that nothing squashes, with all that may feed them. It
    ignores the wiring, so that arms which differ in that share their rate.
    """
    curvature = batch_size / 4 if output_activation == "sigmoid" else batch_size * (1 + sum(sizes[:-1]))
    return min(0.02, 1 / curvature)
