"""The numbers that a user tracks: functions of a trial's `Network`."""

from typing import TYPE_CHECKING

import numpy as np

from swjax.errors import InputError
from swjax.settings.definitions import SETTINGS
from swjax.settings.values import source_of
from swjax.sweeps.batched import on_host, take
from swjax.sweeps.streams import STREAMS, key_words
from swjax.tasks.task import Split
from swjax.topology.links import Links
from swjax.topology.measuring.recorded import TRIAL_NAMES
from swjax.training.initialization import draw_parameters, fan_in_ranges
from swjax.training.parameters import Parameters

if TYPE_CHECKING:
    from swjax.sweeps.plan.arms import Arm

# A result has these variables and dimensions already, besides its scores and measures.
_TAKEN_NAMES = {
    *("arm", "trial", "graph", "epoch", "layer", "link", "weight", "weights", "scaling", "sampling", "status"),
    *("converged", "epochs_run", "kept_epoch", "parameters", "initial_gradient_norm", "shortcut_share", "mse", "mask"),
    *("training_loss", "error_floor", "fixed_test", "arm_settings", "test_train_ratio", "capped_epochs"),
}
_TAKEN_ENDINGS = ("error", "accuracy", "_curve", "link_source", "link_target")


def tracked_numbers(arm: "Arm", split: Split, links: Links, parameters: Parameters) -> dict[str, float]:
    """Calls each function of `track` on one trial's network, which is given in link form."""
    from swjax.results.network import build_network  # pandas is slow to import.

    slots = np.flatnonzero(links.present)
    slots = slots[np.lexsort((links.target[slots], links.source[slots]))]
    links = Links(links.source[slots], links.target[slots], links.layers)
    names = {"inputs": arm.task.inputs, "outputs": arm.task.outputs, "encoding": arm.task.encoding}
    weights = parameters | {"w": parameters["w"][slots]}
    network = build_network(arm.training_description | names, arm.task.kind, links, weights, split.scaling)

    numbers = {}
    for name, function in (arm.settings.track or {}).items():
        with on_host():
            value = np.asarray(source_of(function)(network))
        if value.size != 1 or value.dtype.kind not in "biuf":
            raise InputError(f"track[{name!r}] must give one number, not {value.dtype} of shape {value.shape}")
        numbers[name] = float(value.item())
    return numbers


def fingerprint_of_tracking(arm: "Arm") -> dict[str, str]:
    """What each function gives for one fixed network of the arm, by which a resumed run knows it.

    A function that fails does so here, before any training.
    """
    for name in arm.settings.track or {}:
        if name in _TAKEN_NAMES or name in TRIAL_NAMES or name in SETTINGS or name.endswith(_TAKEN_ENDINGS):
            raise InputError(f"track has {name!r}, but results use that name or its ending already; choose another")
    links = take(arm.wiring.links(np.arange(1)), 0)
    key = key_words(0, 0)[STREAMS.index("weights")]
    parameters = draw_parameters(key, links, fan_in_ranges(links, arm.net.activation))
    return {name: f"{value:.4g}" for name, value in tracked_numbers(arm, arm.example, links, parameters).items()}
