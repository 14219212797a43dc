"""Choosing one trial of a result to put to use. Test rows have no say, so that its test score stays honest."""

from typing import Any

import numpy as np
import xarray as xr

from swjax.errors import InputError

# The first of these that a result has decides, and the later ones settle ties. The sign makes lower better.
_CRITERIA = {"validation_accuracy": -1, "validation_error": 1, "error": 1}


def best_trial(result: xr.Dataset, **where: Any) -> tuple[dict[str, Any], str]:
    """The labels of the best trial among those that `where` leaves, and the variable that it was chosen on.

    Example:
        >>> scores = {"error": ("trial", [0.1, 0.3]), "validation_error": ("trial", [0.5, 0.4])}
        >>> best_trial(xr.Dataset(scores | {"status": ("trial", ["out_of_epochs"] * 2)}, {"trial": [0, 1]}))
        ({'trial': 1}, 'validation_error')
    """
    chosen = result.sel({name: [label] for name, label in where.items()})
    status = chosen["status"]
    usable = ~status.isin(["not_run", "non_finite"]).values.ravel()
    if not usable.any():
        raise InputError("there is no trial to predict with: each has diverged or has not run yet")
    scores = {
        name: sign * chosen[name].transpose(*status.dims).values.ravel()
        for name, sign in _CRITERIA.items()
        if name in chosen and chosen[name].notnull().any()
    }
    best = np.lexsort([*reversed(scores.values()), ~usable])[0]
    indices = zip(status.dims, np.unravel_index(best, status.shape), strict=True)
    return {str(dim): chosen[dim].values.tolist()[index] for dim, index in indices}, next(iter(scores))
