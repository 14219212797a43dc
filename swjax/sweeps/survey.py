"""The graph measures of a sweep's arms, with no training."""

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
from swjax.sweeps.parts.wirings import Wiring
from swjax.sweeps.plan.arms import check_all_used
from swjax.sweeps.run.diagnostics import measure_graphs
from swjax.topology.layers import count_regular_links, format_widths

_DEFAULT_FRACTIONS = (0, 0.05, 0.1, 0.2, 0.35, 0.5, 1, 3)
_AMOUNTS = ("n_rewire", "rewire_fraction")
_CELLS_AT_ONCE = 2**24


def survey(**settings: Unpack[SurveyKeywords]) -> xr.Dataset:
    """The measures of the graphs that a sweep with these settings would train. `example` holds trial 0's masks.

    Lists of `wiring` and of `wiring_options` are dimensions, as in a sweep. So is the amount of rewiring, wherever a
    wiring takes one: as `n_rewire`, or as `rewire_fraction` if a wiring takes that, as `watts_strogatz` does.

    Example:
        >>> measures = survey(layers="5x5", n_rewire=[0, 20], trials=16)
        >>> measures.clustering.sel(n_rewire=0).max().item()
        0.0
    """
    shapes = Shapes()
    grid = Grid.of(_with_amounts(_checked(settings), shapes))
    wirings = [shapes.resolve(cell)[1] for cell in grid.cells()]
    check_all_used(grid, [{"n_rewire": None, **wiring.used} for wiring in wirings])

    n_trials, dimensions = grid.shared.trials, grid.dimensions
    shape = tuple(map(len, dimensions.values()))
    parts = [part for wiring in wirings for part in _measure(wiring, n_trials)]
    variables: dict[str, Any] = {
        name: ((*dimensions, "trial"), np.concatenate([part[name] for part in parts]).reshape(*shape, n_trials))
        for name in parts[0]
    }
    n = max(sum(wiring.sizes) for wiring in wirings)
    examples = [np.pad(wiring.masks(np.arange(1))[0], (0, n - sum(wiring.sizes))) for wiring in wirings]
    variables["example"] = (*dimensions, "source", "target"), np.reshape(examples, (*shape, n, n))
    layers = [format_widths(wiring.sizes) for wiring in wirings]
    return xr.Dataset(
        variables,
        {**dimensions, "trial": np.arange(n_trials), "layers": (tuple(dimensions), np.reshape(layers, shape))},
        {"layers": layers[0], "wiring": label_of(grid.with_defaults["wiring"]), "seed": grid.shared.seed},
    )


def _checked(settings: Mapping[str, Any]) -> Given:
    given = check(settings)
    for name, value in given.items():
        if name not in GRAPH_SETTINGS:
            raise InputError(f"{name} has no bearing on graphs; a survey takes {', '.join(GRAPH_SETTINGS)}")
        if isinstance(value, list) and name in ("layers", "seed"):
            raise InputError(f"a survey takes one value of {name}")
    return given


def _with_amounts(given: Given, shapes: Shapes) -> Given:
    """Makes the amount of rewiring the last dimension."""
    others = {name: value for name, value in given.items() if name not in _AMOUNTS}
    wirings = [shapes.resolve(cell)[1] for cell in Grid.of(others).cells()]
    taken = {name for wiring in wirings for name in wiring.used if name in _AMOUNTS}
    if "n_rewire" in given:
        return others | {"n_rewire": np.unique(given["n_rewire"]).tolist()}
    if not taken and "rewire_fraction" not in given:
        return others
    if "rewire_fraction" in taken:
        fractions = given.get("rewire_fraction", [fraction for fraction in _DEFAULT_FRACTIONS if fraction <= 1])
        return others | {"rewire_fraction": np.unique(fractions).tolist()}
    counts = np.rint(
        np.multiply(given.get("rewire_fraction", _DEFAULT_FRACTIONS), count_regular_links(wirings[0].sizes))
    )
    return others | {"n_rewire": np.unique(counts).astype(int).tolist()}


def _measure(wiring: Wiring, n_trials: int) -> list[dict[str, np.ndarray]]:
    step = max(1, _CELLS_AT_ONCE // sum(wiring.sizes) ** 2)
    runs = np.split(np.arange(n_trials), range(step, n_trials, step))
    return [measure_graphs(wiring.masks(graphs), wiring.sizes) for graphs in runs]
