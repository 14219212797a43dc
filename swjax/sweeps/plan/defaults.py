"""Fills in the settings that a user left unset: from the task's recipe where it has one, else as in the papers."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import swjax
from swjax.errors import InputError
from swjax.settings.definitions import Settings
from swjax.settings.values import Part, label_of, source_of
from swjax.tasks.task import Split, Task
from swjax.training.losses import LOSSES, usual_output

GENERAL_DEFAULTS: Mapping[str, Any] = {
    "activation": "sigmoid",
    "batch_size": 0,
    "epochs": 2000,
    "reduction": "sum",
    "l2": 0.0,
    "learning_rate_schedule": "constant",
}
_PAPERS_INIT_SCALE = 0.5
_RPROP_FAMILY = ("rprop", "hls", "esla", "rprop_restart", "esla_restart")
# A recipe's few epochs hold thousands of updates, and as many epochs of full batches would hold only a few.
_FULL_BATCH_EPOCHS = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class ArmSettings(Settings):
    """The settings of one arm, with its defaults filled in. `init_scale` is None where weights follow the fan-in."""

    optimizer: Part
    learning_rate_schedule: str
    loss: str
    reduction: str
    l2: float
    activation: str
    output_activation: str
    batch_size: int
    epochs: int


def with_general_defaults(given: Settings) -> Settings:
    """The settings that a user's task or wiring function can ask for, before the task is known."""
    unset = {name: default for name, default in GENERAL_DEFAULTS.items() if getattr(given, name) is None}
    return dataclasses.replace(given, **unset)


def fill_defaults(given: Settings, task: Task, example: Split) -> ArmSettings:
    """The given settings win over the task's recipe, and that wins over the general defaults."""
    n_rows, n_outputs = example.sizes[0], example.n_outputs
    is_users_classes = task.from_user and task.kind == "classification"
    values = dict(GENERAL_DEFAULTS)
    values["init_scale"] = None if task.from_user else _PAPERS_INIT_SCALE
    values["loss"] = "cross_entropy" if is_users_classes and _suits_cross_entropy(given) else "squared"
    values |= recipe_for(given, task, n_rows)
    values |= {name: value for name, value in vars(given).items() if value is not None}

    if values["batch_size"] >= n_rows:
        values["batch_size"] = 0
    values.setdefault("optimizer", "adam" if values["batch_size"] else "esla")
    if is_of_rprop_family(values["optimizer"]):
        values["learning_rate_schedule"] = "constant"  # These adapt their step sizes, and have no rate to scale.
    values.setdefault("output_activation", _usual_output(task, values["loss"], n_outputs))
    if task.kind == "regression" and "linear" not in LOSSES[values["loss"]].output_activations:
        raise InputError(f"loss={values['loss']} is for classes, and task={label_of(given.task)} is regression")
    return ArmSettings(**values)


def recipe_for(given: Settings, task: Task, n_rows: int) -> dict[str, Any]:
    """The parts of the task's recipe that the user left unset, adapted to the parts that the user changed."""
    recipe = dict(task.defaults)
    if not recipe:
        return {}
    if not _suits_cross_entropy(given):
        recipe.pop("loss", None)

    if given.optimizer is not None and source_of(given.optimizer) != recipe.get("optimizer"):
        recipe.pop("learning_rate", None)
        is_prebuilt = hasattr(source_of(given.optimizer), "update")
        if is_prebuilt or is_of_rprop_family(given.optimizer):
            recipe.pop("learning_rate_schedule", None)  # A prebuilt optimiser may have a schedule inside.
        if is_of_rprop_family(given.optimizer):
            recipe["batch_size"] = 0  # The signs of a mini-batch's gradient are too noisy for these.

    batch_size = recipe.get("batch_size", 0) if given.batch_size is None else given.batch_size
    if "epochs" in recipe and not 0 < batch_size < n_rows:
        recipe["epochs"] = max(recipe["epochs"], _FULL_BATCH_EPOCHS)
    return {name: value for name, value in recipe.items() if getattr(given, name) is None}


def is_of_rprop_family(optimizer: Part) -> bool:
    """Whether the optimiser is Rprop or one of its relatives, given by name or as swjax's function."""
    source = source_of(optimizer)
    if isinstance(source, str):
        return source in _RPROP_FAMILY
    name = getattr(source, "__name__", "")
    return name in _RPROP_FAMILY and source is getattr(swjax, name)


def _suits_cross_entropy(given: Settings) -> bool:
    return given.output_activation in (None, *LOSSES["cross_entropy"].output_activations)


def _usual_output(task: Task, loss: str, n_outputs: int) -> str:
    if task.kind == "regression":
        return "linear"
    # The targets of random patterns are independent of each other, so a softmax could not reach them.
    n_exclusive = n_outputs if task.kind == "classification" else 1
    return usual_output(loss, n_exclusive)
