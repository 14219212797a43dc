"""Reads the scores that a claim is about, and refuses those that this run does not hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from swjax.analysis.arms import arm_dimensions, list_arms

# One experiment's Datasets by the name of their sweep. A lone sweep's name is "".
Results = Mapping[str, xr.Dataset]


class NotRun(Exception):
    """The run left out a sweep, an arm or an epoch that a claim is about."""


def find(results: Results, sweep: str, **labels: Any) -> xr.Dataset:
    """The part of a sweep that has these labels."""
    if sweep not in results or any(label not in results[sweep][name] for name, label in labels.items()):
        raise NotRun
    return results[sweep].sel(labels)


def without_tuning(results: Results) -> Results:
    """The sweeps whose trials are reported."""
    return {name: result for name, result in results.items() if not name.endswith("_tuning")}


def read(results: Results, sweep: str, metric: str, epoch: int | None = None, **labels: Any) -> xr.DataArray:
    """Reads one score a trial, for the arms that `labels` leaves open: the final one, or that at `epoch`.

    Example:
        >>> results = {"": xr.Dataset({"error": (("q", "trial"), [[1.0], [2.0]])}, {"q": [1.2, 1.7]})}
        >>> read(results, "", "error", q=1.7).values.tolist()
        [2.0]
    """
    part = find(results, sweep, **labels)
    if epoch is not None and epoch not in part["epoch"]:
        raise NotRun
    coordinates = {name: part[name].values for name in arm_dimensions(part)}
    values = np.array([arm.scores(metric, epoch) for arm in list_arms(part)])
    return xr.DataArray(values.reshape(*map(len, coordinates.values()), -1), coordinates, (*coordinates, "trial"))
