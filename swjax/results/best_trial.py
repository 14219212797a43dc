"""Chooses one trial of a result to put to use. Test rows have no say, so that its test score stays honest."""

import json
from typing import Any

import numpy as np
import xarray as xr

from swjax.errors import InputError
from swjax.topology.layers import parse_layers

# The first of these that a result has decides, and the later ones settle ties. The sign makes lower better.
_CRITERIA = {"validation_accuracy": -1, "validation_error": 1, "error": 1}
# Arms that differ in any of these learn different things, or are scored on different rows.
_DATA_SETTINGS = ("task", "target", "data_fingerprint", "inputs", "outputs", "patterns", "split", "order")


def best_trial(result: xr.Dataset, **where: Any) -> tuple[dict[str, Any], str]:
    """The result is the labels of the best trial among those that `where` leaves, and the score that decided.

    Scores on different data do not compare, so the arms that are left must all have the same task, target and rows.
    """
    chosen = result.sel({name: [label] for name, label in where.items()})
    _refuse_different_data(chosen)
    status = chosen["status"]
    is_unusable = status.isin(["not_run", "non_finite"]).values.ravel()
    if is_unusable.all():
        raise InputError("there is no trial to predict with: each has diverged or has not run yet")

    criteria = [name for name in _CRITERIA if name in chosen and chosen[name].notnull().any()]
    scores = [_CRITERIA[name] * chosen[name].transpose(*status.dims).values.ravel() for name in criteria]
    ranking = np.lexsort([*reversed(scores), is_unusable])  # The last key is sorted on first.
    indices = np.unravel_index(ranking[0], status.shape)
    labels = {str(dim): chosen[dim].values.tolist()[index] for dim, index in zip(status.dims, indices, strict=True)}
    return labels, criteria[0]


def _refuse_different_data(result: xr.Dataset) -> None:
    """The error names the dimensions along which the data changes, whichever setting made it change."""
    arms = result["arm_settings"]
    data = arms.copy(data=np.vectorize(_data_of, otypes=[object])(arms.values))
    varying = [str(dim) for dim in data.dims if (data != data.isel({dim: 0}, drop=True)).any()]
    if varying:
        example = ",".join(f"{dim}={result[dim].values[0]}" for dim in varying)
        raise InputError(
            f"the run's arms differ in their task, target or data, so their scores do not compare: choose one "
            f"{' and one '.join(varying)}, as with --arm={example}"
        )


def _data_of(arm_settings: str) -> str:
    """Two arms give the same text if they learn the same thing from the same rows."""
    settings = json.loads(arm_settings)
    widths = parse_layers(settings["layers"])  # A generated task takes its inputs and outputs from these.
    return json.dumps([widths[0], widths[-1], *(settings.get(name) for name in _DATA_SETTINGS)])
