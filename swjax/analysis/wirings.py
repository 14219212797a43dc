"""Reads the first and the last wirings of an arm's trials from a result."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from swjax.analysis.arms import ArmResult
from swjax.topology.layers import Sizes, parse_layers

if TYPE_CHECKING:
    from swjax.topology.links import Links


def layers_of(arm: ArmResult) -> Sizes:
    """The widths of the arm's layers."""
    return parse_layers(arm.settings["layers"])


def is_plastic(arm: ArmResult) -> bool:
    """Whether the arm's wiring changes in training, and some trial has recorded its first wiring."""
    return arm.settings.get("plasticity") != "static" and bool(arm.read("first_link_target", 0).any())


def last_wirings(arm: ArmResult) -> list[Links]:
    """The wiring that goes with the kept weights, for each trial that has run."""
    return _wirings(arm, "link")


def first_wirings(arm: ArmResult) -> list[Links]:
    """The wiring before training, for each trial that has run."""
    return _wirings(arm, "first_link" if is_plastic(arm) else "link")


def degrees(links: Links) -> np.ndarray:
    """The number of links into and out of each neuron."""
    ends = np.concatenate([links.source[links.present], links.target[links.present]])
    return np.bincount(ends, minlength=links.n_neurons)


def _wirings(arm: ArmResult, variable: str) -> list[Links]:
    from swjax.topology.links import Links  # It imports JAX, which most summaries and figures do not need.

    sources, targets = (np.atleast_2d(arm.read(f"{variable}_{end}")) for end in ("source", "target"))
    has_run = ~np.isnan(arm.scores("error"))
    return [
        Links(source[target > 0].astype(np.int32), target[target > 0].astype(np.int32), layers_of(arm))
        for source, target in zip(sources[has_run], targets[has_run], strict=True)
    ]
