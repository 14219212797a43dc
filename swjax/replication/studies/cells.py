"""The cells that the studies' tables share: paired differences, their verdicts, and measures of graphs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from swjax.analysis.arms import list_arms
from swjax.analysis.statistics.comparison import difference_of, verdict_text
from swjax.analysis.text_tables import format_estimate, format_number

BETTER, WORSE = "better", "worse"
DIFFERENCE_NOTE = (
    "Differences have 95% paired t intervals. Better and worse follow tests with Holm's correction within each {}."
)


def difference_cells(comparison: pd.DataFrame) -> dict[Any, str]:
    """The text of each difference in a frame from `compare`, by its labels. A clear difference has its verdict."""
    cells = {}
    for row in comparison.itertuples():
        cells[row.Index] = format_estimate(difference_of(row))
        if row.verdict in (BETTER, WORSE):
            cells[row.Index] += f", {verdict_text(row)}"
    return cells


def mean_text(arm: xr.Dataset, name: str = "error") -> str:
    """The mean of one arm's variable, as text."""
    return format_number(list_arms(arm)[0].estimate(name).mean)


def structure_cells(arm: xr.Dataset, titles: Mapping[str, str]) -> dict[str, str]:
    """The means of one arm's measures, and the median of its first gradient, which spans decades."""
    means = {title: mean_text(arm, name) for name, title in titles.items()}
    return means | {"first gradient": format_number(float(np.median(first_gradient(arm))))}


def first_gradient(result: xr.Dataset) -> xr.DataArray:
    """The norm of the gradient in the first hidden layer, before training."""
    return result["initial_gradient_norm"].sel(layer=1, drop=True)
