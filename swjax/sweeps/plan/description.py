"""Describes a planned sweep as the manifest that its results are stored under."""

import functools
import importlib.metadata
import platform
from typing import Any

from swjax.results.manifest import FORMAT_VERSION, Manifest
from swjax.settings.definitions import SETTINGS
from swjax.settings.grid import Grid
from swjax.settings.values import label_of
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.groups import Group, Layout


def describe(grid: Grid, cells: list[Arm], groups: list[Group], device: str) -> Manifest:
    shown = {
        name: value for name, value in grid.with_defaults.items() if name == "arms" or SETTINGS[name].role != "run"
    }
    summaries = [*(arm.task.summary for arm in cells), *(arm.wiring.summary for arm in cells)]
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


def _describe_arm(arm: Arm, layout: Layout) -> dict[str, Any]:
    return {
        "settings": arm.description,
        "layout": layout,
        "sampling": arm.task.sampling,
        "test_train_ratio": len(arm.example.test.x) / len(arm.example.train.x),
        "inputs": list(arm.task.inputs),
        "outputs": list(arm.task.outputs),
        "encoding": arm.task.encoding,
    }


@functools.cache
def _versions() -> dict[str, str]:
    libraries = ("swjax", "jax", "jaxlib", "optax", "numpy", "xarray")
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in libraries}
