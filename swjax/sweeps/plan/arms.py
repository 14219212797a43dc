"""Turns each cell of a grid into an arm: its task, wiring and optimiser, and its settings with their defaults."""

import collections
import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from swjax.arithmetic import ceil_div
from swjax.errors import InputError
from swjax.results.row_parts import StoredRows
from swjax.settings.definitions import Settings
from swjax.settings.grid import Grid
from swjax.settings.values import label_of, source_of
from swjax.sweeps.parts.optimizers import Optimizer, Optimizers
from swjax.sweeps.parts.plasticity import ArmPlasticity, for_first_wiring, resolve_plasticity, with_room_to_grow
from swjax.sweeps.parts.shapes import Shapes
from swjax.sweeps.parts.wirings import ArmWiring
from swjax.sweeps.plan import identity
from swjax.sweeps.plan.defaults import (
    ArmSettings,
    fill_defaults,
    is_of_rprop_family,
    recipe_for,
    with_general_defaults,
)
from swjax.sweeps.plan.fairness import Cell, check_fair
from swjax.sweeps.plan.sgd_rate import default_sgd_rate
from swjax.sweeps.plan.unused import check_all_used
from swjax.tasks.task import Split, Task
from swjax.topology.allocation import ALLOCATIONS
from swjax.training.architecture import Architecture
from swjax.training.plasticity.timing import never_acts
from swjax.training.step import restarts_refused

_GRAPHS_THAT_A_RULE_IS_TRIED_ON = 64


@dataclass(frozen=True, eq=False)
class Arm:
    """One combination of settings, ready to train.

    Attributes:
        example: One split of the task, which shows its shapes.
        used: The settings that the task, the wiring and the optimiser took, with their values.
        recipe: The settings that came from the task's recipe.
        variant: Tells apart two parts of a user's that have one fingerprint.
        track_fingerprint: A hash of each function of `track`, by which a resumed run knows it.
    """

    settings: ArmSettings
    task: Task
    example: Split
    wiring: ArmWiring
    optimizer: Optimizer
    plasticity: ArmPlasticity | None
    net: Architecture
    used: dict[str, Any]
    recipe: dict[str, Any]
    steps_an_epoch: int
    stored_rows: StoredRows | None
    variant: int = 0
    track_fingerprint: dict[str, str] | None = None

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        """All that bears on the arm's trials and on what is recorded of them, as JSON."""
        parts = self.task, self.wiring, self.optimizer, self.plasticity
        return identity.describe_arm(self.settings, self.used, *parts) | {"track_fingerprint": self.track_fingerprint}

    @functools.cached_property
    def network_facts(self) -> dict[str, Any]:
        """What a `Network` of the arm needs beside the description, as JSON."""
        return {
            "kind": self.task.kind,
            "image_shape": label_of(self.task.image_shape),
            "inputs": list(self.task.inputs),
            "outputs": list(self.task.outputs),
            "encoding": self.task.encoding,
            "rows": self.stored_rows,
            "node_names": label_of(self.wiring.node_names),
        }

    @functools.cached_property
    def key(self) -> str:
        """The name that the arm's trials are stored under. It is equal for arms that would compute the same."""
        return identity.key_of(self.description, self.variant)


def resolve_arms(grid: Grid) -> list[Arm]:
    """The arm of each cell, in C order. Cells that coincide get arms with equal keys."""
    shapes, optimizers = Shapes(), Optimizers()
    cells = list(grid.cells())
    arms = [_resolve(given, shapes, optimizers) for given in cells]
    for arm in arms:
        if arm.optimizer.prebuilt and "learning_rate" in grid.axes:
            label = arm.optimizer.label
            raise InputError(f"optimizer {label!r} is prebuilt and ignores a list of learning_rate; pass a factory")
    resolved = [_values_in_use(arm) for arm in arms]
    check_all_used(grid, resolved)
    check_fair([Cell(given, values) for given, values in zip(cells, resolved, strict=True)])
    _check_rules_act(arms)
    if "sheet" in grid.given:
        _check_sheet_has_one_meaning(arms)
    return _with_variants(arms)


