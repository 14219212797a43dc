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
from swjax.sweeps.plan.defaults import GENERAL_DEFAULTS
from swjax.sweeps.plan.groups import Group
from swjax.sweeps.plan.program import Layout
from swjax.topology.layers import format_widths


def describe(grid: Grid, cells: list[Arm], groups: list[Group], device: str) -> Manifest:
    """The manifest of a sweep whose grid has these arms, in C order."""
    return Manifest(
        format_version=FORMAT_VERSION,
        settings=_describe_settings(grid, cells),
        dimensions=list(grid.dimensions.items()),
        cells=[arm.key for arm in cells],
        arms={arm.key: _describe_arm(arm, program.layout) for program, arms in groups for arm in arms},
        data=_summary(cells),
        versions=_versions(),
        device=device,
    )


def _describe_settings(grid: Grid, cells: list[Arm]) -> dict[str, Any]:
    """The settings that bear on the trials. An unset one shows its default, if all arms have the same."""
    settings = {
        name: value for name, value in grid.with_defaults.items() if name == "arms" or SETTINGS[name].role != "run"
    }
    for name in GENERAL_DEFAULTS:
        values = {getattr(arm.settings, name) for arm in cells}
        if settings[name] is None and len(values) == 1:
            settings[name] = values.pop()
    return label_of(settings)


def _summary(cells: list[Arm]) -> str:
    """What was understood of the data and the graphs, and the recipes that apply. No line stands twice."""
    lines = [arm.task.summary for arm in cells]
    lines += [_describe_recipe(arm) for arm in cells if arm.recipe]
    lines += [arm.wiring.summary for arm in cells]
    lines += [arm.plasticity.summary for arm in cells if arm.plasticity]
    return "\n".join(dict.fromkeys(line for line in lines if line))


def _describe_recipe(arm: Arm) -> str:
    """A line with the settings that the arm took from its task's recipe."""
    phrases = []
    is_built_in = arm.wiring.fingerprint is None  # A user's graph brings its layers.
    if is_built_in and arm.settings.layers is None and arm.settings.hidden is None:
        phrases.append(f"hidden={format_widths(arm.net.sizes[1:-1])}")
    for name, value in arm.recipe.items():
        phrases.append("fan-in weights" if name == "init_scale" and value is None else f"{name}={value}")
    with_optimizer = "" if "optimizer" in arm.recipe else f" with optimizer={arm.optimizer.label}"
    return f"Defaults for {name_of(arm.settings.task)}{with_optimizer}: {', '.join(phrases)}"


def _describe_arm(arm: Arm, layout: Layout) -> dict[str, Any]:
    n_training_rows, _, n_test_rows = arm.example.sizes
    return arm.network_facts | {
        "settings": arm.description,
        "layout": layout,
        "sampling": arm.task.sampling,
        "test_train_ratio": n_test_rows / n_training_rows,
        "fixed_test": arm.task.fixed_test,
        "n_graphs": arm.settings.n_graphs,
        "graph_digests": list(arm.wiring.graph_digests),
    }


@functools.cache
def _versions() -> dict[str, str]:
    libraries = ("swjax", "jax", "jaxlib", "optax", "numpy", "xarray")
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in libraries}
