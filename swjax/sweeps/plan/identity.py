"""What an arm is: a description of all that bears on its trials, and the key that its trials are stored under.

Both follow from the table of settings, so a new setting counts without being listed here.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from swjax.settings.definitions import SETTINGS, Settings
from swjax.settings.values import label_of, name_of, source_of
from swjax.sweeps.parts.optimizers import Optimizer
from swjax.sweeps.parts.plasticity import ArmPlasticity
from swjax.sweeps.parts.wirings import ArmWiring
from swjax.tasks.task import Task
from swjax.topology.layers import format_widths

# `layers` stands for `hidden` in a description, and more `trials` only extend an arm.
_LEFT_OUT = ("hidden", "trials")

# A fingerprint stands in for the settings that only name its part, or say where its files lie.
_REPLACED_BY = {
    "masks_fingerprint": ("wiring",),
    "data_fingerprint": ("task", "test_file"),
    "optimizer_fingerprint": ("optimizer",),
    "plasticity_fingerprint": ("plasticity",),
}
_KEY_DIGITS = 16


def describe_arm(
    settings: Settings,
    used: Mapping[str, Any],
    task: Task,
    wiring: ArmWiring,
    optimizer: Optimizer,
    plasticity: ArmPlasticity | None,
) -> dict[str, Any]:
    """All that bears on an arm's trials, as JSON. `used` has the settings that its parts took."""
    counts_in_every_arm = [
        name
        for name, setting in SETTINGS.items()
        if setting.part is None and setting.role != "run" and name not in _LEFT_OUT
    ]
    is_users_rule = not isinstance(source_of(settings.plasticity), str)
    description = {name: getattr(settings, name) for name in counts_in_every_arm}
    description["n_rewire"] = None  # Readers of a result find this name in every arm.
    description |= used
    description |= {
        "layers": format_widths(wiring.sizes),
        "wiring": name_of(settings.wiring),
        "task": name_of(settings.task),
        "optimizer": optimizer.label,
        "plasticity": name_of(settings.plasticity),
        "plasticity_fingerprint": plasticity.timing.scorer.fingerprint if plasticity and is_users_rule else None,
        "masks_fingerprint": wiring.fingerprint,
        "data_fingerprint": task.fingerprint or None,
        "optimizer_fingerprint": None if optimizer.built_in else optimizer.fingerprint,
    }
    return label_of(description)


def key_of(description: Mapping[str, Any], variant: int = 0) -> str:
    """A hash that is equal for arms that would compute the same, in any process.

    `variant` tells apart the parts of one sweep whose fingerprints agree although they may draw differently.
    """
    identity = {name: value for name, value in description.items() if value is not None}
    for fingerprint, names in _REPLACED_BY.items():
        if fingerprint in identity:
            for name in names:
                identity.pop(name, None)
    text = json.dumps([identity, variant], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_DIGITS]
