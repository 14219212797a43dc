"""The numbers that a user tracks: functions of a trial's `Network`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from swjax.errors import InputError
from swjax.results.folder import Folder
from swjax.results.manifest import Manifest
from swjax.results.packing import pack_links, pack_weights, unpack_links, unpack_weights
from swjax.results.row_parts import part_codes
from swjax.settings.definitions import SETTINGS
from swjax.settings.values import source_of
from swjax.sweeps.plan.arms import Arm
from swjax.sweeps.plan.code_digest import code_digest, collections_read_by
from swjax.sweeps.streams import STREAMS, key_words
from swjax.tasks.task import Split
from swjax.topology.links import Links
from swjax.topology.measuring.recorded import TRIAL_NAMES
from swjax.training.host import on_host, take_trials
from swjax.training.initialization import draw_parameters, fan_in_ranges
from swjax.training.parameters import Parameters

# A result has these variables and dimensions already, besides its scores and measures.
_TAKEN_NAMES = {
    *("arm", "trial", "graph", "epoch", "layer", "link", "weight", "weights", "scaling", "sampling", "status"),
    *("converged", "epochs_run", "kept_epoch", "parameters", "initial_gradient_norm", "shortcut_share", "mse", "mask"),
    *("training_loss", "error_floor", "fixed_test", "arm_settings", "test_train_ratio", "capped_epochs"),
    *("input", "input_influence", "row", "row_part", "first_link", "scaling_value"),
    *("training_flops", "round", "json", "at_edge"),
}
_TAKEN_ENDINGS = ("error", "accuracy", "_curve", "_by_round", "link_source", "link_target")
_TRIALS_TRIED_AGAIN = 32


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
    return _numbers_of(network, arm.settings.track or {})


def _numbers_of(network: Any, functions: Mapping[str, Any]) -> dict[str, float]:
    numbers = {}
    for name, function in functions.items():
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
    """Tries the functions, so that one that fails does so before any training. A stored run's arms get their hashes."""
    functions = {name: source_of(function) for name, function in (arms[0].settings.track or {}).items()}
    for name in functions:
        if name in _TAKEN_NAMES or name in TRIAL_NAMES or name in SETTINGS or name.endswith(_TAKEN_ENDINGS):
            raise InputError(f"track has {name!r}, but results use that name or its ending already; choose another")
    if not functions:
        return arms
    is_stored = arms[0].settings.out is not None
    lengths_before = [(each, len(each)) for each in collections_read_by(functions)] if is_stored else []
    for arm in arms:
        _try_before_training(arm)
    if not is_stored:
        return arms
    # What a function has just added to is its log or its cache, and no part of its definition.
    logs = {id(each) for each, length in lengths_before if len(each) != length}
    fingerprint = {name: code_digest(function, ignored=logs) for name, function in functions.items()}
    return [dataclasses.replace(arm, track_fingerprint=fingerprint) for arm in arms]


def check_gives_stored_values(functions: Mapping[str, Any], folder: Folder, stored: Manifest) -> None:
    """Refuses functions that now give other values for stored networks, as after a change to a file or a flag."""
    from swjax.results.assembly import assemble  # xarray is slow to import.
    from swjax.results.network import network

    result = assemble(stored, folder.read_pieces())
    finished = np.argwhere(result["status"].values != "not_run")
    for place in np.random.default_rng(0).permutation(finished)[:_TRIALS_TRIED_AGAIN]:
        trial = result.isel(dict(zip(result["status"].dims, place, strict=True)))
        for name, value in _numbers_of(network(trial), functions).items():
            if not np.isclose(value, trial[name].item(), rtol=1e-4, atol=0, equal_nan=True):
                raise InputError(
                    f"{folder.path} holds a different run: track[{name!r}] gave {trial[name].item():.6g} for one of "
                    f"its networks, and now gives {value:.6g}; choose another folder for out"
                )


def _try_before_training(arm: Arm) -> None:
    links = take_trials(arm.wiring.links(np.arange(1)), 0)
    key = key_words(0, 0)[STREAMS.index("weights")]
    parameters = draw_parameters(key, links, fan_in_ranges(links, arm.net.activation))
    tracked_numbers(arm, 0, arm.example, links, links, parameters)
