"""Describes a planned sweep as the manifest that its results are stored under."""

import functools
import importlib.metadata
import platform
from typing import Any

from swjax.results.manifest import FORMAT_VERSION, Manifest
from swjax.settings.definitions import SETTINGS
from swjax.settings.grid import Grid
from swjax.settings.values import label_of, name_of
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.groups import Group, Layout
from swjax.topology.layers import format_widths


def describe(grid: Grid, cells: list[Arm], groups: list[Group], device: str) -> Manifest:
    shown = {
        name: value for name, value in grid.with_defaults.items() if name == "arms" or SETTINGS[name].role != "run"
    }
    shown["epochs"] = cells[0].settings.epochs
    summaries = [
        *(arm.task.summary for arm in cells),
        *map(_describe_recipe, cells),
        *(arm.wiring.summary for arm in cells),
    ]
    return Manifest(
        format_version=FORMAT_VERSION,
        settings=label_of(shown),
        dimensions=list(grid.dimensions.items()),
        cells=[arm.key for arm in cells],
        arms={arm.key: _describe_arm(arm, program.layout) for program, arms in groups for arm in arms},
        resumable=not any(arm.callables for arm in cells),
        data="\n".join(dict.fromkeys(filter(None, summaries))),
        versions=_versions(),
        device=device,
    )


def _describe_recipe(arm: Arm) -> str:
    """A line with the settings that the arm took from its task's recipe. It is empty if there are none."""
    if not arm.recipe:
        return ""
    recipe = dict(arm.recipe)
    if arm.settings.layers is None and arm.settings.hidden is None:
        recipe = {"hidden": format_widths(arm.net.sizes[1:-1])} | recipe
    phrases = [
        "fan-in weights" if name == "init_scale" and value is None else f"{name}={value}"
        for name, value in recipe.items()
    ]
    return f"Defaults for {name_of(arm.settings.task)}: {', '.join(phrases)}"


def _describe_arm(arm: Arm, layout: Layout) -> dict[str, Any]:
    return {
        "settings": arm.description,
        "layout": layout,
        "sampling": arm.task.sampling,
        "test_train_ratio": len(arm.example.test.x) / len(arm.example.train.x),
        "fixed_test": getattr(arm.task, "fixed_test", False),
        "image_shape": getattr(arm.task, "image_shape", None),
        "inputs": list(arm.task.inputs),
        "outputs": list(arm.task.outputs),
        "encoding": arm.task.encoding,
    }


@functools.cache
def _versions() -> dict[str, str]:
    libraries = ("swjax", "jax", "jaxlib", "optax", "numpy", "xarray")
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in libraries}
