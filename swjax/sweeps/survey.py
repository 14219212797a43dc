"""The graph measures of a sweep's arms, with no training."""

import math
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import xarray as xr

from swjax.errors import InputError
from swjax.settings.checking import Given, check
from swjax.settings.definitions import GRAPH_SETTINGS
from swjax.settings.grid import Grid
from swjax.settings.keywords import SurveyKeywords
from swjax.settings.values import label_of
from swjax.sweeps.parts.shapes import Shapes
from swjax.sweeps.parts.wirings import ArmWiring
from swjax.sweeps.plan.unused import check_all_used
from swjax.sweeps.run.diagnostics import measure_links
from swjax.topology.allocation import allocate
from swjax.topology.layers import format_widths
from swjax.topology.links import to_mask

MOST_EXAMPLE_NEURONS = 4096

_DEFAULT_FRACTIONS = (0, 0.05, 0.1, 0.2, 0.35, 0.5, 1, 3)
_AMOUNTS = ("n_rewire", "rewire_fraction")


def survey(**settings: Unpack[SurveyKeywords]) -> xr.Dataset:
    """The measures of the graphs that a sweep with these settings would train.

    Lists of `wiring`, `density` and the like are dimensions, as in a sweep. So is the amount of rewiring, wherever a
    wiring takes one. That dimension is `n_rewire`. It is `rewire_fraction` if a wiring takes that, as `watts_strogatz`
    does, or if the arms differ in density. Up to 4,096 neurons, the variable `example` holds the masks of trial 0.

    Example:
        >>> measures = survey(layers="5x5", n_rewire=[0, 20], trials=16)
        >>> measures.clustering.sel(n_rewire=0).max().item()
        0.0
    """
    measures, wirings = survey_wirings(settings)
    n = max(sum(wiring.sizes) for wiring in wirings)
    if n <= MOST_EXAMPLE_NEURONS:
        masks = np.zeros((len(wirings), n, n), bool)
        for mask, wiring in zip(masks, wirings, strict=True):
            neurons = slice(sum(wiring.sizes))
            mask[neurons, neurons] = to_mask(wiring.links(np.arange(1)))[0]
        arms = measures["layers"]
        measures["example"] = (*arms.dims, "source", "target"), masks.reshape(*arms.shape, n, n)
    return measures


def survey_wirings(settings: Mapping[str, Any]) -> tuple[xr.Dataset, list[ArmWiring]]:
    """The measures of `survey`, and the wiring of each arm, in C order."""
    shapes = Shapes()
    grid = Grid.of(_with_amounts(_checked(settings), shapes))
    wirings = _wirings_of(grid, shapes)
    check_all_used(grid, [wiring.used for wiring in wirings])

    n_trials, dimensions = grid.shared.trials, grid.dimensions
    shape = tuple(map(len, dimensions.values()))
    parts = [measure_links(links) for wiring in wirings for links in wiring.batches(n_trials)]
    variables = {
        name: ((*dimensions, "trial"), np.concatenate([part[name] for part in parts]).reshape(*shape, n_trials))
        for name in parts[0]
    }
    layers = [format_widths(wiring.sizes) for wiring in wirings]
    coordinates = {**dimensions, "trial": np.arange(n_trials), "layers": (tuple(dimensions), np.reshape(layers, shape))}
    attributes = {"layers": layers[0], "wiring": label_of(grid.with_defaults["wiring"]), "seed": grid.shared.seed}
    return xr.Dataset(variables, coordinates, attributes), wirings


def _wirings_of(grid: Grid, shapes: Shapes) -> list[ArmWiring]:
    return [shapes.resolve(cell)[1] for cell in grid.cells()]


def _checked(settings: Mapping[str, Any]) -> Given:
    given = check(settings)
    for name, value in given.items():
        if name not in GRAPH_SETTINGS:
            raise InputError(f"{name} has no bearing on graphs; a survey takes {', '.join(GRAPH_SETTINGS)}")
        if isinstance(value, list) and name in ("layers", "seed"):
            raise InputError(f"a survey takes one value of {name}")
    return given


def _with_amounts(given: Given, shapes: Shapes) -> Given:
    """Makes the amount of rewiring the last dimension, if any wiring takes one."""
    others = {name: value for name, value in given.items() if name not in _AMOUNTS}
    if "n_rewire" in given:
        return others | {"n_rewire": np.unique(given["n_rewire"]).tolist()}
    rewired = [wiring for wiring in _wirings_of(Grid.of(others), shapes) if wiring.used.keys() & _AMOUNTS]
    if not rewired:
        return given

    takes_probability = any("rewire_fraction" in wiring.used for wiring in rewired)
    most = min(1 if takes_probability else math.inf, *(wiring.most_rewire_fraction for wiring in rewired))
    defaults = [fraction for fraction in _DEFAULT_FRACTIONS if fraction <= most]
    fractions = np.unique(given.get("rewire_fraction", defaults))
    link_counts = {_count_links_at_start(wiring) for wiring in rewired}
    if takes_probability or len(link_counts) > 1:
        return others | {"rewire_fraction": fractions.tolist()}
    return others | {"n_rewire": np.unique(np.rint(fractions * link_counts.pop())).astype(int).tolist()}


def _count_links_at_start(wiring: ArmWiring) -> int:
    """The links of the regular network from which a wiring starts, of which `rewire_fraction` is a share."""
    return sum(allocate(wiring.sizes, wiring.used.get("density"), wiring.used.get("allocation")))
