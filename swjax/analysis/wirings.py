"""Reads the first and the last wirings of an arm's trials from a result."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from swjax.analysis.arms import ArmResult, has_curve
from swjax.topology.layers import Sizes, parse_layers

if TYPE_CHECKING:
    from swjax.topology.links import Links


def layers_of(arm: ArmResult) -> Sizes:
    """The widths of the arm's layers."""
    return parse_layers(arm.settings["layers"])


def is_plastic(arm: ArmResult) -> bool:
    """Whether the arm's wiring changes in training, and some trial has recorded its first wiring."""
    return arm.settings.get("plasticity") != "static" and bool(arm.read("first_link_target", 0).any())


def link_counts(arm: ArmResult, name: str, epoch: int | None = None) -> np.ndarray:
    """Each trial's "links" or "live_links": those of its kept wiring, or of the last one recorded by `epoch`."""
    if epoch is None or not has_curve(arm.result, name):
        return arm.scores(name)
    recorded = arm.result["epoch"].values
    return arm.scores(name, recorded[recorded <= epoch].max(initial=recorded[0]))


def has_no_path(arm: ArmResult, epoch: int | None = None) -> np.ndarray:
    """A mask of the trials in which no path leads from any input to any output, so that the outputs are constant."""
    return link_counts(arm, "live_links", epoch) == 0


def kept_first_wiring(arm: ArmResult) -> np.ndarray:
    """A mask of the trials whose wiring was meant to change, but whose kept links are their first links."""
    unchanged = np.zeros(len(arm.graphs), bool)
    if is_plastic(arm):
        # Both wirings are stored in the same order.
        unchanged[_has_run(arm)] = [
            np.array_equal(first.source, last.source) and np.array_equal(first.target, last.target)
            for first, last in zip(first_wirings(arm), last_wirings(arm), strict=True)
        ]
    return unchanged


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


def _has_run(arm: ArmResult) -> np.ndarray:
    return ~np.isnan(arm.scores("error"))


def _wirings(arm: ArmResult, variable: str) -> list[Links]:
    from swjax.topology.links import Links  # It imports JAX, which most summaries and figures do not need.

    sources, targets = (np.atleast_2d(arm.read(f"{variable}_{end}")) for end in ("source", "target"))
    has_run = _has_run(arm)
    return [
        Links(source[target > 0].astype(np.int32), target[target > 0].astype(np.int32), layers_of(arm))
        for source, target in zip(sources[has_run], targets[has_run], strict=True)
    ]
