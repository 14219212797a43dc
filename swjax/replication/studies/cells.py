"""What the studies' tables share: paired differences and measures of graphs, as text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from swjax.analysis.arms import list_arms
from swjax.analysis.statistics.comparison import compare, difference_of, verdict_text
from swjax.analysis.text_tables import format_estimate, format_number

DIFFERENCE_NOTE = (
    "Differences are paired, with 95% intervals. Better and worse follow tests with Holm's correction within each {}."
)


def differences(result: xr.Dataset, baseline: str, metric: str = "error") -> dict[Any, str]:
    """Each arm's mean less its baseline's, under its labels. A clear difference carries its verdict."""
    return {row.Index: _difference_text(row) for row in compare(result, baseline, metric).itertuples()}


def mean_text(arm: xr.Dataset, name: str = "error") -> str:
    return format_number(list_arms(arm)[0].estimate(name).mean)


def structure_cells(arm: xr.Dataset, titles: Mapping[str, str]) -> dict[str, str]:
    """Means of one arm's measures, and the median of its first gradient, which spans decades."""
    means = {title: mean_text(arm, name) for name, title in titles.items()}
    return means | {"first gradient": format_number(float(np.median(first_gradient(arm))))}


def first_gradient(result: xr.Dataset) -> xr.DataArray:
    """The norm of the gradient in the first hidden layer, before training."""
    return result["initial_gradient_norm"].sel(layer=1, drop=True)


def _difference_text(row: Any) -> str:
    is_clear = row.verdict in ("better", "worse")
    return format_estimate(difference_of(row)) + f", {verdict_text(row)}" * is_clear
