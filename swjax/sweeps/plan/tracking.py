"""The numbers that a user tracks: functions of a trial's `Network`."""

import dataclasses

import jax
import numpy as np
from jaxtyping import PyTree

from swjax.errors import InputError
from swjax.results.packing import pack_links, pack_weights, unpack_links, unpack_weights
from swjax.results.row_parts import part_codes
from swjax.settings.definitions import SETTINGS
from swjax.settings.values import source_of
from swjax.sweeps.batched import on_host, take
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.code_digest import code_digest
from swjax.sweeps.streams import STREAMS, key_words
from swjax.tasks.task import Split
from swjax.topology.links import Links
from swjax.topology.measuring.recorded import TRIAL_NAMES
from swjax.training.initialization import draw_parameters, fan_in_ranges
from swjax.training.parameters import Parameters

# A result has these variables and dimensions already, besides its scores and measures.
_TAKEN_NAMES = {
    *("arm", "trial", "graph", "epoch", "layer", "link", "weight", "weights", "scaling", "sampling", "status"),
    *("converged", "epochs_run", "kept_epoch", "parameters", "initial_gradient_norm", "shortcut_share", "mse", "mask"),
    *("training_loss", "error_floor", "fixed_test", "arm_settings", "test_train_ratio", "capped_epochs"),
    *("input", "input_influence", "row", "row_part", "first_link", "scaling_value"),
}
_TAKEN_ENDINGS = ("error", "accuracy", "_curve", "link_source", "link_target")


def tracked_numbers(
    arm: Arm, graph: int, split: Split, first_links: Links, links: Links, parameters: Parameters
) -> dict[str, float]:
    """Calls each function of `track` on one trial's network, as `swjax.network` would give it."""
    from swjax.results.network import build_network  # pandas is slow to import.

    stored_links = _as_stored(links)
    network = build_network(
        arm.description | arm.network_facts,
        graph=graph,
        links=stored_links,
        params=unpack_weights(pack_weights(*_as_one_row((parameters, links)))[0], stored_links),
        first_links=_as_stored(first_links) if arm.plasticity else None,
        scaling=split.scaling,
        row_parts=part_codes([split])[0] if arm.task.sampling == "resampled" else None,
    )
    numbers = {}
    for name, function in (arm.settings.track or {}).items():
        with on_host():
            value = np.asarray(source_of(function)(network))
        if value.size != 1 or value.dtype.kind not in "biuf":
            raise InputError(f"track[{name!r}] must give one number, not {value.dtype} of shape {value.shape}")
        numbers[name] = float(value.item())
    return numbers


def _as_stored(links: Links) -> Links:
    """One trial's links in the standard order, without empty slots."""
    source, target = pack_links(_as_one_row(links))
    return unpack_links(source[0], target[0], links.layers)


def _as_one_row(tree: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[None], tree)


def with_track_fingerprints(arms: list[Arm]) -> list[Arm]:
    """The arms, with what their functions are: a hash of the code, and its value for one network of the arm.

    The value shows some changes that the code does not, as in a file that it reads. A function that fails does so here,
    before any training.
    """
    functions = arms[0].settings.track
    if not functions:
        return arms
    for name in functions:
        if name in _TAKEN_NAMES or name in TRIAL_NAMES or name in SETTINGS or name.endswith(_TAKEN_ENDINGS):
            raise InputError(f"track has {name!r}, but results use that name or its ending already; choose another")
    values = {arm.key: _values_before_training(arm) for arm in arms}
    # The functions have now run, and so have filled any caches that they read.
    digests = {name: code_digest(source_of(function)) for name, function in functions.items()}
    return [
        dataclasses.replace(
            arm, track_fingerprint={name: f"{digests[name]} {values[arm.key][name]:.4g}" for name in functions}
        )
        for arm in arms
    ]


def _values_before_training(arm: Arm) -> dict[str, float]:
    links = take(arm.wiring.links(np.arange(1)), 0)
    key = key_words(0, 0)[STREAMS.index("weights")]
    parameters = draw_parameters(key, links, fan_in_ranges(links, arm.net.activation))
    return tracked_numbers(arm, 0, arm.example, links, links, parameters)