def _resolve(given: Settings, shapes: Shapes, optimizers: Optimizers) -> Arm:
    for_wiring = with_general_defaults(given)
    opened, wiring = shapes.resolve(for_first_wiring(for_wiring))
    task, example = opened.task, opened.example
    n_training_rows, n_validation_rows, _ = example.sizes
    if given.max_generalization_loss is not None and not n_validation_rows:
        raise InputError(f"max_generalization_loss needs validation rows, and task={label_of(given.task)} has none")

    settings = fill_defaults(given, task, example)
    recipe = recipe_for(given, task, n_training_rows)
    if recipe and callable(source_of(given.wiring)):
        for_wiring = settings  # The function may ask for what the recipe filled in.
        _, wiring = shapes.resolve(for_first_wiring(for_wiring))
    steps_an_epoch = ceil_div(n_training_rows, settings.batch_size or n_training_rows)
    net = Architecture(
        wiring.sizes, wiring.span, settings.activation, settings.output_activation, settings.loss, wiring.within
    )
    net = with_room_to_grow(net, settings)
    sgd_rate = functools.partial(default_sgd_rate, net, task, example, settings)
    optimizer, used_by_optimizer = optimizers.resolve(settings.optimizer, settings, net, sgd_rate)
    plasticity = resolve_plasticity(settings, wiring, optimizer, lambda: shapes.resolve(for_wiring)[1], steps_an_epoch)
    for name in ("batch_size", "add_patterns"):
        if optimizer.restarts and 0 < getattr(settings, name) < n_training_rows:
            raise restarts_refused(f"{name}={getattr(settings, name)}")

    used = {**wiring.used, **opened.used, **used_by_optimizer, **(plasticity.used if plasticity else {})}
    if given.problem and callable(source_of(given.task)):
        used["problem"] = given.problem  # It says how to read the function's targets.
    return Arm(
        settings, task, example, wiring, optimizer, plasticity, net, used, recipe, steps_an_epoch, opened.stored_rows
    )


def _check_sheet_has_one_meaning(arms: list[Arm]) -> None:
    """Otherwise an arm whose wiring has no sheets would train on other data than the rest."""
    if len({"sheet" in arm.wiring.used for arm in arms if "sheet" in arm.used}) > 1:
        raise InputError("sheet would name a graph's sheet in some arms, and the data's in others; save the data alone")


def _check_rules_act(arms: list[Arm]) -> None:
    """Refuses a rule that changes no wiring in any of its arms. One such arm may be the end of a list of densities."""
    arms_by_rule = collections.defaultdict(list)
    for arm in arms:
        if arm.plasticity:
            arms_by_rule[label_of(arm.settings.plasticity), arm.plasticity.timing.rule].append(arm)
    for (label, rule), its_arms in arms_by_rule.items():
        graphs = range(min(its_arms[0].settings.n_graphs, _GRAPHS_THAT_A_RULE_IS_TRIED_ON))
        if not any(_rule_acts(arm, np.array([graph])) for graph in graphs for arm in its_arms):
            raise never_acts(rule, f"plasticity={label}")


def _rule_acts(arm: Arm, graphs: np.ndarray) -> bool:
    assert arm.plasticity
    final_links = arm.plasticity.allotted_counts(graphs).sum(-1)
    n_steps = arm.settings.epochs * arm.steps_an_epoch
    return arm.plasticity.timing.acts_on(arm.wiring.links(graphs), final_links, n_steps)


def _values_in_use(arm: Arm) -> dict[str, Any]:
    """The arm's description, without the settings that it has no use for."""
    values = dict(arm.description)
    if "n_rewire" not in arm.used:
        del values["n_rewire"]
    if values.get("allocation") in ALLOCATIONS and "density" not in values:
        del values["allocation"]  # Every rule gives a full network all its links.
    if is_of_rprop_family(arm.settings.optimizer):
        del values["learning_rate_schedule"]
    return values


def _with_variants(arms: list[Arm]) -> list[Arm]:
    """Gives different keys to arms whose parts have one fingerprint and may still differ.

    A fingerprint covers only a few draws, so that it stays the same when `trials` grows.
    """
    variants_by_key: dict[str, dict[tuple, int]] = collections.defaultdict(dict)
    distinct = []
    for arm in arms:
        task_source = source_of(arm.settings.task)
        task_function = id(task_source) if callable(task_source) else None
        variants = variants_by_key[arm.key]
        variant = variants.setdefault((arm.wiring.graph_digests, task_function), len(variants))
        distinct.append(dataclasses.replace(arm, variant=variant) if variant else arm)
    return distinct
